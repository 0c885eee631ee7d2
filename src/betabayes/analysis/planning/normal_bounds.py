"""The bounds of a constant-threshold rule for a normal variable, corrected for skewness and continuity."""

import numpy as np

from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.boundary_expansion import (
    PosteriorMoments,
    compute_win_margin,
    solve_boundary,
)
from betabayes.analysis.planning.validation import RatePair
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import Arm

_MAX_CORRECTED_Z_SCORE = 5.0
_MAX_SKEWNESS = 0.5  # with the limit above, the correction stays monotone
_LATTICE_NODES = np.linspace(-3.0, 3.0, 25)[:, None]


def compute_normal_bounds(rates: RatePair, sizes: FloatArray, threshold: float, prior: Arm) -> FloatArray:
    """Return, for each row of `sizes`, the z-scores below which the first arm wins and above which it loses.

    A standard normal variable passes each bound with the probability of that outcome at that look alone.
    """
    first, second = (ArmDesign.from_prior(prior, trials) for trials in sizes.T)
    with np.errstate(all="ignore"):  # callers skip the looks at which an arm has no trials
        low = -_compute_win_bound(second, first, rates[::-1], threshold)
        high = _compute_win_bound(first, second, rates, threshold)
        if first.observed is not None:
            variance = (np.multiply(rates, np.subtract(1.0, rates)) / sizes).sum(1)
            equal_observed_rates = (rates[0] - rates[1]) / np.sqrt(variance)
            low, high = np.minimum(low, equal_observed_rates), np.maximum(high, equal_observed_rates)
    return np.column_stack([np.minimum(low, high), high])


def _compute_win_bound(comparator: ArmDesign, arm: ArmDesign, rates: RatePair, threshold: float) -> Values:
    """Expand the win margin to second order in the two standardized counts, and normalize its zero."""
    rate = np.array(rates)[:, None]
    means = rate * [comparator.trials, arm.trials]
    sds = np.sqrt(means * (1.0 - rate))
    skewnesses = np.where(sds > 0, (1.0 - 2.0 * rate) / sds, 0.0)
    # Central differences over one standard deviation, or less if that would leave the range of the counts.
    steps = np.clip(
        np.minimum(means, [comparator.trials, arm.trials] - means) / np.maximum(sds, 1e-300), 1e-3, 1
    )
    counts = means[:, None] + (steps * sds)[:, None] * np.array([[-1.0], [0.0], [1.0]])
    margins = compute_win_margin(
        PosteriorMoments.from_counts(comparator, counts[0][:, None]),
        PosteriorMoments.from_counts(arm, counts[1]),
        threshold,
    )
    center, neighbor_margins = margins[1, 1], np.array([margins[::2, 1], margins[1, ::2]])
    slopes, curvatures = (
        (neighbor_margins[:, 1] - neighbor_margins[:, 0]) / (2 * steps),
        (neighbor_margins.sum(1) - 2 * center) / steps**2,
    )
    cross_term = (margins[0, 0] + margins[2, 2] - margins[0, 2] - margins[2, 0]) / (4 * steps.prod(0))
    sd = np.hypot(*slopes)
    third_cumulant = (slopes**3 * skewnesses + 3 * slopes**2 * curvatures).sum(0)
    third_cumulant += 6 * slopes.prod(0) * cross_term
    z_score = -(center + 0.5 * curvatures.sum(0)) / sd
    clipped = np.nan_to_num(z_score).clip(-_MAX_CORRECTED_Z_SCORE, _MAX_CORRECTED_Z_SCORE)
    skewness = np.clip(third_cumulant / sd**3, -_MAX_SKEWNESS, _MAX_SKEWNESS)
    # Continuity: the first winning count is the boundary rounded up. Average that rounding along it.
    comparator_share, arm_share = np.nan_to_num(slopes / sd)
    comparator_counts = np.rint(means[0] + sds[0] * (clipped * comparator_share + _LATTICE_NODES * arm_share))
    boundary, _ = solve_boundary(comparator, arm, comparator_counts, threshold)
    offset = np.average(0.5 - boundary % 1.0, 0, np.exp(-0.5 * _LATTICE_NODES[:, 0] ** 2))
    return z_score - skewness * (clipped**2 - 1.0) / 6.0 + offset * arm_share / np.maximum(sds[1], 1.0)
