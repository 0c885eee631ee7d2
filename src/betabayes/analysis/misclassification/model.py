"""The posterior of a true rate, given binomial counts of positive labels from an imperfect judge.

The probability of a positive label is q = rate * sensitivity + (1 - rate) * (1 - specificity).
For large counts, the sensitivity and the specificity are integrated out at each rate, in the coordinates
(q, true positives) of the 2 x 2 table of truth against label. The likelihood then depends on the outer
coordinate alone, however narrow it is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.misclassification.polynomial import build_log_likelihood, is_polynomial_faster
from betabayes.analysis.priors.prior import Prior
from betabayes.core.density_table import LogDensity, tabulate_density
from betabayes.core.logit import compute_log_beta_kernel, compute_logit, split_logit
from betabayes.core.peak_quadrature import integrate_peaks, sum_log_terms
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray
from betabayes.distributions.tabulated import TabulatedRate

_SCAN_RANGE = (-40.0, 40.0)  # of logit(rate)
_SCAN_POINT_COUNT = 81
_SCAN_CUTOFF = 30.0  # log ratio to the maximum
_NEGLIGIBLE_SEGMENT = 38.0  # log ratio to the largest segment of q
_SEGMENT_TOLERANCE = 1e-7  # a segment can have two scales, and the errors from them can cancel in one step
_END_LOGIT = 14.0
_MAX_LOGIT = 200.0
_BISECTION_COUNT = 6  # these narrow the range of a logit to 1.25, from where Newton's method converges
_NEWTON_STEP_COUNT = 4


class _Mode(NamedTuple):
    """At each rate, the mode of q, its complement, its standard deviation and the Laplace log likelihood."""

    positive_rate: FloatArray
    negative_rate: FloatArray
    sd: FloatArray
    log_likelihood: FloatArray


class MisclassificationModel:
    """`sensitivity` and `specificity` are the shapes (alpha, beta) of their Beta distributions."""

    def __init__(
        self,
        positives: float,
        negatives: float,
        sensitivity: tuple[float, float],
        specificity: tuple[float, float],
    ) -> None:
        self.compute_log_likelihood: LogDensity = self.integrate_log_likelihood
        if is_polynomial_faster(positives, negatives):
            counts = int(positives), int(negatives)
            self.compute_log_likelihood = build_log_likelihood(*counts, sensitivity, specificity)
        self._label_shapes = (positives + 1.0, negatives + 1.0)
        # In the order true positives, false negatives, true negatives, false positives.
        self._cell_shapes = np.array([*sensitivity, *specificity])
        self._factor_shapes = (sensitivity, specificity[::-1], self._label_shapes)

    def compute_posterior(self, prior: Prior) -> TabulatedRate:
        def compute_log_prior(logits: FloatArray) -> FloatArray:
            return compute_log_beta_kernel(prior.alpha, prior.beta, *split_logit(logits))

        low, high = _SCAN_RANGE
        while True:  # narrow the scan until it resolves the approximate posterior
            logits, step = np.linspace(low, high, _SCAN_POINT_COUNT, retstep=True)
            values = compute_log_prior(logits) + self._find_mode(*split_logit(logits)).log_likelihood
            significant = logits[values >= values.max() - _SCAN_CUTOFF]
            is_resolved = np.ptp(significant) > 0.2 * (high - low)
            low, high = significant[0] - step, significant[-1] + step
            if is_resolved:
                break
        central = logits[values >= values.max() - 3.0]
        edges = np.array(
            [low, central[0] - 0.5 * step, logits[values.argmax()], central[-1] + 0.5 * step, high]
        )
        table = tabulate_density(lambda t: compute_log_prior(t) + self.compute_log_likelihood(t), edges)
        return TabulatedRate(table, "True rate")

    def _find_mode(self, rate: FloatArray, complement: FloatArray) -> _Mode:
        """Maximize the three Beta kernels subject to the equation for q, by solving for its multiplier."""
        coefficients = (rate, complement, -np.ones(len(rate)))

        def find_factor_modes(log_multiplier: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
            multiplier = np.sinh(log_multiplier)
            return [
                (_solve_tilted_mode(a, b, c * multiplier), _solve_tilted_mode(b, a, -c * multiplier))
                for (a, b), c in zip(self._factor_shapes, coefficients, strict=True)
            ]

        def compute_residual(log_multiplier: FloatArray) -> FloatArray:
            sensitivity, false_positive_rate, label_rate = find_factor_modes(log_multiplier)
            implied = (
                rate * x + complement * y for x, y in zip(sensitivity, false_positive_rate, strict=True)
            )
            return compute_logit(*implied) - compute_logit(*label_rate)

        bound = np.full(len(rate), 45.0)
        modes = find_factor_modes(find_roots(compute_residual, -bound, bound, 1e-8))
        factors = list(zip(self._factor_shapes, modes, strict=True))
        variances = [1.0 / (a / x**2 + b / y**2) for (a, b), (x, y) in factors]
        judge_variance = rate**2 * variances[0] + complement**2 * variances[1]
        log_likelihood = np.sum([compute_log_beta_kernel(*shapes, *mode) for shapes, mode in factors], axis=0)
        log_likelihood += sum(
            0.5 * np.log(v) - np.log(x * y) for v, (x, y) in zip(variances, modes, strict=True)
        )
        total_variance = judge_variance + variances[2]
        sd = np.sqrt(judge_variance * variances[2] / total_variance)
        return _Mode(*modes[2], sd, log_likelihood - 0.5 * np.log(total_variance))

    def integrate_log_likelihood(self, logits: FloatArray) -> FloatArray:
        """Integrate over q in three segments, since the integrand has kinks at q = rate and q = 1 - rate."""
        rate, complement = split_logit(logits)
        mode, minor = self._find_mode(rate, complement), np.minimum(rate, complement)
        gap, zeros = np.maximum(np.abs(np.tanh(0.5 * logits)), 1e-100), np.zeros(len(logits))
        # Each segment's width, and its distances from 0 and from 1, with one row of three per rate.
        widths = np.column_stack([minor, gap, minor]).ravel()
        starts = np.column_stack([zeros, minor, minor + gap])
        starts, remainders = starts.ravel(), starts[:, ::-1].ravel()
        sd = mode.sd.repeat(3)
        margins = np.minimum(sd, 0.5 * widths)
        left = np.clip(mode.positive_rate.repeat(3) - starts, margins, widths - margins)
        right = np.clip(mode.negative_rate.repeat(3) - remainders, margins, widths - margins)
        centers, scales = np.log(left / right), np.minimum(sd / left + sd / right, 1.4)

        def compute_log_integrand(segments: NDArray[np.intp], points: FloatArray) -> FloatArray:
            rows, position = np.divmod(segments, 3)
            left, right = (
                widths[segments] * x for x in split_logit(np.clip(points, -_MAX_LOGIT, _MAX_LOGIT))
            )
            positive, negative = starts[segments] + left, remainders[segments] + right
            above_minor = np.choose(position, [-right, left, gap[rows] + left])
            above_major = np.choose(position, [-right - gap[rows], -right, left])
            is_minor = logits[rows] < 0.0
            above_rate = np.where(is_minor, above_minor, above_major)
            above_complement = np.where(is_minor, above_major, above_minor)
            floors = np.maximum([above_complement, -above_rate, -above_complement, above_rate], 0.0)
            free_mass = np.minimum(minor[rows], np.minimum(positive, negative))
            values = self._integrate_cells(floors, free_mass, rate[rows], complement[rows])
            values += compute_log_beta_kernel(*self._label_shapes, positive, negative)
            return values + np.log(left / positive) + np.log(right / negative) - np.log(widths[segments])

        # A segment without the mode has its mass at one end, so both ends are probed.
        probes = np.column_stack([centers, np.full((len(centers), 2), [-_END_LOGIT, _END_LOGIT])]).ravel()
        estimates = compute_log_integrand(np.arange(len(widths)).repeat(3), probes).reshape(-1, 3, 3).max(2)
        kept = np.flatnonzero(estimates >= estimates.max(1, keepdims=True) - _NEGLIGIBLE_SEGMENT)
        terms = np.full(len(widths), -np.inf)
        terms[kept] = integrate_peaks(
            lambda i, z: compute_log_integrand(kept[i], z), centers[kept], scales[kept], _SEGMENT_TOLERANCE
        )
        return sum_log_terms(terms.reshape(-1, 3))

    def _integrate_cells(
        self, floors: FloatArray, free_mass: FloatArray, rate: FloatArray, complement: FloatArray
    ) -> FloatArray:
        """Return the log density of q. Each cell is its floor plus a share of `free_mass`.

        The correct cells get the share expit(z) and the incorrect ones the rest, so z spans the real line.
        """
        exponents, offsets = self._cell_shapes - 1.0, floors / free_mass
        # Limiting negative exponents keeps the integrand unimodal for the search.
        search_exponents = np.maximum(exponents[:, None], np.where(offsets > 0.0, 0.0, -0.45))
        centers, information = _find_share_mode(search_exponents, offsets)
        log_totals = np.log([rate, rate, complement, complement])
        constants = exponents @ (np.log(free_mass) - log_totals) + np.log(free_mass) - log_totals[1:3].sum(0)

        def compute_log_integrand(rows: NDArray[np.intp], points: FloatArray) -> FloatArray:
            shares = split_logit(np.clip(points, -_MAX_LOGIT, _MAX_LOGIT))
            values = np.log(shares[0] * shares[1]) + constants[rows]
            for cell, exponent in enumerate(exponents):
                values += exponent * np.log(offsets[cell][rows] + shares[cell % 2])
            return values

        return integrate_peaks(compute_log_integrand, centers, information**-0.5)


def _solve_tilted_mode(alpha: float, beta: float, tilt: FloatArray) -> FloatArray:
    """Return the maximizer in (0, 1) of alpha log(x) + beta log(1 - x) - tilt x, a root of a quadratic."""
    total = alpha + beta + tilt
    root = np.sqrt((tilt + beta - alpha) ** 2 + 4.0 * alpha * beta)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(total > 0.0, 2.0 * alpha / (total + root), 0.5 * (total - root) / tilt)


def _find_share_mode(exponents: FloatArray, offsets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the approximate mode in z of the integrand of `_integrate_cells`, and the information there."""

    def compute_derivatives(points: FloatArray) -> tuple[FloatArray, FloatArray]:
        share, rest = split_logit(points)
        ratios = share * rest / (offsets + np.array([share, rest, share, rest]))
        slopes = exponents * ratios
        slope = slopes[0] - slopes[1] + slopes[2] - slopes[3] + rest - share
        return slope, np.maximum((slopes * ratios).sum(0) + share**2 + rest**2, 0.1)

    points, radius = np.zeros(offsets.shape[1]), 40.0
    for _ in range(_BISECTION_COUNT):
        radius *= 0.5
        points += np.copysign(radius, compute_derivatives(points)[0])
    for _ in range(_NEWTON_STEP_COUNT):
        slope, information = compute_derivatives(points)
        points += np.clip(slope / information, -radius, radius)
    return points, information
