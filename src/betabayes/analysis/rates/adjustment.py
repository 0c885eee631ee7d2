"""Posteriors that replace the conjugate ones: of clustered trials, and of labels from an imperfect judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from betabayes.analysis.clustered.dispersion import measure_dispersion
from betabayes.analysis.priors.prior import UNIFORM, Prior
from betabayes.analysis.rates.posterior import (
    EstimationOptions,
    PosteriorSummary,
    compute_observed_rates,
    intersect_requirements,
    summarize_distributions,
)
from betabayes.analysis.verdict import format_names
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.distributions.tabulated_array import TabulatedRates
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_quantity
lazy from betabayes.analysis.clustered.fit import ClusteredFit, fit_clusters
lazy from betabayes.analysis.clustered.report import describe_weak_data
lazy from betabayes.analysis.misclassification.correction import Judge
lazy from betabayes.analysis.misclassification.report import build_judge_record, check_consistency

type _OptionalJudge = Judge | None  # an alias keeps the import lazy in a dataclass

_CLUSTER_FIELDS = (
    "clusters",
    "effective_trials",
    "correlation",
    "correlation_low",
    "correlation_high",
    "pooled_low",
    "pooled_high",
)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """`posteriors` has an element per row of the counts, and so has `fits` unless there are no clusters.

    With a `judge`, `fits` describe its labels, and `posteriors` the true rates.
    """

    posteriors: TabulatedRates
    cluster_name: str | None
    fits: tuple[ClusteredFit, ...]
    judge: _OptionalJudge
    notes: tuple[str, ...]

    @cached_property
    def rescaled(self) -> Adjustment | None:
        """The fits of `ClusterPosterior.rescaled`, under which decisions must hold too; None if equal."""
        if self.judge or all(fit.posterior.rescaled is fit.posterior for fit in self.fits):
            return None
        fits = tuple(ClusteredFit(fit.posterior.rescaled) for fit in self.fits)
        return replace(self, posteriors=TabulatedRates(fit.rate for fit in fits), fits=fits)

    def compute_point_rates(self, counts: Counts) -> FloatArray:
        """Return the observed rates, with clusters weighted by effective size, corrected for the judge."""
        rates = compute_observed_rates(counts)
        for row, fit in enumerate(self.fits):
            if fit.cluster_count:
                rates[row] = fit.posterior.compute_weighted_rate()
        return rates if self.judge is None else self.judge.correct_point_rates(rates)

    def summarize_rates(
        self, counts: Counts, prior: Prior, options: EstimationOptions
    ) -> tuple[PosteriorSummary, list[str]]:
        """Return the summary of `posteriors`, and a note if `rescaled` changes a requirement's outcome."""
        if options.required_event is None:
            return summarize_distributions(self.posteriors, counts, prior, options), []
        arguments = (counts, prior, options, self.compute_point_rates(counts))
        summary = summarize_distributions(self.posteriors, *arguments)
        if self.rescaled is None:
            return summary, []
        joint = intersect_requirements(summary, summarize_distributions(self.rescaled.posteriors, *arguments))
        note = "the prior inflates rare rates, so the verdict uses the probability under a scale-aware prior."
        return joint, [] if np.array_equal(
            np.asarray(joint.prob_required), np.asarray(summary.prob_required)
        ) else [note]

    def get_fields(self) -> dict[str, Any]:
        """Return the JSON fields that name the cluster column and describe the judge."""
        fields: dict[str, Any] = {"cluster": self.cluster_name} if self.cluster_name else {}
        return fields | (build_judge_record(self.judge) if self.judge else {})

    def get_columns(self, level: float) -> dict[str, Any]:
        """Return the columns that clusters add to the output."""
        records = [fit.to_dict(level) for fit in self.fits]
        return {name: np.array([record[name] for record in records]) for name in _CLUSTER_FIELDS if records}


def adjust_posteriors(
    counts: Counts, prior: Prior, judge: Judge | None, rows: ClusterCounts | None = None, *, is_decision: bool
) -> Adjustment:
    """Fit the clusters of `counts`, then correct for `judge`. Overdispersed `rows` count as clusters."""
    fits: tuple[ClusteredFit, ...] = ()
    labels, notes = counts.arms or counts.names, list[str]()
    if counts.clusters and counts.cluster_name:
        fits, notes = _fit_groups(counts.clusters, labels, UNIFORM if judge else prior, bool(judge))
    if judge is None:
        return Adjustment(
            TabulatedRates(fit.rate for fit in fits), counts.cluster_name, fits, None, tuple(notes)
        )
    fits_by_group = dict(enumerate(fits))
    if rows:
        indices = np.flatnonzero(measure_dispersion(rows, len(counts)).is_overdispersed).tolist()
        fits_by_group = {
            index: fit_clusters(rows.get_group(index), UNIFORM, rescale=True) for index in indices
        }
        if indices:
            scope = f" of {format_quantity(len(indices), 'group')}" if len(counts) > 1 else ""
            notes.append(
                f"the rows{scope} vary more than binomial sampling allows, so each is treated as a cluster."
            )
    positives, trials = counts.successes.astype(float), counts.trials.astype(float)
    for index, fit in fits_by_group.items():
        positives[index], trials[index] = _compute_equivalent_counts(fit)
    notes += check_consistency(judge, labels, positives, trials, is_decision=is_decision)
    posteriors = TabulatedRates(
        judge.correct_counts(*pair, prior) for pair in zip(positives, trials, strict=True)
    )
    return Adjustment(posteriors, counts.cluster_name, fits, judge, tuple(notes))


def _fit_groups(
    clusters: ClusterCounts, labels: Sequence[str], prior: Prior, rescale: bool
) -> tuple[tuple[ClusteredFit, ...], list[str]]:
    """Fit each group, with the scale-aware prior where the uniform one's interval excludes the data."""
    fits, notes, rescaled_labels = [], list[str](), []
    for label, group in zip(labels, clusters.iterate_groups(len(labels)), strict=True):
        posterior = fit_clusters(group, prior, rescale=rescale).posterior
        if posterior.excludes_observed_rate() and posterior.rescaled is not posterior:
            posterior = posterior.rescaled
            rescaled_labels.append(label)
        fits.append(ClusteredFit(posterior))
        notes = notes or describe_weak_data(posterior, format_label(label) if len(labels) > 1 else "")
    if rescaled_labels:
        scope = f" of {format_names(rescaled_labels)}" if len(labels) > 1 else ""
        notes.append(
            f"a uniform prior on the correlation would outweigh the clusters{scope}, whose outcome is rare, "
            "so that prior is scaled to the observed rate."
        )
    return tuple(fits), notes


def _compute_equivalent_counts(fit: ClusteredFit) -> tuple[float, float]:
    """Return the independent successes and trials whose posterior has the mean and variance of `fit`."""
    matched = Beta.from_mean_sd(fit.rate.mean(), fit.rate.std())
    successes, failures = (max(round(shape - 1.0, 6), 0.0) for shape in (matched.alpha, matched.beta))
    return successes, successes + failures
