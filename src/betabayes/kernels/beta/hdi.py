"""The endpoints of a highest-density region: two points of equal density with a given tail mass."""

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    any_of,
    exp,
    expm1,
    log,
    log1p,
    maximum,
    minimum,
    sqrt,
    where,
)
from betabayes.kernels.beta.cdf import compute_lower_tail
from betabayes.kernels.beta.pdf import compute_deviation, compute_log_power, compute_normalization
from betabayes.kernels.beta.ppf import shift_logit

MAX_ITERATIONS = 100
POWER_LAW_LOGIT = 705.0  # for |logit(x)| above this, a tail probability is a power of x or of 1 - x


def find_logit_offset(
    p: Real, q: Real, target_drop: Real, initial_offset: Real, active: Mask
) -> tuple[Real, Real]:
    """Return the logit offset from the mode at which log(x^p y^q) is lower by `target_drop`, for p <= q.

    The drop is convex, so Newton's method converges to the root with the sign of `initial_offset`. The second
    result is the derivative of the drop at the root.
    """
    offset, slope, mode = initial_offset, 1.0, p / (p + q)
    for _ in range(MAX_ITERATIONS):
        clipped_offset = minimum(offset, POWER_LAW_LOGIT)
        increment = mode * expm1(clipped_offset)
        drop = (p + q) * (log1p(increment) + (offset - clipped_offset)) - p * offset
        slope = where(active, q * increment / (1.0 + increment), slope)
        step = (target_drop - drop) / slope
        offset = where(active, offset + step, offset)
        active = active & (abs(step) > 1e-9 * abs(offset) + 1e-15)
        if not any_of(active):
            break
    return offset, slope


def compute_cdf_at_offset(
    a: Real, b: Real, origin_x: Real, origin_y: Real, offset: Real
) -> tuple[Real, Real]:
    """Return the cdf and the logit's density at logit(origin_x) + offset, even if x underflows there."""
    clipped_offset = maximum(offset, minimum(0.0, -POWER_LAW_LOGIT - log(origin_x)))
    x, y = shift_logit(origin_x, origin_y, clipped_offset)
    shift, scale, remainder = compute_normalization(a, b)
    deviation = compute_deviation(a, b, x, y)
    density = scale * exp(remainder + compute_log_power(a, b, x, y, deviation, shift, 0.0))
    power_law_factor = exp(a * (offset - clipped_offset))
    return compute_lower_tail(a, b, x, y, 0.0) * power_law_factor, density * power_law_factor


def find_equal_density_points(alpha: Real, beta: Real, tail_mass: Real) -> tuple[Real, Real]:
    """Return (low, high) with equal density and P(X < low) + P(X > high) = `tail_mass`.

    `alpha` and `beta` must be both above 1 (unimodal) or both below 1 (U-shaped).
    """
    is_reflected = abs(alpha - 1.0) > abs(beta - 1.0)
    a, b = where(is_reflected, beta, alpha), where(is_reflected, alpha, beta)
    p, q = abs(a - 1.0), abs(b - 1.0)
    mode, complement, width = p / (p + q), q / (p + q), sqrt(1.0 / p + 1.0 / q)
    # Solve for z, where the log density differs from its extremum by z^2 / 2.
    z = maximum(1e-16, sqrt(-2.0 * log(tail_mass) + 0.64) - 0.8) * sqrt(minimum(1.0, q))
    z_low, z_high, active = 0.0, 1e3, z > 0.0
    left, right = -z * width, minimum(z * width, POWER_LAW_LOGIT)
    for _ in range(MAX_ITERATIONS):
        left, left_slope = find_logit_offset(p, q, 0.5 * z * z, left, active)
        right, right_slope = find_logit_offset(p, q, 0.5 * z * z, right, active)
        lower_tail, left_density = compute_cdf_at_offset(a, b, mode, complement, left)
        upper_tail, right_density = compute_cdf_at_offset(b, a, complement, mode, -right)
        mass = lower_tail + upper_tail
        step = log(mass / tail_mass) * mass / (z * (right_density / right_slope - left_density / left_slope))
        has_converged = active & ((abs(step) < 1e-8 * z) | (abs(mass - tail_mass) < 4e-16 * tail_mass))
        left = where(has_converged, left + z * step / left_slope, left)
        right = where(has_converged, right + z * step / right_slope, right)
        z_low, z_high = where(mass > tail_mass, z, z_low), where(mass > tail_mass, z_high, z)
        active = active & ~has_converged & (z_high - z_low > 1e-15 * z_high)
        if not any_of(active):
            break
        is_in_bracket = (z + step > z_low) & (z + step < z_high)
        z = where(is_in_bracket, z + step, where(z_low > 0.0, sqrt(z_low * z_high), 0.1 * z_high))
    left_x, left_y = shift_logit(mode, complement, left)
    right_x, right_y = shift_logit(mode, complement, right)
    return where(is_reflected, right_y, left_x), where(is_reflected, left_y, right_x)
