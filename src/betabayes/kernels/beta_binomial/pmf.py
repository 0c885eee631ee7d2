"""The beta-binomial probability of s successes and f failures, for a rate distributed as Beta(a, b)."""

from math import nan

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    any_of,
    exp2,
    get_exponent,
    log1p,
    maximum,
    minimum,
    where,
)
from betabayes.kernels.beta.pdf import compute_log_power, compute_normalization
from betabayes.kernels.special import (
    compute_cross_difference,
    compute_log1p_ratio,
    compute_log_gamma_increment,
    compute_log_quotient,
    compute_scaled_exp,
)

MAX_TERMS = 4096  # numerical integration is faster than a longer sum


def compute_logpmf_at_zero(a: Real, b: Real, n: Real) -> Real:
    """Return log(B(a, b + n) / B(a, b)), with full relative accuracy near 0. It is symmetric in a and n."""
    low, high, shifted_b = minimum(a, n), maximum(a, n), b + 1.0
    increment = compute_log_gamma_increment(shifted_b + high, low)
    increment = increment - compute_log_gamma_increment(shifted_b, low)
    shift_correction = compute_log1p_ratio(b, low * (high / (b + high + low)))
    return 0.0 - (low * log1p(high / (shifted_b + low)) + increment + shift_correction)


def compute_logpmf(a: Real, b: Real, s: Real, f: Real) -> Real:
    """Return log P(s successes, f failures), as log(likelihood * prior / posterior) at one rate x.

    Bayes' rule holds at any x. At the posterior mean, the posterior's deviances are 0, which avoids
    cancellation.
    """
    shift, posterior_scale, posterior_remainder = compute_normalization(a + s, b + f)
    total = (a + s + shift) + (b + f + shift)
    x, y = (a + s + shift) / total, (b + f + shift) / total
    # Derive both deviations from a f - b s with exact products: x is too inexact for large a + b.
    scale = exp2(-get_exponent(total))
    cross_difference = compute_cross_difference(a * scale, b * scale, s, f) / (total * scale)
    prior_deviation = cross_difference + shift * (a - b) / total
    data_deviation = (shift * (s - f) / total - cross_difference) + (y - x)
    prior_shift, prior_scale, prior_remainder = compute_normalization(a, b)
    _, data_scale, data_remainder = compute_normalization(s + 1.0, f + 1.0)
    n = s + f
    data_scale = data_scale * ((n + 2.0) / (s + 1.0) / (f + 1.0)) * ((n + 2.0) / (n + 1.0))
    value = (
        compute_log_quotient(prior_scale, posterior_scale / data_scale)
        + (prior_remainder + data_remainder - posterior_remainder)
        + compute_log_power(a, b, x, y, prior_deviation, prior_shift, 0.0)
        + compute_log_power(s + 1.0, f + 1.0, x, y, data_deviation, 0.0, 1.0)
    )
    is_near_one = (minimum(s, f) == 0.0) & (value > -0.1)
    if any_of(is_near_one):
        value = where(
            is_near_one, compute_logpmf_at_zero(where(s == 0.0, a, b), where(s == 0.0, b, a), n), value
        )
    return value


def compute_cdf(a: Real, b: Real, c: Real, d: Real) -> Real:
    """Return P(fewer than c successes in c + d - 1 trials), or NaN if it needs over MAX_TERMS terms.

    The tail on the same side of the mean as c is summed. The other tail is its complement, or is summed too
    if it is below 0.1.
    """
    is_upper = (c - 0.5) * (b / (a + b)) > (d - 0.5) * (a / (a + b))
    active, result = c > 0.0, 0.0
    for _ in range(2):
        tail_a, tail_b = where(is_upper, b, a), where(is_upper, a, b)
        s, f = where(is_upper, d, c) - 1.0, where(is_upper, c, d)
        is_summable = (s < MAX_TERMS) | (compute_term_ratio(tail_a, tail_b, maximum(s, 1.0), f) < 0.25)
        tail = where(is_summable, sum_lower_tail(tail_a, tail_b, s, f, active & is_summable), nan)
        result = where(active, where(is_upper, 1.0 - tail, minimum(1.0, tail)), result)
        active = active & is_upper & (tail > 0.9)
        if not any_of(active):
            break
        is_upper = is_upper & ~active
    return result


def compute_term_ratio(a: Real, b: Real, s: Real, f: Real) -> Real:
    """Return pmf(s - 1) / pmf(s), for s + f trials."""
    return (s / (f + 1.0)) * ((b + f) / (a + (s - 1.0)))


def sum_lower_tail(a: Real, b: Real, s: Real, f: Real, active: Mask) -> Real:
    """Return P(at most s successes in s + f trials), from the ratios of consecutive terms."""
    log_first_term, term, total = compute_logpmf(a, b, s, f), 1.0, 1.0
    for _ in range(MAX_TERMS):
        active = active & (term * s > 1e-16 * total)  # later terms are smaller still
        if not any_of(active):
            break
        term = term * compute_term_ratio(a, b, s, f)
        total = where(active, total + term, total)
        s, f = s - 1.0, f + 1.0
    return where(active, nan, compute_scaled_exp(total, log_first_term))
