"""The Beta density, computed from Stirling remainders and two nonnegative deviances.

Functions take both x and y = 1 - x, and the smaller of the two must be exact. The Stirling remainder requires
an argument >= 1, so `shift` = 1 is added to both shapes if either is below 1; otherwise `shift` = 0.
Notation: A = a + shift, B = b + shift and N = A + B.
"""

from math import inf

from betabayes.kernels.backends.elementary import LN2
from betabayes.kernels.backends.primitives import Real, any_of, fma, log, log1p, maximum, minimum, sqrt, where
from betabayes.kernels.special import (
    compute_beta_remainder,
    compute_log1p_ratio,
    compute_scaled_exp,
    decompose_product,
    negative_log1pmx,
)

INV_SQRT_TAU = 0.3989422804014327


def compute_normalization(a: Real, b: Real) -> tuple[Real, Real, Real]:
    """Return (shift, scale, remainder), the terms of the density that depend only on `a` and `b`.

    They satisfy x^a y^b / B(a, b) = scale e^remainder (x N / A)^a (y N / B)^b.
    """
    min_shape, max_shape = minimum(a, b), maximum(a, b)
    shift = where(min_shape < 1.0, 1.0, 0.0)
    shifted_min, shifted_max = min_shape + shift, max_shape + shift
    total = shifted_min + shifted_max
    precision = shifted_min * (shifted_max / total)  # AB / N
    scale = sqrt(precision) * INV_SQRT_TAU
    if any_of(min_shape < 1.0):
        n = a + b
        scale = where(
            min_shape < 1.0, scale * min_shape * (max_shape / n) * (total / ((n + 1.0) * precision)), scale
        )
    return shift, scale, compute_beta_remainder(shifted_min, shifted_max)


def compute_deviation(a: Real, b: Real, x: Real, y: Real) -> Real:
    """Return a y - b x = (a + b) (mean - x) with one rounding, which large shapes require for accuracy."""
    n = a + b
    sum_error = minimum(a, b) - (n - maximum(a, b))
    min_xy = minimum(x, y)
    deviation = fma(-0.25 * n, 4.0 * min_xy, where(x < y, a, b)) - sum_error * min_xy
    return where(x < y, deviation, -deviation)


def compute_log_power(
    a: Real, b: Real, x: Real, y: Real, deviation: Real, shift: Real, decrement: Real
) -> Real:
    """Return the log of (x N / A)^(a - decrement) (y N / B)^(b - decrement), given deviation = a y - b x."""
    shifted_a, shifted_b, shifted_deviation = a + shift, b + shift, deviation + shift * (y - x)
    total = shifted_a + shifted_b
    # x N / A = 1 + u and y N / B = 1 + v, so A u + B v = 0.
    u, v = -shifted_deviation / shifted_a, shifted_deviation / shifted_b
    deviance_a = (a - decrement) * negative_log1pmx(u, x, total / shifted_a)
    deviance_b = (b - decrement) * negative_log1pmx(v, y, total / shifted_b)
    return -(deviance_a + deviance_b) - (shift + decrement) * (u + v)


def decompose_scaled_power(factor: Real, a: Real, x: Real, scale: Real) -> tuple[Real, Real]:
    """Return (m, t) with m e^t = factor (x scale)^(a - 1). The binary exponents are summed exactly."""
    base, base_exponent = decompose_product(x, scale)
    factor, factor_exponent = decompose_product(factor, 1.0)
    return factor, fma(a, base_exponent, factor_exponent - base_exponent) * LN2 + (a - 1.0) * log(base)


def compute_pdf(alpha: Real, beta: Real, point: Real, return_log: Real) -> Real:
    """Return the density of Beta(alpha, beta) at any `point`, or its log if `return_log` is 1."""
    is_interior, is_reflected = (point > 0.0) & (point < 1.0), point > 0.5
    a, b = where(is_reflected, beta, alpha), where(is_reflected, alpha, beta)
    x = where(is_interior, minimum(point, 1.0 - point), 0.5)
    y = 1.0 - x
    shift, scale, remainder = compute_normalization(a, b)
    total = (a + shift) + (b + shift)
    x_scale, deviation = total / (a + shift), compute_deviation(a, b, x, y)
    factor = scale * x_scale * (total / (b + shift))
    exponent = compute_log_power(a, b, x, y, deviation, shift, 1.0)
    # Near x = 0, an extreme `factor` and an extreme power of x can have a product near 1.
    has_cancellation = (x * x_scale < 0.1) & ((factor > 1e5) | (factor < 1e-5))
    if any_of(has_cancellation):
        mantissa, combined_exponent = decompose_scaled_power(factor, a, x, x_scale)
        combined_exponent = combined_exponent + (b - 1.0) * log1p((deviation + shift * (y - x)) / (b + shift))
        factor = where(has_cancellation, mantissa, factor)
        exponent = where(has_cancellation, combined_exponent, exponent)
    exponent = exponent + remainder
    has_closed_form = ~is_interior | ((a == 1.0) & (b == 1.0))
    if any_of(has_closed_form):
        boundary_value = where(a < 1.0, inf, where(a > 1.0, 0.0, b))
        boundary_value = where(
            (point < 0.0) | (point > 1.0), 0.0, where(point == point, boundary_value, point)
        )
        factor = where(has_closed_form, boundary_value, factor)
        exponent = where(has_closed_form, 0.0, exponent)
    if any_of(return_log > 0.0):
        return where(factor == 0.0, -inf, log(factor)) + exponent
    return compute_scaled_exp(factor, exponent)


def compute_log_beta(a: Real, b: Real) -> Real:
    """Return log B(a, b), by solving the identity of `compute_normalization` at x = A / N."""
    shift, scale, remainder = compute_normalization(a, b)
    value = -(a * compute_log1p_ratio(a + shift, b + shift) + b * compute_log1p_ratio(b + shift, a + shift))
    has_unit_shape = (a == 1.0) | (b == 1.0)  # B = 1 / (a b), so log B(1, 1) is exactly 0
    return where(has_unit_shape, 0.0 - log(a * b), value - (log(scale) + remainder))
