"""Write results to files atomically."""

import csv
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

ColumnMapping = Mapping[str, Sequence[Any] | NDArray[Any]]

TABLE_SUFFIXES = (".csv", ".parquet", ".json")
_BLOCK_ROWS = 50_000
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")


def check_destination(path: Path, inputs: Iterable[Path], suffixes: Collection[str] = TABLE_SUFFIXES) -> None:
    """Raise `ValueError` if `path` is one of `inputs`, lacks one of `suffixes`, or cannot be created."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is the input, which is never overwritten; choose another name")
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"the name {str(path)!r} must end in {' or '.join(suffixes)}, to choose its format")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; choose another name")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {path.parent}; create it first")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file with the suffix of `path`, which replaces `path` unless the block raises."""
    target = path.resolve()
    # A rename is atomic only within one file system, so both files share a directory.
    temporary_path = target.with_name(f".betabayes-{os.urandom(8).hex()}{path.suffix}")
    try:
        try:
            temporary_path.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield temporary_path
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error


def write_table(path: Path, columns: ColumnMapping) -> None:
    """Write CSV, Parquet or JSON, by the suffix, with numbers at full precision. None and NaN are missing."""
    suffix = path.suffix.lower()
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            frames = (
                pl.DataFrame(dict(block), nan_to_null=True, strict=False)
                for block in _iterate_blocks(columns)
            )
            with temporary_path.open("wb") as binary_file:
                pl.concat(frames, how="vertical_relaxed").write_parquet(binary_file)
            return
        with temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if suffix == ".json":
                records = (
                    dict(zip(columns, row, strict=True)) for row in _iterate_rows(columns, _convert_to_json)
                )
                file.write("[")
                file.writelines(
                    ", " * bool(index) + json.dumps(record) for index, record in enumerate(records)
                )
                file.write("]\n")
            else:
                writer = csv.writer(file)
                writer.writerow(map(_escape_formula, columns))
                writer.writerows(_iterate_rows(columns, _convert_to_csv))


def _iterate_blocks(columns: ColumnMapping) -> Iterator[ColumnMapping]:
    """Slice the columns, since millions of rows of Python objects would not fit in memory."""
    for start in range(0, max(1, *map(len, columns.values())), _BLOCK_ROWS):
        yield {name: cells[start : start + _BLOCK_ROWS] for name, cells in columns.items()}


def _iterate_rows(
    columns: ColumnMapping, convert: Callable[[Any], Iterable[Any]]
) -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(
        zip(*map(convert, block.values()), strict=True) for block in _iterate_blocks(columns)
    )


def _convert_to_json(cells: Any) -> Iterable[Any]:
    if not isinstance(cells, np.ndarray):
        return cells
    # Strict JSON has neither NaN nor infinity.
    return (np.ma.masked_invalid(cells) if cells.dtype.kind == "f" else cells).tolist()


def _convert_to_csv(cells: Any) -> Iterable[Any]:
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "biuf":
        return map(_escape_formula, cells)
    # Formatting a float is slow, and groups with the same counts have the same results.
    distinct_numbers, codes = np.unique(cells, return_inverse=True)
    texts = [repr(number) if number == number else "" for number in distinct_numbers.tolist()]
    return np.array(texts, object)[codes].tolist()


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value
