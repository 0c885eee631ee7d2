"""Deduplication of groups with equal counts, which have equal posteriors under a shared prior."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray


class UniqueCounts(NamedTuple):
    """The unique pairs of `successes` and `failures`. `inverse` has each group's index into them."""

    successes: FloatArray
    failures: FloatArray
    inverse: NDArray[np.intp]

    @classmethod
    def from_counts(cls, successes: FloatArray, trials: FloatArray) -> UniqueCounts:
        """Return the unique pairs, or all pairs if a pair cannot be encoded exactly as one float."""
        base = trials.max(initial=0.0) + 1.0
        keys = successes * base + trials
        if base * base > 2.0**53 or (successes % 1).any() or (trials % 1).any():
            return cls.from_distinct_groups(successes, trials)
        keys, inverse = np.unique(keys, return_inverse=True)
        unique_successes, unique_trials = np.divmod(keys, base)
        return cls(unique_successes, unique_trials - unique_successes, inverse.reshape(successes.shape))

    @classmethod
    def from_distinct_groups(cls, successes: FloatArray, trials: FloatArray) -> UniqueCounts:
        """Return one pair per group."""
        return cls(
            successes.ravel(), np.ravel(trials - successes), np.arange(trials.size).reshape(trials.shape)
        )
