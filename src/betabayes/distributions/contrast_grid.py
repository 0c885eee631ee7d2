"""Central quantiles of a contrast of two mixtures, in time linear in their numbers of components.

At a given shift, both rates are mapped to the logit u of their position in the interval where they overlap
(as in kernels/comparison/contrast_cdf.py), and both densities are sampled on one uniform grid in u. The
Fourier series of sign(u_base - u_other) then gives the probability with an absolute error of about 1e-14.
"""

import math
from typing import NamedTuple

import numpy as np

from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import Arm, ArmComponents
from betabayes.kernels.comparison.contrast_cdf import DIFFERENCE, LOG_ODDS_RATIO, LOG_RATIO
from betabayes.kernels.comparison.logit_density import compute_log_density_drop

_MIN_TAIL_PROBABILITY = 1e-5  # keeps the relative error of a tail probability below 1e-9
_LOG_TRUNCATION = 36.0  # mass below e^-36 is ignored
_MAX_QUANTILES = 100  # above this, the compiled kernel on pairs of components is faster
_MAX_CELLS = 10**6  # nodes times components
_MAX_SHAPE = 1e10  # above this, the rounding of a node is significant relative to the density's width
_MAX_LOGIT = 250.0


class _GridTooLargeError(Exception):
    pass


class _LogitMixture(NamedTuple):
    """Components as columns, with the range of logits that holds the mass and the largest accurate step."""

    alpha: FloatArray
    beta: FloatArray
    peak: FloatArray
    low: float
    high: float
    step: float

    def compute_density(self, logits: FloatArray) -> FloatArray:
        log_density_drop = compute_log_density_drop(
            self.alpha, self.beta, logits - np.log(self.alpha / self.beta)
        )
        return np.asarray((self.peak * np.exp(-log_density_drop)).sum(0))


def find_grid_quantiles(base: Arm, other: Arm, p: Values, kind: float) -> FloatArray | None:
    """Return the `p` quantiles of the shift of `other` from `base`, or None where this method is unsuited."""
    shape = np.broadcast_shapes(base.shape, other.shape, np.shape(p))
    if math.prod(shape) > _MAX_QUANTILES or not np.all(np.minimum(p, 1.0 - p) >= _MIN_TAIL_PROBABILITY):
        return None
    quantiles, levels = np.empty(shape), np.broadcast_to(p, shape)
    first, second = (
        [np.broadcast_to(values, (*shape, values.shape[-1])) for values in ArmComponents.from_arm(arm)]
        for arm in (base, other)
    )
    for index in np.ndindex(shape):
        components = (np.array([values[index] for values in arm]) for arm in (first, second))
        if (
            quantile := _find_quantile(next(components), next(components), float(levels[index]), kind)
        ) is None:
            return None
        quantiles[index] = quantile
    return quantiles


def _find_quantile(base: FloatArray, other: FloatArray, p: float, kind: float) -> float | None:
    """`base` and `other` have alpha, beta and weight as rows. Return None if no grid suffices."""
    try:
        with np.errstate(all="ignore"):
            first, second = _build_logit_mixture(base), _build_logit_mixture(other)
            low = _rescale_logit(second.low, kind) - _rescale_logit(first.high, kind)
            high = _rescale_logit(second.high, kind) - _rescale_logit(first.low, kind)

            def compute_residual(shift: FloatArray) -> FloatArray:
                return np.array([_compute_cdf(first, second, shift.item(), kind) - p])

            root = find_roots(compute_residual, np.array([low]), np.array([high]), 1e-15 * (high - low))
            # The search can end at a cusp, where a small error in the shift is a large one in probability.
            return (
                root.item() if abs(compute_residual(root).item()) < 1e-10 * min(p, 1.0 - p) + 1e-14 else None
            )
    except _GridTooLargeError:
        return None


def _build_logit_mixture(components: FloatArray) -> _LogitMixture:
    a, b, weight = components[:, components[2] > math.exp(-_LOG_TRUNCATION), None]
    # The log density is concave, so it stays below its secant through the mode and `secant_offset`.
    mode, secant_offset = np.log(a / b), 9.0 * np.sqrt(1.0 / a + 1.0 / b)
    left, right = (
        secant_offset
        * np.maximum(1.0, _LOG_TRUNCATION / compute_log_density_drop(a, b, side * secant_offset))
        for side in (-1.0, 1.0)
    )
    low, high = float((mode - left).min()), float((mode + right).max())
    if not max(-low, high) < _MAX_LOGIT or np.minimum(a, b).max() > _MAX_SHAPE:
        raise _GridTooLargeError
    steps = 0.45 / np.sqrt(a * b / (a + b) + 3.0)
    # Each component is normalized by the trapezoid rule on its own grid, which avoids log-gamma cancellation.
    node_count = int(((left + right) / steps).max()) + 2
    spacing = (left + right) / node_count
    mass = spacing * np.exp(-compute_log_density_drop(a, b, spacing * np.arange(node_count) - left))
    return _LogitMixture(a, b, weight / weight.sum() / mass.sum(1, keepdims=True), low, high, steps.min())


def _compute_rate(logit: float) -> float:
    return 1.0 / (1.0 + math.exp(-logit))


def _rescale_logit(logit: float, kind: float) -> float:
    """Return the rate with this `logit` on the scale on which the contrast is a difference."""
    if kind == LOG_ODDS_RATIO:
        return logit
    return -math.log1p(math.exp(-logit)) if kind == LOG_RATIO else _compute_rate(logit)


def _get_margins(shift: float, kind: float) -> list[tuple[float, float, float]]:
    """Return (low margin, span, high margin) of the overlap, for the base arm and the other arm."""
    if kind == DIFFERENCE:
        lower, upper = (0.0, 1.0 - abs(shift), abs(shift)), (abs(shift), 1.0 - abs(shift), 0.0)
    elif kind == LOG_RATIO:
        lower, upper = (0.0, math.exp(-abs(shift)), -math.expm1(-abs(shift))), (0.0, 1.0, 0.0)
    else:
        lower = upper = (0.0, 1.0, 0.0)
    return [lower, upper] if shift > 0 else [upper, lower]


def _compute_cdf(base: _LogitMixture, other: _LogitMixture, shift: float, kind: float) -> float:
    base_margins, other_margins = _get_margins(shift, kind)
    arms = [(base, base_margins, 0.0), (other, other_margins, shift if kind == LOG_ODDS_RATIO else 0.0)]
    bounds = []
    for mixture, (low_margin, span, high_margin), offset in arms:
        for logit in (mixture.low, mixture.high):
            # Beyond a margin the density in u decays as e^-|u|, so the bound is clipped there.
            floor = span * math.exp(-_LOG_TRUNCATION) * mixture.step
            below, above = _compute_rate(logit) - low_margin, _compute_rate(-logit) - high_margin
            below = max(below, floor * low_margin, 1e-300)
            above = max(above, floor * high_margin, 1e-300)
            bounds.append(math.log(below) - math.log(above) - offset)
    step = min(base.step, other.step)
    node_count = int((max(bounds) - min(bounds)) / step) + 2
    if node_count * (len(base.peak) + len(other.peak)) > _MAX_CELLS:
        raise _GridTooLargeError
    nodes, spectra = min(bounds) + step * np.arange(node_count), []
    for mixture, (low_margin, span, high_margin), offset in arms:
        v, w = 1.0 / (1.0 + np.exp(-nodes - offset)), 1.0 / (1.0 + np.exp(nodes + offset))
        x, y = low_margin + span * v, high_margin + span * w
        density = np.nan_to_num(mixture.compute_density(np.log(x) - np.log(y)) * (span * v / x) * (w / y))
        spectra.append(np.fft.rfft(step * density, 2 << node_count.bit_length()))
    product = spectra[0].conj() * spectra[1]
    overlap_mass, odd_terms = product[0].real, product[1::2].imag
    exceedance = 0.5 * overlap_mass + 2.0 / math.pi * np.sum(odd_terms / np.arange(1, len(product), 2))
    return float(exceedance + (1.0 - overlap_mass if shift > 0 else 0.0))
