"""The interface between the sources and the reading rules, and its implementation for rows in memory."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import FloatArray
from betabayes.io.adjacent_sums import find_adjacent_sums
from betabayes.io.aggregation import SUM_FIELDS, EntryTable, RowCounts, Statistics, sum_count_columns
from betabayes.io.parsing.cells import (
    CategoricalColumn,
    Codes,
    combine_codes,
    factorize_cells,
    format_cell,
)
from betabayes.io.parsing.header import Header
from betabayes.io.parsing.numbers import parse_count
from betabayes.io.query_plan import ORDINARY_TEXT, Key, QueryPlan
from betabayes.io.total_labels import TOTAL_LABEL_PATTERN

# A column with more labels holds identifiers, and is not searched for a series of totals.
MAX_SERIES_LABELS = 10_000
_DEFAULTS = frozendict(dict.fromkeys(SUM_FIELDS, np.nan), first_rows=0, run_lengths=0, run_p_values=1.0)


@dataclass(frozen=True)
class Summary:
    """A table's rows, grouped into entries by the plan's keys. Each array has one element per entry.

    `successes` and `trials` are sums over the entry's rows, and `max_successes` and `max_trials` maxima.
    They are NaN if the source could not validate the counts, or the plan has none. `count_cells` has the raw
    cells of the unvalidated entries alone, by column index; such rows are also grouped by these cells.

    `first_rows` are row numbers in `row_unit`, and `run_lengths` and `run_p_values` are as in `AdjacentSums`.
    A source without a row order has an empty `row_unit`, and zero run lengths.

    If the plan `keeps_rows`, `rows` has the counts of the valid rows, or a sample, grouped by entry.

    `label_sums` has, by the index of an annotation column, the sums of successes and of trials for each of
    its labels, as two rows. They are empty for a column of more than `MAX_SERIES_LABELS` labels.
    """

    columns: Mapping[Key, CategoricalColumn]
    count_cells: Mapping[int, Sequence[Any]]
    row_counts: FloatArray
    successes: FloatArray
    trials: FloatArray
    max_successes: FloatArray
    max_trials: FloatArray
    first_rows: Codes
    run_lengths: NDArray[np.int8]
    run_p_values: FloatArray
    row_unit: str = ""
    rows: ClusterCounts | None = None
    label_sums: Mapping[int, FloatArray] = frozendict()

    @classmethod
    def from_statistics(
        cls,
        columns: Mapping[Key, CategoricalColumn],
        count_cells: Mapping[int, Sequence[Any]],
        statistics: Statistics,
        **fields: Any,
    ) -> Summary:
        """Build a summary, with defaults for the arrays other than `row_counts` that `statistics` lacks."""
        size = len(statistics["row_counts"])
        defaults = {name: np.full(size, value) for name, value in _DEFAULTS.items() if name not in statistics}
        fields.update(statistics, **defaults)
        return cls(columns, count_cells, **fields)


class Source(Protocol):
    """A table. `notes` describe what was skipped or assumed, and are complete after `summarize_rows`."""

    header: Header
    notes: list[str]

    def summarize_rows(self, plan: QueryPlan) -> Summary: ...


@dataclass
class MemorySource:
    """Rows of Python objects, all as long as the header, with their numbers in `row_unit`."""

    header: Header
    rows: Sequence[Sequence[Any]]
    row_numbers: Sequence[int]
    row_unit: str = "row"
    notes: list[str] = field(default_factory=list)

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        rows = self.rows[plan.extra_header_row_count :]
        row_numbers = np.array(self.row_numbers[plan.extra_header_row_count :], np.int64)
        cells = {index: [row[index] for row in rows] for index in plan.column_indices}
        used_indices = {
            *plan.count_indices,
            *(key.column_index for key in plan.keys if key.kind != "annotation"),
        }
        for index in cells.keys() - used_indices:  # an unused column may hold lists
            cells[index] = [cell if isinstance(cell, Hashable) else ORDINARY_TEXT for cell in cells[index]]
        columns = {key: _encode_key(plan, key, cells[key.column_index]) for key in plan.keys}
        count_codes, numbers = [], {}
        for index in plan.count_indices:
            distinct_cells, codes = factorize_cells(cells[index])
            numbers[index] = np.array([parse_count(cell, plan.decimal) for cell in distinct_cells])[codes]
            count_codes.append(codes)
        keys, counts, runs = [column.codes for column in columns.values()], None, None
        if numbers:
            counts = sum_count_columns(plan, numbers)
            runs = find_adjacent_sums(counts.successes, counts.trials)
            keys += [runs.run_lengths + 1, *(np.where(counts.is_valid, 0, code + 1) for code in count_codes)]
        table = EntryTable(plan, samples_rows=False)
        first_indices = table.add_rows(combine_codes(keys, len(rows)), row_numbers, counts, runs)
        invalid_rows = first_indices[~counts.is_valid[first_indices]].tolist() if counts else []
        annotation_indices = (key.column_index for key in plan.keys if key.kind == "annotation")
        return Summary.from_statistics(
            {key: column._replace(codes=column.codes[first_indices]) for key, column in columns.items()},
            {index: [cells[index][row] for row in invalid_rows] for index in numbers},
            table.collect_statistics(),
            row_unit=self.row_unit,
            rows=table.collect_rows(),
            label_sums={index: _sum_by_label(cells[index], counts) for index in annotation_indices if counts},
        )


def _sum_by_label(cells: Sequence[Any], counts: RowCounts) -> FloatArray:
    labels, codes = factorize_cells(cells)
    sums = np.array([np.bincount(codes, values) for values in counts[:2]])
    return sums if len(labels) <= MAX_SERIES_LABELS else sums[:, :0]


def _encode_key(plan: QueryPlan, key: Key, cells: Sequence[Any]) -> CategoricalColumn:
    column = CategoricalColumn.from_cells(cells, _reduce_annotation if key.kind == "annotation" else None)
    if plan.options.blank_labels == "fill" and key in plan.outline_keys:
        label_rows = np.maximum.accumulate(np.where(column.match_blanks(), 0, np.arange(len(cells))))
        return column._replace(codes=column.codes[label_rows])
    return column


def _reduce_annotation(cell: object) -> str:
    text = format_cell(cell)
    return text if re.search(TOTAL_LABEL_PATTERN, text) else ORDINARY_TEXT
