"""Integrals over the real line of many smooth, peaked functions, computed in log space.

The substitution z = center + 3 scale sinh(u) makes exponential tails decay doubly exponentially, so each
halving of the trapezoidal rule's step squares its relative error.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray

# Maps the indices of integrals and points on the line, as flat arrays, to the log of the integrands.
type LogIntegrand = Callable[[NDArray[np.intp], FloatArray], FloatArray]

_MAX_U = 4.05  # covers 86 times the scale on each side
_INITIAL_NODE_COUNT = 19
_MAX_HALVINGS = 8
_MAX_WIDENINGS = 3
_MAX_END_TERM = 19.0  # log ratio to the largest term, within which an end node shows a truncated tail
_NEGLIGIBLE_TERM = 26.0  # log ratio to the largest term of an integral
_NEGLIGIBLE_INTEGRAL = 70.0  # log ratio to the largest integral


def build_sinh_rule(node_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the nodes and the log weights for center 0 and scale 1."""
    u, step = np.linspace(-_MAX_U, _MAX_U, node_count, retstep=True)
    return 3.0 * np.sinh(u), np.log(3.0 * step * np.cosh(u))


def sum_log_terms(terms: FloatArray) -> FloatArray:
    """Return log(sum(exp(`terms`))) along the last axis."""
    peak = np.maximum(terms.max(-1), -1e300)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(terms - peak[..., None]).sum(-1))


def integrate_peaks(
    log_integrand: LogIntegrand, centers: FloatArray, scales: FloatArray, tolerance: float = 2e-5
) -> FloatArray:
    """Return the log of each integral. `centers` and `scales` approximate each integrand's mode and width.

    `tolerance` bounds the relative change in the last halving, so the error is usually its square.
    """

    def evaluate_terms(indices: NDArray[np.intp], offsets: FloatArray, log_weights: FloatArray) -> FloatArray:
        return log_integrand(indices, centers[indices] + scales[indices] * offsets) + log_weights

    active, scales = np.arange(len(centers)), scales.copy()
    terms, pending = np.empty((len(centers), _INITIAL_NODE_COUNT)), active
    for widening in range(_MAX_WIDENINGS + 1):
        scales[pending] *= 3.0 if widening else 1.0
        rule = (np.tile(values, len(pending)) for values in build_sinh_rule(_INITIAL_NODE_COUNT))
        terms[pending] = evaluate_terms(pending.repeat(_INITIAL_NODE_COUNT), *rule).reshape(len(pending), -1)
        pending = np.flatnonzero(np.maximum(terms[:, 0], terms[:, -1]) > terms.max(1) - _MAX_END_TERM)
        if not pending.size:
            break
    results = sum_log_terms(terms)
    for _ in range(_MAX_HALVINGS):
        offsets, log_weights = build_sinh_rule(2 * terms.shape[1] - 1)
        is_significant = terms > terms.max(1, keepdims=True) - _NEGLIGIBLE_TERM
        rows, interval_indices = np.nonzero(is_significant[:, 1:] | is_significant[:, :-1])
        refined, columns = np.full((len(active), len(offsets)), -np.inf), 2 * interval_indices + 1
        refined[:, ::2] = terms - np.log(2.0)
        refined[rows, columns] = evaluate_terms(active[rows], offsets[columns], log_weights[columns])
        totals = sum_log_terms(refined)
        with np.errstate(invalid="ignore"):  # an integral may be 0
            is_active = np.abs(totals - results[active]) > tolerance + 1e-13 * np.abs(totals)
        results[active] = totals
        is_active &= totals > results.max() - _NEGLIGIBLE_INTEGRAL
        active, terms = active[is_active], refined[is_active]
        if not active.size:
            break
    return results + np.log(scales)
