"""Plots of a graph's posterior: exact densities, and intervals or kernel density estimates from draws."""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes

from betabayes.core.validation import as_real
from betabayes.dag.posterior import GraphPosterior
from betabayes.distributions.beta import Beta
from betabayes.plotting import style
from betabayes.plotting.density import HighlightOptions, draw_density, draw_overlay, format_distribution_name
from betabayes.plotting.draws import estimate_density
from betabayes.plotting.forest import (
    MAX_LABELED_ROWS,
    compute_rows_height,
    draw_intervals,
    draw_rows,
    select_evenly_spaced,
)
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.plotting.updating import MAX_OVERLAID_CURVES

Columns = Mapping[str, np.ndarray]

_MAX_CURVES = 200  # in one panel of densities
_MAX_NODES = 12


def prepare_posterior_plot(posterior: GraphPosterior, options: PlotOptions) -> DrawFunction:
    """Take the interval level from `options`, and return the function that draws `posterior`."""
    highlight = HighlightOptions(options.take_level())
    return lambda ax: _draw_posterior(ax, posterior, highlight)


def _draw_posterior(ax: Axes, posterior: GraphPosterior, highlight: HighlightOptions) -> None:
    """Draw one panel per node, from its exact posterior if it has one and otherwise from draws."""
    labels = posterior.keys()
    if not 0 < len(labels) <= _MAX_NODES:
        raise ValueError(
            f"a fit must have from 1 to {_MAX_NODES} unobserved nodes, not {len(labels)}; use dagp_plot"
        )
    is_exact = {label: isinstance(posterior[label], Beta) for label in labels}
    heights = []
    for label in labels:
        size = posterior.count_values(label)
        max_curves = MAX_OVERLAID_CURVES if is_exact[label] else 1
        heights.append(2.4 if size <= max_curves else compute_rows_height(size))
    style.resize_figure(ax, max(sum(heights), 3.6))
    panels = style.split_axes(ax, len(labels), heights=heights) if len(labels) > 1 else [ax]
    for panel, label in zip(panels, labels, strict=True):
        draw_node = _draw_exact_node if is_exact[label] else _draw_sampled_node
        draw_node(panel, posterior, label, highlight)


def _draw_exact_node(ax: Axes, posterior: GraphPosterior, label: str, highlight: HighlightOptions) -> None:
    betas: dict[str, Any] = {estimate.name: estimate.posterior for estimate in posterior.summary(label)}
    names, title = list(map(style.truncate_label, betas)), style.truncate_label(label)
    if len(betas) == 1:
        (beta,) = betas.values()
        draw_density(ax, f"{names[0]}: {format_distribution_name(beta)}", beta, highlight)
    elif len(betas) <= MAX_OVERLAID_CURVES:
        draw_overlay(ax, list(zip(names, betas.values(), strict=True)), highlight)
        style.set_heading(ax, title, "Exact posteriors")
    else:
        draw_intervals(ax, names, cast(Beta, posterior[label]), highlight, f"values of {title}")


def _draw_sampled_node(ax: Axes, posterior: GraphPosterior, label: str, highlight: HighlightOptions) -> None:
    columns = validate_columns(posterior.columns(label))
    estimates = posterior.summary(label, level=highlight.level)
    source = f"from {posterior.num_samples:,} draws"
    if len(estimates) == 1:
        draw_sampled_densities(ax, label, columns)
        estimate = estimates[0]
        interval = f"{highlight.interval_name} {estimate.low:.3g} to {estimate.high:.3g}"
        subtitle = f"Median {estimate.median:.3g}; {interval}, {source}"
    else:
        is_labeled = len(estimates) <= MAX_LABELED_ROWS
        sorted_estimates = (
            estimates if is_labeled else sorted(estimates, key=lambda estimate: -estimate.median)
        )
        shown_estimates = [
            sorted_estimates[index] for index in select_evenly_spaced(len(estimates), _MAX_CURVES)
        ]
        names = [style.truncate_label(estimate.name) for estimate in shown_estimates] if is_labeled else None
        draw_rows(ax, names, *np.transpose([(row.median, row.low, row.high) for row in shown_estimates]))
        subset_note = f" of {len(shown_estimates):,} of {len(estimates):,} values" * (
            len(shown_estimates) < len(estimates)
        )
        subtitle = f"Medians and {highlight.interval_name}s{subset_note}, {source}"
    style.set_heading(ax, style.truncate_label(label), subtitle)


def group_columns(draws: Any) -> dict[str, dict[str, np.ndarray]]:
    """Group columns by node. Without `attrs["nodes"]`, the node is the prefix before the first underscore."""
    if isinstance(draws, GraphPosterior):
        return {label: validate_columns(draws.columns(label)) for label in draws}
    names = list(draws) if isinstance(draws, Mapping) else getattr(draws, "column_names", None)
    names = getattr(draws, "columns", None) if names is None else names
    if names is None:
        raise ValueError(f"draws must be a frame of draws or a fit, not {type(draws).__name__}")
    nodes = sorted(getattr(draws, "attrs", {}).get("nodes", ()), key=len, reverse=True)
    panels: dict[str, dict[str, np.ndarray]] = {}
    for key in names:
        name = str(key)
        node = next((node for node in nodes if f"{name}_".startswith(f"{node}_")), name.partition("_")[0])
        panels.setdefault(node, {}).update(validate_columns({name: draws[key]}))
    return panels


def validate_columns(columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Convert `columns` to float arrays. Raise `ValueError` unless each is 1-d, nonempty and finite."""
    validated = {}
    for name, column in columns.items():
        values = validated[name] = np.asarray(as_real(f"column {name!r}", column), float)
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise ValueError(f"column {name!r} must be a nonempty 1-d array of finite numbers")
    return validated


def draw_sampled_intervals(ax: Axes, title: str, columns: Columns) -> None:
    """Draw the median and the central 90% and 10% intervals of each column, highest median first."""
    quantiles = np.array([np.quantile(values, [0.05, 0.45, 0.5, 0.55, 0.95]) for values in columns.values()])
    order = np.argsort(-quantiles[:, 2], kind="stable")
    low, inner_low, median, inner_high, high = quantiles[order].T
    if len(columns) <= MAX_LABELED_ROWS:
        labels = list(map(style.truncate_label, columns))
        draw_rows(ax, [labels[index] for index in order], median, low, high)
    else:
        draw_rows(ax, None, median, low, high)
        label = f"{style.truncate_label(title)} ({len(columns):,} values)"
        ax.set_yticks([len(columns) / 2], [label], **style.LITERAL_TEXT)
    line_width = 8 if len(columns) <= MAX_LABELED_ROWS else max(0.3, 120 / len(columns))
    ax.hlines(np.arange(len(columns)), inner_low, inner_high, color=style.BLUE, linewidth=line_width)


def draw_sampled_densities(ax: Axes, title: str, columns: Columns) -> None:
    """Draw a kernel density estimate for each of up to `_MAX_CURVES` evenly spaced `columns`."""
    shown_columns = list(columns.values())[:: math.ceil(len(columns) / _MAX_CURVES)]
    for values in shown_columns:
        if np.ptp(values) == 0:
            ax.axvline(values[0], color=style.BLUE)
            continue
        x, height = estimate_density(values)
        ax.plot(x, height, color=style.BLUE, linewidth=1.5, alpha=max(0.15, len(shown_columns) ** -0.5))
        if len(columns) == 1:
            ax.fill_between(x, height, color=style.BLUE, alpha=0.2, linewidth=0)
    count_note = f" ({len(shown_columns):,} of {len(columns):,})" if len(columns) > 1 else ""
    heading = style.truncate_label(title) + count_note
    ax.set_title(heading, loc="left", fontsize="medium", fontweight="bold", **style.LITERAL_TEXT)
    ax.set_yticks([])
    ax.set_ylim(bottom=0)
    style.apply_minimal_style(ax)
