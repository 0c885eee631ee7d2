"""Plots of observed and projected survival and retention."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.churn.model import ChurnModel
from betabayes.analysis.churn.projection import ProjectionTable, compute_projection
from betabayes.analysis.churn.report import describe_churn_fit
from betabayes.analysis.shrinkage.plot import prepare_prior_plot
from betabayes.core.validation import FloatArray
from betabayes.plotting import style
from betabayes.plotting.annotations import add_label
from betabayes.plotting.curve_sampling import pad_rate_window
from betabayes.plotting.forest import select_evenly_spaced
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.reporting.formatting import format_exact_rate, format_rate

_MAX_POINTS = 200  # sampled from each of: all periods, the observed periods and the first 100 periods


def prepare_churn_plot(fit: ChurnModel, options: PlotOptions) -> DrawFunction:
    kind = options.take_kind("survival", "retention", "density")
    if kind == "density":
        return prepare_prior_plot(
            "Customers' churn probabilities", fit.prior, describe_churn_fit(fit), options
        )
    projection = compute_projection(fit, options.take("horizon"), options.take_level())
    return partial(draw_projection, projection=projection, kind=kind)


def draw_projection(ax: Axes, projection: ProjectionTable, kind: str) -> None:
    """Draw the observations, estimate and interval of `kind`, which is "survival" or "retention"."""
    fit, series = projection.fit, _build_series(projection, kind)
    prefix_lengths = (
        series.shape[1],
        *(int(np.sum(series[0] <= max_period)) for max_period in (fit.table.last_period, 100)),
    )
    indices = np.unique(
        np.concatenate([select_evenly_spaced(length, _MAX_POINTS) for length in prefix_lengths])
    )
    observed_indices = np.flatnonzero(np.isfinite(series[1]))
    indices = np.union1d(indices, observed_indices[select_evenly_spaced(len(observed_indices), _MAX_POINTS)])
    period, observed, estimate, low, high = series[:, indices]
    is_fitted, is_projected = period <= fit.fitted_periods, period >= fit.fitted_periods
    style.apply_minimal_style(ax, "y")
    ax.fill_between(period, low, high, color=style.BLUE, alpha=0.18, lw=0)
    ax.plot(period[is_fitted], estimate[is_fitted], color=style.BLUE, lw=1.8)
    ax.plot(period[is_projected], estimate[is_projected], color=style.BLUE, lw=1.8, ls=(0, (3, 1.5)))
    marker_size = 5.0 if len(observed_indices) <= 60 else 2.5
    for label, mask, color in (("observed", is_fitted, style.DARK), ("held out", ~is_fitted, style.RED)):
        if len(rows := np.flatnonzero(mask & np.isfinite(observed))):
            ax.plot(
                period[rows], observed[rows], "o", color=color, ms=marker_size, clip_on=False, in_layout=False
            )
            label_rows = rows[len(rows) // 2 :][:4]
            add_label(ax, label, period[label_rows], observed[label_rows], color)
    if fit.goodness_of_fit and fit.is_rejected:
        for row in np.flatnonzero((period == fit.goodness_of_fit.worst_period) & np.isfinite(observed)):
            ax.plot(period[row], observed[row], "o", mfc="none", mec=style.RED, ms=11, clip_on=False)
            add_label(ax, "worst fit", period[row], observed[row], style.RED)
    elif np.isfinite(estimate[-1]) and not is_fitted[-1]:
        label = f"projected: {format_rate(estimate[-1])}\nin period {period[-1]:,.0f}"
        add_label(ax, label, period[-1], estimate[-1], style.BLUE)
    ax.set_xlim(period[0] - 0.01 * period[-1], 1.01 * period[-1])
    if kind == "survival":
        title, y_label = "Customers who stay", "share of the cohort"
        ax.set_ylim(0, 1.03)
    else:
        title, y_label = "Customers who renew", "share of the period before"
        ax.set_ylim(pad_rate_window(np.nanmin(series[1:]), np.nanmax(series[1:])))
    style.format_number_axis(ax.xaxis, "period", integer=True)
    style.format_percent_axis(ax.yaxis, y_label)
    interval_note = (
        f" The band is the {format_exact_rate(projection.level)} interval." if fit.table.has_counts else ""
    )
    style.set_heading(ax, title, describe_churn_fit(fit) + interval_note)


def _build_series(projection: ProjectionTable, kind: str) -> FloatArray:
    """Return five rows: the period, and the observed value, estimate, low and high of `kind`."""
    bound_names = ("low", "high") if kind == "survival" else ("retention_low", "retention_high")
    series = np.array([projection.columns[name] for name in ("period", "observed", kind, *bound_names)])
    if kind == "survival":
        series = np.column_stack([[0.0, 1.0, 1.0, 1.0, 1.0], series])
    else:
        with np.errstate(invalid="ignore"):
            series[1] /= np.append(1.0, series[1, :-1])
    if projection.fit.status == "one_period":  # later periods are not identifiable
        series[3:, series[0] > 1] = np.nan
    return series
