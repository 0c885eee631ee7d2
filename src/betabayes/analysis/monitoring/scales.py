"""Conversion of confidence bounds on the log odds ratio theta to a difference and a lift."""

import numpy as np

from betabayes.analysis.monitoring.e_process import EffectSequence
from betabayes.analysis.strata.baseline import avoid_boundary, compute_differences, compute_rate_bounds
from betabayes.analysis.strata.effect import Scale
from betabayes.core.validation import FloatArray

_MAX_THETA = 300.0  # exp(2 theta) is finite
_MAX_LIFT = 1e12  # Above this, the control's rate is rounding error.


def convert_sequence(sequence: EffectSequence, totals: FloatArray, level: float) -> dict[Scale, FloatArray]:
    """Return, on each scale, the low bound, the estimate and the high bound, stacked on a first axis.

    `totals` are the cells summed over the same dates. Each theta gives the two rates that keep their pooled
    rate, whose estimate is independent of theta's. The bounds allow for its uncertainty too.
    """
    theta, trials = np.array([sequence.low, sequence.estimate, sequence.high]), totals.sum(0)
    share, rate = (
        avoid_boundary((totals[0] + totals[index]) / np.maximum(trials, 1e-300), trials) for index in (1, 2)
    )
    rates = np.array([rate, *compute_rate_bounds(rate, trials, 0.5 * (1.0 - level))])[:, None]
    odds_ratio = np.exp(np.clip(theta, -_MAX_THETA, _MAX_THETA))
    # The table of proportions differs from independence by the shift that solves
    # (a + shift)(d + shift) = odds_ratio (b - shift)(c - shift), where ad = bc.
    a, b, c, d = share * rates, share * (1.0 - rates), (1.0 - share) * rates, (1.0 - share) * (1.0 - rates)
    linear, constant = a + d + odds_ratio * (b + c), a * d * (odds_ratio - 1.0)
    discriminant = np.maximum(linear**2 - 4.0 * constant * (odds_ratio - 1.0), 0.0)
    shift = 2.0 * constant / (linear + np.sqrt(discriminant))
    control_rates = np.clip((c - shift) / (1.0 - share), 1e-100, 1.0 - 1e-16)
    lifts = compute_differences(theta, control_rates) / control_rates
    difference, lift = (
        np.array([values[:, 0].min(0), values[0, 1], values[:, 2].max(0)])
        for values in (shift / (share * (1.0 - share)), np.where(lifts > _MAX_LIFT, np.inf, lifts))
    )
    odds_ratio = np.select([theta > _MAX_THETA, theta < -_MAX_THETA], [np.inf, 0.0], odds_ratio)
    return {"odds_ratio": odds_ratio, "difference": difference, "lift": lift}
