"""The report of several metrics: a section for each, and one verdict."""

from collections.abc import Sequence
from dataclasses import replace

from betabayes.analysis.metrics.decisions import JointDecision, Metric
from betabayes.analysis.verdict import describe_wins, format_names
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_count, format_quantity
from betabayes.reporting.report import Report


def build_report(metrics: Sequence[Metric], decisions: Sequence[JointDecision], max_rows: int) -> Report:
    reports = [metric.result.to_report(max_rows) for metric in metrics]
    shared_notes = [note for note in reports[0].notes if all(note in report.notes for report in reports)]
    sections, notes = [], list(shared_notes)
    for metric, report in zip(metrics, reports, strict=True):
        label = format_label(metric.name)
        notes += [f"in {label}, {note}" for note in report.notes if note not in shared_notes]
        if metric.role == "guardrail":
            findings = [_describe_guardrail(metric)]
        else:
            findings = [text.replace("Verdict:", "On this metric alone:", 1) for text in report.verdict]
        title = f"{metric.role.capitalize()}: {label}"
        sections.append(replace(report, title=title, metric="", notes=(), verdict=findings))
    if len(decisions) == 1:
        verdict = _describe_single_test(metrics, decisions[0])
    else:
        verdict = _describe_tests(metrics, decisions)
    title = f"A comparison on {format_quantity(len(metrics), 'metric')}"
    return Report(title=title, sections=sections, notes=notes, verdict=[" ".join(verdict)])


def _describe_guardrail(metric: Metric) -> str:
    has_several_tests = len(metric.decisions) > 1
    harmed, unproven = [], []
    for test in metric.decisions:
        suffix = f" (in {test.name})" if has_several_tests else ""
        harmed += [arm + suffix for arm in test.harmed]
        unproven += [arm + suffix for arm in test.treatments if arm not in test.noninferior]
    if harmed:
        return f"This guardrail is harmed by {format_names(harmed)}."
    if unproven:
        return f"No harm is shown, but it is not ruled out for {format_names(unproven)}."
    return "Harm beyond the margin is ruled out."


def _describe_win_condition(metrics: Sequence[Metric]) -> str:
    outcomes = format_names([metric.name for metric in metrics if metric.role == "outcome"])
    has_guardrails = any(metric.role == "guardrail" for metric in metrics)
    return f"on {outcomes}{' with no harm shown to a guardrail' if has_guardrails else ''}"


def _describe_single_test(metrics: Sequence[Metric], decision: JointDecision) -> list[str]:
    overall, outcomes = decision.overall, [metric for metric in metrics if metric.role == "outcome"]
    outcome_names = format_names([metric.name for metric in outcomes])
    if overall.winner is not None:
        sentences = [f"Verdict: {format_label(overall.winner)} wins {_describe_win_condition(metrics)}."]
    elif decision.outcome_winner is not None:
        guardrails = f"guardrail{'s' * (len(decision.blocked_by) > 1)} {format_names(decision.blocked_by)}"
        leader = format_label(decision.outcome_winner)
        return [f"Verdict: blocked. {leader} is ahead on {outcome_names}, but it harms the {guardrails}."]
    else:
        winners = [(metric.decisions[0].winner, metric.name) for metric in outcomes]
        wins = [
            f"{format_label(arm)} wins on {format_label(name)}." for arm, name in winners if arm is not None
        ]
        sentences = [f"Verdict: no arm wins on {'every outcome' if wins else outcome_names}.", *wins]
        if overall.noninferior:
            control = format_label(overall.control)
            sentences.append(
                f"Non-inferior to {control} on {outcome_names}: {format_names(overall.noninferior)}."
            )
    if overall.harmed:
        sentences.append(f"A guardrail is harmed by {format_names(overall.harmed)}.")
    return sentences


def _describe_tests(metrics: Sequence[Metric], decisions: Sequence[JointDecision]) -> list[str]:
    tests = [decision.overall for decision in decisions]
    wins = [(test.winner, test.name) for test in tests if test.winner is not None]
    scope = f"{format_count(len(wins))} of {format_quantity(len(tests), 'test')}"
    sentences = [
        f"Verdict: in {scope}, one arm wins {_describe_win_condition(metrics)}.",
        *describe_wins(wins),
    ]
    if blocked_tests := [decision.overall.name for decision in decisions if decision.blocked_by]:
        sentences.append(f"A guardrail blocks the win in {format_names(blocked_tests)}.")
    return sentences
