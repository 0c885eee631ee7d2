"""The parts of a comparison that all models share: the decision criteria, the verdict and its badge."""

from dataclasses import replace
from typing import Any

from betabayes.analysis.criteria import parse_margin
from betabayes.analysis.protocol import ArmDecisions
from betabayes.calculator.form import Form
from betabayes.calculator.response import Badge
from betabayes.reporting.escaping import format_label
from betabayes.reporting.report import Report

_DIRECTION_SENTENCE = "Lower is better."


def parse_criteria(form: Form) -> dict[str, Any]:
    """Return the keywords of a comparison, which are also the options of the command."""
    form.parse_optional("margin", parse_margin)
    return {
        "level": form.parse_level(),
        "margin": form.get_optional_text("margin") or None,
        "lower_is_better": form.parse_flag("lower_is_better"),
    }


def build_badge(verdict: object, decisions: ArmDecisions) -> Badge:
    if decisions.winner is not None:
        return Badge("winner", f"{format_label(decisions.winner)} wins")
    if verdict == "equivalent":
        return Badge("equivalent", "Practically equal")
    return Badge("equivalent", "Non-inferior") if decisions.noninferior else Badge("undecided", "Undecided")


def add_direction(report: Report, lower_is_better: bool) -> Report:
    """Move the statement that lower is better into the verdict, which is misleading without it."""
    if not lower_is_better:
        return report
    first, *others = report.verdict
    sentences = [sentence for sentence in report.sentences if sentence != _DIRECTION_SENTENCE]
    return replace(report, verdict=[f"{first} {_DIRECTION_SENTENCE}", *others], sentences=sentences)
