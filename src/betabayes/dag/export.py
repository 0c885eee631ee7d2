"""Conversion of draws to a pandas data frame, and to the xarray tree that ArviZ reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from betabayes.core.optional_imports import require_extra
from betabayes.dag.compiler.axes import Axis, AxisTuple
from betabayes.dag.compiler.program import Program, Step
from betabayes.dag.inference.columns import build_unique_column_names, stack_columns
from betabayes.dag.inference.settings import CHAIN_COUNT
from betabayes.dag.inference.simulation import Draws


def build_data_frame(steps: Sequence[Step], draws: Draws, draw_count: int) -> Any:
    """Return the first `draw_count` draws of `steps`, with one column per value."""
    with require_extra("mcmc", "A data frame of draws"):
        import pandas

    columns = stack_columns(draws[step.label][:draw_count] for step in steps)
    data_frame = pandas.DataFrame(columns, columns=build_unique_column_names(steps), copy=False)
    data_frame.attrs["nodes"] = [step.label for step in steps]  # dagp_plot groups the columns by these labels
    return data_frame


def build_data_tree(program: Program, groups: Mapping[str, Draws], attributes: Mapping[str, str]) -> Any:
    """Return a tree of the data and of `groups`, whose draws are concatenated chains."""
    with require_extra("mcmc", "A DataTree"):
        import xarray

    axes_by_label = {step.label: step.axes for step in program.steps}
    axes_by_label |= {label: axes for label, (_, axes) in program.covariates.items()}
    for label in axes_by_label:
        if label in ("chain", "draw") or "/" in label:
            raise ValueError(f"node {label!r}: a DataTree allows no '/' in a label, nor 'chain' or 'draw'")

    def build_dataset(arrays: Draws, has_draw_axis: bool, axes_by_label: Mapping[str, AxisTuple]) -> Any:
        variables: dict[str, Any] = {}
        coordinates: dict[str, Any] = {}
        for label, values in arrays.items():
            axes = axes_by_label.get(label, ())
            dims = [
                _build_dimension_name(label, axis_index, axis, axes_by_label)
                for axis_index, axis in enumerate(axes)
            ]
            for dim, axis in zip(dims, axes, strict=True):
                coordinates[dim] = list(axis.levels) if axis.plate else np.arange(1, axis.size + 1)
            if has_draw_axis:
                values, dims = values.reshape(CHAIN_COUNT, -1, *values.shape[1:]), ["chain", "draw", *dims]
                coordinates |= {"chain": np.arange(CHAIN_COUNT), "draw": np.arange(values.shape[1])}
            variables[label] = dims, np.array(values)
        return xarray.Dataset(variables, coordinates, dict(attributes))

    data = {
        name: values.astype(np.promote_types(values.dtype, int))
        for name, values in program.symbols.data.items()
    }
    data_groups = {
        "observed_data": {step.label: data[step.variable] for step in program.steps if step.is_observed},
        "constant_data": {label: data[variable] for label, (variable, _) in program.covariates.items()},
    }
    datasets = {
        name: build_dataset(draws, True, {} if name == "sample_stats" else axes_by_label)
        for name, draws in groups.items()
    }
    datasets |= {name: build_dataset(arrays, False, axes_by_label) for name, arrays in data_groups.items()}
    return xarray.DataTree.from_dict(
        {name: dataset for name, dataset in datasets.items() if dataset.data_vars}
    )


def _build_dimension_name(label: str, axis_index: int, axis: Axis, labels: Iterable[str]) -> str:
    """Return `<plate>_dim` as in causact, because the index node has the plate's label."""
    name = f"{axis.plate}_dim".replace("/", "_") if axis.plate else f"{label}_dim_{axis_index}"
    while name in labels:
        name += "_"
    return name
