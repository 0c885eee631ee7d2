"""Open any data frame as a source, and build a result frame of the same library."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from betabayes.io.parsing.cells import format_cell
from betabayes.io.result import Tally
from betabayes.io.sources.local_frames import flatten_frame, open_local_frame
from betabayes.io.sources.remote_frames import RemoteFrameSource, fetch_columns
from betabayes.io.summary import Source


def open_frame(native_frame: Any) -> Source:
    frame = nw.from_native(native_frame, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise ValueError(
            "data must be a path, a data frame, a dictionary of columns or a database connection, "
            f"not {type(native_frame).__name__}"
        )
    is_local = isinstance(frame, nw.DataFrame) or frame.implementation.is_polars()
    return open_local_frame(frame) if is_local else RemoteFrameSource(frame)


def build_frame_like(native_frame: Any, columns: Mapping[str, Any]) -> Any:
    """Return `columns` as the same kind of frame as `native_frame`, in the same session or database."""
    frame = nw.from_native(native_frame)
    engine = frame.implementation
    if engine.is_duckdb():
        duckdb = nw.get_native_namespace(frame)
        lists = {name: np.asarray(values, dtype=object).tolist() for name, values in columns.items()}
        expressions = (
            duckdb.FunctionExpression("unnest", duckdb.ConstantExpression(values)).alias(name)
            for name, values in lists.items()
        )
        return native_frame.limit(0).aggregate("count(*)").select(*expressions)
    if engine.is_spark_like():
        return native_frame.sparkSession.createDataFrame(nw.from_dict(columns, backend="pyarrow").to_native())
    if isinstance(frame, nw.DataFrame):
        return nw.from_dict(columns, backend=engine).to_native()
    backend: Any = "polars" if engine.is_polars() else "pandas" if engine.is_dask() else "pyarrow"
    return nw.from_dict(columns, backend=backend).lazy(engine).to_native()


def restore_group_dtypes(output: Any, data: Any, tally: Tally, output_names: Mapping[str, str]) -> Any:
    """Replace the text of the `by` columns in `output` with the values of `data`, a frame or a dict."""
    if isinstance(data, Mapping):
        columns = {str(name): cells for name, cells in data.items()}
        for name, output_name in output_names.items():
            cells, rows = columns[name], tally.source_rows
            is_array = hasattr(cells, "dtype")
            output[output_name] = (
                np.asanyarray(cells)[rows] if is_array else [cells[row] for row in rows.tolist()]
            )
        return output
    frame = flatten_frame(nw.from_native(data))
    source_columns = {str(name): name for name in frame.collect_schema()}
    if isinstance(frame, nw.DataFrame):
        groups = nw.maybe_reset_index(
            frame.select(nw.col(source_columns[name]) for name in output_names)[tally.source_rows]
        )
        values = (
            groups.get_column(source_columns[name]).alias(alias) for name, alias in output_names.items()
        )
        return nw.from_native(output).with_columns(values).to_native()
    schema, result = frame.collect_schema(), nw.from_native(output)
    columns = dict(zip(result.collect_schema(), fetch_columns(result), strict=True))
    for name, output_name in output_names.items():
        [distinct_cells] = fetch_columns(frame.select(source_columns[name]).unique())
        cell_by_label = {format_cell(cell): cell for cell in distinct_cells}
        columns[output_name] = list(map(cell_by_label.__getitem__, tally.group_labels[name]))
    casts = (nw.col(alias).cast(schema[source_columns[name]]) for name, alias in output_names.items())
    return nw.from_native(build_frame_like(data, columns)).with_columns(casts).to_native()
