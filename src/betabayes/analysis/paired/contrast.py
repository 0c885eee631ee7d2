"""The posterior of a difference or lift between two arms that share their items.

An item is a point (control rate, arm rate). The population shares of the points are Dirichlet, with
a count of 1 per item and a prior count of 1/2 at each corner of the unit square. For 0/1 outcomes this is the
Dirichlet model of the 2 x 2 table, and each arm's rate has the prior Beta(1, 1).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.paired.gamma_sum import integrate_upper_tail
from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.factorize import factorize_values
from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import FloatArray, Values, as_probability
from betabayes.distributions.contrast import Contrast

CORNER_PRIOR = 0.5
_CORNERS = np.array([[1.0, 1.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]])
_MAX_RATIO = 1e300
_LOG_RESIDUAL_TOLERANCE = 1e-9  # Newton's last step, which is applied, leaves about the square of this


class ItemRates(NamedTuple):
    """An arm's observed rate on each item, as `distinct[codes]`."""

    distinct: FloatArray
    codes: Values


@dataclass(frozen=True, eq=False)
class DirichletMean:
    """The mean of `values` under weights that are Dirichlet(`shapes`), along the last axis."""

    values: FloatArray
    shapes: FloatArray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    def mean(self) -> Values:
        return unwrap_scalar((self.shapes * self.values).sum(-1) / self.shapes.sum(-1))

    def std(self) -> Values:
        total, deviations = self.shapes.sum(-1), self.values - np.expand_dims(self.mean(), -1)
        return np.sqrt((self.shapes * deviations**2).sum(-1) / (total * (total + 1.0)))


@dataclass(frozen=True, eq=False)
class PairedContrast(Contrast[Any]):
    """A `Contrast` of two `DirichletMean`s with the same weights."""

    control: Any
    arm: Any

    def mean(self) -> Values:
        """Return the mean, which is finite for a lift only if the control succeeds on some item."""
        if not self.relative:
            return self.arm.mean() - self.control.mean()
        # E[U / V] is the integral of E[U exp(-t V)] over t > 0, here by the trapezoidal rule in log(t).
        shapes, values = self.control.shapes, self.control.values
        mean_ratio, step = np.zeros(self.shape), 0.2
        for scaled_t in np.exp(np.arange(-40.0, 80.0, step)):
            t = scaled_t / (shapes * values).sum(-1, keepdims=True)
            transform = np.exp(-(shapes * np.log1p(t * values)).sum(-1))
            mean_ratio += step * transform * (t * shapes * self.arm.values / (1.0 + t * values)).sum(-1)
        return unwrap_scalar(np.where((shapes * (values > 0)).sum(-1) > 1, mean_ratio - 1.0, np.inf))

    def __repr__(self) -> str:
        return f"<paired {'lift' if self.relative else 'difference'} of shape {self.shape}>"

    def _flatten(self, base: Any, other: Any, argument: Values) -> tuple[tuple[int, ...], _Rows, Values]:
        shape, term_count = np.broadcast_shapes(self.shape, np.shape(argument)), base.values.shape[-1]
        base_values, other_values, shapes = (
            broadcast_and_flatten(array, shape, term_count)
            for array in (base.values, other.values, base.shapes)
        )
        if self.relative:
            rows = _Rows(other_values, base_values, shapes)
        else:
            rows = _Rows(other_values - base_values, (shapes > 0).astype(float), shapes)
        return shape, rows, broadcast_and_flatten(argument, shape)

    def _compute_shift_cdf(self, base: Any, other: Any, shift: Values) -> Values:
        shape, rows, shifts = self._flatten(base, other, shift)
        with np.errstate(over="ignore"):
            x = np.clip(np.exp(shifts) if self.relative else shifts, -_MAX_RATIO, _MAX_RATIO)
        lower_tail = rows.compute_tails(x)[0]
        return unwrap_scalar(np.where(np.isnan(x), np.nan, lower_tail).reshape(shape))

    def _compute_shift_quantile(self, base: Any, other: Any, p: ArrayLike) -> Values:
        shape, rows, levels = self._flatten(base, other, as_probability("p", self._as_argument("p", p)))
        low, high = (0.0, np.inf) if self.relative else rows.get_bounds()
        quantiles = np.select([levels == 0, levels == 1], [low, high], np.nan)
        is_interior = (levels > 0) & (levels < 1)
        quantiles[is_interior] = rows.select(is_interior).find_quantiles(levels[is_interior], self.relative)
        with np.errstate(divide="ignore"):
            return (np.log(quantiles) if self.relative else quantiles).reshape(shape)


class _Rows(NamedTuple):
    """In each row, the variable sum(`numerators` G) / sum(`denominators` G), with G ~ Gamma(`shapes`)."""

    numerators: FloatArray
    denominators: FloatArray
    shapes: FloatArray

    def select(self, rows: Values) -> _Rows:
        return _Rows(*(array[rows] for array in self))

    def get_bounds(self) -> tuple[FloatArray, FloatArray]:
        return self.numerators.min(1), self.numerators.max(1)

    def compute_tails(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the cdf, sf and pdf at `x`. Only the tail that excludes the mean is integrated."""
        weights = self.numerators - x[:, None] * self.denominators
        with np.errstate(over="ignore"):
            is_lower = (self.shapes * weights).sum(1) > 0
        sign = np.where(is_lower, -1.0, 1.0)[:, None]
        tail, density = integrate_upper_tail(sign * weights, self.shapes, self.denominators)
        return np.where(is_lower, tail, 1.0 - tail), np.where(is_lower, 1.0 - tail, tail), density

    def find_quantiles(self, levels: FloatArray, is_ratio: bool) -> FloatArray:
        """Apply Newton's method to the log of the smaller tail, from the normal approximation."""
        offset, high = (0.0, _MAX_RATIO) if is_ratio else (1.0, 2.0)  # the search needs x >= 0
        last_steps = np.zeros(len(levels))

        def probe(x: Values, rows: Values) -> tuple[Values, Values]:
            cdf, sf, density = self.select(rows).compute_tails(x - offset)
            is_lower = levels[rows] <= 0.5
            residual = np.where(is_lower, np.log(cdf / levels[rows]), np.log((1.0 - levels[rows]) / sf))
            step = -residual * np.where(is_lower, cdf, sf) / density
            is_converged = np.abs(residual) < _LOG_RESIDUAL_TOLERANCE
            last_steps[rows] = np.where(is_converged & np.isfinite(step), step, 0.0)
            return residual >= 0, np.where(is_converged, 0.0, np.where(step == 0, np.nan, step))

        total = (self.shapes * self.denominators).sum(1)
        center = (self.shapes * self.numerators).sum(1) / total
        deviations = self.numerators - center[:, None] * self.denominators
        spread = np.sqrt((self.shapes * deviations**2).sum(1)) / total
        spread *= [NormalDist().inv_cdf(level) for level in levels.tolist()]
        start = center * np.exp(np.clip(spread / center, -5, 5)) if is_ratio else center + spread
        start = np.clip(start + offset, 1e-9, high * (1.0 - 1e-9))
        return search_bracket(probe, 0.0, high, start) - offset + last_steps


def build_contrast(
    pairs: Sequence[tuple[ItemRates, ItemRates]], relative: bool, shape: tuple[int, ...]
) -> PairedContrast:
    """Return the contrasts of (control, arm) `pairs`, as an array of `shape`."""
    return _stack_supports([_count_points(control, arm, relative) for control, arm in pairs], relative, shape)


def build_marginals(arms: Sequence[ItemRates]) -> PairedContrast:
    """Return the posterior of each arm's rate, as its difference from the constant 0."""
    supports = []
    for distinct, codes in arms:
        values = np.append(distinct, _CORNERS[0])
        shapes = np.append(np.bincount(codes, minlength=len(distinct)), [CORNER_PRIOR] * 4)
        supports.append(np.array([0.0 * values, values, shapes]))
    return _stack_supports(supports, False, (len(arms),))


def _stack_supports(supports: Sequence[FloatArray], relative: bool, shape: tuple[int, ...]) -> PairedContrast:
    # A term with shape 0 and values 0 pads the shorter supports.
    padded = np.zeros((3, len(supports), max(support.shape[1] for support in supports)))
    for index, support in enumerate(supports):
        padded[:, index, : support.shape[1]] = support
    control_values, arm_values, shapes = padded.reshape(3, *shape, -1)
    return PairedContrast(DirichletMean(control_values, shapes), DirichletMean(arm_values, shapes), relative)


def _count_points(control: ItemRates, arm: ItemRates, relative: bool) -> FloatArray:
    """Return the control's value, the arm's value and the Dirichlet shape of each distinct point."""
    width = len(arm.distinct)
    # The narrowest dtype that holds every pair of codes makes the passes over the items short.
    dtype = np.min_scalar_type(len(control.distinct) * width)
    distinct, codes = factorize_values(control.codes.astype(dtype) * width + arm.codes.astype(dtype))
    observed = np.array([control.distinct[distinct // width], arm.distinct[distinct % width]])
    control_values, arm_values = np.hstack([observed, _CORNERS])
    shapes = np.append(np.bincount(codes), [CORNER_PRIOR] * 4)
    if not relative:  # Merge the points with the same difference, up to rounding error.
        control_values, arm_values = 0.0 * control_values, np.round(arm_values - control_values, 15)
    points, codes = np.unique(control_values + 1j * arm_values, return_inverse=True)
    return np.array([points.real, points.imag, np.bincount(codes, shapes)])


def compute_expected_losses(difference: PairedContrast) -> FloatArray:
    """Return E[max(d, 0)] and E[max(-d, 0)] of a scalar difference d."""
    values, shapes, mean = difference.arm.values[None], difference.arm.shapes[None], difference.mean()
    # The total of the gammas is independent of their shares, and the corners make max(|values|) 1.
    smaller = integrate_upper_tail(-values if mean > 0 else values, shapes, values, 2)[0, 0] / shapes.sum()
    return smaller + np.maximum([mean, -mean], 0.0)
