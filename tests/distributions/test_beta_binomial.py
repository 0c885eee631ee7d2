import math
import pickle

import mpmath
import numpy as np
import pytest
from backends import draw_log_uniform, evaluate_on_backend
from cases import approx_relative, parametrize_cases
from scipy import stats

from betabayes import Beta, BetaBinomial, BetaNegativeBinomial


def compute_exact_logpmf(a, b, n, k, digits=60):
    with mpmath.workdps(digits):
        a, b, n, k = map(mpmath.mpf, (a, b, n, k))
        numerator, denominator = (n + 1, a + k, b + n - k, a + b), (k + 1, n - k + 1, a + b + n, a, b)
        return float(sum(map(mpmath.loggamma, numerator)) - sum(map(mpmath.loggamma, denominator)))


def compute_exact_pmf(a, b, n):
    """Return P(count = k) for k from 0 to `n`, by the exact recurrence."""
    with mpmath.workdps(40):
        a, b = mpmath.mpf(a), mpmath.mpf(b)
        terms = [mpmath.fprod((b + j) / (a + b + j) for j in range(n))]
        for k in range(n):
            terms.append(terms[-1] * (n - k) * (a + k) / ((k + 1) * (b + (n - k - 1))))
        return terms


def make_predictive_method(method):
    return lambda a, b, n, k: getattr(Beta(a, b).predictive(trials=n), method)(k)


@parametrize_cases("predictive_logpmf")
def test_logpmf_matches_reference_cases(inputs, expected, backend):
    actual = evaluate_on_backend(
        backend,
        make_predictive_method("logpmf"),
        inputs["a"],
        inputs["b"],
        inputs["trials"],
        inputs["successes"],
    )
    assert actual[0] == approx_relative(expected["value"], 1e-13)


@pytest.mark.parametrize(
    ("low", "high", "digits"), [(0.01, 1e4, 60), (1e-10, 1e18, 80), (1e-300, 1e300, 660)]
)
def test_logpmf_retains_relative_accuracy(low, high, digits):
    rng, size = np.random.default_rng(digits), 12_000 // digits
    (a, b), n = (
        draw_log_uniform(rng, low, high, (2, size)),
        np.rint(draw_log_uniform(rng, 1, min(high, 1e15), size)),
    )
    k = np.rint(n * np.choose(np.arange(size) % 4, [0, 1, a / (a + b), rng.random(size)]))
    expected = [compute_exact_logpmf(*row, digits) for row in zip(a, b, n, k, strict=True)]
    for backend in ("scalar", "simd"):
        actual = evaluate_on_backend(backend, make_predictive_method("logpmf"), a, b, n, k)
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-290)


def test_sf_retains_accuracy_in_far_tail(backend):
    expected = float(mpmath.fsum(compute_exact_pmf(20, 980, 1000)[301:]))
    assert expected == approx_relative(5.6e-77, 0.01)
    assert evaluate_on_backend(backend, make_predictive_method("sf"), 20, 980, 1000, 300)[
        0
    ] == approx_relative(expected, 1e-12)


@pytest.mark.parametrize(
    ("a", "b", "n"),
    [
        (2.5, 4, 17),
        (1e-9, 3, 200),
        (0.01, 0.02, 1000),
        (1e-300, 1e-300, 50),
        (1e300, 3e299, 100),
        (5, 1e300, 6000),
        (20, 30, 12_000),
        (0.3, 0.05, 12_000),
        (1e-200, 2, 9000),
        (1e30, 1e30, 9000),
    ],
)
def test_tails_match_exact_sums(a, b, n):
    terms, counts = compute_exact_pmf(a, b, n), np.linspace(0, n - 1, 23).astype(int).tolist()
    below, above = np.cumsum(terms).astype(float), np.cumsum(terms[::-1]).astype(float)[::-1]
    prediction = BetaBinomial(n, a, b)
    for tail, expected in ((prediction.cdf, below[counts]), (prediction.sf, above[1:][counts])):
        np.testing.assert_allclose(tail(counts), expected, rtol=1e-10, atol=1e-300)
        np.testing.assert_allclose([tail(k) for k in counts], expected, rtol=1e-10, atol=1e-300)


def test_tails_match_closed_forms_at_billion_trials():
    n, k = 10**9, np.array([0, 10**4, 3 * 10**8, 10**9 - 10**5])
    # Under Beta(a, 1), P(count <= k) is the product of (k + j) / (n + j) for j from 1 to a.
    expected = np.prod([(k + j) / (n + j) for j in range(1, 31)], axis=0)
    assert BetaBinomial(n, 30, 1).cdf(k) == approx_relative(expected, 1e-10)
    assert BetaBinomial(n, 1, 30).sf(n - 1 - k) == approx_relative(expected, 1e-10)
    assert BetaBinomial(n - 1, 1, 1).ppf([0.0250000005, 0.7000000005]).tolist() == [25e6, 7e8]


@pytest.mark.parametrize("family", [BetaBinomial, BetaNegativeBinomial])
def test_quantiles_return_smallest_count_reaching_p(family):
    rng = np.random.default_rng(2)
    prediction = family(
        np.rint(draw_log_uniform(rng, 1, 1e9, 1500)), *draw_log_uniform(rng, 0.05, 1e7, (2, 1500))
    )
    p = np.where(rng.random(1500) < 0.3, draw_log_uniform(rng, 1e-8, 1, 1500), rng.random(1500))
    k = prediction.ppf(p)
    assert np.all((prediction.cdf(k) >= p * (1 - 1e-9)) & (prediction.cdf(k - 1) <= p * (1 + 1e-9)))
    k = prediction.isf(p)
    assert np.all(
        (prediction.sf(k) <= p * (1 + 1e-9)) & ((prediction.sf(k - 1) >= p * (1 - 1e-9)) | (k == np.inf))
    )


def test_quantiles_preserve_exact_ties():
    flat = BetaBinomial(99, 1, 1)
    assert flat.ppf(np.arange(1, 101) / 100).tolist() == list(range(100))
    assert flat.isf(np.arange(100) / 100).tolist() == list(range(99, -1, -1))
    assert BetaBinomial(1000, 20, 980).isf(5.7e-77) == 300


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        (BetaBinomial(17, 2.5, 4.1), stats.betabinom(17, 2.5, 4.1)),
        (BetaBinomial(1, 0.5, 3), stats.betabinom(1, 0.5, 3)),
        (BetaNegativeBinomial(3, 9.5, 14.1), stats.betanbinom(3, 9.5, 14.1)),
    ],
)
def test_methods_match_scipy_for_moderate_parameters(distribution, reference):
    k, p = [-1, 0, 1, 2.5, 4, 17, 18, math.nan], [0.01, 0.4, 0.97]
    for name in ("pmf", "logpmf", "cdf", "sf"):
        points = k if name.endswith("pmf") else np.floor(k)
        np.testing.assert_allclose(
            getattr(distribution, name)(k), getattr(reference, name)(points), rtol=1e-11
        )
    assert (
        distribution.mean(),
        distribution.var(),
        distribution.skewness(),
        distribution.kurtosis(),
    ) == approx_relative(reference.stats("mvsk"), 1e-12)
    assert (*distribution.ppf(p), *distribution.interval(0.9), distribution.median()) == (
        *reference.ppf(p),
        *reference.interval(0.9),
        reference.median(),
    )
    draws = distribution.rvs(20_000, rng=1)
    assert np.array_equal(draws, distribution.rvs(20_000, rng=1))
    assert max(abs(np.mean(draws <= count) - reference.cdf(count)) for count in range(18)) < 0.012


def test_beta_geometric_matches_closed_form():
    waiting_time, k = Beta(1, 4).predictive(successes=1), np.array([0, 5, 1e6, 1e40])
    assert waiting_time.sf(k) == approx_relative(4 / (k + 5), 1e-12)
    assert waiting_time.cdf(k) == approx_relative((k + 1) / (k + 5), 1e-12)
    assert waiting_time.pmf(k) == approx_relative(4 / (k + 4) / (k + 5), 1e-12)
    assert (waiting_time.mean(), waiting_time.var(), waiting_time.ppf(1), waiting_time.isf(4e-6)) == (
        math.inf,
        math.inf,
        math.inf,
        999_995,
    )
    assert math.isnan(waiting_time.skewness())


def test_ppf_returns_infinity_on_overflow():
    waiting_time = BetaNegativeBinomial(2, 1e-3, 5)
    assert waiting_time.ppf(0.9) == math.inf
    assert np.all(waiting_time.rvs(100, rng=1) >= 0)


def test_beta_binomial_handles_zero_trials_and_endpoints():
    degenerate = BetaBinomial(0, 2, 3)
    assert (
        degenerate.pmf(0),
        degenerate.cdf(0),
        degenerate.sf(-1),
        degenerate.interval(),
        degenerate.var(),
    ) == (
        1,
        1,
        1,
        (0, 0),
        0,
    )
    assert BetaBinomial(9, 2, 3).ppf([0, 1]).tolist() == [0, 9]
    assert BetaBinomial(9, 2, 3).cdf([-math.inf, math.inf]).tolist() == [0, 1]
    assert math.isnan(BetaBinomial(9, 2, 3).ppf(math.nan))


def test_parameters_broadcast_and_scalars_return_float():
    grid = Beta([1, 2, 3], 4).predictive(trials=[[10], [20]])
    assert grid.shape == grid.pmf(1).shape == grid.ppf(0.5).shape == grid.mean().shape == (2, 3)
    assert grid.rvs(4, rng=1).shape == (4, 2, 3)
    assert grid.cdf([[[3]]])[0, 1, 2] == approx_relative(BetaBinomial(20, 3, 4).cdf(3), 1e-14)
    assert BetaBinomial([], 1, 1).ppf(0.5).shape == (0,)
    assert pickle.loads(pickle.dumps(grid)) == grid
    scalar = Beta(3, 4).predictive(trials=20)
    assert repr(scalar) == "BetaBinomial(20, 3, 4)"
    assert {
        type(value)
        for value in (scalar.pmf(1), scalar.logpmf(-1), scalar.sf(3), scalar.ppf(0.5), scalar.std())
    } == {float}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta(1, 1).predictive(), "either trials"),
        (lambda: Beta(1, 1).predictive(trials=2, successes=1), "either trials"),
        (lambda: Beta(1, 1).predictive(trials=2.5), "trials must be an integer from 0 to 1e.15, not 2.5"),
        (lambda: Beta(1, 1).predictive(successes=0), "successes must be an integer from 1"),
        (lambda: BetaBinomial(3, 0, 1), "alpha must be positive"),
        (lambda: BetaBinomial(3, 1, 1).ppf(2), "p must be a probability"),
        (lambda: BetaBinomial([3, 4], 1, 1).cdf([1, 2, 3]), "must broadcast"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
