"""The posterior of the log odds ratio theta: the conditional likelihood times a normal prior."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss

from betabayes.analysis.strata.likelihood import ConditionalLikelihood
from betabayes.core.errors import Option, OptionError
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray, Values, as_scalar

DEFAULT_EFFECT_SD = 2.5
EFFECT_SD_RANGE = (1e-6, 10.0)
_NEGLIGIBLE_DROP = 36.0  # in log density: a factor of 2e-16
_ROOT_TOLERANCE = 1e-13
_MAX_THETA = 700.0  # exp(theta) is finite
_TAIL_PANEL_COUNT, _GAUSS_NODE_COUNT = 40, 12
_ROWS_PER_CHUNK = 512


def as_effect_sd(effect_sd: object) -> float:
    """Validate the prior sd of the log odds ratio."""
    (minimum, maximum), value = EFFECT_SD_RANGE, as_scalar("effect_sd", effect_sd)
    if not minimum <= value <= maximum:
        raise OptionError(
            Option("effect_sd"),
            f" is the sd of the log odds ratio, and must be from {minimum:g} to {maximum:g}, "
            f"not {value:g}; 0.05 means that most lifts are within 10%",
        )
    return value


def find_crossings(
    function: Callable[[FloatArray], FloatArray], start: FloatArray, sign: Values
) -> FloatArray:
    """Return where `function`, non-negative at `start`, falls to 0 in the direction `sign` (-1 or 1).

    The bracket grows from `start`, since each distant theta costs a panel of the likelihood. The result is
    infinite if the function is positive up to a distance of `_MAX_THETA`.
    """
    near, far, distance = start, start + 0.25 * sign, 0.25
    while (is_inside := function(far) > 0).any() and distance < _MAX_THETA:
        distance *= 2.0
        near, far = np.where(is_inside, far, near), np.where(is_inside, start + distance * sign, far)
    roots = find_roots(function, near, far, _ROOT_TOLERANCE)
    return np.where(is_inside, np.inf * sign, np.where(np.isnan(roots), near, roots))


@dataclass(frozen=True, eq=False)
class PosteriorBatch:
    """The posterior for each row of `likelihood`, under a Normal(0, `effect_sd`) prior. It is log-concave."""

    likelihood: ConditionalLikelihood
    effect_sd: float

    @cached_property
    def rows(self) -> Values:
        return np.arange(self.likelihood.row_count)

    def compute_log_kernel(self, theta: Values, rows: Values = 0) -> FloatArray:
        """Return the log density, relative to that at theta = 0."""
        return self.likelihood.compute_log_ratios(theta, rows) - 0.5 * np.square(theta / self.effect_sd)

    def compute_slope(self, theta: Values, rows: Values = 0) -> FloatArray:
        return self.likelihood.compute_scores(theta, rows) - theta / self.effect_sd**2

    @cached_property
    def modes(self) -> FloatArray:
        origin = np.zeros(len(self.rows))
        sign = np.where(self.compute_slope(origin, self.rows) < 0, -1.0, 1.0)
        return find_crossings(lambda theta: sign * self.compute_slope(theta, self.rows), origin, sign)

    @cached_property
    def peaks(self) -> FloatArray:
        return self.compute_log_kernel(self.modes, self.rows)

    @cached_property
    def support(self) -> FloatArray:
        """The low and high theta, of shape (2, rows), beyond which the density is negligible."""
        rows, sign = np.tile(self.rows, 2), np.repeat([-1.0, 1.0], len(self.rows))

        def compute_residual(theta: FloatArray) -> FloatArray:
            # The square root makes the residual linear for a normal density.
            drop = np.maximum(self.peaks[rows] - self.compute_log_kernel(theta, rows), 0.0)
            return math.sqrt(_NEGLIGIBLE_DROP) - np.sqrt(drop)

        return find_crossings(compute_residual, self.modes[rows], sign).reshape(2, -1)

    def compute_log_bayes_factors(self) -> FloatArray:
        """Return the log of each likelihood ratio's prior mean, by the trapezoid rule."""
        node_count = max(40, math.ceil(60 * self.effect_sd))  # The step is below 0.3 for any likelihood.
        (low, high), sums = self.support, []
        for rows in np.array_split(self.rows, 1 + len(self.rows) // _ROWS_PER_CHUNK):
            theta = np.linspace(low[rows], high[rows], node_count)
            sums.append(np.exp(self.compute_log_kernel(theta, rows) - self.peaks[rows]).sum(0))
        step = (high - low) / (node_count - 1)
        return self.peaks + np.log(np.concatenate(sums) * step / (math.sqrt(2 * math.pi) * self.effect_sd))


class LogOddsPosterior:
    """The distribution functions of theta, for a `likelihood` with one row."""

    def __init__(self, likelihood: ConditionalLikelihood, effect_sd: float) -> None:
        self._batch = batch = PosteriorBatch(likelihood, effect_sd)
        self.mode, self._peak = float(batch.modes[0]), float(batch.peaks[0])
        self._low, self._high = batch.support[:, 0].tolist()
        nodes, weights = leggauss(_GAUSS_NODE_COUNT)
        self._nodes = (
            np.arange(_TAIL_PANEL_COUNT)[:, None] + 0.5 * (nodes + 1.0)
        ).ravel() / _TAIL_PANEL_COUNT
        self._weights = np.tile(0.5 * weights, _TAIL_PANEL_COUNT) / _TAIL_PANEL_COUNT
        self._log_mass = np.logaddexp(*self._integrate_outward(np.full(2, self.mode), np.array([-1.0, 1.0])))

    def compute_tail(self, theta: FloatArray, sign: float) -> FloatArray:
        """Return the probability below (`sign` = -1) or above (`sign` = 1) each element of 1-D `theta`."""
        chunks = np.array_split(np.nan_to_num(theta), 1 + len(theta) // _ROWS_PER_CHUNK)
        tails = np.exp(np.concatenate([self._compute_log_tail(chunk, sign) for chunk in chunks]))
        return np.where(np.isfinite(theta), tails, np.heaviside(-sign * theta, 0.0))

    def find_quantiles(self, p: FloatArray) -> FloatArray:
        """Return the theta below which the probability is each element of 1-D `p`."""
        # Solve in the smaller tail, where the probability has full relative accuracy.
        tails, signs = np.minimum(p, 1.0 - p), np.where(p > 0.5, 1.0, -1.0)
        log_tails, start = np.log(np.where(tails > 0, tails, 0.5)), np.full(len(p), self.mode)
        side = np.where(self._compute_log_tail(start, signs) > log_tails, 1.0, -1.0)
        roots = find_crossings(
            lambda theta: side * (self._compute_log_tail(theta, signs) - log_tails), start, side * signs
        )
        return np.where(tails > 0, roots, np.where(tails == 0, np.inf * signs, np.nan))

    def compute_expectation(self, function: Callable[[FloatArray], FloatArray]) -> float:
        """Return the mean of `function`, which may grow as fast as exp(theta)."""

        def compute_residual(theta: FloatArray) -> FloatArray:
            return self._batch.compute_log_kernel(theta) - self._peak + theta - self.mode + _NEGLIGIBLE_DROP

        high = find_crossings(compute_residual, np.array([self.mode]), 1.0)
        lengths = np.append(self._low, high)[:, None] - self.mode
        theta = (self.mode + lengths * self._nodes).ravel()
        density = np.exp(self._batch.compute_log_kernel(theta) - self._peak)
        return float(np.average(function(theta), weights=(np.abs(lengths) * self._weights).ravel() * density))

    def _compute_log_tail(self, theta: FloatArray, sign: Values) -> FloatArray:
        theta = np.clip(theta, -_MAX_THETA, _MAX_THETA)
        outward = np.where(theta < self.mode, -1.0, 1.0)
        log_tail = np.minimum(self._integrate_outward(theta, outward) - self._log_mass, -1e-3)
        return np.where(outward == sign, log_tail, np.log1p(-np.exp(log_tail)))

    def _integrate_outward(self, theta: FloatArray, sign: FloatArray) -> FloatArray:
        """Return the log mass, relative to the peak, from `theta` away from the mode."""
        # By concavity, the density is negligible after either of these lengths.
        length = np.where(sign > 0, self._high - self.mode, self.mode - self._low)
        length = np.minimum(length, _NEGLIGIBLE_DROP / (np.abs(self._batch.compute_slope(theta)) + 1e-300))
        log_kernel = self._batch.compute_log_kernel(theta[:, None] + (sign * length)[:, None] * self._nodes)
        maximum = log_kernel.max(1)
        return maximum - self._peak + np.log(length * (np.exp(log_kernel - maximum[:, None]) @ self._weights))
