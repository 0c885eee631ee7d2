import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import betabayes as bb
from betabayes.analysis.shrinkage.diagnostic_plots import compute_control_limits

COUNTS = {"successes": [2, 19, 14, 45, 30, 0], "trials": [60, 70, 50, 60, 90, 0]}
COVARIATES = {"dose": [0, 1, 2, 3, 4, 5], "site": ["$a$", "b"] * 3}


def draw_titles(subject, **options):
    figure = Figure()
    bb.plot(subject, ax=figure.add_subplot(), **options)
    figure.draw_without_rendering()
    return [ax.get_title("left") for ax in figure.axes]


@pytest.mark.parametrize("rate", [1e-6, 0.013, 0.47, 0.99])
def test_control_limits_equal_binomial_quantiles(rate):
    trials = np.array([1.0, 7, 300, 10**7])
    expected = stats.binom.ppf([[0.001], [0.999]], trials, rate) / trials
    np.testing.assert_allclose(compute_control_limits(rate, trials, 0.998), expected)


@pytest.mark.parametrize("successes", [COUNTS["successes"], [0] * 6, COUNTS["trials"]])
def test_ranking_summary_includes_funnel(successes):
    assert draw_titles(bb.shrink(successes=successes, trials=COUNTS["trials"]).rank())[-1] == "Funnel plot"


def test_covariate_plot_has_panel_for_each_covariate():
    rates, expected = bb.shrink(**COUNTS, covariates=COVARIATES), ["The prior by dose", "The prior by site"]
    assert draw_titles(rates, kind="covariate") == draw_titles(rates.rank())[2:] == expected
    assert draw_titles(rates.fit) == ["Coefficients of the prior's mean"]
    with pytest.raises(ValueError, match="without covariates"):
        draw_titles(bb.shrink(**COUNTS), kind="covariate")
