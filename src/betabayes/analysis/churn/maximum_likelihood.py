"""The global maximum of the churn likelihood, and the limits at which no Beta attains it."""

from math import exp, inf, log, log1p, sqrt
from typing import Literal, NamedTuple

import numpy as np

from betabayes.analysis.churn.likelihood import MAX_LOGIT, ChurnLikelihood, Profile

type ChurnStatus = Literal["ok", "geometric", "no_churn", "all_left", "one_period", "all_or_nothing"]

_SCAN_STEP = 0.5  # in log(decay); each renewal's term varies over several units
_SCAN_TOLERANCE = 1e-3
_MIN_RELATIVE_DECAY = 1e-10  # a smaller value of decay * last period may be rounding error
_MAX_ITERATIONS = 200


class Maximum(NamedTuple):
    """The supremum of a `ChurnLikelihood`. `local_maxima` has the decay of each local maximum."""

    status: ChurnStatus
    logit: float
    decay: float
    log_likelihood: float
    local_maxima: tuple[float, ...] = ()


def find_maximum(likelihood: ChurnLikelihood) -> Maximum:
    """Return the best of the profile's local maxima and its limits at decay 0 and infinity."""
    table = likelihood.table
    if not likelihood.total_churned:
        return Maximum("no_churn", -MAX_LOGIT, inf, 0.0)
    if not likelihood.total_renewals:
        return Maximum("all_left", MAX_LOGIT, 0.0, 0.0)
    first_churned, later_churned = float(table.churned[1]), float(table.churned[2:].sum())
    first_survivors = float(table.churned[2:].sum() + table.censored[1:].sum())
    if not later_churned:
        odds = first_churned / first_survivors
        log_likelihood = -first_churned * log1p(1.0 / odds) - first_survivors * log1p(odds)
        status: ChurnStatus = "all_or_nothing" if table.censored[2:].any() else "one_period"
        return Maximum(status, log(odds), inf, log_likelihood)

    # The profile is quadratic below min_decay, and decreases above max_decay.
    min_decay = 0.01 / table.last_period
    max_decay = 20.0 * (1.0 + log(table.last_period)) * (first_churned + first_survivors) / later_churned
    decays = np.exp(np.arange(log(min_decay) - _SCAN_STEP, log(max_decay) + _SCAN_STEP, _SCAN_STEP))
    decays[0] = 0.0
    profile = likelihood.compute_profile(decays, tolerance=_SCAN_TOLERANCE)
    is_increasing = profile.slope > 0
    is_increasing[-1] = False
    indices = np.flatnonzero(is_increasing[:-1] & ~is_increasing[1:])
    candidates = [_refine_maximum(likelihood, profile, decays, i) for i in indices.tolist()]
    if not is_increasing[0]:  # the slope of the scan is approximate, so the maximum may be just above 0
        candidates.append(_refine_maximum(likelihood, profile, decays, 0))
    logits, maxima = np.array(candidates).T
    values = likelihood.compute_log_likelihood(logits, maxima)
    best_index = int(np.argmax(values))
    logit, decay, value = (float(array[best_index]) for array in (logits, maxima, values))
    return Maximum("ok" if decay else "geometric", logit, decay, value, tuple(maxima.tolist()))


def compute_mean(maximum: Maximum) -> float:
    """Return a new customer's churn probability."""
    return 0.0 if maximum.status == "no_churn" else 1.0 / (1.0 + exp(-maximum.logit))


def _refine_maximum(
    likelihood: ChurnLikelihood, scan: Profile, decays: np.ndarray, index: int
) -> tuple[float, float]:
    """Return the logit and decay of the maximum near `decays[index]`, by a bracketed Newton iteration."""
    min_step = _MIN_RELATIVE_DECAY / likelihood.table.last_period
    # The bracket has a margin, because an approximate slope near 0 may have the wrong sign.
    low, high = float(decays[max(index - 1, 0)]), float(decays[min(index + 2, len(decays) - 1)])
    index += bool(index and scan.slope[index] > -scan.slope[index + 1])
    decay, (logit, logit_slope, slope, curvature) = float(decays[index]), (x.item(index) for x in scan)
    for iteration in range(_MAX_ITERATIONS):
        step = -slope / curvature if curvature < 0 else inf if slope > 0 else -inf
        if iteration:
            low, high = (decay, high) if slope > 0 else (low, decay)
            if min(abs(step), high - low) <= 1e-7 * decay + min_step:
                step = min(max(step, low - decay), high - decay)
                return (logit + logit_slope * step, decay + step) if decay + step > min_step else (logit, 0.0)
        if not low < decay + step < high:
            step = (sqrt(low * high) if low else 0.5 * high * (slope > 0 or iteration > 0)) - decay
        decay, logit = decay + step, logit + min(max(logit_slope * step, -1.0), 1.0)
        profile = likelihood.compute_profile(np.array([decay]), np.array([logit]), 1e-6)
        logit, logit_slope, slope, curvature = (values.item() for values in profile)
    raise ArithmeticError(f"the maximum of the likelihood was not found in {_MAX_ITERATIONS} iterations")
