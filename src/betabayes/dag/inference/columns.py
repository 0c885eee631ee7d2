"""Draws as a table with one named column per node value."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from betabayes.dag.compiler.program import Step


def build_column_names(step: Step) -> list[str]:
    """Return `theta`, or `theta_Kia` and so on for each level, in the order of the flattened array."""
    return ["_".join(parts) for parts in product([step.label], *(axis.levels for axis in step.axes))]


def build_unique_column_names(steps: Iterable[Step]) -> list[str]:
    """Return the column names of all `steps`. Raise `ValueError` if two are equal."""
    label_by_column: dict[str, str] = {}
    for step in steps:
        for name in build_column_names(step):
            if name in label_by_column:
                raise ValueError(
                    f"node {step.label!r}: it and {label_by_column[name]!r} would both have a column"
                    f" {name!r}; rename a node or a level"
                )
            label_by_column[name] = step.label
    return list(label_by_column)


def stack_columns(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Flatten each of `arrays` after its first axis, and concatenate the resulting columns."""
    return np.concatenate([values.reshape(len(values), -1) for values in arrays], axis=1)
