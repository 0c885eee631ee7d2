"""JSON Lines, and JSON documents that hold a list of records. A nested field is a column named a.b."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

lazy import polars as pl

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import format_cell, format_name_list
from betabayes.io.parsing.header import (
    SAMPLE_ROW_COUNT,
    Header,
    count_matching_names,
    split_terms,
    validate_column_count,
)
from betabayes.io.query_plan import QueryPlan
from betabayes.io.sources.prefetch import map_in_threads
from betabayes.io.sources.text import TextReader
from betabayes.io.summary import MemorySource, Source, Summary
lazy from betabayes.io.sources import polars_batches

FieldPath = tuple[str, ...]
Record = dict[str, Any]

_MAX_DEPTH = 8
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]')
_BLANK_RECORD = re.compile(rb'^\s*\{(\s*"[^"]*"\s*:\s*(null|"")\s*,?)*\s*\}', re.MULTILINE)


def is_json(reader: TextReader) -> bool:
    return _JSON_START.match(next(reader.iterate_blocks(), b"")) is not None


def open_json(reader: TextReader, options: ReadOptions, required_names: Sequence[str]) -> Source:
    first_block = next(reader.iterate_blocks())
    is_json_lines = re.match(rb"\s*\{.*\}\s*\n\s*\{", first_block) is not None
    if is_json_lines and not reader.is_small:
        return JsonLinesSource(reader, first_block, required_names)
    content = b"".join(reader.iterate_blocks())
    if is_json_lines:
        records = _parse_lines(content, 1)
    else:
        records = _select_records(_parse_json(content, "the text"), options, required_names)
    paths = _list_paths(records)
    header = _build_header(paths, records)
    return _RecordSource(header, paths, records, reader.notes)


@dataclass
class _RecordSource:
    """Records in memory."""

    header: Header
    paths: list[FieldPath]
    records: list[Record]
    notes: list[str]

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        rows = _extract_rows(plan, self.paths, self.records, 1)
        return MemorySource(self.header, list(rows.values()), list(rows), "record").summarize_rows(plan)


class JsonLinesSource:
    """A JSON Lines file of several blocks."""

    def __init__(self, reader: TextReader, first_block: bytes, required_names: Sequence[str]) -> None:
        self._reader, self.notes = reader, reader.notes
        records = _parse_lines(b"\n".join(first_block.split(b"\n", SAMPLE_ROW_COUNT)[:SAMPLE_ROW_COUNT]), 1)
        self._paths = _list_paths(records)
        for name in required_names:
            self._find_late_field(name)
        self.header = _build_header(self._paths, records)

    def _find_late_field(self, name: str) -> None:
        """Add the paths of the first records that have the field `name`, if the sample lacks it."""
        keys = (re.sub(r"[\W_]+|[^\x00-\x7f]+", ".*", term.rpartition(".")[2]) for term in split_terms(name))
        pattern = re.compile("|".join(f'{key}"' for key in keys).lower().encode())
        blocks, record_number = self._reader.iterate_blocks(), 1
        while not count_matching_names(list(map(".".join, self._paths)), [name]) and (
            block := next(blocks, b"")
        ):
            if pattern.search(block.lower()):
                self._paths = list(
                    dict.fromkeys(self._paths + _list_paths(_parse_lines(block, record_number)))
                )
            record_number += block.count(b"\n")

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        return polars_batches.summarize_frames(plan, self._iterate_frames(plan), "record")

    def _iterate_frames(self, plan: QueryPlan) -> Iterator[Any]:
        paths = {f"c{index}": self._paths[index] for index in plan.column_indices}
        blocks, record_number = self._reader.iterate_blocks(), 1
        for block, frame in map_in_threads(lambda block: (block, _parse_block(paths, block)), blocks):
            if frame is None:
                records = _parse_lines(block, record_number)
                rows = _extract_rows(plan, self._paths, records, record_number)
                yield polars_batches.build_text_frame(plan, list(rows.items()))
                record_number += len(records)
            else:
                yield polars_batches.add_row_numbers(frame, record_number)
                record_number += len(frame)


def _parse_block(paths: dict[str, FieldPath], block: bytes) -> Any:
    """Return the fields at `paths` as text, or None if the block has an invalid or a blank record."""

    def build_schema(subpaths: list[FieldPath]) -> dict[str, Any]:
        children = {key: [path[1:] for path in subpaths if path[0] == key] for key, *_ in subpaths}
        return {
            key: pl.Struct(build_schema(rest)) if all(rest) else pl.String for key, rest in children.items()
        }

    try:
        frame = pl.read_ndjson(block, schema=build_schema(list(paths.values())))
        columns = {name: frame[path[0]] for name, path in paths.items()}
        for name, path in paths.items():
            for key in path[1:]:
                columns[name] = columns[name].struct.field(key)
    except pl.exceptions.PolarsError, TypeError:
        return None
    may_be_blank = all((cells.fill_null("") == "").any() for cells in columns.values())
    return None if may_be_blank and _BLANK_RECORD.search(block) else pl.DataFrame(columns)


def _parse_json(content: bytes, location: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{location} cannot be read as JSON: {error}") from error


def _parse_lines(block: bytes, first_record_number: int) -> list[Record]:
    records = []
    for number, line in enumerate(filter(bytes.strip, block.split(b"\n")), first_record_number):
        records.append(_parse_json(line, f"record {number}"))
        if not isinstance(records[-1], dict):
            raise ValueError(f"record {number} is not a JSON object")
    return records


def _select_records(document: Any, options: ReadOptions, required_names: Sequence[str]) -> list[Record]:
    """Return the list of records that has the required fields. A document without one is a single record."""
    lists = {
        ".".join(path): value
        for path, value in _iterate_fields(document, ())
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    }
    if options.table is not None:
        if str(options.table) not in lists:
            keys = format_name_list(list(lists))
            raise OptionError(
                Option("table"), f" must be a key that holds records ({keys}), not {options.table!r}"
            )
        return lists[str(options.table)]
    if isinstance(document, list) and not lists:
        raise ValueError("the JSON array must hold only objects, one for each row")
    if isinstance(document, dict):
        lists[""] = [document]
    scores = {
        key: (count_matching_names(list(map(".".join, _list_paths(records))), required_names), bool(key))
        for key, records in lists.items()
    }
    best_keys = [key for key, score in scores.items() if score == max(scores.values())]
    if len(best_keys) > 1 and required_names:
        raise OptionError(
            f"the keys {format_name_list(best_keys)} all hold records; choose one with ", Option("table")
        )
    return lists[best_keys[0]]


def _iterate_fields(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict) and len(path) < _MAX_DEPTH:
        for key, child in value.items():
            yield from _iterate_fields(child, (*path, key))
    else:
        yield path, value


def _list_paths(records: Iterable[Record]) -> list[FieldPath]:
    return list(dict.fromkeys(path for record in records for path, _ in _iterate_fields(record, ())))


def _build_header(paths: list[FieldPath], records: Iterable[Record]) -> Header:
    validate_column_count(len(paths))
    sample = [[_get_cell(record, path) for path in paths] for record in islice(records, 100)]
    # JSON writes numbers as comma-delimited text does.
    return Header.from_sample(list(map(".".join, paths)), sample, ",")


def _extract_rows(
    plan: QueryPlan, paths: list[FieldPath], records: list[Record], first_record_number: int
) -> dict[int, Any]:
    """Return the plan's cells by record number and column index, without the blank records."""
    indices = plan.column_indices
    return {
        number: {index: format_cell(_get_cell(record, paths[index])) for index in indices}
        for number, record in enumerate(records, first_record_number)
        if len(paths) == 1 or any(value not in (None, "") for value in record.values())
    }


def _get_cell(value: Any, path: FieldPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return json.dumps(value) if isinstance(value, bool | list | dict) else value
