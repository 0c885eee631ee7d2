"""The report and the notes of a prior's summary."""

from collections.abc import Sequence

from betabayes.analysis.priors.description import (
    describe_event,
    describe_forecast,
    describe_interval,
    describe_prior,
)
from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.priors.statistics import PriorStatistics
from betabayes.distributions.beta import Beta
from betabayes.reporting.formatting import format_exact_rate, format_probability, format_rate
from betabayes.reporting.report import Report
from betabayes.reporting.sparkline import build_sparklines
lazy from betabayes.distributions.mixture import Mixture

_MIN_REPORTED_RESIDUAL = 1e-3


def build_report(statistics: PriorStatistics, notes: Sequence[str]) -> Report:
    prior, sd = statistics.prior, statistics.sd
    mean, median = format_rate(statistics.mean, sd), format_rate(statistics.median, sd)
    mode = "" if statistics.mode is None else f", and is most likely to be {format_rate(statistics.mode, sd)}"
    return Report(
        title="A prior for a rate",
        sparklines=build_sparklines(["prior"], prior.update(successes=[0], failures=0)),
        headline=[describe_prior(Prior.from_distribution(prior), 1)],
        sentences=[
            f"The rate averages {mean}{mode}. Its median is {median}, and its sd is {format_rate(sd)}.",
            *(describe_event("It", event, probability) for event, probability in statistics.probabilities),
            describe_interval("It", statistics.low, statistics.high, statistics.level),
            describe_forecast(statistics.forecast, statistics.level),
        ],
        notes=notes,
    )


def describe_unbounded_density(components: Beta) -> list[str]:
    """Return one note if the density of any of `components` is infinite at 0 or 1, and otherwise none."""
    shapes = {"0%": components.alpha, "100%": components.beta}
    endpoints = [endpoint for endpoint, values in shapes.items() if values.min() < 1]
    if not endpoints:
        return []
    return [f"with a shape below 1, this prior's density is unbounded at {' and at '.join(endpoints)}."]


def describe_quantile_misfit(prior: Beta | Mixture, quantiles: Sequence[tuple[float, float]]) -> list[str]:
    """Return a note on the (probability, rate) pair with the largest residual, unless that is negligible."""
    if not quantiles:
        return []
    requested, rate = max(quantiles, key=lambda pair: abs(prior.cdf(pair[1]) - pair[0]))
    actual = prior.cdf(rate)
    if abs(actual - requested) < _MIN_REPORTED_RESIDUAL:
        return []
    return [
        f"the prior does not match all the quantiles. It puts {format_probability(actual)} below "
        f"{format_exact_rate(rate)}, where {format_exact_rate(requested)} was requested."
    ]
