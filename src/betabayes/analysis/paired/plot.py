"""Plots of a paired comparison: the posterior of one contrast, or the leaderboard."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.comparison.plot import draw_contrast_density, format_arm_label
from betabayes.analysis.paired.report import build_leaderboard
from betabayes.analysis.paired.table import PairedTable
from betabayes.core.validation import as_scalar_level
from betabayes.plotting import density, forest, style
from betabayes.plotting.curve_sampling import MAX_AXIS_VALUE
from betabayes.plotting.density import HighlightOptions
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.reporting.formatting import format_probability, format_quantity


def prepare_paired_plot(table: PairedTable, options: PlotOptions) -> DrawFunction:
    level = as_scalar_level(options.take("level", table.criteria.level))
    if level != table.criteria.level:
        table = replace(table, criteria=replace(table.criteria, level=level))
    relative = options.take_kind("difference", "lift") == "lift"
    draw = _draw_pair if len(table.arm_names) == 2 else _draw_leaderboard
    return partial(draw, table=table, highlight=HighlightOptions(level), relative=relative)


def _draw_pair(ax: Axes, table: PairedTable, highlight: HighlightOptions, relative: bool) -> None:
    control, row = table.control_row, 1 - table.control_row
    contrast, counts = (
        table.build_pair_contrast(control, row, relative),
        table.items.count_discordant(control),
    )
    draw_contrast_density(ax, contrast, table.criteria.lower_is_better, highlight)
    ax.axvline(0, color=style.GRAY, lw=1)
    title = (
        f"{format_arm_label(table, row)} against {format_arm_label(table, control)}: higher on "
        f"{format_quantity(counts['items_higher'][row], 'item')}, lower on {counts['items_lower'][row]:,}"
    )
    details = [density.format_distribution_summary(contrast, highlight), *_describe_unmatched(table)]
    style.set_heading(ax, title, "; ".join(details))


def _describe_unmatched(table: PairedTable) -> list[str]:
    item_count = table.items.unmatched.item_count
    return [f"{format_quantity(item_count, 'unmatched item')} left out"] if item_count else []


def _draw_leaderboard(ax: Axes, table: PairedTable, highlight: HighlightOptions, relative: bool) -> None:
    rows, baseline, role, statistics, prob_better = build_leaderboard(table, forest.MAX_LABELED_ROWS)
    if relative:
        statistics = table.evaluate_against(
            baseline, lambda contrast: contrast.summary(highlight.level), True
        )
    low, median, high = np.minimum(np.nan_to_num(list(statistics.values())), MAX_AXIS_VALUE)[:, rows]
    labels = [format_arm_label(table, row) for row in rows]
    annotations = [
        role if row == baseline else f"P(better) {format_probability(prob_better[row])}" for row in rows
    ]
    colors = [style.GRAY if row == baseline else style.BLUE for row in rows]
    forest.draw_rows(ax, labels, median, low, high, colors, annotations)
    density.format_value_axis(ax, table.build_pair_contrast(0, 1, relative))
    ax.axvline(0, color=style.GRAY, lw=1)
    items = format_quantity(table.items.item_count, "item")
    details = [
        f"Medians and {highlight.interval_name}s, paired on {items}",
        *[f"the best of {len(table.arm_names):,} arms"] * (len(rows) < len(table.arm_names)),
        *_describe_unmatched(table),
        *["lower is better"] * table.criteria.lower_is_better,
    ]
    style.set_heading(ax, f"Against the {role}, {format_arm_label(table, baseline)}", "; ".join(details))
