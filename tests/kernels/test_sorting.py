"""Sorting a block, and the partial vector at its end, must not change any element's result."""

import numpy as np
import pytest
from backends import draw_log_uniform

from betabayes import Beta
from betabayes.kernels import ufuncs

SIZE = 4200  # more than two blocks


@pytest.fixture(scope="module")
def inputs():
    rng = np.random.default_rng(8)
    a, b = draw_log_uniform(rng, 1e-3, 1e4, (2, SIZE))
    x = np.where(rng.random(SIZE) < 0.05, rng.choice([np.nan, 0, 1, 5e-324], SIZE), rng.beta(a, b))
    return a, b, x


@pytest.mark.parametrize("method", ["pdf", "cdf", "logsf", "ppf"])
def test_sorted_results_equal_single_element_results(inputs, method):
    a, b, x = inputs
    expected = np.concatenate([getattr(Beta(a[[i]], b[[i]]), method)(x[[i]]) for i in range(SIZE)])
    for size in (7, 32, 33, 41, 2047, 2048, 2049, SIZE):
        np.testing.assert_array_equal(getattr(Beta(a[:size], b[:size]), method)(x[:size]), expected[:size])


@pytest.mark.parametrize("method", ["cdf", "logsf", "isf"])
def test_results_do_not_depend_on_longer_sums_in_other_lanes(method):
    rng, size = np.random.default_rng(9), 100_000
    a, b = draw_log_uniform(rng, 1e-6, 1e9, (2, size))
    x = np.minimum(1, (a + 1) / (a + b + 2) * draw_log_uniform(rng, 1e-2, 10, size))
    order = rng.permutation(size)
    np.testing.assert_array_equal(
        getattr(Beta(a[order], b[order]), method)(x[order]), getattr(Beta(a, b), method)(x)[order]
    )


def test_sorted_results_broadcast_scalar_arguments(inputs):
    a, _, x = inputs
    np.testing.assert_array_equal(Beta(a, 3).cdf(x), Beta(a, np.full(SIZE, 3.0)).cdf(x))


def test_sorted_draws_keep_their_indices(inputs):
    a, b, _ = inputs
    expected = [ufuncs.draw_samples(float(i), a.item(i), b.item(i), 7.0) for i in range(SIZE)]
    np.testing.assert_allclose(ufuncs.draw_samples(a, b, 7.0), expected, rtol=1e-11, atol=1e-320)
