"""Logarithm and log-gamma functions, rearranged to avoid catastrophic cancellation."""

from collections.abc import Sequence

from betabayes.kernels.backends.elementary import (
    LN2,
    LN2_HIGH,
    LN2_LOW,
    SQRT_HALF,
    compute_reduced_negative_log1pmx,
)
from betabayes.kernels.backends.primitives import (
    Real,
    any_of,
    exp,
    exp2,
    fma,
    get_exponent,
    log,
    log1p,
    minimum,
    polyval,
    where,
)
from betabayes.kernels.coefficients import STIRLING, STIRLING_DENOMINATOR, STIRLING_NUMERATOR, WIDE_ATANH

MIN_SUBNORMAL = 5e-324
STIRLING_SERIES = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)  # DLMF 5.11.1
MIN_ASYMPTOTIC_ARGUMENT = 32.0  # STIRLING_SERIES is accurate above this
MAX_STIRLING_ARGUMENT = 1e19  # the remainder is negligible here, and STIRLING_DENOMINATOR squared is finite
# With w = 1 / (z + 1/2), the remainder's derivatives are -w^2 and w^3 times these polynomials in w.
STIRLING_DERIVATIVE = tuple(c * (len(STIRLING) - i) for i, c in enumerate(STIRLING))
STIRLING_SECOND_DERIVATIVE = tuple(c * (len(STIRLING) - i + 1) for i, c in enumerate(STIRLING_DERIVATIVE))
SUBNORMAL_SCALE, LOG2_SUBNORMAL_SCALE = 2.0**100, 100.0  # scales a subnormal number into the normal range


def compute_cross_difference(a: Real, b: Real, c: Real, d: Real) -> Real:
    """Return a d - b c with full relative accuracy (Kahan's algorithm)."""
    product = b * c
    return fma(a, d, -product) - fma(b, c, -product)


def decompose_product(x: Real, scale: Real) -> tuple[Real, Real]:
    """Return (m, k) with x * scale = m 2^k and sqrt(1/2) <= m < sqrt(2). `x` may be subnormal."""
    needs_scaling = x < 1e-290
    product = where(needs_scaling, x * SUBNORMAL_SCALE, x) * scale
    k = get_exponent(product * SQRT_HALF)
    return product * exp2(-k), where(needs_scaling, k - LOG2_SUBNORMAL_SCALE, k)


def negative_log1pmx(u: Real, x: Real, scale: Real) -> Real:
    """Return u - log(1 + u) >= 0. `x * scale` must equal 1 + u: it preserves accuracy near u = -1."""
    k, g, needs_reduction = 0.0, u, (u < -0.29) | (u > 0.41)
    if any_of(needs_reduction):  # 1 + u = 2^k (1 + g)
        mantissa, k = decompose_product(x, scale)
        k = where(needs_reduction, k, 0.0)
        g = where(u < -0.5, mantissa - 1.0, u * exp2(-k) + (exp2(-k) - 1.0))
    return (((u - k * LN2_HIGH) - g) - k * LN2_LOW) + compute_reduced_negative_log1pmx(g)


def compute_log_quotient(numerator: Real, denominator: Real) -> Real:
    """Return log(numerator / denominator), even if the quotient underflows or overflows."""
    quotient = numerator / denominator
    is_out_of_range = (quotient < 1e-300) | (quotient > 1e300)
    value = log(where(is_out_of_range, numerator, quotient))
    if any_of(is_out_of_range):
        value = where(is_out_of_range, value - log(denominator), value)
    return value


def compute_log_product(x: Real, scale: Real) -> Real:
    """Return log(x * scale), even if `x` is subnormal."""
    mantissa, k = decompose_product(x, scale)
    return k * LN2 + ((mantissa - 1.0) - compute_reduced_negative_log1pmx(mantissa - 1.0))


def compute_scaled_exp(factor: Real, exponent: Real) -> Real:
    """Return factor * e^exponent, even if e^exponent overflows or underflows."""
    value = factor * exp(exponent)
    is_out_of_range = abs(exponent) > 700.0
    if any_of(is_out_of_range):
        root = exp(0.5 * exponent)
        value = where(is_out_of_range, factor * root * root, value)
    return value


def compute_stirling_remainder(z: Real) -> Real:
    """Return R(z) = log Gamma(z) - (z - 1/2) log z + z - log(2 pi) / 2, for z >= 1."""
    z = minimum(MAX_STIRLING_ARGUMENT, z)
    return polyval(STIRLING_NUMERATOR, z) / polyval(STIRLING_DENOMINATOR, z)


def compute_asymptotic_remainder(z: Real) -> Real:
    """Return R(z) with fewer operations, for z >= MIN_ASYMPTOTIC_ARGUMENT."""
    w = 1.0 / z
    return w * polyval(STIRLING_SERIES, w * w)


def compute_beta_remainder(low: Real, high: Real) -> Real:
    """Return R(low + high) - R(low) - R(high), for 1 <= low <= high."""
    is_small, low_term = low < MIN_ASYMPTOTIC_ARGUMENT, 0.0
    if any_of(~is_small):
        low_term = compute_asymptotic_remainder(low)
    if any_of(is_small):
        low_term = where(is_small, compute_stirling_remainder(low), low_term)
    total, is_small, increment = low + high, high < MIN_ASYMPTOTIC_ARGUMENT, 0.0
    if any_of(~is_small):
        increment = compute_asymptotic_remainder(total) - compute_asymptotic_remainder(high)
    if any_of(is_small):
        increment = where(
            is_small, compute_stirling_remainder(total) - compute_stirling_remainder(high), increment
        )
    return increment - low_term


def compute_remainder_derivatives(z: Real) -> tuple[Real, Real]:
    """Return z R'(z) and z^2 R''(z)."""
    is_small = z < 1.0
    w = 1.0 / (z + where(is_small, 1.5, 0.5))
    zw = z * w
    slope = -zw * w * polyval(STIRLING_DERIVATIVE, w)
    curvature = zw * zw * w * polyval(STIRLING_SECOND_DERIVATIVE, w)
    if any_of(is_small):
        slope = where(is_small, slope + (z * log1p(1.0 / z) - (z + 0.5) / (z + 1.0)), slope)
        curvature = where(is_small, curvature + 0.5 / ((z + 1.0) * (z + 1.0)), curvature)
    return slope, curvature


def compute_remainder_differences(s: Real, t: Real) -> tuple[Real, Real]:
    """Return the divided differences R[s, t] and R[s, s, t] of the Stirling remainder, for s, t >= 1."""
    v, w = 1.0 / (s + 0.5), 1.0 / (t + 0.5)
    # F(v), F[v, v], F[v, w] and F[v, v, w], where R(s) = F(v).
    value, derivative, first_difference, second_difference = 0.0, 0.0, 0.0, 0.0
    for coefficient in STIRLING:
        value = value * v + coefficient
        second_difference = second_difference * w + derivative
        derivative = derivative * v + value
        first_difference = first_difference * w + value
    return -v * w * first_difference, v * v * w * (derivative + w * second_difference)


def compute_log_gamma_increment(z: Real, step: Real) -> Real:
    """Return log Gamma(z + step) - log Gamma(z) - step log(z + step), for z >= 1, with error O(eps step)."""
    t = step / z
    deviance = negative_log1pmx(t, 1.0 + t, 1.0)
    return step * compute_remainder_differences(z, z + step)[0] - (z - 0.5) * deviance - 0.5 * t


def compute_divided_difference(coefficients: Sequence[float], low: Real, high: Real) -> tuple[Real, Real]:
    """Return P(low) and P[low, high], for the polynomial P with the constant `coefficients`."""
    value, difference = coefficients[0] * low + coefficients[1], coefficients[0]
    for coefficient in coefficients[2:]:
        value, difference = value * low + coefficient, difference * high + value
    return value, difference


def compute_fractional_increment(z: Real, step: Real) -> Real:
    """Return `compute_log_gamma_increment(z, step)` with fewer operations, for `step` <= 1."""
    low = minimum(MAX_STIRLING_ARGUMENT, z)
    p, p_difference = compute_divided_difference(STIRLING_NUMERATOR, low, low + step)
    q, q_difference = compute_divided_difference(STIRLING_DENOMINATOR, low, low + step)
    remainder_slope = (p_difference * q - p * q_difference) / (q * (q + step * q_difference))
    s = step / (z + z + step)  # log(1 + step / z) = 2 atanh(s)
    return step * remainder_slope + s * ((z - 0.5) * s * s * polyval(WIDE_ATANH, s * s) - (1.0 + step))


def compute_digamma_increment(s: Real, step: Real) -> Real:
    """Return psi(s + step) - psi(s) as a sum of positive terms, for s > 0 and step >= 0."""
    z = s + 1.0
    curvature = compute_remainder_differences(z, z + step)[1] + compute_remainder_differences(z + step, z)[1]
    return step / (s + step) / s + log1p(step / z) + step / (z + step) * (0.5 / z) + step * curvature


def compute_log1p_ratio(z: Real, step: Real) -> Real:
    """Return log(1 + step / z), even if the quotient overflows."""
    ratio = step / z
    return where(ratio < 1e300, log1p(ratio), log(step) - log(z))
