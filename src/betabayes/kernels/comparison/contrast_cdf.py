"""The cdf of B - A, log(B / A) or logit(B) - logit(A), for independent Beta variables A and B.

The cdf at `shift` is the integral of one arm's density times the other's cdf at the shifted point, over the
interval where both points are in (0, 1). Let v be the relative position in that interval, w = 1 - v and
u = logit(v). The integrand is analytic in u on the real line, so the trapezoid rule converges geometrically.
The step is halved until two successive results agree.

An arm is (a, b, low_margin, span, high_margin). Its rate is x = low_margin + span v, and
1 - x = high_margin + span w.
"""

from math import inf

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
from betabayes.kernels.special import MIN_SUBNORMAL

type Arm = tuple[Real, Real, Real, Real, Real]

DIFFERENCE, LOG_RATIO, LOG_ODDS_RATIO = 0.0, 1.0, 2.0  # the values of `kind`
# Above 1e16, the rounding error of a rate is significant relative to its standard deviation.
MIN_COMPARISON_SHAPE, MAX_COMPARISON_SHAPE = 1e-100, 1e16
# Within this distance of 0 or 1, a tail probability is a power of the distance.
POWER_LAW_LIMIT, LOG_POWER_LAW_LIMIT = 1e-290, -667.7496769682732
TRUNCATION_TOLERANCE = 1e-13
CONVERGENCE_TOLERANCE = 2e-7  # halving the step at least squares the error
MAX_HALVINGS, MAX_NODES = 9, 1_000_000


def find_mode(arm: Arm) -> tuple[Real, Real, Real]:
    """Return v and w at the mode of the density of `arm` in u, and the curvature of its log there."""
    a, b, low_margin, span, high_margin = arm
    is_reflected = low_margin > 0.0  # one of the two margins is always 0
    p, q, margin = where(is_reflected, b, a), where(is_reflected, a, b), low_margin + high_margin
    linear = q * span + margin * (1.0 - p)  # the odds r solve margin r^2 + linear r = p
    root = sqrt(linear * linear + 4.0 * p * margin)
    odds = where(linear > 0.0, 2.0 * p / (linear + root), (root - linear) / (2.0 * margin))
    v, w = odds / (1.0 + odds), 1.0 / (1.0 + odds)
    return where(is_reflected, w, v), where(is_reflected, v, w), root * v / (1.0 + margin * odds)


def map_to_rate(arm: Arm, u: Real, v: Real, w: Real) -> tuple[Real, Real, Real, Real]:
    """Return x and 1 - x of `arm`, clipped below at POWER_LAW_LIMIT, and log(exact / clipped) for each."""
    _, _, low_margin, span, high_margin = arm
    x, y, log_x_ratio, log_y_ratio = low_margin + span * v, high_margin + span * w, 0.0, 0.0
    if any_of(minimum(x, y) < POWER_LAW_LIMIT):
        is_x_clipped = (low_margin == 0.0) & (x < POWER_LAW_LIMIT)
        is_y_clipped = (high_margin == 0.0) & (y < POWER_LAW_LIMIT)
        log_scale = log(span) - log1p(exp(-abs(u))) - LOG_POWER_LAW_LIMIT
        log_x_ratio = where(is_x_clipped, log_scale + minimum(u, 0.0), 0.0)
        log_y_ratio = where(is_y_clipped, log_scale - maximum(u, 0.0), 0.0)
        x, y = where(is_x_clipped, POWER_LAW_LIMIT, x), where(is_y_clipped, POWER_LAW_LIMIT, y)
    return x, y, log_x_ratio, log_y_ratio


def compute_arm_density(arm: Arm, normalization: tuple[Real, Real, Real], u: Real, v: Real, w: Real) -> Real:
    """Return the density of `arm` in u. `normalization` is the result of `compute_normalization`."""
    a, b, low_margin, span, high_margin = arm
    shape_shift, scale, remainder = normalization
    x, y, log_x_ratio, log_y_ratio = map_to_rate(arm, u, v, w)
    log_power = compute_log_power(a, b, x, y, compute_deviation(a, b, x, y), shape_shift, 0.0)
    exponent = remainder + log_power + a * log_x_ratio + b * log_y_ratio
    jacobian = where(low_margin == 0.0, 1.0, span * v / x) * where(high_margin == 0.0, 1.0 / span, w / y)
    return scale * jacobian * exp(exponent)


def compute_arm_cdf(arm: Arm, u: Real, v: Real, w: Real) -> Real:
    """Return the cdf of `arm` at u."""
    a, b = arm[0], arm[1]
    x, y, log_x_ratio, log_y_ratio = map_to_rate(arm, u, v, w)
    mass = compute_lower_tail(a, b, x, y, 0.0)
    if any_of(log_x_ratio + log_y_ratio < 0.0):
        mass = mass * exp(a * log_x_ratio) - (1.0 - mass) * expm1(b * log_y_ratio)
    return mass


def compute_asymptotic_bound(concentration: Real, margin: Real, span: Real) -> Real:
    """Return a bound on |u| beyond which the integrand is a sum of exponentials in u."""
    return log(2.0 + concentration) + where(margin > 0.0, maximum(0.0, log(span) - log(margin)), 0.0)


def integrate_exceedance(pdf_arm: Arm, cdf_arm: Arm, logit_shift: Real, active: Mask) -> Real:
    """Return P(u of `pdf_arm` + `logit_shift` > u of `cdf_arm`). `pdf_arm` should be the narrower one."""
    a, b, low_margin, span, high_margin = pdf_arm
    normalization, concentration = compute_normalization(a, b), a + b + cdf_arm[0] + cdf_arm[1]
    v_mode, w_mode, curvature = find_mode(pdf_arm)
    center, step = log(v_mode) - log(w_mode), 1.0 / sqrt(curvature + find_mode(cdf_arm)[2] + 6.0)
    # Beyond the asymptotic bounds the node spacing grows exponentially: small shapes have long tails.
    min_span = minimum(span, cdf_arm[3])
    left_bound = compute_asymptotic_bound(concentration, low_margin + cdf_arm[2], min_span)
    right_bound = compute_asymptotic_bound(concentration, high_margin + cdf_arm[4], min_span)
    left_bound, right_bound = left_bound + maximum(0.0, logit_shift), right_bound + maximum(0.0, -logit_shift)
    left, right = 2.0 + maximum(0.0, left_bound + center), 2.0 + maximum(0.0, right_bound - center)
    mode_offset = exp(-right) - exp(-left)
    outside_mass = 0.0  # the mass of `pdf_arm` above the interval
    if any_of(high_margin > 0.0):
        upper_tail = compute_lower_tail(b, a, maximum(high_margin, MIN_SUBNORMAL), low_margin + span, 0.0)
        outside_mass = where(high_margin > 0.0, upper_tail, 0.0)
    total, start = 0.0, 0.0
    for halving in range(MAX_HALVINGS):
        level_sum = 0.0
        for side in range(2):
            is_summing, s, stride = active, start - side * step, (1 - 2 * side) * step
            tolerance = TRUNCATION_TOLERANCE * minimum(1.0, a if side else b)
            for _ in range(MAX_NODES):
                right_term, left_term = exp(s - right), exp(-s - left)
                offset = s + ((right_term - left_term) - mode_offset)
                v, w = shift_logit(v_mode, w_mode, offset)
                density = compute_arm_density(pdf_arm, normalization, center + offset, v, w)
                if any_of(logit_shift != 0.0):
                    v, w = shift_logit(v_mode, w_mode, offset + logit_shift)
                value = density * compute_arm_cdf(cdf_arm, center + offset + logit_shift, v, w)
                level_sum = where(
                    is_summing, level_sum + value * (1.0 + right_term + left_term) * step, level_sum
                )
                # The density decreases on both sides. The cdf decreases to the left and is at most 1.
                threshold = tolerance * (outside_mass + maximum(total, level_sum))
                is_summing = is_summing & ((value if side else density) > threshold)
                if not any_of(is_summing):
                    break
                s = where(is_summing, s + stride, s)
        if halving:
            has_converged = (
                abs(level_sum - total) <= 2.0 * CONVERGENCE_TOLERANCE * (outside_mass + total) + 1e-305
            )
            total = where(active, 0.5 * (total + level_sum), total)
            active, step = active & ~has_converged, 0.5 * step
            if not any_of(active):
                break
        else:
            total = level_sum
        start = 0.5 * step
    return outside_mass + total


def compute_interior_cdf(a: Real, b: Real, c: Real, d: Real, shift: Real, kind: Real, active: Mask) -> Real:
    """Return P(contrast <= shift), for the contrast of B with A that `kind` selects.

    A ~ Beta(a, b) and B ~ Beta(c, d). `shift` must be in the interior of the support.
    """
    logit_shift = where(kind == LOG_ODDS_RATIO, shift, 0.0)
    ratio_mask, magnitude = kind > 0.0, abs(shift - logit_shift)
    margin = where(ratio_mask, -expm1(-magnitude), magnitude)
    span = where(ratio_mask, exp(-magnitude), 1.0 - magnitude)
    a_high, b_high = where(shift > 0.0, margin, 0.0), where(shift > 0.0, 0.0, margin)
    a_low, b_low = where(ratio_mask, 0.0, b_high), where(ratio_mask, 0.0, a_high)
    a_span = where(ratio_mask & (shift < 0.0), 1.0, span)
    b_span = where(ratio_mask & (shift > 0.0), 1.0, span)
    # A > B if and only if 1 - B > 1 - A, so either arm can be `pdf_arm`.
    is_swapped = find_mode((c, d, b_low, b_span, b_high))[2] > find_mode((a, b, a_low, a_span, a_high))[2]
    pdf_arm = (
        where(is_swapped, d, a),
        where(is_swapped, c, b),
        where(is_swapped, b_high, a_low),
        where(is_swapped, b_span, a_span),
        where(is_swapped, b_low, a_high),
    )
    cdf_arm = (
        where(is_swapped, b, c),
        where(is_swapped, a, d),
        where(is_swapped, a_high, b_low),
        where(is_swapped, a_span, b_span),
        where(is_swapped, a_low, b_high),
    )
    is_symmetric = (a == c) & (b == d) & (shift == 0.0)
    return where(
        is_symmetric, 0.5, integrate_exceedance(pdf_arm, cdf_arm, logit_shift, active & ~is_symmetric)
    )


def compute_contrast_cdf(a: Real, b: Real, c: Real, d: Real, shift: Real, kind: Real) -> Real:
    """Extend `compute_interior_cdf` to any `shift`. At shift = 0 the result is P(A > B)."""
    is_interior = abs(shift) < where(kind > 0.0, inf, 1.0)
    point = where(is_interior, minimum(709.0, maximum(-709.0, shift)), 0.0)
    probability, active = where(shift > 0.0, 1.0, where(shift < 0.0, 0.0, shift)), is_interior
    for is_complement in range(2):  # near 1, the complementary tail is more accurate
        value = compute_interior_cdf(a, b, c, d, point, kind, active)
        probability = where(active, 1.0 - value if is_complement else value, probability)
        active = active & (value > 0.9999)
        if not any_of(active):
            break
        a, b, c, d, point = c, d, a, b, -point
    return probability
