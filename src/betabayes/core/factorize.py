"""Dictionary encoding: a column as its distinct values and an integer code per row."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.arrays import iterate_chunks

_CHUNK_SIZE = 1 << 16  # the temporary arrays of one chunk fit in the CPU cache


def factorize_values(values: Sequence[Any] | NDArray[Any]) -> tuple[Any, NDArray[np.integer]]:
    """Return `(distinct, codes)` such that `distinct[codes[i]] == values[i]`.

    For a 1-d array of numbers or dates, `distinct` is a sorted array, and `codes` may share memory with
    `values`. Otherwise it is a list in order of first appearance, and an unhashable value raises `TypeError`.
    `codes` may have a narrow dtype, so widen it before arithmetic.
    """
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biufM":
        return _factorize_by_hash(values)
    if values.dtype.kind in "iu" and values.size:
        minimum, maximum = int(values.min()), int(values.max())
        if maximum - minimum <= max(len(values), _CHUNK_SIZE):
            return _factorize_by_offset(values, minimum, maximum)
    sorted_values = np.sort(values)  # three times as fast as np.unique
    distinct = np.concatenate([sorted_values[:1], sorted_values[1:][sorted_values[1:] != sorted_values[:-1]]])
    codes = np.empty(len(values), np.min_scalar_type(len(distinct)))
    for chunk in iterate_chunks(len(values), 1, _CHUNK_SIZE):
        codes[chunk] = distinct.searchsorted(values[chunk])
    return distinct, codes


def remap_codes(codes: NDArray[np.integer], new_codes: NDArray[np.integer]) -> NDArray[np.integer]:
    """Return `new_codes[codes]` in the narrowest unsigned dtype."""
    new_codes = new_codes.astype(np.min_scalar_type(new_codes.max(initial=0)))
    remapped = np.empty(len(codes), new_codes.dtype)
    for chunk in iterate_chunks(len(codes), 1, _CHUNK_SIZE):
        remapped[chunk] = new_codes.take(codes[chunk])
    return remapped


def _factorize_by_hash(values: Sequence[Any] | NDArray[Any]) -> tuple[list[Any], NDArray[np.integer]]:
    code_by_value: dict[Any, int] = defaultdict(count().__next__)
    codes = np.empty(len(values), np.int64)
    for chunk in iterate_chunks(len(values), 1, _CHUNK_SIZE):
        items = values[chunk].tolist() if isinstance(values, np.ndarray) else values[chunk]
        codes[chunk] = np.fromiter(map(code_by_value.__getitem__, items), np.int64, len(items))
    return list(code_by_value), codes


def _factorize_by_offset(values: NDArray[Any], minimum: int, maximum: int) -> tuple[Any, NDArray[np.integer]]:
    """Index a table of the range `minimum` to `maximum`, which is ten times as fast as sorting."""
    wide_dtype = np.int64 if minimum < 0 else np.uint64
    offsets = values.astype(np.int64) - minimum if minimum < 0 else values - minimum if minimum else values
    is_present = np.zeros(maximum - minimum + 1, bool)
    for chunk in iterate_chunks(len(values), 1, max(_CHUNK_SIZE, len(is_present))):
        is_present[offsets[chunk].astype(np.intp)] = True
        if is_present.all():
            break
    distinct = (np.flatnonzero(is_present).astype(wide_dtype) + minimum).astype(values.dtype)
    return distinct, offsets if is_present.all() else remap_codes(offsets, np.cumsum(is_present) - 1)
