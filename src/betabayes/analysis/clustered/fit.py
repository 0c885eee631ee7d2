"""`fit_clustered` and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.clustered.model import ClusterPosterior
from betabayes.analysis.clustered.report import build_report, describe_weak_data
from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.analysis.priors.validation import as_tabulation_prior
from betabayes.analysis.shrinkage.fit_prior import as_group_counts
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import as_scalar_level
from betabayes.distributions.beta import Beta
from betabayes.distributions.discrete_base import PredictiveMixture
from betabayes.distributions.mixture import Mixture
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.clustered.plot import draw_clustered_rate
lazy from betabayes.plotting.options import DrawFunction, PlotOptions

_MIN_PREDICTIVE_WEIGHT = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class ClusteredFit(ReportMixin):
    """The result of `fit_clustered`.

    Attributes
    ----------
    rate : TabulatedRate
        The posterior of the mean rate over clusters, in which every cluster has the same weight.
    correlation : TabulatedRate
        The posterior of the intraclass correlation between two trials of one cluster.
    new_cluster : Mixture
        The distribution of the rate of one new cluster.
    effective_trials : float
        The number of independent trials that would be as informative.
    pooled : Beta
        The posterior if all trials were independent.
    cluster_count : int
        The number of clusters with trials.
    prior : Prior
        The prior of `rate`.
    posterior : ClusterPosterior
        The joint posterior, which computes these attributes on first use.

    Examples
    --------
    >>> round(fit_clustered(successes=[0, 1, 4, 3], trials=4).effective_trials, 1)
    6.6
    """

    posterior: ClusterPosterior

    @property
    def rate(self) -> TabulatedRate:
        """The posterior of the mean rate over clusters."""
        return self.posterior.rate

    @property
    def correlation(self) -> TabulatedRate:
        """The posterior of the intraclass correlation."""
        return self.posterior.correlation

    @property
    def new_cluster(self) -> Mixture[float]:
        """The distribution of the rate of one new cluster."""
        return self.posterior.new_cluster

    @property
    def effective_trials(self) -> float:
        """The sum over clusters of n / (1 + (n - 1) * correlation), at the correlation's posterior mean."""
        return self.posterior.effective_trials

    @property
    def pooled(self) -> Beta[float]:
        """The posterior if all trials were independent."""
        return self.posterior.pooled

    @property
    def cluster_count(self) -> int:
        """The number of clusters with trials."""
        return self.posterior.clusters.cluster_count

    @property
    def prior(self) -> Prior:
        """The prior of `rate`."""
        return self.posterior.prior

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """A warning if the clusters are too few to outweigh the prior."""
        return tuple(describe_weak_data(self.posterior))

    def predictive(self, *, trials: int) -> PredictiveMixture[float]:
        """Predict the successes in one new cluster.

        Parameters
        ----------
        trials
            The size of the new cluster.

        Returns
        -------
        PredictiveMixture
            The distribution of the count, which allows for the variation between clusters.

        Raises
        ------
        ValueError
            If `trials` is not a non-negative integer.

        Examples
        --------
        >>> fit_clustered(successes=[10, 45, 22, 30], trials=100).predictive(trials=100).interval(0.5)
        (14.0, 44.0)
        """
        components, weights = self.new_cluster.components, self.new_cluster.weights
        is_kept = weights > _MIN_PREDICTIVE_WEIGHT
        return Mixture(components[is_kept], weights[is_kept]).predictive(trials=trials)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """Convert to plain Python values.

        Parameters
        ----------
        level
            The probability of the intervals.

        Returns
        -------
        dict
            The mean, sd, low and high of the rate, and the fields that `rate --cluster --json` adds.

        Examples
        --------
        >>> fit_clustered(successes=[0, 1, 4, 3], trials=4).to_dict()["clusters"]
        4
        """
        level = as_scalar_level(level)
        low, high = self.rate.interval(level)
        correlation_low, correlation_high = self.correlation.interval(level)
        pooled_low, pooled_high = self.pooled.interval(level)
        return {
            "mean": self.rate.mean(),
            "sd": self.rate.std(),
            "low": low,
            "high": high,
            "clusters": self.cluster_count,
            "effective_trials": self.effective_trials,
            "correlation": self.correlation.mean(),
            "correlation_low": correlation_low,
            "correlation_high": correlation_high,
            "pooled_low": pooled_low,
            "pooled_high": pooled_high,
        }

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display."""
        return build_report(self.posterior)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`: the clustered and the pooled posterior."""
        highlight = options.take_highlight()
        return lambda ax: draw_clustered_rate(ax, self.rate, self.pooled, highlight)


def fit_clustered(
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    prior: Beta | Prior | str = "uniform",
) -> ClusteredFit:
    """Estimate a rate from trials that come in clusters, such as several answers from each user.

    Each cluster's rate is drawn from a Beta distribution. The intraclass correlation has a uniform prior.

    Parameters
    ----------
    successes, trials, failures
        One value per cluster, or a scalar for all. Pass `trials` or `failures`, not both.
    prior
        The prior of the mean rate: one `Beta` with shapes of at least 0.05, "uniform" or "jeffreys".

    Returns
    -------
    ClusteredFit
        The posteriors `rate` and `correlation`, and the effective sample size.

    Raises
    ------
    ValueError
        If `prior` is invalid, or the counts are invalid, empty, not 1-D or above 1e12.

    Examples
    --------
    >>> fit = fit_clustered(successes=[0, 1, 9, 3, 10, 2], trials=10)
    >>> fit.rate
    <Mean rate over clusters: mean 0.4631, 95% interval 0.2166 to 0.7265>
    """
    return ClusteredFit(
        ClusterPosterior(as_clusters(successes, trials, failures), as_tabulation_prior(resolve_prior(prior)))
    )


def as_clusters(successes: ArrayLike, trials: ArrayLike | None, failures: ArrayLike | None) -> ClusterCounts:
    """Validate the count arguments of a public function as the clusters of one group."""
    success_counts, failure_counts = np.atleast_1d(*as_group_counts(successes, trials, failures))
    if success_counts.ndim != 1 or not success_counts.size:
        raise ValueError(f"the counts must be non-empty and 1-D, not of shape {success_counts.shape}")
    groups = np.zeros(len(success_counts), np.intp)
    return ClusterCounts.from_rows(groups, success_counts, success_counts + failure_counts)


def fit_clusters(clusters: ClusterCounts, prior: Prior, *, rescale: bool = False) -> ClusteredFit:
    """Fit the clusters of one group of a tally. `rescale` selects `ClusterPosterior.rescaled`."""
    as_group_counts(clusters.successes, clusters.trials, None)
    posterior = ClusterPosterior(clusters, as_tabulation_prior(prior))
    return ClusteredFit(posterior.rescaled if rescale else posterior)
