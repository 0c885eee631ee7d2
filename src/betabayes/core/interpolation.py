"""Chebyshev interpolation of an expensive, smooth function of successes and failures over many groups."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from betabayes.core.arrays import iterate_chunks
from betabayes.core.labels import invert_permutation
from betabayes.core.validation import FloatArray

# Maps successes and failures to positive values. The last axis of the result indexes the groups.
type CountFunction = Callable[[FloatArray, FloatArray], Any]

_DEGREE = 11
_NODES = chebpts1(_DEGREE + 1)
_INVERSE_VANDERMONDE = np.linalg.inv(chebvander(_NODES, _DEGREE))
_MIN_GROUP_COUNT = 2000  # below this, evaluating the nodes of a fit that fails is a significant overhead
_TOLERANCE = 1e-9  # relative to the range of the log values
_CHUNK_SIZE = 1_000_000
_MAX_LINE_COUNT = 64
_LINE_OVERHEAD = 30_000  # the time to fit one line, in evaluations of a component
_MIN_LINE_GROUP_COUNT = 4 * len(_NODES)


def interpolate_counts(
    function: CountFunction,
    successes: FloatArray,
    failures: FloatArray,
    min_shapes: tuple[float, float],
    cost: int,
) -> FloatArray:
    """Evaluate `function` by Chebyshev series on rectangles that are bisected until the series converge.

    Nodes can have negative counts, so `function` must be smooth for successes above `-min_shapes[0]` and
    failures above `-min_shapes[1]`. `cost` is the number of mixture components that it evaluates per group.
    """
    max_line_count = min(
        _MAX_LINE_COUNT, len(successes) // max(_MIN_LINE_GROUP_COUNT, _LINE_OVERHEAD // cost)
    )
    if max_line_count >= 2:
        # With rare events, a rectangle would extend to negative counts, but few lines hold all the groups.
        if _has_few_values(successes, max_line_count):
            return _interpolate_lines(function, successes, failures)
        if _has_few_values(failures, max_line_count):
            return _interpolate_lines(lambda x, y: function(y, x), failures, successes)
    if len(successes) < _MIN_GROUP_COUNT:
        return np.asarray(function(successes, failures))
    chunks = iterate_chunks(len(successes), 1, _CHUNK_SIZE)
    return np.concatenate(
        [
            _interpolate_rectangle(function, successes[rows], failures[rows], min_shapes, cost)
            for rows in chunks
        ],
        -1,
    )


def _has_few_values(counts: FloatArray, max_range: int) -> bool:
    """Return whether `counts` are integers whose range is below `max_range`."""
    return bool(np.ptp(counts) < max_range and not (counts % 1).any())


def _interpolate_lines(function: CountFunction, rare_counts: FloatArray, counts: FloatArray) -> FloatArray:
    """Interpolate in log1p(`counts`), separately for each value of `rare_counts`."""
    order = np.lexsort((counts, rare_counts))
    segments = np.split(order, np.flatnonzero(np.diff(rare_counts[order])) + 1)
    finished_indices, finished_values, direct_indices = [], [], []
    while segments:
        indices = segments.pop()
        x = np.log1p(counts[indices])
        center, radius = 0.5 * (x[-1] + x[0]), 0.5 * (x[-1] - x[0])
        if len(indices) < _MIN_LINE_GROUP_COUNT or radius < 1e-9:
            direct_indices.append(indices)
            continue
        node_counts = np.expm1(center + radius * _NODES)
        values = np.asarray(function(np.full(len(_NODES), rare_counts[indices[0]]), node_counts))
        with np.errstate(all="ignore"):
            log_values = np.log(values)
            coefficients = log_values @ _INVERSE_VANDERMONDE.T
            converged = np.all(np.abs(coefficients[..., -2:]) <= _compute_tolerance(log_values)[..., None])
        if not values.any():  # underflow
            finished_values.append(np.zeros((*values.shape[:-1], len(indices))))
        elif converged:
            finished_values.append(np.exp(coefficients @ chebvander((x - center) / radius, _DEGREE).T))
        else:
            segments += np.split(indices, [np.searchsorted(x, center)])
            continue
        finished_indices.append(indices)
    if direct_indices:
        finished_indices.append(np.concatenate(direct_indices))
        finished_values.append(
            np.asarray(function(rare_counts[finished_indices[-1]], counts[finished_indices[-1]]))
        )
    return np.concatenate(finished_values, -1)[..., invert_permutation(np.concatenate(finished_indices))]


def _interpolate_rectangle(
    function: CountFunction,
    successes: FloatArray,
    failures: FloatArray,
    min_shapes: tuple[float, float],
    cost: int,
) -> FloatArray:
    """Interpolate on the bounding rectangle of (trials, successes - pooled_rate * trials)."""
    trials = successes + failures
    pooled_rate = successes.sum() / max(trials.sum(), 1.0)
    points = np.array([trials, successes - pooled_rate * trials])
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    center, radius = 0.5 * (high + low), np.maximum(0.5 * (high - low), 1e-9)
    points = (points - center) / radius
    node_trials, node_residuals = map(np.ravel, np.meshgrid(*(center + radius * _NODES), indexing="ij"))
    node_successes = pooled_rate * node_trials + node_residuals
    node_failures = (1.0 - pooled_rate) * node_trials - node_residuals
    split_axis = np.argmax(radius)
    if node_successes.min() > -0.5 * min_shapes[0] and node_failures.min() > -0.5 * min_shapes[1]:
        coefficients, axis_errors = _fit_series(np.asarray(function(node_successes, node_failures)))
        if np.all(axis_errors <= 1.0):
            chunks = iterate_chunks(len(trials), 64)
            return np.concatenate([_evaluate_series(coefficients, *points[:, rows]) for rows in chunks], -1)
        split_axis = np.argmax(axis_errors)
    is_lower = points[split_axis] < 0.0
    if is_lower.all() or not is_lower.any():
        return np.asarray(function(successes, failures))
    halves = [
        interpolate_counts(function, successes[mask], failures[mask], min_shapes, cost)
        for mask in (is_lower, ~is_lower)
    ]
    values = np.empty((*halves[0].shape[:-1], len(trials)))
    values[..., is_lower], values[..., ~is_lower] = halves
    return values


def _fit_series(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients of log(`values`), and each axis's truncation error over the tolerance."""
    with np.errstate(all="ignore"):
        log_values, inverse = np.log(values), _INVERSE_VANDERMONDE
        coefficients = inverse @ log_values.reshape(*values.shape[:-1], len(_NODES), -1) @ inverse.T
        magnitudes = np.abs(coefficients) / _compute_tolerance(log_values)[..., None, None]
    return coefficients, np.array([magnitudes[..., -2:, :].max(), magnitudes[..., -2:].max()])


def _compute_tolerance(log_values: FloatArray) -> FloatArray:
    return _TOLERANCE * np.ptp(log_values, axis=-1) + 4e-15 * (1.0 + np.abs(log_values).max(axis=-1))


def _evaluate_series(coefficients: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    x_coefficients = np.einsum("...ij,jn->...in", coefficients, chebvander(y, _DEGREE).T)
    return np.exp(np.einsum("...in,in->...n", x_coefficients, chebvander(x, _DEGREE).T))
