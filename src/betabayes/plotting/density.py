"""Density and cdf plots of scalar distributions: single, overlaid, or in a grid."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from betabayes.distributions.beta import Beta
from betabayes.distributions.beta_binomial import BetaBinomial, BetaNegativeBinomial
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.discrete_base import PredictiveDistribution
from betabayes.distributions.mixture import Mixture
from betabayes.distributions.odds_ratio import OddsRatio
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.plotting import style
from betabayes.plotting.annotations import add_label
from betabayes.plotting.curve_sampling import (
    Curve,
    Distribution,
    Window,
    compute_y_limit,
    find_mass_window,
    sample_cdf,
    sample_density,
)
from betabayes.plotting.draws import EmpiricalDistribution, get_unit_reference
from betabayes.reporting.contrast_formatting import format_difference, format_lift, format_odds_ratio
from betabayes.reporting.formatting import (
    format_beta,
    format_exact_rate,
    format_interval,
    format_probability,
    format_quantity,
    format_rate,
)

type LabeledDistributions = Sequence[tuple[str, Distribution]]

_CURVE_GID = "curve"
_Y_LIMIT_FACTOR = 1.16  # leaves space for a label above the highest peak


class HighlightOptions(NamedTuple):
    """The region to shade: the event defined by `above` and `below`, or else the interval at `level`."""

    level: float = 0.95
    above: float | None = None
    below: float | None = None
    hdi: bool = False

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.above, self.below) if bound is not None]

    @property
    def event_ranges(self) -> list[tuple[float, float]]:
        """The range between the bounds, two tails if `below` <= `above`, or no range without bounds."""
        if not self.bounds:
            return []
        low = -math.inf if self.above is None else self.above
        high = math.inf if self.below is None else self.below
        return [(low, high)] if low < high else [(-math.inf, high), (low, math.inf)]

    @property
    def interval_name(self) -> str:
        return f"{format_exact_rate(self.level)} {'HDI' if self.hdi else 'interval'}"

    def compute_interval(self, distribution: Any) -> tuple[Any, Any]:
        return distribution.hdi(self.level) if self.hdi else distribution.interval(self.level)


def format_distribution_name(distribution: Distribution | EmpiricalDistribution) -> str:
    match distribution:
        case Beta():
            shapes = distribution.alpha, distribution.beta
            return format_beta(*(float(f"{shape:.4g}") if shape < 1e3 else shape for shape in shapes))
        case EmpiricalDistribution():
            return format_quantity(len(distribution.draws), "draw")
        case TabulatedRate():
            return distribution.name
        case OddsRatio():
            return "Odds ratio"
        case Contrast():
            return "Lift" if distribution.relative else "Difference"
        case BetaBinomial():
            return f"Successes in {format_quantity(distribution.trials, 'more trial')}"
        case BetaNegativeBinomial():
            return f"Failures before success number {distribution.successes:,.0f}"
        case PredictiveDistribution():
            return "Prediction from a mixture"
    assert isinstance(distribution, Mixture)
    return f"Mixture of {format_quantity(len(distribution.components), 'Beta')}"


def format_distribution_summary(distribution: Distribution, highlight: HighlightOptions) -> str:
    """Format the point estimate and the interval, for a subtitle."""
    if isinstance(distribution, Contrast):
        format_contrast: Any = format_lift if distribution.relative else format_difference
        if isinstance(distribution, OddsRatio):
            format_contrast = format_odds_ratio
        return (
            f"Median and {highlight.interval_name}: {format_contrast(distribution.summary(highlight.level))}"
        )
    low, high = highlight.compute_interval(distribution)
    if isinstance(distribution, PredictiveDistribution):
        coverage = f"with probability {format_exact_rate(highlight.level)} or more"
        return f"Median {distribution.median():,.15g}; from {low:,.15g} to {high:,.15g} {coverage}"
    mean = format_rate(distribution.mean(), high - low)
    return f"Mean {mean}; {highlight.interval_name} {format_interval(low, high)}"


def format_value_axis(ax: Axes, distribution: Distribution) -> None:
    """Set the ticks and label of the x axis for the unit of `distribution`."""
    distribution = get_unit_reference(distribution)
    if distribution is None:
        style.format_number_axis(ax.xaxis, "value")
    elif isinstance(distribution, PredictiveDistribution):
        style.format_number_axis(ax.xaxis, "count", integer=True)
    elif not isinstance(distribution, Contrast):
        style.format_percent_axis(ax.xaxis, "rate")
    elif isinstance(distribution, OddsRatio):
        style.format_number_axis(ax.xaxis, "odds ratio")
    elif distribution.relative:
        style.format_percent_axis(ax.xaxis, "relative lift", signed=True)
    else:
        style.format_number_axis(ax.xaxis, "difference, in percentage points", scale=100.0, signed=True)


def configure_axes(ax: Axes, distribution: Distribution, window: Window, peak: float) -> None:
    """Set the limits and style of `ax` for a density of height `peak`, keeping existing curves visible."""
    if _count_curves(ax):
        peak = max(peak, ax.get_ylim()[1] / _Y_LIMIT_FACTOR)
    ax.set(xlim=window, ylim=(0, _Y_LIMIT_FACTOR * peak))
    style.apply_minimal_style(ax, "y")
    format_value_axis(ax, distribution)
    if isinstance(get_unit_reference(distribution), PredictiveDistribution):
        style.format_percent_axis(ax.yaxis, "probability")
    else:
        style.format_number_axis(ax.yaxis, "density")


def draw_curve(
    ax: Axes, curve: Curve, color: str, label: str, fill_alpha: float = 0.14, **line_style: Any
) -> None:
    # A legend parses dollar signs as math text, and omits labels that start with an underscore.
    legend_label = " " * label.startswith("_") + label.replace("$", r"\$")
    ax.fill_between(curve.x, curve.y, color=color, alpha=fill_alpha, linewidth=0)
    ax.plot(curve.x, curve.y, color=color, gid=_CURVE_GID, label=legend_label, **{"lw": 1.8, **line_style})


def label_curve(ax: Axes, curve: Curve, color: str, label: str) -> None:
    """Anchor `label` at the mode of `curve`, or else at a point above half of its maximum."""
    max_height = ax.get_ylim()[1] / _Y_LIMIT_FACTOR
    y = np.minimum(curve.y, max_height)
    left, right = curve.x[y >= 0.5 * y.max()][[0, -1]]
    is_flat = np.ptp(y) <= 0.01 * max_height
    mode = 0.9 * left + 0.1 * right if is_flat else curve.x[y.argmax()]
    x = np.append(mode, np.linspace(left, right, 7)[[2, 4, 1, 5, 0, 6]])
    add_label(ax, label, x, np.minimum(np.interp(x, curve.x, curve.y), max_height), color)


def shade_region(ax: Axes, curve: Curve, low: float, high: float, color: str, alpha: float = 0.3) -> None:
    low, high = np.clip([low, high], curve.x[0], curve.x[-1])
    is_inside = (curve.x >= low) & (curve.x <= high)
    low_y, high_y = np.interp([low, high], curve.x, curve.y)
    x, y = np.r_[low, curve.x[is_inside], high], np.r_[low_y, curve.y[is_inside], high_y]
    ax.fill_between(x, y, color=color, alpha=alpha, linewidth=0)


def draw_highlight(
    ax: Axes, distribution: Distribution, curve: Curve, highlight: HighlightOptions, color: str
) -> None:
    """Shade the event or the interval, and mark the point estimate of a continuous distribution."""
    is_discrete = isinstance(distribution, PredictiveDistribution)
    if not is_discrete:
        center = distribution.median() if isinstance(distribution, Contrast) else distribution.mean()
        ax.plot([center] * 2, [0, np.interp(center, curve.x, curve.y)], color=color, lw=1, ls=style.DASHED)
    if not highlight.event_ranges:
        low, high = highlight.compute_interval(distribution)
        shade_region(ax, curve, low - 0.5 * is_discrete, high + 0.5 * is_discrete, color)
    for low, high in highlight.event_ranges:
        start, stop = (np.floor(low) + 0.5, np.ceil(high) - 0.5) if is_discrete else (low, high)
        shade_region(ax, curve, start, max(start, stop), style.AMBER, 0.6)
        left, right = np.clip([start, stop], curve.x[0], curve.x[-1])
        x = np.linspace(left, right, 12)[1:-1]
        y = np.minimum(np.interp(x, curve.x, curve.y), curve.peak)
        order = np.argsort(np.abs(y - 0.45 * y.max()), kind="stable")
        add_label(ax, _format_event(distribution, low, high), x[order], y[order], style.RED)


def draw_bounds(ax: Axes, highlight: HighlightOptions) -> None:
    for bound in highlight.bounds:
        ax.axvline(bound, color=style.GRAY, lw=1, ls=style.DASHED)


def select_nearby_bounds(distributions: Sequence[Distribution], highlight: HighlightOptions) -> list[float]:
    """Return the bounds that are within one window width of the window of `distributions`."""
    low, high = window = find_mass_window(distributions)
    return [bound for bound in highlight.bounds if low - window.width <= bound <= high + window.width]


def draw_density(
    ax: Axes,
    label: str,
    distribution: Distribution,
    highlight: HighlightOptions,
    draws: Any = None,
    color: str | None = None,
) -> None:
    """Draw one density, over a histogram of `draws` unless that is None."""
    curve_count = _count_curves(ax)
    included_values = select_nearby_bounds([distribution], highlight)
    if isinstance(distribution, Contrast):
        included_values.append(distribution.null_value)
    if draws is not None:
        included_values += np.quantile(draws, [0.005, 0.995]).tolist()
    window = _extend_window(ax, find_mass_window([distribution], included_values))
    curve, color = sample_density(distribution, window), color or style.get_color(curve_count)
    subtitle, peak = format_distribution_summary(distribution, highlight), curve.peak
    if draws is not None:
        max_bar_height = _draw_histogram(ax, distribution, curve, draws, window)
        peak = min(max(peak, max_bar_height), 2.0 * peak)
        subtitle = f"{format_quantity(draws.size, 'draw')} over the exact curve. {subtitle}"
    configure_axes(ax, distribution, window, peak)
    draw_curve(ax, curve, color, label, 0.12 if draws is None else 0.0)
    if draws is None or highlight.event_ranges:
        draw_highlight(ax, distribution, curve, highlight, color)
    if isinstance(distribution, Contrast):
        ax.axvline(distribution.null_value, color=style.GRAY, lw=1)
    if curve_count:
        label_curve(ax, curve, color, label)
    else:
        style.set_heading(ax, label, subtitle)


def draw_overlay(
    ax: Axes, labeled: LabeledDistributions, highlight: HighlightOptions, colors: Sequence[str] = ()
) -> None:
    labels, distributions = zip(*labeled, strict=True)
    window = _extend_window(
        ax, find_mass_window(distributions, select_nearby_bounds(distributions, highlight))
    )
    curves, curve_count = [sample_density(item, window) for item in distributions], _count_curves(ax)
    configure_axes(ax, distributions[0], window, compute_y_limit(curves, window))
    for index, (label, curve) in enumerate(zip(labels, curves, strict=True)):
        color = colors[index] if colors else style.get_color(curve_count + index)
        draw_curve(ax, curve, color, label, min(0.18, 0.45 / len(curves)))
        label_curve(ax, curve, color, label)
    draw_bounds(ax, highlight)


def draw_grid(
    ax: Axes, labeled: LabeledDistributions, highlight: HighlightOptions, colors: Sequence[str] = ()
) -> None:
    """Draw one panel per density. They share x limits unless a density spans at most 8% of them."""
    windows = [find_mass_window([distribution]) for _, distribution in labeled]
    shared_window = find_mass_window(distribution for _, distribution in labeled)
    if all(window.width > 0.08 * shared_window.width for window in windows):
        windows = [shared_window] * len(labeled)
    panels = style.split_in_grid(ax, len(labeled))
    colors = colors or [style.BLUE] * len(labeled)
    for panel, (label, distribution), window, color in zip(panels, labeled, windows, colors, strict=True):
        curve = sample_density(distribution, window)
        configure_axes(panel, distribution, window, curve.peak)
        draw_curve(panel, curve, color, label, 0.12)
        draw_highlight(panel, distribution, curve, highlight, color)
        panel.set(xlabel="", ylabel="")
        panel.set_title(label, loc="left", fontsize="small", fontweight="bold", **style.LITERAL_TEXT)


def draw_cdf(
    ax: Axes, labeled: LabeledDistributions, probabilities: Sequence[float], colors: Sequence[str] = ()
) -> None:
    """Draw each cdf, with guide lines to its quantiles at `probabilities`."""
    window = _extend_window(ax, find_mass_window(distribution for _, distribution in labeled))
    curve_count, is_single = _count_curves(ax), len(labeled) == 1
    ax.set(xlim=window, ylim=(0, 1.04))
    style.apply_minimal_style(ax, "y")
    format_value_axis(ax, labeled[0][1])
    style.format_percent_axis(ax.yaxis, "cumulative probability")
    for index, (label, distribution) in enumerate(labeled):
        color = colors[index] if colors else style.get_color(curve_count + index)
        draw_curve(ax, sample_cdf(distribution, window), color, label, 0.0)
        if is_single and not curve_count:
            style.set_heading(ax, label, "The cumulative distribution")
        else:
            anchor_heights = np.array([0.6, 0.75, 0.45, 0.85, 0.3])
            add_label(ax, label, distribution.ppf(anchor_heights), anchor_heights, color)
        guide_color = style.RED if is_single else color
        for probability in probabilities:
            quantile = distribution.ppf(probability)
            x, y = [window.low, quantile, quantile], [probability, probability, 0]
            ax.plot(x, y, color=guide_color, lw=0.9, ls=style.DASHED)
            ax.plot(quantile, probability, "o", color=guide_color, ms=4.5)
            if is_single:
                quantile_text = _format_value(distribution, quantile, window.width / 8)
                text = f"{format_exact_rate(probability)} up to {quantile_text}"
                add_label(ax, text, quantile, probability, guide_color)


def _count_curves(ax: Axes) -> int:
    return sum(line.get_gid() == _CURVE_GID for line in ax.lines)


def _extend_window(ax: Axes, window: Window) -> Window:
    """Extend `window` to the current x limits if `ax` already has curves."""
    low, high = ax.get_xlim() if _count_curves(ax) else window
    return Window(min(low, window.low), max(high, window.high))


def _draw_histogram(ax: Axes, distribution: Distribution, curve: Curve, draws: Any, window: Window) -> float:
    """Draw `draws` on the density scale, and return the maximum bar height."""
    if isinstance(distribution, PredictiveDistribution):
        edges = np.unique(curve.x)
    else:
        bin_count = int(np.clip(2 * draws.size ** (1 / 3), 10, 80))
        edges = np.linspace(*window, bin_count + 1)
    widths = np.diff(edges)
    heights = np.histogram(draws, edges)[0] / (draws.size * widths)
    ax.bar(edges[:-1], heights, widths, align="edge", color=style.AMBER, alpha=0.55, ec="white", lw=0.5)
    return float(heights.max())


def _format_value(distribution: Distribution, value: float, spread: float | None = None) -> str:
    """Format `value` in the unit of `distribution`, rounded to resolve `spread` unless that is None."""
    distribution = get_unit_reference(distribution)
    if distribution is None:
        return f"{value:.3g}"
    if isinstance(distribution, PredictiveDistribution):
        return f"{value:,.15g}"
    if isinstance(distribution, OddsRatio):
        return f"{value:.{12 if spread is None else 3}g}"
    if isinstance(distribution, Contrast):
        unit = "%" if distribution.relative else " points"
        return f"{100 * value:+.{12 if spread is None else 3}g}{unit}" if value else "0"
    return format_exact_rate(value) if spread is None else format_rate(value, spread)


def _format_event(distribution: Distribution, low: float, high: float) -> str:
    """Format the event low < X < high and its probability. One of the bounds may be infinite."""
    has_low, has_high = math.isfinite(low), math.isfinite(high)
    if isinstance(distribution, PredictiveDistribution):
        max_count = math.ceil(high) - 1 if has_high else math.inf
        if has_low:
            probability = max(distribution.sf(low) - distribution.sf(max_count), 0.0)
        else:
            probability = distribution.cdf(max_count)
    else:
        probability = distribution.prob(above=low if has_low else None, below=high if has_high else None)
    bounds = " to ".join(_format_value(distribution, bound) for bound in (low, high) if math.isfinite(bound))
    prefix = "below " if not has_low else "" if has_high else "above "
    return f"{prefix}{bounds}\nprobability {format_probability(probability)}"
