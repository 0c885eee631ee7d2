"""The plot of a monitored test: the rates by look, and the statistic that decides."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.comparison.plot import MAX_CURVES
from betabayes.analysis.monitoring.decision import MonitoredTest, PlannedLooks
from betabayes.analysis.monitoring.records import tabulate_looks
from betabayes.analysis.monitoring.report import rank_treatments
from betabayes.core.validation import Values
from betabayes.plotting import forest, style
from betabayes.plotting.annotations import LineEnd, add_label, label_line_ends
from betabayes.plotting.density import HighlightOptions
from betabayes.plotting.updating import (
    MAX_STEPS,
    IntervalSeries,
    draw_rate_series,
    draw_series,
    format_date_axis,
)
from betabayes.reporting.formatting import format_exact_rate, format_quantity

_MAX_PLOTTED_LIFT = 100.0  # An early upper bound can be infinite.


def draw_tests(ax: Axes, tests: Sequence[MonitoredTest]) -> None:
    if len(tests) > 1:
        _draw_latest_effects(ax, tests)
        return
    (test,) = tests
    treatments = sorted(rank_treatments(test)[: MAX_CURVES - 1])
    looks = forest.select_evenly_spaced(test.history.look_count, MAX_STEPS)
    style.resize_figure(ax, 6.4)
    upper, lower = style.split_axes(ax, 2)
    _draw_rates(upper, test, treatments, looks)
    if test.planned:
        values = _draw_z_scores(lower, test, test.planned, treatments, looks)
    else:
        values = _draw_differences(lower, test, treatments, looks)
    lower.axhline(0.0, color=style.GRAY, lw=1)
    lower.set_xlim(upper.get_xlim())
    ends = [
        LineEnd(
            _format_arm(test, test.history.treatments[treatment]), looks[-1] + 1, values[treatment, -1], color
        )
        for treatment, color in zip(treatments, style.COLORS, strict=False)
    ]
    label_line_ends(lower, [end for end in ends if np.isfinite(end.y)])
    _mark_decision(lower, test)
    for panel in (upper, lower):
        format_date_axis(panel, test.counts.labels)


def _format_arm(test: MonitoredTest, arm: int) -> str:
    return style.truncate_label(test.counts.arms[arm])


def _select_looks(looks: Values, has_data: Values) -> Values:
    """Return the `looks` that have data, or the last look if none has."""
    return looks[has_data[looks]] if has_data[looks].any() else looks[-1:]


def _draw_rates(ax: Axes, test: MonitoredTest, treatments: Sequence[int], looks: Values) -> None:
    arm_count, highlight = len(test.counts.keys), HighlightOptions(test.history.criteria.level)
    all_posteriors, series = tabulate_looks([test]).posteriors, []
    for arm in [test.control, *(test.history.treatments[treatment] for treatment in treatments)]:
        look_indices = _select_looks(looks, test.counts.trials[:, arm] > 0)
        posteriors = all_posteriors[look_indices * arm_count + arm]
        bounds = highlight.compute_interval(posteriors)
        series.append(IntervalSeries(_format_arm(test, arm), look_indices + 1, posteriors.mean(), *bounds))
    draw_rate_series(ax, series, highlight, [style.GRAY, *style.COLORS])
    subtitle = f"Means and {highlight.interval_name}s from the data so far"
    if len(series) < arm_count:
        subtitle += f"; the best of {arm_count:,} arms"
    if test.history.split_change is not None:
        subtitle += "; not comparable, since the split changes"
    style.set_heading(ax, "The rates over time", subtitle)


def _draw_differences(ax: Axes, test: MonitoredTest, treatments: Sequence[int], looks: Values) -> Values:
    criteria = test.history.criteria
    is_relative = bool(criteria.margin and criteria.margin.relative)
    lows, estimates, highs = np.minimum(
        test.history.intervals["lift" if is_relative else "difference"], _MAX_PLOTTED_LIFT
    )
    centers, series = np.nan_to_num(estimates), []
    for row in treatments:
        look_indices = _select_looks(looks, ~np.isnan(estimates[row]))
        series.append(
            IntervalSeries(
                "",
                look_indices + 1,
                centers[row, look_indices],
                lows[row, look_indices],
                highs[row, look_indices],
            )
        )
    draw_series(ax, series)
    size = criteria.margin.size if criteria.margin else 0.0
    bottom, top = min(ax.get_ylim()[0], -1.1 * size), max(ax.get_ylim()[1], 1.1 * size)
    ax.set_ylim(min(bottom, -0.08 * top), max(top, -0.08 * bottom))
    for bound in (-size, size) if size else ():
        ax.axhline(bound, color=style.GRAY, lw=1, ls=style.DASHED)
    label, unit = ("lift", "%") if is_relative else ("points", "")
    style.format_number_axis(ax.yaxis, label, scale=100.0, unit=unit, signed=True)
    subtitle = f"{format_exact_rate(criteria.level)} confidence sequence, which holds however often you look"
    title = f"The effect against {_format_arm(test, test.control)}"
    style.set_heading(ax, title, subtitle + "; the margin is dashed" * bool(size))
    return estimates


def _draw_z_scores(
    ax: Axes, test: MonitoredTest, planned: PlannedLooks, treatments: Sequence[int], looks: Values
) -> Values:
    style.apply_minimal_style(ax, "y")
    for treatment, color in zip(treatments, style.COLORS, strict=False):
        marker = "o" if len(looks) <= 40 else ""
        ax.plot(looks + 1, planned.z_scores[treatment, looks], color=color, lw=1.8, marker=marker, ms=3.5)
        for bounds in (planned.lower_z_bounds, planned.upper_z_bounds):
            ax.plot(looks + 1, bounds[treatment, looks], color=color, lw=1, ls=style.DASHED, marker="_")
    style.format_number_axis(ax.yaxis, "z-score", signed=True)
    subtitle = (
        f"With {format_quantity(test.planned_looks or 0, 'planned look')}, a dashed bound must be crossed"
    )
    style.set_heading(ax, f"The evidence of beating {_format_arm(test, test.control)}", subtitle)
    return planned.z_scores


def _mark_decision(ax: Axes, test: MonitoredTest) -> None:
    _, winner, look = test.decision
    if look is None:
        return
    text = "practically equal" if winner is None else f"{_format_arm(test, winner)} wins"
    text, color = (
        (f"{text}; contradicted since", style.RED) if test.contradicted_treatments else (text, style.GREEN)
    )
    ax.axvline(look + 1, color=color, lw=1.2)
    add_label(ax, text, [look + 1] * 3, np.interp([0.9, 0.1, 0.5], (0, 1), ax.get_ylim()), color)


def _draw_latest_effects(ax: Axes, tests: Sequence[MonitoredTest]) -> None:
    plotted_tests = tests[: forest.MAX_LABELED_ROWS]
    intervals = [
        test.history.intervals["difference"][:, rank_treatments(test)[0], -1] for test in plotted_tests
    ]
    lows, estimates, highs = np.where(np.isnan(intervals).any(1), np.nan, np.transpose(intervals))
    colors = [style.BLUE if test.winner is None else style.GREEN for test in plotted_tests]
    forest.draw_rows(
        ax, [style.truncate_label(test.counts.name) for test in plotted_tests], estimates, lows, highs, colors
    )
    ax.axvline(0.0, color=style.GRAY, lw=1)
    style.format_number_axis(ax.xaxis, "points", scale=100.0, signed=True)
    subtitle = f"{format_exact_rate(tests[0].history.criteria.level)} confidence sequences; winners in green"
    if len(plotted_tests) < len(tests):
        subtitle += f"; the first {len(plotted_tests)} of {len(tests):,} tests"
    style.set_heading(ax, "Each test's best treatment against its control", subtitle)
