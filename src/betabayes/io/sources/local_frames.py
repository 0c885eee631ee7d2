"""Parquet files, and the frames of pandas, Polars and Arrow, whose rows are read in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import narwhals.stable.v2 as nw
import numpy as np
lazy import polars as pl

from betabayes.io.parsing.cells import format_cell
from betabayes.io.parsing.header import Header, validate_column_count
from betabayes.io.query_plan import QueryPlan
from betabayes.io.sources.mapping import open_rows, widen_float32
from betabayes.io.summary import Source, Summary
lazy from betabayes.io.sources import polars_batches

# A frame that fits in the sample is read as Python objects, which needs no Polars.
_SAMPLE_ROW_COUNT = 100
_BATCH_ROW_COUNT = 250_000


def open_parquet(file: IO[bytes]) -> Source:
    try:
        return open_local_frame(nw.from_native(pl.scan_parquet(file, hive_partitioning=False)), 1)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"cannot be read as Parquet: {str(error).splitlines()[0]}") from error


def flatten_frame(frame: Any) -> Any:
    """Turn a pandas index of labels into columns, and the field b of a struct column a into a column a.b."""
    if frame.implementation.is_pandas_like() and _has_labels_in_index(frame.to_native()):
        frame = nw.from_native(frame.to_native().reset_index())
    while structs := {name: dtype for name, dtype in frame.collect_schema().items() if dtype == nw.Struct}:
        fields = {
            f"{name}.{item.name}": nw.col(name).struct.field(item.name)
            for name, dtype in structs.items()
            for item in dtype.fields
        }
        frame = frame.with_columns(**fields).drop(list(structs))
    return frame


def open_local_frame(frame: Any, first_row_number: int = 0) -> Source:
    frame = flatten_frame(frame)
    names = list(map(str, frame.collect_schema()))
    validate_column_count(len(names))
    sample = list(
        zip(*map(list_cells, _collect_frame(frame.head(_SAMPLE_ROW_COUNT)).iter_columns()), strict=True)
    )
    source = open_rows(names, sample, first_row_number)
    return (
        source
        if len(sample) < _SAMPLE_ROW_COUNT
        else LocalFrameSource(source.header, frame, first_row_number)
    )


@dataclass
class LocalFrameSource:
    header: Header
    frame: Any
    first_row_number: int
    notes: list[str] = field(default_factory=list)

    def summarize_rows(self, plan: QueryPlan) -> Summary:
        try:
            return polars_batches.summarize_frames(plan, self._iterate_frames(plan), "row")
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"cannot be read: {str(error).splitlines()[0]}") from error

    def _iterate_frames(self, plan: QueryPlan) -> Iterator[Any]:
        batches: Iterable[Any]
        if isinstance(self.frame, nw.LazyFrame):
            columns = self.frame.to_native().select(pl.nth(i).alias(f"c{i}") for i in plan.column_indices)
            batches = columns.collect_batches(chunk_size=_BATCH_ROW_COUNT)
        else:
            used = {*plan.count_indices, *(key.column_index for key in plan.keys if key.kind != "annotation")}
            columns = {f"c{i}": _convert_series(self.frame[:, i], i not in used) for i in plan.column_indices}
            batches = pl.DataFrame(columns).iter_slices(_BATCH_ROW_COUNT)
        start = 0
        for batch in batches:
            numbered_batch = polars_batches.add_row_numbers(batch, self.first_row_number + start)
            if len(self.header.names) > 1 and all(cells.has_nulls() for cells in batch):
                numbered_batch = numbered_batch.filter(~self._find_blank_rows(start, len(batch)))
            yield numbered_batch
            start += len(batch)

    def _find_blank_rows(self, start: int, length: int) -> Any:
        is_lazy = isinstance(self.frame, nw.LazyFrame)
        rows = (
            nw.from_native(self.frame.to_native().slice(start, length))
            if is_lazy
            else self.frame[start : start + length]
        )
        is_blank = nw.all_horizontal(nw.all().is_null(), ignore_nulls=False).alias("is_blank")
        return _collect_frame(rows.select(is_blank))["is_blank"].to_numpy()


def list_cells(column: Any) -> list[Any]:
    """Return the values of a Narwhals series, with None for every kind of null."""
    cells = column.to_list()
    for index in np.flatnonzero(column.is_null().to_numpy()).tolist():
        cells[index] = None
    return list(map(widen_float32, cells)) if column.dtype == nw.Float32 else cells


def _collect_frame(frame: Any) -> Any:
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _convert_series(column: Any, is_annotation: bool = False) -> Any:
    """Convert a Narwhals series to Polars. A pandas column needs neither PyArrow nor a single type."""
    if not column.implementation.is_pandas_like():
        return column.to_polars()
    series = column.to_native()
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_convert(None)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufM":
        values = series.to_numpy()
        return pl.Series(values.astype("M8[us]") if values.dtype.kind == "M" else values, nan_to_null=True)
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return pl.from_arrow(series.array.__arrow_array__())
    if hasattr(series.dtype, "numpy_dtype") and series.dtype.kind in "biuf":  # a nullable dtype
        values = pl.Series(series.to_numpy(series.dtype.numpy_dtype, na_value=0))
        return values.scatter(np.flatnonzero(series.isna()), None)
    if series.dtype == "category":
        codes = series.array.codes
        distinct_series = _convert_series(
            nw.from_native(series.dtype.categories.to_series(), series_only=True)
        )
    else:
        try:
            codes, distinct_values = series.factorize()
        except TypeError as error:
            if not is_annotation:
                raise ValueError(
                    f"column {series.name!r} holds lists or records, not single values"
                ) from error
            codes, distinct_values = series.map(str, na_action="ignore").factorize()
        cells = distinct_values.tolist()
        is_float = all(type(cell) is float for cell in cells)
        distinct_series = pl.Series(cells if is_float else list(map(format_cell, cells)))
    if distinct_series.dtype == pl.String:
        distinct_series = distinct_series.cast(pl.Categorical)
    if codes.min(initial=0) < 0:  # the code of a null is -1
        distinct_series = distinct_series.extend_constant(None, 1).rechunk()
    return distinct_series[codes]


def _has_labels_in_index(frame: Any) -> bool:
    """An index without a name may still label a total, as after `frame.loc["Total"] = frame.sum()`."""
    index = frame.index
    return bool(any(index.names) or index.dtype.kind == "O") and {*index.names, "level_0"}.isdisjoint(frame)
