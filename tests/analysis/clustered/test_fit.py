"""`fit_clustered`, against reference values, SciPy's quadrature and limiting cases."""

import pickle

import numpy as np
import pytest
from dependent_cases import expand_counts, get_cases
from scipy import special, stats

import betabayes as bb

PROBABILITIES = np.array([0.001, 0.025, 0.5, 0.975])


def integrate_posterior(successes, trials, prior, max_mean=1.0):
    """Return nodes of the mean and the correlation, and the unnormalized masses of a Gauss product rule."""
    nodes, weights = np.polynomial.legendre.leggauss(150)
    # The substitution sin^2 clusters the nodes at both ends.
    points, weights = np.sin(np.pi * (nodes + 1) / 4) ** 2, weights * np.sin(np.pi * (nodes + 1) / 2)
    mean, correlation = max_mean * points[:, None], points
    concentration = points[::-1] / correlation
    alpha, beta = mean * concentration, (1 - max_mean + max_mean * points[::-1, None]) * concentration
    log_likelihood = sum(
        special.betaln(alpha + s, beta + (n - s)) - special.betaln(alpha, beta) + n * np.log(2)
        for s, n in zip(successes, trials, strict=True)
    )
    masses = np.exp(log_likelihood) * stats.beta(*prior).pdf(mean) * np.outer(max_mean * weights, weights)
    return mean, correlation, masses


def test_reference_case():
    [case] = get_cases("clustered_rate")
    fit, expected = bb.fit_clustered(**expand_counts(case)), case["expected"]
    assert fit.rate.mean() == pytest.approx(expected["mu_mean"], abs=1e-9)
    assert fit.rate.ppf([0.025, 0.5, 0.975]) == pytest.approx(expected["mu_quantiles"], abs=1e-9)
    assert fit.correlation.mean() == pytest.approx(expected["rho_mean"], abs=1e-9)
    prediction = fit.predictive(trials=case["input"]["k"])
    assert [prediction.pmf(8), prediction.sf(0)] == pytest.approx(
        [expected["pass_all_k"], expected["pass_at_k"]], abs=1e-7
    )
    assert fit.effective_trials == pytest.approx(200 / (1 + 3 * expected["rho_mean"]))


@pytest.mark.parametrize(
    ("successes", "trials", "prior"),
    [
        ([0, 0, 0], [10, 3, 25], (1, 1)),
        ([7, 7, 1], [7, 7, 1], (1, 1)),
        ([3], [10], (1, 1)),
        ([0, 10, 0, 10, 10], [10] * 5, (0.5, 0.5)),
        ([50, 51, 49, 50], [100] * 4, (1, 1)),
        ([1, 0, 90, 2, 1], [1, 2, 300, 2, 40], (8, 30)),
    ],
)
def test_posterior_matches_product_rule(successes, trials, prior):
    fit = bb.fit_clustered(successes=successes, trials=trials, prior=bb.Beta(*prior))
    mean, correlation, masses = integrate_posterior(successes, trials, prior)
    assert fit.rate.mean() == pytest.approx((mean * masses).sum() / masses.sum(), abs=1e-7)
    assert fit.correlation.mean() == pytest.approx((correlation * masses).sum() / masses.sum(), abs=1e-7)
    lower_masses = integrate_posterior(successes, trials, prior, fit.rate.ppf(0.025))[2]
    assert lower_masses.sum() / masses.sum() == pytest.approx(0.025, abs=1e-7)


@pytest.mark.parametrize(("successes", "trials"), [([0], [0]), ([1, 0, 1, 1], [1] * 4), ([1, 0] * 5000, 1)])
def test_single_trial_clusters_give_the_conjugate_posterior(successes, trials):
    fit = bb.fit_clustered(successes=successes, trials=trials)
    expected = stats.beta(1 + sum(successes), 1 + np.sum(np.subtract(trials, successes)))
    assert fit.rate.ppf(PROBABILITIES) == pytest.approx(expected.ppf(PROBABILITIES), rel=1e-8)
    assert fit.correlation.ppf(PROBABILITIES) == pytest.approx(PROBABILITIES, rel=1e-7)


def test_swapping_successes_and_failures_mirrors_the_rate():
    rng = np.random.default_rng(1)
    trials = rng.integers(1, 10**9, 30)
    successes = rng.binomial(trials, rng.beta(2, 2e4, 30))
    rate = bb.fit_clustered(successes=successes, trials=trials).rate
    mirrored = bb.fit_clustered(successes=trials - successes, failures=successes).rate
    assert rate.ppf(PROBABILITIES) == pytest.approx(1 - mirrored.isf(PROBABILITIES), rel=1e-6)


def test_many_clusters_recover_the_parameters():
    rng = np.random.default_rng(2)
    trials = rng.zipf(2, 200_000).clip(1, 10_000)
    fit = bb.fit_clustered(successes=rng.binomial(trials, rng.beta(2, 8, len(trials))), trials=trials)
    assert abs(fit.rate.mean() - 0.2) < 3 * fit.rate.std() < 0.003
    assert abs(fit.correlation.mean() - 1 / 11) < 3 * fit.correlation.std() < 0.005


def test_intervals_cover_and_identical_arms_rarely_win():
    rng = np.random.default_rng(3)
    rates = [
        bb.fit_clustered(successes=rng.binomial(30, rng.beta(1, 2, 20)), trials=30).rate for _ in range(80)
    ]
    assert np.mean([0.025 < rate.cdf(1 / 3) < 0.975 for rate in rates]) >= 0.9
    assert sum(bb.compare(rates[i : i + 2]).winner is not None for i in range(0, 80, 2)) <= 7


def test_report_names_the_estimand_and_warns_when_the_prior_dominates():
    assert "mean over clusters" in repr(bb.fit_clustered(successes=[1, 5, 9], trials=10))
    assert "prior outweighs" in bb.fit_clustered(successes=[9, 11, 10], trials=10**9).notes[0]


def test_fit_can_be_pickled():
    fit = bb.fit_clustered(successes=[1, 5, 9], trials=10)
    assert pickle.loads(pickle.dumps(fit.rate)).interval() == fit.rate.interval()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"successes": [3], "trials": [2]}, "cannot exceed"),
        ({"successes": [], "trials": []}, "non-empty"),
        ({"successes": [[1]], "trials": 2}, "1-D"),
        ({"successes": [1], "trials": 1e13}, "at most"),
        ({"successes": [1], "trials": 2, "prior": "haldane"}, "proper prior"),
        ({"successes": [1], "trials": 2, "prior": bb.Beta(0.001, 1)}, "at least 0.05"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.fit_clustered(**arguments)


def test_scale_aware_intervals_cover_rare_rate_with_few_clusters():
    """Of 40 intervals with 95% coverage, at least 34 cover with probability 99.7%."""
    counts = np.random.default_rng(0).negative_binomial(2, 1 / 21, (40, 4))
    fits = [bb.fit_clustered(successes=row, trials=10**6).posterior.rescaled for row in counts]
    low, high = np.transpose([fit.rate.interval() for fit in fits])
    assert np.sum((low < 4e-5) & (high > 4e-5)) >= 34
    assert np.median(high) < 2e-4
