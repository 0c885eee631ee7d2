"""Plots of Bayesian updating: one update, one panel per outcome, or a series of intervals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from betabayes.distributions.beta import Beta
from betabayes.distributions.mixture import Mixture
from betabayes.plotting import style
from betabayes.plotting.annotations import LineEnd, label_line_ends
from betabayes.plotting.curve_sampling import (
    compute_y_limit,
    find_mass_window,
    find_update_window,
    pad_rate_window,
    sample_density,
)
from betabayes.plotting.density import (
    HighlightOptions,
    configure_axes,
    draw_curve,
    draw_highlight,
    format_distribution_name,
    format_distribution_summary,
    label_curve,
    select_nearby_bounds,
)
from betabayes.plotting.forest import select_evenly_spaced
from betabayes.reporting.formatting import format_quantity

MAX_OVERLAID_CURVES = len(style.COLORS)
MAX_PANELS = 12
MAX_STEPS = 400
_MAX_MARKER_COUNT = 40
_LIKELIHOOD_STYLE = {"fill_alpha": 0.0, "ls": (0, (2, 1.5))}
_PRIOR_STYLE = {"fill_alpha": 0.1, "lw": 1.4}


class IntervalSeries(NamedTuple):
    """A point estimate and an interval at each of `steps`."""

    name: str
    steps: Any
    center: Any
    low: Any
    high: Any


def draw_update(
    ax: Axes,
    prior: Beta | Mixture | None,
    posterior: Beta | Mixture,
    successes: float,
    failures: float,
    highlight: HighlightOptions,
    posterior_color: str = style.BLUE,
) -> None:
    """Draw the posterior, the normalized likelihood Beta(successes + 1, failures + 1), and any prior."""
    likelihood = Beta(successes + 1.0, failures + 1.0)
    window = find_update_window(prior or posterior, posterior, likelihood)
    bounds = select_nearby_bounds([posterior], highlight)
    if not all(window.low < bound < window.high for bound in bounds):
        window = pad_rate_window(min(*window, *bounds), max(*window, *bounds))
    likelihood_label = "likelihood\n(the same curve)" if likelihood == posterior else "likelihood"
    layers: list[tuple[Beta | Mixture, str, str, dict[str, Any]]] = [
        (posterior, f"posterior\n{format_distribution_name(posterior)}", posterior_color, {}),
        (likelihood, likelihood_label, style.GREEN, _LIKELIHOOD_STYLE),
    ]
    if prior:
        layers.append((prior, f"prior\n{format_distribution_name(prior)}", style.GRAY, _PRIOR_STYLE))
    curves = [sample_density(distribution, window) for distribution, *_ in layers]
    configure_axes(ax, posterior, window, 1.12 * max(curves[0].peak, compute_y_limit(curves, window)))
    for (_, label, color, curve_style), curve in zip(layers, curves, strict=True):
        draw_curve(ax, curve, color, label, **curve_style)
        label_curve(ax, curve, color, label)
    draw_highlight(ax, posterior, curves[0], highlight, posterior_color)
    successes_text = format_quantity(successes, "success", "successes")
    title = f"The rate after {successes_text} in {format_quantity(successes + failures, 'trial')}"
    style.set_heading(ax, title, format_distribution_summary(posterior, highlight))


def draw_tosses(
    ax: Axes,
    prior: Beta | Mixture,
    posteriors: Any,
    outcomes: Any,
    highlight: HighlightOptions,
    color: str = style.BLUE,
) -> None:
    """Draw the prior and evenly spaced `posteriors` in panels, each with the previous density's outline."""
    toss_counts = select_evenly_spaced(len(outcomes) + 1, MAX_PANELS)
    distributions: list[Any] = [posteriors[count - 1] if count else prior for count in toss_counts]
    window = find_mass_window(distributions)
    curves = [sample_density(distribution, window) for distribution in distributions]
    peak = max(curve.peak for curve in curves)
    for index, panel in enumerate(style.split_in_grid(ax, len(curves))):
        distribution, curve = distributions[index], curves[index]
        name = format_distribution_name(distribution)
        configure_axes(panel, distribution, window, peak)
        if index:
            panel.plot(curves[index - 1].x, curves[index - 1].y, color=style.GRAY, lw=1, ls=(0, (2, 2)))
        draw_curve(panel, curve, color, name, 0.12)
        draw_highlight(panel, distribution, curve, highlight, color)
        panel.set(xlabel="", ylabel="", yticks=[])
        style.set_heading(panel, _format_toss_title(outcomes, int(toss_counts[index])), name)


def _format_toss_title(outcomes: Any, toss_count: int) -> str:
    if not toss_count:
        return "Before any toss"
    if len(outcomes) < MAX_PANELS:
        return "After " + "".join("H" if outcome else "T" for outcome in outcomes[:toss_count])
    head_count = int(np.sum(outcomes[:toss_count]))
    return f"After {head_count:,} H, {toss_count - head_count:,} T"


def draw_series(ax: Axes, all_series: Sequence[IntervalSeries], colors: Sequence[str] = style.COLORS) -> None:
    """Draw lines with interval bands. The y limits ignore the first 10% of intervals, which are widest."""
    style.apply_minimal_style(ax, "y")
    lows, highs = [], []
    for (_, steps, center, low, high), color in zip(all_series, colors, strict=False):
        ax.fill_between(steps, low, high, color=color, alpha=0.2 / len(all_series) ** 0.5, lw=0)
        if len(steps) == 1:
            ax.vlines(steps, low, high, color, lw=4.5, alpha=0.4)
        ax.plot(
            steps, center, color=color, lw=1.8, marker="o" if len(steps) <= _MAX_MARKER_COUNT else "", ms=3.5
        )
        start = len(steps) // 10
        lows.append(min(low[start:].min(), center[start // 2 :].min()))
        highs.append(max(high[start:].max(), center[start // 2 :].max()))
    margin = 0.08 * (max(highs) - min(lows)) + 1e-12
    ax.set_ylim(min(lows) - margin, max(highs) + margin)
    ax.margins(x=0.02)


def draw_rate_series(
    ax: Axes,
    all_series: Sequence[IntervalSeries],
    highlight: HighlightOptions,
    colors: Sequence[str] = style.COLORS,
    visible_rates: Sequence[float] = (),
) -> None:
    """Draw `all_series`, their names and the bounds of `highlight`, on an axis that spans `visible_rates`."""
    draw_series(ax, all_series, colors)
    limits = np.clip([*ax.get_ylim(), *visible_rates], 0.0, 1.0)
    ax.set_ylim(limits.min(), limits.max())
    style.format_percent_axis(ax.yaxis, "rate")
    line_ends = [
        LineEnd(series.name, series.steps[-1], series.center[-1], color)
        for series, color in zip(all_series, colors, strict=False)
        if series.name
    ]
    label_line_ends(ax, line_ends)
    for bound in highlight.bounds:
        ax.axhline(bound, color=style.GRAY, lw=1, ls=style.DASHED)


def format_date_axis(ax: Axes, dates: Sequence[str]) -> None:
    """Label the steps 1, 2, ... with as many of `dates` as fit."""
    max_tick_count = max(2, (40 if style.is_narrow(ax) else 70) // (max(map(len, dates)) + 4))
    stride = math.ceil(len(dates) / max_tick_count)
    labels = list(map(style.truncate_label, dates[::stride]))
    ax.set_xticks(range(1, len(dates) + 1, stride), labels, **style.LITERAL_TEXT)


def draw_steps(ax: Axes, posteriors: Any, highlight: HighlightOptions, colors: Sequence[str] = ()) -> None:
    """Draw array-valued `posteriors` whose last axis is the step, as `stepwise` returns them."""
    steps = select_evenly_spaced(posteriors.shape[-1], MAX_STEPS)
    if (series_count := math.prod(posteriors.shape[:-1])) > MAX_OVERLAID_CURVES:
        raise ValueError(
            f"kind='steps' supports at most {MAX_OVERLAID_CURVES} rates, not {series_count:,}; index them"
        )
    all_series = []
    for index in np.ndindex(posteriors.shape[:-1]):
        name, posterior = ", ".join(map(str, index)), posteriors[(*index, steps)]
        all_series.append(
            IntervalSeries(name, steps + 1, posterior.mean(), *highlight.compute_interval(posterior))
        )
    draw_rate_series(ax, all_series, highlight, colors or style.COLORS)
    style.format_number_axis(ax.xaxis, "step", integer=True)
    style.set_heading(ax, "The rate, step by step", f"Mean and {highlight.interval_name} after each step")
