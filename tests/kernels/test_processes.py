"""Process-level behavior: imports, the object cache, forks and interpreter shutdown."""

import compileall
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import betabayes

# The standard deviation of Beta(1, 3) is sqrt(3 / 80) = 0.194. Numba is imported only to compile.
STD_SCRIPT = """
import sys, betabayes as bb
print(round(bb.Beta([1], 3).std()[0], 3), "compiled" if "numba" in sys.modules else "cached")"""
# P(Beta(2, 1) > Beta(1, 1)) = 2 / 3.
COMPARE_SCRIPT = """
import sys, betabayes as bb
print(bb.compare([bb.Beta([2, 1], 1), bb.Beta(1, 1)]).prob_best["A"].round(6))"""


def run_python(code, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.strip()


@pytest.fixture
def package_copy(tmp_path):
    source = Path(betabayes.__file__).parent
    return shutil.copytree(source, tmp_path / "betabayes", ignore=shutil.ignore_patterns("__pycache__"))


def test_uncompiled_backends_import_neither_compiler_nor_scipy():
    code = """
import sys, betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation
beta = bb.Beta(22, 4)
beta.cdf(0.8), beta.hdi(), beta.entropy(), beta.rvs(rng=1), beta.pdf(0), bb.qbeta(0.1, 2, 3)
with avoid_compilation():
    beta.cdf([0.8] * 5), beta.ppf([0.8] * 5000)
print({"llvmlite", "numba", "scipy"} & set(sys.modules))"""
    assert run_python(code) == "set()"


def test_cached_rowwise_kernel_does_not_import_numba():
    run_python(COMPARE_SCRIPT)
    output = run_python(COMPARE_SCRIPT + "; print({'llvmlite', 'numba'} & set(sys.modules))")
    assert output == "[0.666667 0.5     ]\n{'llvmlite'}"


def test_cache_is_used_until_a_callee_changes(package_copy):
    environment = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": ""}
    assert [run_python(STD_SCRIPT, **environment) for _ in range(2)] == ["0.194 compiled", "0.194 cached"]
    (moments,) = package_copy.glob("kernels/**/moments.py")
    moments.write_text(moments.read_text().replace("(a / n) * (b / n)", "4.0 * (a / n) * (b / n)"))
    assert run_python(STD_SCRIPT, **environment) == "0.387 compiled"


def test_concurrent_processes_rebuild_a_truncated_entry(tmp_path):
    def run_script(_=None):
        return run_python(STD_SCRIPT, NUMBA_CACHE_DIR=tmp_path)

    assert run_script() == "0.194 compiled"
    (entry_path,) = (tmp_path / "betabayes").iterdir()
    entry_path.write_bytes(entry_path.read_bytes()[:200])
    with ThreadPoolExecutor(2) as pool:
        outputs = set(pool.map(run_script, range(2)))
    assert outputs - {"0.194 cached"} == {"0.194 compiled"}
    assert run_script() == "0.194 cached"
    assert list(entry_path.parent.iterdir()) == [entry_path]


def test_generic_cpu_code_loads_without_numba(tmp_path):
    code = """
import sys, betabayes as bb
print(bb.Beta(2, 2).cdf([0.25]).round(12), "numba" in sys.modules)"""
    outputs = [run_python(code, NUMBA_CACHE_DIR=tmp_path, NUMBA_CPU_NAME="generic") for _ in range(2)]
    assert outputs == ["[0.15625] True", "[0.15625] False"]


def test_call_succeeds_if_no_directory_is_writable(package_copy):
    regular_file = package_copy / "kernels" / "__pycache__"
    regular_file.touch()  # even the superuser cannot create a directory inside a file
    environment = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), regular_file)
    outputs = [run_python(STD_SCRIPT, PYTHONPATH=package_copy.parent, **environment) for _ in range(2)]
    assert outputs == ["0.194 compiled"] * 2


def test_calls_succeed_with_jit_disabled():
    code = f"""{COMPARE_SCRIPT}
import numpy as np
beta = bb.Beta(2, 2)
print(*(round(beta.cdf(np.full(40_000, 0.25, dtype)).sum()) for dtype in "df"))
print(beta.rvs(40_000, rng=1).std().round(2))"""
    assert run_python(code, NUMBA_DISABLE_JIT=1) == "[0.666667 0.5     ]\n6250 6250\n0.22"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
@pytest.mark.parametrize("parent_call", ["sum_cdf()", ""])
def test_forked_children_can_use_threads(parent_call):
    code = f"""
import multiprocessing, warnings, numpy as np, betabayes as bb
warnings.simplefilter("ignore", DeprecationWarning)  # for a fork in a process with threads
def sum_cdf(_=None):
    return round(bb.Beta(2, 2).cdf(np.full(400_000, 0.25)).sum())
{parent_call}
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(sum_cdf, range(2)))"""
    assert run_python(code, BETABAYES_THREADS=2) == "[62500, 62500]"


@pytest.mark.parametrize("is_first_call", [True, False])
@pytest.mark.parametrize(
    "schedule_call",
    [
        "atexit.register(print_std)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), print_std())).start()",
    ],
)
def test_call_succeeds_during_interpreter_shutdown(tmp_path, schedule_call, is_first_call):
    code = f"""
import atexit, threading, numpy as np, betabayes as bb
def compute_std():
    return bb.Beta(np.ones(1_000_000), 3).std()
def print_std():
    print(np.unique(compute_std()).round(3))
{schedule_call}
{"" if is_first_call else "compute_std()"}"""
    environment = {"NUMBA_CACHE_DIR": tmp_path} if is_first_call else {}
    assert run_python(code, BETABAYES_THREADS=2, **environment) == "[0.194]"


def test_sourceless_installation_returns_floats_and_caches(package_copy):
    compileall.compile_dir(package_copy / "kernels", quiet=1, legacy=True)
    for path in package_copy.glob("kernels/**/*.py"):
        path.unlink()
    code = """
import betabayes as bb
beta = bb.Beta(2, 2)
prob_best = bb.compare([bb.Beta(2, 1), bb.Beta(1, 1)]).prob_best["A"]
values = beta.cdf(0.25), beta.ppf(0.15625), beta.pdf(0.5), beta.mode(), prob_best
print({type(value) for value in (*values, *beta.hdi(), beta.rvs(rng=1))}, *(round(v, 6) for v in values))"""
    assert (
        run_python(code, PYTHONPATH=package_copy.parent) == "{<class 'float'>} 0.15625 0.25 1.5 0.5 0.666667"
    )
    outputs = [run_python(STD_SCRIPT, PYTHONPATH=package_copy.parent) for _ in range(2)]
    assert outputs == ["0.194 compiled", "0.194 cached"]
