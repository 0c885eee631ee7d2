"""Named groups sorted by posterior mean. A rank index is the rank minus 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.shrinkage.posteriors import PosteriorModel, select_by_fdr
from betabayes.core.labels import Labels, is_identity_index, take_labels
from betabayes.core.validation import FloatArray

_MAX_TABLE_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class RankedGroups:
    """The fields and computations of `Ranking`, which documents them."""

    names: tuple[str, ...] | Labels
    posteriors: PosteriorModel[Any]
    level: float = 0.95
    above: float | None = None
    fdr: float | None = None
    top: int | None = None
    bottom: int | None = None
    per: int | None = None

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The group indices, from the highest posterior mean to the lowest."""
        return self.posteriors.order()

    @cached_property
    def prob_above(self) -> FloatArray | None:
        """P(rate > `above`) in input order, or None without `above`."""
        return None if self.above is None else np.ravel(self.posteriors.prob(above=self.above))

    @cached_property
    def selected(self) -> NDArray[np.bool_] | None:
        """The mask of the groups selected at `fdr`, in input order, or None without `fdr`."""
        if self.fdr is None or self.prob_above is None:
            return None
        return select_by_fdr(self.prob_above, np.ravel(self.posteriors.trials), self.fdr)

    @cached_property
    def _means(self) -> FloatArray:
        return np.ravel(self.posteriors.mean())

    @cached_property
    def _count_dtypes(self) -> list[type[np.generic]]:
        columns = (self.posteriors.successes, self.posteriors.trials)
        return [np.int64 if np.all(counts == np.floor(counts)) else np.float64 for counts in columns]


def select_rank_indices(ranking: RankedGroups, max_rows: int = _MAX_TABLE_ROWS) -> NDArray[np.intp]:
    """Return the rank indices of `top` and `bottom`, or else of all groups or both ends of a long table."""
    group_count, max_rows = len(ranking.names), min(max_rows, _MAX_TABLE_ROWS)
    top, bottom = ranking.top or 0, ranking.bottom or 0
    if not (top or bottom):
        top = bottom = group_count if group_count <= max_rows else max(1, max_rows // 3)
    top = min(top, group_count)
    return np.append(np.arange(top), np.arange(max(top, group_count - bottom), group_count))


def compute_ranking_columns(ranking: RankedGroups, rank_indices: NDArray[np.intp]) -> dict[str, Any]:
    """Return the columns of `Ranking.to_dict` at `rank_indices` only, because intervals are expensive."""
    rows: NDArray[np.intp] | slice
    if is_identity_index(rank_indices, len(ranking.names)):  # reuses the cached unique counts
        indices, posteriors, rows = ranking.order, ranking.posteriors, ranking.order
    else:
        indices = ranking.order[rank_indices]
        posteriors, rows = ranking.posteriors.take(indices), slice(None)
    low, high = (np.ravel(bound)[rows] for bound in posteriors.interval(ranking.level))
    names = take_labels(ranking.names, indices)
    successes_dtype, trials_dtype = ranking._count_dtypes
    columns = {
        "name": np.array(names, object) if isinstance(names, tuple) else names,
        "rank": rank_indices + 1,
        "successes": ranking.posteriors.successes.take(indices).astype(successes_dtype),
        "trials": ranking.posteriors.trials.take(indices).astype(trials_dtype),
        "mean": ranking._means[indices],
        "sd": np.ravel(posteriors.std())[rows],
        "low": low,
        "high": high,
    }
    if ranking.prob_above is not None:
        columns["prob_above"] = ranking.prob_above[indices]
    if ranking.selected is not None:
        columns["selected"] = ranking.selected[indices]
    return columns
