"""The check for a split that varies by date has one false alarm rate for all the tests of a file."""

import numpy as np

from betabayes.analysis.monitoring.split import has_varying_split
from betabayes.core.counts import Counts


def build_counts(trials):
    """`trials` has the shape (tests, dates, 2)."""
    tests, dates, arms = np.indices(trials.shape).reshape(3, -1)
    return Counts.from_columns(
        [f"test {test:04}" for test in tests],
        successes=trials.ravel() // 10,
        trials=trials.ravel(),
        arms=["AB"[arm] for arm in arms],
        dates=[f"2026-01-{date + 1:02}" for date in dates],
    )


def test_only_a_real_change_among_many_tests_is_an_alarm():
    trials = np.random.default_rng(1).multinomial(2000, [0.5, 0.5], (1000, 5))
    assert not has_varying_split(build_counts(trials))
    trials[500, :2] = [1800, 200]
    assert has_varying_split(build_counts(trials))
