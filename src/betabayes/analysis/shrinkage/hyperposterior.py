"""Quadrature for the posterior of the shared prior's parameters, under a hyperprior.

The grid has one row per value of the hyperprior's tau, at equal steps of u = asinh(tau * tau_precision). The
integrand is even in u, so the midpoint rule converges exponentially and the heavy tail in the concentration
is not truncated. Each row has equally spaced logits.
"""

from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np

from betabayes.analysis.shrinkage.hyperpriors import Hyperprior
from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood, compute_shapes
from betabayes.analysis.shrinkage.maximum_likelihood import Maximum
from betabayes.analysis.shrinkage.prior_grid import PriorGrid
from betabayes.core.quadrature import compute_gauss_rule
from betabayes.core.validation import FloatArray
from betabayes.kernels import ufuncs

type _Rule = tuple[FloatArray, FloatArray]  # nodes and weights

_LOG_CUTOFF = 23.0  # points whose log probability is this far below the maximum are omitted
_STEP = 0.9  # in standard deviations; for a normal density the error is 2 exp(-2 pi^2 / step^2)
_TOLERANCE = 1e-8  # for probabilities, and for moments in standard deviations
_RESOLUTIONS = tuple(1.3**exponent for exponent in range(10))
_REDUCED_ROW_COUNTS = (2, 3, 4, 6, 8, 11, 15, 20)
_MAX_GROUPS_WITHOUT_REDUCTION = 100
_SCAN_POINTS = 48
_TAIL_LOGIT = 2.0  # a rare event's variance can be dominated by improbable means near this logit
_TEST_PROBABILITIES = np.array([[0.005], [0.3], [0.995]])


class _Rows(NamedTuple):
    """The Laplace approximation of each row. `concentration` and `log_density` are at the logit `mode`."""

    u: FloatArray
    tau: FloatArray
    concentration: FloatArray
    mode: FloatArray
    information: FloatArray
    log_density: FloatArray
    log_mass: FloatArray


def integrate_hyperposterior(
    likelihood: MarginalLikelihood,
    hyperprior: Hyperprior,
    maximum: Maximum,
    successes: FloatArray,
    failures: FloatArray,
) -> PriorGrid:
    """Return a grid whose posteriors for `successes` and `failures` agree with those of a finer grid.

    `maximum` locates the likelihood's local maxima, which may be narrower than a scan step.
    """
    builder = _GridBuilder(likelihood, hyperprior, maximum)
    test_counts = _select_test_counts(likelihood, successes, failures)
    grid, _ = builder.build_grid(_RESOLUTIONS[0])
    test_rates = grid.approximate_quantile(*test_counts, tail=_TEST_PROBABILITIES)

    def compute_statistics(candidate: PriorGrid) -> tuple[FloatArray, ...]:
        tiled_counts = (np.tile(counts, len(test_rates)) for counts in test_counts)
        cdf = candidate.average_probability(
            ufuncs.compute_cdf, *tiled_counts, arguments=(test_rates.ravel(), 0.0, 0.0)
        )
        return *candidate.compute_moments(*test_counts), cdf

    statistics = compute_statistics(grid)
    for resolution in _RESOLUTIONS[1:]:
        finer_grid, row_rule = builder.build_grid(resolution)
        expected = compute_statistics(finer_grid)
        if _are_statistics_close(statistics, expected, builder.rounding_error):
            break
        grid, statistics = finer_grid, expected
    else:
        raise ValueError("the grid over priors did not converge for these counts; use the method 'fixed'")
    if len(successes) > _MAX_GROUPS_WITHOUT_REDUCTION:
        for row_count in (count for count in _REDUCED_ROW_COUNTS if count < 0.6 * len(row_rule[0])):
            # The integrand is even in u, so a rule in u^2 needs fewer nodes near 0.
            u_squared, masses = compute_gauss_rule(row_rule[0] ** 2, row_rule[1], row_count)
            reduced_grid = builder.build_reduced_grid(np.sqrt(u_squared), masses, resolution)
            if _are_statistics_close(compute_statistics(reduced_grid), expected, builder.rounding_error):
                return min(reduced_grid, grid, key=lambda candidate: len(candidate.alpha))
    return grid


class _GridBuilder:
    """Finds the range and step of u, and builds grids over that range."""

    def __init__(self, likelihood: MarginalLikelihood, hyperprior: Hyperprior, maximum: Maximum) -> None:
        self._likelihood, self._hyperprior = likelihood, hyperprior
        maxima_tau = hyperprior.compute_tau(np.array(maximum.local_logits), np.array(maximum.local_maxima))
        maxima_u = np.arcsinh(maxima_tau * hyperprior.tau_precision)
        self._low, self._high = 0.0, float(np.arcsinh(hyperprior.max_tau * hyperprior.tau_precision))
        while True:  # narrow the range until the rows above the cutoff span half of it
            spacing = (self._high - self._low) / _SCAN_POINTS
            rows = self._build_rows(np.append(self._low + spacing * np.arange(0.5, _SCAN_POINTS), maxima_u))
            significant_u = rows.u[self._compute_log_importance(rows) > -_LOG_CUTOFF]
            self._low, self._high = max(0.0, significant_u.min() - spacing), significant_u.max() + spacing
            if self._high - self._low > 0.5 * spacing * _SCAN_POINTS:
                break
        log_mass, max_index = rows.log_mass[:_SCAN_POINTS], np.argmax(rows.log_mass)
        curvature = -np.diff(log_mass, 2)[log_mass[1:-1] > log_mass.max() - 5.0].min(initial=0.0) / spacing**2
        self._step = _STEP / sqrt(curvature + 20.0)
        self.rounding_error = likelihood.estimate_rounding_error(
            rows.mode[max_index], rows.concentration[max_index]
        )

    def build_grid(self, resolution: float) -> tuple[PriorGrid, _Rule]:
        """Return the grid, and the u and unnormalized probability of each row."""
        step = self._step / resolution
        rows = self._build_rows(step * (np.arange(self._low // step, self._high / step) + 0.5))
        log_importance = self._compute_log_importance(rows)
        is_significant = log_importance > -_LOG_CUTOFF
        rows = _Rows(*(values[is_significant] for values in rows))
        rules = self._build_logit_rules(rows, log_importance[is_significant], resolution)
        masses = np.exp(rows.log_density - rows.log_density.max()) * [weights.sum() for _, weights in rules]
        return self._combine_rows(rows, rules, masses), (rows.u, masses)

    def build_reduced_grid(self, u: FloatArray, masses: FloatArray, resolution: float) -> PriorGrid:
        """Return the grid whose rows are at `u`, with probabilities proportional to `masses`."""
        rows = self._build_rows(u)
        log_importance = np.log(np.maximum(masses / masses.max(), 1e-8))
        return self._combine_rows(rows, self._build_logit_rules(rows, log_importance, resolution), masses)

    def _build_rows(self, u: FloatArray) -> _Rows:
        tau = np.sinh(u) / self._hyperprior.tau_precision
        mode, information = self._hyperprior.find_modes(tau)
        concentration = self._hyperprior.compute_concentration(mode, tau)
        log_density = self._compute_log_density(mode, tau) + np.log(np.cosh(u))
        log_mass = log_density - 0.5 * np.log(information)
        return _Rows(u, tau, concentration, mode, information, log_density, log_mass)

    def _compute_log_density(self, logit: FloatArray, tau: FloatArray) -> FloatArray:
        concentration = self._hyperprior.compute_concentration(logit, tau)
        log_likelihood = self._likelihood.compute_log_likelihood(logit, concentration)
        return log_likelihood + self._hyperprior.compute_log_density(logit, tau)

    def _compute_log_variance(self, rows: _Rows, logit: FloatArray, center: FloatArray) -> FloatArray:
        """Return the log mean squared distance of a new group's rate at `logit` from expit(`center`)."""
        (mean, complement), (center_mean, center_complement) = (
            compute_shapes(x, 1.0) for x in (logit, center)
        )
        concentration = self._hyperprior.compute_concentration(logit, rows.tau)
        variance = mean * complement * (1.0 / (concentration + 1.0) + mean * complement / rows.information)
        return np.log(variance + (mean * center_complement - complement * center_mean) ** 2)

    def _compute_log_importance(self, rows: _Rows) -> FloatArray:
        """Return each row's log relative contribution to the probability or, if larger, to the variance."""
        max_index = np.argmax(rows.log_mass)
        center, log_mass = rows.mode[max_index], rows.log_mass - rows.log_mass[max_index]
        log_variance = self._compute_log_variance(rows, rows.mode, center)
        log_importance = log_mass + np.maximum(log_variance - log_variance[max_index], 0.0)
        if abs(center) < 2.0 * _TAIL_LOGIT:
            return log_importance
        tail_logit = np.full(len(log_mass), np.sign(center) * _TAIL_LOGIT)
        tail_log_mass = self._compute_log_density(tail_logit, rows.tau) + np.log(np.cosh(rows.u))
        tail_log_variance = self._compute_log_variance(rows, tail_logit, center) - log_variance[max_index]
        return np.maximum(log_importance, tail_log_mass - rows.log_mass[max_index] + tail_log_variance)

    def _build_logit_rules(self, rows: _Rows, log_importance: FloatArray, resolution: float) -> list[_Rule]:
        """Return each row's logits and their weights, relative to the density at the row's mode."""
        cutoff = np.clip(_LOG_CUTOFF + log_importance, 3.0, _LOG_CUTOFF)
        max_log_density = rows.log_density - np.log(np.cosh(rows.u))
        # The step must also resolve a group's posterior, which shifts with the logit and can be narrower.
        alpha, beta = compute_shapes(rows.mode, rows.concentration)
        group_precision = alpha * beta / rows.concentration + 2.0
        step = _STEP / resolution / np.sqrt((rows.information + group_precision) * cutoff / _LOG_CUTOFF)
        left_counts, right_counts = (
            np.ceil(self._find_extent(rows, max_log_density - cutoff, cutoff, direction) / step)
            for direction in (-1.0, 1.0)
        )
        lengths = (left_counts + right_counts + 1).astype(int)
        row, starts = np.repeat(np.arange(len(step)), lengths), np.cumsum(lengths) - lengths
        logits = rows.mode[row] + step[row] * (np.arange(len(row)) - (starts + left_counts)[row])
        log_densities = self._compute_log_density(logits, rows.tau[row])
        weights = step[row] * np.exp(log_densities - max_log_density[row])
        rules = zip(np.split(logits, starts[1:]), np.split(weights, starts[1:]), strict=True)
        # Where a group's posterior is much wider than the row, a Gauss rule needs fewer nodes.
        gauss_sizes = resolution * cutoff / np.log1p(rows.information / group_precision)
        return [
            compute_gauss_rule(*rule, ceil(size)) if size < min(0.6 * length, log(1e16)) else rule
            for rule, length, size in zip(rules, lengths, gauss_sizes, strict=True)
        ]

    def _find_extent(
        self, rows: _Rows, threshold: FloatArray, cutoff: FloatArray, direction: float
    ) -> FloatArray:
        """Return each row's logit distance in `direction` at which the log density is below `threshold`.

        The density is weighted by its relative contribution to a new group's variance, where that exceeds 1.
        """
        extent, active = 1.05 * np.sqrt(2.0 * cutoff / rows.information), np.arange(len(threshold))
        mode_log_variance = self._compute_log_variance(rows, rows.mode, rows.mode)
        while active.size:
            logit = rows.mode + direction * extent
            log_weight = np.maximum(
                self._compute_log_variance(rows, logit, rows.mode) - mode_log_variance, 0.0
            )
            log_density = self._compute_log_density(logit[active], rows.tau[active])
            active = active[log_density > (threshold - log_weight)[active]]
            extent[active] *= 1.4
        return extent

    def _combine_rows(self, rows: _Rows, rules: list[_Rule], masses: FloatArray) -> PriorGrid:
        logits = np.concatenate([nodes for nodes, _ in rules])
        tau = np.repeat(rows.tau, [len(nodes) for nodes, _ in rules])
        probabilities = np.concatenate(
            [mass * weights / weights.sum() for (_, weights), mass in zip(rules, masses, strict=True)]
        )
        shapes = compute_shapes(logits, self._hyperprior.compute_concentration(logits, tau))
        return PriorGrid(*shapes, probabilities / probabilities.sum())


def _select_test_counts(
    likelihood: MarginalLikelihood, successes: FloatArray, failures: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the counts most sensitive to the prior: the extremes of three scaled residuals, and 0 of 0."""
    mean, complement = compute_shapes(likelihood.pooled_logit, 1.0)
    residuals, trials = successes * complement - failures * mean, successes + failures + 1.0
    scaled_residuals = (residuals / scale for scale in (1.0, np.sqrt(trials), trials))
    indices = sorted(
        {int(index) for values in scaled_residuals for index in (values.argmin(), values.argmax())}
    )
    return np.append(successes[indices], 0.0), np.append(failures[indices], 0.0)


def _are_statistics_close(
    actual: tuple[FloatArray, ...], expected: tuple[FloatArray, ...], rounding_error: float
) -> bool:
    """Compare two (mean, sd, cdf) triples."""
    mean, sd, _ = expected
    tolerance = _TOLERANCE + rounding_error
    limits = (tolerance * sd + 1e-14 * mean, 10.0 * tolerance * sd, tolerance)
    return all(np.all(np.abs(x - y) <= limit) for x, y, limit in zip(actual, expected, limits, strict=True))
