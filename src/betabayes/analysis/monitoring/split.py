"""Sequential checks of the split between the arms. Their false alarm rates hold over any number of looks."""

from typing import NamedTuple

import numpy as np

from betabayes.analysis.comparison.sample_ratio import compute_split_p_values
from betabayes.analysis.strata.tables import collect_tests
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray, Values

_SIGNIFICANCE = 0.01
_MAX_CHECKED_CELLS = 10**5


class SplitMismatch(NamedTuple):
    """The first look with a mismatch, the number of such looks, and the first one's trials by arm."""

    look_index: int
    look_count: int
    trials: FloatArray
    is_running_total: bool


def find_split_mismatch(trials: FloatArray, shares: FloatArray) -> SplitMismatch | None:
    """Test each date's own `trials`, of shape (looks, arms), then their running totals, against `shares`."""
    for is_running_total, tested in ((False, trials), (True, trials.cumsum(0))):
        looks = np.flatnonzero(
            _reject_sequentially(compute_split_p_values(tested, shares), 0.5 * _SIGNIFICANCE)
        )
        if looks.size:
            return SplitMismatch(int(looks[0]), len(looks), tested[looks[0]], is_running_total)
    return None


def find_split_change(
    trials: FloatArray, tolerance: Values = 0.0, significance: float = _SIGNIFICANCE
) -> int | None:
    """Return the first look whose split differs from that of all earlier looks, or None.

    Scaling its trials by earlier / (earlier + own) allows for the sampling error of the earlier shares. A
    change counts once the trials that it has moved between the arms exceed `tolerance`, by look.
    """
    earlier = trials.cumsum(0) - trials
    earlier_total, own_total = earlier.sum(1, keepdims=True), trials.sum(1, keepdims=True)
    shares = (earlier + 0.5) / (earlier_total + 0.5 * trials.shape[1])
    p_values = compute_split_p_values(
        trials * earlier_total / np.maximum(earlier_total + own_total, 1), shares
    )
    is_changed = np.append(False, _reject_sequentially(p_values[1:], significance))
    moved_trials = (is_changed * np.abs(trials - own_total * shares).max(1)).cumsum()
    looks = np.flatnonzero(moved_trials > tolerance)
    return int(looks[0]) if looks.size else None


def has_varying_split(counts: Counts) -> bool:
    """Return whether the split differs between the strata of a test whose trials are mostly comparable.

    A column that determines the arm, or that is unique to each row, leaves nothing to compare within strata.
    The tests share one false alarm rate, since an alarm changes the analysis of all.
    """
    if len(set(counts.dates or counts.names)) * len(set(counts.arms or ())) > _MAX_CHECKED_CELLS:
        return False
    tests = list(collect_tests(counts, None, None))
    return any(
        2 * test.trials[(test.trials > 0).sum(1) > 1].sum() > test.trials.sum()
        and find_split_change(test.trials, significance=_SIGNIFICANCE / len(tests)) is not None
        for test in tests
    )


def _reject_sequentially(p_values: FloatArray, significance: float) -> Values:
    """Look t gets the share 1 / log2(t + 1) - 1 / log2(t + 2) of `significance`, and these sum to 1."""
    return p_values < -significance * np.diff(1.0 / np.log2(np.arange(2, len(p_values) + 3)))
