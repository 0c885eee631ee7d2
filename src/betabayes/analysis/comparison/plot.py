"""Plots of a comparison: the posteriors and contrasts of one test, and the contrasts of many tests."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.effect_plot import draw_numbers_needed_to_treat, draw_odds_ratios
from betabayes.analysis.comparison.posteriors import PosteriorTable
from betabayes.analysis.comparison.report import format_optional
from betabayes.analysis.comparison.table import ArmTable
from betabayes.core.validation import as_scalar_level
from betabayes.distributions.contrast import Contrast
from betabayes.plotting import density, forest, style
from betabayes.plotting.curve_sampling import find_mass_window, pad_rate_window, sample_density
from betabayes.plotting.density import HighlightOptions
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.plotting.updating import MAX_OVERLAID_CURVES
from betabayes.reporting.formatting import format_probability

MAX_CURVES = 6
_MAX_RATE_RATIO = 5.0  # A control near 0 makes the lift unbounded; above this ratio, plot the difference.
_MAX_PLOTTED_LIFT = 1e15
_EFFECT_PLOTS = {"odds_ratio": draw_odds_ratios, "nnt": draw_numbers_needed_to_treat}


def prepare_table_plot(table: ArmTable, options: PlotOptions, effects: Sequence[str] = ()) -> DrawFunction:
    level = as_scalar_level(options.take("level", table.criteria.level))
    if level != table.criteria.level:
        table = replace(table, criteria=replace(table.criteria, level=level))
    highlight = HighlightOptions(level)
    is_array = bool(table.shape) and isinstance(table, PosteriorTable)
    # A caller's Axes is split into two panels only on request.
    single_test_kinds = ("both" if options.owns_figure else "arms", "arms", "lift", "difference", "both")
    kinds = ("difference", "lift") if is_array else single_test_kinds
    kind = "effects" if effects and "kind" not in options else options.take_kind(*kinds, *_EFFECT_PLOTS)
    if kind in ("effects", *_EFFECT_PLOTS) and len(table.treatment_rows):
        return partial(_draw_effects, table=table, effects=effects if kind == "effects" else [kind])
    if is_array and isinstance(table, PosteriorTable):
        return partial(_draw_array_tests, table=table, highlight=highlight, relative=kind == "lift")
    if table.shape and isinstance(table, CountTable):
        return partial(_draw_named_tests, table=table, highlight=highlight, relative=kind == "lift")
    return partial(_draw_single_test, table=table, highlight=highlight, kind=kind)


def _draw_effects(ax: Axes, table: ArmTable, effects: Sequence[str]) -> None:
    row_count = min(len(table.treatment_rows), forest.MAX_LABELED_ROWS)
    style.resize_figure(ax, len(effects) * forest.compute_rows_height(row_count))
    for panel, effect in zip(
        style.split_axes(ax, len(effects)) if effects[1:] else [ax], effects, strict=True
    ):
        _EFFECT_PLOTS[effect](panel, table)


def select_plotted_rows(table: ArmTable, max_count: int) -> list[int]:
    """Return, in table order, the control and the other rows of a single test with the highest P(best)."""
    control = int(table.control_rows[0])
    ranked_rows = [row for row in np.argsort(-table.prob_best, kind="stable").tolist() if row != control]
    return sorted([control, *ranked_rows[: max_count - 1]])


def format_arm_label(table: ArmTable, row: int) -> str:
    return style.truncate_label(table.arm_names[row])


def _get_arm_color(table: ArmTable, row: int) -> str:
    control = int(table.control_rows[0])
    if row == control:
        return style.GRAY
    if len(table.arm_names) > MAX_CURVES:
        return style.RED if row == table.leader_rows[0] else style.BLUE
    return style.get_color(row - (row > control))


def _draw_single_test(ax: Axes, table: ArmTable, highlight: HighlightOptions, kind: str) -> None:
    rows, is_compared = table.get_rows(0), table.undecided_reasons[0] != "no_trials"
    if is_compared and kind in ("lift", "difference"):
        return _draw_contrasts(ax, table, highlight, relative=kind == "lift")
    if not is_compared or kind == "arms" or len(rows) > MAX_CURVES:
        return _draw_posteriors(ax, table, highlight)
    heights = [3.0, 2.5 if len(rows) == 2 else forest.compute_rows_height(len(rows) - 1) - 0.6]
    # The row labels of the lower panel reduce the width of both panels.
    row_labels = [format_arm_label(table, row) for row in rows] if len(rows) > 2 else []
    style.resize_figure(ax, sum(heights), style.compute_figure_width(row_labels))
    upper, lower = style.split_axes(ax, 2, heights=heights)
    _draw_posteriors(upper, table, highlight)
    max_rate = max(table.get_posterior(row).isf(0.025) for row in rows)
    min_control_rate = table.get_posterior(int(table.control_rows[0])).ppf(0.025)
    margin, is_lift_bounded = table.criteria.margin, bool(max_rate < _MAX_RATE_RATIO * min_control_rate)
    _draw_contrasts(lower, table, highlight, relative=is_lift_bounded and (margin is None or margin.relative))


def _draw_posteriors(ax: Axes, table: ArmTable, highlight: HighlightOptions) -> None:
    rows, arm_count = select_plotted_rows(table, forest.MAX_LABELED_ROWS), len(table.arm_names)
    labels = [format_arm_label(table, row) for row in rows]
    annotations = [f"P(best) {text}" for text in format_optional(format_probability, table.prob_best[rows])]
    colors = [_get_arm_color(table, row) for row in rows]
    if len(rows) <= MAX_CURVES:
        curves = [
            (f"{label}\n{annotation}", table.get_posterior(row))
            for label, annotation, row in zip(labels, annotations, rows, strict=True)
        ]
        density.draw_overlay(ax, curves, highlight, colors)
        ax.set(yticks=[], ylabel="", ylim=(0, 1.15 * ax.get_ylim()[1]))
        subtitle = "The posterior of each arm's rate"
    else:
        mean, low, high = (table.summary[name][rows] for name in ("mean", "low", "high"))
        forest.draw_rows(ax, labels, mean, low, high, colors, annotations)
        ax.set_xlim(pad_rate_window(low.min(), high.max()))
        density.format_value_axis(ax, table.get_posterior(0))
        selection = f"; the best of {arm_count:,} arms" if len(rows) < arm_count else ""
        subtitle = f"Means and {highlight.interval_name}s, with the control in gray{selection}"
    direction = "; lower is better" if table.criteria.lower_is_better else ""
    style.set_heading(ax, _describe_leader(table), subtitle + direction)


def _describe_leader(table: ArmTable) -> str:
    decision = table.summarize_decision(0)
    leader = style.truncate_label(decision.leader)
    if decision.undecided_reason == "no_trials":
        return "A comparison needs two arms with trials"
    if decision.undecided_reason == "observed_rate":
        return f"{leader} leads only because of the prior"
    if decision.undecided_reason == "overdispersion":
        return "No clear winner: the rows are overdispersed"
    if decision.is_tied:
        return "The leading arms are tied"
    if decision.verdict == "undecided" and len(decision.noninferior) == 1:
        name, probability = decision.noninferior[0]
        return (
            f"{style.truncate_label(name)} is non-inferior with probability {format_probability(probability)}"
        )
    return f"{leader} is best with probability {format_probability(decision.prob_best)}"


def _draw_contrasts(ax: Axes, table: ArmTable, highlight: HighlightOptions, relative: bool) -> None:
    control, lower_is_better = int(table.control_rows[0]), table.criteria.lower_is_better
    rows = [row for row in select_plotted_rows(table, forest.MAX_LABELED_ROWS) if row != control]
    contrasts = [Contrast(table.get_posterior(control), table.get_posterior(row), relative) for row in rows]
    labels, control_label = [format_arm_label(table, row) for row in rows], format_arm_label(table, control)
    if len(rows) == 1:
        draw_contrast_density(ax, contrasts[0], lower_is_better, highlight)
        subtitle = density.format_distribution_summary(contrasts[0], highlight)
        style.set_heading(ax, f"{labels[0]} against {control_label}", subtitle)
    else:
        quantiles = [list(contrast.summary(highlight.level).values()) for contrast in contrasts]
        low, median, high = np.minimum(quantiles, _MAX_PLOTTED_LIFT).T
        prob_better = [contrast.cdf(0.0) if lower_is_better else contrast.sf(0.0) for contrast in contrasts]
        annotations = [f"P(better) {text}" for text in format_optional(format_probability, prob_better)]
        forest.draw_rows(
            ax, labels, median, low, high, [_get_arm_color(table, row) for row in rows], annotations
        )
        density.format_value_axis(ax, contrasts[0])
        style.set_heading(ax, f"Against {control_label}", f"Medians and {highlight.interval_name}s")
    ax.axvline(0, color=style.GRAY, lw=1)
    if (margin := table.criteria.margin) is not None and margin.relative == relative:
        for bound in (-margin.size, margin.size):
            ax.axvline(bound, color=style.GRAY, lw=1, ls=style.DASHED)


def draw_contrast_density(
    ax: Axes, contrast: Contrast, lower_is_better: bool, highlight: HighlightOptions
) -> None:
    window = find_mass_window([contrast], [0.0])
    curve = sample_density(contrast, window)
    density.configure_axes(ax, contrast, window, 1.08 * curve.peak)
    ax.set(yticks=[], ylabel="")
    density.draw_curve(ax, curve, style.GRAY, "change", 0.0, lw=1.2)
    regions = (
        (window.low, 0.0, contrast.cdf(0.0), lower_is_better),
        (0.0, window.high, contrast.sf(0.0), not lower_is_better),
    )
    for low, high, probability, is_better in regions:
        color, mask = style.BLUE if is_better else style.RED, (curve.x >= low) & (curve.x <= high)
        density.shade_region(ax, curve, low, high, color, 0.4)
        if probability > 1e-4 and mask.any():
            label = f"{'better' if is_better else 'worse'}: {format_probability(probability)}"
            density.label_curve(ax, curve._replace(x=curve.x[mask], y=curve.y[mask]), color, label)
    interval = np.minimum(highlight.compute_interval(contrast), window.high)
    ax.plot(interval, [0, 0], color=style.DARK, lw=3, clip_on=False, zorder=4, solid_capstyle="butt")
    ax.plot(contrast.median(), 0, "o", color=style.DARK, mec="white", ms=7, clip_on=False, zorder=5)


def _draw_array_tests(ax: Axes, table: PosteriorTable, highlight: HighlightOptions, relative: bool) -> None:
    """Draw a panel for each treatment arm, with a row for each test."""
    arms, control = table.source.arms, table.source.control
    treatments = [name for name in arms if name != control]
    if len(treatments) > MAX_OVERLAID_CURVES:
        raise ValueError(
            f"a plot of many tests takes up to {MAX_OVERLAID_CURVES + 1} arms; plot one arm's lift"
        )
    style.resize_figure(ax, len(treatments) * forest.compute_rows_height(table.test_count))
    for panel, name in zip(style.split_axes(ax, len(treatments)), treatments, strict=True):
        pair = f"{style.truncate_label(name)} against {style.truncate_label(control)}"
        contrast = Contrast(arms[control], arms[name], relative)
        forest.draw_intervals(panel, table.test_names, contrast, highlight, f"tests of {pair}")


def _draw_named_tests(ax: Axes, table: CountTable, highlight: HighlightOptions, relative: bool) -> None:
    """Draw a row for each treatment arm of each test, or the posteriors if no arm is compared."""
    rows = table.treatment_rows.tolist()
    labels = [
        f"{table.counts.names[row]}: {table.arm_names[row]}" for row in rows or range(len(table.counts))
    ]
    if rows:
        forest.draw_intervals(
            ax, labels, table.build_contrast(relative), highlight, "arms against their controls"
        )
    else:
        forest.draw_intervals(ax, labels, table.posteriors, highlight)
