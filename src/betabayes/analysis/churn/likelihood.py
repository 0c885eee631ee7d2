"""The shifted beta-geometric likelihood of a life table, whose observed periods may be unevenly spaced.

A customer who has renewed j times churns with odds alpha / (beta + j). The parameters are `logit`, which is
log(alpha / beta), and `decay`, which is 1 / beta, so that those odds are exp(logit) / (1 + decay * j) and the
geometric model is decay = 0. The cumulative hazard H of an interval is the sum of log(1 + odds) over its
renewals. Each customer who survives the interval adds -H to the log-likelihood, and each who churns in it
adds log(1 - exp(-H)). Gauss rules replace the sums over many renewals.
"""

from typing import Any, NamedTuple

import numpy as np

from betabayes.analysis.churn.life_table import LifeTable
from betabayes.core.arrays import iterate_chunks
from betabayes.core.quadrature import compute_octave_rule
from betabayes.core.validation import FloatArray

# Bounds the optimal logit, which is infinite if no customer churns or none renews.
MAX_LOGIT = 80.0
# A beta this large is numerically equivalent to the geometric model.
MAX_BETA = 1e60

_MAX_UNCOMPRESSED_NODES = 32
_MAX_ITERATIONS = 200


class Profile(NamedTuple):
    """The profile likelihood at each decay.

    `logit` is the maximizer, and `logit_slope` its derivative with respect to the decay. `slope` and
    `curvature` are the first and second derivatives of the profile.
    """

    logit: FloatArray
    logit_slope: FloatArray
    slope: FloatArray
    curvature: FloatArray


def compute_shapes(logit: Any, decay: Any) -> tuple[Any, Any]:
    """Return alpha and beta."""
    beta = 1.0 / (decay + 1.0 / MAX_BETA)
    return np.exp(logit) * beta, beta


class ChurnLikelihood:
    """The log-likelihood of `table`.

    The nodes are values of j, in consecutive segments that each sum to a hazard. The first segment is the
    total hazard that customers survived, and the others are the intervals in which customers churned.
    """

    def __init__(self, table: LifeTable) -> None:
        self.table = table
        starts, ends, churned = table.periods[:-1], table.periods[1:], table.churned[1:]
        widths, has_churn = ends - starts, churned > 0
        survivors = np.repeat(table.count_at_risk()[1:] - churned, widths)
        self._survival_rule = _compress_rule(np.arange(float(ends[-1])), survivors)
        is_unit = has_churn & (widths == 1)
        unit_nodes, unit_counts = _compress_rule(starts[is_unit].astype(float), churned[is_unit])
        wide_indices = np.flatnonzero(has_churn & ~is_unit)
        wide_rules = [
            _compress_rule(np.arange(starts[i], ends[i], dtype=float), np.ones(widths[i]))
            for i in wide_indices
        ]
        rules = [self._survival_rule, (unit_nodes, np.ones(len(unit_nodes))), *wide_rules]
        self._nodes, self._weights = (np.concatenate(arrays) for arrays in zip(*rules, strict=True))
        lengths = [len(self._survival_rule[0]), *[1] * len(unit_nodes), *(len(x) for x, _ in wide_rules)]
        self._offsets = np.cumsum([0, *lengths[:-1]])
        self._churn_counts = np.concatenate([unit_counts, churned[wide_indices]])
        self.total_churned, self.total_renewals = float(churned.sum()), float(survivors.sum())

    def compute_log_likelihood(self, logit: FloatArray, decay: FloatArray) -> FloatArray:
        """Return the log-likelihood at each pair of parameters."""
        result = np.empty(len(logit))
        for rows in iterate_chunks(len(logit), len(self._nodes)):
            odds = np.exp(logit[rows, None]) / (1.0 + decay[rows, None] * self._nodes)
            hazards = self._sum_segments(np.log1p(odds))
            result[rows] = np.log(-np.expm1(-hazards[:, 1:])) @ self._churn_counts - hazards[:, 0]
        return result

    def compute_profile(
        self, decay: FloatArray, initial_logit: FloatArray | None = None, tolerance: float = 1e-7
    ) -> Profile:
        """Maximize over the logit by Newton's method. The error is about the square of `tolerance`.

        The iteration is not delegated to `core.root_finding`, because its last evaluation also supplies the
        derivatives of the profile.
        """
        scale = 1.0 / (1.0 + decay[:, None] * self._nodes)
        logit = self._estimate_logit(scale) if initial_logit is None else initial_logit
        low, high = np.full(len(decay), -np.inf), np.full(len(decay), np.inf)
        score_error = 1e-14 * min(self.total_churned, self.total_renewals) + 1e-300
        for _ in range(_MAX_ITERATIONS):
            score, slope, logit_curvature, cross_derivative, curvature = self._compute_derivatives(
                logit, scale
            )
            information = np.maximum(
                -logit_curvature, 0.5 * np.abs(score) + score_error
            )  # limits the step to 2
            next_logit = np.minimum(np.maximum(logit + score / information, -MAX_LOGIT), MAX_LOGIT)
            step = next_logit - logit
            is_active = (np.abs(step) > tolerance) & (np.abs(score) > score_error)
            if not is_active.any():
                logit_slope = cross_derivative / information
                return Profile(
                    next_logit,
                    logit_slope,
                    slope + cross_derivative * step,
                    curvature + cross_derivative * logit_slope,
                )
            low, high = np.where(step > 0, logit, low), np.where(step < 0, logit, high)
            if (out_of_bracket := is_active & ((next_logit <= low) | (next_logit >= high))).any():
                next_logit[out_of_bracket] = 0.5 * (low[out_of_bracket] + high[out_of_bracket])
            logit = np.where(is_active, next_logit, logit)
        raise ArithmeticError(f"the mean churn probability did not converge in {_MAX_ITERATIONS} iterations")

    def _estimate_logit(self, scale: FloatArray) -> FloatArray:
        """Return the log of churns per scaled renewal: the maximizer for unit intervals at decay 0."""
        if not (self.total_churned and self.total_renewals):
            return np.full(len(scale), MAX_LOGIT if self.total_churned else -MAX_LOGIT)
        weights = self._survival_rule[1]
        return np.log(self.total_churned / (scale[:, : len(weights)] @ weights))

    def _compute_derivatives(self, logit: FloatArray, scale: FloatArray) -> FloatArray:
        """Return the derivatives by logit, decay, logit twice, both, and decay twice."""
        odds, shift = np.exp(logit)[:, None] * scale, -self._nodes * scale  # shift is d log(odds) / d decay
        complement = 1.0 / (1.0 + odds)
        probability = odds * complement
        variance = probability * complement
        terms = [
            np.log1p(odds),
            probability,
            probability * shift,
            variance,
            variance * shift,
            (variance + probability) * (shift * shift),
        ]
        sums = self._sum_segments(np.array(terms))
        hazards, derivatives = sums[0, :, 1:], sums[1:, :, 1:]
        survival_odds = np.exp(-hazards) / -np.expm1(-hazards)
        products = derivatives[[0, 0, 1]] * derivatives[[0, 1, 1]]
        derivatives[2:] -= (1.0 + survival_odds) * products
        return (survival_odds * derivatives) @ self._churn_counts - sums[1:, :, 0]

    def _sum_segments(self, terms: FloatArray) -> FloatArray:
        return np.add.reduceat(terms * self._weights, self._offsets, axis=-1)


def _compress_rule(points: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return nodes and weights that give the weighted sum of a smooth function over the sorted `points`."""
    if len(points) <= _MAX_UNCOMPRESSED_NODES:
        return points, weights
    is_kept = weights > 0
    is_kept[0] = True  # a segment cannot be empty
    return compute_octave_rule(points[is_kept], weights[is_kept])
