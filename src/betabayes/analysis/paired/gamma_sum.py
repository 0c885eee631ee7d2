"""The upper tail of X = sum(w_j G_j), for independent G_j ~ Gamma(alpha_j) and weights of either sign.

With M(t) = prod((1 - w_j t) ** -alpha_j), P(X > 0) and E[max(X, 0)] are the integrals of M(t) / (2 pi i t**k)
for k = 1 and 2, along any contour that crosses the real axis between 0 and 1 / max(w). Ours starts at the
saddle point and follows the steepest descent in straight segments. The integrand hardly oscillates on it, so
small tails keep their relative accuracy. Arrays have shape (sums, terms).
"""

import numpy as np
from numpy.polynomial.legendre import leggauss

from betabayes.core.arrays import iterate_chunks
from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import FloatArray, Values

_NODES, _NODE_WEIGHTS = leggauss(10)
_NODES, _NODE_WEIGHTS = 0.5 * (_NODES + 1.0), 0.5 * _NODE_WEIGHTS
_MAX_WEIGHT_RATIO = 1e100  # keeps squares finite; the tail is then below 1e-40
_MAX_SEGMENT_COUNT = 1000
_TOLERANCE = 1e-15


def integrate_upper_tail(
    weights: FloatArray, shapes: FloatArray, slopes: FloatArray, order: int = 1
) -> FloatArray:
    """Return P(X > 0) if `order` is 1, or E[max(X, 0)] / max(w) if it is 2, and its derivative.

    The derivative, which is valid for `order` 1, is in the direction `slopes` of `weights`. The result has
    shape (2, sums). A term whose shape is 0 must have weight 0.
    """
    results, max_weights = np.zeros((2, len(weights))), weights.max(1, keepdims=True)
    positive_rows = np.flatnonzero(max_weights > 0)
    for chunk in iterate_chunks(len(positive_rows), weights.shape[1] * len(_NODES), 1 << 16):
        rows = positive_rows[chunk]
        with np.errstate(over="ignore"):
            scaled = np.maximum(weights[rows] / max_weights[rows], -_MAX_WEIGHT_RATIO)
        tail, derivative = _integrate_scaled(scaled, shapes[rows], slopes[rows], order)
        with np.errstate(over="ignore"):
            results[:, rows] = tail, derivative / max_weights[rows, 0]
    return results


def _find_saddle_points(weights: FloatArray, shapes: FloatArray, order: int) -> FloatArray:
    """Return the minimum of M(t) / t**order on (0, 1), to a tenth of its width. max(`weights`) is 1."""

    def probe(t: Values, rows: Values) -> tuple[Values, Values]:
        tilted = weights[rows] / (1.0 - weights[rows] * t[:, None])
        slope = (shapes[rows] * tilted).sum(1) - order / t
        curvature = (shapes[rows] * tilted**2).sum(1) + order / t**2
        # Newton's step for t (1 - t) slope, which has no pole at either end.
        step = -slope / (curvature + slope * (1.0 / t - 1.0 / (1.0 - t)))
        return slope > 0, np.where(slope**2 < 0.01 * curvature, 0.0, step)

    mean, variance = (shapes * weights).sum(1), (shapes * weights**2).sum(1)
    normal_saddle = (np.sqrt(mean**2 + 4 * order * variance) - mean) / (2 * variance)
    return search_bracket(probe, 0.0, 1.0, np.clip(normal_saddle, 1e-9, 0.5))


def _integrate_scaled(weights: FloatArray, shapes: FloatArray, slopes: FloatArray, order: int) -> FloatArray:
    saddle = _find_saddle_points(weights, shapes, order)[:, None]
    scale = np.exp(-(shapes * np.log1p(-weights * saddle)).sum(1)) / saddle[:, 0] ** order
    # With t = saddle + z, the integrand is scale * prod((1 - tilted z) ** -powers); the last factor is 1 / t.
    tilted = np.hstack([weights / (1.0 - weights * saddle), -1.0 / saddle])
    powers = np.hstack([shapes, np.full_like(saddle, order)])
    slope_terms = np.hstack([shapes * slopes / (1.0 - weights * saddle), np.zeros_like(saddle)])
    integrals, z = np.zeros((2, len(weights))), np.zeros(len(weights), complex)
    active = np.arange(len(weights))
    for segment in range(_MAX_SEGMENT_COUNT):
        if not active.size:
            return integrals * scale / np.pi
        step = _choose_steps(tilted[active], powers[active], z[active], is_first=segment == 0)
        nodes = z[active, None] + step[:, None] * _NODES
        x, y = (part[:, :, None] * -tilted[active, None, :] for part in (nodes.real, nodes.imag))
        # The complex log1p of NumPy loses the accuracy that large shapes need.
        log_factors = 0.5 * np.log1p(x * (2.0 + x) + y * y) + 1j * np.arctan2(y, 1.0 + x)
        values = np.exp(-np.einsum("snj,sj->sn", log_factors, powers[active])) * step[:, None]
        log_slopes = (saddle[active] + nodes) * (slope_terms[active, None, :] / (1.0 + x + 1j * y)).sum(2)
        integrals[:, active] += (np.array([values, values * log_slopes]).imag * _NODE_WEIGHTS).sum(2)
        z[active] += step
        active = active[np.abs(values[:, -1]) > _TOLERANCE * integrals[0, active]]
    raise ArithmeticError(
        f"{active.size} contour integrals did not converge in {_MAX_SEGMENT_COUNT} segments"
    )


def _choose_steps(tilted: FloatArray, powers: FloatArray, z: Values, *, is_first: bool) -> Values:
    """Return the next segment from each `z`. Every singularity is real and repels it, so Im(z) increases."""
    inverse_offsets = tilted / (1.0 - tilted * z[:, None])
    inverse_distances, slope = np.abs(inverse_offsets), (powers * inverse_offsets).sum(1)
    # Ten nodes reach 1e-13 within these limits on the nearest singularity, the curvature and the slope.
    limits = [
        inverse_distances.max(1) / 0.6,
        np.sqrt((powers * inverse_distances**2).sum(1)) / 2.0,
        np.abs(slope) / 8.0,
    ]
    return (1j if is_first else -slope.conj() / np.abs(slope)) / np.max(limits, 0)
