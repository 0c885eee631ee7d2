"""The content of a view, and its serialization for the page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from betabayes.calculator.charts import Chart, Readout
from betabayes.distributions.beta import Beta
from betabayes.reporting.report import Report
lazy from betabayes.plotting.dispatch import prepare_plot
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


class Badge(NamedTuple):
    """The state of a verdict, which selects its color and symbol, and its short text."""

    state: Literal["winner", "equivalent", "undecided", "warning"]
    text: str


class Formula(NamedTuple):
    """A quantity, its general expression, and that expression with the current numbers."""

    name: str
    expression: str
    substitution: str


@dataclass(frozen=True)
class ShadedDistribution:
    """A plot subject: `distribution` with the keywords of `bb.plot` that select its shaded region."""

    distribution: Beta
    keywords: Mapping[str, float]

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        return prepare_plot(self.distribution, PlotOptions(dict(self.keywords), owns_figure=True))


@dataclass(frozen=True, kw_only=True)
class ViewResponse:
    """A view's content. Every number is already formatted, or normalized to chart coordinates.

    Attributes
    ----------
    report
        The tables and prose. The first entry of `verdict`, or else of `headline`, is the page's heading.
    charts
        Charts in display order.
    plot_subject
        The result or distribution that the HTML report plots.
    python, command
        The Python script and the shell command that reproduce the numbers.
    statistics
        Formatted summary statistics by label.
    derived_fields
        Texts of the form fields that are computed from the submitted ones.
    exact_fields
        Unrounded texts of derived fields, which replace the rounded ones when they become input.
    slider_indices
        Index of each slider's stop, by field name.
    shape_fields
        The "alpha" and "beta" texts that the user can pin, or copy to another view.
    row_colors
        The color of each row of the first table, if its rows are series of the chart.
    plan_fields
        The fields of the Plan view that continue an undecided test.
    axis_limits
        The first chart's limits, which the page sends back to keep the axes steady.
    build_readout
        Computes the first chart's hover readout, which the page requests separately.
    """

    report: Report
    charts: Sequence[Chart]
    plot_subject: object
    python: str
    command: str
    badge: Badge | None = None
    formulas: Sequence[Formula] = ()
    statistics: Mapping[str, str] = field(default_factory=dict)
    derived_fields: Mapping[str, str] = field(default_factory=dict)
    exact_fields: Mapping[str, str] = field(default_factory=dict)
    slider_indices: Mapping[str, int] = field(default_factory=dict)
    shape_fields: Mapping[str, str] = field(default_factory=dict)
    row_colors: Sequence[str] = ()
    plan_fields: Mapping[str, str] = field(default_factory=dict)
    axis_limits: str = ""
    build_readout: Callable[[], Readout] = list

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `static/results.js` renders."""
        report, badge = self.report, self.badge
        if badge and badge.state != "undecided" and report.notes:
            badge = Badge("warning", f"{badge.text}; see the notes")
        headline, *sentences = *report.verdict, *report.headline, *report.sentences, *report.describe_metric()
        return {
            "headline": headline,
            "badge": badge and badge._asdict(),
            "sentences": sentences,
            "messages": report.messages,
            "notes": report.notes,
            "tables": [table._asdict() for table in report.tables],
            "charts": self.charts,
            "python": self.python,
            "command": self.command,
            "statistics": self.statistics,
            "formulas": self.formulas,
            "exactFields": self.exact_fields,
            "rowColors": self.row_colors,
            "planFields": self.plan_fields,
            "axisLimits": self.axis_limits,
            "derivedFields": self.derived_fields,
            "sliderIndices": self.slider_indices,
            "shapeFields": self.shape_fields,
        }
