"""Dispatch of array layouts, dtypes and threads."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends import draw_log_uniform

from betabayes import Beta
from betabayes.kernels.backends import loader

METHODS = ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf")


def generate_inputs(size, seed=0):
    rng = np.random.default_rng(seed)
    return draw_log_uniform(rng, 1e-3, 1e6, size), draw_log_uniform(rng, 1e-3, 1e6, size), rng.random(size)


@pytest.mark.parametrize("method", [*METHODS, "hdi"])
def test_element_result_is_independent_of_other_elements(method):
    a, b, x = generate_inputs(300)
    b += 1
    batch_result = np.array(getattr(Beta(a, b), method)(x))
    element_results = [
        np.array(getattr(Beta(a[i : i + 1], b[i : i + 1]), method)(x[i : i + 1])) for i in range(300)
    ]
    np.testing.assert_array_equal(batch_result, np.concatenate(element_results, axis=-1))


def test_results_are_identical_for_any_thread_count(monkeypatch):
    a, b, x = generate_inputs(200_001)
    results = []
    for thread_count in ("1", "2", "5"):
        monkeypatch.setenv("BETABAYES_THREADS", thread_count)
        beta = Beta(a, b)
        broadcast_draws = beta[:3].rvs(x.size // 3, rng=3).ravel()
        results.append([beta.cdf(x), beta.ppf(x), beta.rvs(rng=3), broadcast_draws])
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])


def test_invalid_thread_count_error_names_variable_and_value(monkeypatch):
    monkeypatch.setenv("BETABAYES_THREADS", "many")
    with pytest.raises(ValueError, match=r"BETABAYES_THREADS .* 'many'"):
        Beta(2, 3).cdf(np.zeros(100_000))


def make_read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert_layout",
    [
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.longdouble),
        lambda x: x.astype(object),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape),
        np.asfortranarray,
        np.ndarray.tolist,
        make_read_only,
    ],
)
def test_array_layouts_give_identical_results_without_recompilation(convert_layout, monkeypatch):
    x = np.random.default_rng(1).integers(1, 64, (150, 131)) / 64
    expected = Beta(8 * x, 3).cdf(x)
    monkeypatch.setattr(loader, "_load_loop", lambda *args: pytest.fail("a second loop was loaded"))
    np.testing.assert_array_equal(
        Beta(convert_layout(8 * x), np.int8(3)).cdf(convert_layout(x.copy())), expected
    )
    np.testing.assert_array_equal(Beta(np.array([2], np.uint8), 3).cdf(np.array([0, 1])), [0, 1])


@pytest.mark.parametrize("method", METHODS)
def test_empty_input_preserves_broadcast_shape(method):
    assert getattr(Beta(np.ones((0, 1)), 2), method)([0.1, 0.2]).shape == (0, 2)
    assert getattr(Beta(1, 2), method)([]).shape == (0,)


def test_broadcasting_and_casting_allocate_no_full_size_copy():
    a, x = (
        np.broadcast_to(np.arange(1.0, 2001)[:, None], (2000, 2000)),
        np.full((2000, 2000), 0.5, np.float32),
    )
    Beta([1], 1).pdf(0.5)
    tracemalloc.start()
    result = Beta(a, np.arange(1, 2001)).pdf(x)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < result.nbytes + 2e6
    assert result[1, 1] == pytest.approx(1.5, rel=1e-15)


def test_concurrent_calls_match_serial_call():
    a, b, x = generate_inputs(50_000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: Beta(a, b).ppf(x), range(8)))
    np.testing.assert_array_equal(results, [Beta(a, b).ppf(x)] * 8)


def test_call_succeeds_if_no_thread_can_start(monkeypatch):
    def raise_thread_limit(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setenv("BETABAYES_THREADS", "7")
    monkeypatch.setattr(threading.Thread, "start", raise_thread_limit)
    np.testing.assert_allclose(Beta(2, 2).cdf(np.full(100_000, 0.25)), 0.15625, rtol=1e-14)
