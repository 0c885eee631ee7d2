"""Quantiles of a contrast of two rates, by a bracketed secant method on the log of a tail probability."""

from math import inf

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    any_of,
    exp,
    log,
    maximum,
    minimum,
    polyval,
    sqrt,
    where,
)
from betabayes.kernels.beta.moments import compute_variance
from betabayes.kernels.beta.pdf import INV_SQRT_TAU
from betabayes.kernels.coefficients import NORMAL_QUANTILE
from betabayes.kernels.comparison.contrast_cdf import LOG_ODDS_RATIO, compute_interior_cdf
from betabayes.kernels.special import MIN_SUBNORMAL

MAX_ITERATIONS = 200  # bisection alone would need about 70
LOG_RATIO_RANGE = 700.0


def compute_cumulants(a: Real, b: Real, kind: Real) -> tuple[Real, Real, Real]:
    """Return the first three cumulants of X, or approximate ones of log X or logit X, according to `kind`."""
    n, variance, ratio_mask, odds_mask = a + b, compute_variance(a, b), kind > 0.0, kind == LOG_ODDS_RATIO
    denominator = where(odds_mask, b, n)
    inverse_difference = where(odds_mask, 1.0 / a - 1.0 / b, b / (a * n))
    inverse_sum = 1.0 / a + 1.0 / denominator
    log_variance = inverse_difference * (1.0 + 0.5 * inverse_sum)
    logit_variance = inverse_sum + 0.5 / (a * a) + 0.5 / (b * b)
    return (
        where(ratio_mask, log(a / denominator) - 0.5 * inverse_difference, a / n),
        where(odds_mask, logit_variance, where(ratio_mask, log_variance, variance)),
        where(ratio_mask, -inverse_difference * inverse_sum, 2.0 * variance * ((b - a) / n) / (n + 2.0)),
    )


def estimate_quantile(a: Real, b: Real, c: Real, d: Real, log_p: Real, kind: Real) -> tuple[Real, Real]:
    """Return the Cornish-Fisher quantile for p <= 1/2, and the derivative of log(cdf) there."""
    cumulants_a, cumulants_b = compute_cumulants(a, b, kind), compute_cumulants(c, d, kind)
    sd, root = sqrt(cumulants_a[1] + cumulants_b[1]), sqrt(-2.0 * log_p)
    z = where(log_p > -0.6932, 0.0, root - polyval(NORMAL_QUANTILE, 1.0 / root))
    skew_term = (cumulants_b[2] - cumulants_a[2]) / (6.0 * (cumulants_a[1] + cumulants_b[1]))
    skew_term = where(abs(skew_term) * (z + 1.0) < 0.3 * sd, skew_term, 0.0)
    hazard = INV_SQRT_TAU * exp(-0.5 * z * z - log_p)
    quantile = (cumulants_b[0] - cumulants_a[0]) - z * sd + skew_term * (z * z - 1.0)
    return quantile, hazard / (sd - 2.0 * z * skew_term)


def bisect_bracket(low: Real, high: Real, limit: Real) -> Real:
    """Return the midpoint of (low, high), on a logit scale that resolves points near 0 and +-limit."""
    inner, outer = maximum(minimum(abs(low), abs(high)), 1e-305), maximum(abs(low), abs(high))
    odds = sqrt(inner / (limit - inner)) * sqrt(outer / maximum(limit - outer, 1e-16 * limit))
    magnitude = where(
        outer - inner < minimum(inner, limit - outer), 0.5 * (inner + outer), limit * (odds / (1.0 + odds))
    )
    return where(low >= 0.0, magnitude, where(high <= 0.0, -magnitude, 0.0))


def find_lower_quantile(a: Real, b: Real, c: Real, d: Real, p: Real, kind: Real, active: Mask) -> Real:
    """Return the shift at which `compute_interior_cdf` equals `p`, for p <= 1/2."""
    limit, log_p = where(kind > 0.0, LOG_RATIO_RANGE, 1.0), log(p)
    shift, slope = estimate_quantile(a, b, c, d, log_p, kind)
    shift = where(abs(shift) < limit, shift, 0.0)
    # Rounding x + shift perturbs the cdf by about eps sqrt(shape), so a smaller residual is only noise.
    tolerance = 2e-13 + 2e-16 * sqrt(maximum(minimum(a, b), minimum(c, d)))
    low, high, last_residual, last_step, second_last_step = -limit, limit, 0.0, inf, inf
    for _ in range(MAX_ITERATIONS):
        cdf = compute_interior_cdf(a, b, c, d, shift, kind, active)
        residual = log_p - log(maximum(cdf, MIN_SUBNORMAL))
        low, high = where(residual > 0.0, shift, low), where(residual > 0.0, high, shift)
        slope = where(abs(last_step) < inf, (last_residual - residual) / last_step, slope)
        step = where(slope > 0.0, residual / slope, inf)
        # Estimate the secant error relative to the nearest possible cusp of the cdf: 0 or +-limit.
        cusp_distance = minimum(abs(shift), limit - abs(shift))
        has_converged = (
            abs(step) * (abs(last_residual) * cusp_distance + abs(last_step))
            < 1e-11 * cusp_distance * cusp_distance
        )
        has_converged = has_converged & (abs(residual) < 1e-5)
        next_shift = shift + step
        is_in_bracket = (next_shift > low) & (next_shift < high)
        is_accepted = has_converged | (is_in_bracket & (abs(step) < 0.5 * abs(second_last_step)))
        if any_of(active & ~is_accepted):
            next_shift = where(is_accepted, next_shift, bisect_bracket(low, high, limit))
        active = active & (abs(residual) > tolerance)
        last_residual, last_step, second_last_step = residual, next_shift - shift, last_step
        shift = where(active, next_shift, shift)
        active = active & ~has_converged & (high - low > 2e-16 * abs(shift) + 1e-304) & (last_step != 0.0)
        active = active & (abs(shift) < limit)
        if not any_of(active):
            break
    return where(abs(shift) > LOG_RATIO_RANGE - 1e-9, shift * inf, shift)


def compute_contrast_ppf(a: Real, b: Real, c: Real, d: Real, p: Real, kind: Real) -> Real:
    """Return the `p` quantile of the contrast of B with A that `kind` selects.

    A ~ Beta(a, b) and B ~ Beta(c, d).
    """
    is_upper, tail = p > 0.5, minimum(1.0 - p, p)
    is_interior = tail > 0.0
    first_a, first_b = where(is_upper, c, a), where(is_upper, d, b)
    second_a, second_b = where(is_upper, a, c), where(is_upper, b, d)
    shift = find_lower_quantile(
        first_a, first_b, second_a, second_b, where(is_interior, tail, 0.5), kind, is_interior
    )
    shift = where(is_interior, shift, where(tail == 0.0, where(kind > 0.0, -inf, -1.0), tail))
    return where(is_upper, 0.0 - shift, shift)
