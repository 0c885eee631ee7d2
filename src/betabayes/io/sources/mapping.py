"""A dictionary of columns, and other Python rows, as a source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from betabayes.core.alignment import align_labels, contains_instance
from betabayes.core.validation import is_masked_type
from betabayes.io.parsing.cells import format_cell
from betabayes.io.parsing.header import SAMPLE_ROW_COUNT, Header
from betabayes.io.summary import MemorySource


def open_mapping(data: Mapping[Any, Any]) -> MemorySource:
    align_labels(**{f"column {name!r}": cells for name, cells in data.items()})
    columns = list(map(convert_column, data.values()))
    if not all(isinstance(column, list) for column in columns) or len(set(map(len, columns))) != 1:
        raise ValueError("a dictionary of data must hold columns, all of one length")
    return open_rows(list(map(str, data)), zip(*columns, strict=True), 0)


def open_rows(names: list[str], rows: Iterable[Sequence[Any]], first_row_number: int) -> MemorySource:
    """Return a source of `rows`. Blank rows are skipped, as they are in a file."""
    rows = list(rows)
    indices = [i for i, row in enumerate(rows) if len(names) == 1 or any(map(format_cell, row))]
    rows = [rows[index] for index in indices]
    header = Header.from_sample(names, rows[:SAMPLE_ROW_COUNT])
    return MemorySource(header, rows, [index + first_row_number for index in indices])


def convert_column(cells: Any) -> Any:
    """Return the cells as a list of Python objects, with None for each masked cell."""
    if isinstance(cells, list | tuple) and contains_instance(cells, is_masked_type):
        cells = [cell.tolist() if is_masked_type(type(cell)) else cell for cell in cells]
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        # As objects, datetime64[ns] values would become integers.
        cells = np.asanyarray(cells).astype("M8[us]")
    values = (cells if is_masked_type(type(cells)) else np.asarray(cells, dtype=object)).tolist()
    return list(map(widen_float32, values)) if isinstance(dtype, np.dtype) and dtype == np.float32 else values


def widen_float32(cell: Any) -> Any:
    """Return the float with the shortest digits of a float32 value, so that a stored 0.1 is 0.1."""
    return float(str(np.float32(cell))) if isinstance(cell, float) and not cell.is_integer() else cell
