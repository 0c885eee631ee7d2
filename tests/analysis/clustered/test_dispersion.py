"""The error rates of the test for overdispersed rows."""

import numpy as np
import pytest
from scipy import stats

from betabayes.analysis.clustered.dispersion import measure_dispersion
from betabayes.core.cluster_counts import ClusterCounts


def measure_rows(successes, trials):
    rows = ClusterCounts.from_rows(np.zeros(len(trials), np.intp), np.array(successes), np.array(trials))
    return measure_dispersion(rows, 1)


def test_variance_ratio_is_pearsons():
    successes, trials = np.array([10, 30, 22, 5]), np.array([100, 120, 90, 80])
    statistic = stats.chi2_contingency([successes, trials - successes]).statistic
    ratio, is_overdispersed = measure_rows(successes, trials)
    assert ratio == pytest.approx([statistic / 3])
    assert is_overdispersed.all()


@pytest.mark.parametrize(("rate", "row_count"), [(0.3, 3), (0.3, 40), (0.001, 40)])
def test_binomial_rows_rarely_raise_an_alarm(rate, row_count):
    rng = np.random.default_rng(0)
    all_trials = rng.lognormal(4, 2, (400, row_count)).astype(int) + 1
    alarms = [measure_rows(rng.binomial(trials, rate), trials).is_overdispersed for trials in all_trials]
    assert np.mean(alarms) <= 0.015


def test_large_rows_are_detected_among_many_single_trials():
    assert measure_rows([0, 1] * 2000 + [400, 600, 450], [1] * 4000 + [1000] * 3).is_overdispersed.all()


@pytest.mark.parametrize(
    ("successes", "trials"),
    [([0, 0], [5, 9]), ([5, 9], [5, 9]), ([3], [9]), ([0, 1] * 50, [1] * 100), ([0], [0])],
)
def test_uninformative_rows_are_not_overdispersed(successes, trials):
    assert not measure_rows(successes, trials).is_overdispersed.any()
