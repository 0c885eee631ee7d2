"""The reports of single-arm results, which are registered with those of other plans."""

import numpy as np

from betabayes.analysis.planning.report import build_report, format_distribution
from betabayes.analysis.single_arm.models import DemonstrationModel, DesignModel, ForecastModel, TrialModel
from betabayes.reporting.formatting import (
    format_count,
    format_exact_rate,
    format_probability,
    format_quantity,
)
from betabayes.reporting.report import Column, Report, Table

__all__ = ["build_report", "format_success_rule"]


@build_report.register
def _build_forecast_report(model: ForecastModel, max_rows: int) -> Report:
    remaining_trials, required = model.final_trials - model.trials, model.further_successes_required
    counts = f"{format_count(model.successes)} of {format_count(model.trials)}"
    if required == 0:
        headline = f"After {counts}, the trial succeeds whatever the remaining outcomes."
    elif required is None or required > remaining_trials:
        headline = f"After {counts}, the trial cannot succeed."
    else:
        headline = (
            f"After {counts}, the trial succeeds with probability {format_probability(model.probability)}: "
            f"it needs {format_quantity(required, 'more success', 'more successes')} in the remaining "
            f"{format_quantity(remaining_trials, 'trial')}."
        )
    return Report(
        title="The outcome of a single-arm trial",
        headline=[headline],
        sentences=[
            _describe_success(model),
            f"So far, P(rate > {format_exact_rate(model.null_rate)}) is "
            f"{format_probability(model.prob_above_null)}.",
            f"Prior {format_distribution(model.prior)}.",
        ],
    )


@build_report.register
def _build_design_report(model: DesignModel, max_rows: int) -> Report:
    null_rate, target_rate = format_exact_rate(model.null_rate), format_exact_rate(model.target_rate)
    characteristics = [
        Column("true rate", [f"{null_rate} (null)", f"{target_rate} (target)"], align_right=False),
        Column("succeeds", list(map(format_probability, (model.type_one_error, model.power)))),
        Column(
            "stops early",
            list(map(format_probability, (model.prob_early_stop, model.prob_early_stop_at_target))),
        ),
        Column("mean trials", [f"{model.expected_trials:,.1f}", f"{model.expected_trials_at_target:,.1f}"]),
    ]
    return Report(
        title="A design for a single-arm trial",
        tables=[*_build_bound_tables(model, max_rows), Table(characteristics)],
        headline=[
            f"The type I error is {format_probability(model.type_one_error)} at a rate of {null_rate}, "
            f"and the power is {format_probability(model.power)} at {target_rate}."
        ],
        sentences=[
            _describe_success(model),
            f"After each outcome from number {format_count(model.first_look)} on, the trial stops if its "
            f"predictive probability of success is below {format_exact_rate(model.futility)}.",
            f"Prior {format_distribution(model.prior)}.",
        ],
    )


def _build_bound_tables(model: DesignModel, max_rows: int) -> list[Table]:
    """Tabulate the early looks at which the bound rises, since no other look can stop the trial."""
    indices = np.flatnonzero(np.diff(model.futility_bounds[:-1], prepend=-1) > 0).tolist()
    shown_indices, omitted_count = indices[:max_rows], len(indices[max_rows:])
    columns = [
        Column("after trials", [format_count(model.first_look + index) for index in shown_indices]),
        Column(
            "stop at successes up to", [format_count(model.futility_bounds[index]) for index in shown_indices]
        ),
    ]
    caption = f"... and {omitted_count:,} more. --json gives them all." if omitted_count else ""
    return [Table(columns, caption)] if shown_indices else []


@build_report.register
def _build_demonstration_report(model: DemonstrationModel, max_rows: int) -> Report:
    failures = f"at most {format_quantity(model.failures, 'failure')}" if model.failures else "no failure"
    return Report(
        title="A plan for a reliability demonstration",
        headline=[f"You need {format_quantity(model.trials, 'trial')} with {failures}."],
        sentences=[
            f"Then the success rate is above {format_exact_rate(model.reliability)} with probability "
            f"{format_probability(model.attained_probability)}; the target is "
            f"{format_exact_rate(model.probability)}.",
            f"Prior {format_distribution(model.prior)}.",
        ],
    )


def _describe_success(model: TrialModel) -> str:
    if model.required_successes is None:
        return f"Success means {format_success_rule(model)}, which no outcome gives."
    successes = format_quantity(model.required_successes, "success", "successes")
    return f"Success means {format_success_rule(model)}, which takes {successes}."


def format_success_rule(model: TrialModel) -> str:
    """Return 'P(rate > 20%) above 90% after 36 trials'."""
    return (
        f"P(rate > {format_exact_rate(model.null_rate)}) above {format_exact_rate(model.threshold)} "
        f"after {format_quantity(model.final_trials, 'trial')}"
    )
