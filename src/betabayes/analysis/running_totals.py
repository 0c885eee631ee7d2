"""Detection and validation of cumulative files, whose rows are running totals instead of daily counts."""

import numpy as np

from betabayes.core.counts import Counts
from betabayes.core.factorize import factorize_values
from betabayes.core.validation import FloatArray, Values

MIN_RISING_DATES = 6
_MAX_CORRECTION = 0.01
# Exports correct their totals a little, for bots and refunds. Daily counts fall by more than these fractions.
_MAX_TRIAL_FALL, _MAX_SUCCESS_FALL = 0.05, 0.2


def resembles_running_totals(counts: Counts) -> bool:
    """Return whether, in every arm, successes never fall and trials only rise, over 6 or more dates.

    Real snapshots repeat when no data arrive, and may have one small correction of the trials. A file is
    cumulative as a whole, so the condition must hold for half of its groups that have enough dates.
    """
    order, is_first = _sort_series(counts)
    starts, trials = np.flatnonzero(is_first), counts.trials[order]
    success_steps, trial_steps = (
        np.diff(x, prepend=0) * ~is_first for x in (counts.successes[order], trials)
    )
    is_violation = (success_steps < 0) | (trial_steps < -_MAX_CORRECTION * trials)
    violations, falls, rises, lengths = (
        np.add.reduceat(mask, starts, dtype=int)
        for mask in (is_violation, trial_steps < 0, trial_steps > 0, np.ones(len(order), bool))
    )
    is_long = lengths >= MIN_RISING_DATES
    is_rising = (violations == 0) & (falls <= 1) & ((rises + 1 >= MIN_RISING_DATES) | ~is_long)
    groups = factorize_values([counts.names[row] for row in order[starts].tolist()])[1]
    has_long_series = np.bincount(groups, is_long) > 0
    rising_count = np.sum(has_long_series & (np.bincount(groups, ~is_rising) == 0))
    return bool(rising_count and 2 * rising_count >= has_long_series.sum())


def check_daily_counts(counts: Counts, hint: str) -> None:
    """Raise `ValueError` if `counts` resemble running totals. `hint` names the caller's options."""
    if resembles_running_totals(counts):
        raise ValueError(
            "the counts look like running totals, which must not be added up: the trials rise from date "
            f"to date, and the successes never fall; {hint}"
        )


def difference_groups(counts: Counts) -> Counts:
    """Convert running totals without arms to each date's increments, which corrections can make negative."""
    _, is_first = _sort_series(counts)
    totals = np.array([counts.successes, counts.trials])
    previous = np.where(is_first, 0, np.roll(totals, 1, axis=1))
    if (rows := np.flatnonzero(find_large_falls(previous, totals))).size:
        raise build_fall_error(
            counts.names[rows[0]], (counts.dates or ())[rows[0]], previous, totals, rows[0]
        )
    successes, trials = totals - previous
    return Counts.from_columns(counts.names, successes=successes, trials=trials, dates=counts.dates)


def _sort_series(counts: Counts) -> tuple[Values, Values]:
    """Return the row order by group, arm and date, and a mask of the rows in it that start a series."""
    keys = list(zip(counts.names, counts.arms or counts.names, strict=True))
    indices = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    series = np.array([indices[key] for key in keys])
    order = np.argsort(series, kind="stable")
    return order, np.diff(series[order], prepend=-1) != 0


def find_large_falls(previous: FloatArray, totals: FloatArray) -> Values:
    """The first axis of both arguments is (successes, trials). A fall of 1 is always allowed."""
    falls = previous - totals - 1
    return (falls[0] > _MAX_SUCCESS_FALL * previous[0]) | (falls[1] > _MAX_TRIAL_FALL * previous[1])


def build_fall_error(name: str, date: str, previous: Values, totals: Values, *index: int) -> ValueError:
    before, after = ("{:,.15g} of {:,.15g}".format(*values[:, *index]) for values in (previous, totals))
    return ValueError(
        f"cumulative counts must be running totals, but {name!r} falls from {before} to {after} at {date}"
    )
