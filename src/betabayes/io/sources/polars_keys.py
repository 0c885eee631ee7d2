"""Reduce, hash and encode the Polars columns by which rows are grouped."""

import numpy as np
import polars as pl

from betabayes.core.arrays import iterate_chunks
from betabayes.core.factorize import factorize_values
from betabayes.core.labels import LABEL_CHUNK_SIZE, STRING_DTYPE, Labels
from betabayes.io.key_index import KeyIndex
from betabayes.io.parsing.cells import CategoricalColumn, Codes, Mask, find_first_indices
from betabayes.io.parsing.dates import UNIX_TIME_PATTERN, UNZONED_TIME_PATTERN
from betabayes.io.query_plan import ABOVE_THRESHOLD, BELOW_THRESHOLD, Key, QueryPlan

_SECONDS_PER_DAY = 86_400


def reduce_key(plan: QueryPlan, key: Key, cells: pl.Series) -> pl.Series:
    """Reduce `cells` as `key.kind` allows."""
    dtype = cells.dtype
    if dtype.is_nested():
        raise ValueError(
            f"column {plan.format_columns(key.column_index)} holds lists or records, not single values"
        )
    if isinstance(dtype, pl.Datetime):
        cells = cells.dt.convert_time_zone("UTC") if dtype.time_zone else cells
        cells = cells.dt.date() if key.kind == "day" else cells
    if key.kind == "comparison" and (dtype.is_numeric() or dtype == pl.String):
        return _reduce_comparison(plan, key, cells)
    if key.kind == "day" and (dtype.is_numeric() or dtype == pl.String):
        texts = cells.cast(pl.String).str.replace(UNZONED_TIME_PATTERN, "")
        seconds = texts.str.head(10).cast(pl.Int64, strict=False)
        midnights = (seconds - seconds % _SECONDS_PER_DAY).clip(10**9).cast(pl.String)
        texts = midnights.zip_with(texts.str.contains(UNIX_TIME_PATTERN), texts)
        # A time with an offset keeps its minutes, which decide its UTC day.
        return texts.str.replace(r"(:[0-9]{2}):[0-9.,]+( ?[+-][0-9:]+)$", "${1}${2}")
    # Through text, a float32 0.1 becomes the float64 0.1.
    return cells.cast(pl.String).cast(pl.Float64) if dtype == pl.Float32 else cells


def _reduce_comparison(plan: QueryPlan, key: Key, cells: pl.Series) -> pl.Series:
    numbers, texts = pl.lit(cells.cast(pl.Float64, strict=False)), pl.lit(cells).cast(pl.String)
    threshold = key.float32_threshold if cells.dtype == pl.Float32 else key.threshold
    is_number = numbers.is_finite()
    if cells.dtype == pl.String and plan.infer_column_decimal(key.column_index) != ".":
        is_number &= ~texts.str.contains(".", literal=True)
    below = pl.when(is_number & (numbers < threshold)).then(pl.lit(BELOW_THRESHOLD))
    above = below.when(is_number & (numbers > threshold)).then(pl.lit(ABOVE_THRESHOLD))
    return pl.select(above.otherwise(texts)).to_series()


def hash_rows(keys: pl.DataFrame, seed: int = 0) -> Codes:
    """Return 64-bit hashes. Among a million distinct rows, any two collide with a probability of 3e-8."""
    return (
        pl.DataFrame([cells.to_physical() for cells in keys])
        .hash_rows(seed)
        .to_numpy(writable=True)
        .view(np.int64)
    )


def rehash_rows(hashes: Codes, mask: Mask, columns: list[pl.Series], seed: int = 0) -> None:
    """Combine the cells of `columns` into `hashes`, in place, for the rows in `mask`."""
    if len(rows := np.flatnonzero(mask)):
        keys = pl.DataFrame([pl.Series("hash", hashes[rows]), *(cells.gather(rows) for cells in columns)])
        hashes[rows] = hash_rows(keys, seed)


def copy_strings(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy the strings of selected rows, which are otherwise views that keep a whole batch in memory."""
    return frame.with_columns(pl.col(pl.String) + "")


def encode_labels(cells: pl.Series) -> CategoricalColumn:
    """Encode a column. Many labels are stored in a sorted array, which is much smaller than strings."""
    if len(cells) <= LABEL_CHUNK_SIZE:
        return CategoricalColumn.from_cells(cells.to_list())
    if cells.head(2 * LABEL_CHUNK_SIZE).n_unique() > LABEL_CHUNK_SIZE:
        return _encode_many_labels(cells)
    codes, first_indices = KeyIndex().assign_codes(hash_rows(cells.to_frame()))
    cells = cells.gather(first_indices)
    column = encode_labels(cells) if len(cells) <= LABEL_CHUNK_SIZE else _encode_many_labels(cells)
    return column._replace(codes=column.codes[codes])


def _encode_many_labels(cells: pl.Series) -> CategoricalColumn:
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = cells.cast(pl.String).fill_null("").str.strip_chars().rechunk()
        integers = cells.cast(pl.String).cast(pl.Int64, strict=False)
        # Equal texts show that no spelling such as 007 is lost.
        if not integers.has_nulls() and integers.cast(pl.String).equals(texts):
            cells = integers
        elif not texts.str.contains("\0", literal=True).any():  # NumPy compares text only up to a NUL
            codes = texts.rank("dense").to_numpy().astype(np.int64) - 1
            first_indices = find_first_indices(codes)
            labels = np.empty(len(first_indices), STRING_DTYPE)
            for chunk in iterate_chunks(len(labels), 1, LABEL_CHUNK_SIZE):
                labels[chunk] = texts[first_indices[chunk]].to_list()
            return CategoricalColumn(Labels(labels), codes)
    if cells.dtype.is_integer() and not cells.has_nulls():
        numbers, number_codes = factorize_values(cells.to_numpy())
        return CategoricalColumn(Labels(numbers), number_codes.astype(np.int64))
    return CategoricalColumn.from_cells(cells.to_list())
