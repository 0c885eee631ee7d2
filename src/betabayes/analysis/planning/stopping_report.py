"""The reports of stopping rules. Importing this module registers them."""

from collections.abc import Sequence

from betabayes.analysis.planning.report import (
    build_report,
    describe_duration,
    describe_shared_prior,
    describe_solution,
    format_rates,
    format_size_pair,
)
from betabayes.analysis.planning.stopping_models import ConstantThresholdModel, SpendingModel, StoppingModel
from betabayes.reporting.formatting import (
    format_count,
    format_exact_rate,
    format_probability,
    format_quantity,
)
from betabayes.reporting.report import Column, Report, Table


@build_report.register
def _build_spending_report(model: SpendingModel, max_rows: int) -> Report:
    look_count, treatment_count = len(model.looks), len(model.rates) - 1
    error_rate = format_exact_rate(round(1 - model.level, 12))
    if model.power is None:
        scope = "" if treatment_count == 1 else ", in each comparison with the control"
        headline, *details = [_describe_stopping(model, "the rule", scope)]
    else:
        headline, *details = describe_solution(model, model.power)
        subject = "the better arm wins" if treatment_count == 1 else "that arm beats the control"
        details.append(f"Detected means that {subject} within {format_quantity(look_count, 'look')}.")
    details += [_describe_expected_trials(model), *describe_duration(model, "reaching the last look")]
    details.append(
        f"The rule is that of compare --over --looks {look_count}: it spends a false winner rate of at most "
        f"{error_rate} look by look, is stratified by date, and uses no prior."
    )
    if treatment_count > 1:
        details.append(f"That rate is shared among the {treatment_count} comparisons with the control.")
    details.append(
        "The probabilities are exact given each date's successes, and averaged over a sample of them."
    )
    thresholds = ["-" if value is None else format_probability(value) for value in model.thresholds]
    return Report(
        title="A plan for a test with several looks",
        tables=[_build_look_table(model, max(1, max_rows // 2), thresholds)],
        headline=[headline],
        sentences=details,
    )


@build_report.register
def _build_stopping_report(model: ConstantThresholdModel, max_rows: int) -> Report:
    rule = f"stopping once P(better) is above {format_exact_rate(model.threshold)}"
    sentences = [_describe_expected_trials(model)]
    if model.method == "normal":
        sentences.append("Where the counts are large, these figures come from the normal limit.")
    return Report(
        title="A stopping rule",
        tables=[_build_look_table(model, max(1, max_rows // 2))],
        headline=[_describe_stopping(model, rule)],
        sentences=[*sentences, describe_shared_prior(model.prior)],
    )


def _describe_stopping(model: StoppingModel, rule: str, scope: str = "") -> str:
    first_rate, second_rate = format_rates(model.rates[:2])
    if model.rates[0] == model.rates[1]:
        quantifier = "both" if len(model.rates) == 2 else "all"
        assumption, winner = f"{quantifier} rates at {first_rate}", "false winner"
    else:
        assumption, winner = f"true rates of {first_rate} and {second_rate}", "winner"
    return (
        f"With {assumption}, {rule} names a {winner} {format_probability(model.stopped_by_look[-1])} "
        f"of the time in {format_quantity(len(model.looks), 'look')}{scope}."
    )


def _describe_expected_trials(model: StoppingModel) -> str:
    return f"The test takes {format_quantity(round(model.expected_trials), 'trial')} in all, on average."


def _build_look_table(model: StoppingModel, max_rows: int, thresholds: Sequence[str] = ()) -> Table:
    """Tabulate at most `max_rows` evenly spaced looks, including the last."""
    look_count = len(model.looks)
    rows = range(look_count - 1, -1, -look_count // max_rows)[::-1]
    probabilities = {
        "first arm won": model.wins_by_look[0],
        "second arm won": model.wins_by_look[1],
        "stopped": model.stopped_by_look,
    }
    columns = [
        Column("look", [format_count(row + 1) for row in rows]),
        Column("trials an arm", [format_size_pair(*model.looks[row]) for row in rows]),
    ]
    if thresholds:
        columns.append(Column("typical threshold", [thresholds[row] for row in rows]))
    for heading, values in probabilities.items():
        columns.append(Column(heading, [format_probability(values[row]) for row in rows]))
    return Table(columns)
