"""Variates against the exact distribution, with fixed seeds and significance levels of at most 1e-4."""

import numpy as np
import oracle
import pytest
from backends import draw_log_uniform, evaluate_on_backend
from scipy import stats

from betabayes import Beta
from betabayes.kernels.beta import sampling

SAMPLE_SIZE = 400_000
SHAPES = [
    (1, 1),
    (2, 2),
    (0.5, 0.5),
    (0.99, 0.99),
    (0.3, 0.9),
    (0.99, 1.01),
    (22, 4),
    (300, 39700),
    (0.1, 1e9),
    (3e14, 1e15),
    (40, 0.6),
]


def assert_uniform_and_independent(u):
    assert stats.kstest(u, "uniform").pvalue > 1e-4
    for lag in (1, 2, 8, 16):
        assert abs(np.corrcoef(u[:-lag], u[lag:])[0, 1]) < 4.5 / np.sqrt(u.size)


def assert_frequency_matches(events, probability):
    assert stats.binomtest(int(events.sum()), events.size, probability).pvalue > 1e-4


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_rvs_follows_distribution(shapes):
    beta = Beta(*shapes)
    u = beta.cdf(beta.rvs(SAMPLE_SIZE, rng=11))
    assert_uniform_and_independent(u)
    assert_frequency_matches(u < 1e-4, 1e-4)
    assert_frequency_matches(u > 1 - 1e-4, 1e-4)


@pytest.mark.parametrize(
    "shape_ranges",
    [
        ((0.5, 100),) * 2,
        ((1, 1e6), (100, 1e7)),
        ((0.02, 1),) * 2,
        ((0.1, 30), (1e3, 1e9)),
        ((1e7, 1e10),) * 2,
    ],
    ids=["textbook", "conversion", "small", "skewed", "huge"],
)
def test_rvs_follows_distribution_with_array_shapes(shape_ranges):
    rng = np.random.default_rng(2)
    beta = Beta(*(draw_log_uniform(rng, *shape_range, SAMPLE_SIZE) for shape_range in shape_ranges))
    x = beta.rvs(rng=12)
    # Near 1, a float64 value has non-negligible probability, so randomize u over its rounding interval.
    y, is_above_half = 1 - x, x > 0.5
    reflected = Beta(beta.beta, beta.alpha)
    low, high = reflected.sf(y + 2.0**-54), reflected.sf(y - 2.0**-54)
    assert_uniform_and_independent(
        np.where(is_above_half, low + (high - low) * rng.random(SAMPLE_SIZE), beta.cdf(x))
    )


@pytest.mark.parametrize(
    "shapes", [(1e-3, 1e-3), (0.004, 0.02), (1e-3, 1e9), (1e-10, 3e-10), (1e-300, 4e-300)], ids=str
)
def test_rvs_rounds_to_endpoints_with_expected_frequency(shapes):
    a, b = shapes
    x = Beta(a, b).rvs(SAMPLE_SIZE, rng=13)
    assert_frequency_matches(x == 0, float(oracle.evaluate_distribution(a, b, 2.0**-1074).cdf) * 0.5**a)
    assert_frequency_matches(x == 1, float(oracle.evaluate_distribution(b, a, 2.0**-54).cdf))
    for point in (1e-200, 1e-12, 0.5):
        assert_frequency_matches(x < point, float(oracle.evaluate_distribution(a, b, point).cdf))


def test_consecutive_seeds_give_independent_variates():
    assert_uniform_and_independent(np.array([Beta(1, 1).rvs(rng=seed) for seed in range(5000)]))


def test_rvs_matches_across_backends(backend):
    draws = evaluate_on_backend(backend, "rvs", [0.3], [7.0], rng=5)
    assert draws == pytest.approx(Beta(0.3, 7).rvs(3, rng=5)[0], rel=1e-13)


def test_mix_bits_matches_splitmix64():
    bits = sampling.mix_bits(np.array([1234567 + sampling.GOLDEN_GAMMA], np.uint64))
    assert bits[0] == 6457827717110365317  # the published first output for this seed


def test_squeeze_for_small_shapes_agrees_with_exact_acceptance_test():
    rng, size = np.random.default_rng(3), 200_000
    a, b = rng.random((2, size))
    state = sampling.seed_state(np.full(size, 5.0), np.arange(size))
    weights = sampling.draw_power_pair(state, a, b, np.full(size, True))
    state, u = sampling.draw_uniform(state)
    v, n = sampling.draw_uniform(state)[1], a + b
    first_ratio = np.where(u * n < b, (u * n / b) ** (1 / a), ((1 - u) * n / a) ** (1 / b))
    is_accepted = np.isclose(np.minimum(*weights), first_ratio, rtol=1e-9, atol=1e-300)
    np.testing.assert_array_equal(is_accepted, v < (1 + first_ratio) ** -n)


def test_rvs_advances_generator_and_repeats_for_seed():
    beta, generator = Beta(2, 3), np.random.default_rng(1)
    assert beta.rvs(rng=1) == beta.rvs(rng=1) == beta.rvs(rng=generator) != beta.rvs(rng=generator)


def test_sample_shape_precedes_distribution_shape():
    beta = Beta([1, 1000], [1000, 1])
    assert (beta.rvs(rng=1).shape, beta.rvs((4, 3), rng=1).shape, beta.rvs(0).shape) == (
        (2,),
        (4, 3, 2),
        (0, 2),
    )
    assert beta.rvs(100, rng=1).round().tolist() == [[0, 1]] * 100
    assert Beta(np.broadcast_to(2, 5), 2).rvs(rng=1).std() > 0


@pytest.mark.parametrize(
    ("trials", "a", "b"),
    [(1, 2, 3), (10, 0.5, 0.5), (100, 12, 30), (200, 500, 500), (1000, 2, 8), (1000, 30, 2), (10**9, 3, 1e8)],
)
def test_predictive_rvs_follows_beta_binomial(trials, a, b):
    counts = Beta(a, b).predictive(trials=trials).rvs(SAMPLE_SIZE, rng=14)
    assert counts.dtype == np.int64
    masses = stats.betabinom.pmf(np.arange(counts.max() + 1), trials, a, b)
    u = masses.cumsum()[counts] - masses[counts] * np.random.default_rng(4).random(SAMPLE_SIZE)
    assert_uniform_and_independent(u)


def test_predictive_rvs_broadcasts_trials_and_handles_rates_at_endpoints():
    trials = np.array([0, 5, 10**4, 10**15])
    counts = Beta(1e-300, 1e-300).predictive(trials=trials).rvs(1000, rng=15)
    assert [np.unique(column).tolist() for column in counts.T] == [[0], [0, 5], [0, 10**4], [0, 10**15]]
    means = Beta(3e6, 1e6).predictive(trials=trials).rvs(4000, rng=16).mean(0)
    assert means == pytest.approx(0.75 * trials, rel=0.02)
