"""Tests of the CUDA backend that need a GPU: `python tests/gpu/checks.py [PYTEST OPTIONS]`.

simulator.py runs the same tests on smaller inputs without a GPU.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import cupy
import numpy as np
import pytest

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.kernels.comparison.prob_best import compute_prob_best_and_loss

IS_SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
ELEMENT_COUNT = 24 if IS_SIMULATED else 100_000
DISTRIBUTION_METHODS = ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf")
DELAY_CYCLES = 500_000_000  # about 0.3 s: an unsynchronized launch would read its input too early

requires_gpu = pytest.mark.skipif(IS_SIMULATED, reason="requires a GPU")

rng = np.random.default_rng(1)
a, b = np.exp(rng.uniform(-4, 12, (2, ELEMENT_COUNT)))
x = np.r_[0, 1, np.nan, 1e-300, rng.beta(a, b)[4:]]


def assert_matches_cpu(function, *arrays, rtol=1e-11, to_device=cupy.asarray):
    """Assert that `function` maps device copies of `arrays` to float64 CuPy arrays of the CPU's values."""
    with avoid_compilation():
        expected = function(*arrays)
    actual = function(*map(to_device, arrays))
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for actual_array, expected_array in zip(actual, expected, strict=True):
        assert isinstance(actual_array, cupy.ndarray)
        np.testing.assert_allclose(actual_array.get(), expected_array, rtol=rtol, atol=1e-300, strict=True)


def compute_cdf(a, b, x):
    return bb.Beta(a, b).cdf(x)


@pytest.fixture(scope="module")
def reference_cases():
    import score

    with np.errstate(all="ignore"):
        return {
            method: [column[:: 8 if IS_SIMULATED else 1] for column in (rows["a"], rows["b"], *columns)]
            for method, rows, *columns in score.generate_checks(Path(score.__file__).parent)
        }


@pytest.mark.parametrize("method", DISTRIBUTION_METHODS)
def test_reference_values_are_within_accuracy_limits(reference_cases, method):
    import score

    a, b, x, expected, tolerance = reference_cases[method]
    actual = getattr(bb.Beta(cupy.asarray(a), cupy.asarray(b)), method)(cupy.asarray(x)).get()
    failures = score.find_failures(actual, expected, tolerance)
    assert np.column_stack([a, b, x, actual, expected])[failures].tolist() == []


@pytest.mark.parametrize("method", DISTRIBUTION_METHODS)
def test_distribution_functions_match_cpu(method):
    assert_matches_cpu(lambda a, b, x: getattr(bb.Beta(a, b), method)(x), a, b, x)


@pytest.mark.parametrize(
    "method", ["mean", "var", "std", "skewness", "kurtosis", "entropy", "median", "interval"]
)
def test_summaries_match_cpu(method):
    assert_matches_cpu(lambda a, b: getattr(bb.Beta(a, b), method)(), a, b)


def test_seeded_draws_match_cpu():
    assert_matches_cpu(lambda a, b: bb.Beta(a, b).rvs(2, rng=7), a, b)


def test_float32_inputs_are_computed_in_float64():
    assert_matches_cpu(compute_cdf, *(array.astype(np.float32) for array in (a, b, x)))


def test_strided_inputs_match_cpu():
    assert_matches_cpu(lambda a, x: compute_cdf(a[::2], 3, x[::-2]), a, x)


def test_inputs_are_broadcast():
    assert_matches_cpu(lambda a, x: bb.Beta(a, 3).prob(above=0.5 * x, below=x), a[:3, None], x[4:7])


def test_narrow_interval_probability_matches_cpu():
    points = np.linspace(0.1, 0.9, 9)
    assert_matches_cpu(lambda x: bb.Beta(2, 3).prob(above=x, below=x + 1e-9), points)


def test_empty_input_returns_empty_output():
    assert_matches_cpu(lambda a: compute_cdf(a, 2, 0.5), a[:0])


def test_update_accepts_integer_counts():
    assert_matches_cpu(lambda counts: bb.Beta(1, 1).update(successes=counts, trials=60).sf(0.5), np.arange(6))


def test_comparison_kernels_match_cpu():
    def compare_arms(alpha, beta, weight):
        contrast = bb.Contrast(
            bb.Beta(alpha[:, 0, 0], beta[:, 0, 0]), bb.Beta(alpha[:, 1, 0], beta[:, 1, 0]), True
        )
        return *compute_prob_best_and_loss(alpha, beta, weight), contrast.sf(0.01), contrast.median()

    successes = np.random.default_rng(3).binomial(500, 0.1, (min(ELEMENT_COUNT // 6, 2000), 3, 1))
    assert_matches_cpu(compare_arms, 1.0 + successes, 501.0 - successes, np.ones(successes.shape), rtol=1e-9)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="the analysis package requires Python 3.15")
def test_comparison_matches_cpu():
    def compare_arms(successes):
        arms = [bb.Beta(1, 1).update(successes=successes[k], trials=500) for k in range(3)]
        result = bb.compare([*arms, bb.Beta(2, 30)])
        return (
            result.prob_best["B"],
            result.expected_loss["C"],
            result.difference("B").sf(0.01),
            result.lift("D").median(),
        )

    successes = np.random.default_rng(2).binomial(500, 0.1, (3, min(ELEMENT_COUNT // 6, 2000)))
    assert_matches_cpu(compare_arms, successes, rtol=1e-9)


def test_invalid_shape_error_reports_index():
    with pytest.raises(ValueError, match=r"not -2 \(at index 1\)"):
        bb.Beta(cupy.asarray([1.0, -2.0]), 1)


def test_dlpack_only_input_matches_cpu():
    def export_dlpack(array):
        device_array = cupy.asarray(array)
        export = device_array.get if IS_SIMULATED else device_array.__dlpack__
        return SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (2, 0))

    assert_matches_cpu(compute_cdf, a, b, x, to_device=export_dlpack)


@requires_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pytorch_input_matches_cpu(dtype):
    torch = pytest.importorskip("torch")
    arrays = (array.astype(dtype) for array in (a, b, x))
    assert_matches_cpu(compute_cdf, *arrays, to_device=lambda array: torch.from_numpy(array).cuda())


@requires_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_jax_input_matches_cpu(dtype, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        arrays = (array.astype(dtype) for array in (a, b, x))
        assert_matches_cpu(compute_cdf, *arrays, to_device=jax.numpy.asarray)


@requires_gpu
def test_launch_waits_for_cupy_stream():
    source = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;) {} }'
    busy_wait_kernel = cupy.RawKernel(source, "spin")

    def copy_after_delay(array):
        device_array, output = cupy.asarray(array), cupy.zeros(array.shape)
        busy_wait_kernel((1,), (1,), (np.int64(DELAY_CYCLES),))
        output[...] = device_array
        return output

    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(2):  # compilation in the first iteration could hide a race
            assert_matches_cpu(bb.Beta(2, 3).cdf, x, to_device=copy_after_delay)


@requires_gpu
def test_launch_waits_for_pytorch_stream():
    torch = pytest.importorskip("torch")

    def copy_after_delay(array):
        tensor = torch.from_numpy(array).cuda()
        output = torch.zeros_like(tensor)
        torch.cuda._sleep(DELAY_CYCLES)
        return output.copy_(tensor)

    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):  # compilation in the first iteration could hide a race
            assert_matches_cpu(bb.Beta(2, 3).cdf, x, to_device=copy_after_delay)


if __name__ == "__main__":
    sys.exit(
        pytest.main([__file__, "--noconftest", "-p", "no:cacheprovider", "-W", "default", *sys.argv[1:]])
    )
