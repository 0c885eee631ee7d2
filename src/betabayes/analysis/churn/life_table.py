"""Counts of churned and censored customers by period, to which every input format is reduced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.churn.validation import MAX_PERIODS, as_cohort, as_periods, check_integers
from betabayes.core.alignment import align_labels
from betabayes.core.arrays import copy_read_only, iterate_chunks
from betabayes.core.validation import FloatArray, as_real, is_in_range

_CHUNK_SIZE = 131_072  # customers that are validated and counted while they are in the CPU cache


@dataclass(frozen=True, eq=False)
class LifeTable:
    """Customers by observed period. `periods` increases from 0.

    `churned[i]` customers left after `periods[i - 1]` and by `periods[i]`, and `censored[i]` were last
    observed in `periods[i]`. If `has_counts` is False, they are percentages of a cohort of unknown size.
    """

    periods: NDArray[np.intp]
    churned: FloatArray
    censored: FloatArray
    has_counts: bool = True

    @classmethod
    def from_survivors(cls, cohorts: Mapping[str, Any], periods: Any, percent: bool) -> LifeTable:
        """Build the table from each cohort's survivors, keyed by the cohort's name in error messages."""
        series = [as_cohort(name, values, percent) for name, values in cohorts.items()]
        length = max(map(len, series))
        periods = np.arange(length) if periods is None else as_periods(periods)
        if len(periods) != length and len(periods) != (size := max(map(len, cohorts.values()))):
            raise ValueError(f"periods has {len(periods)} values, but survivors has {size}")
        churned, censored = np.zeros(length), np.zeros(length)
        for cohort in series:
            churned[1 : len(cohort)] -= np.diff(cohort)
            censored[len(cohort) - 1] += cohort[-1]
        return cls._from_columns(periods, churned, censored, not percent)

    @classmethod
    def from_lifetimes(cls, lifetimes: Any, churned: Any) -> LifeTable:
        """Build the table from each customer's paid periods and churn indicator."""
        align_labels(lifetimes=lifetimes, churned=churned)
        lifetimes, churned = np.atleast_1d(as_real("lifetimes", lifetimes), as_real("churned", churned))
        if lifetimes.ndim > 1 or lifetimes.shape != churned.shape:
            raise ValueError(
                "lifetimes and churned need one value for each customer, "
                f"but have shapes {lifetimes.shape} and {churned.shape}"
            )
        counts = _count_customers(lifetimes, churned)
        # A censored customer's next renewal is unobserved.
        censored = np.append(counts[1:, 0], 0.0)
        length = np.flatnonzero(counts[:, 1] + censored).max(initial=0) + 1
        return cls._from_columns(np.arange(length), counts[:length, 1], censored[:length], True)

    @classmethod
    def _from_columns(
        cls, periods: NDArray[np.intp], churned: FloatArray, censored: FloatArray, has_counts: bool
    ) -> LifeTable:
        last_index = np.flatnonzero(churned + censored).max(initial=0)
        if not last_index:
            raise ValueError("no customer has reached a renewal; give at least periods 0 and 1")
        # If every customer has churned, the trailing zeros are observations.
        length = last_index + 1 if censored[last_index] else len(churned)
        churned, censored = (copy_read_only(values[:length]) for values in (churned, censored))
        return cls(copy_read_only(periods[:length], np.intp), churned, censored, has_counts)

    @property
    def last_period(self) -> int:
        """The last period whose survival was observed."""
        return int(self.periods[-1])

    @property
    def customer_count(self) -> float:
        return float(self.churned.sum() + self.censored.sum())

    def count_at_risk(self) -> FloatArray:
        """Return the number of customers who entered the interval that ends at each observed period."""
        return np.cumsum((self.churned + self.censored)[::-1])[::-1]

    def estimate_survival(self) -> FloatArray:
        """Return the Kaplan-Meier estimate for each period from 0, with NaN for an unobserved period."""
        at_risk, survival = self.count_at_risk(), np.full(self.last_period + 1, np.nan)
        survival[self.periods] = np.cumprod(1.0 - self.churned / np.where(at_risk > 0, at_risk, 1.0))
        return survival

    def drop_last_periods(self, count: int) -> LifeTable:
        """Return the table without its last `count` observed periods. Their customers become censored."""
        if not count:
            return self
        end = len(self.periods) - count
        censored = self.censored[:end].copy()
        censored[-1] += self.count_at_risk()[end]
        return LifeTable(self.periods[:end], self.churned[:end], copy_read_only(censored), self.has_counts)


def _count_customers(lifetimes: NDArray[Any], churned: NDArray[Any]) -> FloatArray:
    """Return the number of customers, indexed by lifetime and churn indicator."""
    counts = np.zeros(2)
    for rows in iterate_chunks(len(lifetimes), 1, _CHUNK_SIZE):
        if not (_are_integers(lifetimes[rows], 1, MAX_PERIODS) and _are_integers(churned[rows], 0, 1)):
            check_integers("lifetimes", lifetimes.astype(float), 1, MAX_PERIODS)
            check_integers("churned", churned.astype(float), 0, 1)
        keys = np.add(lifetimes[rows], lifetimes[rows], dtype=np.intp, casting="unsafe")
        np.add(keys, churned[rows], out=keys, casting="unsafe")
        chunk_counts = np.bincount(keys, minlength=len(counts)).astype(float)
        chunk_counts[: len(counts)] += counts
        counts = chunk_counts
    return np.append(counts, [0.0] * (len(counts) % 2)).reshape(-1, 2)


def _are_integers(values: NDArray[Any], low: int, high: int) -> bool:
    if values.dtype.kind == "b" and not low:
        return True
    return is_in_range(values, low, high) and (
        values.dtype.kind != "f" or np.array_equal(values, np.rint(values))
    )
