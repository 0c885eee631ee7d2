"""The cases of reference/cases.json, as test parameters."""

import json
from pathlib import Path

import pytest

CASES = json.loads((Path(__file__).parents[1] / "reference" / "cases.json").read_text(encoding="utf-8"))


def parametrize_cases(kind):
    """Parametrize a test with `inputs` and `expected` for each case of `kind`."""
    parameters = [pytest.param(c["input"], c["expect"], id=c["why"][:40]) for c in CASES if c["kind"] == kind]
    assert parameters
    return pytest.mark.parametrize(("inputs", "expected"), parameters)


def approx_relative(expected, rel):
    """Return `pytest.approx` with the relative tolerance `rel` and no absolute tolerance."""
    return pytest.approx(expected, rel=rel, abs=0)
