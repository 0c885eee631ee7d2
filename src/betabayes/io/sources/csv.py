"""Delimited text. The `csv` module defines the result; Polars parses the regular blocks of a large file."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.header import (
    MAX_ROWS_ABOVE_HEADER,
    SAMPLE_ROW_COUNT,
    Header,
    count_matching_names,
    find_header_row,
    is_comment,
    is_typed_text,
    validate_column_count,
)
from betabayes.io.query_plan import QueryPlan
from betabayes.io.sources.grid import GridFilter, NumberedRow
from betabayes.io.sources.prefetch import map_in_threads
from betabayes.io.sources.text import ENCODING_REMEDY, TextReader
from betabayes.io.summary import MemorySource, Summary
lazy from betabayes.io.sources import csv_blocks, polars_batches

MAX_LINE_LENGTH = 1_000_000
_DELIMITERS = ",;\t|"
# An irregular block is split into parts of this size, so that Python parses only the irregular parts.
_MIN_BLOCK_SIZE = 1 << 17
_HORIZONTAL_RULE = re.compile(r"[-=+:|,;\s]*---[-=+:|,;\s]*")


class CsvSource:
    """A delimited text file."""

    def __init__(self, reader: TextReader, options: ReadOptions, required_names: Sequence[str]) -> None:
        self._reader, self._options, self._required_names = reader, options, required_names
        self.notes = reader.notes
        lines = _decode_lines(next(reader.iterate_blocks(), b""), 1)
        sample_lines = lines[: MAX_ROWS_ABOVE_HEADER + SAMPLE_ROW_COUNT]
        self._delimiter = self._detect_delimiter(sample_lines[: MAX_ROWS_ABOVE_HEADER + 1], required_names)

        parser = self._create_parser(sample_lines, self._delimiter)
        records = [(parser.line_num, row) for row in parser]
        rows = [row for _, row in records]
        index = find_header_row(rows, required_names)
        names = [name.strip() for name in rows[index]]
        # Database shells and Markdown draw a rule under the header.
        index += bool(rows[index + 1 :] and _HORIZONTAL_RULE.fullmatch("".join(rows[index + 1])))
        header_line_count, sample = records[index][0], rows[index + 1 :]
        if self._has_row_names(sample_lines[header_line_count - 1], names, sample):
            names.insert(0, "")
        self.header = Header.from_sample(names, sample, self._delimiter)
        self._header_line_count = header_line_count
        self._header_size = len("".join(lines[:header_line_count]).encode())

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        self._grid = GridFilter(self.header, self._options, self._required_names, "line")
        self._line_number = self._header_line_count + 1
        blocks = self._reader.iterate_blocks()
        blocks = chain([next(blocks)[self._header_size :]], blocks)
        if self._reader.is_small:
            records = self._parse_records(b"".join(blocks), lambda: b"")
            numbered_rows = list(self._grid.filter_rows(records))
            rows, line_numbers = [row for _, row in numbered_rows], [number for number, _ in numbered_rows]
            summary = MemorySource(self.header, rows, line_numbers, "line").summarize_rows(plan)
        else:
            summary = polars_batches.summarize_frames(plan, self._iterate_frames(plan, blocks), "line")
        self.notes += self._grid.collect_notes()
        return summary

    def _iterate_frames(self, plan: QueryPlan, blocks: Iterable[bytes]) -> Iterator[Any]:
        integer_indices = csv_blocks.list_integer_columns(plan)
        parse_block = partial(
            csv_blocks.parse_regular_block, plan, self._grid, integer_indices, MAX_LINE_LENGTH
        )
        parsed_blocks = map_in_threads(lambda block: (block, parse_block(block)), filter(None, blocks))
        queue: deque[tuple[bytes, Any]] = deque()

        def pop_block() -> tuple[bytes, Any]:
            return queue.popleft() if queue else next(parsed_blocks, (b"", None))

        for block, frame in iter(pop_block, (b"", None)):
            if frame is not None and self._grid.is_in_data:
                yield polars_batches.add_row_numbers(frame, self._line_number)
                self._line_number += len(frame)
            elif len(parts := _split_block(block)) > 1:
                queue.extendleft((part, parse_block(part)) for part in reversed(parts))
            else:
                records = self._parse_records(block, lambda: pop_block()[0])
                yield polars_batches.build_text_frame(plan, list(self._grid.filter_rows(records)))

    def _parse_records(self, block: bytes, read_next_block: Callable[[], bytes]) -> Iterator[NumberedRow]:
        """Parse `block`, and further blocks for as long as one ends inside a quoted cell."""
        record_lines: list[str] = []

        def iterate_lines() -> Iterator[str]:
            next_block = block
            while next_block:
                for line in _decode_lines(next_block, self._line_number + len(record_lines)):
                    record_lines.append(line)
                    yield line
                next_block = read_next_block() if record_lines else b""
            if record_lines:
                raise csv.Error

        try:
            for row in self._create_parser(iterate_lines(), self._delimiter):
                if len(record_lines) > 1:
                    self._validate_multiline_record(record_lines)
                yield self._line_number, row
                self._line_number += len(record_lines)
                record_lines.clear()
        except csv.Error:
            raise OptionError(
                f"line {self._line_number}: a quote is not closed; write a quote inside a quoted cell "
                'as "", or give ',
                Option("quotes", "ignore"),
                " if quotes are plain text",
            ) from None

    def _validate_multiline_record(self, lines: list[str]) -> None:
        """Reject a quoted cell that spans lines, if its quotes are malformed or its lines look like rows."""
        next(self._create_parser(lines, self._delimiter, strict=True))
        rows = [line.split(self._delimiter) for line in lines if line.strip()]
        width, typed_indices = len(self.header.names), self._grid.typed_indices
        is_row = [
            len(row) == width and all(is_typed_text(row[index].strip(' "\n')) for index in typed_indices)
            for row in rows
        ]
        if self._options.quotes is None and width > 1 and sum(is_row) >= max(2, len(rows) / 2):
            raise OptionError(
                f"line {self._line_number}: a quoted cell spans {len(lines)} apparent rows; give ",
                Option("quotes", "ignore"),
                " if quotes are plain text, or ",
                Option("quotes", "parse"),
            )

    def _create_parser(self, lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_LENGTH))
        quoting: Any = csv.QUOTE_NONE if self._options.quotes == "ignore" else csv.QUOTE_MINIMAL
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quoting=quoting)

    def _detect_delimiter(self, lines: list[str], required_names: Sequence[str]) -> str:
        def score_delimiter(delimiter: str) -> tuple[int, int]:
            """Return the number of required names in the header, and the consistency of the row widths."""
            if delimiter != "," and not any(delimiter in line for line in lines):
                return -1, 0
            rows = list(self._create_parser(lines, delimiter))
            if delimiter != " ":
                validate_column_count(max(map(len, rows), default=0))
            widths = Counter(len(row) for row in rows if not is_comment(row))
            consistency = max(((width - 1) * count**2 for width, count in widths.items()), default=0)
            names = rows[find_header_row(rows, required_names)]
            return count_matching_names(names, required_names), consistency

        scores = {delimiter: score_delimiter(delimiter) for delimiter in _DELIMITERS}
        delimiter = max(scores, key=scores.__getitem__)
        has_names = scores[delimiter][0] == len(required_names)
        return " " if not has_names and score_delimiter(" ")[0] == len(required_names) else delimiter

    def _has_row_names(self, header_line: str, names: list[str], sample: list[list[str]]) -> bool:
        """Return whether each row starts with a name that has no header cell, as in R's write.table."""
        rows = [row for row in sample[:100] if row]
        if not rows or any(len(row) != len(names) + 1 for row in rows) or not any(row[-1] for row in rows):
            return False
        # A missing last column name would look the same, so require R's quotes or its numbered rows.
        row_names = {row[0] for row in rows}
        is_numbered = self._delimiter in " \t" and all(map(str.isdecimal, row_names))
        return len(row_names) == len(rows) and (header_line.startswith('"') or is_numbered)


def _decode_lines(block: bytes, first_line_number: int) -> list[str]:
    lines = [line.decode(errors="replace") for line in block.splitlines(keepends=True)]
    if b"\0" in block or max(map(len, lines), default=0) > MAX_LINE_LENGTH:
        for number, line in enumerate(lines, first_line_number):
            if len(line) > MAX_LINE_LENGTH:
                raise ValueError(f"line {number} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            if "\0" in line:
                raise OptionError(f"line {number} holds a NUL byte, which is not text; ", ENCODING_REMEDY)
    return lines


def _split_block(block: bytes) -> list[bytes]:
    parts, start = [], 0
    while start < len(block):
        end = block.find(b"\n", start + _MIN_BLOCK_SIZE) + 1 or len(block)
        parts.append(block[start:end])
        start = end
    return parts
