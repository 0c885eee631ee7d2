"""The clustered estimates of groups whose rows of counts reject the binomial model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.clustered.dispersion import measure_dispersion
from betabayes.analysis.priors.prior import UNIFORM
from betabayes.analysis.priors.validation import is_tabulation_prior
from betabayes.analysis.rates.history import RateHistory
from betabayes.analysis.rates.posterior import PosteriorSummary, get_columns, summarize_distributions
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray
from betabayes.reporting.report import MAX_ROWS, count_shown_rows
lazy from betabayes.analysis.clustered.fit import ClusteredFit, fit_clusters
lazy from betabayes.distributions.tabulated_array import TabulatedRates

_MIN_DATE_WEIGHT = 0.1
_CLUSTERED_FIELDS = ("mean", "low", "high", "prob_above", "prob_below", "prob_between")


@dataclass(frozen=True, eq=False)
class Overdispersion:
    """The groups whose rows vary more than binomial sampling allows, refitted with each row as a cluster.

    Attributes
    ----------
    variance_ratio, is_overdispersed
        For every group, the observed over the binomial variance of its rows, and the result of the test.
    indices
        The refitted groups: all overdispersed ones or, of more than 60, the first 20 and any that a
        requirement or a forecast needs.
    fits, summary
        The `ClusteredFit` and the posterior statistics of each refitted group.
    """

    variance_ratio: FloatArray
    is_overdispersed: NDArray[np.bool_]
    indices: NDArray[np.intp]
    fits: tuple[ClusteredFit, ...]
    summary: PosteriorSummary

    def get_columns(self) -> dict[str, Any]:
        """Return the columns that the output gains, with NaN for the groups that were not refitted."""
        columns: dict[str, Any] = {
            "overdispersed": self.is_overdispersed,
            "variance_ratio": self.variance_ratio,
        }
        for name, values in get_columns(self.summary).items():
            if name in _CLUSTERED_FIELDS:
                columns[f"clustered_{name}"] = np.full(len(self.variance_ratio), np.nan)
                columns[f"clustered_{name}"][self.indices] = values
        return columns


def select_rows(counts: Counts, history: RateHistory | None) -> ClusterCounts | None:
    """Return the rows to test: the source's rows of counts, or the dates that are not yet forgotten."""
    if history is None or history.step_unit != "date":
        return None if counts.cluster_name else counts.clusters
    groups = np.repeat(np.arange(len(history.last_rows)), history.last_rows - history.first_rows + 1)
    is_recent = (1.0 - history.forget) ** (
        history.last_rows[groups] - np.arange(len(groups))
    ) >= _MIN_DATE_WEIGHT
    return ClusterCounts.from_rows(groups[is_recent], counts.successes[is_recent], counts.trials[is_recent])


def find_overdispersion(
    rows: ClusterCounts, pooled: PosteriorSummary, *, fit_all: bool
) -> Overdispersion | None:
    """Test the `rows` of each group of `pooled`, and refit the groups that fail."""
    counts = pooled.counts
    variance_ratio, is_overdispersed = measure_dispersion(rows, len(counts))
    indices = np.flatnonzero(is_overdispersed)
    if not indices.size:
        return None
    is_fitted = fit_all | (np.arange(len(indices)) < count_shown_rows(len(indices), MAX_ROWS))
    if pooled.meets_requirement is not None:
        is_fitted |= pooled.meets_requirement[indices]
    indices = indices[is_fitted]
    prior = pooled.prior.match_moments()
    prior = prior if is_tabulation_prior(prior) else UNIFORM
    fits = tuple(fit_clusters(rows.get_group(index), prior, rescale=True) for index in indices.tolist())
    fitted_counts = Counts.from_columns(
        (counts.names[index] for index in indices.tolist()),
        successes=counts.successes[indices],
        trials=counts.trials[indices],
    )
    summary = summarize_distributions(
        TabulatedRates(fit.rate for fit in fits), fitted_counts, prior, pooled.options
    )
    return Overdispersion(variance_ratio, is_overdispersed, indices, fits, summary)
