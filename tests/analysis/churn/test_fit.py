import json

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from cases import approx_relative
from public_counts import read_columns
from scipy import optimize, special

import betabayes as bb
from betabayes.analysis.churn.survival import compute_lifetime

COHORT = [1000, 640, 480, 395, 338]


def compute_survival(a, b, t):
    return np.exp(special.betaln(a, b + t) - special.betaln(a, b))


def compute_log_likelihood(a, b, *cohorts):
    total = 0
    for cohort in cohorts:
        survival = np.cumprod([1, *((b + t) / (a + b + t) for t in range(len(cohort) - 1))])
        total += np.diff(cohort) @ -np.log(-np.diff(survival)) + cohort[-1] * np.log(survival[-1])
    return total


def get_shapes(fit):
    return fit.prior.alpha, fit.prior.beta


def test_fit_churn_fits_two_periods_exactly():
    # b / (a + b) = 1/2 and (b + 1) / (a + b + 1) = 4/5
    fit = bb.fit_churn(survivors=[10**9, 5 * 10**8, 4 * 10**8])
    assert get_shapes(fit) == approx_relative((1 / 3, 1 / 3), 1e-11)
    assert fit.survival([0, 1, 2, 3]) == approx_relative([1, 0.5, 0.4, 0.35], 1e-11)
    assert fit.retention(3) == approx_relative(7 / 8, 1e-11)


def test_fit_churn_maximizes_joint_likelihood_of_cohorts():
    cohorts = [COHORT, [1200, 790, 575], [50, 31]]
    fit = bb.fit_churn(survivors=cohorts)
    options = {"xatol": 1e-9, "fatol": 1e-11}
    expected = optimize.minimize(
        lambda x: -compute_log_likelihood(*x, *cohorts), [1, 1], method="Nelder-Mead", options=options
    )
    assert get_shapes(fit) == approx_relative(tuple(expected.x), 1e-6)
    assert fit.log_likelihood == approx_relative(-expected.fun, 1e-12)
    padded_cohorts = np.array([cohort + [np.nan] * (5 - len(cohort)) for cohort in cohorts])
    assert bb.fit_churn(survivors=padded_cohorts).prior == fit.prior
    assert bb.fit_churn(survivors=dict(zip("abc", cohorts, strict=True))).prior == fit.prior


def test_fit_churn_lifetimes_match_survivors():
    # Customers who churned after 1 to 4 periods, then those censored in their fifth and first periods.
    frequencies = [360, 160, 85, 57, 338, 20]
    fit = bb.fit_churn(
        lifetimes=np.repeat([1, 2, 3, 4, 5, 1], frequencies),
        churned=np.repeat([1, 1, 1, 1, 0, 0], frequencies),
    )
    assert fit.prior == bb.fit_churn(survivors=COHORT).prior
    assert fit.observed == approx_relative(np.divide(COHORT, 1000), 1e-14)


def test_fit_churn_percentages_match_counts_without_intervals():
    fit = bb.fit_churn(survivors=np.divide(COHORT, 10), percent=True)
    assert get_shapes(fit) == approx_relative(get_shapes(bb.fit_churn(survivors=COHORT)), 1e-10)
    with pytest.raises(ValueError, match="intervals need counts"):
        fit.survival_interval(6)


@pytest.mark.parametrize("discount", [1e-6, 0.003, 0.1, 1])
@pytest.mark.parametrize(("a", "b"), [(0.7, 1.2), (1e-3, 1e-3), (1, 1), (3, 400), (60, 0.2)])
def test_discounted_lifetime_matches_hypergeometric_function(a, b, discount):
    with mp.workdps(30):
        expected = mp.hyp2f1(1, b, mp.mpf(a) + b, 1 / (1 + mp.mpf(discount)))
    assert compute_lifetime(a, b, discount) == approx_relative(float(expected), 1e-12)


def test_lifetime_equals_sum_of_survival():
    fit, t = bb.fit_churn(survivors=[1000, 700, 510, 382, 292]), np.arange(200_000)
    curve = compute_survival(*get_shapes(fit), t)
    assert fit.lifetime() == approx_relative(curve.sum(), 1e-7)
    assert fit.remaining_lifetime(3) == approx_relative(curve[4:].sum() / curve[3], 1e-7)
    assert fit.remaining_lifetime([3], 0.1) == approx_relative(
        [curve[4:404] @ 1.1 ** -t[:400] / curve[3]], 1e-10
    )


def test_lifetime_is_infinite_for_alpha_below_one():
    fit = bb.fit_churn(survivors=COHORT)
    assert fit.lifetime() == fit.remaining_lifetime(2) == fit.lifetime_interval()[1] == np.inf
    assert "infinite, because alpha is at most 1" in str(fit)
    assert "infinite" in fit._repr_html_()


@pytest.mark.parametrize("cohort", [COHORT, [40, 25, 19, 16], [10**6, 990_000, 980_300, 970_900]])
@pytest.mark.parametrize("period", [1, 12])
def test_interval_bounds_match_likelihood_ratio_threshold(cohort, period):
    fit = bb.fit_churn(survivors=cohort)

    def compute_loss(log_b, survival):
        b = np.exp(log_b)
        a = optimize.brentq(lambda a: compute_survival(a, b, period) - survival, 1e-9, 1e7, xtol=1e-15)
        return -compute_log_likelihood(a, b, cohort)

    for bound in fit.survival_interval(period):
        min_loss = optimize.minimize_scalar(
            compute_loss, bounds=(-4, 13), args=(bound,), options={"xatol": 1e-8}
        ).fun
        assert 2 * (fit.log_likelihood + min_loss) == pytest.approx(3.841459, abs=1e-3)


def test_interval_handles_unbounded_region():
    # The likelihood is at most p (1 - p), in the geometric limit.
    half_width = np.sqrt(1 - np.exp(-3.841458820694124 / 2)) / 2
    assert bb.fit_churn(survivors=[1, 1, 0]).survival_interval(1) == approx_relative(
        (0.5 - half_width, 0.5 + half_width), 1e-9
    )
    assert bb.fit_churn(survivors=[100, 100, 100]).lifetime_interval(0.1)[1] == approx_relative(11, 1e-12)


def test_interval_contains_estimate():
    rng, t = np.random.default_rng(5), np.array([1, 3, 50, 5000])
    for _ in range(12):
        size = int(10 ** rng.uniform(0.5, 5))
        lifetimes = rng.geometric(np.maximum(rng.beta(*10 ** rng.uniform(-1, 2, 2), size), 1e-9))
        fit = bb.fit_churn(survivors=[np.sum(lifetimes > period) for period in range(rng.integers(3, 30))])
        for estimate, (low, high) in [
            (fit.survival(t), fit.survival_interval(t)),
            (fit.retention(t), fit.retention_interval(t)),
            (fit.remaining_lifetime(t, 0.05), fit.remaining_lifetime_interval(t, 0.05)),
        ]:
            assert np.all((low - 1e-12 <= estimate) & (estimate <= high + 1e-12))


def test_holdout_excludes_final_periods():
    fit = bb.fit_churn(survivors=[COHORT, [100, 60]], holdout=2)
    assert fit.prior == bb.fit_churn(survivors=[COHORT[:3], [100, 60]]).prior
    observed = 700 / 1100 * np.array([395, 338]) / 640
    assert fit.holdout.periods.tolist() == [3, 4]
    assert fit.holdout.errors == pytest.approx(
        compute_survival(*get_shapes(fit), np.array([3, 4])) - observed
    )


@pytest.mark.parametrize(
    ("cohort", "status", "curve", "lifetime"),
    [
        ([1000, 900, 800, 700], "geometric", [8 / 9, (8 / 9) ** 5], 9),
        ([1000, 500, 250, 125], "geometric", [0.5, 0.5**5], 2),
        ([50, 50, 50], "no_churn", [1, 1], np.inf),
        ([50, 0, 0], "all_left", [0, 0], 1),
        ([50, 30], "one_period", [0.6, np.nan], np.nan),
        ([50, 30, 30], "all_or_nothing", [0.6, 0.6], np.inf),
    ],
)
def test_fit_churn_reports_degenerate_status(cohort, status, curve, lifetime):
    fit = bb.fit_churn(survivors=cohort)
    assert (fit.status, fit.prior) == (status, None)
    assert [*fit.survival([1, 5]), fit.lifetime()] == pytest.approx([*curve, lifetime], 1e-12, 0, nan_ok=True)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["alpha"] is None
    assert "nan" not in str(fit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give either"),
        ({"lifetimes": [1, 2]}, "give either"),
        ({"survivors": []}, "must list a number"),
        ({"survivors": [100]}, "at least periods 0 and 1"),
        ({"survivors": [0, 0]}, "at least periods 0 and 1"),
        ({"survivors": [100, 63.1]}, "percent=True"),
        ({"survivors": [90, 60], "percent": True}, "must start with 100"),
        ({"survivors": {"{a}": [100, 60, 70]}}, "in '{a}' must not increase.* 60 is followed by 70"),
        ({"survivors": [100, np.nan, 50]}, "cannot skip"),
        ({"survivors": [100, -1]}, "0 or more"),
        ({"survivors": COHORT, "holdout": 4}, "holdout must leave"),
        ({"lifetimes": [0, 2], "churned": [1, 0]}, "lifetimes must be"),
        ({"lifetimes": [1, 10**9], "churned": [1, 0]}, "at most 100,000"),
        ({"lifetimes": [1, 2], "churned": [1, 2]}, "0 or 1"),
        ({"lifetimes": [1, 2], "churned": [1]}, "one value for each"),
    ],
)
def test_fit_churn_rejects_invalid_data(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.fit_churn(**arguments)


@pytest.mark.parametrize("segment", ["regular", "high_end"])
def test_fit_churn_matches_published_results(public_data, public_answers, segment):
    (percentages,) = np.array(read_columns(public_data / "fader_hardie_retention.csv", segment), float)
    fit, expected = (
        bb.fit_churn(survivors=percentages / 100 * 1000, holdout=5),
        public_answers["fader_hardie"][segment],
    )
    assert (*get_shapes(fit), fit.log_likelihood) == approx_relative(
        (expected["alpha"], expected["beta"], expected["loglik"]), 1e-10
    )
    assert fit.survival(np.arange(1, 13)) == approx_relative(expected["survival_1_to_12"], 1e-10)
    assert fit.lifetime(0.1) == approx_relative(expected["sum_t_ge_0_of_S(t)/1.1^t"], 1e-10)
    assert fit.holdout.observed[-1] == approx_relative(expected["actual_year_12"], 1e-12)


def test_fit_churn_rejects_data_frame():
    frame = pd.DataFrame({"january": [1000, 600, 450], "february": [900, 560, 400]})
    with pytest.raises(ValueError, match="in each column or in each row"):
        bb.fit_churn(survivors=frame)
    assert bb.fit_churn(survivors=dict(frame)).prior == bb.fit_churn(survivors=frame.T.to_numpy()).prior


def test_holdout_includes_trailing_zero_periods():
    fit = bb.fit_churn(survivors=[100, 50, 30, 0, 0], holdout=2)
    assert get_shapes(fit) == approx_relative(
        (2, 2), 1e-10
    )  # b / (a + b) = 1/2 and (b + 1) / (a + b + 1) = 3/5
    assert (fit.holdout.periods.tolist(), fit.holdout.observed.tolist()) == ([3, 4], [0, 0])


def test_interval_contains_zero_estimate():
    fit = bb.fit_churn(survivors=[100, 0])
    assert fit.survival_interval(1) == (0, approx_relative(-np.expm1(-3.841458820694124 / 200), 1e-9))
    assert fit.retention_interval(1)[0] == fit.remaining_lifetime_interval(0)[0] == 0


@pytest.mark.parametrize(("cohort", "error"), [([1000, 500, 250, 125], "+0.00"), ([9, 9, 9, 0], "+100.00")])
def test_report_formats_holdout_error_without_exponent(cohort, error):
    assert f"the largest error is {error} points" in str(bb.fit_churn(survivors=cohort, holdout=1))


def test_project_matches_closed_form():
    projection = bb.fit_churn(survivors=[1000, 500, 400]).project(horizon=3, discount=0.1, renewals=0)
    assert projection.columns["survival"] == approx_relative([0.5, 0.4, 0.35], 1e-10)
    expected = float(mp.hyp2f1(1, mp.mpf(1) / 3, mp.mpf(2) / 3, 1 / 1.1))
    assert [lifetime.periods for lifetime in projection.lifetimes] == approx_relative(
        [np.inf, np.inf, expected, 1.1 * (expected - 1)], 1e-10
    )
    assert len(json.loads(json.dumps(projection.to_dict(), allow_nan=False))["periods"]) == 3


@pytest.mark.parametrize(
    ("name", "value"), [("horizon", 0), ("horizon", 10**6), ("renewals", -1), ("level", 95), ("discount", 2)]
)
def test_project_rejects_invalid_arguments(name, value):
    with pytest.raises(ValueError, match=name):
        bb.fit_churn(survivors=COHORT).project(**{name: value})
