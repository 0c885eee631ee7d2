"""Sentences on priors, intervals, events and forecasts, shared by reports and the calculator."""

from betabayes.analysis.priors.conflict import find_prior_conflict
from betabayes.analysis.priors.prior import Prior
from betabayes.core.counts import Counts
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    format_beta,
    format_count,
    format_exact_rate,
    format_probability,
    format_quantity,
    format_rate,
)
lazy from betabayes.analysis.priors.statistics import RateEvent
lazy from betabayes.distributions.forecast import Forecast

_MAX_LISTED_COMPONENTS = 5


def format_prior(prior: Prior) -> str:
    """Return 'Beta(2, 2)', 'Beta(1, 1) (uniform)' or 'mixture 0.8 Beta(30, 70) + 0.2 Beta(1, 1)'."""
    if prior.mixture is not None:
        components = prior.get_components()
        if len(components) > _MAX_LISTED_COMPONENTS:
            return f"mixture of {len(components):,} Betas"
        shapes = ([float(f"{x:.4g}") for x in values] for values in (components.alpha, components.beta))
        terms = zip(prior.mixture.weights.tolist(), *shapes, strict=True)
        return "mixture " + " + ".join(f"{weight:.3g} {format_beta(a, b)}" for weight, a, b in terms)
    distribution = format_beta(prior.alpha, prior.beta)
    return f"{distribution} ({prior.name})" if prior.name else distribution


def format_concentration(concentration: float) -> str:
    """Format alpha + beta as '4 trials', '10.0759 trials' or '1,234,568 trials'."""
    rounded = round(concentration) if concentration >= 1e5 else float(f"{concentration:.6g}")
    return format_quantity(rounded, "trial")


def describe_prior(prior: Prior, group_count: int) -> str:
    """Return the sentence that states `prior` and its concentration."""
    scope = " on each group" if group_count > 1 else ""
    if prior.mixture is None:
        weight = format_concentration(prior.concentration)
    else:
        weight = f"about {format_concentration(float(f'{prior.concentration:.3g}'))}"
    return f"Prior {format_prior(prior)}{scope}, with the weight of {weight}."


def describe_prior_conflict(prior: Prior, counts: Counts) -> list[str]:
    """Return one note if a row of `counts` conflicts with `prior`, and otherwise none."""
    conflict = find_prior_conflict(prior, counts)
    if conflict is None:
        return []
    successes, trials = round(counts.successes[conflict.row]), round(counts.trials[conflict.row])
    tail_suffix = "" if successes in (0, trials) else " or more" if conflict.is_upper_tail else " or fewer"
    labels = [
        format_label(column[conflict.row])
        for column in (counts.names, counts.arms, counts.dates)
        if column and any(label != column[0] for label in column)
    ]
    scope = f" of {', '.join(labels)}" if labels else ""
    subject = format_beta(prior.alpha, prior.beta) if prior.mixture is None else "It"
    return [
        f"the prior conflicts with the data{scope}. {subject} gives "
        f"{format_count(successes)}{tail_suffix} of {format_count(trials)} "
        f"a probability of {format_probability(conflict.tail_probability)}."
    ]


def describe_interval(subject: str, low: float, high: float, level: float, kind: str = "equal-tailed") -> str:
    """Return a sentence on a credible interval that starts with `subject`, such as 'The rate' or 'It'."""
    bounds = " and ".join(format_rate(bound, float(high - low)) for bound in (low, high))
    return f"{subject} is between {bounds} with probability {format_exact_rate(level)} (the {kind} interval)."


def describe_event(subject: str, event: RateEvent, probability: float) -> str:
    """Return a sentence on the `probability` of `event` that starts with `subject`."""
    above, below = _format_bounds(event)
    if above and below:
        region = f"between {above} and {below}"
    else:
        region = f"above {above}" if above else f"below {below}"
    return f"{subject} is {region} with probability {format_probability(probability)}."


def format_event(event: RateEvent) -> str:
    """Return 'P(rate > 5%)', 'P(rate < 9%)' or 'P(5% < rate < 9%)'."""
    above, below = _format_bounds(event)
    if above and below:
        return f"P({above} < rate < {below})"
    return f"P(rate > {above})" if above else f"P(rate < {below})"


def _format_bounds(event: RateEvent) -> list[str]:
    return ["" if bound is None else format_exact_rate(bound) for bound in event]


def describe_forecast(forecast: Forecast, level: float) -> str:
    """Return a sentence on the `forecast` of a single distribution."""
    mean, interval = format_forecast(forecast, 0)
    return (
        f"Successes in the next {format_quantity(forecast.trials, 'trial')}: {mean} on average; "
        f"{interval} with probability {format_exact_rate(level)} or more."
    )


def format_forecast(forecast: Forecast, index: int) -> tuple[str, str]:
    """Return the predictive mean and interval at `index`, such as ('298', '233 to 361')."""
    mean, low, high = forecast.mean.item(index), forecast.low.item(index), forecast.high.item(index)
    interval = format_count(low) if low == high else f"{format_count(low)} to {format_count(high)}"
    return f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}", interval
