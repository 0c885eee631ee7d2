"""The likelihood of beta-binomial regression, and its local maximization by damped Newton steps.

Group i has the prior Beta(mean_i * concentration, (1 - mean_i) * concentration), where link(mean_i) is the
linear predictor. The parameters are the coefficients of an orthogonal basis, then log(concentration).
"""

from math import exp, inf, log
from typing import Literal, NamedTuple

import numpy as np

from betabayes.analysis.shrinkage.marginal_likelihood import MAX_CONCENTRATION
from betabayes.core.arrays import iterate_chunks
from betabayes.core.validation import FloatArray
from betabayes.kernels import likelihood_ufuncs

Link = Literal["logit", "identity"]

# The log(concentration) at which the likelihood is binomial.
BINOMIAL = log(MAX_CONCENTRATION)

_MAX_LOGIT = 250.0  # the square of such a mean does not underflow
_MAX_ITERATIONS = 200
_MAX_HALVINGS = 40
_MAX_PREDICTOR_STEP = 4.0
_MAX_LOG_CONCENTRATION_STEP = 2.0
_QUADRATIC_DECREMENT = 1e-6  # below this, a step's gain may be less than the rounding error of the value
_CHUNK_SIZE = 4096  # the temporary arrays fit in the CPU cache


def compute_means(predictor: FloatArray, link: Link) -> tuple[FloatArray, FloatArray]:
    """Return the prior means and their complements."""
    if link == "identity":
        return predictor, 1.0 - predictor
    odds = np.exp(np.clip(predictor, -_MAX_LOGIT, _MAX_LOGIT))
    complement = 1.0 / (1.0 + odds)
    return odds * complement, complement


class Evaluation(NamedTuple):
    """The objective, its gradient and its negative Hessian at `parameters`."""

    parameters: FloatArray
    value: float
    gradient: FloatArray
    information: FloatArray


class Solution(NamedTuple):
    """The last evaluation of a maximization, and the Newton step from it."""

    point: Evaluation
    step: FloatArray
    status: Literal["converged", "stopped", "failed"]


class RegressionLikelihood:
    """The log-likelihood relative to the saturated model. `basis` has a row per term and a column per group.

    With `penalized`, the objective includes the log prior sum(leverage * log(mean * (1 - mean))) / 2. It is
    proper, is independent of the terms' coding, and is Beta(0.5, 0.5) for each level of a single category.
    """

    def __init__(
        self,
        basis: FloatArray,
        successes: FloatArray,
        failures: FloatArray,
        link: Link,
        *,
        penalized: bool = False,
    ) -> None:
        self.basis, self.link = basis, link
        self.counts = np.array([successes, failures, successes + failures])
        self._pseudocounts = 0.5 * np.einsum("ij,ij->j", basis, basis) / len(successes) if penalized else None

    def compute_means(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        return compute_means(parameters[:-1] @ self.basis, self.link)

    def guess_parameters(self) -> FloatArray:
        """Return the binomial model in which every group has the pooled rate."""
        successes, failures = self.counts[:2].sum(axis=1) + 0.5
        intercept = log(successes / failures) if self.link == "logit" else successes / (successes + failures)
        return np.array([intercept, *np.zeros(len(self.basis) - 1), BINOMIAL])

    def evaluate(self, parameters: FloatArray) -> Evaluation:
        """Return the objective, which is -inf if a mean is outside (0, 1)."""
        size = len(parameters)
        value, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for rows in iterate_chunks(self.basis.shape[1], 1, _CHUNK_SIZE):
            basis = self.basis[:, rows]
            mean, complement = compute_means(parameters[:-1] @ basis, self.link)
            if min(mean.min(), complement.min()) <= 0.0:
                return Evaluation(parameters, -inf, gradient, information)
            terms = self._compute_terms(mean, complement, parameters[-1], rows)
            value += terms.value
            gradient[:-1] += basis @ terms.predictor_gradient
            gradient[-1] += terms.concentration_gradient
            information[:-1, :-1] += (basis * terms.predictor_information) @ basis.T
            information[-1, :-1] += basis @ terms.cross_information
            information[-1, -1] += terms.concentration_information
        information[:-1, -1] = information[-1, :-1]
        return Evaluation(parameters, value, gradient, information)

    def maximize(
        self,
        parameters: FloatArray,
        *,
        bounds: tuple[float, float] | None = None,
        tolerance: float = 1e-13,
    ) -> Solution:
        """Ascend from `parameters` until the Newton decrement is below `tolerance`.

        Without `bounds`, log(concentration) is constant. With them, a step that leaves them stops the ascent.
        """
        point, free_indices = self.evaluate(parameters), slice(None if bounds else -1)
        step = np.zeros(len(parameters))
        for _ in range(_MAX_ITERATIONS if point.value > -inf else 0):
            step[free_indices] = _solve_newton_step(
                point.information[free_indices, free_indices], point.gradient[free_indices]
            )
            decrement = step @ point.gradient
            predictor, change = np.abs(np.array([point.parameters[:-1], step[:-1]]) @ self.basis).max(axis=1)
            if decrement < tolerance or max(change / (predictor + 1e-300), abs(step[-1])) < 1e-13:
                return Solution(point, step, "converged")
            step /= max(
                1.0, change / max(_MAX_PREDICTOR_STEP, predictor), abs(step[-1]) / _MAX_LOG_CONCENTRATION_STEP
            )
            if bounds and not bounds[0] < point.parameters[-1] + step[-1] < bounds[1]:
                return Solution(point, step, "stopped")
            min_value = point.value - (_QUADRATIC_DECREMENT if decrement < _QUADRATIC_DECREMENT else 0.0)
            for _ in range(_MAX_HALVINGS):
                candidate = self.evaluate(point.parameters + step)
                if candidate.value >= min_value - 1e-14 * abs(point.value):
                    break
                step *= 0.5
            else:
                break
            next_decrement = abs(step @ candidate.gradient)
            if decrement < 1e-9 and next_decrement > 0.9 * decrement:  # the gradient is rounding error
                return Solution(candidate, step, "converged")
            point = candidate
        return Solution(point, step, "failed")

    def _compute_terms(
        self, mean: FloatArray, complement: FloatArray, log_concentration: float, rows: slice
    ) -> _Terms:
        counts, concentration = np.ascontiguousarray(self.counts[:, rows]), exp(log_concentration)
        shapes = concentration * np.array([mean, complement, np.ones(len(mean))])
        prior_deviance, data_deviance = likelihood_ufuncs.compute_deviances(*shapes[:2], *counts[:2])
        concentration_gradient = -prior_deviance.sum()
        value = concentration_gradient - data_deviance.sum()
        # For g(z) = log Gamma(z + count) - log Gamma(z), `first` is z g' and `second` is -z^2 g''.
        first = second = counts
        if log_concentration < BINOMIAL:
            first, second, _, correction = likelihood_ufuncs.compute_log_rising_derivatives(shapes, counts)
            concentration_gradient += _combine_terms(correction)
            value += _combine_terms(likelihood_ufuncs.compute_log_rising_term(shapes, counts)[2])
        curvature = second - first
        cross_information = complement * curvature[0] - mean * curvature[1]
        if self._pseudocounts is not None:
            pseudocounts = self._pseudocounts[rows]
            value += pseudocounts @ np.log(mean * complement)
            first, second = first + pseudocounts, second + pseudocounts
        gradient = complement * first[0] - mean * first[1]
        information = complement * complement * second[0] + mean * mean * second[1]
        if self.link == "logit":
            information -= (complement - mean) * gradient
        else:
            slope = 1.0 / (mean * complement)  # of the logit
            gradient, cross_information = slope * gradient, slope * cross_information
            information *= slope * slope
        return _Terms(
            value, gradient, concentration_gradient, information, cross_information, _combine_terms(curvature)
        )


class _Terms(NamedTuple):
    """Derivatives by each group's linear predictor, and by log(concentration)."""

    value: float
    predictor_gradient: FloatArray
    concentration_gradient: float
    predictor_information: FloatArray
    cross_information: FloatArray
    concentration_information: float


def _combine_terms(terms: FloatArray) -> float:
    """Sum the rows for successes and failures, minus the row for trials."""
    return float((terms[0] + terms[1] - terms[2]).sum())


def _solve_newton_step(information: FloatArray, gradient: FloatArray) -> FloatArray:
    """Use the absolute eigenvalues of `information`, so that the step ascends where it is indefinite."""
    scale = 1.0 / np.sqrt(np.abs(np.diag(information)) + 1e-300)
    eigenvalues, eigenvectors = np.linalg.eigh(information * scale * scale[:, None])
    return scale * (
        eigenvectors @ ((scale * gradient) @ eigenvectors / np.maximum(np.abs(eigenvalues), 1e-15))
    )
