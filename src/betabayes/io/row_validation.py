"""The reading rules: decide which entries of a summary are counted, and with what counts and labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.core.errors import Message, Option, OptionError
from betabayes.core.validation import FloatArray
from betabayes.io.clusters import select_counted_rows
from betabayes.io.covariates import CovariateColumns, parse_covariates
from betabayes.io.entries import DROP_MISSING, Entries
from betabayes.io.options import to_tuple
from betabayes.io.parsing.cells import (
    CategoricalColumn,
    Codes,
    Mask,
    factorize_cells,
    format_cell,
    format_name_list,
    is_missing,
    is_spreadsheet_error,
    normalize_value,
    parse_truth,
)
from betabayes.io.parsing.dates import parse_dates
from betabayes.io.parsing.numbers import describe_invalid_count, parse_count, parse_number
from betabayes.io.parsing.periods import detect_annual_cycle
from betabayes.io.query_plan import Key, QueryPlan
from betabayes.io.summary import Summary
from betabayes.io.total_removal import remove_totals
from betabayes.reporting.formatting import format_quantity

_TICK_MARKS = frozenset(("x", "✓", "✔", "☑", "✅", "checked", "on"))
_MISSING_COUNT_REMEDY = Message(
    "give ",
    Option("missing_as_zero", True),
    " if that means zero, or ",
    DROP_MISSING,
    " to leave out such rows, which drops their trials too",
)


@dataclass(frozen=True)
class ValidatedCounts:
    """The counted entries of a table, with a column for each of the plan's labels.

    `group_columns` are the names of the columns that form groups.
    `outcomes` maps each distinct outcome to whether it is a success.
    `filtered_counts` is the part of `excluded_counts` that failed a filter.
    `read_row_count` is added to `Tally.rows`.
    """

    labels: list[CategoricalColumn]
    group_columns: list[str]
    successes: FloatArray
    trials: FloatArray
    row_counts: FloatArray
    first_rows: Codes
    outcomes: Mapping[str, bool]
    excluded_counts: Counter[str]
    notes: list[str]
    filtered_counts: Counter[str]
    read_row_count: int
    rows: ClusterCounts | None = None
    covariates: CovariateColumns = frozendict()


class RowValidator(Entries):
    """Applies the reading rules to the summary of a table of outcomes or counts."""

    def __init__(self, plan: QueryPlan, summary: Summary, virtual_columns: Mapping[Key, CategoricalColumn]):
        super().__init__(plan, summary, virtual_columns)
        self.is_total: Mask = ~self.is_kept
        self._is_unvalidated = np.isnan(summary.trials)
        self._success_values = {
            normalize_value(format_cell(value)) for value in to_tuple(plan.options.success)
        }
        texts = {
            index: [cell.strip() for cell in factorize_cells(cells)[0] if isinstance(cell, str)]
            for index, cells in summary.count_cells.items()
        }
        self.decimal = (plan.decimal or plan.infer_count_decimal(texts)) if plan.count_indices else None

    def validate_entries(self, known_totals: Mask | None = None) -> ValidatedCounts:
        """Apply every rule. `known_totals` is for a partition of a table, which cannot be searched alone."""
        plan, summary = self.plan, self.summary
        if known_totals is None:
            self._reject_outline_labels()
        self.apply_filters()
        filtered_counts = self.excluded_counts.copy()
        for key in plan.labels:
            has_nul = self.columns[key].classify_texts(["\0"], lambda text: "\0" in text) > 0
            self.reject_key(has_nul, key, "a label cannot contain a NUL byte")
        count_columns = {index: self._parse_count_column(index) for index in plan.count_indices}
        sums = np.array([summary.successes, summary.trials, summary.row_counts])
        if count_columns:
            for values, indices in zip(sums, (plan.success_indices, plan.trial_indices), strict=False):
                row_sums = summary.row_counts * sum(count_columns[index][1] for index in indices)
                np.copyto(values, row_sums, where=self._is_unvalidated)
            if known_totals is not None:
                self.is_kept &= ~known_totals
            elif plan.options.totals != "keep" and self.is_kept.any():
                self.is_total = remove_totals(self, sums)
        else:
            sums[1] = summary.row_counts
        for index, (column, _) in count_columns.items():
            self._handle_missing_counts(index, column, self._is_unvalidated & column.map_texts(is_missing))
        outcomes = self._classify_outcomes(plan.outcome) if plan.outcome else {}
        for key in filter(None, (plan.over, plan.cluster)):
            column = self.columns[key]
            is_unlabeled = column.map_texts(is_missing) if key == plan.over else column.match_blanks()
            self.handle_missing_key(is_unlabeled, key)
        for _, _, key in plan.covariates:
            is_absent = self.columns[key].map_texts(
                lambda text: is_missing(text) or is_spreadsheet_error(text)
            )
            self.handle_missing_key(is_absent, key)
        self._validate_counts(count_columns, sums)
        if plan.outcome:
            sums[0] = sums[1] * self.columns[plan.outcome].map_texts(lambda text: outcomes.get(text, False))
        labels = [
            self._parse_periods(key) if key == plan.over else self.columns[key].select_rows(self.is_kept)
            for key in plan.labels
        ]
        successes, trials, row_counts = sums[:, self.is_kept]
        first_rows = summary.first_rows[self.is_kept]
        return ValidatedCounts(
            labels,
            list(map(plan.get_column_name, plan.groups)),
            successes,
            trials,
            row_counts,
            first_rows,
            outcomes,
            self.excluded_counts,
            self.notes,
            filtered_counts,
            int(row_counts.sum()),
            select_counted_rows(summary, sums, self.is_kept) if plan.keeps_rows else None,
            parse_covariates(self),
        )

    def _reject_outline_labels(self) -> None:
        """Reject a column in which each label is written once, above blank cells."""
        summary, header = self.summary, self.plan.header
        for key in self.plan.outline_keys if self.plan.options.blank_labels is None else ():
            column = self.columns[key]
            is_blank = column.match_blanks()
            # A subtotal also leaves labels blank.
            blank_count = summary.row_counts[is_blank & (summary.run_lengths < 2)].sum()
            if blank_count < 2 or (summary.row_unit and is_blank[summary.first_rows.argmin()]):
                continue
            if key.kind == "comparison":  # the source may have merged the labels
                is_written_once = header.has_distinct_cells(key.column_index)
            else:
                label_counts = np.bincount(column.codes[~is_blank], summary.row_counts[~is_blank])
                is_written_once = label_counts.max(initial=0) == 1
            if is_written_once or header.is_nested_outline(key.column_index):
                hint = Message(
                    "a blank may repeat the label above it; give ",
                    Option("blank_labels", "fill"),
                    " if it does, or ",
                    Option("blank_labels", "keep"),
                )
                self.reject_key(is_blank, key, hint)

    def _parse_count_column(self, index: int) -> tuple[CategoricalColumn, FloatArray]:
        """Return a count column's texts and numbers, which are '' and 0 for the validated entries."""
        (cells, cell_codes), size = factorize_cells(self.summary.count_cells[index]), len(self.is_kept)
        if not cells:  # constant views take no memory
            return CategoricalColumn([""], np.broadcast_to(0, size)), np.broadcast_to(0.0, size)
        codes = np.full(size, len(cells))
        codes[self._is_unvalidated] = cell_codes
        texts = [*map(format_cell, cells), ""]
        numbers = [
            parse_number(text, self.decimal) if isinstance(cell, str) else parse_count(cell, None)
            for cell, text in zip((*cells, 0), texts, strict=True)
        ]
        column = CategoricalColumn(texts, codes)
        return column, np.where(column.map_texts(self._is_implied_zero), 0.0, np.array(numbers)[codes])

    def _is_implied_zero(self, text: str) -> bool:
        return self.plan.options.missing_as_zero and is_missing(text) and not is_spreadsheet_error(text)

    def _handle_missing_counts(self, index: int, column: CategoricalColumn, is_missing_cell: Mask) -> None:
        """Count as zero, exclude or reject the missing cells of a count or outcome column."""
        name, is_zero = self.plan.format_columns(index), column.map_texts(self._is_implied_zero)
        if zero_count := self.summary.row_counts[is_missing_cell & is_zero & self.is_kept].sum():
            self.notes.append(f"counted {format_quantity(zero_count, 'missing value')} of {name} as zero.")
        if self.plan.options.drop_missing:
            self.exclude_entries(is_missing_cell & ~is_zero, f"with no {name}")
        self.reject_cells(
            is_missing_cell & ~is_zero,
            index,
            column,
            lambda text: "correct the formula" if is_spreadsheet_error(text) else _MISSING_COUNT_REMEDY,
        )

    def _validate_counts(
        self, count_columns: Mapping[int, tuple[CategoricalColumn, FloatArray]], sums: FloatArray
    ) -> None:
        plan = self.plan
        if not count_columns or not self._is_unvalidated.any():
            return
        for index, (column, numbers) in count_columns.items():
            is_in_range = (numbers >= 0) & (numbers < 10**MAX_COUNT_DIGITS)
            self.reject_cells(~is_in_range, index, column, describe_invalid_count)
        with np.errstate(invalid="ignore"):  # excluded entries may have infinite counts
            row_trials = sum(count_columns[index][1] for index in plan.trial_indices)
            for index in reversed(plan.trial_indices):
                column, numbers = count_columns[index]
                is_fractional = (numbers % 1 > 0) & (abs(row_trials - np.round(row_trials)) > 1e-9)
                self.reject_cells(is_fractional, index, column, lambda _: "trials must be whole numbers")
        is_invalid = self._is_unvalidated & (sums[0] > sums[1])
        if plan.options.drop_invalid:
            self.exclude_entries(is_invalid, "with more successes than trials")
        if (is_invalid := is_invalid & self.is_kept).any():
            successes, trials, _ = (sums / self.summary.row_counts)[:, self.find_first_entry(is_invalid)]
            self.raise_error(
                is_invalid,
                f"{successes:.15g} successes in column {plan.format_columns(*plan.success_indices)} "
                f"exceed {trials:.15g} trials in column {plan.format_columns(*plan.trial_indices)}; ",
                Message("check the columns, or leave out such rows with ", Option("drop_invalid", True)),
            )

    def _classify_outcomes(self, key: Key) -> dict[str, bool]:
        """Return whether each outcome of the kept entries is a success."""
        column, success_values = self.columns[key], self._success_values
        is_missing_cell = column.map_texts(
            lambda text: is_missing(text) and normalize_value(text) not in success_values
        )
        self._handle_missing_counts(key.column_index, column, is_missing_cell)
        self.reject_key(column.map_texts(is_spreadsheet_error), key, "correct the formula")
        texts = column.select_rows(self.is_kept & ~is_missing_cell).texts
        truths = {text: parse_truth(text) for text in texts}
        if success_values:
            if len(self.plan.header.names) > 1:
                self._reject_repeated_header(key)
            has_only_truths = None not in truths.values()
            return {text: _match_success(text, success_values, has_only_truths) for text in texts}
        if self.plan.options.missing_as_zero:
            truths |= {text: True for text in texts if text.casefold() in _TICK_MARKS}
        if None in truths.values():
            choices = format_name_list(sorted(texts), 8)
            hint = f"write outcomes as 1/0, true/false or yes/no, or pick one of {choices} with "
            is_unknown = column.map_texts(lambda text: truths.get(text, False) is None)
            self.reject_key(is_unknown, key, Message(hint, Option("success")))
        return {text: bool(truth) for text, truth in truths.items()}

    def _reject_repeated_header(self, outcome: Key) -> None:
        """Reject a header that is stored as a row of a frame, where it would count as a failure."""
        keys = {outcome, *self.plan.keys}
        is_header = np.all(
            [self.columns[key].map_texts(self.plan.header.names[key.column_index].__eq__) for key in keys],
            axis=0,
        )
        # A single name may also be a value, as 'churned' is.
        is_conclusive = len(keys) > 1 or self.plan.header.names in map(list, self.plan.header.sample)
        self.reject_key(is_header & is_conclusive, outcome, "the row repeats the header; remove it")

    def _parse_periods(self, key: Key) -> CategoricalColumn:
        """Return the dates of the kept entries as ISO text, with the year added where it is given."""
        plan, column = self.plan, self.columns[key].select_rows(self.is_kept)
        dates, errors = parse_dates(column.texts, plan.options.date_order)
        is_invalid = self.columns[key].map_texts(errors.__contains__)
        self.reject_cells(is_invalid, key.column_index, self.columns[key], errors.__getitem__)
        periods = CategoricalColumn.from_cells([dates[text] for text in column.texts])
        periods = periods._replace(codes=periods.codes[column.codes])
        name = plan.get_column_name(key)
        cycle = detect_annual_cycle(name, column.texts[0], periods.texts) if column.texts else None
        if cycle is None:
            if plan.options.year is not None and column.texts:
                raise OptionError(
                    Option("year"), f" needs weeks, months or days without a year in column {name!r}"
                )
            return periods

        order = np.argsort(self.summary.first_rows[self.is_kept], kind="stable")
        start = cycle.find_first_position(periods._replace(codes=periods.codes[order]).to_list())
        positions = periods.map_texts(cycle.get_position, np.int64)
        year_column = self.columns[plan.year].select_rows(self.is_kept) if plan.year else None
        if plan.options.year is None:
            if start is None and plan.header.has_restart(key.column_index, cycle.length):
                start = 2
            self._reject_wrapped_periods(key, positions, start, year_column)
            return periods
        if plan.year and year_column:
            is_invalid = ~self.columns[plan.year].map_texts(lambda text: len(text) == 4 and text.isdecimal())
            self.reject_key(is_invalid, plan.year, "a year must have four digits")
            years = year_column.map_texts(int, np.int64)
        else:
            years = int(plan.options.year) + (positions < (start or 0))
        return CategoricalColumn.from_cells(
            list(map(cycle.add_year, periods.to_list(), years.tolist(), strict=True))
        )

    def _reject_wrapped_periods(
        self, key: Key, positions: Codes, start: int | None, years: CategoricalColumn | None
    ) -> None:
        is_wrapped = np.zeros_like(self.is_kept)
        if self.plan.year and years and len(years.texts) > 1:
            first_year = self.columns[self.plan.year].get_text(self.find_first_entry(self.is_kept))
            is_wrapped[self.is_kept] = years.map_texts(first_year.__ne__)
            hint = Message(Option("year", self.plan.header.names[self.plan.year.column_index]))
        else:
            is_wrapped[self.is_kept] = positions < (start or 0)
            hint = Message(Option("year"), " with the column of years, or the first year")
        self.reject_key(is_wrapped, key, Message("the periods span several years but have none; give ", hint))


def _match_success(text: str, success_values: set[str], allow_synonyms: bool) -> bool:
    """Synonyms such as yes and Y match in a column of truth values, but the letters F and N never do."""
    value = normalize_value(text)
    return value in success_values or any(
        allow_synonyms
        and parse_truth(success) == parse_truth(value)
        and not (len(success + value) == 2 and (success + value).isalpha())
        for success in success_values
    )
