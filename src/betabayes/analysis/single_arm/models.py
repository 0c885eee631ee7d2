"""The numeric content of single-arm results. The public subclass of each model documents its fields."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.decision import exceeds_threshold
from betabayes.analysis.planning.search import compute_z_score, find_smallest_integer
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import Arm
from betabayes.kernels.backends.dispatch import avoid_compilation


@dataclass(frozen=True, eq=False)
class TrialModel:
    """The fields that define a trial's success: P(rate > `null_rate`) > `threshold` at `final_trials`."""

    final_trials: int
    null_rate: float
    threshold: float
    prior: Arm
    required_successes: int | None


@dataclass(frozen=True, eq=False)
class ForecastModel(TrialModel):
    """The fields of `TrialForecast`."""

    successes: int
    trials: int
    probability: float
    prob_above_null: float
    further_successes_required: int | None


@dataclass(frozen=True, eq=False)
class DesignModel(TrialModel):
    """The fields of `SingleArmDesign`."""

    first_look: int
    target_rate: float
    futility: float
    futility_bounds: NDArray[np.int64]
    type_one_error: float
    power: float
    expected_trials: float
    expected_trials_at_target: float
    prob_early_stop: float
    prob_early_stop_at_target: float


@dataclass(frozen=True)
class DemonstrationModel:
    """The fields of `DemonstrationPlan`."""

    trials: int
    failures: int
    reliability: float
    probability: float
    attained_probability: float
    prior: Arm


def find_required_successes(final_trials: int, null_rate: float, threshold: float, prior: Arm) -> int:
    """Return the smallest final count at which the trial succeeds, or `final_trials` + 1 if none does."""

    def probe_count(successes: int) -> tuple[bool, float]:
        tail = prior.update(successes=successes, trials=final_trials).cdf(null_rate)
        return exceeds_threshold(tail, threshold), count_sd * (compute_z_score(tail) + threshold_z)

    # The normal approximation gives the initial guess and the steps.
    count_sd, threshold_z = sqrt(final_trials * null_rate * (1.0 - null_rate)), compute_z_score(threshold)
    return find_smallest_integer(
        probe_count, 0, final_trials + 1, null_rate * final_trials + threshold_z * count_sd
    )


def compute_prob_reliable(
    prior: Arm, trials: Values, failures: int, reliability: float
) -> float | FloatArray:
    """Return P(rate > `reliability`) after `failures` in `trials`."""
    with avoid_compilation():
        probability: Values = prior.update(successes=trials - failures, trials=trials).sf(reliability)
    return probability
