"""Profile-likelihood intervals: the range of a quantity over the confidence region of (alpha, beta)."""

from statistics import NormalDist

import numpy as np

from betabayes.analysis.churn.likelihood import MAX_LOGIT, ChurnLikelihood, compute_shapes
from betabayes.analysis.churn.maximum_likelihood import Maximum
from betabayes.analysis.churn.survival import Quantity
from betabayes.core.arrays import iterate_chunks
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray

_POINTS_PER_BRANCH = 200
_SCAN_POINTS = 200
_MAX_DECAY = 1e20


def compute_region_boundary(
    likelihood: ChurnLikelihood, maximum: Maximum, level: float
) -> tuple[FloatArray, FloatArray]:
    """Return alpha and beta along the boundary's low-mean branch, followed by its high-mean branch.

    The coordinate is u = asinh(sqrt(decay * last period)), which is 0 in the geometric limit.
    """
    threshold = maximum.log_likelihood - 0.5 * NormalDist().inv_cdf(0.5 - 0.5 * level) ** 2

    def compute_decay(u: FloatArray) -> FloatArray:
        return np.sinh(u) ** 2 / likelihood.table.last_period

    def compute_residual(logit: FloatArray, decay: FloatArray) -> FloatArray:
        return likelihood.compute_log_likelihood(logit, decay) - threshold

    def compute_profile_residual(u: FloatArray) -> FloatArray:
        decay = compute_decay(u)
        return compute_residual(likelihood.compute_profile(decay).logit, decay)

    decays = np.array([_MAX_DECAY, *maximum.local_maxima])
    max_u, *maxima_u = np.arcsinh(np.sqrt(likelihood.table.last_period * decays))
    grid = np.sort(np.append(np.linspace(0.0, max_u, _SCAN_POINTS), maxima_u))
    residuals = compute_profile_residual(grid)
    inner_indices = np.flatnonzero(residuals >= min(0.0, residuals.max()))[[0, -1]]
    outer_indices = np.clip(np.add(inner_indices, [-1, 1]), 0, len(grid) - 1)
    roots = find_roots(compute_profile_residual, grid[inner_indices], grid[outer_indices], 1e-13)
    low, high = np.where(np.isnan(roots), grid[inner_indices], roots)

    # Equal steps of the angle keep the parameterization smooth where the two branches meet.
    angles = np.linspace(0.0, 0.5 * np.pi, _POINTS_PER_BRANCH)
    decay = compute_decay(low + (high - low) * np.sin(angles) ** 2)
    decay, mode = np.tile([decay, likelihood.compute_profile(decay).logit], 2)
    limit = np.repeat([-MAX_LOGIT, MAX_LOGIT], _POINTS_PER_BRANCH)
    roots = find_roots(lambda logit: compute_residual(logit, decay), mode, limit, 1e-12)
    is_unbounded = compute_residual(limit, decay) >= 0
    return compute_shapes(np.where(is_unbounded, limit, np.where(np.isnan(roots), mode, roots)), decay)


def compute_extrema(
    quantity: Quantity, alpha: FloatArray, beta: FloatArray, periods: FloatArray
) -> FloatArray:
    """Return the minimum and maximum of a positive `quantity` along the boundary, by period."""
    extrema = np.empty((2, len(periods)))
    for rows in iterate_chunks(len(periods), len(alpha)):
        values = np.atleast_2d(quantity(alpha, beta, periods[rows, None]))
        with np.errstate(all="ignore"):
            log_values = np.log(values)
            extrema[:, rows] = np.exp([-_interpolate_maximum(-log_values), _interpolate_maximum(log_values)])
    return extrema


def _interpolate_maximum(values: FloatArray) -> FloatArray:
    """Return each row's maximum, refined by parabolic interpolation unless it is at the end of a branch."""
    rows, max_index = np.arange(len(values)), np.argmax(values, axis=1)
    left, center, right = (values[rows, (max_index + offset) % values.shape[1]] for offset in (-1, 0, 1))
    correction = (right - left) ** 2 / (8.0 * ((center - left) + (center - right)))
    is_interior = (max_index + 1) % _POINTS_PER_BRANCH > 1
    return center + np.where(np.isfinite(correction) & is_interior, correction, 0.0)
