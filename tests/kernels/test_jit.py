"""`betabayes.jit`, called from a user's compiled loop."""

import os
import subprocess
import sys
from functools import cache
from math import inf, nan
from pathlib import Path

import numba
import numpy as np
import pytest
import score
from backends import draw_log_uniform

from betabayes import Beta, jit


@cache
def compile_loop(name, fastmath=False):
    function = getattr(jit, name)

    @numba.njit(fastmath=fastmath)
    def evaluate_elements(values, a, b):
        results = np.empty(len(values))
        for index in range(len(values)):
            results[index] = function(values[index], a[index], b[index])
        return results

    return evaluate_elements


def evaluate_in_loop(name, *arguments, fastmath=False):
    columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, float)) for value in arguments))
    return compile_loop(name, fastmath)(*(column.copy() for column in columns))


def test_reference_values_are_within_accuracy_limits():
    # The fastmath caller compiles first, because that is when a callee could inherit its flags.
    with np.errstate(all="ignore"):
        for name, rows, values, expected, tolerance in score.generate_checks(Path(score.__file__).parent):
            for fastmath in (True, False):
                actual = evaluate_in_loop(name, values, rows["a"], rows["b"], fastmath=fastmath)
                assert score.find_failures(actual, expected, tolerance).tolist() == [], name


@pytest.mark.parametrize("name", jit.__all__)
def test_invalid_arguments_give_nan(name):
    invalid_shapes = [0, -1, nan, inf, 1e-301, 1e301]
    assert np.isnan(evaluate_in_loop(name, 0.5, invalid_shapes, 2)).all()
    assert np.isnan(evaluate_in_loop(name, 0.5, 2, invalid_shapes)).all()
    assert np.isnan(evaluate_in_loop(name, [nan, -0.1, 1.1] if name in ("ppf", "isf") else nan, 2, 3)).all()


@pytest.mark.parametrize("name", jit.__all__)
def test_extreme_shapes_and_endpoints_match_array_methods(name):
    rng = np.random.default_rng(3)
    a, b = np.concatenate([draw_log_uniform(rng, 1e-300, 1e300, (2, 500)), rng.integers(1, 3, (2, 100))], 1)
    outside_support = [] if name in ("ppf", "isf") else [-inf, -1, 2, inf]
    values = rng.choice([0, 5e-324, 1e-20, 0.3, 0.5, 1 - 1e-16, 1, *outside_support], a.size)
    expected = getattr(Beta(a, b), name)(values)
    np.testing.assert_allclose(evaluate_in_loop(name, values, a, b), expected, rtol=1e-9, atol=1e-320)


def test_integer_and_float32_arguments_are_converted_to_float64():
    assert jit.pdf(np.float32(0.25), 2, np.uint8(3)) == pytest.approx(12 * 0.25 * 0.75**2, rel=1e-14)


@pytest.mark.parametrize("disable_jit", ["0", "1"])
def test_cached_caller_runs_with_and_without_jit(tmp_path, disable_jit):
    script = tmp_path / "caller.py"
    script.write_text(
        "import numba\nfrom betabayes import jit\n"
        "@numba.njit(cache=True)\ndef compute_tail(x):\n    return jit.sf(x, 2, 3)\n"
        "print(compute_tail(0.5))\n"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": disable_jit, "NUMBA_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-W", "error", script], env=environment)
        assert float(output) == pytest.approx(5 / 16, rel=1e-14)
