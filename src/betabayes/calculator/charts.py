"""Charts as JSON data. Coordinates are normalized to [0, 1], so the page only scales them to pixels."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betabayes.plotting.curve_sampling import pad_rate_window
from betabayes.reporting.formatting import count_decimals

type Mark = dict[str, Any]
type Chart = dict[str, Any]
type Readout = list[tuple[float, float, str]]  # (x coordinate, y coordinate, text)
type TickFormatter = Callable[[float, float], str]  # (value, tick step) -> label

# Coordinates are clipped outside [0, 1], so that a line crosses the frame with the correct slope.
_COORDINATE_RANGE = (-0.5, 1.5)
_COLOR_COUNT = 7


def get_series_color(index: int) -> str:
    """Return the name of a color in the palette of `static/page.css`."""
    return f"c{index % _COLOR_COUNT}"


def assign_colors(texts: Sequence[str], first_index: int = 0) -> list[int]:
    """Keep each color index in `texts`, and replace any other text with the lowest unused index."""
    indices = [int(text) if re.fullmatch("[0-9]{1,2}", text) else None for text in texts]
    unused_indices = (index for index in count(first_index) if index not in indices)
    return [next(unused_indices) if index is None else index for index in indices]


def format_percent_tick(value: float, step: float) -> str:
    if value == 0:
        return "0%"
    if step < 1e-8 and abs(value) < 1e-6:
        return f"{100 * value:.6g}%"
    return f"{100 * value:,.{count_decimals(101 * step, 1)}f}%"  # 101 absorbs rounding in `step`


def format_lift_tick(value: float, step: float) -> str:
    return f"{'+' if value > 0 else ''}{format_percent_tick(value, step)}"


def format_points_tick(value: float, step: float) -> str:
    return format_lift_tick(value, step).removesuffix("%")


def format_number_tick(value: float, step: float) -> str:
    return f"{value:,.12g}" if step < 1e9 else f"{value:.3g}"


def round_up_step(min_step: float) -> float:
    """Return the smallest value that is at least `min_step` and is 1, 2 or 5 times a power of ten."""
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    return next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= min_step * (1 - 1e-9))


@dataclass(frozen=True)
class Axis:
    """A linear axis from `low` to `high`, with a tick at each multiple of `step`."""

    title: str
    low: float
    high: float
    step: float
    format_tick: TickFormatter

    @classmethod
    def from_range(
        cls, title: str, low: float, high: float, format_tick: TickFormatter, max_step_count: int = 8
    ) -> Axis:
        """Build an axis that extends [low, high] to the next round tick on each side."""
        step = round_up_step((high - low) / max_step_count)
        low, high = step * math.floor(low / step + 1e-9), step * math.ceil(high / step - 1e-9)
        return cls(title, low, high, step, format_tick)

    def normalize(self, values: ArrayLike) -> Any:
        """Convert data `values` to coordinates, as a float or a list of floats."""
        with np.errstate(over="ignore"):
            coordinates = (np.asarray(values) - self.low) / (self.high - self.low)
        return np.clip(coordinates, *_COORDINATE_RANGE).round(4).tolist()

    def list_multiples(self, step: float) -> list[float]:
        return [index * step for index in range(round(self.low / step), round(self.high / step) + 1)]

    def to_dict(self) -> dict[str, Any]:
        values = self.list_multiples(self.step)
        ticks = [(self.normalize(value), self.format_tick(value, self.step)) for value in values]
        return {"title": self.title, "ticks": ticks}


def build_chart(title: str, x_axis: Axis, y_axis: Axis, marks: Sequence[Mark]) -> Chart:
    return {"title": title, "x": x_axis.to_dict(), "y": y_axis.to_dict(), "marks": marks}


class IntervalRow(NamedTuple):
    """A row of an interval chart. `values` is (low, center, high), and `detail` is their formatted text."""

    label: str
    values: Sequence[float]
    detail: str
    color: str


def build_interval_chart(
    title: str, axis: Axis, rows: Sequence[IntervalRow], references: Sequence[float] = ()
) -> Chart:
    """Build a chart with one interval per row, and a vertical line at each of `references`."""
    marks: list[Mark] = [{"kind": "rule", "x": axis.normalize(value)} for value in references]
    marks += [
        {"kind": "interval", "label": label, "x": axis.normalize(values), "detail": detail, "color": color}
        for label, values, detail, color in rows
    ]
    return {"title": title, "x": axis.to_dict(), "marks": marks}


def build_rate_chart(title: str, rows: Sequence[IntervalRow]) -> Chart:
    values = [value for row in rows for value in row.values]
    axis = Axis.from_range("rate", *pad_rate_window(min(values), max(values)), format_percent_tick)
    return build_interval_chart(title, axis, rows)


def build_effect_axis(title: str, values: Iterable[float], format_tick: TickFormatter) -> Axis:
    """Build an axis of lifts or differences that includes 0 and `values`, and stops at -100%."""
    low, high = min(values := [0.0, *values]), max(values)
    padding = max(0.05 * (high - low), 1e-15)
    axis = Axis.from_range(title, low - padding, high + padding, format_tick)
    return replace(axis, low=max(axis.low, -1.0))
