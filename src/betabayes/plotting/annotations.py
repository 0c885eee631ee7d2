"""Direct labels for curves, positioned so that they overlap neither each other nor the lines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Annotation

from betabayes.core.validation import FloatArray
from betabayes.plotting.style import LITERAL_TEXT, darken_color, wrap_margin_label

# Lengths and costs are in typographic points.
_PADDING = 3.5
_LINE_HEIGHT = 11.0
_MIN_LEADER_LENGTH = 8.0
_LINE_OVERLAP_COST = 70.0
_LABEL_OVERLAP_COST = 2000.0
_SAMPLES_PER_LINE = 600
_TEXT_STYLE: dict[str, Any] = {"size": "small", "weight": "bold", "va": "center", **LITERAL_TEXT}
_LEADER_STYLE: dict[str, Any] = {"arrowstyle": "-", "linewidth": 0.7, "shrinkA": 0, "shrinkB": 1}


class LineEnd(NamedTuple):
    """A line's label, last point and color."""

    label: str
    x: float
    y: float
    color: str


def add_label(ax: Axes, text: str, x: Any, y: Any, color: str) -> None:
    """Add `text` near one of the anchor points (`x`, `y`), which are in order of preference."""
    anchors = np.column_stack([np.ravel(x), np.ravel(y)])
    leader_style = _LEADER_STYLE | {"color": color}
    text_style: Any = _TEXT_STYLE | {"color": darken_color(color), "ha": "center"}
    label = ax.annotate(text, tuple(anchors[0]), (0, 0), "data", "offset points", leader_style, **text_style)
    label.set_in_layout(False)
    layout = next((artist for artist in ax.artists if isinstance(artist, _LabelLayout)), None)
    if layout is None:
        ax.add_artist(layout := _LabelLayout())
    layout.labels.append((label, anchors))


def label_line_ends(ax: Axes, ends: Sequence[LineEnd]) -> None:
    """Label lines in the right margin, sorted by final y. A shorter line is labeled at its last point."""
    max_x = max((end.x for end in ends), default=0.0)
    for end in ends:
        if end.x < max_x:
            add_label(ax, *end)
    ends = [end._replace(label=wrap_margin_label(ax, end.label)) for end in ends if end.x == max_x]
    ends.sort(key=lambda end: end.y)
    label_height = _LINE_HEIGHT * max((end.label.count("\n") + 1 for end in ends), default=1)
    spacing = np.ptp(ax.get_ylim()) * label_height / (ax.bbox.height * 72 / ax.figure.dpi)
    # Resolve overlaps upward and downward. Averaging both results centers each cluster on its lines.
    offsets = spacing * np.arange(len(ends))
    baselines = np.array([end.y for end in ends]) - offsets
    raised_baselines, lowered_baselines = (
        np.maximum.accumulate(baselines),
        np.minimum.accumulate(baselines[::-1])[::-1],
    )
    for (label, x, y, color), label_y in zip(
        ends, offsets + (raised_baselines + lowered_baselines) / 2, strict=True
    ):
        is_displaced = abs(label_y - y) > spacing / 4
        ax.annotate(
            label,
            (x, y),
            (1.01, label_y),
            textcoords=("axes fraction", "data"),
            arrowprops=_LEADER_STYLE | {"color": color, "relpos": (0, 0.5)} if is_displaced else None,
            color=darken_color(color),
            **_TEXT_STYLE,
        )


class _LabelLayout(Artist):
    """Positions labels greedily at draw time, when the size and limits of the Axes are final."""

    zorder = -1

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[tuple[Annotation, FloatArray]] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        pixels_per_point = renderer.points_to_pixels(1.0)
        axes_size = ax.bbox.size / pixels_per_point

        def convert_to_points(coordinates: Any, transform: Any = ax.transData) -> FloatArray:
            return (transform.transform(coordinates) - ax.bbox.p0) / pixels_per_point

        lines = [convert_to_points(line.get_xydata(), line.get_transform()) for line in ax.lines]
        scatters = [artist for artist in ax.collections if isinstance(artist, PathCollection)]
        markers = [convert_to_points(scatter.get_offsets()) for scatter in scatters]
        occupancy = _build_occupancy_table(lines, markers, axes_size)
        candidates = np.indices(occupancy.shape)[:, ::2, ::2].reshape(2, -1).T.astype(float)
        label_boxes: list[tuple[FloatArray, FloatArray]] = []  # (center, half size)
        for label, anchors in self.labels:
            if label.axes is None:  # the caller removed it
                continue
            targets = convert_to_points(anchors)
            visible_indices = np.flatnonzero(np.all((targets > -1) & (targets < axes_size + 1), axis=1))
            label.set_visible(len(visible_indices) > 0)
            if not label.get_visible():
                continue
            half_size = super(Annotation, label).get_window_extent(renderer).size / pixels_per_point / 2
            half_size += _PADDING
            distances, anchor_costs = _compute_anchor_costs(candidates, half_size, targets, visible_indices)
            costs = anchor_costs.min(axis=0)
            costs += _compute_overlap_costs(candidates, half_size, occupancy, axes_size, label_boxes)
            best_index = costs.argmin()
            nearest_index = anchor_costs[:, best_index].argmin()
            center, anchor_index = candidates[best_index], visible_indices[nearest_index]
            label.xy, label.xyann = tuple(anchors[anchor_index]), tuple(center - targets[anchor_index])
            assert label.arrow_patch is not None
            label.arrow_patch.set_visible(distances[nearest_index, best_index] > _MIN_LEADER_LENGTH)
            label_boxes.append((center, half_size - np.array([0.0, 1.5 * _PADDING])))


def _compute_anchor_costs(
    centers: FloatArray, half_size: FloatArray, anchors: FloatArray, anchor_indices: Any
) -> tuple[FloatArray, FloatArray]:
    """Return the distance and the cost from each selected anchor (rows) to each label box (columns).

    The cost adds penalties for a horizontal offset, a label below its anchor, and a later anchor.
    """
    offsets = centers - anchors[anchor_indices, np.newaxis]
    distances = np.hypot(*np.maximum(np.abs(offsets) - half_size, 0.0).transpose(2, 0, 1))
    costs = distances + 0.05 * np.abs(offsets[..., 0]) + 8.0 * (offsets[..., 1] < 0)
    return distances, costs + 3.0 * anchor_indices[:, np.newaxis]


def _compute_overlap_costs(
    centers: FloatArray,
    half_size: FloatArray,
    occupancy: FloatArray,
    axes_size: FloatArray,
    label_boxes: Sequence[tuple[FloatArray, FloatArray]],
) -> FloatArray:
    """Return the cost of each label box for overlapping a line, the edge of the Axes or `label_boxes`."""
    corners = centers - half_size, centers + half_size
    max_index = np.array(occupancy.shape) - 1
    (x0, y0), (x1, y1) = (np.clip(corner, 0, max_index).astype(int).T for corner in corners)
    occupied_counts = occupancy[x1, y1] - occupancy[x0, y1] - occupancy[x1, y0] + occupancy[x0, y0]
    overflow = np.maximum(np.maximum(-corners[0], corners[1] - axes_size), 0).sum(axis=1)
    costs = _LINE_OVERLAP_COST * (occupied_counts > 0) + _LABEL_OVERLAP_COST * overflow
    for other_center, other_half_size in label_boxes:
        overlaps = np.all(np.abs(centers - other_center) < half_size + other_half_size, axis=1)
        costs += _LABEL_OVERLAP_COST * overlaps
    return costs


def _build_occupancy_table(
    lines: Sequence[FloatArray], markers: Sequence[FloatArray], axes_size: FloatArray
) -> FloatArray:
    """Return the summed-area table of the one-point cells that contain a marker or part of a line."""
    point_arrays = [np.empty((0, 2)), *markers]
    for line in lines:
        vertices = np.clip(line[np.isfinite(line).all(axis=1)], -9.0, axes_size + 9.0)
        if len(vertices):
            arc_lengths = np.append(0.0, np.hypot(*np.diff(vertices, axis=0).T).cumsum())
            samples = np.linspace(0.0, arc_lengths[-1], _SAMPLES_PER_LINE)
            point_arrays.append(np.column_stack([np.interp(samples, arc_lengths, xy) for xy in vertices.T]))
    points = np.concatenate(point_arrays)
    cells = np.zeros(np.ceil(axes_size).astype(int) + 1)
    cells[*points[np.all((points >= 0) & (points < axes_size), axis=1)].astype(int).T] = 1.0
    return cells.cumsum(axis=0).cumsum(axis=1)
