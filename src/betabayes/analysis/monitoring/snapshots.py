"""The snapshots of a cumulative test, aligned by date and differenced."""

from dataclasses import replace

import numpy as np

from betabayes.analysis.running_totals import build_fall_error, find_large_falls
from betabayes.analysis.strata.tables import StratumCounts
from betabayes.core.validation import Values


def fill_snapshots(snapshots: StratumCounts) -> StratumCounts:
    """Validate running totals, and repeat an arm's last snapshot on the dates that lack it."""
    rows = find_last_indices(snapshots.trials.T > 0).T
    totals = np.array([np.take_along_axis(x, rows, 0) for x in (snapshots.successes, snapshots.trials)])
    previous = np.concatenate([totals[:, :1], totals[:, :-1]], axis=1)
    for look, arm in np.argwhere(find_large_falls(previous, totals))[:1]:
        raise build_fall_error(snapshots.arms[arm], snapshots.labels[look], previous, totals, look, arm)
    return replace(snapshots, successes=totals[0], trials=totals[1])


def difference_snapshots(totals: StratumCounts) -> StratumCounts:
    """Return each date's new successes and failures. Failures that convert late are not subtracted."""
    outcomes = np.maximum.accumulate([totals.successes, totals.trials - totals.successes], axis=1)
    successes, failures = np.diff(outcomes, axis=1, prepend=0.0)
    return replace(totals, successes=successes, trials=successes + failures)


def find_last_indices(mask: Values) -> Values:
    """Return, along the last axis, the latest index so far at which `mask` is true, or else 0."""
    return np.maximum.accumulate(np.where(mask, np.arange(mask.shape[-1]), 0), axis=-1)
