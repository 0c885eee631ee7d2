"""Lazy frames of DuckDB, Dask, Spark and other engines, grouped through Narwhals."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import narwhals.stable.v2 as nw

from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.io.parsing.cells import format_cell
from betabayes.io.parsing.dates import UNZONED_TIME_PATTERN
from betabayes.io.parsing.header import Header, validate_column_count
from betabayes.io.query_plan import ABOVE_THRESHOLD, BELOW_THRESHOLD, ORDINARY_TEXT, Key, QueryPlan
from betabayes.io.sources.local_frames import list_cells
from betabayes.io.sources.mapping import open_rows, widen_float32
from betabayes.io.sources.remote import RemoteSource
from betabayes.io.summary import MemorySource
from betabayes.io.total_labels import TOTAL_LABEL_PATTERN

_TEXT_DTYPES = (nw.String, nw.Categorical, nw.Enum)


class RemoteFrameSource(RemoteSource):
    def __init__(self, frame: Any) -> None:
        names = list(map(str, frame.columns))
        validate_column_count(len(names))
        if frame.implementation.is_spark_like():
            # Spark reads a point in a name as a path into a struct.
            frame = nw.from_native(frame.to_native().toDF(*(f"c{index}" for index in range(len(names)))))
        self._frame, self.notes = frame, []
        self.dtypes = list(frame.collect_schema().values())
        text_indices = {index for index, dtype in enumerate(self.dtypes) if dtype in _TEXT_DTYPES}
        number_indices = frozenset(index for index, dtype in enumerate(self.dtypes) if dtype.is_numeric())
        self.header = Header(names, (), frozenset(text_indices | {0}), number_indices)

    def fetch_entries(self, plan: QueryPlan, limit: int | None = None) -> Sequence[Sequence[Any]]:
        entries = self.group_rows(plan)
        return fetch_columns(entries if limit is None else entries.head(limit))

    def fetch_rows(self) -> MemorySource:
        return open_rows(self.header.names, zip(*fetch_columns(self._frame), strict=True), 0)

    def group_rows(self, plan: QueryPlan) -> Any:
        """Return a lazy frame with the columns that `build_remote_summary` takes."""
        frame = self._frame.select(nw.nth(index).alias(f"c{index}") for index in plan.column_indices)
        keys = {f"k{position}": self._reduce_key(key) for position, key in enumerate(plan.keys)}
        if not plan.count_indices:
            return frame.select(**keys).group_by(*keys).agg(row_count=nw.len()).select(*keys, "row_count")
        numbers = {f"n{index}": self._cast_count(index) for index in plan.count_indices}
        successes, trials = (
            reduce(add, [nw.col(f"n{index}") for index in indices] or [nw.lit(0.0)])
            for indices in (plan.success_indices, plan.trial_indices)
        )
        tests = [nw.col(name).is_between(0, 10.0**MAX_COUNT_DIGITS, closed="left") for name in numbers]
        validity = nw.when(*tests, trials >= successes, trials == trials.round(0)).then(1).otherwise(0)
        frame = frame.with_columns(**numbers).with_columns(validity=validity)
        is_valid = nw.col("validity") == 1
        cells = {f"c{index}": nw.when(~is_valid).then(nw.col(f"c{index}")) for index in plan.count_indices}
        counts = {"successes": nw.when(is_valid).then(successes), "trials": nw.when(is_valid).then(trials)}
        aggregations = {f"{name}_sum": nw.col(name).sum() for name in counts}
        aggregations |= {f"{name}_max": nw.col(name).max() for name in counts}
        groups = frame.select("validity", **keys, **cells, **counts).group_by(*keys, *cells, "validity")
        return groups.agg(row_count=nw.len(), **aggregations).select(
            *keys, "row_count", *cells, *aggregations
        )

    def _reduce_key(self, key: Key) -> Any:
        cells, dtype = nw.col(f"c{key.column_index}"), self.dtypes[key.column_index]
        if key.kind == "annotation":
            if dtype not in _TEXT_DTYPES:
                return nw.when(~cells.is_null()).then(nw.lit(ORDINARY_TEXT))
            texts = cells.cast(nw.String)
            is_special = cells.is_null() | texts.str.contains(TOTAL_LABEL_PATTERN)
            return nw.when(is_special).then(texts).otherwise(nw.lit(ORDINARY_TEXT))
        if dtype.is_nested():
            name = self.header.names[key.column_index]
            raise ValueError(f"column {name!r} holds lists or records, not single values")
        if key.kind == "day" and dtype == nw.Datetime:
            # The engine would truncate a zoned time to the day of its session's zone.
            return cells.dt.truncate("1m" if dtype.time_zone else "1d")
        if key.kind == "day" and dtype == nw.String:
            return cells.str.replace_all(UNZONED_TIME_PATTERN, "")
        if key.kind == "comparison" and dtype.is_numeric():
            numbers = self._cast_count(key.column_index)
            threshold = key.float32_threshold if dtype == nw.Float32 else key.threshold
            expression: Any = nw.when(numbers.abs() == math.inf).then(nw.lit("inf"))
            for test, text in (
                ((numbers > threshold) & (numbers < math.inf), ABOVE_THRESHOLD),
                (numbers == threshold, format_cell(key.threshold)),
                ((numbers < threshold) & (numbers > -math.inf), BELOW_THRESHOLD),
            ):
                expression = nw.when(test).then(nw.lit(text)).otherwise(expression)
            return expression
        return cells

    def _cast_count(self, index: int) -> Any:
        """Return the cells as float64, or NaN if the engine cannot parse them as Python would."""
        cells, dtype, engine = nw.col(f"c{index}"), self.dtypes[index], self._frame.implementation
        if dtype == nw.String and engine.is_spark_like():
            # Spark reads every column of a CSV file as text, unless it is told to infer types.
            cells = nw.when(cells.str.contains(f"^[0-9]{{1,{MAX_COUNT_DIGITS}}}$")).then(cells)
        elif not dtype.is_numeric():
            return nw.lit(math.nan)
        elif dtype.is_float() and engine.is_duckdb():
            # DuckDB folds comparisons by Parquet's statistics, which omit NaN.
            cells = nw.when(~cells.is_nan()).then(cells)
        return cells.cast(nw.Float64)


def fetch_columns(frame: Any) -> list[Sequence[Any]]:
    if not frame.implementation.is_duckdb():
        return list(map(list_cells, frame.collect().iter_columns()))
    # Narwhals would fetch through PyArrow, which DuckDB does not require.
    dtypes = frame.collect_schema().values()
    columns = list(zip(*frame.to_native().fetchall(), strict=True)) or [()] * len(dtypes)
    return [
        list(map(widen_float32, cells)) if dtype == nw.Float32 else cells
        for cells, dtype in zip(columns, dtypes, strict=True)
    ]
