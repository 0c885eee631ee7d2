"""The base class of single-arm results."""

from typing import override

from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.single_arm.report import build_report
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.single_arm.plot import draw_plan
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


class SingleArmResult(PlanningResult):
    """Dispatches through this package's modules, whose import registers its reports and plots."""

    @override
    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report, with at most `max_rows` futility bounds in its table."""
        return build_report(self, max_rows)

    @override
    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Return the function that draws the result for `betabayes.plot`. No option applies."""
        return lambda ax: draw_plan(self, ax)
