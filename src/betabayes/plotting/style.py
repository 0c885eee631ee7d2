"""The style that all plots share. It is applied to each Axes, and never changes Matplotlib's rcParams."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, Locator, MaxNLocator
lazy from matplotlib import pyplot

from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import count_decimals

# From the Okabe-Ito and Paul Tol palettes, which are distinguishable with common color vision deficiencies.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#332288")
BLUE, RED, GREEN, _, AMBER = COLORS[:5]
DARK, GRAY, GRID_COLOR = "#374151", "#6b7280", "#9ca3af40"
DASHED = (0, (4, 2))
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
SECONDARY_TEXT: dict[str, Any] = {"color": GRAY, "fontsize": "small", **LITERAL_TEXT}

_FIGURE_GID, _NARROW_FIGURE_GID, _SUBTITLE_GID = "betabayes", "betabayes-narrow", "subtitle"
_FIGURE_WIDTH, _FIGURE_HEIGHT = 7.2, 4.0  # inches
_NARROW_FIGURE_WIDTH = 3.9  # inches; small text is then 11 px on a screen 390 px wide
_MAX_LABEL_LENGTH = 31
_NARROW_MARGIN_LENGTH = 12  # characters


def create_axes(figure: Figure | None = None, *, narrow: bool = False) -> Axes:
    """Add an Axes to `figure` and allow plots to resize it. The default is a new pyplot figure.

    If `narrow`, the width is fixed for a phone's screen.
    """
    if figure is None:
        figure = pyplot.figure()
    gid, width = (_NARROW_FIGURE_GID, _NARROW_FIGURE_WIDTH) if narrow else (_FIGURE_GID, _FIGURE_WIDTH)
    figure.set(gid=gid, size_inches=(width, _FIGURE_HEIGHT))
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.07)
    return figure.add_subplot()


def is_narrow(ax: Axes) -> bool:
    return ax.figure.get_gid() == _NARROW_FIGURE_GID


def resize_figure(ax: Axes, height: float, width: float = _FIGURE_WIDTH) -> None:
    """Set the figure's size in inches, if `create_axes` configured it and `ax` is its only Axes."""
    is_resizable = ax.figure.get_gid() in (_FIGURE_GID, _NARROW_FIGURE_GID)
    if is_resizable and isinstance(ax.figure, Figure) and len(ax.figure.axes) == 1:
        ax.figure.set_size_inches(_NARROW_FIGURE_WIDTH if is_narrow(ax) else width, height)


def increase_height(ax: Axes, extra_height: float) -> None:
    """Add `extra_height` inches to the figure, and allocate them to the grid row of `ax`."""
    figure: Any = ax.figure
    subplot_spec: Any = ax.get_subplotspec()
    grid = subplot_spec.get_gridspec()
    ratios = np.array(grid.get_height_ratios(), float)
    ratios *= figure.get_figheight() / ratios.sum()
    ratios[subplot_spec.rowspan.start] += extra_height
    grid.set_height_ratios(ratios)
    figure.set_figheight(figure.get_figheight() + extra_height)


def compute_figure_width(labels: Sequence[str]) -> float:
    """Return a width in inches that leaves space for a column of `labels`."""
    return _FIGURE_WIDTH + 0.08 * max([0, *(len(label) - 10 for label in labels)])


def split_axes(
    ax: Axes, panel_count: int, column_count: int = 1, heights: Sequence[float] | None = None
) -> list[Axes]:
    """Divide the area of `ax` into panels with relative row `heights`. `ax` becomes the first panel."""
    subplot_spec = ax.get_subplotspec()
    if subplot_spec is None:
        raise ValueError("this plot has several panels, so ax must come from subplots or add_subplot")
    row_count = math.ceil(panel_count / column_count)
    grid = subplot_spec.subgridspec(row_count, column_count, height_ratios=heights, hspace=0.08)
    ax.set_subplotspec(grid[0])
    return [ax, *(ax.figure.add_subplot(grid[index]) for index in range(1, panel_count))]


def split_in_grid(ax: Axes, panel_count: int) -> list[Axes]:
    """Divide `ax` into an approximately square grid of panels, and resize the figure to fit."""
    column_count = 2 if panel_count == 4 else min(panel_count, max(3, math.ceil(math.sqrt(panel_count))))
    column_count = min(column_count, 2) if is_narrow(ax) else column_count
    row_count = math.ceil(panel_count / column_count)
    resize_figure(ax, max(3.0, 2.1 * row_count), max(_FIGURE_WIDTH, 2.7 * column_count))
    return split_axes(ax, panel_count, column_count)


def get_color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def darken_color(color: str) -> tuple[float, ...]:
    """Return a shade of `color` with enough contrast for text."""
    return tuple(0.8 * channel for channel in to_rgb(color))


def truncate_label(name: object, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Format `name` in at most `max_length` characters, keeping both ends, where similar names differ."""
    text, end_length = format_label(str(name)), (max_length - 1) // 2
    if len(text) <= max_length:
        return text
    return f"{text[:end_length]}\N{HORIZONTAL ELLIPSIS}{text[-end_length:]}"


def wrap_margin_label(ax: Axes, label: str) -> str:
    """Wrap `label` in a narrow figure, where a wide margin would leave no space for the plot."""
    return textwrap.fill(label, _NARROW_MARGIN_LENGTH) if is_narrow(ax) else label


def apply_minimal_style(ax: Axes, grid_axis: Any = None) -> None:
    """Hide all spines except the bottom one, and add grid lines for `grid_axis` ("x" or "y")."""
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GRAY)
    ax.tick_params(color=GRAY, labelsize="small")
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    if grid_axis:
        ax.grid(axis=grid_axis, color=GRID_COLOR, linewidth=0.8)


def set_heading(ax: Axes, title: str, subtitle: str = "") -> None:
    """Set `title` and `subtitle`, wrapped to the width of `ax`."""
    width_inches = max(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi, 1.5)
    if not ax.get_ylabel() and len(ax.get_yticks()):  # row labels will reduce the width
        width_inches *= 0.8
    for text in _find_subtitles(ax):
        text.remove()
    subtitle_lines = textwrap.wrap(subtitle, int(17 * width_inches))
    title, padding = textwrap.fill(title, int(11.5 * width_inches)), 8 + 12 * len(subtitle_lines)
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold", pad=padding, **LITERAL_TEXT)
    if subtitle_lines:
        text_style = {"va": "bottom", "gid": _SUBTITLE_GID, **SECONDARY_TEXT}
        ax.annotate("\n".join(subtitle_lines), (0, 1), (0, 5), "axes fraction", "offset points", **text_style)


def replace_title(ax: Axes, title: str) -> None:
    """Replace the title and keep the subtitle."""
    set_heading(ax, title, " ".join(text.get_text() for text in _find_subtitles(ax)))


def _find_subtitles(ax: Axes) -> list[Any]:
    return [text for text in ax.texts if text.get_gid() == _SUBTITLE_GID]


def label_axis(axis: Axis, label: str) -> None:
    axis.set_label_text(label, **SECONDARY_TEXT)


def format_number_axis(
    axis: Axis, label: str, *, scale: float = 1.0, unit: str = "", signed: bool = False, integer: bool = False
) -> None:
    """Set ticks that show `scale` times the data value, without an offset, and that do not overlap."""
    formatter = _ScaledFormatter(scale, unit, signed)
    axis.set_major_locator(_NonOverlappingLocator(formatter, integer))
    axis.set_major_formatter(formatter)
    label_axis(axis, label)


def format_percent_axis(axis: Axis, label: str, *, signed: bool = False) -> None:
    format_number_axis(axis, label, scale=100.0, unit="%", signed=signed)


class _ScaledFormatter(Formatter):
    """Formats `scale` times each tick value, with enough digits to resolve the tick spacing."""

    def __init__(self, scale: float, unit: str, signed: bool) -> None:
        self._scale, self._unit, self._sign = scale, unit, "+" if signed else ""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x * self._scale:{self._sign},.6g}{self._unit}"

    def format_ticks(self, values: list[float]) -> list[str]:
        if len(values) < 2:
            return [self(value) for value in values]
        scaled_values = self._scale * np.asarray(values)
        step, max_magnitude = abs(scaled_values[1] - scaled_values[0]), np.abs(scaled_values).max()
        step *= 1.01  # guards against a step that rounds to just below a power of ten
        if 1e-5 < max_magnitude < 1e13:
            spec = f"{self._sign},.{count_decimals(step, 1)}f"
        else:
            spec = f"{self._sign}.{math.floor(math.log10(max_magnitude)) - math.floor(math.log10(step))}e"
        texts = (format(value, spec) if abs(value) > 1e-3 * step else "0" for value in scaled_values)
        return [text.replace("-", "\N{MINUS SIGN}") + self._unit for text in texts]


class _NonOverlappingLocator(Locator):
    """Selects the largest number of round ticks whose labels fit on the axis."""

    def __init__(self, formatter: Formatter, integer: bool) -> None:
        self._formatter, self._integer = formatter, integer

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        tick_space = axis.get_tick_space()  # assumes labels with an aspect ratio of 3
        for bin_count in range(min(max(tick_space, 2), 10 if axis.axis_name == "x" else 6), 0, -1):
            locator = MaxNLocator(bin_count, steps=[1, 2, 5, 10], integer=self._integer, min_n_ticks=1)
            ticks = list(locator.tick_values(*axis.get_view_interval()))
            max_length = max(map(len, self._formatter.format_ticks(ticks)))
            if axis.axis_name == "y" or (len(ticks) - 2) * (max_length + 2) <= 4.6 * tick_space:
                break
        return ticks
