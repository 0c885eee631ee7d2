"""Posterior statistics for each row of a table of counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.decision import is_reference_prior, reaches_threshold
from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.priors.statistics import RateEvent
from betabayes.analysis.priors.validation import as_bound
from betabayes.core.arrays import copy_read_only
from betabayes.core.counts import Counts
from betabayes.core.errors import Option, OptionError
from betabayes.core.validation import FloatArray, Values, as_scalar_level
from betabayes.distributions.beta import Beta
lazy from betabayes.distributions.mixture import Mixture
lazy from betabayes.distributions.tabulated_array import TabulatedRates

type Posteriors = Beta | Mixture | TabulatedRates


@dataclass(frozen=True)
class EstimationOptions:
    """The arguments of `estimate_rates` that select the interval, the events and the requirement."""

    level: float = 0.95
    hdi: bool = False
    above: float | None = None
    below: float | None = None
    require_above: float | None = None
    require_below: float | None = None

    @classmethod
    def from_arguments(
        cls,
        level: float,
        hdi: bool,
        above: float | None,
        below: float | None,
        require_above: float | None,
        require_below: float | None,
    ) -> EstimationOptions:
        """Validate a public function's keywords. A required bound is the default of `above` or `below`."""
        low, high = as_bound("require_above", require_above), as_bound("require_below", require_below)
        if low is not None and high is not None and low >= high:
            raise OptionError(
                Option("require_above", low), " must be less than ", Option("require_below", high)
            )
        above = low if above is None else as_bound("above", above)
        below = high if below is None else as_bound("below", below)
        return cls(as_scalar_level(level), hdi, above, below, low, high)

    @property
    def required_event(self) -> RateEvent | None:
        """The range that a gate requires, or None without a gate."""
        event = RateEvent(self.require_above, self.require_below)
        return None if event == RateEvent() else event


@dataclass(frozen=True, eq=False)
class PosteriorSummary:
    """Arrays with one element per row of `counts`. `RateEstimates` documents the fields."""

    counts: Counts
    prior: Prior
    options: EstimationOptions
    posterior: Posteriors
    mean: FloatArray
    sd: FloatArray
    low: FloatArray
    high: FloatArray
    prob_above: FloatArray | None
    prob_below: FloatArray | None
    prob_between: FloatArray | None
    prob_required: FloatArray | None
    meets_requirement: NDArray[np.bool_] | None


def summarize_posteriors(counts: Counts, prior: Prior, options: EstimationOptions) -> PosteriorSummary:
    """Update `prior` with each row of `counts`, and compute the statistics that `options` select."""
    return summarize_distributions(prior.compute_posterior(counts), counts, prior, options)


def summarize_distributions(
    posterior: Posteriors,
    counts: Counts,
    prior: Prior,
    options: EstimationOptions,
    point_rates: FloatArray | None = None,
) -> PosteriorSummary:
    """Compute the statistics that `options` select, for one distribution per row of `counts`.

    A reference prior must not meet a requirement by itself, so `point_rates`, which default to the observed
    rates, must then be in the required range too.

    Returns
    -------
    PosteriorSummary
        One value of each statistic per row.
    """
    low, high = _compute_interval(posterior, counts, options)
    above, below = options.above, options.below
    has_both_bounds = above is not None and below is not None and above < below
    prob_required = meets_requirement = None
    if event := options.required_event:
        prob_required = copy_read_only(posterior.prob(above=event.above, below=event.below))
        tail_probability = posterior.cdf(event.above or 0.0) + posterior.sf(
            1.0 if event.below is None else event.below
        )
        is_met = reaches_threshold(tail_probability, options.level)
        if is_reference_prior(prior) and options.level > 0.5:
            rates = compute_observed_rates(counts) if point_rates is None else point_rates
            is_met &= rates > (-np.inf if event.above is None else event.above)
            is_met &= rates < (np.inf if event.below is None else event.below)
        meets_requirement = copy_read_only(is_met, np.bool_)
    return PosteriorSummary(
        counts=counts,
        prior=prior,
        options=options,
        posterior=posterior,
        mean=copy_read_only(posterior.mean()),
        sd=copy_read_only(posterior.std()),
        low=copy_read_only(low),
        high=copy_read_only(high),
        prob_above=None if above is None else copy_read_only(posterior.prob(above=above)),
        prob_below=None if below is None else copy_read_only(posterior.prob(below=below)),
        prob_between=copy_read_only(posterior.prob(above=above, below=below)) if has_both_bounds else None,
        prob_required=prob_required,
        meets_requirement=meets_requirement,
    )


def compute_observed_rates(counts: Counts) -> FloatArray:
    """Return successes over trials, or NaN for a row with no trials."""
    return np.asarray(counts.successes / np.where(counts.trials > 0, counts.trials, np.nan))


def intersect_requirements(
    summary: PosteriorSummary, other: PosteriorSummary, rows: Values = slice(None)
) -> PosteriorSummary:
    """Return `summary`, with the requirement met only where `other`, which describes `rows`, meets it too."""
    if summary.prob_required is None or summary.meets_requirement is None:
        return summary
    probabilities, is_met = summary.prob_required.copy(), summary.meets_requirement.copy()
    probabilities[rows] = np.minimum(probabilities[rows], np.asarray(other.prob_required))
    is_met[rows] &= np.asarray(other.meets_requirement)
    return replace(
        summary,
        prob_required=copy_read_only(probabilities),
        meets_requirement=copy_read_only(is_met, np.bool_),
    )


def _compute_interval(
    posterior: Posteriors, counts: Counts, options: EstimationOptions
) -> tuple[ArrayLike, ArrayLike]:
    if not options.hdi:
        return posterior.interval(options.level)
    if not isinstance(posterior, Beta):
        return posterior.hdi(options.level)
    u_shaped_rows = np.flatnonzero(np.asarray(posterior.describe_shape()) == "U")
    if u_shaped_rows.size:
        raise ValueError(
            f"{counts.names[u_shaped_rows[0]]!r} has a U-shaped distribution, whose highest-density region "
            "is two disjoint intervals; use the equal-tailed interval or the uniform prior"
        )
    return posterior.hdi(options.level)


def get_event_probabilities(summary: PosteriorSummary) -> dict[RateEvent, FloatArray]:
    """Return the probabilities of each requested event."""
    above, below = summary.options.above, summary.options.below
    pairs = (
        (RateEvent(above=above), summary.prob_above),
        (RateEvent(below=below), summary.prob_below),
        (RateEvent(above, below), summary.prob_between),
    )
    return {event: probabilities for event, probabilities in pairs if probabilities is not None}


def get_columns(summary: PosteriorSummary) -> dict[str, Any]:
    """Return the columns of JSON records, output files and data frames."""
    posterior = summary.posterior
    columns = {
        "name": summary.counts.names,
        "successes": summary.counts.successes,
        "trials": summary.counts.trials,
        "alpha": np.asarray(posterior.alpha) if isinstance(posterior, Beta) else None,
        "beta": np.asarray(posterior.beta) if isinstance(posterior, Beta) else None,
        "mean": summary.mean,
        "sd": summary.sd,
        "low": summary.low,
        "high": summary.high,
        "prob_above": summary.prob_above,
        "prob_below": summary.prob_below,
        "prob_between": summary.prob_between,
        "meets_requirement": summary.meets_requirement,
    }
    return {name: values for name, values in columns.items() if values is not None}
