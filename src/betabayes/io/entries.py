"""The entries of a summary during validation: exclude them, or reject them with their row number."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NoReturn

import numpy as np

from betabayes.core.errors import Message, Option, OptionError
from betabayes.io.parsing.cells import CategoricalColumn, Mask, describe_cell, format_name_list
from betabayes.io.query_plan import ORDINARY_TEXT, Key, QueryPlan
from betabayes.io.summary import Summary
from betabayes.io.total_labels import LabelKind, classify_labels
from betabayes.reporting.formatting import format_quantity

DROP_MISSING = Option("drop_missing", True)


class Entries:
    """The mutable state of one validation. Each step narrows `is_kept` or raises `OptionError`."""

    def __init__(self, plan: QueryPlan, summary: Summary, virtual_columns: Mapping[Key, CategoricalColumn]):
        self.plan, self.summary = plan, summary
        self.columns = {**summary.columns, **virtual_columns}
        self.is_kept: Mask = np.ones(len(summary.row_counts), np.bool_)
        # The entries that a total would cover. An equality filter selects a subtable with its own totals.
        self.is_in_subtable = self.is_kept.copy()
        self.excluded_counts: Counter[str] = Counter()
        self.notes: list[str] = []
        if plan.extra_header_row_count:
            self.notes.append(f"left out {format_quantity(plan.extra_header_row_count, 'extra header row')}.")

    def apply_filters(self) -> None:
        plan = self.plan
        for key, condition in plan.conditions:
            column, index = self.columns[key], key.column_index
            is_compared = self.is_kept
            if condition.is_date or condition.is_inequality:  # the label of a total fails these filters
                is_compared = is_compared & (classify_labels(column) < LabelKind.SUFFIXED)
            texts = column.select_rows(is_compared).texts
            decimal, is_number_column = (
                plan.infer_column_decimal(index, texts),
                index in plan.header.number_indices,
            )
            passing_texts, errors, other_spellings = condition.evaluate_texts(
                texts, decimal, plan.options.date_order, is_number_column
            )
            self.reject_cells(column.map_texts(errors.__contains__), index, column, errors.__getitem__)
            is_failing = ~column.map_texts(passing_texts.__contains__)
            self.exclude_entries(is_failing, f"failing {condition}")
            if condition.is_equality:
                self.is_in_subtable &= ~is_failing
            if other_spellings:
                spellings = format_name_list(sorted(other_spellings), 8)
                self.notes.append(
                    f"the filter {condition} compares text, and distinguishes {spellings} from it."
                )

    def exclude_entries(self, mask: Mask, reason: str) -> None:
        if (mask := mask & self.is_kept).any():
            self.excluded_counts[reason] += int(self.summary.row_counts[mask].sum())
            self.is_kept &= ~mask

    def reject_cells(
        self, mask: Mask, column_index: int, column: CategoricalColumn, describe_remedy: Callable[[str], str]
    ) -> None:
        """Raise for the first kept entry in `mask`, if any, with its cell in `column`."""
        if (mask := mask & self.is_kept).any():
            text, name = column.get_text(self.find_first_entry(mask)), self.plan.format_columns(column_index)
            self.raise_error(mask, f"column {name} {describe_cell(text)}; ", describe_remedy(text))

    def reject_key(self, mask: Mask, key: Key, hint: str) -> None:
        self.reject_cells(mask, key.column_index, self.columns[key], lambda _: hint)

    def handle_missing_key(self, mask: Mask, key: Key) -> None:
        """Exclude the entries in `mask` if the options have `drop_missing`, and otherwise reject them."""
        if self.plan.options.drop_missing:
            self.exclude_entries(mask, f"with no {self.plan.format_columns(key.column_index)}")
        self.reject_key(mask, key, Message("fill it in, or leave out such rows with ", DROP_MISSING))

    def raise_error(self, mask: Mask, *parts: str) -> NoReturn:
        entry = self.find_first_entry(mask)
        labels = [self.columns[key].get_text(entry) for key in self.plan.labels]
        rows = format_quantity(self.summary.row_counts[entry], "row")
        location = (
            self.format_location(entry) or f"in {rows}{' of ' * bool(labels)}{format_name_list(labels)}"
        )
        raise OptionError(f"{location}: ", *parts)

    def find_first_entry(self, mask: Mask) -> int:
        """Return the entry in `mask` with the lowest row number, or else with the lowest labels."""
        indices = np.flatnonzero(mask)
        if self.summary.row_unit:
            return int(indices[self.summary.first_rows[indices].argmin()])
        columns = self.columns.values()
        return min(indices.tolist(), key=lambda entry: [column.get_text(entry) for column in columns])

    def format_location(self, entry: int) -> str:
        return self.summary.row_unit and f"{self.summary.row_unit} {self.summary.first_rows[entry]}"

    def format_labels(self, entry: int) -> str:
        """Return the labels that identify an entry to the user."""
        plan = self.plan
        keys = (key for key in (*plan.annotations, *plan.groups, plan.arm, plan.outcome) if key in plan.keys)
        texts = (self.columns[key].get_text(entry) for key in keys if key)
        return format_name_list([text for text in texts if text not in ("", ORDINARY_TEXT)])
