"""Plots of a ranking, of the shrinkage of each group's rate, and of a fitted prior."""

from functools import partial
from math import isnan
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from betabayes.analysis.shrinkage.diagnostic_plots import (
    draw_coefficients,
    draw_covariate,
    draw_covariates,
    draw_funnel,
)
from betabayes.analysis.shrinkage.fit_report import describe_prior_fit
from betabayes.analysis.shrinkage.plot_axes import (
    compute_marker_size,
    draw_message,
    format_rate_axis,
    format_trials_axis,
    sample_groups,
)
from betabayes.analysis.shrinkage.posteriors import PosteriorModel, ShrinkageSummary, get_regression
from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.analysis.shrinkage.ranked_groups import (
    RankedGroups,
    compute_ranking_columns,
    select_rank_indices,
)
from betabayes.analysis.shrinkage.report import format_ranking_title
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.plotting import style
from betabayes.plotting.annotations import add_label
from betabayes.plotting.curve_sampling import pad_rate_window
from betabayes.plotting.density import draw_density, format_distribution_name
from betabayes.plotting.forest import MAX_LABELED_ROWS, compute_rows_height, draw_rows
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.reporting.formatting import format_exact_rate

_MAX_CONNECTED_POINTS = 300
_PANEL_HEIGHT = 3.6
_MAX_COVARIATE_PANELS = 3
_KINDS = ("shrinkage", "ranking", "funnel", "covariate")


def prepare_posteriors_plot(posteriors: PosteriorModel[Any], options: PlotOptions) -> DrawFunction:
    if not posteriors.trials.size:
        raise ValueError("there is nothing to plot without any groups")
    default_kind = "ranking" if "names" in options else "shrinkage"
    kind = options.take_kind(default_kind, *_KINDS)
    if kind == "shrinkage":
        return partial(_draw_shrinkage, posteriors=posteriors)
    names = options.take_names(range(posteriors.trials.size)) if kind == "ranking" else ()
    return _select_panel(kind, RankedGroups(tuple(map(str, names)), posteriors, options.take_level()))


def prepare_ranking_plot(
    ranking: RankedGroups, summary: ShrinkageSummary, options: PlotOptions
) -> DrawFunction:
    kind = options.take_kind("summary", *_KINDS)
    if kind != "summary":
        return _select_panel(kind, ranking)
    if not ranking.posteriors.trials.any():
        return _select_panel("ranking", ranking)
    panels = [_select_panel(name, ranking) for name in ("ranking", "shrinkage", "funnel")]
    if summary.fit and summary.fit.link:  # the funnel's pooled rate ignores the covariates
        covariates = get_regression(ranking.posteriors)[0].design.covariates[:_MAX_COVARIATE_PANELS]
        arguments: dict[str, Any] = {
            "posteriors": ranking.posteriors,
            "level": ranking.level,
            "per": ranking.per,
        }
        panels[2:] = [partial(draw_covariate, covariate=covariate, **arguments) for covariate in covariates]
    heights = [compute_rows_height(_assign_rows(ranking)[2]), *[_PANEL_HEIGHT] * (len(panels) - 1)]
    return partial(_draw_panels, panels=panels, heights=heights)


def prepare_fit_plot(fit: PriorEstimate, options: PlotOptions) -> DrawFunction:
    if isnan(fit.coefficients.get("intercept", np.nan)):
        return prepare_prior_plot("The groups' rates", fit.prior, describe_prior_fit(fit), options)
    return partial(draw_coefficients, fit=fit, level=options.take_level())


def prepare_prior_plot(
    title: str, prior: Beta | None, status_message: str, options: PlotOptions
) -> DrawFunction:
    """Return the function that draws the density of `prior`, or `status_message` if `prior` is None."""
    highlight = options.take_highlight()
    if prior is None:
        return partial(draw_message, title=f"{title}: no Beta fits best", message=status_message)
    return lambda ax: draw_density(ax, f"{title}: {format_distribution_name(prior)}", prior, highlight)


def _select_panel(kind: str, ranking: RankedGroups) -> DrawFunction:
    posteriors = ranking.posteriors
    if kind == "ranking":
        return partial(_draw_ranking, ranking=ranking)
    if kind == "shrinkage":
        return partial(_draw_shrinkage, posteriors=posteriors, per=ranking.per)
    if kind == "funnel":
        return partial(draw_funnel, posteriors=posteriors, level=ranking.level, per=ranking.per)
    covariates = get_regression(posteriors)[0].design.covariates
    if not posteriors.trials.any():
        return partial(draw_message, title="The prior by covariate", message="No group has any trials.")
    return partial(
        draw_covariates, posteriors=posteriors, covariates=covariates, level=ranking.level, per=ranking.per
    )


def _draw_panels(ax: Axes, panels: list[DrawFunction], heights: list[float]) -> None:
    style.resize_figure(ax, sum(heights))
    axes = style.split_axes(ax, len(panels), heights=[height - 1.0 for height in heights])
    for draw_panel, panel_ax in zip(panels, axes, strict=True):
        draw_panel(panel_ax)


def _assign_rows(ranking: RankedGroups) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """Return the rank indices to draw, the row of each, and the row count. Each gap occupies one row."""
    rank_indices, end_count = select_rank_indices(ranking), MAX_LABELED_ROWS // 2 - 1
    if len(rank_indices) > MAX_LABELED_ROWS - 2:
        rank_indices = np.append(rank_indices[:end_count], rank_indices[-end_count:])
    rows = np.arange(len(rank_indices)) + np.cumsum(np.diff(rank_indices, prepend=-1) > 1)
    return rank_indices, rows, rows[-1] + 1 + (rank_indices[-1] + 1 < len(ranking.names))


def _draw_ranking(ax: Axes, ranking: RankedGroups) -> None:
    rank_indices, rows, row_count = _assign_rows(ranking)
    columns = compute_ranking_columns(ranking, rank_indices)
    labels, estimates = np.full(row_count, "\N{VERTICAL ELLIPSIS}", object), np.full((3, row_count), np.nan)
    labels[rows] = [
        f"{style.truncate_label(name)} (#{rank:,})"
        for name, rank in zip(columns["name"], columns["rank"], strict=True)
    ]
    estimates[:, rows] = columns["mean"], columns["low"], columns["high"]
    colors = np.full(row_count, style.BLUE)
    colors[rows[columns.get("selected", slice(0))]] = style.RED
    draw_rows(ax, labels.tolist(), estimates[0], estimates[1], estimates[2], colors.tolist())
    observed = ranking.posteriors.take(ranking.order[rank_indices]).observed
    _draw_observed_rates(ax, observed, rows, np.nanmin(estimates), np.nanmax(estimates))
    ax.tick_params(axis="y", pad=7)
    format_rate_axis(ax.xaxis, ranking.per)
    if ranking.above is not None:
        ax.axvline(ranking.above, color=style.GRAY, lw=1, ls=(0, (4, 2)))
    subtitle = f"Shrunken rates and {format_exact_rate(ranking.level)} intervals; hollow marks are raw rates"
    if ranking.fdr is not None:
        subtitle += "; red groups are selected"
    style.set_heading(ax, format_ranking_title(ranking), subtitle)


def _draw_observed_rates(
    ax: Axes, observed: FloatArray, rows: NDArray[np.intp], low: float, high: float
) -> None:
    """Set the x limits around [`low`, `high`], and draw rates outside them as arrowheads on the border."""
    is_nearby = np.abs(observed - 0.5 * (low + high)) < high - low
    window = pad_rate_window(observed[is_nearby].min(initial=low), observed[is_nearby].max(initial=high))
    ax.set_xlim(window)
    for marker, mask in (("<", observed < window.low), (">", observed > window.high), ("o", is_nearby)):
        x = observed[mask].clip(*window)
        ax.plot(x, rows[mask], marker, ms=4.5, mfc="none", mec=style.GRAY, clip_on=False, in_layout=False)


def _draw_shrinkage(ax: Axes, posteriors: PosteriorModel[Any], per: int | None = None) -> None:
    title = "Raw and shrunken rates"
    if not posteriors.trials.any():
        return draw_message(ax, title, "No group has any trials.")
    sample, suffix = sample_groups(posteriors)
    trials, raw, shrunken = sample.trials, sample.observed, sample.mean()
    marker_size, is_sparse = compute_marker_size(len(trials)), len(trials) <= _MAX_CONNECTED_POINTS
    raw_opacity, shrunken_opacity = (0.9, 0.9) if is_sparse else (0.45, 0.7)
    style.apply_minimal_style(ax, "y")
    if is_sparse:
        ax.vlines(trials, raw, shrunken, style.GRAY, lw=0.7, alpha=0.5)
    ax.scatter(
        trials, raw, marker_size, "none", edgecolors=style.GRAY, lw=0.8, alpha=raw_opacity, label="raw"
    )
    ax.scatter(
        trials, shrunken, marker_size, style.BLUE, lw=0, alpha=shrunken_opacity, zorder=3, label="shrunken"
    )
    format_trials_axis(ax, trials)
    format_rate_axis(ax.yaxis, per)
    label_indices = np.argsort(-np.abs(raw - shrunken), kind="stable")[:4]
    for label, rates, color in (("raw", raw, style.GRAY), ("shrunken", shrunken, style.BLUE)):
        add_label(ax, label, trials[label_indices], rates[label_indices], color)
    style.set_heading(ax, title, f"Groups with fewer trials are shrunk more{suffix}")
