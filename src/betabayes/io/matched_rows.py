"""Match the rows of counts across arms, by the columns of labels that the arms share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from betabayes.core.counts import Counts, MatchedRows
from betabayes.core.labels import factorize_labels
from betabayes.io.group_names import join_group_labels
from betabayes.io.options import ROW_COLUMN, ReadOptions
from betabayes.io.parsing.header import find_columns
from betabayes.io.query_plan import list_required_names
from betabayes.io.result import Tally

# Each examined column is one more read, which holds a label for each row.
_MAX_COLUMNS, _MAX_ROWS, _MAX_ROWS_PER_ARM = 12, 2_000_000, 100_000
_MIN_DISTINCT_SHARE = 0.9  # of the rows, which allows for a few repeated labels

type Reader = Callable[[ReadOptions], Tally]


def attach_row_matcher(tally: Tally, options: ReadOptions, names: Sequence[str], read: Reader) -> Tally:
    """Set `counts.match_rows`. `names` are the source's columns, and `read` tallies it again."""
    counts, row_count = tally.counts, tally.rows * len(options.split_arms())
    has_rows = counts.arms and counts.clusters and not counts.cluster_name and len(counts.clusters.trials)
    if not (has_rows and len(counts) < row_count <= min(_MAX_ROWS, _MAX_ROWS_PER_ARM * len(counts))):
        return tally
    matcher = _RowMatcher(counts, tally.rows, options, names, read)
    return replace(tally, counts=replace(counts, match_rows=matcher))


@dataclass(frozen=True)
class _RowMatcher:
    """Reads the source on the first call. A pickle holds the result, and no reference to the source."""

    counts: Counts
    row_count: int
    options: ReadOptions
    names: Sequence[str]
    read: Reader

    def __call__(self) -> MatchedRows | None:
        return self._matched_rows

    def __getstate__(self) -> dict[str, Any]:
        return {"_matched_rows": self._matched_rows}

    @cached_property
    def _matched_rows(self) -> MatchedRows | None:
        """Try each column alone, then combine the shared ones, as for a row per day and country."""
        shared_sizes = {}
        for name in self._list_candidates():
            if rows := self._split_rows([name]):
                if len(rows.trials) >= _MIN_DISTINCT_SHARE * self.row_count:
                    return rows
                shared_sizes[name] = len(rows.trials)
        names = sorted(shared_sizes, key=lambda name: -shared_sizes[name])
        columns = names[:1]
        for name in names[1:]:
            if rows := self._split_rows([*columns, name]):
                if len(rows.trials) >= _MIN_DISTINCT_SHARE * self.row_count:
                    return rows
                columns.append(name)
        return None

    def _list_candidates(self) -> list[str]:
        if self.options.arm_columns:
            return [ROW_COLUMN]
        options = replace(self.options, where=None)
        used = {index for name in list_required_names(options) for index in find_columns(self.names, name)}
        unused_names = [name for index, name in enumerate(self.names) if name and index not in used]
        return list(dict.fromkeys(unused_names))[:_MAX_COLUMNS]

    def _split_rows(self, columns: Sequence[str]) -> MatchedRows | None:
        """Return the counts by `columns`, if most trials have a label that occurs in several arms."""
        counts, by = self.counts, self.options.get_values("by")
        try:
            tally = self.read(replace(self.options, by=(*by, *columns), keep_rows=False))
        except ValueError:  # a column does not hold valid labels, or the file no longer exists
            return None
        labels = factorize_labels(tally.names)[1].astype(np.intp)
        is_shared = np.bincount(labels)[labels] > 1
        if 2 * tally.trials[is_shared].sum() <= counts.trials.sum():
            return None
        tests = join_group_labels(list(tally.group_labels.values())[: -len(columns)], len(labels))
        indices = {key: index for index, key in enumerate(zip(counts.names, counts.arms or (), strict=True))}
        groups = np.array([indices.get(key, 0) for key in zip(tests, tally.arms or (), strict=True)])
        for values, totals in ((tally.successes, counts.successes), (tally.trials, counts.trials)):
            if not np.allclose(np.bincount(groups, values, len(counts)), totals, rtol=1e-9):
                return None  # the source has changed, or other rows were left out
        return MatchedRows(groups, labels, tally.successes, tally.trials)
