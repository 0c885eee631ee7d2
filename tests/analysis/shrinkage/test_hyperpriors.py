import numpy as np
import pytest
from cases import approx_relative
from scipy import special
from shrinkage_cases import load_shrinkage_cases

import betabayes as bb

CASES = load_shrinkage_cases("hierarchical_shrinkage")
DEGENERATE_COUNTS = {
    "no_successes": ([0, 0], [5, 9]),
    "no_failures": ([5, 9], [5, 9]),
    "one_trial_each": ([1, 0, 0, 0], [1] * 4),
    "all_or_nothing": ([7, 0, 0, 0], [7] * 4),
}


def compute_new_group_moments(successes, trials):
    """Integrate the scaled hyperposterior on a fixed grid, with term-by-term rising factorials."""
    logit, tau = np.meshgrid(np.arange(-60, 60, 0.1), np.arange(0.025, 10, 0.05))
    alpha, beta = (1 + np.exp(logit)) / tau**2, (1 + np.exp(-logit)) / tau**2
    log_weight = -np.log(np.cosh(logit / 2)) - tau**2 / 2
    for success_count, trial_count in zip(successes, trials, strict=True):
        log_weight += sum(np.log(alpha + i) for i in range(success_count))
        log_weight += sum(np.log(beta + i) for i in range(trial_count - success_count))
        log_weight -= sum(np.log(alpha + beta + i) for i in range(trial_count))
    weight, mean = special.softmax(log_weight), special.expit(logit)
    first, second = (weight * mean).sum(), (weight * mean * (alpha + 1) / (alpha + beta + 1)).sum()
    return first, np.sqrt(second - first**2)


@pytest.mark.parametrize("case", CASES)
def test_scaled_hyperprior_matches_reference(case):
    rates = bb.shrink(**case["input"])
    for group, expected in zip(
        (rates[0], rates[-1], rates.new_group), case["expected"].values(), strict=True
    ):
        assert (group.mean(), *group.interval()) == approx_relative(expected, 1e-5)


@pytest.mark.parametrize("status", DEGENERATE_COUNTS)
def test_only_scaled_hyperprior_accepts_counts_without_mixed_group(status):
    successes, trials = DEGENERATE_COUNTS[status]
    rates = bb.shrink(successes=successes, trials=trials)
    assert (rates.method, rates.hyperprior, rates.status) == ("hierarchical", "scaled", status)
    expected = compute_new_group_moments(successes, trials)
    assert (rates.new_group.mean(), rates.new_group.std()) == approx_relative(expected, 1e-6)
    with pytest.raises(ValueError, match="use the hyperprior 'scaled'"):
        bb.shrink(successes=successes, trials=trials, hyperprior="gelman")


@pytest.mark.parametrize(("group_count", "trials"), [(3, 10**12), (30, 10**6), (2000, 10**9)])
def test_upper_bound_without_successes_scales_with_total_trials(group_count, trials):
    _, high = bb.shrink(successes=[0] * group_count, trials=trials)[0].interval()
    assert 1 < high * group_count * trials < 10


def test_intervals_cover_rare_events():
    rng = np.random.default_rng(1)
    true_rates = rng.beta(10, 1e7, (30, 7))
    intervals = [bb.shrink(successes=rng.binomial(10**6, row), trials=10**6).interval() for row in true_rates]
    low, high = np.stack(intervals, axis=1)
    assert np.mean((low <= true_rates) & (true_rates <= high)) > 0.92


@pytest.mark.parametrize(
    "counts", [case["input"] for case in CASES] + [{"successes": [5] * 500, "trials": 100}]
)
def test_to_mixture_matches_quantiles(counts):
    rates, probabilities = bb.shrink(**counts), np.array([0.005, 0.025, 0.2, 0.5, 0.8, 0.975, 0.995])
    for group in (rates.new_group, rates[0]):
        mixture = group.to_mixture()
        assert len(mixture.weights) <= 4
        actual = np.array([group.prob(below=x) for x in mixture.ppf(probabilities)])
        assert np.all(np.abs(actual - probabilities) < 0.05 * np.minimum(probabilities, 1 - probabilities))


def test_to_mixture_is_exact_for_fixed_prior_and_requires_one_group():
    rates = bb.shrink(successes=[1, 2], trials=4, prior=bb.Beta(2, 5))
    assert rates[1].to_mixture() == bb.Mixture([bb.Beta(4, 7)])
    with pytest.raises(ValueError, match="requires one group"):
        rates.to_mixture()
