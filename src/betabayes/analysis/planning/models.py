"""The numeric content of planning results. The public subclass of each model documents its fields."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.planning.allocation import Allocation
from betabayes.analysis.planning.validation import SolvedQuantity, as_sample_sizes
from betabayes.core.validation import FloatArray
from betabayes.distributions.arms import Arm
lazy from betabayes.analysis.planning.power import compute_power


@dataclass(frozen=True)
class PowerModel:
    """The fields of `Plan`."""

    rates: tuple[float, ...]
    trials_per_arm: int
    power: float
    threshold: float
    prior: Arm
    solved: SolvedQuantity
    daily_trials: float | None
    days: int | None
    split: tuple[float, ...]
    arm_trials: tuple[int, ...]
    lower_is_better: bool
    method: Literal["exact", "quasi_monte_carlo"]

    @overload
    def power_at(self, trials_per_arm: float) -> float: ...

    @overload
    def power_at(self, trials_per_arm: Sequence[Any] | NDArray[Any]) -> FloatArray: ...

    def power_at(self, trials_per_arm: ArrayLike) -> float | FloatArray:
        """Compute the power at other sample sizes.

        Parameters
        ----------
        trials_per_arm
            The mean size of an arm: an integer, or an array of integers.

        Returns
        -------
        float or ndarray
            The probability that the better arm wins, in the shape of `trials_per_arm`.

        Raises
        ------
        ValueError
            If a size is not an integer from 0 to 1e10.

        Examples
        --------
        >>> plan(rates=(0.182, 0.19), threshold=0.975).power_at([20_000, 45_000]).round(4)
        array([0.5383, 0.8695])
        """
        sizes = as_sample_sizes("trials_per_arm", trials_per_arm)
        allocation = Allocation(self.rates, self.split)
        powers = [
            compute_power(allocation, int(size), self.threshold, self.prior, self.lower_is_better)
            for size in np.ravel(sizes)
        ]
        return np.reshape(powers, np.shape(sizes)) if np.ndim(sizes) else powers[0]


@dataclass(frozen=True)
class IntervalWidthModel:
    """The fields of `IntervalPlan`."""

    rate: float
    trials: int
    width: float
    level: float
    prior: Arm
    daily_trials: float | None
    days: int | None


@dataclass(frozen=True)
class WinProbabilityModel:
    """The fields of `WinProbabilityResult`."""

    prob_win: Mapping[Hashable, float]
    prob_undecided: float
    more_trials: tuple[int, int]
    threshold: float
