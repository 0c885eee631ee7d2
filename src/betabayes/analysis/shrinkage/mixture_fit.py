"""Approximation of a distribution on (0, 1) by a mixture of a few Betas that matches its quantiles.

A mixture's parameters are a 3 x K array: its components' logit means, log concentrations and log weights.
"""

import numpy as np

from betabayes.analysis.shrinkage.marginal_likelihood import compute_shapes
from betabayes.analysis.shrinkage.prior_grid import PriorGrid
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.distributions.mixture import Mixture
from betabayes.kernels import ufuncs

MAX_COMPONENT_COUNT = 4

_LOG_ODDS = 1.6 * np.sinh(np.linspace(-2.17, 2.17, 21))  # of the matched probabilities, 0.1% to 99.9%
_PROBABILITIES = 1.0 / (1.0 + np.exp(-_LOG_ODDS))
_RESIDUAL_SCALES = (_PROBABILITIES * (1.0 - _PROBABILITIES)) ** 0.25
_TARGET_ERROR = 0.005  # of the scaled log odds: 0.2 points of probability at the median, 0.03 at 2.5%
_MAX_CDF_ERROR = 0.02
_MAX_OMITTED_PROBABILITY = 1e-4
_MAX_ITERATIONS = 30
_DIFFERENCE_STEP = 1e-5
_DAMPING_FACTORS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0])


def fit_mixture(grid: PriorGrid) -> Mixture[float]:
    """Return the mixture with the fewest components that matches the quantiles of the mixture `grid`."""
    if len(grid.probability) == 1:
        return Mixture(Beta(grid.alpha, grid.beta))
    is_reflected = (
        grid.probability @ (grid.alpha / (grid.alpha + grid.beta)) > 0.5
    )  # rates near 1 lose precision
    alpha, beta = (grid.beta, grid.alpha) if is_reflected else (grid.alpha, grid.beta)
    is_significant = grid.probability > _MAX_OMITTED_PROBABILITY / len(alpha)
    grid = PriorGrid(alpha[is_significant], beta[is_significant], grid.probability[is_significant])
    quantiles = grid.compute_quantile(*np.zeros((2, len(_PROBABILITIES))), tail=_PROBABILITIES, upper=False)
    is_usable = (quantiles > 1e-280) & (quantiles < 1.0 - 1e-13)
    if np.count_nonzero(is_usable) < 3:
        raise ValueError("no mixture of Betas matches a distribution with nearly all its mass at 0 and 1")
    problem = _QuantileProblem(quantiles[is_usable], _LOG_ODDS[is_usable], _RESIDUAL_SCALES[is_usable])
    parameters, residuals = problem.minimize(problem.guess_components(1))
    while np.abs(residuals).max() > _TARGET_ERROR and parameters.shape[1] < MAX_COMPONENT_COUNT:
        parameters, residuals = problem.minimize(_split_component(parameters))
    if np.abs(residuals).max() > 10.0 * _TARGET_ERROR and len(residuals) >= 3 * MAX_COMPONENT_COUNT:
        # Splitting fails for distributions that are multimodal or span many orders of magnitude.
        alternative = problem.minimize(problem.guess_components(MAX_COMPONENT_COUNT))
        parameters, residuals = min((parameters, residuals), alternative, key=lambda fit: fit[1] @ fit[1])
    error = float(np.abs(residuals * _RESIDUAL_SCALES[is_usable] ** 3).max())
    if not error <= _MAX_CDF_ERROR:
        raise ValueError(
            f"no mixture of {MAX_COMPONENT_COUNT} Betas matches the distribution; cdfs differ by {error:.2g}"
        )
    logit, log_concentration, log_weight = parameters[:, np.argsort(-parameters[2])]
    shapes = compute_shapes(-logit if is_reflected else logit, np.exp(log_concentration))
    return Mixture(Beta(*shapes), np.exp(log_weight - log_weight.max()))


class _QuantileProblem:
    """Weighted least squares on the log odds of the mixture's cdf at `quantiles`."""

    def __init__(self, quantiles: FloatArray, log_odds: FloatArray, scales: FloatArray) -> None:
        self._quantiles, self._log_odds, self._scales = quantiles, log_odds, scales

    def guess_components(self, count: int) -> FloatArray:
        """Divide the quantiles into `count` ranges of equal probability, and match a Beta to each."""
        masses = self._scales**4 * np.gradient(self._log_odds)
        band_indices = ((np.cumsum(masses) - 0.5 * masses) / masses.sum() * count).astype(int)
        weights = masses * (band_indices == np.c_[:count]) + 1e-300
        total = weights.sum(axis=1)
        mean = weights @ self._quantiles / total
        variance = (weights * (self._quantiles - mean[:, None]) ** 2).sum(axis=1) / total
        concentration = np.clip(mean * (1.0 - mean) / (count * variance + 1e-300) - 1.0, 0.01, 1e30)
        return np.log([mean / (1.0 - mean), concentration, total])

    def minimize(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the parameters and residuals after Levenberg-Marquardt steps from `parameters`."""
        residuals = self._compute_residuals(parameters[None])[0]
        for _ in range(_MAX_ITERATIONS):
            # Each logit is in units of its component's logit sd, so that one damping suits all parameters.
            alpha, beta = compute_shapes(parameters[0], np.exp(parameters[1]))
            units = np.ones_like(parameters)
            units[0] = np.minimum(np.sqrt(1.0 / alpha + 1.0 / beta), 1.0)
            basis = np.eye(parameters.size).reshape(-1, *parameters.shape) * units
            shifted = self._compute_residuals(parameters + _DIFFERENCE_STEP * basis)
            jacobian = (shifted - residuals) / _DIFFERENCE_STEP
            eigenvalues, eigenvectors = np.linalg.eigh(jacobian @ jacobian.T)
            damping = _DAMPING_FACTORS[:, None] * (eigenvalues[-1] + 1e-12)
            steps = -(residuals @ jacobian.T @ eigenvectors / (eigenvalues + damping)) @ eigenvectors.T
            steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1.0)
            candidates = parameters + np.tensordot(steps, basis, 1)
            candidate_residuals = self._compute_residuals(candidates)
            losses, previous_loss = (candidate_residuals**2).sum(axis=1), residuals @ residuals
            best_index = np.argmin(losses)
            if losses[best_index] < previous_loss:
                parameters, residuals = candidates[best_index], candidate_residuals[best_index]
            if losses[best_index] > 0.99 * previous_loss or np.abs(residuals).max() < 0.5 * _TARGET_ERROR:
                break
        return parameters, residuals

    def _compute_residuals(self, candidates: FloatArray) -> FloatArray:
        """Return a row of residuals for each mixture in `candidates`."""
        logit, log_concentration, log_weight = candidates.transpose(1, 0, 2)[..., None]
        alpha, beta = compute_shapes(logit, np.exp(log_concentration))
        weights = np.exp(log_weight)
        cdf = (weights * ufuncs.compute_cdf(alpha, beta, self._quantiles, 0.0, 0.0)).sum(1) / weights.sum(1)
        cdf = np.clip(cdf, 1e-300, 1.0 - 1e-16)
        return self._scales * (np.log(cdf / (1.0 - cdf)) - self._log_odds)


def _split_component(parameters: FloatArray) -> FloatArray:
    """Replace the component that has the largest weight by a narrower one and a wider one."""
    index = np.argmax(parameters[2])
    new_components = parameters[:, index, None] + [[0.0, 0.0], [0.5, -0.8], np.log([0.6, 0.4])]
    return np.column_stack([np.delete(parameters, index, axis=1), new_components])
