"""Fit a Beta distribution to two quantiles, by Broyden's method with a trust region.

The unknowns are the logit of the mean, log(a / b), and the log of the precision, a b / (a + b). The residuals
u and v, for the midpoint and the log distance of the two normal scores, are nearly linear in them.
"""

from betabayes.kernels.backends.primitives import (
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
from betabayes.kernels.special import compute_log1p_ratio

MAX_ITERATIONS = 150
MIN_SHAPE, MAX_SHAPE = 1e-300, 1e300


def approximate_normal_score(logit: Real) -> Real:
    """Return z with logit(Phi(z)) = `logit`, to about 1%. The error does not affect the root."""
    return logit / sqrt(1.246 + sqrt(1.69 + 0.25 * logit * logit))


def compute_cdf_score(a: Real, b: Real, x: Real, target_score: Real) -> Real:
    """Return the normal score of I_x(a, b), computed from the tail that is smaller at `target_score`."""
    is_upper = target_score > 0.0
    tail_x, tail_y = where(is_upper, 1.0 - x, x), where(is_upper, x, 1.0 - x)
    log_tail = compute_lower_tail(where(is_upper, b, a), where(is_upper, a, b), tail_x, tail_y, 1.0)
    log_tail = maximum(-1e150, minimum(-1e-300, log_tail))
    score = approximate_normal_score(log_tail - log(-expm1(log_tail)))
    return where(is_upper, -score, score)


def compute_residuals(
    a: Real, b: Real, low: Real, high: Real, low_target: Real, high_target: Real
) -> tuple[Real, Real]:
    """Return the residuals of the midpoint and of the log distance of the scores at `low` and `high`."""
    low_score = compute_cdf_score(a, b, low, low_target)
    high_score = compute_cdf_score(a, b, high, high_target)
    distance = maximum(1e-300, high_score - low_score) / (high_target - low_target)
    return 0.5 * ((low_score - low_target) + (high_score - high_target)), log(distance)


def shift_shapes(a: Real, b: Real, logit_step: Real, log_precision_step: Real) -> tuple[Real, Real]:
    """Return (a, b) after adding the two steps to log(a / b) and to log(a b / (a + b))."""
    odds_ratio = exp(minimum(600.0, maximum(-600.0, logit_step)))
    a_factor = exp(log_precision_step) * ((b / (a + b)) + (a / (a + b)) * odds_ratio)
    a, b = a * a_factor, b * (a_factor / odds_ratio)
    return minimum(MAX_SHAPE, maximum(MIN_SHAPE, a)), minimum(MAX_SHAPE, maximum(MIN_SHAPE, b))


def estimate_shapes(low: Real, high: Real, low_logit: Real, high_logit: Real) -> tuple[Real, Real]:
    """Return initial shapes from a normal approximation to logit(X) with a skewness correction."""
    low_target, high_target = approximate_normal_score(low_logit), approximate_normal_score(high_logit)
    width = compute_log1p_ratio(low, high - low) + compute_log1p_ratio(1.0 - high, high - low)
    sd = width / (high_target - low_target)
    odds = exp(minimum(600.0, maximum(-600.0, log(low / (1.0 - low)) - sd * low_target)))
    # Cornish-Fisher expansion, with skewness approximately -asymmetry * sd.
    asymmetry = (1.0 - odds) / (1.0 + odds)
    sd = sd * (1.0 + minimum(0.3, maximum(-0.3, asymmetry * sd * (low_target + high_target) * (1.0 / 6.0))))
    precision = 1.0 / (sd * sd) + (1.0 + asymmetry * asymmetry) / (4.0 + 2.0 * sd)
    skew_correction = asymmetry * minimum(1.5, (2.0 - low_target * high_target) / (6.0 * precision))
    odds = odds * exp(minimum(2.0, maximum(-2.0, skew_correction)))
    # Markov's inequality bounds the mean from both sides.
    min_mean, min_complement = high / (1.0 + exp(high_logit)), (1.0 - low) / (1.0 + exp(-low_logit))
    odds = minimum(1.0 / maximum(min_complement, MIN_SHAPE), maximum(maximum(min_mean, MIN_SHAPE), odds))
    a, b = minimum(MAX_SHAPE, precision * (1.0 + odds)), minimum(MAX_SHAPE, precision * (1.0 + 1.0 / odds))
    # If b <= 1, the cdf is at most x^a, which bounds a. The bound on b is symmetric.
    max_a = minimum(log1p(exp(-low_logit)) / -log(low), log1p(exp(-high_logit)) / -log(high))
    max_b = minimum(log1p(exp(low_logit)) / -log1p(-low), log1p(exp(high_logit)) / -log1p(-high))
    return where((b < 1.0) & (a > b), minimum(a, max_a), a), where((a < 1.0) & (b > a), minimum(b, max_b), b)


def fit_two_quantiles(low: Real, high: Real, low_logit: Real, high_logit: Real) -> tuple[Real, Real, Real]:
    """Return (a, b, residual) such that logit(cdf) is `low_logit` at `low` and `high_logit` at `high`.

    `low` must be less than `high`. `residual` is |u| + |v|.
    """
    low_target, high_target = approximate_normal_score(low_logit), approximate_normal_score(high_logit)
    a, b = estimate_shapes(low, high, low_logit, high_logit)
    u, v = compute_residuals(a, b, low, high, low_target, high_target)
    residual, residual_ratio, radius = abs(u) + abs(v), 1.0, 2.0
    # Initialize the Jacobian from the same expansion. Finite differences replace it if convergence is slow.
    sqrt_precision = sqrt(a * (b / (a + b)))
    asymmetry = (b - a) / (a + b)
    midpoint = 0.5 * (low_target + high_target)
    skew_term = asymmetry / (6.0 * sqrt_precision)
    u_by_logit, v_by_logit = -sqrt_precision - asymmetry * midpoint * (1.0 / 3.0), asymmetry * (-1.0 / 3.0)
    square_sum = low_target * low_target + high_target * high_target
    u_by_precision = 0.5 * midpoint - skew_term * (2.0 + 0.5 * square_sum)
    v_by_precision = 0.5 - 2.0 * skew_term * midpoint
    active = residual > 0.0
    needs_jacobian = active & (sqrt_precision < 1.0)
    for _ in range(MAX_ITERATIONS):
        precision = 1.0 / (1.0 / a + 1.0 / b)
        logit_scale = 1.0 / sqrt(precision + 0.5)  # changes a normal score by about 1
        if any_of(needs_jacobian):
            c, d = shift_shapes(a, b, 1e-4 * logit_scale, 0.0)
            perturbed_u, perturbed_v = compute_residuals(c, d, low, high, low_target, high_target)
            u_by_logit = where(needs_jacobian, (perturbed_u - u) * 1e4 / logit_scale, u_by_logit)
            v_by_logit = where(needs_jacobian, (perturbed_v - v) * 1e4 / logit_scale, v_by_logit)
            perturbed_u, perturbed_v = compute_residuals(
                a * 1.0001, b * 1.0001, low, high, low_target, high_target
            )
            u_by_precision = where(needs_jacobian, (perturbed_u - u) * 10000.5, u_by_precision)
            v_by_precision = where(needs_jacobian, (perturbed_v - v) * 10000.5, v_by_precision)
        determinant = u_by_logit * v_by_precision - u_by_precision * v_by_logit
        logit_step = (u_by_precision * v - v_by_precision * u) / determinant
        log_precision_step = (v_by_logit * u - u_by_logit * v) / determinant
        step_length = abs(logit_step) / (logit_scale + 1.0 / precision) * 0.5 + abs(log_precision_step)
        damping = where(step_length > radius, radius / step_length, 1.0)
        logit_step, log_precision_step = logit_step * damping, log_precision_step * damping
        c, d = shift_shapes(a, b, logit_step, log_precision_step)
        # Accept a step without evaluating it if its predicted residual is at the level of rounding error.
        is_final_step = (
            active & (residual < 1e-9) & (residual * residual_ratio < 3e-12) & (step_length < 1e-7)
        )
        a, b, active = where(is_final_step, c, a), where(is_final_step, d, b), active & ~is_final_step
        if not any_of(active):
            break
        new_u, new_v = compute_residuals(c, d, low, high, low_target, high_target)
        new_residual = abs(new_u) + abs(new_v)
        has_improved = active & (new_residual < residual)
        weighted_step = logit_step / (logit_scale * logit_scale)
        scale = 1.0 / (logit_step * weighted_step + log_precision_step * log_precision_step)
        u_error, v_error = (new_u - (1.0 - damping) * u) * scale, (new_v - (1.0 - damping) * v) * scale
        u_by_logit = u_by_logit + u_error * weighted_step
        u_by_precision = u_by_precision + u_error * log_precision_step
        v_by_logit = v_by_logit + v_error * weighted_step
        v_by_precision = v_by_precision + v_error * log_precision_step
        reduced_radius = where(needs_jacobian, 0.25 * step_length * damping, radius)
        radius = where(has_improved, minimum(2.0, 2.0 * radius), reduced_radius)
        is_slow = ~(new_residual < 0.3 * residual)
        # A small residual that stops decreasing has reached the level of rounding error.
        has_stalled = is_slow & needs_jacobian & (residual < 1e-7)
        a, b = where(has_improved, c, a), where(has_improved, d, b)
        u, v = where(has_improved, new_u, u), where(has_improved, new_v, v)
        residual, residual_ratio = (
            where(has_improved, new_residual, residual),
            where(has_improved, new_residual / residual, 1.0),
        )
        active = active & (residual > 0.0) & ~has_stalled & (radius > 1e-9)
        needs_jacobian = active & is_slow
        if not any_of(active):
            break
    return a, b, residual
