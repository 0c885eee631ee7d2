"""Read whole columns from files, for analyses whose data are not successes and trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from betabayes.core.errors import OptionError
from betabayes.core.validation import FloatArray
from betabayes.io.entries import Entries
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import describe_cell, is_missing, is_spreadsheet_error, parse_truth
from betabayes.io.parsing.extra_header_rows import count_extra_header_rows
from betabayes.io.parsing.header import find_column
from betabayes.io.parsing.numbers import describe_invalid_count, is_ambiguous_number, parse_number
from betabayes.io.progress import Progress
from betabayes.io.query_plan import ROW_KEY, Key, QueryPlan, build_conditions, list_required_names
from betabayes.io.report import describe_exclusions
from betabayes.io.sources.files import TableOrigin, read_tables
from betabayes.io.summary import Source


@dataclass(frozen=True)
class FileColumns:
    """The rows that pass the filters, in file order. Rows are addressed by their index, from 0.

    `header` has all column names of the first table. `left_out` and `notes` are as in `Tally`.
    """

    _tables: Sequence[tuple[str, Entries]]
    left_out: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def header(self) -> list[str]:
        return self._tables[0][1].plan.header.names

    @property
    def row_count(self) -> int:
        return sum(int(entries.is_kept.sum()) for _, entries in self._tables)

    def get_texts(self, name: str) -> list[str]:
        """Return the cells of the column `name` as stripped text."""
        columns = (
            entries.columns[_find_key(entries, name)].select_rows(entries.is_kept)
            for _, entries in self._tables
        )
        return [text for column in columns for text in column.to_list()]

    def parse_numbers(self, name: str, *, allow_percent: bool = False) -> FloatArray:
        """Return the column `name` as numbers: NaN if missing, 1 and 0 for truth values, and 71 for '71%'.

        Any other cell raises `ValueError` with its file, line and column.
        """
        numbers = np.concatenate([_parse_column(entries, name, allow_percent) for _, entries in self._tables])
        for index in np.flatnonzero(np.isinf(numbers))[:1].tolist():
            text = self.get_texts(name)[index]
            hint = describe_invalid_count(text) if is_ambiguous_number(text) else "write a plain number"
            raise self.build_cell_error(index, name, hint)
        return numbers

    def build_cell_error(self, index: int, name: str, hint: str) -> OptionError:
        """Return an error such as "data.csv: line 4: column 'tenure' holds '0'; <hint>"."""
        state = describe_cell(self.get_texts(name)[index])
        return OptionError(f"{self.format_location(index)}: column {name!r} {state}; ", hint)

    def format_location(self, index: int) -> str:
        """Return the file and line of a row, such as 'data.csv: line 4'."""
        for table_name, entries in self._tables:
            if index < len(kept_entries := np.flatnonzero(entries.is_kept)):
                return f"{table_name}: {entries.format_location(int(kept_entries[index]))}"
            index -= len(kept_entries)
        raise IndexError(index)


def read_columns(
    paths: Sequence[Path],
    names: Sequence[str],
    options: ReadOptions,
    progress: Progress | None = None,
    *,
    all_columns: bool = False,
) -> FileColumns:
    """Read the columns `names`, which also identify the header row, or every column if `all_columns`."""

    def read_table(source: Source, origin: TableOrigin) -> tuple[str, Entries]:
        header = source.header
        indices = [find_column(header.names, name) for name in names]
        plan = QueryPlan(
            header,
            options,
            groups=(ROW_KEY,),
            annotations=tuple(map(Key, range(len(header.names)) if all_columns else indices)),
            conditions=build_conditions(header, options),
            extra_header_row_count=count_extra_header_rows(header, options),
        )
        entries = Entries(plan, source.summarize_rows(plan), {})
        entries.apply_filters()
        if not entries.is_kept.any():
            raise ValueError("has no rows of data" + " that pass the filter" * bool(entries.excluded_counts))
        origin.notes.extend(entries.notes)
        return origin.name, entries

    tables, notes = read_tables(paths, options, [*names, *list_required_names(options)], read_table, progress)
    excluded_counts = sum((entries.excluded_counts for _, entries in tables), Counter[str]())
    return FileColumns(tables, describe_exclusions(excluded_counts), tuple(notes))


def _find_key(entries: Entries, name: str) -> Key:
    return Key(find_column(entries.plan.header.names, name))


def _parse_column(entries: Entries, name: str, allow_percent: bool) -> FloatArray:
    """Return the numbers of the kept entries, with infinity for an unreadable cell."""
    key = _find_key(entries, name)
    column = entries.columns[key].select_rows(entries.is_kept)
    decimal = entries.plan.infer_column_decimal(key.column_index, column.texts)

    def parse_text(text: str) -> float:
        if is_missing(text) and not is_spreadsheet_error(text):
            return np.nan
        if text.isalpha() and (truth := parse_truth(text)) is not None:
            return truth
        number = parse_number(text.removesuffix("%").strip() if allow_percent else text, decimal)
        return np.inf if np.isnan(number) else number

    return column.map_texts(parse_text, np.float64)
