"""Beta quantiles, by solving log(cdf) = log(p) in t = logit(x). log(cdf) is concave in t for all shapes.

Most inputs need one cdf evaluation at the initial estimate, followed by a Taylor series correction.
"""

from math import inf, nan

from betabayes.kernels.backends.elementary import LN2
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
    polyval,
    sqrt,
    where,
)
from betabayes.kernels.beta.cdf import compute_series_complement, compute_tail_factor, evaluate_power_series
from betabayes.kernels.beta.pdf import compute_deviation, compute_log_power, compute_normalization
from betabayes.kernels.coefficients import NORMAL_QUANTILE
from betabayes.kernels.special import MIN_SUBNORMAL, compute_log_quotient, compute_scaled_exp

type Normalization = tuple[Real, Real, Real]  # the result of `compute_normalization`

LOGIT_RANGE = 1500.0  # exceeds logit(1 - MIN_SUBNORMAL) - logit(MIN_SUBNORMAL)
MAX_ITERATIONS = 200  # bisection alone would need about 70
REFINEMENT_RADIUS = 0.15  # relative to the length scale of the density


def normalize_weights(x_weight: Real, y_weight: Real) -> tuple[Real, Real]:
    """Return x and y = 1 - x in the ratio of the weights. The smaller has full relative accuracy."""
    min_xy = minimum(x_weight, y_weight) / (x_weight + y_weight)
    return where(x_weight < y_weight, min_xy, 1.0 - min_xy), where(x_weight < y_weight, 1.0 - min_xy, min_xy)


def shift_logit(x: Real, y: Real, step: Real) -> tuple[Real, Real]:
    """Return x and y = 1 - x after adding `step` to logit(x)."""
    root = exp(0.5 * minimum(1400.0, maximum(-1400.0, step)))
    return normalize_weights(x * root, y / root)


def estimate_quantile(
    a: Real, b: Real, p: Real, log_p: Real, normalization: Normalization
) -> tuple[Real, Real]:
    """Return an initial estimate (x, 1 - x) of the quantile, for p <= 1/2."""
    root = sqrt(-2.0 * log_p)
    z = root - polyval(NORMAL_QUANTILE, 1.0 / root)
    # Paulson's approximation: the odds are a quotient of gamma variates, whose cube roots are nearly normal.
    # It fails as `margin` approaches 0, where the numerator's normal approximation reaches negative values.
    variance_a, variance_b = (1.0 / 9.0) / maximum(a, 0.125), (1.0 / 9.0) / maximum(b, 0.125)
    mean_a, mean_b = 1.0 - variance_a, 1.0 - variance_b
    margin = maximum(mean_a * mean_a - z * z * variance_a, 0.001)
    cube_root = margin / (mean_a * mean_b + z * sqrt(margin * variance_b + mean_b * mean_b * variance_a))
    x_weight, y_weight = a * cube_root * cube_root * cube_root, b
    is_skewed = (margin < 0.75) | (b < 0.5)
    if any_of(is_skewed):
        # To first order, the lower tail is x^a / (a B) near 0, and the upper tail is y^b / (b B) near 1.
        shift, scale, remainder = normalization
        n = a + b
        total = n + 2.0 * shift
        log_power = a * log((a + shift) / total) + b * log((b + shift) / total) - remainder  # log(scale B)
        log_x_estimate = (log_p + compute_log_quotient(a, scale) + log_power) / a
        log_y_estimate = (compute_log_quotient((1.0 - p) * b, scale) + log_power) / b
        x_estimate, y_estimate = exp(minimum(0.0, log_x_estimate)), exp(minimum(0.0, log_y_estimate))
        lower_error = where(log_x_estimate < 0.0, x_estimate * (n / (a + 1.0)), inf)
        upper_error = where(log_y_estimate < 0.0, y_estimate * (n / (b + 1.0)), inf)
        use_lower, error = lower_error <= upper_error, minimum(minimum(lower_error, upper_error), 1.0)
        odds_factor = 1.0 + error * (1.0 + error * (1.5 + 1.5 * error))  # an empirical correction
        is_skewed = is_skewed & ((error < 0.25) | (minimum(a, b) < 0.2) | (margin < 0.05))
        x_weight = where(is_skewed, where(use_lower, x_estimate * odds_factor, 1.0), x_weight)
        y_weight = where(is_skewed, where(use_lower, 1.0, y_estimate * odds_factor), y_weight)
    x, y = normalize_weights(x_weight, y_weight)
    return maximum(x, MIN_SUBNORMAL), maximum(y, MIN_SUBNORMAL)


def refine_quantile(n: Real, x: Real, y: Real, deviation: Real, scaled_mass: Real, active: Mask) -> Real:
    """Return w such that the mass between x and x + x y w is scaled_mass * x^a y^b / B(a, b).

    `scaled_mass` is the integral over (0, w) of g(s) = (1 + y s)^(a - 1) (1 - x s)^(b - 1), whose Taylor
    coefficients follow from (1 + y s)(1 - x s) g' = (slope - (n - 2) x y s) g, with n = a + b.
    """
    asymmetry, xy = y - x, x * y
    slope = deviation - asymmetry
    quadratic_coefficient = 0.5 * (slope * (slope - asymmetry) - (n - 2.0) * xy)
    second_order = quadratic_coefficient * (1.0 / 3.0) - 0.25 * slope * slope
    w = scaled_mass / (1.0 + scaled_mass * (0.5 * slope + scaled_mass * second_order))
    asymmetry_w, xy_ww = asymmetry * w, xy * w * w
    previous_term, term = slope * w, quadratic_coefficient * w * w
    integrand, mean_increment = 1.0 + previous_term + term, 0.5 * previous_term + term * (1.0 / 3.0)
    linear_factor, quadratic_factor, k = previous_term - 2.0 * asymmetry_w, (n - 3.0) * xy_ww, 3.0
    for _ in range(30):
        next_term = (linear_factor * term - quadratic_factor * previous_term) * (1.0 / k)
        previous_term, term = term, where(active, next_term, 0.0)
        linear_factor, quadratic_factor, k = linear_factor - asymmetry_w, quadratic_factor - xy_ww, k + 1.0
        integrand, mean_increment = integrand + term, mean_increment + term * (1.0 / k)
        active = active & (abs(term) + abs(previous_term) > 3e-14)
        if not any_of(active):
            break
    newton_step = ((scaled_mass - w) - w * mean_increment) / integrand
    log_slope = (slope - (n - 2.0) * xy * w) / ((1.0 + y * w) * (1.0 - x * w))
    return w + newton_step / (1.0 + 0.5 * log_slope * newton_step)  # Halley's step


def find_lower_quantile(a: Real, b: Real, p: Real, log_p: Real, active: Mask) -> tuple[Real, Real]:
    """Return (x, 1 - x) such that log I_x(a, b) = `log_p`, for p <= 1/2. `p` may have underflowed."""
    shift, scale, remainder = compute_normalization(a, b)
    n = a + b
    x, y = estimate_quantile(a, b, p, log_p, (shift, scale, remainder))
    bracket_low, bracket_high = -LOGIT_RANGE, LOGIT_RANGE  # logit offsets of the root's bracket from x
    last_step, second_last_step = inf, inf
    scaled_mass, deviation = 0.0, 0.0
    for _ in range(MAX_ITERATIONS):
        deviation = compute_deviation(a, b, x, y)
        deviance = -compute_log_power(a, b, x, y, deviation, shift, 0.0)
        numerator, denominator, is_upper = compute_tail_factor(a, b, x, y, deviation, scale, deviance, active)
        slope, exponent = scale / numerator * denominator, remainder - deviance  # d log(tail) / dt
        if any_of(is_upper):
            exp_factor = exp(exponent)
            lower_tail = 1.0 - numerator / denominator * exp_factor
            has_cancellation = active & is_upper & (lower_tail < 0.1) & (b < 1.0)
            if any_of(has_cancellation):
                # Masked arguments keep the compiler from hoisting this rare work out of the loop.
                series_a, series_b = where(has_cancellation, b, 0.5), where(has_cancellation, a, 0.5)
                series_exponent, correction = evaluate_power_series(series_a, series_b, y, has_cancellation)
                lower_tail = where(
                    has_cancellation, compute_series_complement(b, a, series_exponent, correction), lower_tail
                )
            slope = where(is_upper, scale / lower_tail * exp_factor, slope)
            exponent = where(is_upper, 0.0, exponent)
            numerator, denominator = where(is_upper, lower_tail, numerator), where(is_upper, 1.0, denominator)
        relative_residual = compute_scaled_exp(denominator / numerator, log_p - exponent) - 1.0
        inverse_length = 1.0 + abs(deviation) + sqrt(n * x * y)
        can_refine = abs(relative_residual) * inverse_length < REFINEMENT_RADIUS * slope
        can_refine = can_refine & (abs(relative_residual) < 0.4)
        if any_of(can_refine):
            scaled_mass = where(active & can_refine, relative_residual / slope, scaled_mass)
        active = active & ~can_refine
        if not any_of(active):
            break
        residual = log_p - (compute_log_quotient(numerator, denominator) + exponent)
        active = active & (abs(residual) > -2e-16 * log_p)
        # Model the slope as exponential in t: exact for a power-law tail and for a gamma tail.
        newton_step = residual / slope
        curvature = where(abs(deviation - slope) > 1e-12 * slope, deviation - slope, 0.0) * newton_step
        step = where(
            (curvature > -0.9) & (abs(curvature) > 1e-3),
            newton_step * (log1p(curvature) / curvature),
            newton_step,
        )
        bracket_low = where(residual > 0.0, 0.0, bracket_low)
        bracket_high = where(residual > 0.0, bracket_high, 0.0)
        is_accepted = (step > bracket_low) & (step < bracket_high) & (abs(step) < 0.6 * second_last_step)
        step = where(is_accepted, step, 0.5 * (bracket_low + bracket_high))
        # Newton's method overshoots from above. A geometric step limit keeps the bracket accurate.
        max_step = maximum(
            2.0 * sqrt(1.0 / a + 1.0 / b) + 4e-16, where(last_step < inf, 8.0 * last_step, 0.0)
        )
        step = where(~is_accepted | (residual < 0.0), minimum(max_step, maximum(-max_step, step)), step)
        new_x, new_y = shift_logit(x, y, step)
        clipped_x, clipped_y = maximum(new_x, MIN_SUBNORMAL), maximum(new_y, MIN_SUBNORMAL)
        has_stalled = (abs(step) < 1e-16) | ((clipped_x == x) & (clipped_y == y))
        is_clipped = (minimum(new_x, new_y) < 1e-308) | (abs(step) > 1400.0)
        if any_of(is_clipped):
            step = where(
                is_clipped, compute_log_quotient(clipped_x, x) - compute_log_quotient(clipped_y, y), step
            )
        bracket_low, bracket_high = bracket_low - step, bracket_high - step
        last_step, second_last_step = abs(step), last_step
        x = where(active, where(has_stalled, new_x, clipped_x), x)
        y = where(active, where(has_stalled, new_y, clipped_y), y)
        active = active & ~has_stalled
        if not any_of(active):
            break
    w = refine_quantile(n, x, y, deviation, scaled_mass, scaled_mass != 0.0)
    correction = where(scaled_mass != 0.0, x * (y * w), 0.0)
    new_x, new_y = x + correction, y - correction
    return where(x < y, new_x, 1.0 - new_y), where(x < y, 1.0 - new_x, new_y)


def compute_ppf(a: Real, b: Real, probability: Real, is_upper: Real, is_log: Real) -> Real:
    """Return x with P(X <= x) = `probability`, or with P(X > x) = `probability` if `is_upper` is 1.

    If `is_log` is 1, `probability` is a log probability.
    """
    log_mask = is_log > 0.0
    is_above_half = probability > where(log_mask, -LN2, 0.5)
    is_interior = where(log_mask, -inf, 0.0) < probability
    is_interior = is_interior & (probability < where(log_mask, 0.0, 1.0))
    p = where(is_above_half, 1.0 - probability, probability)
    if any_of(log_mask):
        p = where(is_above_half, -expm1(probability), exp(probability))
    log_p = where(is_interior, where(log_mask & ~is_above_half, probability, log(p)), -1.0)
    is_reflected = is_above_half ^ (is_upper > 0.0)
    has_closed_form = ~is_interior | ((a == b) & ((a == 1.0) | (p == 0.5)))  # here the quantile is p
    x, y = find_lower_quantile(
        where(is_reflected, b, a),
        where(is_reflected, a, b),
        where(is_interior, p, 0.5),
        log_p,
        ~has_closed_form,
    )
    p = where(p >= 0.0, p, nan)
    return where(is_reflected, where(has_closed_form, 1.0 - p, y), where(has_closed_form, abs(p), x))
