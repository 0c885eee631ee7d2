"""Separate the data rows of a text file or a sheet from comments, titles, footnotes and other tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NoReturn

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import format_cell, is_missing, is_spreadsheet_error
from betabayes.io.parsing.header import (
    Header,
    count_matching_names,
    is_comment,
    is_numeric_text,
    is_typed_text,
    normalize_name,
    split_terms,
)
from betabayes.reporting.formatting import format_quantity

NumberedRow = tuple[int, list[Any]]

_MAX_FOOTNOTES = 20
_PROFILE_ROW_COUNT = 200
_DIGITS = re.compile("[0-9]+")
_RANK_LABEL = re.compile(r"#[0-9]+( [^\W\d].*)?")  # such as "#1" or "#1 fan"
_SEPARATOR = re.compile(r"```|\+[-=+]+\+")  # a Markdown fence, or the border of a table in a database shell
_FOOTNOTE = re.compile(r"(source|note)s?: \S", re.IGNORECASE)


class GridFilter:
    """A state machine over the rows below a header. `unit` is 'line' or 'row'.

    `header_token` is a column name that every repeated header contains, or '' if there is none.
    """

    def __init__(
        self, header: Header, options: ReadOptions, required_names: Sequence[str], unit: str
    ) -> None:
        self._header, self._options, self._required_names, self._unit = header, options, required_names, unit
        names, width = header.names, len(header.names)
        table = "1" if options.table is None else str(options.table)
        if table != "all" and not (table.isdecimal() and int(table)):
            raise OptionError(Option("table"), f" must be a number from 1, or 'all', not {options.table!r}")
        self._selected_table = None if table == "all" else int(table)

        rows = [list(map(format_cell, row)) for row in header.sample[:_PROFILE_ROW_COUNT]]
        full_rows = [row for row in rows if len(row) >= width and any(row[1:] or row)]
        self._first_cells = Counter(_DIGITS.sub("0", row[0]) for row in full_rows)
        hash_cells = [_DIGITS.sub("0", row[0]) for row in full_rows if is_comment(row)]
        # Hashtags and order numbers are the majority, and do not resemble the other rows without their #.
        self.has_hash_labels = options.comments == "keep" or (
            2 * len(hash_cells) > len(full_rows)
            and not any(self._first_cells[cell[1:]] for cell in hash_cells)
        )
        data_rows = [row for row in full_rows if self.has_hash_labels or not is_comment(row)]
        # The columns in which the first rows have numbers, dates or truth values.
        first_rows = list(takewhile(any, rows[rows.index(data_rows[0]) :]))[:2] if data_rows else []
        self.typed_indices = [
            index
            for index, texts in enumerate(zip(*filter(data_rows.__contains__, first_rows), strict=False))
            if all(map(is_typed_text, texts))
        ]
        # Rows may omit the last columns if these have no name, or if no row has them.
        named_width = max((index + 1 for index, name in enumerate(names) if name), default=1)
        self._min_width = min(named_width, max((len(row) for row in rows if not is_comment(row)), default=1))
        # Most rows may omit last columns of text. A row that lacked another cell would then end in text.
        widths = Counter(len(row) for row in rows if any(row))
        common_width = next((size for size, count in widths.items() if 2 * count > widths.total()), 0)
        has_text_suffix = not any(is_typed_text(text) for row in rows for text in row[common_width:])
        self._optional_index = common_width if has_text_suffix else None
        # Rows may be blank from this column on, so an unquoted delimiter there shifts no text off the row.
        row_widths = ([i + 1 for i, text in enumerate(row) if text] for row in data_rows if len(row) == width)
        self._filled_width = min((ends[-1] for ends in row_widths if len(ends) > 1), default=width)

        terms = {normalize_name(term) for name in required_names for term in (name, *split_terms(name))}
        sample_text = "\n".join(map("\n".join, rows))
        candidates = [name for name in names if normalize_name(name) in terms and '"' not in name]
        self.header_token = min(candidates, key=sample_text.count, default="") if width > 1 else ""
        # Stacked tables must agree in these columns. The caller may use columns that it does not require.
        has_all_names = bool(options.count_columns) and not options.outcome_columns
        self._used_indices = [
            index for index, name in enumerate(names) if normalize_name(name) in terms or not has_all_names
        ]

        self._table_number = 1
        self._is_reading = self._selected_table in (1, None)
        self._has_data = self._is_after_blank_row = self._is_after_comment = self._has_other_width = False
        self._other_header_number = 0
        self._repeated_header: NumberedRow | None = None
        self._text_rows: list[NumberedRow] = []
        self._notes: dict[str, str] = {}

    @property
    def is_in_data(self) -> bool:
        """Whether regular rows can be counted without passing through `filter_rows`."""
        is_pending = self._text_rows or self._repeated_header or self._is_after_blank_row
        return self._is_reading and not is_pending

    def filter_rows(self, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
        """Yield the data rows, as long as the header. Successive calls continue the same table."""
        width, header_token = len(self._header.names), self.header_token
        for number, row in rows:
            is_regular = len(row) == width > 1 and format_cell(row[-1]) and not is_comment(row)
            if is_regular and self.is_in_data and not (header_token and header_token in str(row)):
                self._has_data = True
                yield number, row
            else:
                yield from self._classify_row(number, row)

    def collect_notes(self) -> list[str]:
        """Return the notes on skipped rows, after the last row."""
        if (self._selected_table or 1) > self._table_number:
            tables = format_quantity(self._table_number, "table")
            raise OptionError(
                f"has {tables} with these columns, fewer than ", Option("table", self._options.table)
            )
        for number, row in self._text_rows:
            is_label = len(row) > 1 and " " not in format_cell(row[0])
            if is_label and not (self._options.drop_missing or self._options.missing_as_zero):
                hint = "remove it, or give ", Option("drop_missing", True)
                self._raise_error(number, "the row has only its first cell; ", *hint)
        footnotes = f"left out {format_quantity(len(self._text_rows), self._unit)} of footnotes."
        return [*self._notes.values(), *([footnotes] if self._text_rows else [])]

    def _classify_row(self, number: int, row: list[Any]) -> Iterator[NumberedRow]:
        width = len(self._header.names)
        if width == 1 and self._options.missing_as_zero:  # a blank line is a blank cell
            row = row or [""]
        texts = list(map(format_cell, row))
        if (not any(texts) and (width > 1 or not row)) or _SEPARATOR.fullmatch("".join(texts)):
            self._is_after_blank_row = True
        elif self.header_token in texts and self._is_repeated_header(texts):
            self._start_next_table(number, texts)
        elif not self._is_reading:
            # Directly below a header of another width, a row that fits this table shows that it continues.
            self._has_other_width &= not self._is_after_blank_row
            is_typed = all(index < len(texts) and is_typed_text(texts[index]) for index in self.typed_indices)
            if self._has_other_width and is_typed and sum(map(bool, texts)) == width:
                self._reject_unclear_header(self._other_header_number)
        elif (
            is_comment(texts)
            and not is_spreadsheet_error(texts[0])
            and self._is_skipped_comment(number, texts)
        ):
            self._is_after_blank_row = self._is_after_comment = True
        elif self._is_text_row(texts):
            self._text_rows.append((number, row))
        elif self._is_after_blank_row and self._has_data and self._is_other_header(number, texts):
            self._is_reading, self._text_rows = False, []
            self._is_after_blank_row, self._other_header_number = False, number
            self._notes.setdefault("table", f"left out the other table, from {self._unit} {number}.")
        else:
            if self._repeated_header:
                self._reject_repeated_header(*self._repeated_header)
            # A row of text is a footnote only if no data follow it.
            yield from (
                (number, self._fit_width(number, row)) for number, row in (*self._text_rows, (number, row))
            )
            self._text_rows, self._has_data = [], True
            self._is_after_blank_row = self._is_after_comment = False

    def _is_repeated_header(self, texts: list[str]) -> bool:
        required_count = len(self._required_names)
        has_all_names = count_matching_names(texts, self._required_names) == required_count
        # A single name may also be a value, as 'churned' is.
        return set(texts) == set(self._header.names) or (has_all_names and len(set(self._required_names)) > 1)

    def _has_same_layout(self, texts: list[str]) -> bool:
        names = self._header.names
        return len(texts) == len(names) and all(texts[index] == names[index] for index in self._used_indices)

    def _reject_repeated_header(self, number: int, texts: list[str]) -> NoReturn:
        cause = "the header is repeated, so a second table may start here; give "
        addition = (", or ", Option("table", "all"), " to add them") if self._has_same_layout(texts) else ()
        self._raise_error(number, cause, Option("table", 1), " to read only the first", *addition)

    def _start_next_table(self, number: int, texts: list[str]) -> None:
        if not self._has_data and self._is_reading:
            return
        self._table_number += 1
        self._text_rows, self._is_after_blank_row = [], False
        self._is_reading = self._options.table is None or self._selected_table in (self._table_number, None)
        if self._options.table is None:
            self._repeated_header = self._repeated_header or (number, texts)
        elif self._is_reading and not self._has_same_layout(texts):
            self._raise_error(
                number, "the header of this table differs from the first; save it as its own file"
            )

    def _is_skipped_comment(self, number: int, texts: list[str]) -> bool:
        """Return whether a row that starts with # is a comment. Raise if it may be commented-out data."""
        has_space, width = texts[0].startswith("# "), len(self._header.names)
        has_typed_cells = any(map(is_typed_text, texts[1:]))
        if len(texts) < width:
            return has_space or not has_typed_cells
        if (
            has_space
            and not has_typed_cells
            and (self.typed_indices or len(texts) > width or not any(texts[1:]))
        ):
            return True
        if self._options.comments == "skip":
            self._notes.setdefault(
                "comment", f"left out the rows that start with #, from {self._unit} {number}."
            )
            return True
        # Among identifiers such as 2 and 3, "#1" may be a commented-out row.
        is_rank = _RANK_LABEL.fullmatch(texts[0]) and not self._first_cells[_DIGITS.sub("0", texts[0][1:])]
        if not self.has_hash_labels and any(texts[1:]) and not is_rank:
            hint = Option("comments", "skip"), " to leave out such rows, or ", Option("comments", "keep")
            self._raise_error(number, "the row starts with #, so it may be commented out; give ", *hint)
        return False

    def _is_text_row(self, texts: list[str]) -> bool:
        """Return whether a row has only text such as 'Source: our survey', as opposed to missing data."""
        if (width := len(self._header.names)) == 1 or len(self._text_rows) >= _MAX_FOOTNOTES:
            return False
        if any(texts[1:]):  # the commas of a sentence
            return len(texts) != width and _FOOTNOTE.match(texts[0]) is not None
        return self._is_after_blank_row or (len(texts) == 1 and " " in texts[0])

    def _is_other_header(self, number: int, texts: list[str]) -> bool:
        """Return whether a row after a gap starts a table with other columns. Raise if that is unclear."""
        present_texts = [text for text in texts if not is_missing(text)]
        typed_texts = [text for index, text in enumerate(texts) if index in self.typed_indices]
        is_like_data = any(map(is_numeric_text, present_texts)) or any(map(is_typed_text, typed_texts))
        if len(present_texts) < 2 or is_like_data or self._first_cells[_DIGITS.sub("0", texts[0])] > 1:
            return False
        has_names_for_values = not all(map(is_missing, typed_texts))
        if len(texts) == len(self._header.names) and not has_names_for_values and not self._text_rows:
            return False  # a row whose values are missing
        self._has_other_width = len(present_texts) != sum(map(bool, self._header.names))
        has_title = self._text_rows or self._is_after_comment
        if not (has_title or (self._has_other_width and self.typed_indices)):
            self._reject_unclear_header(number)
        return True

    def _reject_unclear_header(self, number: int) -> None:
        if self._options.table is None:
            hint = Option("table", 1), " to read only the rows above it"
            self._raise_error(number, "the row may be the header of another table; give ", *hint)

    def _fit_width(self, number: int, row: list[Any]) -> list[Any]:
        width = len(self._header.names)
        mismatch = f"{format_quantity(len(row), 'cell')}, but the header has {width} cells; "
        omits_only_text = len(row) == self._optional_index and is_typed_text(format_cell(row[-1]))
        if len(row) < self._min_width and not (self._options.pad_rows or omits_only_text):
            hint = "add the missing cells, or give ", Option("pad_rows", True), " if they are the last ones"
            self._raise_error(number, mismatch, *hint)
        if len(row) > width and not row[0] and "".join(row[width:]).strip().lower() == "grand total":
            return ["Grand total", *row[1:width]]  # Google Analytics writes the label after the cells
        if len(row) > width and "".join(row[self._filled_width :]).strip():
            remedy_text = f"quote any cell that holds {self._header.delimiter!r}, or give every column a name"
            self._raise_error(number, mismatch, remedy_text)
        return (row + [""] * width)[:width]

    def _raise_error(self, number: int, *parts: str | Option) -> NoReturn:
        raise OptionError(f"{self._unit} {number}: ", *parts)
