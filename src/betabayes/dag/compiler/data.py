"""Validation of node and plate data, which are copied into compact arrays so that a graph is immutable."""

from collections.abc import Iterator, Mapping, Set
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
lazy import narwhals.stable.v2 as nw

from betabayes.core.arrays import iterate_chunks
from betabayes.core.factorize import factorize_values, remap_codes
from betabayes.core.labels import argsort_labels, take_labels
from betabayes.core.validation import check_condition

CHUNK_SIZE = 1 << 16  # rows; a chunk stays in the CPU cache between passes
_MISSING_MESSAGE = "data must have no missing values"
_RAGGED_MESSAGE = "data must be numbers or labels, in rows of equal length"


class Factor(NamedTuple):
    """A categorical column: its sorted distinct `levels`, and each row's index into them."""

    levels: tuple[str, ...]
    codes: np.ndarray


def read_node_data(data: Any) -> np.ndarray | Factor:
    """Return numeric `data` as a read-only array of any shape, and other `data` as a `Factor`."""
    data = list(data) if isinstance(data, Iterator) else data
    if hasattr(data, "to_list") and len(data) and isinstance(next(iter(data)), str):
        return read_factor(data)  # converting a string column to an array is slow
    array = _convert_to_array(data)
    if array.dtype.kind == "O" and all(isinstance(item, Number | np.bool_) for item in array.flat):
        array = array.astype(float)
    return _copy_compact(array) if array.dtype.kind in "biuf" else read_factor(array)


def read_factor(data: Any) -> Factor:
    """Return the column `data` as a `Factor`. Numeric levels sort by value, before string levels."""
    distinct, codes = _factorize_column(data)
    if isinstance(distinct, np.ndarray) and distinct.dtype.kind in "iu":  # already in level order
        levels = tuple(map(str, distinct.tolist()))
    else:
        for code, value in enumerate(distinct):
            if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
                check_condition(codes != code, _MISSING_MESSAGE.format)
        labels = [format_level(value) for value in distinct]
        unique_labels = list(set(labels))
        levels = tuple(take_labels(unique_labels, argsort_labels(unique_labels)))
        code_by_level = {level: code for code, level in enumerate(levels)}
        codes = remap_codes(codes, np.array([code_by_level[label] for label in labels], int))
    codes.flags.writeable = False
    return Factor(levels, codes)


def format_level(value: Any) -> str:
    """Return the level name of `value`. Both 2 and 2.0 give "2"."""
    is_integer = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_integer else value)


def _factorize_column(data: Any) -> tuple[Any, np.ndarray]:
    """Return the distinct values of `data` and its codes. String columns stay in their own library."""
    if hasattr(data, "factorize") and len(data):  # pandas
        codes, distinct = data.factorize()
        check_condition(codes >= 0, _MISSING_MESSAGE.format)
        return distinct.tolist(), codes
    if type(data).__module__.startswith(("polars", "pyarrow")) and not hasattr(data, "columns"):
        series = nw.from_native(data, series_only=True, pass_through=True)
        if isinstance(series, nw.Series) and not series.dtype.is_numeric() and not series.null_count():
            series = series if series.dtype in (nw.Boolean, nw.Date) else series.cast(nw.String)
            distinct = series.unique().to_list()
            encoded = series.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.UInt32)
            return distinct, encoded.to_numpy()
    array = np.atleast_1d(_convert_to_array(list(data) if isinstance(data, Iterator) else data))
    if array.ndim > 1:
        raise ValueError(f"labels must be one column, not an array of shape {array.shape}")
    try:
        return factorize_values(_copy_compact(array) if array.dtype.kind in "iuf" else array)
    except TypeError:
        raise ValueError(_RAGGED_MESSAGE) from None


def _convert_to_array(data: Any) -> np.ndarray:
    if isinstance(data, str | bytes | Mapping | Set):
        raise ValueError(f'data must be a sequence of values, such as frame["x"], not {type(data).__name__}')
    if type(data) is not np.ndarray and np.ma.is_masked(data):
        raise ValueError(f"{_MISSING_MESSAGE}, but some are masked")
    has_strings = isinstance(data, list | tuple) and data and isinstance(data[0], str)
    try:
        array = np.asarray(data, object if has_strings else None)
        # NumPy converts a leading NaN to "nan".
        if array.dtype.kind == "U" and isinstance(data, list | tuple):
            array = np.asarray(data, object)
    except TypeError, ValueError:
        raise ValueError(_RAGGED_MESSAGE) from None
    if array.dtype.kind == "c" or (array.dtype.kind == "O" and not array.ndim and not np.isscalar(data)):
        raise ValueError(f"data must be real numbers or labels, not {type(data).__name__} of {array.dtype}")
    return array[:, 0] if array.shape[1:] == (1,) else array  # accept a one-column data frame


def _copy_compact(array: np.ndarray) -> np.ndarray:
    """Return a read-only copy of `array`, in the narrowest unsigned dtype if it holds counts."""
    flat = array.reshape(-1)
    result = np.empty(flat.size, bool if flat.dtype == bool else np.uint8)
    for chunk in iterate_chunks(flat.size, 1, CHUNK_SIZE):
        values = flat[chunk]
        low, high = values.min(), values.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            message = "data must have no missing or infinite values, not {}"
            check_condition(np.isfinite(array), message.format, array)
        if low < 0 or high >= 2**32 or (values.dtype.kind == "f" and (np.floor(values) != values).any()):
            required_dtype = np.dtype(float) if values.dtype.kind == "f" else values.dtype
        else:
            required_dtype = np.min_scalar_type(int(high))
        if values.dtype != bool and not np.can_cast(required_dtype, result.dtype):
            copied = result[: chunk.start]
            result = np.empty(flat.size, np.promote_types(required_dtype, result.dtype))
            result[: chunk.start] = copied
        result[chunk] = values
    result.flags.writeable = False
    return result.reshape(array.shape)
