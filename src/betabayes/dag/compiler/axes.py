"""Array axes from plates and rows, and the indices that align a parent's axes with its child's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from betabayes.dag.compiler.data import Factor, read_factor
from betabayes.dag.compiler.structure import Node, Plate
from betabayes.reporting.formatting import format_quantity


@dataclass(frozen=True)
class Axis:
    """An array axis over the levels of `plate`, or over rows or vector elements if `plate` is None."""

    size: int
    plate: str | None = None
    named_levels: tuple[str, ...] = field(default=(), compare=False)
    # Level codes keyed by row count, from the plate's data and from a separate index node.
    plate_codes: Mapping[int, np.ndarray] = field(default_factory=dict, compare=False)
    index_codes: Mapping[int, np.ndarray] = field(default_factory=dict, compare=False)

    @property
    def codes(self) -> dict[int, np.ndarray]:
        """The level codes by row count. For equal row counts, `plate_codes` takes precedence."""
        return {**self.index_codes, **self.plate_codes}

    @property
    def levels(self) -> tuple[str, ...]:
        """The level names. Rows and vector elements are numbered from 1, as in R."""
        return self.named_levels or tuple(map(str, range(1, self.size + 1)))

    def __str__(self) -> str:
        if self.plate is None:
            return format_quantity(self.size, "row")
        rows = format_quantity(next(iter(self.codes)), "row")
        return f"plate {self.plate!r} ({format_quantity(self.size, 'level')}, from {rows})"


AxisTuple = tuple[Axis, ...]


def get_shape(axes: AxisTuple) -> tuple[int, ...]:
    return tuple(axis.size for axis in axes)


def describe_axes(axes: AxisTuple) -> str:
    return " and ".join(map(str, axes)) or "one value"


def build_plate_axis(plate: Plate, factor: Factor, index_node: Node | None) -> Axis:
    """Build the axis of `plate`. The row counts of `index_node` and `factor` may differ."""
    axis = Axis(len(factor.levels), plate.label, factor.levels, {len(factor.codes): factor.codes})
    if index_node is None or index_node.data is factor:
        return axis
    codes = find_level_codes(index_node, axis)
    return replace(axis, index_codes={len(codes): codes})


def build_row_axis(row_counts: Mapping[str, int]) -> Axis:
    """Build the row axis of the nodes in `row_counts`. Raise `ValueError` if their counts differ."""
    label_by_count = {count: label for label, count in row_counts.items()}
    if len(label_by_count) > 1:
        description = " and ".join(f"{label!r} has {count:,}" for count, label in label_by_count.items())
        raise ValueError(f"unequal lengths: {description} rows")
    return Axis(next(iter(label_by_count)))


def find_level_codes(index_node: Node, axis: Axis) -> np.ndarray:
    """Return the index into `axis.levels` of each row of `index_node`."""
    factor = index_node.data if isinstance(index_node.data, Factor) else read_factor(index_node.data)
    code_by_level = {level: code for code, level in enumerate(axis.levels)}
    if unknown_levels := [level for level in factor.levels if level not in code_by_level]:
        raise ValueError(f"node {index_node.label!r} is an index, but {unknown_levels[0]!r} is not a level")
    return np.array([code_by_level[level] for level in factor.levels], int)[factor.codes]


def require_sorted_levels(axis: Axis) -> None:
    """Raise `ValueError` if the sorted order of the levels differs from their order of first appearance."""
    for codes in axis.plate_codes.values():
        if (np.diff(np.unique(codes, return_index=True)[1]) < 0).any():
            raise ValueError(
                f"it has one value for each level of {axis}, whose data are not sorted, so the order is"
                " ambiguous; sort them, or give a node's data a value for each of their rows"
            )


def find_alignment_indices(
    axis: Axis, child_axes: AxisTuple, parent_data: np.ndarray | None, has_solid_edge: bool
) -> np.ndarray | None:
    """Return the index along a parent's `axis` for each cell of `child_axes`, or None if undetermined.

    `parent_data` holds the parent's values if it is constant. The result broadcasts to the batch shape.
    """
    if axis in child_axes:
        return _reshape_to_batch(np.arange(axis.size), [axis], child_axes)
    for target in child_axes:
        if axis.plate and not target.plate and (target.size == axis.size or not has_solid_edge):
            if target.size in axis.codes:
                codes = {**axis.plate_codes, **axis.index_codes}[target.size]
                return _reshape_to_batch(codes, [target], child_axes)
            if has_solid_edge:
                require_sorted_levels(axis)
                return _reshape_to_batch(np.arange(axis.size), [target], child_axes)
    for row_count in () if has_solid_edge and axis.plate else axis.codes or [axis.size]:
        plates = [target for target in child_axes if row_count in target.codes]
        # A coarse plate also determines the index of cells that have no rows.
        coarsest_first = sorted(plates, key=lambda plate: plate.size)
        for group in [*([plate] for plate in coarsest_first), *([plates] if len(plates) > 1 else [])]:
            values = axis.codes[row_count] if axis.plate else parent_data
            values = np.arange(row_count) if values is None else values
            rows = _find_representative_rows(group, values)
            if rows is not None:
                return _reshape_to_batch(values[rows] if axis.plate else rows, group, child_axes)
    return None


def _find_representative_rows(plates: Sequence[Axis], values: np.ndarray) -> np.ndarray | None:
    """Return a representative row per cell, or None if a cell is empty or its rows differ in `values`."""
    shape, row_count = get_shape(tuple(plates)), len(values)
    if prod(shape) > row_count:
        return None
    cells = np.ravel_multi_index([plate.codes[row_count] for plate in plates], shape)
    row_indices = np.full(prod(shape), -1)
    row_indices[cells] = np.arange(row_count)
    is_consistent = row_indices.min() >= 0 and np.array_equal(values[row_indices][cells], values)
    return row_indices if is_consistent else None


def _reshape_to_batch(values: np.ndarray, axes: Sequence[Axis], batch_axes: AxisTuple) -> np.ndarray:
    return values.reshape([axis.size if axis in axes else 1 for axis in batch_axes])
