"""Locate the header among title rows, and columns in the header."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from betabayes.io.parsing.cells import format_cell, format_name_list, is_missing, parse_truth

MAX_COLUMNS = 10_000
MAX_ROWS_ABOVE_HEADER = 200
SAMPLE_ROW_COUNT = 1000
_TYPE_SAMPLE_ROW_COUNT = 20
_NUMERIC_TEXT = re.compile(r"\W*[0-9][0-9\W]*([TZe][0-9\W]*)*")


class Header(NamedTuple):
    """A table's column names, and the cells of its first rows.

    `text_indices` are the columns that may hold the label of a total. They include column 0, where
    a total leaves a year or an identifier blank. `number_indices` are the columns stored as numbers.
    `delimiter` is None unless the table is delimited text.
    """

    names: list[str]
    sample: Sequence[Sequence[Any]]
    text_indices: frozenset[int]
    number_indices: frozenset[int]
    delimiter: str | None = None

    @classmethod
    def from_sample(
        cls, names: list[str], sample: Sequence[Sequence[Any]], delimiter: str | None = None
    ) -> Header:
        validate_column_count(len(names))
        text_indices, number_indices = {0}, set()
        for index in range(len(names)):
            cells = [row[index] for row in sample[:_TYPE_SAMPLE_ROW_COUNT] if index < len(row)]
            texts = [cell for cell in cells if isinstance(cell, str) and not is_missing(cell.strip())]
            if any(not isinstance(cell, Hashable) for cell in cells):
                text_indices.discard(index)
            elif not all(map(is_numeric_text, texts)) or not any(map(format_cell, cells)):
                text_indices.add(index)
            elif not texts:
                number_indices.add(index)
        return cls(names, sample, frozenset(text_indices), frozenset(number_indices), delimiter)

    def get_sample_texts(self, index: int) -> list[str]:
        """Return the sampled cells of a column that are stored as text."""
        return [row[index].strip() for row in self.sample if index < len(row) and isinstance(row[index], str)]

    def has_distinct_cells(self, index: int) -> bool:
        """Return whether no cell of a sampled column, other than a blank, occurs twice."""
        texts = [text for row in self.sample if index < len(row) and (text := format_cell(row[index]))]
        return len(set(texts)) == len(texts)

    def is_nested_outline(self, index: int) -> bool:
        """Return whether a column's blanks all follow blanks, as in the inner level of an outline."""
        rows = [list(map(format_cell, row[: index + 1])) for row in self.sample if len(row) > index]
        blank_rows = [row for row in rows if not row[-1]]
        has_repeats = any(row[-1] and row[-1] == next_row[-1] for row, next_row in pairwise(rows))
        return index > 0 and len(blank_rows) > 1 and not any(map(any, blank_rows)) and not has_repeats

    def has_restart(self, index: int, cycle_length: int) -> bool:
        """Return whether a column steps from `cycle_length` to 1 between rows that have the same labels."""
        indices = [index, *self.text_indices - {index}]
        rows = [[format_cell(row[i]) for i in indices] for row in self.sample if len(row) >= len(self.names)]
        return any(
            row[0] in (str(cycle_length), str(cycle_length + 1)) and next_row == ["1", *row[1:]]
            for row, next_row in pairwise(rows)
        )


def is_numeric_text(text: str) -> bool:
    """Return whether `text` has the form of a number, an amount or a numeric date."""
    return _NUMERIC_TEXT.fullmatch(text) is not None


def is_typed_text(text: str) -> bool:
    return is_numeric_text(text) or parse_truth(text) is not None


def is_comment(row: Sequence[object]) -> bool:
    return bool(row) and str(row[0]).startswith("#") and row[0] != "#"


def validate_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise ValueError(f"has more than {MAX_COLUMNS:,} columns; keep only those that are needed")


def find_columns(names: Sequence[str], name: str) -> tuple[int, ...]:
    """Return the index of the column `name` or, if there is none, those of the terms of 'a+b' or 'a,b'."""
    matches = [(name, _match_name(names, name))]
    if not matches[0][1]:
        terms = [(term, _match_name(names, term)) for term in split_terms(name)]
        matches = terms if any(indices for _, indices in terms) else matches
    for term, indices in matches:
        if not indices:
            raise ValueError(f"no column is named {term!r}; the columns are {format_name_list(names)}")
        if len(indices) > 1:
            raise ValueError(f"{len(indices)} columns are named {term!r}; give each its own name")
    return tuple(indices[0] for _, indices in matches)


def find_column(names: Sequence[str], name: str) -> int:
    index, *other_indices = find_columns(names, name)
    if other_indices:
        raise ValueError(f"{name!r} names several columns, where only one can be used")
    return index


def count_matching_names(names: Sequence[str], required_names: Sequence[str]) -> int:
    available = set(map(normalize_name, names))
    return sum(
        normalize_name(name) in available or available.issuperset(map(normalize_name, split_terms(name)))
        for name in required_names
    )


def find_header_row(rows: Sequence[Sequence[Any]], required_names: Sequence[str]) -> int:
    """Return the index of the first full row among those with the most `required_names`."""
    texts = [list(map(format_cell, row)) for row in rows[: MAX_ROWS_ABOVE_HEADER + 1]]
    if not any(map(any, texts)):
        raise ValueError("is empty; it needs a header and rows of data")
    scores = [(count_matching_names(row, required_names), any(row) and not is_comment(row)) for row in texts]
    best_score = max(scores)
    widths = {
        index: sum(map(bool, texts[index])) for index, score in enumerate(scores) if score == best_score
    }
    if not best_score[0]:
        widths = {index: widths[index] for index in _exclude_data_rows(texts, widths)}
    max_width = max(widths.values())
    # A column of row names often has a blank header cell.
    return next(index for index, width in widths.items() if width + (texts[index][:1] == [""]) >= max_width)


def _exclude_data_rows(texts: Sequence[Sequence[str]], widths: Mapping[int, int]) -> list[int]:
    """Return the keys of `widths` that may be the header, where no column name identifies it.

    Data rows can be wider than the header, through an unquoted delimiter or a remark beside the table.
    """
    middle = (len(widths) - 1) // 2
    median_width = sorted(widths.values())[middle]
    median_length = sorted(len(texts[index]) for index in widths)[middle]
    indices, has_full_row = [], False
    for index, width in widths.items():
        is_full = width >= max(median_width, 2)
        if has_full_row and is_full and any(map(is_numeric_text, texts[index])):
            break
        if not has_full_row or len(texts[index]) <= median_length:
            indices.append(index)
        has_full_row |= is_full
    return indices


def split_terms(name: str) -> list[str]:
    return [term.strip() for term in re.split("[+,]", name) if term.strip()] or [name]


def normalize_name(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold().removeprefix("# ")
    return " ".join(name.replace("_", " ").split())


def _match_name(names: Sequence[str], name: str) -> list[int]:
    """Return the exact matches, or else those that differ only in case, spaces or underscores."""
    exact_indices = [index for index, candidate in enumerate(names) if candidate == name]
    normalized = normalize_name(name)
    return exact_indices or [
        index for index, candidate in enumerate(names) if normalize_name(candidate) == normalized
    ]
