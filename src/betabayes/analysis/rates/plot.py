"""Plots of rate estimates and of their history."""

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.rates.history import RateHistory
from betabayes.analysis.rates.posterior import EstimationOptions, PosteriorSummary
from betabayes.analysis.rates.sequence import RateSequence
from betabayes.core.validation import Values
from betabayes.plotting import style
from betabayes.plotting.density import HighlightOptions, draw_density, draw_overlay, format_distribution_name
from betabayes.plotting.forest import draw_intervals, select_evenly_spaced
from betabayes.plotting.updating import (
    MAX_OVERLAID_CURVES,
    MAX_PANELS,
    MAX_STEPS,
    IntervalSeries,
    draw_rate_series,
    draw_tosses,
    draw_update,
    format_date_axis,
)


def draw_rates(ax: Axes, summary: PosteriorSummary) -> None:
    """Draw intervals for many groups, overlaid densities for a few, and the update for one."""
    counts, posterior, highlight = summary.counts, summary.posterior, get_highlight(summary.options)
    assert not isinstance(posterior, tuple)
    if len(counts) > MAX_OVERLAID_CURVES:
        draw_intervals(ax, counts.names, posterior, highlight)
    elif len(counts) > 1:
        draw_overlay(
            ax, list(zip(map(style.truncate_label, counts.names), posterior, strict=True)), highlight
        )
        style.set_heading(ax, "The posterior of each rate", "A narrower curve is a more precise estimate")
    elif counts.trials[0]:
        successes, trials = float(counts.successes[0]), float(counts.trials[0])
        prior = summary.prior.to_distribution("a plot") if summary.prior.concentration else None
        draw_update(ax, prior, posterior[0], successes, trials - successes, highlight)
    else:
        draw_density(ax, f"The prior, {format_distribution_name(posterior[0])}", posterior[0], highlight)


def draw_history(ax: Axes, history: RateHistory) -> None:
    """Draw one panel per toss for a short sequence, and otherwise a time series for each group."""
    summary = history.summary
    if history.step_unit == "toss" and len(history.totals) == 1 and len(history.steps) < MAX_PANELS:
        prior = summary.prior.to_distribution("a plot")
        draw_tosses(ax, prior, summary.posterior, history.steps.successes, get_highlight(summary.options))
    else:
        _draw_time_series(ax, history)


def _draw_time_series(ax: Axes, history: RateHistory) -> None:
    summary, names, dates = history.summary, history.totals.names, history.steps.dates or ()
    unique_dates = set(dates)
    sorted_dates = sorted(unique_dates, key=int if all(map(str.isdecimal, unique_dates)) else str)
    positions = {date: position for position, date in enumerate(sorted_dates, 1)}
    largest_groups = np.sort(np.argsort(-history.totals.trials, kind="stable")[:MAX_OVERLAID_CURVES])
    series, plotted_rows = [], []
    for group in largest_groups:
        first_row, last_row = history.first_rows[group], history.last_rows[group]
        rows = first_row + select_evenly_spaced(last_row - first_row + 1, MAX_STEPS)
        plotted_rows.append(rows)
        label = style.truncate_label(names[group]) if len(names) > 1 else ""
        x = np.array([positions[dates[row]] for row in rows])
        series.append(IntervalSeries(label, x, summary.mean[rows], summary.low[rows], summary.high[rows]))
    highlight = get_highlight(summary.options)
    visible_rates = _draw_sequence(ax, history.sequence, series, plotted_rows) if history.sequence else []
    draw_rate_series(ax, series, highlight, visible_rates=visible_rates)
    subtitle = f"Mean and {highlight.interval_name} from the data so far"
    if history.sequence:
        subtitle += "; dotted, the confidence sequence"
    if len(series) < len(names):
        subtitle += f"; the {len(series)} largest of {len(names):,} groups"
    if history.step_unit == "toss":
        style.format_number_axis(ax.xaxis, "toss", integer=True)
        style.set_heading(ax, "The rate, toss by toss", subtitle)
    else:
        format_date_axis(ax, sorted_dates)
        style.set_heading(ax, "The rate over time", subtitle)


def _draw_sequence(
    ax: Axes, sequence: RateSequence, all_series: list[IntervalSeries], plotted_rows: list[Values]
) -> list[float]:
    """Draw the bounds, and return the rates that the axis must span. The first bounds are too wide for it."""
    rates = []
    for series, rows, color in zip(all_series, plotted_rows, style.COLORS, strict=False):
        for bounds in (sequence.low[rows], sequence.high[rows]):
            ax.plot(series.steps, bounds, color=color, lw=1.2, ls=":")
            rates += bounds[len(rows) // 4 :].tolist()
    padding = 0.03 * (max(rates) - min(rates))
    return [min(rates) - padding, max(rates) + padding]


def get_highlight(options: EstimationOptions) -> HighlightOptions:
    return HighlightOptions(options.level, options.above, options.below, options.hdi)
