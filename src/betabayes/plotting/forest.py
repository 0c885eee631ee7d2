"""Forest plots: one row per estimate, with a marker and an interval."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from betabayes.distributions.base import RateDistribution
from betabayes.distributions.contrast import Contrast
from betabayes.plotting import style
from betabayes.plotting.curve_sampling import MAX_AXIS_VALUE, pad_rate_window
from betabayes.plotting.density import HighlightOptions, draw_bounds, format_value_axis
from betabayes.plotting.draws import get_unit_reference
from betabayes.reporting.formatting import format_count

MAX_LABELED_ROWS = 60
_MAX_ROWS = 300
_NARROW_LINE_LENGTH = 52  # characters


def compute_rows_height(row_count: int) -> float:
    """Return the height of a forest plot in inches, including its heading and axis."""
    return 1.3 + 0.21 * max(row_count, 3) if row_count <= MAX_LABELED_ROWS else 4.5


def select_evenly_spaced(count: int, max_count: int) -> NDArray[np.int_]:
    """Return at most `max_count` evenly spaced indices from 0 to `count` - 1, inclusive."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(int)


def draw_rows(
    ax: Axes,
    labels: Sequence[str] | None,
    centers: Any,
    lows: Any,
    highs: Any,
    colors: Any = style.BLUE,
    annotations: Sequence[str] = (),
) -> None:
    """Draw rows from top to bottom, with `annotations` in the right margin. A NaN row is left blank."""
    rows = np.arange(len(centers))
    style.resize_figure(ax, compute_rows_height(len(rows)))
    style.apply_minimal_style(ax, "x")
    if labels:
        ax.hlines(rows, lows, highs, colors, linewidth=4.5, alpha=0.4)
    else:
        ax.fill_betweenx(rows, lows, highs, step="mid", color=colors, linewidth=0, alpha=0.3)
    ax.scatter(centers, rows, 22 if labels else 3, colors, linewidths=0, zorder=3)
    ax.set_ylim(len(rows) - 0.3, -0.7)
    if labels and style.is_narrow(ax):
        _label_above_rows(ax, labels, annotations)
        return
    ax.set_yticks(rows if labels else [], labels or [], **style.LITERAL_TEXT)
    for row, text in enumerate(annotations):
        coordinates = ("axes fraction", "data")
        ax.annotate(text, (1, row), (6, 0), coordinates, "offset points", va="center", **style.SECONDARY_TEXT)


def _label_above_rows(ax: Axes, labels: Sequence[str], annotations: Sequence[str]) -> None:
    """Put each label and annotation above its row, since a narrow figure has no space for margins."""
    style.increase_height(ax, 0.17 * len(labels))
    ax.set(yticks=[], ylim=(len(labels) - 0.5, -0.8))
    for row, (label, annotation) in enumerate(zip_longest(labels, annotations, fillvalue="")):
        label = style.truncate_label(label, max(_NARROW_LINE_LENGTH - len(annotation), 11)) if label else ""
        for text, x, alignment, color in (
            (label, 0, "left", style.DARK),
            (annotation, 1, "right", style.GRAY),
        ):
            text_style: Any = style.SECONDARY_TEXT | {"ha": alignment, "va": "bottom", "color": color}
            text_style["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 0}  # masks vertical lines
            ax.annotate(text, (x, row), (0, 4), ("axes fraction", "data"), "offset points", **text_style)


def draw_intervals(
    ax: Axes,
    names: Sequence[Any],
    distributions: Any,
    highlight: HighlightOptions,
    noun: str = "rates",
    colors: Sequence[str] = (),
) -> None:
    """Draw an array-valued distribution, or a list of scalar ones, titled with the plural `noun`.

    Above `MAX_LABELED_ROWS`, rows are unlabeled, sorted by point estimate, and subsampled.
    """
    is_list = isinstance(distributions, list)
    first_item = get_unit_reference(distributions[0]) if is_list else distributions
    is_rate, count = isinstance(first_item, RateDistribution), len(names)

    def compute_statistic(statistic: Callable[[Any], Any]) -> Any:
        return (
            np.array(list(map(statistic, distributions))).T if is_list else np.array(statistic(distributions))
        )

    centers = compute_statistic(lambda item: item.mean() if is_rate else item.median()).ravel()
    subtitle = f"{'Means' if is_rate else 'Medians'} and {highlight.interval_name}s"
    if count <= MAX_LABELED_ROWS:
        indices, labels = np.arange(count), list(map(style.truncate_label, names))
    else:
        indices, labels = np.argsort(-centers, kind="stable")[select_evenly_spaced(count, _MAX_ROWS)], None
        subtitle += ", highest first"
        if len(indices) < count:
            subtitle += f"; {len(indices)} evenly spaced ones are shown"
    if is_rate and not is_list:  # intervals dominate the cost, so compute only the selected ones
        lows, highs = highlight.compute_interval(
            distributions[np.unravel_index(indices, distributions.shape)]
        )
    else:
        lows, highs = compute_statistic(highlight.compute_interval).reshape(2, -1)[:, indices]
    centers, highs = np.minimum(centers[indices], MAX_AXIS_VALUE), np.minimum(highs, MAX_AXIS_VALUE)
    row_colors = colors if labels else colors[:1]  # unlabeled rows form one band
    draw_rows(ax, labels, centers, lows, highs, row_colors or style.BLUE)
    format_value_axis(ax, first_item)
    if is_rate:
        # Trim outliers, since a few very wide intervals would otherwise determine the x limits.
        trim_fraction = 0.0 if labels else 0.01
        low = np.quantile(np.minimum(lows, centers), trim_fraction)
        high = np.quantile(np.maximum(highs, centers), 1 - trim_fraction)
        ax.set_xlim(pad_rate_window(low, high))
    if isinstance(first_item, Contrast):
        ax.axvline(first_item.null_value, color=style.GRAY, lw=1)
    draw_bounds(ax, highlight)
    style.set_heading(ax, f"{format_count(count)} {noun}", subtitle)
