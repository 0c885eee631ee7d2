"""The maximum of the beta-binomial regression's likelihood, or the reason that there is none."""

from math import exp, inf, log, nan
from typing import NamedTuple

import numpy as np

from betabayes.analysis.shrinkage.maximum_likelihood import RegressionStatus
from betabayes.analysis.shrinkage.regression_likelihood import RegressionLikelihood, Solution
from betabayes.core.validation import FloatArray

_START_SPACING = 2.5  # in log(concentration); each group's term varies over several units
_MAX_GROUPS_FOR_SCAN = 2000
_MIN_OVERDISPERSION = 1e-9  # a smaller normalized score may be rounding error


class RegressionMaximum(NamedTuple):
    """`parameters` and `covariance` are those of `RegressionLikelihood`, with NaN for undetermined values.

    For the status "separated", `direction` has coefficients along which the likelihood is increasing.
    """

    status: RegressionStatus
    parameters: FloatArray
    covariance: FloatArray
    concentration: float = nan
    log_likelihood: float = nan
    direction: FloatArray | None = None

    @classmethod
    def from_status(cls, status: RegressionStatus, term_count: int) -> RegressionMaximum:
        """Return the result for a `status` that determines no parameter."""
        return cls(status, np.full(term_count + 1, nan), np.full((term_count + 1, term_count + 1), nan))


def find_regression_maximum(likelihood: RegressionLikelihood) -> RegressionMaximum:
    """Return the best of the local maxima from several starting points, and the binomial limit."""
    (successes, failures, trials), basis = likelihood.counts, likelihood.basis
    if not (successes.any() and failures.any()):
        status: RegressionStatus = "no_failures" if successes.any() else "no_successes"
        return RegressionMaximum.from_status(status, len(basis))._replace(log_likelihood=0.0)
    is_mixed = (successes > 0) & (failures > 0)
    # Separation depends only on which outcomes each group has. Mixed groups of full rank exclude it.
    if not is_mixed.all() and np.linalg.eigvalsh((basis * is_mixed) @ basis.T)[0] < 1e-6 * len(trials):
        outcomes = RegressionLikelihood(basis, 1.0 * (successes > 0), 1.0 * (failures > 0), "logit")
        solution = outcomes.maximize(outcomes.guess_parameters(), tolerance=1e-9)
        if np.abs(solution.step[:-1] @ basis).max() > 0.1:
            return RegressionMaximum.from_status("separated", len(basis))._replace(
                direction=solution.step[:-1]
            )
    if not is_mixed.any():
        outcomes = RegressionLikelihood(basis, 1.0 * (successes > 0), 1.0 * (failures > 0), likelihood.link)
        solution = outcomes.maximize(outcomes.guess_parameters())
        if trials.max() <= 1:
            return _summarize_solution(outcomes, solution, "one_trial_each", nan)
        return _summarize_solution(outcomes, solution, "all_or_nothing", 0.0)

    binomial = likelihood.maximize(likelihood.guess_parameters())
    if len(trials) == len(basis):
        return _summarize_solution(likelihood, binomial, "saturated", nan)
    best_solution = max(
        _find_local_maxima(likelihood, binomial), key=lambda solution: solution.point.value, default=binomial
    )
    if best_solution.point.value <= binomial.point.value + 1e-12 * len(trials):
        return _summarize_solution(likelihood, binomial, "no_spread", inf)
    return _summarize_solution(likelihood, best_solution, "ok", exp(best_solution.point.parameters[-1]))


def _find_local_maxima(likelihood: RegressionLikelihood, binomial: Solution) -> list[Solution]:
    """Ascend from decreasing concentrations. An ascent stops when it reaches a range that was searched."""
    successes, failures, trials = likelihood.counts
    mean, complement = likelihood.compute_means(binomial.point.parameters)
    variance, linear_terms = mean * complement, successes / mean + failures / complement
    # Twice the score and information for 1 / concentration at 0.
    score = ((successes * complement - failures * mean) ** 2 / variance - linear_terms + trials).sum()
    information = max(trials @ np.maximum(trials - 1.0, 0.0), 1e-300)
    low, high = log(0.1 / variance.mean()), log(100.0 * max(1.0, linear_terms.max()))
    # With many groups, each start is expensive, so only two are used: one on either side of any maximum.
    starts = (
        [*np.arange(low, high, _START_SPACING), min(low, 0.0)]
        if len(trials) <= _MAX_GROUPS_FOR_SCAN
        else [low + 3.0]
    )
    starts.sort(reverse=True)
    if score > _MIN_OVERDISPERSION * linear_terms.sum():
        starts.insert(0, min(max(log(information / score), -5.0), high + 25.0))
        high += 30.0
    initial = binomial.point.parameters if binomial.status == "converged" else likelihood.guess_parameters()
    solutions: list[Solution] = []
    searched_points: list[float] = []  # maxima, and starts whose ascent is known
    for start in starts:
        if any(abs(start - other) < 1.0 for other in searched_points):
            continue
        bounds = (
            max((other + 0.5 for other in searched_points if other < start), default=-inf),
            min((other - 0.5 for other in searched_points if other > start), default=high),
        )
        solution = likelihood.maximize(np.append(initial[:-1], start), bounds=bounds)
        if solution.status != "stopped":
            solutions.append(solution)
            searched_points.append(solution.point.parameters[-1])
    return solutions


def _summarize_solution(
    likelihood: RegressionLikelihood, solution: Solution, status: RegressionStatus, concentration: float
) -> RegressionMaximum:
    """Invert the observed information. The concentration is a free parameter only if `status` is "ok"."""
    point, free_indices = solution.point, slice(None if status == "ok" else -1)
    if likelihood.link == "identity" and (
        solution.status == "failed"
        or np.min(likelihood.compute_means(point.parameters + 2.0 * solution.step)) <= 0.0
    ):
        return RegressionMaximum.from_status("boundary", len(likelihood.basis))
    if solution.status == "failed":
        raise ValueError("the regression did not converge; remove extreme values or a covariate")
    covariance = np.full_like(point.information, nan)
    covariance[free_indices, free_indices] = np.linalg.inv(point.information[free_indices, free_indices])
    return RegressionMaximum(status, point.parameters, covariance, concentration, point.value)
