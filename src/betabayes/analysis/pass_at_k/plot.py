"""The plot of pass@k and pass^k against k."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from betabayes.analysis.pass_at_k.curve import ItemGroup, compute_curve, format_quantity_name
from betabayes.analysis.rates.posterior import EstimationOptions
from betabayes.plotting import style
from betabayes.plotting.density import HighlightOptions
from betabayes.plotting.updating import MAX_OVERLAID_CURVES, IntervalSeries, draw_rate_series

_POINT_COUNT = 24
_MAX_LINEAR_K = 24


def draw_curves(
    ax: Axes, groups: Sequence[ItemGroup], max_k: int, require_all: bool, options: EstimationOptions
) -> None:
    """Draw both quantities for one group, or the selected one for several, and shade the extrapolation."""
    shown = groups[:MAX_OVERLAID_CURVES]
    sampled_k = min(group.min_samples for group in shown)
    max_k = max(max_k, min(sampled_k, _MAX_LINEAR_K))
    grid = np.geomspace(1, max_k, _POINT_COUNT).round() if max_k > _MAX_LINEAR_K else np.arange(1, max_k + 1)
    k_values = sorted({*map(int, grid), min(sampled_k, max_k)})
    if len(groups) == 1:
        title, lines = (
            "pass@k and pass^k",
            [(format_quantity_name("k", flag), shown[0], flag) for flag in (False, True)],
        )
    else:
        title = format_quantity_name("k", require_all)
        lines = [(style.truncate_label(group.name), group, require_all) for group in shown]
    series = [
        IntervalSeries(label, np.array(k_values), *compute_curve([group], k_values, flag, options.level)[:3])
        for label, group, flag in lines
    ]
    highlight = HighlightOptions(options.level, options.above, options.below)
    if max_k > _MAX_LINEAR_K:
        ax.set_xscale("log")
    draw_rate_series(ax, series, highlight)
    style.label_axis(ax.yaxis, "probability")
    if max_k > _MAX_LINEAR_K:
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_locator(NullLocator())
        style.label_axis(ax.xaxis, "attempts, k")
    else:
        style.format_number_axis(ax.xaxis, "attempts, k", integer=True)
    subtitle = f"Estimates and {highlight.interval_name}s"
    if max_k > sampled_k:
        ax.axvspan(sampled_k, max_k, color=style.GRAY, alpha=0.12, lw=0, zorder=0)
        subtitle += f"; the grey region, past k = {sampled_k:,}, is extrapolation"
    if len(shown) < len(groups):
        subtitle += f"; the first {len(shown)} of {len(groups):,} groups"
    style.set_heading(ax, title, subtitle)
