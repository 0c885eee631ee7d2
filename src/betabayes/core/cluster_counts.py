"""The counts of the clusters within groups, as a frequency table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray

_MAX_PACKED_KEY = 2.0**53


@dataclass(frozen=True, eq=False)
class ClusterCounts:
    """Row i stands for `frequencies[i]` clusters of group `groups[i]` with equal counts.

    Rows are distinct and sorted by group. Clusters with no trials are omitted.
    """

    groups: NDArray[np.intp]
    successes: FloatArray
    trials: FloatArray
    frequencies: FloatArray

    @classmethod
    def from_rows(
        cls,
        groups: NDArray[np.intp],
        successes: FloatArray,
        trials: FloatArray,
        frequencies: FloatArray | None = None,
    ) -> ClusterCounts:
        """Merge equal rows. Without `frequencies`, each row is one cluster."""
        successes, trials = np.asarray(successes, float), np.asarray(trials, float)
        radix = trials.max(initial=0.0) + 1.0
        are_integers = not ((successes != np.floor(successes)) | (trials != np.floor(trials))).any()
        if are_integers and (groups.max(initial=0) + 1.0) * radix * radix < _MAX_PACKED_KEY:
            keys = (groups * radix + trials) * radix + successes
            totals: NDArray[Any]
            if frequencies is None:  # sorting values is several times faster than sorting indices
                keys, totals = np.unique(keys, return_counts=True)
            else:
                keys, inverse = np.unique(keys, return_inverse=True)
                totals = np.bincount(inverse, frequencies, len(keys))
            columns = np.array([*np.divmod(keys // radix, radix), keys % radix, totals])
        else:
            order = np.lexsort((successes, trials, groups))
            columns = np.array([groups, trials, successes])[:, order]
            starts = np.flatnonzero(np.diff(columns, prepend=-1.0).any(0))
            weights = np.ones(len(order)) if frequencies is None else frequencies[order]
            columns = np.vstack([columns[:, starts], np.add.reduceat(weights, starts)])
        nonempty_columns = np.ascontiguousarray(columns[:, columns[1] > 0])
        return cls(
            nonempty_columns[0].astype(np.intp), nonempty_columns[2], nonempty_columns[1], nonempty_columns[3]
        )

    @property
    def cluster_count(self) -> int:
        return int(self.frequencies.sum())

    def sum_by_group(self, values: FloatArray | float, group_count: int) -> FloatArray:
        """Sum `values`, which has one element per row, over each group's clusters."""
        return np.asarray(np.bincount(self.groups, self.frequencies * values, group_count), float)

    def select_rows(self, rows: slice | NDArray[np.bool_]) -> ClusterCounts:
        return ClusterCounts(
            self.groups[rows], self.successes[rows], self.trials[rows], self.frequencies[rows]
        )

    def get_group(self, group: int) -> ClusterCounts:
        return self.select_rows(slice(*np.searchsorted(self.groups, [group, group + 1])))

    def iterate_groups(self, group_count: int) -> Iterator[ClusterCounts]:
        for start, stop in pairwise(np.searchsorted(self.groups, np.arange(group_count + 1))):
            yield self.select_rows(slice(start, stop))
