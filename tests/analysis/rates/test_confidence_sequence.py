import mpmath
import numpy as np
import pytest
from cases import approx_relative
from monitoring_cases import parametrize_monitoring_cases
from scipy import stats

import betabayes as bb
from betabayes.analysis.rates.confidence_sequence import compute_one_sided_log_e_value


@parametrize_monitoring_cases("confidence_sequence")
def test_reference_interval(inputs, expected):
    actual = bb.compute_confidence_sequence(
        successes=inputs["successes"],
        trials=inputs["trials"],
        prior=bb.Beta(*inputs["prior"]),
        level=1 - inputs["alpha"],
    )
    assert actual == approx_relative(expected["interval"], 1e-10)


@parametrize_monitoring_cases("one_sided_e_value")
def test_reference_e_value(inputs, expected):
    successes, trials, rate, prior = (
        inputs["successes"],
        inputs["trials"],
        inputs["null_rate"],
        bb.Beta(*inputs["prior"]),
    )
    above = compute_one_sided_log_e_value(successes, trials, rate, prior, above=True)
    below = compute_one_sided_log_e_value(trials - successes, trials, 1 - rate, prior, above=False)
    assert np.exp([above, below]) == approx_relative([expected["e_value"]] * 2, 1e-10)


@parametrize_monitoring_cases("confidence_sequence_error_rate")
def test_reference_miscoverage(inputs, expected):
    rate, trials = inputs["true_rate"], np.arange(1, inputs["trials"] + 1)[:, None]
    # Only the counts within 6 sd of the mean can be the first to leave the interval.
    counts = np.clip(np.rint(rate * trials) + np.arange(-95, 96), 0, trials).astype(int)
    low, high = bb.compute_confidence_sequence(successes=counts, trials=trials)
    pmf = np.ones(1)
    for row, is_excluded in zip(counts, (low >= rate) | (high <= rate), strict=True):
        pmf = np.convolve(pmf, [1 - rate, rate])
        pmf[row[is_excluded]] = 0.0
    assert 1 - pmf.sum() == pytest.approx(expected["miscoverage"], abs=1e-10)


def test_edge_counts_have_closed_forms():
    low, high = bb.compute_confidence_sequence(successes=[0, 0, 50, 0], trials=[0, 50, 50, 1e15])
    root = (20 * 51) ** (-1 / 50)
    assert low == approx_relative([0, 0, root, 0], 1e-12)
    assert high == approx_relative([1, 1 - root, 1, -np.expm1(-np.log(2e16) / 1e15)], 1e-12)


def test_bounds_solve_equation_for_rare_events_and_broadcast():
    prior, levels = bb.Beta([0.5, 2.0], 30), np.array([[0.9], [0.999]])
    for bound in bb.compute_confidence_sequence(successes=3, trials=10**6, prior=prior, level=levels):
        factor = stats.betabinom.pmf(3, 10**6, prior.alpha, 30) / stats.binom.pmf(3, 10**6, bound)
        assert factor * (1 - levels) == approx_relative(np.ones((2, 2)), 1e-7)


def bisect_bound(successes, trials, prior, level, end):
    """Return the root between the observed rate and the logit `end`, in 60-digit arithmetic."""
    with mpmath.workdps(60):
        s, f, a, b = map(mpmath.mpf, (successes, trials - successes, prior.alpha, prior.beta))
        cutoff = mpmath.log(mpmath.beta(a + s, b + f) / mpmath.beta(a, b) * (1 - mpmath.mpf(level)))
        inside, outside = mpmath.log((s + 1e-40) / (f + 1e-40)), mpmath.mpf(end)
        for _ in range(70):
            logit = (inside + outside) / 2
            is_inside = -s * mpmath.log1p(mpmath.exp(-logit)) - f * mpmath.log1p(mpmath.exp(logit)) > cutoff
            inside, outside = (logit, outside) if is_inside else (inside, logit)
        return float(1 / (1 + mpmath.exp(-inside)))


@pytest.mark.parametrize("prior", [bb.Beta(1, 1), bb.Beta(300, 10), bb.Beta(1e-3, 1e-3)])
def test_bounds_match_bisection_at_extreme_counts(prior):
    rng = np.random.default_rng(1)
    trials = np.round(10 ** rng.uniform(0, 15, 30))
    successes = np.round(trials ** rng.uniform(-0.2, 1, 30), rng.integers(2))
    successes = np.where(rng.random(30) < 0.3, trials - successes, successes)
    levels = rng.choice([0.5, 0.95, 1 - 1e-12], 30)
    cases = list(zip(successes.tolist(), trials.tolist(), levels.tolist(), strict=True))
    expected = [[bisect_bound(s, n, prior, level, end) for end in (-800, 800)] for s, n, level in cases]
    bounds = bb.compute_confidence_sequence(successes=successes, trials=trials, prior=prior, level=levels)
    scalar_bounds = [
        bb.compute_confidence_sequence(successes=s, trials=n, prior=prior, level=level)
        for s, n, level in cases
    ]
    for actual in (np.transpose(bounds), scalar_bounds):
        np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-300)
