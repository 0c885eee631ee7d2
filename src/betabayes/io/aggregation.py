"""Group rows into entries and aggregate their statistics, for the sources that are read in row order."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.core.validation import FloatArray
from betabayes.io.adjacent_sums import AdjacentSums
from betabayes.io.key_index import KeyIndex
from betabayes.io.parsing.cells import Codes, Mask
from betabayes.io.query_plan import QueryPlan
from betabayes.io.row_sample import RowSample

# Arrays with an element per entry, by their field name in `Summary`.
Statistics = dict[str, NDArray[Any]]
SUM_FIELDS = ("successes", "trials", "max_successes", "max_trials")


class RowCounts(NamedTuple):
    """The successes and trials of each row, with 0 for an unreadable cell, and whether both are valid."""

    successes: NDArray[Any]
    trials: NDArray[Any]
    is_valid: Mask


def sum_count_columns(plan: QueryPlan, numbers: Mapping[int, NDArray[Any]]) -> RowCounts:
    """Add and validate the count columns, which `numbers` has by column index."""
    masks, numbers = [], dict(numbers)
    for index, values in numbers.items():
        if not (values.min(initial=0) >= 0 and values.max(initial=0) < 10**MAX_COUNT_DIGITS):
            masks.append((values >= 0) & (values < 10**MAX_COUNT_DIGITS))
            numbers[index] = np.where(masks[-1], values, 0.0)
    trials = reduce(np.add, [numbers[index] for index in plan.trial_indices])
    successes = reduce(np.add, [numbers[index] for index in plan.success_indices] or [np.zeros_like(trials)])
    masks += [trials == np.floor(trials)] if trials.dtype.kind == "f" else []
    is_valid = reduce(np.logical_and, masks, successes <= trials)
    dtype = np.result_type(successes, trials)
    return RowCounts(successes.astype(dtype, copy=False), trials.astype(dtype, copy=False), is_valid)


class EntryTable:
    """The statistics of a table's entries, to which batches of rows are added in order."""

    def __init__(self, plan: QueryPlan, *, samples_rows: bool) -> None:
        self._index = KeyIndex(are_keys_distinct=plan.groups_by_row)
        self._first_row_fields: list[Statistics] = []
        self._run_p_values: list[tuple[Codes, FloatArray]] = []
        self._sample = RowSample(keeps_all=not samples_rows) if plan.keeps_rows else None

    def add_rows(
        self, keys: Codes, row_numbers: Any, counts: RowCounts | None, runs: AdjacentSums | None
    ) -> Codes:
        """Add rows, and return the index of the first row of each new entry.

        `keys` must distinguish the rows' cells, their validity and their run lengths.
        """
        codes, new_rows = self._index.assign_codes(keys)
        fields = {"first_rows": np.asarray(row_numbers[new_rows], np.int64)}
        if counts and runs:
            self._index.add_counts(codes, counts.successes, counts.trials)
            fields |= {"is_valid": counts.is_valid[new_rows], "run_lengths": runs.run_lengths[new_rows]}
            self._run_p_values.append(_select_minima(codes[runs.indices], runs.p_values))
            if self._sample:
                self._sample.add_rows(codes, *counts)
        self._first_row_fields.append(fields)
        return new_rows

    def collect_rows(self) -> ClusterCounts | None:
        return self._sample.collect_rows() if self._sample else None

    def collect_statistics(self) -> Statistics:
        batches = self._first_row_fields
        statistics = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        statistics["row_counts"] = self._index.row_counts.astype(np.float64)
        if (is_valid := statistics.pop("is_valid", None)) is None:
            return statistics
        p_values = np.full(len(is_valid), np.inf)
        np.minimum.at(p_values, *map(np.concatenate, zip(*self._run_p_values, strict=True)))
        statistics["run_p_values"] = np.minimum(p_values * len(batches), 1.0)  # Bonferroni
        sums = self._index.sums.T
        sums[:, ~is_valid] = np.nan
        return statistics | dict(zip(SUM_FIELDS, sums, strict=True))


def _select_minima(codes: Codes, values: FloatArray) -> tuple[Codes, FloatArray]:
    """Return the distinct codes and each one's minimum value."""
    distinct_codes, inverse = np.unique(codes, return_inverse=True)
    minima = np.full(len(distinct_codes), np.inf)
    np.minimum.at(minima, inverse, values)
    return distinct_codes, minima
