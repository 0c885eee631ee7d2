"""The numeric content of stopping rules. The public subclass of each model documents its fields."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.planning.validation import SolvedQuantity
from betabayes.core.arrays import copy_read_only
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import Arm


@dataclass(frozen=True, eq=False)
class StoppingModel:
    """The fields that every stopping rule has."""

    rates: tuple[float, ...]
    looks: NDArray[np.int64]
    stopped_by_look: FloatArray
    wins_by_look: FloatArray
    expected_trials: float


@dataclass(frozen=True, eq=False)
class ConstantThresholdModel(StoppingModel):
    """The fields of `DecisionRates`."""

    threshold: float
    prior: Arm
    method: Literal["exact", "normal"]


@dataclass(frozen=True, eq=False)
class SpendingModel(StoppingModel):
    """The fields of `LooksPlan`."""

    trials_per_arm: int
    arm_trials: tuple[int, ...]
    power: float | None
    level: float
    thresholds: tuple[float | None, ...]
    threshold: float | None
    method: Literal["error_spending"]
    solved: SolvedQuantity
    daily_trials: float | None
    days: int | None


def summarize_stopping(wins_at_look: FloatArray, total_trials: Values) -> dict[str, Any]:
    """Return the cumulative fields of `StoppingModel`, from each arm's probability of winning at a look."""
    wins_by_look = np.minimum(np.maximum(wins_at_look, 0.0).cumsum(1), 1.0)
    stopped_by_look = np.minimum(wins_by_look.sum(0), 1.0)
    prob_reaching_look = np.append(1.0, 1.0 - stopped_by_look[:-1])
    return {
        "stopped_by_look": copy_read_only(stopped_by_look),
        "wins_by_look": copy_read_only(wins_by_look),
        "expected_trials": float((prob_reaching_look * np.diff(total_trials, prepend=0)).sum()),
    }
