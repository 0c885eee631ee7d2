"""The global maximum of the beta-binomial likelihood."""

from math import inf, log, nan
from typing import Literal, NamedTuple

import numpy as np

from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood, compute_shapes
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta

type FitStatus = Literal[
    "ok", "no_spread", "no_successes", "no_failures", "one_group", "one_trial_each", "all_or_nothing"
]
type RegressionStatus = FitStatus | Literal["saturated", "collinear", "separated", "boundary"]

MAX_GROUP_TRIALS = 1e12

_SCAN_STEP = 0.5  # in log(concentration); each group's term varies over several units
_MIN_OVERDISPERSION = 1e-9  # a smaller score may be rounding error
_SCAN_EXTENSION = 30.0  # in log(concentration); covers the maximum for _MIN_OVERDISPERSION


class Maximum(NamedTuple):
    """The supremum of a `MarginalLikelihood`.

    `local_maxima` has the concentration of each local maximum, and `local_logits` its logit.
    """

    status: FitStatus
    mean: float
    concentration: float
    log_likelihood: float
    prior: Beta | None = None
    local_maxima: tuple[float, ...] = ()
    local_logits: tuple[float, ...] = ()


def find_maximum(likelihood: MarginalLikelihood) -> Maximum:
    """Return the best of the profile's local maxima and its limits at concentrations 0 and infinity."""
    successes, failures = likelihood.total_successes, likelihood.total_failures
    pooled_rate = successes / (successes + failures)
    if not (successes and failures):
        return Maximum("no_failures" if successes else "no_successes", pooled_rate, nan, 0.0)
    if not likelihood.mixed_group_count:
        mean = likelihood.fraction_with_successes
        log_likelihood = likelihood.group_count * (mean * log(mean) + (1.0 - mean) * log(1.0 - mean))
        if likelihood.max_trials <= 1:
            return Maximum("one_trial_each", mean, nan, log_likelihood)
        return Maximum("all_or_nothing", mean, 0.0, log_likelihood)

    is_overdispersed = likelihood.compute_overdispersion_score() > _MIN_OVERDISPERSION
    logits, concentrations = _find_local_maxima(likelihood, is_overdispersed)
    values = likelihood.compute_log_likelihood(logits, concentrations) if len(logits) else np.array([-inf])
    best_index = int(np.argmax(values))
    local_maxima = (tuple(concentrations.tolist()), tuple(logits.tolist()))
    limit = float(likelihood.pooled_log_likelihood)
    # With overdispersion the profile decreases to its limit, even if the difference is below rounding error.
    if not is_overdispersed and values[best_index] <= limit + 1e-12 * likelihood.group_count:
        return Maximum("no_spread", pooled_rate, inf, limit, None, *local_maxima)
    prior = Beta(*map(float, compute_shapes(logits[best_index], concentrations[best_index])))
    return Maximum(
        "ok", float(prior.mean()), float(prior.weight), float(values[best_index]), prior, *local_maxima
    )


def _find_local_maxima(
    likelihood: MarginalLikelihood, is_overdispersed: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the logit and concentration wherever the profile's slope changes from positive to negative."""
    low, high = np.log(likelihood.compute_concentration_bounds())
    grid = np.arange(low, high + _SCAN_STEP, _SCAN_STEP)
    if is_overdispersed:
        grid = np.append(grid, grid[-1] + np.arange(2.0, _SCAN_EXTENSION, 2.0))
    logit, _, slope, slope_error = likelihood.compute_profile(np.exp(grid))
    for i in np.flatnonzero(np.abs(slope) < 100.0 * slope_error):
        slope[i] = likelihood.compute_exact_slope(logit[i], np.exp(grid[i]))
    maxima = [
        _refine_maximum(
            likelihood, logit[i], grid[i : i + 2], slope_error[i] > 1e-11 * (slope[i] - slope[i + 1])
        )
        for i in np.flatnonzero((slope[:-1] > 0) & (slope[1:] <= 0))
    ]
    if is_overdispersed and not maxima:
        raise ArithmeticError("the counts are overdispersed, but no local maximum was bracketed")
    logits, concentrations = np.reshape(maxima, (-1, 2)).T
    return logits, concentrations


def _refine_maximum(
    likelihood: MarginalLikelihood, logit: float, bracket: FloatArray, use_exact_slope: bool
) -> tuple[float, float]:
    """Return the logit and concentration of the maximum whose log(concentration) is within `bracket`."""

    def compute_slope(log_concentration: FloatArray) -> FloatArray:
        nonlocal logit
        profile = likelihood.compute_profile(np.exp(log_concentration), logit)
        logit = profile.logit[0]
        if use_exact_slope:
            return np.array([likelihood.compute_exact_slope(logit, np.exp(log_concentration[0]))])
        return profile.slope

    (root,) = find_roots(compute_slope, bracket[:1], bracket[1:], 1e-12)
    if np.isnan(root):  # the slope at one endpoint is 0, and rounding changed its sign
        root = min(bracket, key=lambda endpoint: abs(compute_slope(np.array([endpoint]))[0]))
    concentration = np.exp([root])
    return likelihood.compute_profile(concentration, logit).logit[0], concentration[0]
