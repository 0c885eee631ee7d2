"""Charts of Beta densities or cdfs, with their shaded areas, handles, statistics and hover readout."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from betabayes.calculator.charts import (
    Axis,
    Chart,
    Mark,
    Readout,
    build_chart,
    format_number_tick,
    round_up_step,
)
from betabayes.calculator.form import Form
from betabayes.calculator.number_format import NumberFormat
from betabayes.calculator.sliders import find_nearest_index
from betabayes.distributions.beta import Beta
from betabayes.plotting.curve_sampling import Curve, Window, compute_y_limit, sample_cdf, sample_density

FULL_WINDOW = Window(0.0, 1.0)
_Y_LIMIT_FACTOR = 1.12  # leaves space for a label above the highest peak
_MAX_ZOOMED_WIDTH = 0.2
_POINT_COUNT, _CDF_POINT_COUNT = 301, 121
_STOPS_PER_TICK = 20
# A steady y axis is replaced once the curves fill less of it than this, and a new one has this headroom.
_MIN_FILLED_FRACTION, _STEADY_HEADROOM = 0.25, 1.25


class DensityLine(NamedTuple):
    """A distribution to draw. `color` is a name in the palette of `static/page.css`."""

    label: str
    distribution: Beta
    color: str
    style: Literal["filled", "solid", "dashed", "ghost"] = "filled"


def choose_window(mass_window: Window, form: Form) -> Window:
    """Apply the field `whole`. By default, the axis stays at [0, 1] unless `mass_window` is narrow."""
    setting = form.parse_choice("whole", ["", "yes", "no"], optional=True)
    is_full = setting == "yes" if setting else mass_window.width >= _MAX_ZOOMED_WIDTH
    return FULL_WINDOW if is_full else mass_window


class DensityChart:
    """Beta densities, or cdfs, on shared axes. Areas, handles and readouts refer to the last filled line.

    If `steady_y_limit` is given, the y axis ends there for as long as the curves suit it.
    """

    def __init__(
        self,
        lines: Sequence[DensityLine],
        window: Window,
        number_format: NumberFormat | None = None,
        *,
        is_cdf: bool = False,
        steady_y_limit: float | None = None,
    ) -> None:
        self._lines, self._format, self._is_cdf = lines, number_format or NumberFormat(), is_cdf
        step_count = 10 if window.width == 1 else 8
        self._x_axis = Axis.from_range("rate", *window, self._format.format_tick, step_count)
        window = Window(self._x_axis.low, self._x_axis.high)
        sample_curve, point_count = (
            (sample_cdf, _CDF_POINT_COUNT) if is_cdf else (sample_density, _POINT_COUNT)
        )
        self._curves = [sample_curve(line.distribution, window, point_count) for line in lines]
        self._main_index = max(index for index, line in enumerate(lines) if line.style == "filled")
        if is_cdf:
            self._y_axis = Axis("cumulative probability", 0.0, 1.0, 0.2, self._format.format_tick)
            return
        y_limit = _Y_LIMIT_FACTOR * compute_y_limit(self._curves, window)
        if steady_y_limit is not None:
            is_suitable = _MIN_FILLED_FRACTION * steady_y_limit <= y_limit <= steady_y_limit
            y_limit = steady_y_limit if is_suitable else _STEADY_HEADROOM * y_limit
        self._y_axis = Axis.from_range("density", 0.0, y_limit, format_number_tick, 6)

    @property
    def y_limit(self) -> float:
        return self._y_axis.high

    def build_area_mark(self, low: float, high: float) -> Mark:
        """Build the shaded area between the rates `low` and `high`."""
        x_axis, curve = self._x_axis, self._curves[self._main_index]
        rates = np.unique(np.clip(curve.x, *np.clip([low, high], x_axis.low, x_axis.high)))
        x, y = x_axis.normalize(rates), self._y_axis.normalize(np.interp(rates, curve.x, curve.y))
        return {"kind": "area", "color": self._lines[self._main_index].color, "x": x, "y": y}

    def build_point_mark(self, rate: float, height: float) -> Mark:
        x, y = self._x_axis.normalize(rate), self._y_axis.normalize(height)
        return {"kind": "point", "color": self._lines[self._main_index].color, "x": x, "y": y}

    def build_rule_mark(self, rate: float, label: str) -> Mark:
        return {"kind": "rule", "color": "c2", "x": self._x_axis.normalize(rate), "label": label}

    def build_handle_mark(self, field: str, value: float, label: str) -> Mark:
        """Build a draggable line at the rate `value`. Each stop is a coordinate and a text for `field`."""
        rates, texts = self._list_stops()
        return {
            "kind": "handle",
            "field": field,
            "x": self._x_axis.normalize(value),
            "label": label,
            "stops": list(zip(self._x_axis.normalize(rates), texts, strict=True)),
            "stopIndex": find_nearest_index(rates, value),
        }

    def build_statistic_marks(self) -> list[Mark]:
        """Build a line up to the curve at the mean, the median and, if it is unique, the mode."""
        distribution, curve = self._lines[self._main_index].distribution, self._curves[self._main_index]
        rates = {"mean": distribution.mean(), "median": distribution.median(), "mode": distribution.mode()}
        return [
            {
                "kind": "statistic",
                "style": name,
                "label": f"{name} {self._format.format_rate(rate, distribution.std())}",
                "x": self._x_axis.normalize(rate),
                "y": self._y_axis.normalize(np.interp(rate, curve.x, curve.y)),
            }
            for name, rate in rates.items()
            if not math.isnan(rate)
        ]

    def build_readout(self) -> Readout:
        """Return the density and both tail probabilities at round rates."""
        distribution, number_format = self._lines[self._main_index].distribution, self._format
        rates, rate_texts = self._list_stops()
        densities, lower_tails = distribution.pdf(rates), distribution.cdf(rates)
        texts = [
            f"rate {rate_text}\ndensity {number_format.format_number(density)}\n"
            f"P(below) {number_format.format_probability(below)}\n"
            f"P(above) {number_format.format_probability(above)}"
            for rate_text, density, below, above in zip(
                rate_texts, densities, lower_tails.tolist(), distribution.sf(rates).tolist(), strict=True
            )
        ]
        y = self._y_axis.normalize(lower_tails if self._is_cdf else densities)
        return list(zip(self._x_axis.normalize(rates), y, texts, strict=True))

    def to_chart(self, title: str, extra_marks: Iterable[Mark] = (), *, has_readout: bool = True) -> Chart:
        """Build the chart. If it has a ghost line, the page animates the main line from that shape."""
        line_marks = list(map(self._build_line_mark, self._lines, self._curves, strict=True))
        for line, curve in zip(self._lines, self._curves, strict=True):
            if line.style == "ghost":
                heights = np.interp(self._curves[self._main_index].x, curve.x, curve.y)
                line_marks[self._main_index]["startY"] = self._y_axis.normalize(heights)
        marks = sorted(
            [*line_marks, *extra_marks], key=lambda mark: mark["kind"] != "area"
        )  # areas are below
        chart = build_chart(title, self._x_axis, self._y_axis, marks)
        return chart | {"hasReadout": has_readout}

    def _list_stops(self) -> tuple[list[float], list[str]]:
        step = round_up_step(self._x_axis.step / _STOPS_PER_TICK)
        rates = [rate for rate in self._x_axis.list_multiples(step) if step / 2 < rate < 1 - step / 2]
        return rates, [self._format.format_tick(rate, step) for rate in rates]

    def _build_line_mark(self, line: DensityLine, curve: Curve) -> Mark:
        x, y = self._x_axis.normalize(curve.x), self._y_axis.normalize(curve.y)
        style = "bold" if self._is_cdf and line.style == "filled" else line.style  # its area means nothing
        return {"kind": "line", "label": line.label, "color": line.color, "style": style, "x": x, "y": y}
