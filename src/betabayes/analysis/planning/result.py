"""The base class of planning results."""

import dataclasses
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from betabayes.analysis.planning.report import build_report
from betabayes.analysis.priors.prior import Prior
from betabayes.reporting.json import build_prior_fields
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.planning.plot import draw_plan
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


class PlanningResult(ReportMixin):
    """Conversion and display methods for a subclass of one of the dataclasses in `models`."""

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain Python values.

        Returns
        -------
        dict
            The attributes by name, as `betabayes plan --json` prints them.

        Examples
        --------
        >>> plan_interval(width=0.02, rate=0.2).to_dict()["trials"]
        6145
        """
        names = [field.name for field in dataclasses.fields(cast("Any", self))]
        fields = {name: _convert_to_builtin(getattr(self, name)) for name in names}
        if "prior" in fields:
            fields |= build_prior_fields(Prior.from_distribution(fields["prior"]))
            del fields["format"]
        return fields

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            A table of looks has at most half this many rows, evenly spaced.

        Returns
        -------
        Report
            The findings and their assumptions.

        Examples
        --------
        >>> plan_interval(width=0.02, rate=0.2).to_report().headline
        ['You need 6,145 trials.']
        """
        return build_report(self, max_rows)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`. These plots accept none.

        Returns
        -------
        callable
            A function that draws the result on an Axes.

        Examples
        --------
        >>> ax = plot(plan_interval(width=0.02, rate=0.2))
        """
        return lambda ax: draw_plan(self, ax)


def _convert_to_builtin(value: object) -> object:
    match value:
        case Mapping():
            return {str(name): item for name, item in value.items()}
        case np.ndarray():
            return value.tolist()
        case tuple():
            return list(value)
    return value
