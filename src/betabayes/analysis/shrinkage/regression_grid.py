"""Posteriors under a regression for the prior's mean, with the uncertainty about its parameters.

The concentration is integrated on a grid, with tau = (concentration * average mean * (1 - mean))^(-1/2) ~
HalfNormal(1). At each node, a Laplace approximation gives the variance of a group's linear predictor. The
prior mean is then taken to be the Beta with that curvature on the logit scale, and the group's posterior to
be the Beta with the resulting mean and variance.
"""

from dataclasses import dataclass, replace
from itertools import count
from math import asinh, cosh, inf, isfinite, log, sinh, sqrt
from typing import Any, NamedTuple, override

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.shrinkage.design_matrix import DesignMatrix, Orthogonalization
from betabayes.analysis.shrinkage.posterior_mixtures import PosteriorMixtures
from betabayes.analysis.shrinkage.prior_grid import PriorGrid
from betabayes.analysis.shrinkage.regression_likelihood import Link, RegressionLikelihood, compute_means
from betabayes.analysis.shrinkage.regression_maximum import RegressionMaximum
from betabayes.core.arrays import iterate_chunks
from betabayes.core.validation import FloatArray

_MAX_STEP = 0.25  # in u = asinh(tau * tau_precision)
_STEP_IN_SDS = 1.4  # for a normal density the error is 2 exp(-2 pi^2 / step^2)
_LOG_CUTOFF = 12.0
_MAX_INITIAL_TAU = 3.0
_MAX_REPRESENTATIVE_GROUPS = 200


class RegressionNodes(NamedTuple):
    """The regression's parameters. Each array has one element per concentration, on its first axis."""

    concentration: FloatArray
    coefficients: FloatArray
    covariance: FloatArray


@dataclass(frozen=True, eq=False)
class RegressionGrid(PosteriorMixtures):
    """A group is given by its successes, its failures and its row index in `design`."""

    design: DesignMatrix
    orthogonalization: Orthogonalization
    link: Link
    nodes: RegressionNodes
    probability: FloatArray

    @override
    def compute_components(self, *groups: Any) -> tuple[FloatArray, FloatArray]:
        successes, failures, rows = groups
        basis, concentration = self.compute_basis(rows), self.nodes.concentration[:, None]
        mean, complement = compute_means(self.nodes.coefficients @ basis, self.link)
        # 1 / (alpha + beta) of the distribution of the prior mean.
        dispersion = np.array(
            [np.einsum("ij,ij->j", matrix @ basis, basis) for matrix in self.nodes.covariance]
        )
        dispersion *= mean * complement if self.link == "logit" else 1.0 / (mean * complement)
        alpha, beta = mean * concentration + successes, complement * concentration + failures
        # The variance of the posterior mean that is due to the prior mean, over its maximum.
        ratio = concentration**2 * mean * complement / (alpha * beta) * dispersion / (1.0 + dispersion)
        ratio = np.minimum(ratio, 1.0 - 1e-9)
        scale = (1.0 - ratio) / (1.0 + ratio * (alpha + beta))
        return (scale * alpha).T, (scale * beta).T

    def compute_basis(self, rows: Any) -> FloatArray:
        return self.orthogonalization.compute_basis(self.design.values[rows])

    def compute_modal_means(self, rows: Any) -> tuple[FloatArray, FloatArray]:
        """Return the prior means of `rows` at the most probable node, and their complements."""
        coefficients = self.nodes.coefficients[np.argmax(self.probability)]
        return compute_means(coefficients @ self.compute_basis(rows), self.link)

    def has_valid_means(self) -> bool:
        """Return whether every prior mean is in (0, 1), which the identity link does not ensure."""
        chunks = iterate_chunks(len(self.design.values), len(self.probability))
        predictors = (self.nodes.coefficients @ self.compute_basis(rows) for rows in chunks)
        return self.link == "logit" or all(values.min() > 0 and values.max() < 1 for values in predictors)

    def replace_values(self, values: FloatArray) -> RegressionGrid:
        """Return the same model for groups whose design matrix is `values`."""
        return replace(self, design=replace(self.design, values=values))

    def build_marginal_grid(self, rows: NDArray[np.intp]) -> PriorGrid:
        """Return the distribution of the rate of a new group whose covariates are drawn from `rows`."""
        if len(rows) > _MAX_REPRESENTATIVE_GROUPS:
            ranks = (np.arange(_MAX_REPRESENTATIVE_GROUPS) + 0.5) * (len(rows) / _MAX_REPRESENTATIVE_GROUPS)
            rows = rows[np.argsort(self.compute_modal_means(rows)[0], kind="stable")[ranks.astype(int)]]
        alpha, beta = self.compute_components(0.0, 0.0, rows)
        return PriorGrid(alpha.ravel(), beta.ravel(), np.tile(self.probability / len(rows), len(rows)))


def fix_regression_parameters(maximum: RegressionMaximum) -> tuple[RegressionNodes, FloatArray]:
    """Return the single node at `maximum`, without uncertainty, and its probability."""
    coefficients = maximum.parameters[:-1]
    covariance = np.zeros((1, len(coefficients), len(coefficients)))
    return RegressionNodes(np.array([maximum.concentration]), coefficients[None], covariance), np.ones(1)


def integrate_regression_parameters(
    posterior: RegressionLikelihood, maximum: RegressionMaximum
) -> tuple[RegressionNodes, FloatArray]:
    """Return nodes and their probabilities, stepping outward from `maximum`. `posterior` is penalized."""
    initial, has_maximum = maximum.parameters, maximum.status == "ok"
    if not has_maximum:
        initial = posterior.maximize(posterior.guess_parameters(), tolerance=1e-4).point.parameters
    variance = float(np.prod(posterior.compute_means(initial), axis=0).mean())
    tau_precision = sqrt(posterior.counts[2].sum() * variance + 2.0)
    step, initial_u = _MAX_STEP, 0.0 if maximum.concentration == inf else asinh(tau_precision)
    if has_maximum:
        initial_u = asinh(tau_precision * min(1.0 / sqrt(maximum.concentration * variance), _MAX_INITIAL_TAU))
        step = min(step, _STEP_IN_SDS * 0.5 * sqrt(maximum.covariance[-1, -1]))

    nodes, log_masses, initial_index = [], [], int(initial_u / step)
    for indices in (count(initial_index), range(initial_index - 1, -1, -1)):
        coefficients = initial[:-1]
        for index in indices:
            u = (index + 0.5) * step
            tau = sinh(u) / tau_precision
            concentration = 1.0 / (tau * tau * variance)
            solution = posterior.maximize(np.append(coefficients, log(concentration)), tolerance=1e-5)
            coefficients = (solution.point.parameters + solution.step)[:-1]
            eigenvalues, eigenvectors = np.linalg.eigh(solution.point.information[:-1, :-1])
            if solution.status == "failed" or eigenvalues[0] <= 0 or not isfinite(solution.point.value):
                raise ValueError("the regression did not converge; remove extreme values or a covariate")
            nodes.append((concentration, coefficients, (eigenvectors / eigenvalues) @ eigenvectors.T))
            log_prior = log(cosh(u)) - 0.5 * tau * tau
            log_masses.append(solution.point.value - 0.5 * np.log(eigenvalues).sum() + log_prior)
            if log_masses[-1] < max(log_masses) - _LOG_CUTOFF:
                break
    masses = np.exp(np.array(log_masses) - max(log_masses))
    is_significant = masses > np.exp(-_LOG_CUTOFF)
    arrays = (np.array(values)[is_significant] for values in zip(*nodes, strict=True))
    return RegressionNodes(*arrays), masses[is_significant] / masses[is_significant].sum()
