"""The rule that combines the decisions of several metrics.

An arm wins when it wins every outcome and harms no guardrail. Each outcome is tested at the full level, which
needs no correction, because all of them must pass.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from betabayes.analysis.protocol import ArmDecisions, ComparisonResult


class Metric(NamedTuple):
    """The comparison of one metric, with its decisions in the order of the first metric's tests."""

    name: str
    role: Literal["outcome", "guardrail"]
    result: ComparisonResult
    decisions: Sequence[ArmDecisions]


class JointDecision(NamedTuple):
    """The decision of one test over all metrics.

    `outcome_winner` wins every outcome; it is `overall.winner` unless it harms the guardrails `blocked_by`.
    `overall.harmed` has the arms that harm any guardrail.
    """

    overall: ArmDecisions
    outcome_winner: str | None
    blocked_by: Sequence[str]


def validate_metrics(metrics: Sequence[Metric]) -> None:
    """Raise `ValueError` unless all `metrics` have the same tests, controls and arms."""

    def get_layout(metric: Metric) -> list[tuple[str, str, set[str]]]:
        return [(test.name, test.control, set(test.treatments)) for test in metric.decisions]

    expected = get_layout(metrics[0])
    for metric in metrics[1:]:
        if get_layout(metric) != expected:
            raise ValueError(
                f"the metrics {metrics[0].name!r} and {metric.name!r} must have the same tests, arms and "
                "control; check that each has data for every arm"
            )


def combine_decisions(metrics: Sequence[Metric]) -> list[JointDecision]:
    """Return a decision per test. The first of `metrics` is an outcome."""
    joint_decisions = []
    for test, first in enumerate(metrics[0].decisions):
        outcomes = [metric.decisions[test] for metric in metrics if metric.role == "outcome"]
        harms = {
            metric.name: metric.decisions[test].harmed for metric in metrics if metric.role == "guardrail"
        }
        winner = first.winner if all(outcome.winner == first.winner for outcome in outcomes) else None
        blocked_by = [name for name, arms in harms.items() if winner in arms]
        harmed = [arm for arm in first.treatments if any(arm in arms for arms in harms.values())]
        noninferior = [
            arm
            for arm in first.treatments
            if arm not in harmed and all(arm in outcome.noninferior for outcome in outcomes)
        ]
        overall = first._replace(
            winner=None if blocked_by else winner, noninferior=noninferior, harmed=harmed
        )
        joint_decisions.append(JointDecision(overall, winner, blocked_by))
    return joint_decisions
