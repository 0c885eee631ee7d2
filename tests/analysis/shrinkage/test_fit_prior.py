import csv
import json
from collections import Counter, defaultdict

import mpmath as mp
import numpy as np
import pytest
from cases import approx_relative, parametrize_cases
from public_counts import read_baseball, read_kidney_cancer, read_rat_tumors
from scipy import optimize, special, stats

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation


def compute_log_likelihood(a, b, successes, trials):
    def compute_term(s, n):
        log_beta = mp.loggamma(a + s) + mp.loggamma(b + (n - s)) - mp.loggamma(a + b + n)
        return log_beta + mp.log(mp.binomial(n, s) / mp.beta(a, b))

    return mp.fsum(map(compute_term, successes, trials, strict=False))


def assert_matches_score_root(fit, successes, trials):
    """Compare `fit` with the root of the score equations, computed to 50 digits."""
    successes, trials = np.asarray(successes).tolist(), np.asarray(trials).tolist()

    def compute_score(x, y):
        a, b = mp.exp(x), mp.exp(y)
        trials_term = mp.fsum(mp.psi(0, a + b + n) - mp.psi(0, a + b) for n in trials)
        failures = [n - s for s, n in zip(successes, trials, strict=True)]
        shapes_and_counts = ((a, successes), (b, failures))
        return [
            z * (mp.fsum(mp.psi(0, z + k) - mp.psi(0, z) for k in counts) - trials_term)
            for z, counts in shapes_and_counts
        ]

    with mp.workdps(50):
        a, b = map(mp.exp, mp.findroot(compute_score, (mp.log(fit.prior.alpha), mp.log(fit.prior.beta))))
        assert (fit.prior.alpha, fit.prior.beta) == approx_relative((float(a), float(b)), 1e-8)
        assert fit.log_likelihood == approx_relative(
            float(compute_log_likelihood(a, b, successes, trials)), 1e-9
        )


@parametrize_cases("fit_counts")
def test_fit_prior_matches_reference_cases(inputs, expected):
    with avoid_compilation():
        interpreted_fit = bb.fit_prior(**inputs)
    for fit in (interpreted_fit, bb.fit_prior(**inputs)):
        assert fit.status == "ok"
        assert (fit.prior.alpha, fit.prior.beta) == approx_relative((expected["a"], expected["b"]), 1e-9)


@pytest.mark.parametrize(
    ("successes", "trials"),
    [
        ([1, 9], [10, 10]),
        ([0, 3, 41, 7], [10**9] * 4),
        ([10**9 - 1, 10**9 - 30, 10**9 - 9], [10**9] * 3),
        ([500_022_400, 499_977_600, 500_000_000, 500_000_300], [10**9] * 4),
        ([500_000_900_000, 499_999_200_000], [10**12] * 2),
        ([3, 999_999_990, 0, 10**9], [10**9] * 4),
        ([300_000_000, 0, 3, 0, 3, 0, 3, 3], [10**9, 3, 3, 3, 3, 3, 3, 3]),
        ([0] * 30 + [7] * 9 + [1], [7] * 40),
        ([0.5, 7.25, 2], [10, 11.5, 9]),
    ],
)
def test_fit_prior_is_accurate_for_extreme_counts(successes, trials):
    fit = bb.fit_prior(successes=successes, trials=trials)
    if fit.status == "no_spread":  # the sample variance is at most binomial
        assert np.var(successes) <= trials[0] * fit.mean * (1 - fit.mean)
    else:
        assert_matches_score_root(fit, successes, trials)


def test_fit_prior_is_accurate_for_many_distinct_counts():
    rng = np.random.default_rng(1)
    trials = rng.integers(1, 10**6, 120)
    successes = rng.binomial(trials, rng.beta(300, 9000, 120))
    assert_matches_score_root(bb.fit_prior(successes=successes, trials=trials), successes, trials)


@pytest.mark.parametrize("seed", range(25))
def test_fit_prior_finds_global_maximum(seed):
    """Large homogeneous groups with small heterogeneous groups give a bimodal likelihood."""
    rng = np.random.default_rng(seed)
    trials = np.append(rng.integers(200, 5000, rng.integers(1, 4)), rng.integers(2, 9, rng.integers(2, 12)))
    successes = rng.binomial(
        trials, np.where(trials > 9, rng.beta(90, 90, trials.size), rng.beta(0.4, 0.4, trials.size))
    )
    fit = bb.fit_prior(successes=successes, trials=trials)

    def compute_loss(logit, concentration):
        a, b = concentration * special.expit([logit, -logit])
        return (
            special.betaln(a, b) * trials.size - special.betaln(a + successes, b + trials - successes).sum()
        )

    min_loss = min(
        optimize.minimize_scalar(compute_loss, (-1, 1), args=(c,)).fun for c in np.geomspace(0.01, 1e6, 40)
    )
    coefficients = (-np.log1p(trials) - special.betaln(successes + 1, trials - successes + 1)).sum()
    assert coefficients - min_loss - 1e-7 <= fit.log_likelihood <= coefficients - min_loss + 0.2


@pytest.mark.parametrize(
    ("successes", "trials", "status", "mean", "weight"),
    [
        ([103, 89], [5210, 5363], "no_spread", 192 / 10573, np.inf),
        ([10**8] * 3, [10**9] * 3, "no_spread", 0.1, np.inf),
        ([0, 1, 1, 2], [2] * 4, "no_spread", 0.5, np.inf),  # the variance is exactly binomial
        ([0, 0], [5, 9], "no_successes", 0, np.nan),
        ([5, 9], [5, 9], "no_failures", 1, np.nan),
        ([3, 0], [12, 0], "one_group", 0.25, np.nan),
        ([1, 0, 0, 0], [1] * 4, "one_trial_each", 0.25, np.nan),
        ([50, 0, 0, 0], [50, 3, 9, 1], "all_or_nothing", 0.25, 0),
    ],
)
def test_fit_prior_reports_degenerate_status(successes, trials, status, mean, weight):
    fit = bb.fit_prior(successes=successes, trials=trials)
    assert (fit.status, fit.prior) == (status, None)
    assert (fit.mean, fit.weight) == pytest.approx((mean, weight), nan_ok=True)
    if status == "all_or_nothing":
        successes, trials = np.sign(successes), np.sign(trials)
    assert fit.log_likelihood == pytest.approx(stats.binom.logpmf(successes, trials, mean).sum(), abs=1e-4)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["alpha"] is None
    assert "Beta(" not in str(fit)


@pytest.mark.parametrize(
    ("successes", "trials", "message"),
    [
        ([], [], "groups with trials"),
        ([0, 0], [0, 0], "groups with trials"),
        ([5, 1], [3, 4], "cannot exceed"),
        ([np.nan, 1], [3, 4], "successes must be a count"),
        ([1, 1], [3, 1e13], "at most 1e.12 trials"),
        ([1e-200, 1], [3, 4], "0 or at least"),
    ],
)
def test_fit_prior_rejects_invalid_counts(successes, trials, message):
    with pytest.raises(ValueError, match=message):
        bb.fit_prior(successes=successes, trials=trials)


def test_fit_prior_matches_public_results(public_data, public_answers):
    _, hits, at_bats = read_baseball(public_data)
    is_fitted = at_bats > 500
    for (successes, trials), expected in [
        ((hits[is_fitted], at_bats[is_fitted]), public_answers["lahman"]["mle"]),
        ((hits, at_bats), public_answers["lahman"]["mle_no_AB_filter"]),
        (read_kidney_cancer(public_data), public_answers["kidney"]["mle"]),
        (read_rat_tumors(public_data), public_answers["rat_tumours"]["mle_71"]),
    ]:
        fit = bb.fit_prior(successes=successes, trials=trials)
        assert fit.groups == expected["groups"]
        assert (fit.prior.alpha, fit.prior.beta, fit.log_likelihood) == approx_relative(
            (expected["alpha"], expected["beta"], expected["loglik_with_binomial_coefficients"]), 1e-10
        )


@pytest.mark.full
def test_fit_prior_finds_maximum_or_status_for_all_upworthy_tests(public_data):
    tests, statuses = defaultdict(list), Counter()
    with (public_data / "upworthy_tests.csv").open() as file:
        for row in csv.DictReader(file):
            tests[row["test_id"]].append((int(row["clicks"]), int(row["impressions"])))
    for arms in tests.values():
        successes, trials = np.array(arms, float).T
        fit = bb.fit_prior(successes=successes, trials=trials)
        statuses[fit.status] += 1
        if fit.status == "ok":
            assert_matches_score_root(fit, successes, trials)
        elif fit.status == "no_spread":
            s, n, p = successes, trials, successes.sum() / trials.sum()
            assert (s * (s - 1) / p + (n - s) * (n - s - 1) / (1 - p) - n * (n - 1)).sum() <= 0
    assert statuses.total() == 4873
