"""The axes and the sampling of groups that the plots of many rates share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from betabayes.analysis.shrinkage.posteriors import PosteriorModel
from betabayes.analysis.shrinkage.rate_formatter import RateFormatter
from betabayes.core.validation import FloatArray
from betabayes.plotting import style
from betabayes.plotting.forest import select_evenly_spaced

_MAX_POINTS = 1500


def sample_groups(posteriors: PosteriorModel[Any]) -> tuple[PosteriorModel[FloatArray], str]:
    """Return groups with trials, evenly spaced by trials, and a subtitle suffix if any are omitted."""
    trials = np.ravel(posteriors.trials)
    indices = np.argsort(trials, kind="stable")[np.count_nonzero(trials == 0) :]
    suffix = f"; {_MAX_POINTS:,} of {len(indices):,} groups are shown" if len(indices) > _MAX_POINTS else ""
    return posteriors.take(indices[select_evenly_spaced(len(indices), _MAX_POINTS)]), suffix


def compute_marker_size(point_count: int) -> float:
    return float(np.clip(2500 / point_count, 5, 26))


def draw_message(ax: Axes, title: str, message: str) -> None:
    style.resize_figure(ax, 1.4)
    ax.set_axis_off()
    style.set_heading(ax, title, message)


def format_trials_axis(ax: Axes, trials: FloatArray) -> None:
    """Use a log scale if `trials` span a factor of 8 or more."""
    if trials.max() < 8 * trials.min():
        return style.format_number_axis(ax.xaxis, "trials", integer=True)
    ax.set_xscale("log")
    multiples = (1, 2, 5) if trials.max() < min(300 * trials.min(), 1e6) else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=multiples, numticks=7))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.15g}"), minor_formatter=NullFormatter())
    style.label_axis(ax.xaxis, "trials")


def format_rate_axis(axis: Axis, per: int | None) -> None:
    style.format_number_axis(
        axis, f"rate{RateFormatter(per).unit}", scale=per or 100, unit="" if per else "%"
    )
