"""Successes and trials by group, the form to which every data source is reduced."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.core.arrays import copy_read_only
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.labels import Labels

# Every integer of this many digits is exact as a float.
MAX_COUNT_DIGITS = 15


class MatchedRows(NamedTuple):
    """Rows of counts. `groups` are indices into a `Counts`, and a test's arms share the codes in `labels`."""

    groups: NDArray[np.intp]
    labels: NDArray[np.intp]
    successes: NDArray[Any]
    trials: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Counts:
    """A row for each group, or for each combination of group, date and arm, sorted in that order.

    Counts are int64, or float64 if any is fractional. Dates are ISO text, which sorts in time order, and
    a row holds the counts of its own date alone.

    `clusters` divides each row into the clusters of the column `cluster_name`. Without that name, it has the
    source's rows of counts, or a sample of them, for the test of overdispersion. `match_rows` reads the
    source again, and returns those rows matched across arms, or None if no columns match them.
    """

    names: tuple[str, ...] | Labels
    successes: NDArray[Any]
    trials: NDArray[Any]
    arms: tuple[str, ...] | None = None
    dates: tuple[str, ...] | None = None
    clusters: ClusterCounts | None = None
    cluster_name: str | None = None
    covariates: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    match_rows: Callable[[], MatchedRows | None] | None = None

    @classmethod
    def from_columns(
        cls,
        names: Iterable[str],
        *,
        successes: ArrayLike,
        trials: ArrayLike,
        arms: Iterable[str] | None = None,
        dates: Iterable[str] | None = None,
    ) -> Counts:
        return cls(
            names if isinstance(names, Labels) else tuple(names),
            _copy_counts(successes),
            _copy_counts(trials),
            None if arms is None else tuple(arms),
            None if dates is None else tuple(dates),
        )

    @property
    def has_all_clusters(self) -> bool:
        """Whether `clusters` accounts for every trial, which a sample of the rows does not."""
        if self.clusters is None:
            return False
        return bool((self.clusters.sum_by_group(self.clusters.trials, len(self)) > self.trials - 0.5).all())

    def __len__(self) -> int:
        return len(self.names)


def _copy_counts(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    is_fractional = array.dtype.kind == "f" and bool(np.any(array != np.floor(array)))
    return copy_read_only(array, np.float64 if is_fractional else np.int64)
