"""`compare_metrics` and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

from betabayes.analysis.metrics.decisions import JointDecision, Metric, combine_decisions, validate_metrics
from betabayes.analysis.metrics.records import build_columns, build_document
from betabayes.analysis.metrics.report import build_report
from betabayes.analysis.protocol import ArmDecisions, ComparisonResult
from betabayes.reporting.json import Document
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.metrics.plot import draw_metrics
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


@dataclass(frozen=True, eq=False, repr=False)
class MetricsComparison(ReportMixin):
    """The result of `compare_metrics`. With several tests, `winner` and `blocked_by` have an item per test.

    Attributes
    ----------
    winner
        The name of the arm that wins every outcome and harms no guardrail, or None.
    blocked_by
        The guardrails that are harmed by an arm that wins every outcome.

    Examples
    --------
    >>> orders = compare([Beta(101, 901), Beta(161, 841)])
    >>> compare_metrics({"orders": orders}).winner
    'B'
    """

    _metrics: tuple[Metric, ...]

    @cached_property
    def _decisions(self) -> list[JointDecision]:
        return combine_decisions(self._metrics)

    @property
    def winner(self) -> str | list[str | None] | None:
        """The name of the arm that wins every outcome and harms no guardrail, or None."""
        winners = [decision.overall.winner for decision in self._decisions]
        return winners[0] if len(winners) == 1 else winners

    @property
    def blocked_by(self) -> list[str] | list[list[str]]:
        """The guardrails that are harmed by an arm that wins every outcome."""
        guardrails = [list(decision.blocked_by) for decision in self._decisions]
        return guardrails[0] if len(guardrails) == 1 else guardrails

    def get_decisions(self) -> list[ArmDecisions]:
        """Return the decisions that gates read.

        Returns
        -------
        list of ArmDecisions
            For each test, its winner, the arms that are non-inferior on every outcome and harm no guardrail,
            and the arms that harm one.
        """
        return [decision.overall for decision in self._decisions]

    def to_dict(self) -> dict[str, Any]:
        """Return built-in values under the field names of `betabayes compare --json`.

        Returns
        -------
        dict
            The joint verdicts under "tests", and each metric's own results under "metrics".
        """
        document = self.to_document()
        return {"level": document.level, **document.fields}

    def to_document(self) -> Document:
        """Build the content of `betabayes compare --json`.

        Returns
        -------
        Document
            The first outcome's prior and level, all notes, and the fields of `to_dict`.
        """
        return build_document(self._metrics, self._decisions)

    def to_columns(self) -> dict[str, Any]:
        """Return the rows of every metric.

        Returns
        -------
        dict
            The columns of `betabayes compare --out`, starting with "metric" and "role".
        """
        return build_columns(self._metrics, self._decisions)

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks show.

        Parameters
        ----------
        max_rows
            Tables with more rows are truncated.

        Returns
        -------
        Report
            A section for each metric, and the joint verdict.
        """
        return build_report(self._metrics, self._decisions, max_rows)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `bb.plot`, which has a panel for each metric.

        Parameters
        ----------
        options
            The options of `bb.plot`, of which none applies.

        Returns
        -------
        callable
            A function that draws on an Axes.
        """
        return partial(draw_metrics, metrics=self._metrics)


def compare_metrics(
    outcomes: Mapping[str, ComparisonResult], *, guardrails: Mapping[str, ComparisonResult] | None = None
) -> MetricsComparison:
    """Combine comparisons of the same arms on several metrics into one decision.

    Parameters
    ----------
    outcomes
        By metric name, a comparison of any model. An arm must win all of them.
    guardrails
        By metric name, a comparison with its own `lower_is_better` and `margin`. An arm that is worse than
        the control by more than that margin (or 0), with probability above the level, cannot win.

    Returns
    -------
    MetricsComparison
        The joint verdict, and a report with a section for each metric.

    Raises
    ------
    ValueError
        If there is no outcome, a value is not a comparison, a name is both an outcome and a guardrail, or the
        metrics differ in their tests, arms or control.

    Examples
    --------
    >>> orders = compare([Beta(101, 901), Beta(161, 841)])
    >>> crashes = compare([Beta(11, 991), Beta(51, 951)], lower_is_better=True, margin="1pt")
    >>> result = compare_metrics({"orders": orders}, guardrails={"crashes": crashes})
    >>> result.winner, result.blocked_by
    (None, ['crashes'])
    """
    metrics = [*_build_metrics(outcomes, "outcome"), *_build_metrics(guardrails or {}, "guardrail")]
    if not outcomes:
        raise ValueError("outcomes must have at least one comparison")
    if repeated := [name for name in guardrails or () if name in outcomes]:
        raise ValueError(f"the metric {repeated[0]!r} cannot be both an outcome and a guardrail")
    validate_metrics(metrics)
    return MetricsComparison(tuple(metrics))


def _build_metrics(
    results: Mapping[str, ComparisonResult], role: Literal["outcome", "guardrail"]
) -> list[Metric]:
    if not isinstance(results, Mapping) or not all(
        hasattr(item, "get_decisions") for item in results.values()
    ):
        raise ValueError(f"{role}s must map metric names to comparisons, like {{'orders': compare(...)}}")
    return [Metric(str(name), role, result, result.get_decisions()) for name, result in results.items()]
