"""Interpolation over many periods of probabilities that are expensive to compute."""

from collections.abc import Callable

import numpy as np

from betabayes.core.validation import FloatArray

_MAX_EXACT_PERIOD = 100
_KNOT_STEP = 0.03  # in log(period); the relative error of the log probability is about 2e-8


def evaluate_smooth_curve(function: Callable[[FloatArray], FloatArray], periods: FloatArray) -> FloatArray:
    """Return `function(periods)`, which has a column of probabilities for each period.

    If that saves evaluations, the late periods use cubic interpolation of the log probability against
    log(period).
    """
    is_late = periods > _MAX_EXACT_PERIOD
    positions = np.log(periods[is_late] / _MAX_EXACT_PERIOD) / _KNOT_STEP
    knot_count = int(positions.max(initial=0.0)) + 4
    if len(positions) <= knot_count:
        return function(periods)
    knots = _MAX_EXACT_PERIOD * np.exp(_KNOT_STEP * np.arange(-1, knot_count - 1))
    indices = positions.astype(np.intp)
    x = positions - indices
    with np.errstate(divide="ignore", invalid="ignore"):
        y = np.log(function(knots))
        # The Newton form through the knots at x = -1, 0, 1 and 2.
        d0, d1, d2, d3 = (np.diff(y, order).take(indices, axis=1) for order in range(4))
        log_values = d0 + (x + 1.0) * (d1 + 0.5 * x * (d2 + (x - 1.0) / 3.0 * d3))
    result = np.empty((len(y), len(periods)))
    result[:, ~is_late] = function(periods[~is_late])
    result[:, is_late] = np.exp(np.where(np.isfinite(log_values), log_values, -np.inf))  # a knot underflowed
    return result
