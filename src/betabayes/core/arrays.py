"""Array utilities."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.core.validation import Values

_CHUNK_CELLS = 250_000


def unwrap_scalar(values: Any) -> Values:
    """Convert a 0-d array to a float, and return any other array unchanged."""
    return values if np.ndim(values) else float(values)


def broadcast_and_flatten(values: Values, shape: tuple[int, ...], *trailing: int) -> Values:
    """Broadcast `values` to `(*shape, *trailing)`, and flatten the axes of `shape` into one."""
    return np.broadcast_to(values, (*shape, *trailing)).reshape(-1, *trailing)


def copy_read_only(values: ArrayLike, dtype: type[np.generic] = np.float64) -> NDArray[Any]:
    """Return a read-only copy, for a field of an immutable result."""
    array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def iterate_chunks(row_count: int, column_count: int, cell_count: int = _CHUNK_CELLS) -> Iterator[slice]:
    """Yield row slices of a table, each with about `cell_count` cells."""
    step = max(1, cell_count // max(1, column_count))
    return (slice(start, start + step) for start in range(0, row_count, step))
