"""Axis limits and sample points for drawing a distribution. The calculator uses them without Matplotlib."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from betabayes.core.validation import FloatArray
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.discrete_base import PredictiveDistribution
from betabayes.distributions.mixture import Mixture
from betabayes.plotting.draws import EmpiricalDistribution, estimate_density, get_unit_reference

type Distribution = RateDistribution | Contrast | PredictiveDistribution

MAX_AXIS_VALUE = 1e15  # replaces larger and infinite quantiles

_TAIL_PROBABILITY = 5e-4  # outside the window, on each side
_MAX_TAIL_IQRS = 7.0  # length of an unbounded upper tail, in interquartile ranges
_MIN_RELATIVE_WIDTH = 1e-12  # keeps a window's sample points distinct in floating point
_MAX_BAR_COUNT = 150
_MAX_REFINED_COMPONENTS = 20

# Fractions of the window's width.
_MARGIN = 0.04
_SNAP_DISTANCE = 0.2  # a window this close to 0 or 1 extends to it
_POLE_DISTANCE = 0.008  # the density this close to a pole does not affect the y limit
_SPIKE_WIDTH = 0.03


class Window(NamedTuple):
    """The limits of an x axis."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


class Curve(NamedTuple):
    """Finite values `y` at ascending points `x`. `peak` is the height that the y axis must include.

    For a discrete distribution, `x` holds both edges of each bar, and `y` the probability per count.
    """

    x: FloatArray
    y: FloatArray
    peak: float


def find_mass_window(distributions: Iterable[Distribution], include: Iterable[float] = ()) -> Window:
    """Return a window that contains the values in `include` and nearly all mass of each distribution."""
    distributions = list(distributions)
    limits = [
        *(limit for distribution in distributions for limit in _find_mass_limits(distribution)),
        *include,
    ]
    low, high = float(min(limits)), float(max(limits))
    reference = get_unit_reference(distributions[0])
    if isinstance(reference, RateDistribution):
        return pad_rate_window(low, high)
    if isinstance(reference, PredictiveDistribution):
        min_count = 0.0 if low < _SNAP_DISTANCE * (high - low) else np.floor(low)
        return Window(min_count - 0.5, np.ceil(high) + 0.5)
    margin = _MARGIN * (high - low) + _MIN_RELATIVE_WIDTH * (abs(high) or 1.0)
    return Window(low - margin if reference is None else max(low - margin, -1.0), high + margin)


def pad_rate_window(low: float, high: float) -> Window:
    """Add a margin to the rates [low, high], within [0, 1]."""
    if high < 1e-280:  # below the resolution of an axis
        return Window(0.0, 1.0)
    width = max(high - low, _MIN_RELATIVE_WIDTH * high / _MARGIN)
    return Window(
        0.0 if low < _SNAP_DISTANCE * width else low - _MARGIN * width,
        1.0 if 1.0 - high < _SNAP_DISTANCE * width else high + _MARGIN * width,
    )


def find_update_window(prior: Beta | Mixture, *updated: Beta | Mixture) -> Window:
    """Return a window for `updated`, which includes `prior` unless that is over 6 times as wide."""
    window = find_mass_window(updated)
    if find_mass_window([prior]).width > 6.0 * window.width:
        return window
    return find_mass_window([prior, *updated])


def sample_density(distribution: Any, window: Window, point_count: int = 200) -> Curve:
    """Evaluate the density at `point_count` points of `window`, and as many more on each narrow peak."""
    if isinstance(get_unit_reference(distribution), PredictiveDistribution):
        return _sample_pmf(distribution, window)
    if isinstance(distribution, EmpiricalDistribution):
        x, y = estimate_density(distribution.draws)
        return Curve(np.r_[x[0], x, x[-1]], np.r_[0.0, y, 0.0], float(y.max()))
    x = _build_sample_grid(distribution, window, point_count)
    if isinstance(distribution, Contrast):
        return _differentiate_cdf(distribution, x)
    y = distribution.pdf(x)
    is_far_from_pole = np.ones(len(x), bool)
    for pole in x[np.isinf(y)]:
        width = min(window.width, find_mass_window([distribution]).width)
        is_far_from_pole &= np.abs(x - pole) >= _POLE_DISTANCE * width
    peak = float(y[is_far_from_pole].max())
    if not 0 < peak < 1e305 or distribution.std() < _MIN_RELATIVE_WIDTH * distribution.mean():
        # The peak is narrower than the spacing of floats.
        return _differentiate_cdf(distribution, np.linspace(*window, point_count))
    return Curve(x, np.minimum(y, 100.0 * peak), peak)


def sample_cdf(distribution: Any, window: Window, point_count: int = 200) -> Curve:
    """Evaluate the cdf across `window`, as a step function if `distribution` is discrete."""
    if isinstance(get_unit_reference(distribution), PredictiveDistribution):
        edges = _compute_bar_edges(window)
        return _build_step_curve(edges, distribution.cdf(edges[1:]), 1.0)
    x = _build_sample_grid(distribution, window, point_count)
    return Curve(x, distribution.cdf(x), 1.0)


def compute_y_limit(curves: Sequence[Curve], window: Window) -> float:
    """Return the highest peak, capped at 3 times the highest peak that is not a narrow spike."""
    max_peak = max(curve.peak for curve in curves)
    broad_peaks = [curve.peak for curve in curves if 0 < curve.peak * window.width * _SPIKE_WIDTH < 2.5]
    if broad_peaks and max(broad_peaks) * window.width > 1:
        return min(max_peak, 3.0 * max(broad_peaks))
    return max_peak or 1.0


def _find_mass_limits(distribution: Any) -> tuple[float, float]:
    if isinstance(distribution, RateDistribution):
        return distribution.ppf(_TAIL_PROBABILITY), distribution.isf(_TAIL_PROBABILITY)
    quantiles = distribution.ppf([_TAIL_PROBABILITY, 0.25, 0.75, 1.0 - _TAIL_PROBABILITY])
    low, lower_quartile, upper_quartile, high = np.minimum(quantiles, MAX_AXIS_VALUE)
    iqr = upper_quartile - lower_quartile
    if isinstance(get_unit_reference(distribution), PredictiveDistribution):
        return low, min(high, upper_quartile + _MAX_TAIL_IQRS * max(iqr, 3.0))
    if isinstance(distribution, EmpiricalDistribution):
        tail_length = _MAX_TAIL_IQRS * iqr or np.inf
        return max(low, lower_quartile - tail_length), min(high, upper_quartile + tail_length)
    return low, min(high, upper_quartile + _MAX_TAIL_IQRS * iqr) if distribution.relative else high


def _build_sample_grid(
    distribution: RateDistribution | Contrast, window: Window, point_count: int
) -> FloatArray:
    grids, components = [np.linspace(*window, point_count)], [distribution]
    if isinstance(distribution, Mixture):
        components = list(
            distribution.components[np.argsort(-distribution.weights)[:_MAX_REFINED_COMPONENTS]]
        )
    for component in components:
        low, high = _find_mass_limits(component)
        if high - low < 0.4 * window.width:
            grids.append(np.linspace(1.3 * low - 0.3 * high, 1.3 * high - 0.3 * low, point_count))
    if isinstance(distribution, RateDistribution):  # a density can have unbounded slope at 0 and 1
        offsets = window.width * np.geomspace(1e-5, 0.03, 24)
        grids += [offsets, 1.0 - offsets]
    x = np.unique(np.concatenate(grids))
    return x[(x >= window.low) & (x <= window.high)]


def _differentiate_cdf(distribution: Distribution, x: FloatArray) -> Curve:
    """Estimate the density by central differences, which stay stable where two points nearly coincide."""
    cdf, indices = distribution.cdf(x), np.arange(len(x))
    left, right = np.maximum(indices - 1, 0), np.minimum(indices + 1, len(x) - 1)
    y = np.maximum(cdf[right] - cdf[left], 0.0) / (x[right] - x[left])
    return Curve(x, y, float(y.max()))


def _compute_bar_edges(window: Window) -> FloatArray:
    """Return integer edges. Bar i covers the counts in (edges[i], edges[i + 1]]."""
    width = max(window.width, 1.0)
    step = np.ceil(width / _MAX_BAR_COUNT)
    return np.floor(window.low) + step * np.arange(np.ceil(width / step) + 1)


def _sample_pmf(distribution: PredictiveDistribution, window: Window) -> Curve:
    edges = _compute_bar_edges(window)
    step = edges[1] - edges[0]
    heights = distribution.pmf(edges[1:]) if step == 1 else np.diff(distribution.cdf(edges)).clip(0.0) / step
    return _build_step_curve(edges, heights, float(heights.max()))


def _build_step_curve(edges: FloatArray, heights: FloatArray, peak: float) -> Curve:
    return Curve(np.repeat(edges + 0.5, 2)[1:-1], np.repeat(heights, 2), peak)
