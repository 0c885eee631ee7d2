"""Compute a result for each group of a Spark or Dask frame on its workers.

The driver receives only a summary without the group labels, which suffices to validate cells and find totals.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
lazy import pyarrow as pa

from betabayes.core.counts import Counts
from betabayes.core.labels import parse_label_number
from betabayes.io.group_names import get_group_column_name, join_group_labels
from betabayes.io.options import ReadOptions
from betabayes.io.query_plan import Key, QueryPlan, build_query_plan
from betabayes.io.row_validation import RowValidator
from betabayes.io.sources.local_frames import list_cells
from betabayes.io.sources.remote import build_remote_summary, requires_row_order, should_fetch_rows
from betabayes.io.sources.remote_frames import RemoteFrameSource
from betabayes.io.tally import merge_counts, round_fractional_sums
from betabayes.io.total_series import add_series_keys

PartitionFunction = Callable[[Any], Mapping[str, Any]]
GroupFunction = Callable[[Counts], Mapping[str, Any]]
# The NumPy dtype name of each column.
Schema = Mapping[str, str]

_SPARK_TYPES = frozendict(str="string", int64="long", float64="double")
_SUM_COLUMNS = ("successes", "trials", "row_count")


def is_distributed(data: object) -> bool:
    frame = nw.from_native(data, pass_through=True)
    return isinstance(frame, nw.LazyFrame) and (
        frame.implementation.is_dask() or frame.implementation.is_spark_like()
    )


def map_groups(
    native_frame: Any, options: ReadOptions, compute_columns: GroupFunction
) -> tuple[Any, tuple[str, ...]] | None:
    """Return a lazy frame of `compute_columns` over the groups and notes, or None to use `tally`."""
    source = RemoteFrameSource(nw.from_native(native_frame))
    plan = build_query_plan(source.header, options)
    if (
        requires_row_order(plan)
        or options.totals == "drop"
        or any(key.column_index < 0 for key in plan.groups)
    ):
        return None
    annotations = (*(Key(key.column_index, "annotation") for key in plan.groups), *plan.annotations)
    ungrouped_plan = replace(plan, groups=(), annotations=annotations if plan.count_indices else ())
    summary = source.summarize_rows(ungrouped_plan)
    validator = RowValidator(ungrouped_plan, summary, {})
    if should_fetch_rows(ungrouped_plan, summary):
        return None
    if (
        add_series_keys(ungrouped_plan, source.fetch_label_sums(ungrouped_plan, summary))
        is not ungrouped_plan
    ):
        return None
    counts = validator.validate_entries()
    overall = merge_counts([counts], options, counts.notes)
    totals = set(compress(_list_signatures(validator), validator.is_total))
    plan = replace(
        plan, annotations=annotations if totals else (), options=replace(options, decimal=validator.decimal)
    )

    labels = [f"label{index}" for index in range(len(plan.groups))]
    sort_keys = [name for label in labels for name in (f"{label}_number", label)] or ["constant"]
    schema = dict.fromkeys([*sort_keys, *_SUM_COLUMNS], "float64") | dict.fromkeys(labels, "str")
    entries = _map_partitions(source.group_rows(plan), partial(_validate_partition, plan, totals), schema)
    groups = entries.group_by(sort_keys).agg(nw.col(*_SUM_COLUMNS).sum()).sort(sort_keys)

    example = compute_columns(Counts.from_columns([""], successes=[1], trials=[2]))
    schema = {
        name: "str" if name == "name" else str(np.asarray(cells).dtype) for name, cells in example.items()
    }
    if overall.successes.dtype.kind == "f" or not all(
        source.dtypes[i].is_integer() for i in plan.success_indices
    ):
        schema["successes"] = "float64"
    schema |= dict.fromkeys(labels, "str")
    result = _map_partitions(groups, partial(_compute_partition, labels, compute_columns), schema)
    indices = [key.column_index for key in plan.groups]
    group_columns = {
        get_group_column_name(source.header.names[index], example): _cast_labels(label, source.dtypes[index])
        for label, index in zip(labels, indices, strict=True)
        if len(labels) > 1
    }
    return result.select(
        "name", *(column.alias(name) for name, column in group_columns.items()), *list(example)[1:]
    ).to_native(), overall.notes


def _cast_labels(name: str, dtype: Any) -> Any:
    labels = nw.when(nw.col(name) != "").then(nw.col(name))
    return labels == "True" if dtype == nw.Boolean else labels.cast(dtype)


def _list_signatures(validator: RowValidator) -> list[tuple[str, ...]]:
    """Return the cells by which both the driver and the workers can identify each entry."""
    columns = [
        validator.columns[key].to_list()
        for key in (*validator.plan.annotations, validator.plan.outcome)
        if key
    ]
    return [tuple(column[entry] for column in columns) for entry in range(len(validator.is_kept))]


def _validate_partition(plan: QueryPlan, totals: set[tuple[str, ...]], partition: Any) -> dict[str, Any]:
    validator = RowValidator(
        plan, build_remote_summary(plan, list(map(list_cells, partition.iter_columns()))), {}
    )
    counts = validator.validate_entries(np.array(list(map(totals.__contains__, _list_signatures(validator)))))
    columns: dict[str, Any] = dict(
        zip(_SUM_COLUMNS, (counts.successes, counts.trials, counts.row_counts), strict=True)
    )
    for index, label in enumerate(counts.labels):
        columns |= {
            f"label{index}": label.to_list(),
            f"label{index}_number": label.map_texts(parse_label_number, float),
        }
    return columns | {"constant": np.zeros(len(counts.trials))}


def _compute_partition(
    labels: list[str], compute_columns: GroupFunction, partition: Any
) -> Mapping[str, Any]:
    label_columns = {label: list_cells(partition[label]) for label in labels}
    successes, trials, row_counts = (partition[name].to_numpy() for name in _SUM_COLUMNS)
    names = join_group_labels(list(label_columns.values()), len(partition))
    counts = Counts.from_columns(
        names, successes=round_fractional_sums(successes, row_counts), trials=np.round(trials)
    )
    return {**compute_columns(counts), **label_columns}


def _map_partitions(frame: Any, function: PartitionFunction, schema: Schema) -> Any:
    native_frame = frame.to_native()
    if frame.implementation.is_dask():
        return nw.from_native(
            native_frame.map_partitions(partial(_apply_to_pandas, function, schema), meta=schema)
        )
    spark_schema = ", ".join(f"{name} {_SPARK_TYPES[dtype]}" for name, dtype in schema.items())
    return nw.from_native(native_frame.mapInArrow(partial(_apply_to_arrow, function, schema), spark_schema))


def _apply_to_pandas(function: PartitionFunction, schema: Schema, partition: Any) -> Any:
    columns = function(nw.from_native(partition)) if len(partition) else dict.fromkeys(schema, ())
    return type(partition)({name: columns[name] for name in schema}).astype(schema)


def _apply_to_arrow(function: PartitionFunction, schema: Schema, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in filter(len, batches):
        yield pa.RecordBatch.from_pydict(function(nw.from_native(pa.table(batch))), pa.schema(schema.items()))
