"""Conversion of a log odds ratio theta to a difference or a lift, at the observed control rates."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray, Values

_MAX_THETA = 700.0
_MIN_CONTROL_TRIALS = 10  # With n trials, the observed p (1 - p) is too small by a fraction 1 / n.


def compute_differences(theta: Values, rates: Values) -> FloatArray:
    """Return the change in `rates`, which are strictly between 0 and 1, when their log odds rise by theta."""
    theta = np.clip(theta, -_MAX_THETA, _MAX_THETA)
    return np.asarray(rates * (1.0 - rates) * np.expm1(theta) / (1.0 - rates + rates * np.exp(theta)))


def avoid_boundary(rates: Values, trials: Values) -> FloatArray:
    """Replace rates of 0 and 1, which no odds ratio changes, by adding half a success and half a failure."""
    return np.where((rates > 0) & (rates < 1), rates, (rates * trials + 0.5) / (trials + 1.0))


def compute_rate_bounds(rates: Values, trials: Values, tail_probability: float) -> FloatArray:
    """Return Wilson's lower and upper bounds, stacked, for `rates` strictly between 0 and 1."""
    weight = NormalDist().inv_cdf(tail_probability) ** 2 / np.maximum(trials, 1.0)
    radius = np.sqrt(weight * (rates * (1.0 - rates) + 0.25 * weight))
    bounds = np.array([rates + 0.5 * weight - radius, rates + 0.5 * weight + radius]) / (1.0 + weight)
    return np.clip(bounds, 1e-300, 1.0 - 1e-16)


class Baseline(NamedTuple):
    """The control's rate in each stratum that has both arms, the strata's weights, and its total trials."""

    rates: FloatArray
    weights: FloatArray
    trials: float

    @classmethod
    def from_cells(cls, cells: FloatArray) -> Baseline:
        """Weight each stratum by its trials. One with few control trials takes the mean rate of all."""
        cells = cells[:, cells[:2].any(0) & cells[2:].any(0)]
        if not cells.size:
            return cls(np.array([0.5]), np.ones(1), 0.0)
        trials, weights = cells[2:].sum(0), cells.sum(0) / cells.sum()
        rates = cells[2] / trials
        rates = np.where(trials < _MIN_CONTROL_TRIALS, min(weights @ rates, 1.0), rates)
        if not (rates * (1.0 - rates)).any():
            rates = avoid_boundary(rates, trials.sum())
        return cls(rates, weights, trials.sum())

    @property
    def mean_rate(self) -> float:
        return float(self.weights @ self.rates)

    def convert_effects(self, theta: FloatArray, relative: bool) -> FloatArray:
        """Return the difference, or the lift if `relative`, at each element of 1-D `theta`."""
        is_interior = (self.rates > 0) & (self.rates < 1)
        rates, weights = self.rates[is_interior], self.weights[is_interior]
        differences = np.array([weights @ compute_differences(value, rates) for value in theta])
        return differences / (self.mean_rate if relative else 1.0)

    def invert_effects(self, effects: FloatArray, relative: bool) -> FloatArray:
        """Invert `convert_effects`. An effect that no theta reaches gives an infinity."""
        limit, targets = np.full(len(effects), _MAX_THETA), np.clip(np.nan_to_num(effects), -1e300, 1e300)
        roots = find_roots(
            lambda theta: self.convert_effects(theta, relative) - targets, -limit, limit, 1e-13
        )
        return np.where(
            np.isnan(effects), np.nan, np.where(np.isnan(roots), np.copysign(np.inf, effects), roots)
        )

    def build_extremes(self, tail_probability: float) -> list[Baseline]:
        """Return the baselines whose odds are scaled to the lower and the upper bound of `mean_rate`."""
        mean, extremes = self.mean_rate, []
        for bound in compute_rate_bounds(mean, self.trials, tail_probability):
            scaled = self.rates * bound * (1.0 - mean)
            extremes.append(
                self._replace(rates=scaled / (scaled + (1.0 - self.rates) * mean * (1.0 - bound)))
            )
        return extremes
