"""The clusters of each tallied group: those that a column names or, in a table of counts, its rows."""

from collections.abc import Sequence

import numpy as np

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.errors import Message, Option
from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import Codes, Mask, combine_codes
from betabayes.io.summary import Summary
from betabayes.reporting.formatting import format_quantity


def select_counted_rows(summary: Summary, sums: FloatArray, is_kept: Mask) -> ClusterCounts:
    """Return the rows of the kept entries, given the validated successes, trials and row counts in `sums`."""
    rows = summary.rows or ClusterCounts.from_rows(np.empty(0, np.intp), np.empty(0), np.empty(0))
    # A total that was subtracted from its entry is that entry's largest row.
    is_largest = np.diff(rows.groups, append=len(is_kept)) > 0
    is_total = is_largest & (sums[2] < summary.row_counts)[rows.groups]
    is_total &= rows.trials == summary.max_trials[rows.groups]
    # The rows of an entry that the source could not validate have equal cells.
    unvalidated = np.flatnonzero(np.isnan(summary.trials) & is_kept)
    entries = np.concatenate([rows.groups, unvalidated])
    successes, trials = np.hstack(
        [[rows.successes, rows.trials], sums[:2, unvalidated] / sums[2, unvalidated]]
    )
    frequencies = np.concatenate([rows.frequencies - is_total, sums[2, unvalidated]])
    mask = is_kept[entries] & (frequencies > 0)
    return ClusterCounts((np.cumsum(is_kept) - 1)[entries], successes, trials, frequencies).select_rows(mask)


def merge_rows(parts: Sequence[ClusterCounts], entry_counts: Sequence[int], groups: Codes) -> ClusterCounts:
    """Regroup the rows of consecutive tables, given each table's number of entries and each entry's group."""
    offsets = np.cumsum([0, *entry_counts[:-1]])
    entries = np.concatenate([part.groups + offset for part, offset in zip(parts, offsets, strict=True)])
    columns = np.hstack([[part.successes, part.trials, part.frequencies] for part in parts])
    return ClusterCounts.from_rows(groups[entries], *columns)


def sum_clusters(
    groups: Codes, cluster_codes: Codes, successes: FloatArray, trials: FloatArray
) -> ClusterCounts:
    """Add the entries that have the same group and cluster."""
    codes = (
        combine_codes([groups * (cluster_codes.max() + 1) + cluster_codes], len(groups))
        if groups.any()
        else cluster_codes
    )
    cluster_groups = np.zeros(codes.max() + 1, np.intp)
    cluster_groups[codes] = groups
    cluster_trials = np.round(np.bincount(codes, trials))
    return ClusterCounts.from_rows(
        cluster_groups, np.minimum(np.bincount(codes, successes), cluster_trials), cluster_trials
    )


def describe_shared_clusters(cluster_codes: Codes, arm_codes: Codes) -> list[str]:
    """Return a note if a cluster has rows in several arms, which makes the arms dependent."""
    last_arms = np.empty(cluster_codes.max() + 1, arm_codes.dtype)
    last_arms[cluster_codes] = arm_codes
    shared_count = np.count_nonzero(np.bincount(cluster_codes[last_arms[cluster_codes] != arm_codes]))
    if not shared_count:
        return []
    return [
        Message(
            f"the arms share {format_quantity(int(shared_count), 'cluster label')}, "
            "but are treated as independent; "
            "if they were evaluated on the same items, a paired comparison is more precise (",
            Option("pair"),
            ").",
        )
    ]
