"""Evaluate formulas on draws in float64, and again with `SplitArray` for the draws that float64 rounds."""

import ast
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from betabayes.core.arrays import iterate_chunks
from betabayes.dag.compiler.ast_utils import NUMPY_SCOPE, evaluate_expression, find_names
from betabayes.dag.compiler.program import Program, Step, find_ancestors
from betabayes.dag.samplers.split_array import SPLIT_ARRAY_SCOPE, SplitArray, as_split_array

_CHUNK_CELLS = 200_000  # bounds the temporary arrays of SplitArray operations
_MIN_VALUE, _MIN_COMPLEMENT = 1e-100, 1e-8  # below these, products underflow and 1 - x loses half its digits


class Evaluator:
    """The values of a graph's variables, each with `draw_count` draws on its last axis."""

    def __init__(self, program: Program, draw_count: int) -> None:
        self._draw_count = draw_count
        data = {name: values.astype(float)[..., None] for name, values in program.symbols.data.items()}
        self._scope: dict[str, Any] = NUMPY_SCOPE | program.symbols.index_arrays | data
        self._scope["zeros"] = lambda shape: np.zeros((*shape, 1))
        self._steps: dict[str, Step] = {}  # parents first
        self._split_values: dict[str, SplitArray] = {}
        self._rounded_masks: dict[str, np.ndarray] = {}

    def set_values(self, step: Step, values: np.ndarray | SplitArray) -> np.ndarray:
        """Store the draws of `step`, and return them as a NumPy array."""
        if isinstance(values, SplitArray):
            self._split_values[step.variable] = values
            values = values.to_float()
            is_rounded = (values < _MIN_VALUE) | (abs(1 - values) < _MIN_COMPLEMENT)
            self._rounded_masks[step.variable] = is_rounded.reshape(-1, self._draw_count).any(0)
        self._steps[step.variable] = step
        self._scope[step.variable] = values.astype(float, copy=False)
        return values

    def evaluate_condition(self, tree: ast.expr) -> np.ndarray:
        return _evaluate_tree(tree, self._scope)

    def evaluate_formula(self, tree: ast.expr) -> np.ndarray:
        values = _evaluate_tree(tree, self._scope)
        steps = find_ancestors([*self._steps.values()], find_names(tree))
        if not steps or values.shape[-1] != self._draw_count:
            return values
        # Rounding within a formula, as in log(1 - ilogit(40)), gives inf, NaN or 0. A constant 0 is exact.
        is_zero = values == 0
        is_rounded = ~np.isfinite(values) | (is_zero & ~is_zero.all(-1, keepdims=True))
        masks = [self._rounded_masks[step.variable] for step in steps if step.variable in self._rounded_masks]
        indices = np.flatnonzero(np.any([is_rounded.reshape(-1, self._draw_count).any(0), *masks], axis=0))
        if not indices.size:
            return values
        values = values.copy()
        cell_count = max(prod(values.shape[:-1]), *(prod(step.shape) for step in steps))
        for chunk in iterate_chunks(len(indices), cell_count, _CHUNK_CELLS):
            selected = indices[chunk]
            values[..., selected] = self._refine_draws(tree, steps, selected, values[..., selected])
        return values

    def _refine_draws(
        self, tree: ast.expr, steps: list[Step], indices: np.ndarray, float_values: np.ndarray
    ) -> np.ndarray:
        scope = self._scope | SPLIT_ARRAY_SCOPE
        for step in steps:
            if step.formula:
                values = as_split_array(_evaluate_tree(step.formula, scope))
                shape = (*step.shape, len(indices))
                scope[step.variable] = values.map_fields(lambda field: np.broadcast_to(field, shape))  # noqa: B023
            else:
                stored = self._split_values.get(step.variable, self._scope[step.variable])
                scope[step.variable] = as_split_array(stored[..., indices])
        with np.errstate(all="ignore"):
            refined = as_split_array(_evaluate_tree(tree, scope)).to_float()
            # Keep the float64 result where it is accurate, so that max(a, b) still equals a or b.
            is_accurate = np.isnan(refined) | np.isclose(float_values, refined, rtol=1e-13, atol=0)
        return np.where(is_accurate, float_values, refined)


def _evaluate_tree(tree: ast.expr, scope: Mapping[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return evaluate_expression(tree, scope, lambda literal: np.array([literal]))
