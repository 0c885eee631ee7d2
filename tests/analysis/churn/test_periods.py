import numpy as np
import pytest
from cases import approx_relative
from scipy import optimize, special

import betabayes as bb

DAYS, USERS = [0, 1, 7, 14, 30], [1000, 420, 210, 160, 110]


def compute_survival(a, b, t):
    return np.exp(special.betaln(a, b + np.asarray(t)) - special.betaln(a, b))


def compute_log_likelihood(a, b, periods, cohort):
    survival = compute_survival(a, b, periods)
    return np.diff(cohort) @ -np.log(-np.diff(survival)) + cohort[-1] * np.log(survival[-1])


@pytest.mark.parametrize(
    ("periods", "cohort"),
    [(DAYS, USERS), ([0, 7, 30, 90], [500, 300, 170, 100]), ([0, 30, 365, 5000], [900, 700, 250, 30])],
)
def test_uneven_periods_maximize_interval_censored_likelihood(periods, cohort):
    fit = bb.fit_churn(survivors=cohort, periods=periods)
    expected = optimize.minimize(
        lambda x: -compute_log_likelihood(*np.exp(x), periods, cohort),
        [0, 0],
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-8},
    )
    assert (fit.prior.alpha, fit.prior.beta) == approx_relative(tuple(np.exp(expected.x)), 1e-4)
    assert fit.log_likelihood == approx_relative(-expected.fun, 1e-10)


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.05), (1.5, 400), (4, 9000)])
@pytest.mark.parametrize("periods", [[0, 3, 10, 100, 2000], range(3000)])
def test_exact_curve_recovers_shapes(a, b, periods):
    fit = bb.fit_churn(survivors=compute_survival(a, b, periods), periods=periods, percent=True)
    assert (fit.prior.alpha, fit.prior.beta) == approx_relative((a, b), 1e-7)


def test_uneven_geometric_curve_gives_rate_per_period():
    fit = bb.fit_churn(survivors=[2**20, 2**18, 2**13, 2**3], periods=[0, 2, 7, 17])
    assert (fit.status, fit.mean) == ("geometric", approx_relative(0.5, 1e-12))


def test_holdout_and_observed_use_observed_periods():
    fit = bb.fit_churn(survivors=USERS, periods=DAYS, holdout=1)
    assert fit.prior == bb.fit_churn(survivors=USERS[:-1], periods=DAYS[:-1]).prior
    assert (fit.fitted_periods, fit.holdout.periods.tolist()) == (14, [30])
    assert np.flatnonzero(np.isfinite(fit.observed)).tolist() == DAYS
    assert str(fit).count("(held out)") == 1


@pytest.mark.parametrize(
    ("periods", "cohort", "message"),
    [
        ([1, 7, 14], [9, 5, 3], "must start at 0"),
        ([0, 7, 7], [9, 5, 3], "must increase, but 7 is followed by 7"),
        ([0, 0.5, 1], [9, 5, 3], "must be an integer"),
        ([0, 1], [9, 5, 3], "periods has 2 values, but survivors has 3"),
        ([0, 7], [9, 5], "two observed periods"),
        (range(0, 2000, 2), range(1000, 0, -1), "at most 500 gaps"),
    ],
)
def test_invalid_periods_raise(periods, cohort, message):
    with pytest.raises(ValueError, match=message):
        bb.fit_churn(survivors=cohort, periods=periods)


@pytest.mark.parametrize("cohort", [[1000, 640, 480, 395, 338], [1000, 900, 800, 700], [50, 50, 50]])
def test_interpolated_intervals_match_direct_evaluation(cohort):
    fit, indices = bb.fit_churn(survivors=cohort), [0, 99, 100, 137, 1234, 5000, 19_999]
    for compute_interval in (fit.survival_interval, fit.retention_interval):
        actual = np.array(compute_interval(np.arange(1, 20_001)))[:, indices]
        assert actual == pytest.approx(np.array(compute_interval(np.add(indices, 1))), rel=1e-4, abs=1e-290)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_lifetimes_are_counted_across_chunks_in_any_dtype(dtype):
    lifetimes = np.repeat([1, 2, 200], [140_000, 60_000, 100_000]).astype(dtype)
    table = bb.fit_churn(lifetimes=lifetimes, churned=(lifetimes < 200).astype(dtype)).table
    assert (*table.churned[1:3], table.censored[199], table.last_period) == (140_000, 60_000, 100_000, 199)
