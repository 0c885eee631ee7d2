"""Primitives implemented as kernels, because SIMD code cannot call libm. exp and log are within 1 ulp."""

from collections.abc import Sequence
from math import inf, nan

from betabayes.kernels.backends.primitives import (
    Real,
    Rows,
    any_of,
    exp2,
    get_exponent,
    maximum,
    minimum,
    polyval,
    rint,
    where,
)
from betabayes.kernels.coefficients import ATANH, EXP

LN2 = 0.6931471805599453
LN2_HIGH, LN2_LOW = (
    0.6931471803691238,
    1.9082149292705877e-10,
)  # k * LN2_HIGH is exact for any binary exponent k
SQRT_HALF = 0.7071067811865476


def compute_reduced_expm1(x: Real) -> tuple[Real, Real]:
    """Return (k, e^r - 1), where x = k log 2 + r and k is the integer nearest x / log 2."""
    k = rint(x * (1.0 / LN2))
    r = (x - k * LN2_HIGH) - k * LN2_LOW
    return k, r * r * polyval(EXP, r) + r


def exp(x: Real) -> Real:
    if not any_of(abs(x) > 700.0):  # the same result with fewer operations
        k, expm1_r = compute_reduced_expm1(x)
        return expm1_r * exp2(k) + exp2(k)
    k, expm1_r = compute_reduced_expm1(minimum(710.0, maximum(-746.0, x)))
    half_k = rint(0.5 * k)  # two factors, so that the result can be subnormal or infinite
    return (1.0 + expm1_r) * exp2(half_k) * exp2(k - half_k)


def expm1(x: Real) -> Real:
    k, expm1_r = compute_reduced_expm1(minimum(710.0, maximum(-40.0, x)))
    half_scale = exp2(k - 1.0)
    return where(k == 0.0, expm1_r, 2.0 * (half_scale * expm1_r + (half_scale - 0.5)))


def compute_reduced_negative_log1pmx(g: Real) -> Real:
    """Return g - log(1 + g) for 1 + g in [sqrt(1/2), sqrt(2)], from log(1 + g) = 2 atanh(g / (2 + g))."""
    s = g / (2.0 + g)
    square = s * s
    return s * (g - square * polyval(ATANH, square))


def compute_scaled_log(x: Real, binary_exponent: Real) -> Real:
    """Return log(x 2^binary_exponent), for 1e-305 <= x <= 1e300."""
    k = get_exponent(x * SQRT_HALF)
    g = x * exp2(-k) - 1.0
    k = k + binary_exponent
    return k * LN2_HIGH + (g - (compute_reduced_negative_log1pmx(g) - k * LN2_LOW))


def log(x: Real) -> Real:
    if not any_of(~((x >= 1e-300) & (x <= 1e300))):  # the same result with fewer operations
        return compute_scaled_log(x, -0.0)
    binary_exponent = where(x < 1e-300, -64.0, where(x > 1e300, 64.0, 0.0))
    value = compute_scaled_log(x * exp2(-binary_exponent), binary_exponent)
    return where((x > 0.0) & (x < inf), value, where(x == 0.0, -inf, where(x > 0.0, inf, nan)))


def log1p(x: Real) -> Real:
    total = 1.0 + x
    return log(total) + where((total > 0.0) & (total < inf), (x - (total - 1.0)) / total, 0.0)


def dot(weights: Sequence[float], rows: Rows) -> Real:
    total = weights[0] * rows[0]
    for k in range(1, len(weights)):
        total = total + weights[k] * rows[k]
    return total
