"""The reports of planning results."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import pairwise

from betabayes.analysis.planning.models import (
    IntervalWidthModel,
    PowerModel,
    WinProbabilityModel,
)
from betabayes.analysis.priors.prior import Prior
from betabayes.distributions.arms import Arm
from betabayes.distributions.beta import Beta
from betabayes.reporting.contrast_formatting import format_change, format_points
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    format_beta,
    format_count,
    format_exact_rate,
    format_probability,
    format_quantity,
    format_rate,
)
from betabayes.reporting.report import Report
lazy from betabayes.analysis.planning.stopping_models import SpendingModel
lazy from betabayes.analysis.priors.description import format_prior


@singledispatch
def build_report(model: object, max_rows: int) -> Report:
    """Build the report that is registered for the type of `model`."""
    raise TypeError(f"no report is registered for {type(model).__name__}")


@build_report.register
def _build_power_report(model: PowerModel, max_rows: int) -> Report:
    headline, *details = describe_solution(model, model.power)
    has_two_arms = len(model.rates) == 2
    if not has_two_arms:
        details.append("With more than two arms, that probability is a quasi-Monte Carlo estimate.")
    return Report(
        title="A plan for a test",
        headline=[headline],
        sentences=[
            *details,
            f"Detected means that the {'better' if has_two_arms else 'best'} arm has "
            f"{format_win_rule(model.threshold, len(model.rates))} at one look, at the end.",
            *describe_duration(model),
            describe_shared_prior(model.prior),
        ],
    )


def describe_solution(model: PowerModel | SpendingModel, power: float) -> list[str]:
    """Return the sentences on size, effect and power, starting with the quantity that was solved for."""
    rates, sizes = model.rates, model.arm_trials
    if len(set(sizes)) == 1:
        scope = "an arm" if len(sizes) == 2 else f"in each of {len(sizes)} arms"
        size = f"{format_quantity(sizes[0], 'trial')} {scope}"
    else:
        size = f"{_join_items(list(map(format_count, sizes)))} trials in the {len(sizes)} arms"
    size += f" ({format_count(sum(sizes))} in all)"
    if all(rate == rates[0] for rate in rates[2:]):
        first_rate, second_rate = format_rates(rates[:2])
        change = f"from {first_rate} to {second_rate} ({format_change(*rates[:2])})"
        change += " in one arm" if len(rates) > 2 else ""
        effect = f"a true change {change}"
    else:
        change = effect = f"the best of the true rates {_join_items(format_rates(rates))}"
    probability = f"with probability {format_probability(power)}"
    return {
        "trials": [f"You need {size}.", f"They detect {effect} {probability}."],
        "power": [f"With {size}, {effect} is detected {probability}."],
        "effect": [f"With {size}, the smallest change detected {probability} is {change}."],
    }[model.solved]


@build_report.register
def _build_interval_report(model: IntervalWidthModel, max_rows: int) -> Report:
    return Report(
        title="A plan for an interval",
        headline=[f"You need {format_quantity(model.trials, 'trial')}."],
        sentences=[
            f"If {format_exact_rate(model.rate)} of them succeed, the {format_exact_rate(model.level)} "
            f"interval will be {format_points(model.width)} wide, from end to end.",
            *describe_duration(model),
            f"Prior {format_distribution(model.prior)}.",
        ],
    )


@build_report.register
def _build_win_probability_report(model: WinProbabilityModel, max_rows: int) -> Report:
    first_clause, second_clause = (
        f"{format_label(str(name))} wins: {format_probability(probability)}"
        for name, probability in model.prob_win.items()
    )
    return Report(
        title="The outcome of a running test",
        headline=[
            f"After {format_size_pair(*model.more_trials)} more trials an arm, the probability "
            f"that {first_clause}; that {second_clause}; "
            f"that neither does: {format_probability(model.prob_undecided)}."
        ],
        sentences=[f"Winning means {format_win_rule(model.threshold)} at one look, at the end."],
    )


def describe_duration(
    model: PowerModel | IntervalWidthModel | SpendingModel, subject: str = "that"
) -> list[str]:
    if model.days is None or model.daily_trials is None:
        return []
    daily_trials, days = format_quantity(model.daily_trials, "trial"), format_quantity(model.days, "day")
    return [f"At {daily_trials} a day, {subject} takes {days}."]


def describe_shared_prior(prior: Arm) -> str:
    return f"Prior {format_distribution(prior)} on each arm."


def _join_items(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"


def format_distribution(prior: Arm) -> str:
    if isinstance(prior, Beta):
        return format_beta(prior.alpha, prior.beta)
    return format_prior(Prior.from_distribution(prior))


def format_rates(rates: Sequence[float]) -> list[str]:
    """Format `rates` with enough digits to show their differences."""
    min_difference = min((high - low for low, high in pairwise(sorted(set(rates)))), default=0.0)
    return [format_rate(rate, min_difference) for rate in rates]


def format_size_pair(first: int, second: int) -> str:
    """Return '200' for equal sample sizes, and otherwise '200 and 300'."""
    return format_count(first) if first == second else f"{format_count(first)} and {format_count(second)}"


def format_win_rule(threshold: float, arm_count: int = 2) -> str:
    """Return 'P(better) above 95%', or 'P(best) above 95%' for more than two arms."""
    return f"P({'better' if arm_count == 2 else 'best'}) above {format_exact_rate(threshold)}"


def describe_true_rates(rates: Sequence[float]) -> str:
    """Return a clause for the subtitle of a plot."""
    if len(set(rates)) == 1:
        return f"{'Both' if len(rates) == 2 else 'All'} true rates are {format_rates(rates)[0]}"
    if len(rates) <= 4:
        return f"The true rates are {_join_items(format_rates(rates))}"
    return f"The {len(rates)} true rates are from {' to '.join(format_rates([min(rates), max(rates)]))}"
