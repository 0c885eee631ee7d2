"""Raw moments of a Beta distribution, and expected values of arbitrary functions."""

import math
import sys
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import Values
from betabayes.kernels import predictive_ufuncs, ufuncs

type Function = Callable[[Any], Any]

_MAX_PRODUCT_ORDER = 32
_QUAD_OPTIONS = ("epsabs", "epsrel", "limit", "points", "complex_func")
_WARNING_TOLERANCE = 1e-6
_MIN_LOG_DENSITY = -740.0
_MAX_EXPONENT = 700.0
_MIN_RATE, _MAX_RATE = sys.float_info.min, 1 - 2.0**-53
# Exactly representable rates near each endpoint, equally spaced in the logit.
_ENDPOINT_RATES = {-1: (2.0**-1002, 2.0**-1012, _MIN_RATE), 1: (1 - 2.0**-33, 1 - 2.0**-43, _MAX_RATE)}


def compute_raw_moment(a: Values, b: Values, order: Values) -> Values:
    """Return E[X^order], the product of (a + j) / (a + b + j) for j from 0 to order - 1."""
    moment = 0.0 * (a + b + order) + 1.0
    for j in range(int(np.max(np.minimum(order, _MAX_PRODUCT_ORDER), initial=0))):
        moment = np.where(j < order, moment * ((a + j) / (a + b + j)), moment)
    if np.any(is_large := order > _MAX_PRODUCT_ORDER):  # E[X^n] is the probability of n successes in n trials
        log_moment = predictive_ufuncs.compute_beta_binomial_logpmf(a, b, order, 0.0)
        moment = np.where(is_large, np.exp(log_moment), moment)
    return unwrap_scalar(moment)


def compute_expectations(
    function: Function | None,
    a: Values,
    b: Values,
    low: Values,
    high: Values,
    conditional: bool,
    options: dict[str, Any],
) -> Values:
    """Integrate `function` times the density from `low` to `high`, for each broadcast element."""
    if function is not None and not callable(function):
        raise ValueError(f"func must be a function of one float, not {function!r:.60}")
    if unknown := sorted(options.keys() - _QUAD_OPTIONS):
        raise ValueError(f"expect supports the options {', '.join(_QUAD_OPTIONS)}, not {', '.join(unknown)}")

    def compute_element(a: float, b: float, start: float, end: float) -> Any:
        if math.isnan(start) or math.isnan(end):
            return math.nan
        if start == end:
            return math.nan if conditional else 0.0
        low, high = sorted((start, end))
        if function is None and (low, high) == (0, 1) and start < end:
            return a / (a + b)
        mean = _compute_conditional_mean(function or (lambda x: x), a, b, low, high, options)
        if conditional:
            return mean
        return mean * math.copysign(ufuncs.compute_interval_probability(a, b, low, high), end - start)

    elements = np.broadcast(a, b, np.clip(low, 0.0, 1.0), np.clip(high, 0.0, 1.0))
    with np.errstate(all="ignore"):
        results = np.reshape([compute_element(*map(float, element)) for element in elements], elements.shape)
    return results if results.ndim else results.item()


class _LogitDensity(NamedTuple):
    """The unnormalized density of the offset logit(X) - logit(`rate`), which is 1 at offset 0.

    Offsets resolve distributions that are narrower than the spacing of floats near `rate`.
    """

    a: float
    b: float
    rate: float
    complement: float
    slope: float  # of the log density, at offset 0

    @classmethod
    def from_interval(cls, a: float, b: float, low: float, high: float) -> "_LogitDensity":
        """Place offset 0 at the maximum of the density between `low` and `high`."""
        mean, complement = a / (a + b), b / (a + b)
        rate, high_complement = max(low, _MIN_RATE), max(1 - high, _MIN_RATE)
        if mean < rate:
            return cls(a, b, rate, 1 - rate, a * (1 - rate) - b * rate)
        if mean > high or complement < high_complement:
            return cls(a, b, high, high_complement, a * high_complement - b * high)
        return cls(a, b, mean, complement, 0.0)

    def compute_log_density(self, offset: float) -> float:
        a, b, p, q, slope = self
        if abs(offset) < _MAX_EXPONENT:  # log(q e^(-p s) + p e^(q s)), from a sum of non-negative terms
            curvature = math.log1p(q * _compute_expm1mx(-p * offset) + p * _compute_expm1mx(q * offset))
            return slope * offset - (a + b) * curvature
        log_p, log_q = (math.log(p), math.log1p(-p)) if p < q else (math.log1p(-q), math.log(q))
        if offset < 0:
            return float(a * offset - (a + b) * np.logaddexp(log_q, log_p + offset))
        return float(-b * offset - (a + b) * np.logaddexp(log_p, log_q - offset))

    def to_offset(self, x: float) -> float:
        if not 0 < x < 1:
            return math.copysign(math.inf, x - 0.5)
        change = x - self.rate if self.rate < 0.5 else self.complement - (1 - x)
        if abs(change) < 0.5 * min(self.rate, self.complement):
            return math.log1p(change / self.rate) - math.log1p(-change / self.complement)
        return _compute_logit(x) - math.log(self.rate) + math.log(self.complement)

    def to_rate(self, offset: float) -> float:
        if abs(offset) < _MAX_EXPONENT:
            return self.rate / (self.rate + self.complement * math.exp(-offset))
        return float(np.exp(-np.logaddexp(0.0, self.to_offset(0.5) - offset)))

    def find_breakpoints(self, start: float, end: float) -> list[float]:
        """Return offsets that double from 0 out to `start` and `end`, or until the density underflows."""
        width = 1 / max(1.0, abs(self.slope), math.sqrt((self.a + self.b) * self.rate * self.complement))
        offsets = [0.0]
        for limit in (start, end):
            offset = math.copysign(width, limit)
            while abs(offset) < abs(limit) and self.compute_log_density(offset) > _MIN_LOG_DENSITY:
                offsets.append(offset)
                offset *= 2
            offsets.append(min(offset, limit, key=abs))
        return offsets


def _compute_conditional_mean(
    function: Function, a: float, b: float, low: float, high: float, options: dict[str, Any]
) -> Any:
    """Return E[function(X) | low < X < high], as a ratio of two integrals over the logit."""
    from scipy.integrate import quad

    density = _LogitDensity.from_interval(a, b, low, high)
    offsets = density.find_breakpoints(density.to_offset(low), density.to_offset(high))
    start, end, midpoint = min(offsets), max(offsets), density.to_offset(0.5)
    # `function` varies on the scale of the logit itself, however wide the density is.
    offsets += [midpoint + sign * (2.0**power - 1) for sign in (-1, 1) for power in range(10)]
    offsets += map(density.to_offset, () if options.get("points") is None else options["points"])
    points = sorted({offset for offset in offsets if start <= offset <= end})

    def integrate_over_offsets(integrand: Function, **settings: Any) -> tuple[Any, ...]:
        settings |= {"points": points, "limit": len(points) + settings.get("limit", 1000), "full_output": 1}
        return quad(integrand, start, end, **settings)[:2]

    total, _ = integrate_over_offsets(
        lambda s: math.exp(density.compute_log_density(s)), epsabs=0, epsrel=1e-13
    )

    def compute_weight(offset: float) -> float:
        return math.exp(density.compute_log_density(offset)) / total

    # Rates that round to 0 or 1 are clipped, unless `function` is logarithmic there and can be extrapolated.
    extrapolations, clipping_error = [], 0.0
    for sign, rates in _ENDPOINT_RATES.items():
        first, last = density.to_offset(rates[0]), density.to_offset(rates[-1])
        if start < last < end and (weight := compute_weight(last)):
            values = [1.0 * function(np.float64(rate)) for rate in rates]
            inner_change, outer_change = values[1] - values[0], values[2] - values[1]
            if abs(outer_change - inner_change) < 1e-6 * abs(outer_change) > 1e-12 * abs(values[2]):
                extrapolations.append(
                    (sign, first, last, values[2], (values[2] - values[0]) / (last - first))
                )
            else:
                clipping_error += abs(outer_change) * min(1.0, weight / (a if sign < 0 else b))

    def compute_integrand(offset: float) -> Any:
        if not (weight := compute_weight(offset)):
            return 0.0
        for sign, first, last, value, slope in extrapolations:
            if sign * (offset - first) > 0:
                return weight * (value + slope * (offset - last))
        return weight * function(np.float64(min(max(density.to_rate(offset), _MIN_RATE), _MAX_RATE)))

    magnitude = sum(abs(compute_integrand(0.5 * (s + t))) * (t - s) for s, t in pairwise(points))
    settings = {"epsabs": max(1e-14 * magnitude, math.ulp(0.0)), "epsrel": 1e-12} | options
    mean, error = integrate_over_offsets(compute_integrand, **settings)
    tolerance = max(_WARNING_TOLERANCE, settings["epsrel"]) * max(magnitude, abs(mean)) + settings["epsabs"]
    if not (error := abs(error) + clipping_error) <= tolerance:
        message = f"expect gives {mean:.6g} for Beta({a:g}, {b:g}), with an estimated error of {error:.2g}"
        warnings.warn(f"{message}; the integral of func may diverge", RuntimeWarning, stacklevel=5)
    return mean


def _compute_logit(x: float) -> float:
    return math.log(x) - math.log1p(-x)


def _compute_expm1mx(z: float) -> float:
    """Return exp(z) - 1 - z, by its Taylor series where the subtraction would cancel."""
    if abs(z) > 0.1:
        return math.expm1(z) - z
    series = 1.0
    for degree in range(12, 2, -1):
        series = 1 + z / degree * series
    return 0.5 * z * z * series
