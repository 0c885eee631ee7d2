"""The report of a clustered rate, and the parts that `rate` and `compare` share."""

from collections.abc import Sequence

from betabayes.analysis.clustered.model import ClusterPosterior
from betabayes.analysis.priors.description import describe_interval, format_prior
from betabayes.analysis.priors.prior import Prior
from betabayes.reporting.formatting import format_count, format_interval, format_quantity, format_rate
from betabayes.reporting.report import Column, Report

_LEVEL = 0.95


def build_report(posterior: ClusterPosterior) -> Report:
    low, high = posterior.rate.interval(_LEVEL)
    return Report(
        title="A rate from clustered trials",
        headline=[
            f"The mean rate over clusters is about {format_rate(posterior.rate.mean(), high - low)}.",
            describe_interval("It", low, high, _LEVEL),
        ],
        sentences=[*describe_design_effect(posterior, _LEVEL), describe_model(posterior.prior)],
        notes=describe_weak_data(posterior),
    )


def describe_design_effect(posterior: ClusterPosterior, level: float) -> list[str]:
    """Return sentences on the correlation, the effective sample size and the pooled interval."""
    clusters, (low, high) = posterior.clusters, posterior.correlation.interval(level)
    trials = format_quantity(float(clusters.frequencies @ clusters.trials), "trial")
    correlation, low_text, high_text = map(_format_correlation, (posterior.correlation.mean(), low, high))
    pooled_interval = format_interval(*posterior.pooled.interval(level))
    return [
        f"The intraclass correlation is {correlation} ({low_text} to {high_text}), so {trials} in "
        f"{format_quantity(clusters.cluster_count, 'cluster')} have an effective sample size of "
        f"{format_count(round(posterior.effective_trials))}.",
        f"Treating the trials as independent would give {pooled_interval}.",
    ]


def describe_model(prior: Prior, cluster_name: str = "", *, is_rescaled: bool = False) -> str:
    """Return the sentence that states the model, the estimand and the priors."""
    unit = f"clustered by {cluster_name}" if cluster_name else "clustered"
    correlation_prior = "uniform or, for rare outcomes, scale-aware" if is_rescaled else "uniform"
    return (
        f"Model: beta-binomial, {unit}. The rate is the mean over clusters, each with the same weight. "
        f"Prior {format_prior(prior)} on that mean, and {correlation_prior} on the correlation."
    )


def describe_weak_data(posterior: ClusterPosterior, name: str = "") -> list[str]:
    """Return a note if the prior moves the 95% interval of the rate away from the observed mean."""
    if not posterior.excludes_observed_rate():
        return []
    mean = format_rate(posterior.observed_mean)
    note = (
        f"the clusters{f' of {name}' if name else ''} have an observed mean of {mean}, "
        "outside the interval; the prior outweighs them, or their rates do not follow a Beta distribution."
    )
    if posterior.rescaled is not posterior:
        note += f" A scale-aware prior gives {format_interval(*posterior.rescaled.rate.interval(_LEVEL))}."
    return [note]


def build_cluster_columns(posteriors: Sequence[ClusterPosterior]) -> list[Column]:
    """Return the cluster count, the correlation and the effective sample size of each group."""
    return [
        Column("clusters", [format_count(item.clusters.cluster_count) for item in posteriors]),
        Column("correlation", [_format_correlation(item.correlation.mean()) for item in posteriors]),
        Column("effective trials", [format_count(round(item.effective_trials)) for item in posteriors]),
    ]


def _format_correlation(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
