"""A smooth density on the real line, stored as piecewise Chebyshev series of its logarithm."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebval, chebvander
from numpy.polynomial.legendre import leggauss

from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray

type LogDensity = Callable[[FloatArray], FloatArray]

_NODE_COUNT = 16
_NODES = chebpts1(_NODE_COUNT)
_FIT_MATRIX = np.linalg.inv(chebvander(_NODES, _NODE_COUNT - 1)).T
_SEARCH_MATRIX = chebvander(np.linspace(-1.0, 1.0, 65), _NODE_COUNT - 1).T
_GAUSS_NODES, _GAUSS_WEIGHTS = leggauss(_NODE_COUNT)

_LOG_CUTOFF = 38.0  # the table ends where the log density is this far below its maximum
_MAX_POINT = 250.0
_TOLERANCE = 3e-9  # for the last coefficients of a series at the mode
_MAX_NOISE = 1e-3  # a smaller error that bisection does not reduce is rounding error of the log density
_MAX_ROUNDS = 60
_MAX_PANEL_COUNT = 2000
_MAX_CELL_WIDTH, _MAX_CELL_LOG_RANGE = 4.0, 9.0  # within these, the Gauss rule is accurate to 1e-14


class _Series(NamedTuple):
    """A Chebyshev series on each panel between `edges`, with one row of `coefficients` per panel."""

    edges: FloatArray
    coefficients: FloatArray

    def evaluate(self, points: FloatArray) -> FloatArray:
        panels = np.searchsorted(self.edges[1:-1], points)
        low, high = self.edges[panels], self.edges[panels + 1]
        scaled = ((points - low) - (high - points)) / (high - low)
        return np.asarray(chebval(scaled, self.coefficients.T[:, panels], tensor=False), float)


def build_gauss_rule(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the Gauss-Legendre nodes and weights of each interval, along a new last axis."""
    radius = 0.5 * (high - low)[..., None]
    return low[..., None] + radius * (1.0 + _GAUSS_NODES), radius * _GAUSS_WEIGHTS


class DensityTable:
    """A normalized density. `edges` bound cells on which a Gauss rule is exact; the tails are exponential."""

    def __init__(self, series: _Series, edges: FloatArray) -> None:
        self.edges = edges
        nodes, weights = build_gauss_rule(edges[:-1], edges[1:])
        masses = weights * np.exp(series.evaluate(nodes))
        ends, inner_points = edges[[0, -1]], nodes[[0, -1], [2, -3]]
        end_values = series.evaluate(ends)
        slopes = (series.evaluate(inner_points) - end_values) / np.abs(inner_points - ends)
        self.tail_slopes = np.maximum(slopes, 1e-3)
        lower_mass, upper_mass = np.exp(end_values) / self.tail_slopes
        cumulative = np.cumsum([lower_mass, *masses.sum(1)])
        total = cumulative[-1] + upper_mass
        self._cumulative = cumulative / total
        self._series = _Series(series.edges, series.coefficients - np.log(total) * np.eye(1, _NODE_COUNT))
        # A quadrature rule for expectations, with each tail's mass at its end of the table.
        self.nodes = np.concatenate([ends[:1], nodes.ravel(), ends[1:]])
        self.weights = np.concatenate([[lower_mass], masses.ravel(), [upper_mass]]) / total

    @cached_property
    def mirror(self) -> DensityTable:
        """The density of the negated variable, whose lower tail is this one's upper tail."""
        edges, coefficients = self._series
        signs = (-1.0) ** np.arange(_NODE_COUNT)
        return DensityTable(_Series(-edges[::-1], coefficients[::-1] * signs), -self.edges[::-1])

    def compute_log_density(self, points: FloatArray) -> FloatArray:
        low, high = self.edges[[0, -1]]
        decay = self.tail_slopes[0] * np.maximum(low - points, 0.0)
        decay += self.tail_slopes[1] * np.maximum(points - high, 0.0)
        return self._series.evaluate(np.clip(points, low, high)) - decay

    def compute_log_cdf(self, points: FloatArray) -> FloatArray:
        """Return log P(variable <= points), with small relative error in the lower tail."""
        low, high = self.edges[[0, -1]]
        clipped = np.clip(points, low, high)
        cells = np.searchsorted(self.edges[1:-1], clipped)
        nodes, weights = build_gauss_rule(self.edges[cells], clipped)
        cdf = self._cumulative[cells] + (weights * np.exp(self._series.evaluate(nodes))).sum(-1)
        upper_mass = self.weights[-1] * np.exp(-self.tail_slopes[1] * np.maximum(points - high, 0.0))
        log_cdf = np.log(np.where(points > high, 1.0 - upper_mass, np.minimum(cdf, 1.0)))
        return log_cdf - self.tail_slopes[0] * np.maximum(low - points, 0.0)

    def find_quantiles(self, log_probabilities: FloatArray) -> FloatArray:
        """Invert `compute_log_cdf` for a flat array of probabilities of at most 1/2."""
        log_cumulative = np.log(self._cumulative)
        targets = np.maximum(log_probabilities, log_cumulative[0])
        cells = np.searchsorted(log_cumulative[1:-1], targets)
        low, high = self.edges[cells], self.edges[cells + 1]
        tolerance = 1e-14 * float(np.diff(self.edges).min()) + 2e-16 * float(np.abs(high).max(initial=0.0))
        roots = find_roots(lambda points: self.compute_log_cdf(points) - targets, low, high, tolerance)
        # Rounding can put a target just outside its cell, whose nearer edge is then the root.
        nearer_edges = np.where(
            targets - log_cumulative[cells] < log_cumulative[cells + 1] - targets, low, high
        )
        tail_offsets = (log_probabilities - targets) / self.tail_slopes[0]
        return np.where(np.isnan(roots), nearer_edges, roots) + tail_offsets


def tabulate_density(log_density: LogDensity, initial_edges: FloatArray) -> DensityTable:
    """Tabulate an unnormalized `log_density`, starting from panels that enclose every mode."""
    series = _fit_series(log_density, np.unique(np.clip(initial_edges, -_MAX_POINT, _MAX_POINT)))
    edges = series.edges
    for _ in range(_MAX_ROUNDS):
        values = series.evaluate(build_gauss_rule(edges[:-1], edges[1:])[0])
        peak = values.max()
        # A cell's bound allows for a maximum between its nodes.
        is_significant = values.max(1) + 0.05 * np.ptp(values, axis=1) > peak - _LOG_CUTOFF
        first, last = np.flatnonzero(is_significant)[[0, -1]]
        is_coarse = (np.ptp(values, axis=1) > _MAX_CELL_LOG_RANGE) | (np.diff(edges) > _MAX_CELL_WIDTH)
        midpoints = (0.5 * (edges[:-1] + edges[1:]))[is_significant & is_coarse]
        edges = np.sort(np.concatenate([edges[first : last + 2], midpoints]))
        if not midpoints.size:
            break
    return DensityTable(_Series(series.edges, series.coefficients - peak * np.eye(1, _NODE_COUNT)), edges)


def _fit_series(log_density: LogDensity, edges: FloatArray) -> _Series:
    """Bisect panels until their series converge, and add panels until both tails are negligible."""
    # A pending panel is (low, high, the error of the panel that it was split from).
    pending = np.column_stack([edges[:-1], edges[1:], np.full(len(edges) - 1, np.inf)])
    panels, coefficients = np.empty((0, 3)), np.empty((0, _NODE_COUNT))
    for _ in range(_MAX_ROUNDS):
        points = pending[:, :1] + 0.5 * (pending[:, 1:2] - pending[:, :1]) * (1.0 + _NODES)
        values = log_density(points.ravel()).reshape(points.shape)
        panels, coefficients = np.vstack([panels, pending]), np.vstack([coefficients, values @ _FIT_MATRIX])
        order = np.argsort(panels[:, 0])
        panels, coefficients = panels[order], coefficients[order]
        low, high, parent_errors = panels.T
        samples, errors = coefficients @ _SEARCH_MATRIX, np.abs(coefficients[:, -2:]).sum(1)
        peak = (samples.max(1) - 4.0 * errors).max()
        log_density_drops = np.maximum(peak - samples.max(1) - 4.0 * errors, 0.0)
        is_converged = errors < _TOLERANCE * np.exp(np.minimum(log_density_drops / 3.0, 11.0))
        is_noise = (errors < _MAX_NOISE) & (errors > 0.25 * parent_errors)
        is_split = ~(is_converged | is_noise | (log_density_drops > _LOG_CUTOFF))
        middle = 0.5 * (low + high)
        new_panels = [np.column_stack([*ends, errors])[is_split] for ends in ((low, middle), (middle, high))]
        width = 0.7 * (high[-1] - low[0])
        if samples[0, 0] > peak - _LOG_CUTOFF and low[0] > -_MAX_POINT:
            new_panels.append(np.array([[max(low[0] - width, -_MAX_POINT), low[0], np.inf]]))
        if samples[-1, -1] > peak - _LOG_CUTOFF and high[-1] < _MAX_POINT:
            new_panels.append(np.array([[high[-1], min(high[-1] + width, _MAX_POINT), np.inf]]))
        pending = np.vstack(new_panels)
        if not pending.size:
            return _Series(np.append(low, high[-1]), coefficients)
        panels, coefficients = panels[~is_split], coefficients[~is_split]
        if len(panels) + len(pending) > _MAX_PANEL_COUNT:
            break
    raise ValueError("the posterior density did not converge for these counts")
