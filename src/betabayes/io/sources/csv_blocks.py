"""Parse a block of delimited text with Polars, if that gives the rows that `GridFilter` would yield.

Polars pads short rows and tolerates stray quotes, so the structure of each block is checked separately.
"""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from betabayes.io.query_plan import QueryPlan
from betabayes.io.sources.grid import GridFilter

_NEWLINE, _QUOTE, _SPACE = b'\n" '


def parse_regular_block(
    plan: QueryPlan, grid: GridFilter, integer_indices: list[int], max_line_length: int, block: bytes
) -> pl.DataFrame | None:
    """Return the plan's columns, or None unless each line of `block` is one full row of data."""
    delimiter, width = plan.header.delimiter or ",", len(plan.header.names)
    stride = max_line_length // 2
    if (
        delimiter == " "
        or b"\0" in block
        or not block.endswith(b"\n")
        or any(block.find(b"\n", start, start + stride) < 0 for start in range(0, len(block), stride))
        or (b"#" in block and not grid.has_hash_labels and re.search(rb'\n[ "]*#', b"\n" + block))
    ):
        return None
    data = np.frombuffer(block, np.uint8)
    has_quotes = plan.options.quotes != "ignore" and b'"' in block
    is_delimiter = data == ord(delimiter)
    if has_quotes:
        if (is_quoted := _find_quoted_bytes(data, ord(delimiter))) is None:
            return None
        is_delimiter &= ~is_quoted
    if block.find(b"\n") == 0 or np.count_nonzero(is_delimiter[: block.find(b"\n")]) != width - 1:
        return None

    try:
        frame = _read_columns(plan, block, integer_indices, has_quotes)
    except pl.exceptions.ComputeError:  # a cell is not an integer
        frame = _read_columns(plan, block, [], has_quotes)
    # A repeated header has no integers.
    has_integers = any(cells.dtype == pl.Int64 and not cells.has_nulls() for cells in frame)
    if not has_integers and grid.header_token and grid.header_token.encode() in block:
        return None
    if np.count_nonzero(is_delimiter) != len(frame) * (width - 1):
        return None
    # If the last cells are all present, no row is short or blank, and the total rules out long rows.
    last_cells = frame[f"c{width - 1}"]
    is_full = not last_cells.has_nulls() and (last_cells.dtype != pl.String or str(last_cells.min()) >= "!")
    if not is_full and not _has_only_full_rows(data, is_delimiter, width):
        return None
    return frame.select(f"c{index}" for index in plan.column_indices)


def list_integer_columns(plan: QueryPlan) -> list[int]:
    """Return the columns to parse as integers, which is faster. Labels such as 007 must stay text."""
    label_indices = {key.column_index for key in plan.keys if key.kind != "annotation"}
    indices = {*plan.column_indices, len(plan.header.names) - 1} - label_indices
    return [index for index in indices if all(map(str.isdecimal, plan.header.get_sample_texts(index)[:20]))]


def _read_columns(
    plan: QueryPlan, block: bytes, integer_indices: list[int], has_quotes: bool
) -> pl.DataFrame:
    width = len(plan.header.names)
    return pl.read_csv(
        block,
        has_header=False,
        separator=plan.header.delimiter or ",",
        quote_char='"' if has_quotes else None,
        schema={f"c{index}": pl.Int64 if index in integer_indices else pl.String for index in range(width)},
        columns=sorted({*plan.column_indices, width - 1}),
        truncate_ragged_lines=True,
    )


def _find_quoted_bytes(data: NDArray[np.uint8], delimiter: int) -> NDArray[np.bool_] | None:
    """Return the mask of the bytes in quotes, or None unless quotes enclose whole cells on one line."""
    is_quote = data == _QUOTE
    is_quoted = np.logical_xor.accumulate(is_quote)
    positions = np.flatnonzero(is_quote)
    # Index -1 is the block's final newline.
    neighbors = np.concatenate([data[positions[::2] - 1], data[positions[1::2] + 1]])
    is_valid = ((neighbors == delimiter) | (neighbors == _NEWLINE) | (neighbors == _QUOTE)).all()
    return is_quoted if is_valid and not (is_quoted & (data == _NEWLINE)).any() else None


def _has_only_full_rows(data: NDArray[np.uint8], is_delimiter: NDArray[np.bool_], width: int) -> bool:
    """Return whether each line has `width` cells, and text outside its first cell."""
    cell_ends = np.flatnonzero(is_delimiter | (data == _NEWLINE))
    if width == 1 or len(cell_ends) % width or (data[cell_ends[width - 1 :: width]] != _NEWLINE).any():
        return False
    is_text = (data > _SPACE) & (data != _QUOTE) & ~is_delimiter
    bounds = cell_ends.reshape(-1, width)[:, [0, -1]].ravel()
    return bool(np.logical_or.reduceat(is_text, bounds)[::2].all())
