"""The notes on a monitored test's data."""

import numpy as np

from betabayes.analysis.comparison.diagnostics import get_intended_shares
from betabayes.analysis.comparison.notes import describe_excluded_arms
from betabayes.analysis.comparison.sample_ratio import UNCHECKED_SPLIT, Split
from betabayes.analysis.monitoring.decision import MonitoredTest
from betabayes.analysis.monitoring.split import find_split_mismatch
from betabayes.analysis.priors.description import describe_prior_conflict
from betabayes.core.validation import FloatArray
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_quantity

_MAX_LISTED_SHARES = 8


def describe_test_problems(test: MonitoredTest, split: Split) -> list[str]:
    return [
        *describe_excluded_arms(test.pooled),
        *([] if split == UNCHECKED_SPLIT else _describe_split_mismatch(test, split)),
        *_describe_split_change(test),
        *describe_prior_conflict(test.pooled.prior, test.pooled.counts),
    ]


def _describe_split_mismatch(test: MonitoredTest, split: Split) -> list[str]:
    # An explicit split also has shares for the arms without trials.
    table, counts = test.pooled if split is None else test.pooled.full_table, test.counts
    shares = get_intended_shares(table, np.arange(len(table.arm_names))[None], split).ravel()
    trials = np.zeros((len(counts.labels), len(shares)))
    trials[:, list(map(table.arm_names.index, counts.arms))] = test.history.new_trials
    if (mismatch := find_split_mismatch(trials, shares / shares.sum())) is None:
        return []
    date = format_label(counts.labels[mismatch.look_index])
    scope = f"over the dates up to {date}" if mismatch.is_running_total else f"on date {date}"
    if mismatch.look_count > 1 and not mismatch.is_running_total:
        scope = f"on {format_quantity(mismatch.look_count, 'date')}, from {date}"
    intended = "equal shares" if split is None and len(shares) > 2 else _format_shares(shares)
    return [
        f"the split between the arms is unusual for {intended} {scope} ({_format_shares(mismatch.trials)})."
    ]


def _describe_split_change(test: MonitoredTest) -> list[str]:
    history = test.history
    if history.split_change is None:
        return []
    prefix = f"the split changes on date {format_label(test.counts.labels[history.split_change])}"
    if history.suspended_from is not None:
        date = format_label(test.counts.labels[history.suspended_from])
        return [
            f"{prefix}, and conversions arrive late, so the snapshots from {date} on decide nothing. "
            "Give counts by the date on which each trial began."
        ]
    if history.has_snapshot is not None:
        return [
            f"{prefix}, so from then on the arms are compared on each date's increments. "
            "That is fair only if conversions are not late."
        ]
    return [f"{prefix}, so the overall rates are not comparable. The effects and the verdict allow for that."]


def _format_shares(weights: FloatArray) -> str:
    shares = [f"{100 * share:.4g}" for share in weights[:_MAX_LISTED_SHARES] / weights.sum()]
    return "/".join(shares) + ("/..." if len(weights) > _MAX_LISTED_SHARES else "")
