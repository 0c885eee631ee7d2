"""The arms of a planned test: their true rates, and their shares of the trials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.planning.validation import MAX_PLANNED_ARMS, as_rates
from betabayes.core.validation import (
    Values,
    as_float,
    as_scalar_integer,
    as_scalar_level,
)

_MAX_SHARE_RATIO = 1000


class Allocation(NamedTuple):
    """Each arm's true rate and share of the trials. The control is first."""

    rates: tuple[float, ...]
    shares: tuple[float, ...]

    @classmethod
    def from_arguments(
        cls, rates: ArrayLike | None, baseline: float | None, arms: int | None, split: ArrayLike | None
    ) -> Allocation:
        """Validate the arguments of `plan`. Arms without a rate of their own have the control's."""
        given_rates = (as_scalar_level(baseline, "baseline"),) * 2 if rates is None else as_rates(rates)
        shares = None if split is None else _as_shares(split)
        arm_count = len(given_rates if shares is None else shares)
        if arms is not None:
            arm_count = as_scalar_integer("arms", arms, 2)
        if arm_count > MAX_PLANNED_ARMS:
            raise ValueError(f"a plan has at most {MAX_PLANNED_ARMS} arms, not {arm_count:,}")
        if len(given_rates) not in (2, arm_count):
            raise ValueError(f"there are {len(given_rates)} rates for {arm_count} arms; give 2, or one each")
        if shares is not None and len(shares) != arm_count:
            raise ValueError(f"the split has {len(shares)} shares for {arm_count} arms; give one each")
        all_rates = given_rates + given_rates[:1] * (arm_count - len(given_rates))
        return cls(all_rates, shares or (1 / arm_count,) * arm_count)

    def compute_sizes(self, mean_trials: int) -> tuple[int, ...]:
        """Return each arm's trials, which add up to `mean_trials` times the number of arms."""
        totals = np.rint(np.cumsum(self.shares) * len(self.shares) * mean_trials)
        return tuple(map(int, np.diff(totals, prepend=0)))

    def replace_treatment_rate(self, rate: float) -> Allocation:
        return self._replace(rates=(self.rates[0], rate, *self.rates[2:]))

    def rank_arms(self, lower_is_better: bool) -> list[int]:
        """Return the arms' indices, best first. Raise `ValueError` if two share the best rate."""
        order = sorted(range(len(self.rates)), key=self.rates.__getitem__, reverse=not lower_is_better)
        if (best_rate := self.rates[order[0]]) != self.rates[order[1]]:
            return order
        if len(order) == 2:
            raise ValueError(f"the rates must differ for one arm to be better, but both are {best_rate:.15g}")
        extreme = "lowest" if lower_is_better else "highest"
        raise ValueError(
            f"one arm must be the best, but {self.rates.count(best_rate)} have the {extreme} rate, "
            f"{best_rate:.15g}; change the rates, or whether lower is better"
        )

    def compute_variance(self, first: int, second: int) -> float:
        """Return the variance of the difference between two arms' observed rates at 1 trial per arm."""
        pairs = ((self.rates[arm], self.shares[arm] * len(self.shares)) for arm in (first, second))
        return sum(rate * (1.0 - rate) / trials for rate, trials in pairs)


def build_schedule(arm_trials: tuple[int, ...], look_count: int) -> Values:
    """Return the cumulative sizes, of shape (looks, arms), at equally spaced looks."""
    return np.outer(np.arange(1, look_count + 1), arm_trials) // look_count


def _as_shares(split: ArrayLike) -> tuple[float, ...]:
    shares = as_float("split", split)
    if (
        np.ndim(shares) != 1
        or len(shares) < 2
        or not (shares.min() > 0 and shares.max() / _MAX_SHARE_RATIO <= shares.min() < np.inf)
    ):
        raise ValueError(
            f"split must be a positive share for each arm, within a factor of {_MAX_SHARE_RATIO:,}, "
            f"like (90, 10), not {split!r:.60}"
        )
    return tuple((shares / shares.sum()).tolist())
