"""The win boundary at large counts, from the Cornish-Fisher expansion of the difference of the posteriors."""

from typing import NamedTuple

import numpy as np

from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.search import compute_z_score
from betabayes.core.validation import Values
from betabayes.kernels.backends.dispatch import avoid_compilation

# A Beta meets both limits once its shapes exceed 10,000.
_MAX_SKEWNESS = 0.02
_MAX_EXCESS_KURTOSIS = 6e-4
_MAX_RESIDUAL_COUNT = 1e-3
_ITERATION_COUNT = 5  # each divides the error by about sqrt(min(alpha, beta))


class PosteriorMoments(NamedTuple):
    mean: Values
    variance: Values
    skewness: Values
    excess_kurtosis: Values

    @classmethod
    def from_counts(cls, arm: ArmDesign, successes: Values) -> PosteriorMoments:
        with avoid_compilation():
            return cls(*arm.compute_posterior(np.clip(successes, 0, arm.trials)).stats("mvsk"))

    def is_near_normal(self) -> Values:
        return (abs(self.skewness) < _MAX_SKEWNESS) & (abs(self.excess_kurtosis) < _MAX_EXCESS_KURTOSIS)


def compute_win_margin(comparator: PosteriorMoments, arm: PosteriorMoments, threshold: float) -> Values:
    """Return the 1 - `threshold` quantile of arm - comparator, which is positive where the arm wins."""
    z, variance = compute_z_score(threshold), comparator.variance + arm.variance
    share = arm.variance / variance
    # Clipping keeps the expansion monotone at small counts, where it is only a rough estimate.
    skewness = np.clip(
        arm.skewness * share**1.5 - comparator.skewness * (1.0 - share) ** 1.5, -1.5 / z, 1.5 / z
    )
    kurtosis = np.clip(
        arm.excess_kurtosis * share**2 + comparator.excess_kurtosis * (1.0 - share) ** 2, -1, 1
    )
    correction = (
        (z**2 - 1) * skewness / 6 - (z**3 - 3 * z) * kurtosis / 24 + (2 * z**3 - 5 * z) * skewness**2 / 36
    )
    return arm.mean - comparator.mean + np.sqrt(variance) * (correction - z)


def solve_boundary(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: Values, threshold: float
) -> tuple[Values, Values]:
    """Return the real counts above which `arm` wins, and a mask of those that are accurate to 1e-3."""
    comparator_moments = PosteriorMoments.from_counts(comparator, comparator_counts)
    counts = comparator_moments.mean * arm.trials
    for _ in range(_ITERATION_COUNT):
        moments = PosteriorMoments.from_counts(arm, counts)
        # For a Beta, this is alpha + beta, the inverse of the change in the mean per success.
        concentration = moments.mean * (1.0 - moments.mean) / moments.variance - 1.0
        step = concentration * compute_win_margin(comparator_moments, moments, threshold)
        counts = np.clip(counts - step, 0, arm.trials)
    is_near_normal = comparator_moments.is_near_normal() & moments.is_near_normal()
    return counts, is_near_normal & (abs(step) < _MAX_RESIDUAL_COUNT)
