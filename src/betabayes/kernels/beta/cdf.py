"""The lower and upper tail probabilities of the Beta distribution, each with full relative accuracy.

The direct tail, on the same side of the mean as x, is computed as factor * e^exponent, so that its log does
not underflow. The complementary tail is 1 minus the direct tail, unless it is also small: that requires a
shape below 1, where the power series gives both. `deviation` is a y - b x, and `deviance` is the negated
result of `compute_log_power`.

A sum ends when a term no longer changes it. Terms decrease from there, so that an element's result does not
depend on how long the others in its vector continue.
"""

from math import inf, pi

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    any_of,
    expm1,
    log,
    log1p,
    minimum,
    polyval,
    sqrt,
    where,
)
from betabayes.kernels.beta.pdf import (
    INV_SQRT_TAU,
    compute_deviation,
    compute_log_power,
    compute_normalization,
)
from betabayes.kernels.coefficients import EXPANSION, MILLS_DENOMINATOR, MILLS_NUMERATOR, RECIPROCAL_GAMMA
from betabayes.kernels.special import (
    compute_fractional_increment,
    compute_log_product,
    compute_log_quotient,
    compute_scaled_exp,
)

TOLERANCE = 1e-16
MAX_TERMS = 400  # an upper bound that guarantees termination; no input approaches it
FOUR_PI = 4.0 * pi


def evaluate_continued_fraction(a: Real, b: Real, x: Real, y: Real, deviation: Real, active: Mask) -> Real:
    """Return x^a y^b / (B(a, b) I_x(a, b)), for x <= (a + 1) / (a + b + 2).

    This is the even part of DLMF 8.17.22 in terms of `deviation`. Summing differences of convergents (Steed's
    method) limits the accumulation of rounding error.
    """
    # `inverse` is 1 / (a + 2m + 1). Computing it one iteration ahead hides the latency of the division.
    m, inverse, next_inverse = 0.0, 1.0 / (a + 1.0), 1.0 / (a + 3.0)
    offset, intercept, slope = (a + b - 1.0) * x, deviation + 1.0, y + 1.0
    factor, ratio, weight = a * inverse, 0.0, where(active, 1.0, 0.0)
    total = factor * intercept
    for _ in range(MAX_TERMS):
        m = m + 1.0
        w = (m - b) * x * (m * inverse)
        numerator = factor * (offset + m * x) * w
        inverse, next_inverse = next_inverse, 1.0 / (a + (m + m + 3.0))
        factor = (a + m) * inverse
        ratio = 1.0 / (m - w + factor * (intercept + m * slope) - numerator * ratio)
        difference = weight * numerator * ratio
        previous_total, total, weight = total, total - difference, difference * ratio
        if not any_of(abs(total - previous_total) > 0.0):
            break
    return total


def evaluate_temme_expansion(a: Real, b: Real, z: Real, active: Mask) -> Real:
    """Return I_x(a, b) / phi(z), for large shapes and x below the mean with deviance z^2 / 2, z <= 4.

    The tail is the integral of the normal density phi times a power series (Temme's expansion, DLMF
    8.18(ii)). Termwise integration gives moments of the normal tail.
    """
    inverse_n = 1.0 / (a + b)
    complement = b * inverse_n
    w, inverse_precision = a * inverse_n * complement, 1.0 / (a * complement)
    skew, z_square = (a - b) * inverse_n * sqrt(inverse_precision), z * z
    even_moment, odd_moment = polyval(MILLS_NUMERATOR, z) / polyval(MILLS_DENOMINATOR, z), 1.0
    total, power = even_moment + EXPANSION[1][0] * skew, where(active, 1.0, 0.0)
    z_power, k, tolerance = 1.0, 0.0, TOLERANCE
    for pair_index in range(1, len(EXPANSION) // 2):
        even_moment, z_power, k = (k + 1.0) * even_moment + z_power * z, z_power * z_square, k + 2.0
        odd_moment, power = k * odd_moment + z_power, power * inverse_precision
        tolerance = tolerance * FOUR_PI  # the radius of convergence in z is sqrt(4 pi a b / (a + b))
        needs_terms = power * even_moment > tolerance
        if not any_of(needs_terms):
            break
        power = where(needs_terms, power, 0.0)
        even_row: Real = EXPANSION[2 * pair_index]
        odd_row: Real = EXPANSION[2 * pair_index + 1]
        even_term, odd_term = even_row[0] * w + even_row[1], odd_row[0] * w + odd_row[1]
        for j in range(2, pair_index + 1):
            even_term, odd_term = even_term * w + even_row[j], odd_term * w + odd_row[j]
        total = total + power * (even_term * even_moment + odd_term * skew * odd_moment)
    return total


def evaluate_power_series(a: Real, b: Real, x: Real, active: Mask) -> tuple[Real, Real]:
    """Return (t, c) with I_x(a, b) = b / (a + b) e^t (1 + c), for a < 1 and x <= (a + 1) / (a + b + 2).

    I_x = x^a / (a B(a, b)) (1 + a sum (1 - b)_j x^j / (j! (a + j))) (DLMF 8.17.7). Both results are O(a).
    """
    exponent = a * compute_log_product(x, b + 1.0 + a) + compute_fractional_increment(b + 1.0, a)
    total, bx = polyval(RECIPROCAL_GAMMA, a), b * x  # 1 + a total = 1 / Gamma(1 + a)
    term, j, factorial = where(active, 1.0 + a * total, 0.0), 0.0, 1.0
    for _ in range(MAX_TERMS):
        j = j + 1.0
        term, factorial = term * (j * x - bx), factorial * j
        previous_total, total = total, total + term / ((a + j) * factorial)
        if not any_of(abs(total - previous_total) > 0.0):
            break
    return exponent, a * total


def compute_series_complement(a: Real, b: Real, exponent: Real, correction: Real) -> Real:
    """Return 1 - I_x(a, b) without cancellation, from the results of `evaluate_power_series`."""
    return (a - b * (expm1(exponent) * (1.0 + correction) + correction)) / (a + b)


def compute_tail_factor(
    a: Real, b: Real, x: Real, y: Real, deviation: Real, scale: Real, deviance: Real, active: Mask
) -> tuple[Real, Real, Mask]:
    """Return the numerator and denominator of the direct tail's factor, and whether it is the upper tail."""
    min_shape = minimum(a, b)
    is_central = (min_shape > 20.0) & (deviance < minimum(8.0, 0.25 * (min_shape - 18.0)))
    is_upper = where(is_central, deviation, deviation + (y - x)) < 0.0
    tail_a, tail_b = where(is_upper, b, a), where(is_upper, a, b)
    numerator, denominator, needs_fraction = scale, 1.0, active & ~is_central
    if any_of(is_central):
        expansion = evaluate_temme_expansion(tail_a, tail_b, sqrt(deviance + deviance), is_central)
        numerator = where(is_central, expansion * INV_SQRT_TAU, scale)
    if any_of(needs_fraction):
        tail_x, tail_y = where(is_upper, y, x), where(is_upper, x, y)
        tail_deviation = where(is_upper, -deviation, deviation)
        fraction = evaluate_continued_fraction(tail_a, tail_b, tail_x, tail_y, tail_deviation, needs_fraction)
        denominator = where(needs_fraction, fraction, 1.0)
    return numerator, denominator, is_upper


def compute_lower_tail(a: Real, b: Real, x: Real, y: Real, return_log: Real) -> Real:
    """Return I_x(a, b), or its log if `return_log` is 1. `x` and `y` = 1 - x must be positive."""
    deviation = compute_deviation(a, b, x, y)
    is_upper = deviation + (y - x) < 0.0
    tail_a, tail_b = where(is_upper, b, a), where(is_upper, a, b)
    has_series = tail_a < 1.0
    numerator, denominator, exponent, correction = 1.0, 1.0, 0.0, 0.0
    if any_of(~has_series):
        shift, scale, remainder = compute_normalization(a, b)
        deviance = -compute_log_power(a, b, x, y, deviation, shift, 0.0)
        numerator, denominator, is_upper = compute_tail_factor(
            a, b, x, y, deviation, scale, deviance, ~has_series
        )
        exponent = remainder - deviance
    if any_of(has_series):
        series_exponent, correction = evaluate_power_series(tail_a, tail_b, where(is_upper, y, x), has_series)
        numerator = where(has_series, tail_b * (1.0 + correction), numerator)
        denominator = where(has_series, a + b, denominator)
        exponent = where(has_series, series_exponent, exponent)
    direct_tail = compute_scaled_exp(numerator / denominator, exponent)
    complementary_tail = 1.0 - direct_tail
    has_cancellation = has_series & (direct_tail > where(is_upper | (return_log > 0.0), 0.9, 0.999999))
    if any_of(has_cancellation):
        series_complement = compute_series_complement(tail_a, tail_b, exponent, correction)
        complementary_tail = where(has_cancellation, series_complement, complementary_tail)
    tail = where(is_upper, complementary_tail, direct_tail)
    complement = where(is_upper, direct_tail, complementary_tail)
    if any_of(return_log > 0.0):
        log_factor = compute_log_quotient(
            where(is_upper, complementary_tail, numerator), where(is_upper, 1.0, denominator)
        )
        log_tail = where(is_upper, log_factor, log_factor + exponent)
        return where(tail > 0.5, log1p(-complement), log_tail)
    return where(complement < 0.01, 1.0 - complement, tail)


def compute_cdf(a: Real, b: Real, x: Real, is_upper: Real, return_log: Real) -> Real:
    """Return P(X <= x) for any `x`, or P(X > x) if `is_upper` is 1; its log if `return_log` is 1."""
    is_interior, is_reflected = (x > 0.0) & (x < 1.0), is_upper > 0.0
    point = where(is_interior, x, 0.5)
    tail_x, tail_y = where(is_reflected, 1.0 - point, point), where(is_reflected, point, 1.0 - point)
    tail_a, tail_b = where(is_reflected, b, a), where(is_reflected, a, b)
    value = compute_lower_tail(tail_a, tail_b, tail_x, tail_y, return_log)
    # In these cases the cdf is x, clipped to [0, 1].
    has_closed_form = ~is_interior | ((a == b) & ((a == 1.0) | (x == 0.5)))
    if any_of(has_closed_form):
        clipped_x = where(x <= 0.0, 0.0, minimum(1.0, x))
        tail = where(is_reflected, 1.0 - clipped_x, clipped_x)
        complement = where(is_reflected, clipped_x, 1.0 - clipped_x)
        log_tail = where(tail > 0.5, log1p(0.0 - complement), where(tail == 0.0, -inf, log(tail)))
        value = where(has_closed_form, where(return_log > 0.0, log_tail, tail), value)
    return value
