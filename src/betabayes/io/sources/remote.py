"""The base of the sources that group rows in their own engine, which does not preserve row order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from betabayes.core.validation import FloatArray
from betabayes.io.aggregation import SUM_FIELDS
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import CategoricalColumn
from betabayes.io.parsing.header import Header
from betabayes.io.query_plan import Key, QueryPlan, build_query_plan
from betabayes.io.summary import MAX_SERIES_LABELS, MemorySource, Source, Summary
from betabayes.io.total_labels import LabelKind, classify_labels
from betabayes.io.total_series import add_series_keys

SMALL_TABLE_ROW_COUNT = 500
_MAX_FETCHED_ROW_COUNT = 100_000
# A row that totals three others has twice the mean trials of the four.
_LARGE_ROW_FACTOR = 2


class RemoteSource(ABC):
    header: Header
    notes: list[str]
    # The result of `fetch_rows`, once `summarize_source` has called it.
    fetched_rows: MemorySource | None = None

    @abstractmethod
    def fetch_entries(self, plan: QueryPlan, limit: int | None = None) -> Sequence[Sequence[Any]]:
        """Return the columns that `build_remote_summary` takes, for at most `limit` entries."""

    @abstractmethod
    def fetch_rows(self) -> MemorySource: ...

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        return build_remote_summary(plan, self.fetch_entries(plan))

    def fetch_label_sums(self, plan: QueryPlan, summary: Summary) -> dict[int, FloatArray]:
        """Return `Summary.label_sums`. Each column takes a query, so a cheaper test comes first."""
        if not _may_repeat_counts(plan, summary):
            return {}
        label_sums, blank_plan = {}, QueryPlan(plan.header, plan.options, ())
        for index in (key.column_index for key in plan.annotations):
            label_plan = replace(
                blank_plan,
                groups=(Key(index),),
                success_indices=plan.success_indices,
                trial_indices=plan.trial_indices,
            )
            labels = build_remote_summary(label_plan, self.fetch_entries(label_plan, MAX_SERIES_LABELS + 1))
            if len(labels.trials) <= MAX_SERIES_LABELS:
                label_sums[index] = np.nan_to_num([labels.successes, labels.trials])
        return label_sums


def summarize_source(
    source: Source, options: ReadOptions, extra_keys: tuple[Key, ...] = ()
) -> tuple[QueryPlan, Summary]:
    """Plan and summarize any source. A remote source's rows are fetched if their order can matter.

    A table that may have a series of totals is read a second time, by that series' column.
    """
    plan = build_query_plan(source.header, options)
    plan = replace(plan, annotations=plan.annotations + extra_keys)
    if not isinstance(source, RemoteSource):
        summary = source.summarize_rows(plan)
        label_sums = summary.label_sums
    elif requires_row_order(plan) or should_fetch_rows(plan, summary := source.summarize_rows(plan)):
        source.fetched_rows = source.fetched_rows or source.fetch_rows()
        return summarize_source(source.fetched_rows, options, extra_keys)
    else:
        label_sums = source.fetch_label_sums(plan, summary)
    series_plan = add_series_keys(plan, label_sums)
    return (plan, summary) if series_plan is plan else (series_plan, source.summarize_rows(series_plan))


def _may_repeat_counts(plan: QueryPlan, summary: Summary) -> bool:
    """Return whether the rows without a total's label sum to a multiple of 2 or 3, and one is large."""
    is_data = ~np.isnan(summary.trials)
    for column in summary.columns.values() if plan.count_indices else ():
        is_data &= classify_labels(column) < LabelKind.SUFFIXED
    successes, trials, row_count = (
        values[is_data].sum() for values in (summary.successes, summary.trials, summary.row_counts)
    )
    # A row that totals two others has 1.5 times the mean trials of the three.
    has_large_row = (summary.max_trials * row_count >= 1.5 * trials).any()
    is_multiple = any(trials % k == 0 and (successes % k == 0 or successes % 1) for k in (2, 3))
    return bool(has_large_row and is_multiple)


def build_remote_summary(plan: QueryPlan, columns: Sequence[Sequence[Any]]) -> Summary:
    """Convert an engine's grouped result.

    `columns` are the plan's keys and the row counts. If the plan has counts, these are followed by the
    count cells, the sums of successes and trials, and their maxima, which are null for invalid rows.
    """
    key_count = len(plan.keys)
    row_counts = np.array(columns[key_count], np.float64)
    size = len(row_counts)
    sums = np.array(columns[-4:], np.float64) if plan.count_indices else np.full((4, size), np.nan)
    invalid_entries = np.flatnonzero(np.isnan(sums[-1]))
    sums[:, invalid_entries] = np.nan
    count_columns = zip(plan.count_indices, columns[key_count + 1 :], strict=False)
    return Summary.from_statistics(
        dict(zip(plan.keys, map(CategoricalColumn.from_cells, columns), strict=False)),
        {index: [cells[entry] for entry in invalid_entries.tolist()] for index, cells in count_columns},
        dict(zip(SUM_FIELDS, sums, strict=True), row_counts=row_counts),
    )


def requires_row_order(plan: QueryPlan) -> bool:
    needs_rows = plan.groups_by_row or (plan.keeps_rows and plan.options.check_all_rows)
    return needs_rows or plan.options.blank_labels == "fill" or plan.extra_header_row_count > 0


def should_fetch_rows(plan: QueryPlan, summary: Summary) -> bool:
    """Return whether the table is small, or is of medium size and may have totals."""
    row_count = summary.row_counts.sum()
    if row_count <= SMALL_TABLE_ROW_COUNT or row_count > _MAX_FETCHED_ROW_COUNT or not plan.count_indices:
        return bool(row_count <= SMALL_TABLE_ROW_COUNT)
    has_large_row = (summary.max_trials >= _LARGE_ROW_FACTOR * np.nansum(summary.trials) / row_count).any()
    has_total_label = any(
        classify_labels(column).max() > LabelKind.BLANK for column in summary.columns.values()
    )
    return bool(has_large_row or has_total_label or np.isnan(summary.trials).all())
