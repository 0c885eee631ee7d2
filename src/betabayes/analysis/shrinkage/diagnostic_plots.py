"""The funnel plot, and plots of a regression for the prior's mean."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.shrinkage.design_matrix import Covariate
from betabayes.analysis.shrinkage.plot_axes import (
    compute_marker_size,
    draw_message,
    format_rate_axis,
    format_trials_axis,
    sample_groups,
)
from betabayes.analysis.shrinkage.posteriors import PosteriorModel, get_regression
from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import FloatArray
from betabayes.kernels import ufuncs
from betabayes.plotting import style
from betabayes.plotting.curve_sampling import pad_rate_window
from betabayes.plotting.forest import draw_rows
from betabayes.reporting.formatting import format_exact_rate

_ACTION_LEVEL = 0.998  # the conventional outer limits, at about 3 standard deviations
_CURVE_POINTS = 150
_MAX_LEVEL_LABELS = 20


def compute_control_limits(rate: float, trials: FloatArray, level: float) -> FloatArray:
    """Return the lowest and highest observed rate within the binomial limits, for integer `trials`.

    At the true `rate`, each limit is exceeded with a probability of at most (1 - `level`) / 2.
    """

    def find_upper_count(probability: float) -> FloatArray:
        def is_tail_small(count: Any, indices: Any) -> tuple[Any, Any]:
            # P(X >= count)
            tail = ufuncs.compute_cdf(count, trials[indices] - count + 1.0, probability, 0.0, 0.0)
            return tail <= 0.5 - 0.5 * level, np.full(len(count), np.nan)

        return search_bracket(is_tail_small, 0.0, trials + 1.0, np.ceil(0.5 * trials), integer=True) - 1.0

    return np.array([trials - find_upper_count(1.0 - rate), find_upper_count(rate)]) / trials


def draw_funnel(ax: Axes, posteriors: PosteriorModel[Any], level: float, per: int | None = None) -> None:
    """Draw observed rates against trials, with exact binomial limits around the pooled rate."""
    title = "Funnel plot"
    if not posteriors.trials.any():
        return draw_message(ax, title, "No group has any trials.")
    sample, suffix = sample_groups(posteriors)
    pooled_rate, trials = float(posteriors.successes.sum() / posteriors.trials.sum()), np.ceil(sample.trials)
    curve_trials = np.unique(
        np.geomspace(max(1.0, 0.9 * trials.min()), 1.1 * trials.max(), _CURVE_POINTS).round()
    )
    style.apply_minimal_style(ax, "y")
    levels = sorted({level, _ACTION_LEVEL})
    for limit_level, line_style in zip(levels, (style.DASHED, "-"), strict=False):
        limits = compute_control_limits(pooled_rate, curve_trials, limit_level)
        lines = ax.plot(curve_trials, limits.T, color=style.GRAY, lw=0.9, ls=line_style)
        lines[0].set_label(f"{format_exact_rate(limit_level)} limits")
    ax.axhline(pooled_rate, color=style.DARK, lw=1, label="pooled rate")
    low, high = compute_control_limits(pooled_rate, trials, levels[-1])
    colors = np.where((sample.observed < low) | (sample.observed > high), style.RED, style.BLUE)
    ax.scatter(
        sample.trials, sample.observed, compute_marker_size(len(trials)), colors, lw=0, alpha=0.8, zorder=3
    )
    # The limits for few trials can be far wider than the data, so only the narrower ones set the window.
    ax.set_ylim(
        pad_rate_window(min(sample.observed.min(), low.max()), max(sample.observed.max(), np.median(high)))
    )
    format_trials_axis(ax, sample.trials)
    format_rate_axis(ax.yaxis, per)
    is_funnel_low = pooled_rate < 0.5 * sum(ax.get_ylim())
    ax.legend(loc="upper right" if is_funnel_low else "lower right", fontsize="small", frameon=False)
    subtitle = "Raw rates and exact binomial limits; red groups are outside the outer limits"
    style.set_heading(ax, title, subtitle + suffix)


def draw_covariates(
    ax: Axes,
    posteriors: PosteriorModel[Any],
    covariates: tuple[Covariate, ...],
    level: float,
    per: int | None,
) -> None:
    """Draw a panel for each covariate."""
    panels = style.split_in_grid(ax, len(covariates)) if len(covariates) > 1 else [ax]
    for panel, covariate in zip(panels, covariates, strict=True):
        draw_covariate(panel, posteriors, covariate, level, per)


def draw_covariate(
    ax: Axes, posteriors: PosteriorModel[Any], covariate: Covariate, level: float, per: int | None = None
) -> None:
    """Draw the observed rates and the prior against `covariate`, with the other terms at their means."""
    sample, suffix = sample_groups(posteriors)
    grid, rows = get_regression(sample)
    columns, name = grid.design.get_columns(covariate), style.truncate_label(covariate.name)
    encoded = grid.design.values[rows, columns]
    if covariate.levels is None:
        values = grid.design.values[:, columns]
        x, curve_x = encoded[:, 0], np.linspace(values.min(), values.max(), _CURVE_POINTS)
        curve_encoded = curve_x[:, None]
    else:
        curve_x = np.arange(len(covariate.levels), dtype=float)
        curve_encoded = np.eye(len(covariate.levels))[:, 1:]
        x = encoded @ curve_x[1:] + 0.4 * (0.618 * np.arange(len(rows)) % 1.0 - 0.5)  # jitter
    curve_values = np.tile(grid.orthogonalization.center, (len(curve_x), 1))
    curve_values[:, columns] = curve_encoded
    curve, no_counts = grid.replace_values(curve_values), np.zeros(len(curve_x))
    groups = no_counts, no_counts, np.arange(len(curve_x))
    mean = curve.compute_moments(*groups)[0]
    low, high = (
        curve.compute_quantile(*groups, tail=0.5 - 0.5 * level, upper=upper) for upper in (False, True)
    )

    style.apply_minimal_style(ax, "y")
    marker_size = compute_marker_size(len(x))
    ax.scatter(x, sample.observed, marker_size, "none", edgecolors=style.GRAY, lw=0.8, alpha=0.6)
    if covariate.levels is None:
        ax.fill_between(curve_x, low, high, color=style.BLUE, alpha=0.25, lw=0, zorder=3)
        ax.plot(curve_x, mean, color=style.BLUE, zorder=4)
        style.format_number_axis(ax.xaxis, name)
    else:
        ax.bar(curve_x, high - low, 0.6, low, color=style.BLUE, alpha=0.25)
        ax.hlines(mean, curve_x - 0.3, curve_x + 0.3, style.BLUE)
        ticks = curve_x[:: 1 + (len(curve_x) - 1) // _MAX_LEVEL_LABELS]
        labels = [style.truncate_label(covariate.levels[int(tick)], 15) for tick in ticks]
        ax.set_xticks(ticks, labels, rotation=90 * (len(ticks) > 4), **style.LITERAL_TEXT)
        style.label_axis(ax.xaxis, name)
    ax.set_ylim(
        pad_rate_window(min(low.min(), sample.observed.min()), max(high.max(), sample.observed.max()))
    )
    format_rate_axis(ax.yaxis, per)
    others = ", other covariates at their means" if len(grid.design.covariates) > 1 else ""
    subtitle = f"The prior's mean and {format_exact_rate(level)} interval{others}; hollow marks are raw rates"
    style.set_heading(ax, f"The prior by {name}", subtitle + suffix)


def draw_coefficients(ax: Axes, fit: PriorEstimate, level: float) -> None:
    """Draw the coefficients of `fit`, except the intercept."""
    terms, intervals = list(fit.coefficients)[1:], fit.compute_intervals(level)
    lows, highs = np.transpose([intervals[term] for term in terms])
    draw_rows(
        ax, list(map(style.truncate_label, terms)), [fit.coefficients[term] for term in terms], lows, highs
    )
    ax.axvline(0, color=style.GRAY, lw=1)
    style.format_number_axis(ax.xaxis, "log odds per unit" if fit.link == "logit" else "rate per unit")
    subtitle = f"Estimates and {format_exact_rate(level)} confidence intervals"
    style.set_heading(ax, "Coefficients of the prior's mean", subtitle)
