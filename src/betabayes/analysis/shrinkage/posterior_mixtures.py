"""Moments, probabilities and quantiles of posteriors that are Beta mixtures with shared weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from betabayes.core.arrays import iterate_chunks
from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import FloatArray
from betabayes.kernels import ufuncs

_CACHE_CHUNK_CELLS = 32_768  # fits in the CPU cache
_KERNEL_CHUNK_CELLS = 2_500_000  # exceeds the size at which `avoid_compilation` permits compilation
_MIN_RATE = 1e-300
_HALLEY_TOLERANCE = 2e-4  # the final step cubes a residual of this size


class PosteriorMixtures(ABC):
    """Maps groups to their posteriors. `probability` has the weight of each component.

    `groups` are arrays with one element per group: successes, failures and any that a subclass requires.
    """

    probability: FloatArray

    @abstractmethod
    def compute_components(self, *groups: Any) -> tuple[FloatArray, FloatArray]:
        """Return alpha and beta, with a row per group and a column per component."""

    def map_groups(self, function: Callable[..., Any], *groups: Any) -> FloatArray:
        """Evaluate `function`, a method of this object. A subclass may interpolate it."""
        return np.asarray(function(*groups))

    def compute_moments(self, *groups: Any) -> tuple[FloatArray, FloatArray]:
        """Return each group's posterior mean and standard deviation."""
        means, variances = np.empty((2, len(groups[0])))
        for rows in iterate_chunks(len(means), len(self.probability), _CACHE_CHUNK_CELLS):
            alpha, beta = (shapes.T for shapes in self.compute_components(*_take_rows(groups, rows)))
            concentration = alpha + beta
            mean, complement = alpha / concentration, beta / concentration
            means[rows] = self._average_components(mean.T)
            # Equals mean - means[rows], without cancellation near 0 or 1.
            deviation = mean * self._average_components(complement.T) - complement * means[rows]
            second_moment = mean * complement / (concentration + 1.0) + deviation * deviation
            variances[rows] = self._average_components(second_moment.T)
        return np.minimum(means, 1.0), np.sqrt(variances)

    def average_probability(
        self, function: Callable[..., Any], *groups: Any, arguments: tuple[Any, ...] = ()
    ) -> FloatArray:
        """Average the probability `function(alpha, beta, *arguments)` over each group's components."""
        result = np.empty(len(groups[0]))
        for rows in iterate_chunks(len(groups[0]), len(self.probability), _KERNEL_CHUNK_CELLS):
            chunk_arguments = (value[rows, None] if np.ndim(value) else value for value in arguments)
            alpha, beta = self.compute_components(*_take_rows(groups, rows))
            result[rows] = self._average_components(function(alpha, beta, *chunk_arguments))
        return np.minimum(result, 1.0)

    def compute_quantile(self, *groups: Any, tail: Any, upper: bool) -> FloatArray:
        """Return the rate with probability `tail` below it, or above it if `upper`. `tail` is broadcast."""
        tail, result = np.broadcast_to(tail, len(groups[0])), np.empty(len(groups[0]))
        for rows in iterate_chunks(len(result), len(self.probability), _KERNEL_CHUNK_CELLS):
            chunk, tails = _take_rows(groups, rows), tail[rows]
            if len(self.probability) == 1 or tails[0] in (0.0, 1.0):
                alpha, beta = (shapes[:, 0] for shapes in self.compute_components(*chunk))
                result[rows] = ufuncs.compute_ppf(alpha, beta, tails, float(upper), 0.0)
            elif tails.min() > 0.5:
                result[rows] = self._solve_quantile(*chunk, tail=1.0 - tails, upper=not upper)
            else:
                result[rows] = self._solve_quantile(*chunk, tail=tails, upper=upper)
        return result

    def approximate_quantile(self, *groups: Any, tail: Any, upper: bool = False) -> FloatArray:
        """Return the quantile of the Beta with the same mean and variance."""
        mean, sd = self.compute_moments(*groups)
        complement = np.maximum(1.0 - mean, 1e-16)
        concentration = np.maximum(mean * complement / (sd * sd) - 1.0, 1e-3)
        return ufuncs.compute_ppf(mean * concentration, complement * concentration, tail, float(upper), 0.0)

    def _solve_quantile(self, *groups: Any, tail: Any, upper: bool) -> FloatArray:
        """Apply Halley's method to the log tail probability as a function of the logit."""
        initial = np.clip(self.approximate_quantile(*groups, tail=tail, upper=upper), 1e-200, 1.0 - 1e-15)
        sign, final_steps = -1.0 if upper else 1.0, np.zeros(len(initial))

        def compute_step(x: FloatArray, indices: Any) -> tuple[Any, FloatArray]:
            alpha, beta = self.compute_components(*_take_rows(groups, indices))
            x_column = x[:, None]
            mass = self._average_components(ufuncs.compute_cdf(alpha, beta, x_column, float(upper), 0.0))
            densities = ufuncs.compute_pdf(alpha, beta, x_column, 0.0) * (x_column * (1.0 - x_column))
            density = self._average_components(densities)
            slope, residual = sign * density / mass, np.log(mass / tail[indices])
            log_slopes = alpha * (1.0 - x_column) - beta * x_column
            curvature = self._average_components(densities * log_slopes) / density - slope
            newton_step = -residual / slope
            odds_change = np.expm1(newton_step / np.clip(1.0 + 0.5 * curvature * newton_step, 0.5, 2.0))
            step = x * (1.0 - x) * odds_change / (1.0 + x * odds_change)
            converged = np.maximum(np.abs(residual), np.abs(curvature * newton_step)) < _HALLEY_TOLERANCE
            final_steps[indices] = np.where(converged, step, 0.0)  # applied without another evaluation
            return sign * residual > 0, np.where(converged, 0.0, step)

        roots = search_bracket(compute_step, _MIN_RATE, 1.0, initial) + final_steps
        return np.where(roots < 2.0 * _MIN_RATE, 0.0, roots)

    def _average_components(self, values: FloatArray) -> FloatArray:
        return np.einsum("ij,j->i", values, self.probability)


def _take_rows(groups: tuple[Any, ...], rows: Any) -> list[Any]:
    return [values[rows] for values in groups]
