import json

import numpy as np
import pytest
from cases import approx_relative
from scipy import stats

import betabayes as bb

CHURN_SPIKE_COHORT = [10000, 7000, 6000, 5500, 5200, 5000, 4850, 4750, 4650, 4600, 4550, 4500, 2500]


def test_statistic_matches_pearson_sum():
    cohort = np.array([1000, 640, 490, 385, 338, 290])
    fit = bb.fit_churn(survivors=cohort)
    p = fit.prior.alpha / (fit.prior.weight + np.arange(5))
    expected = np.sum((-np.diff(cohort) - cohort[:-1] * p) ** 2 / (cohort[:-1] * p * (1 - p)))
    test = fit.goodness_of_fit
    assert (test.statistic, test.p_value) == approx_relative((expected, stats.chi2.sf(expected, 3)), 1e-10)
    assert (test.degrees_of_freedom, test.rejected, fit.is_rejected) == (3, False, False)


def test_rejected_model_reports_worst_period_and_no_lifetime():
    projection = bb.fit_churn(survivors=CHURN_SPIKE_COHORT).project(discount=0.1)
    text, html = str(projection), projection._repr_html_()
    assert text.startswith("The model does not fit these data. The worst period is 12: 44.4% of")
    assert html.index("does not fit") < html.index("<table>")
    assert "infinite" not in text + html
    assert "lifetime is" not in text.replace("No lifetime is given", "")
    fields = json.loads(json.dumps(projection.to_dict(), allow_nan=False))
    assert (fields["rejected"], fields["fit"]["goodness_of_fit"]["worst_period"]) == (True, 12)
    values = {(row["periods"], row["low"], row["high"], row["infinite"]) for row in fields["lifetimes"]}
    assert values == {(None, None, None, False)}
    assert projection.to_document().notes[0] == text.splitlines()[0]


def test_rising_churn_rejects_geometric_limit():
    fit = bb.fit_churn(survivors=[1000, 900, 500])
    assert (fit.status, fit.is_rejected, fit.goodness_of_fit.degrees_of_freedom) == ("geometric", True, 1)


def test_percentages_are_tested_as_small_cohort():
    assert bb.fit_churn(survivors=np.divide(CHURN_SPIKE_COHORT, 100), percent=True).is_rejected
    # These could be ten customers, of whom four left at once.
    assert not bb.fit_churn(survivors=[100, 90, 80, 70, 30], percent=True).is_rejected


def test_held_out_periods_are_not_tested():
    assert bb.fit_churn(survivors=[1000, 640, 480, 395, 338, 100], holdout=1).goodness_of_fit.p_value > 0.5


@pytest.mark.parametrize("cohort", [[1000, 500, 400], [8, 5, 4, 4, 3], [50, 50, 50], [50, 30, 30]])
def test_fit_without_degrees_of_freedom_is_untested(cohort):
    fit = bb.fit_churn(survivors=cohort)
    assert (fit.goodness_of_fit, fit.is_rejected) == (None, False)


@pytest.mark.parametrize(("size", "periods"), [(200, range(25)), (10**5, [0, 1, 7, 14, 30, 60])])
def test_p_values_are_calibrated_under_true_model(size, periods):
    rng, p_values = np.random.default_rng(11), []
    for _ in range(300):
        survivors = [size]
        for renewals in range(periods[-1]):
            survivors.append(rng.binomial(survivors[-1], 1 - 0.8 / (4 + renewals)))
        fit = bb.fit_churn(survivors=np.take(survivors, periods), periods=periods)
        p_values.append(fit.goodness_of_fit.p_value)
    assert np.mean(np.less(p_values, 0.01)) <= 0.03
    assert 0.4 < np.mean(p_values) < 0.6
