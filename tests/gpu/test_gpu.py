"""Tests of the CUDA backend that need no GPU."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import betabayes as bb


def test_checks_pass_in_simulator():
    # A subprocess is required because Numba reads NUMBA_ENABLE_CUDASIM at import.
    command = [sys.executable, Path(__file__).with_name("simulator.py")]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout[-6000:] + process.stderr[-3000:]


@pytest.mark.parametrize("module_name", ["cupy", "numba_cuda_mlir"])
def test_missing_dependency_error_names_extra(monkeypatch, module_name):
    monkeypatch.setitem(sys.modules, module_name, None)
    with pytest.raises(ImportError, match=r"pip install '\.\[cuda\]'"):
        bb.Beta(2, 3).cdf(SimpleNamespace(__cuda_array_interface__={}))
