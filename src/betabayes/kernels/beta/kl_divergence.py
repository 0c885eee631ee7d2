"""The Kullback-Leibler divergence KL(Beta(a, b) || Beta(c, d))."""

from betabayes.kernels.backends.primitives import Real, any_of, exp2, get_exponent, maximum, minimum, where
from betabayes.kernels.beta.pdf import compute_log_beta
from betabayes.kernels.special import (
    compute_cross_difference,
    compute_digamma_increment,
    compute_log_quotient,
    compute_remainder_differences,
    negative_log1pmx,
)


def compute_ratio_deviance(s: Real, t: Real, difference: Real) -> Real:
    """Return t/s - 1 - log(t/s), given difference = t - s."""
    u = difference / s
    is_near_one = abs(u) < 0.5
    return where(
        is_near_one,
        negative_log1pmx(where(is_near_one, u, 0.0), where(is_near_one, t / s, 1.0), 1.0),
        u - compute_log_quotient(t, s),
    )


def compute_bregman_remainder(s: Real, t: Real, difference: Real) -> Real:
    """Return log Gamma(t) - log Gamma(s) - (t - s) psi(s), minus its leading term t log(t/s) - t + s."""
    log_term = 0.5 * compute_ratio_deviance(s, t, difference)
    return log_term + difference * (difference * compute_remainder_differences(s, t)[1])


def compute_shifted_divergence(a: Real, b: Real, c: Real, d: Real, shift: Real) -> Real:
    """Return the divergence after adding `shift` to each shape, from terms that are 0 at (c, d) = (a, b)."""
    difference_a, difference_b = c - a, d - b
    # The leading terms sum to two deviances in (a d - b c) / (a + b), which needs exact products.
    scale = exp2(-get_exponent(a + b + 1.0))
    cross_difference = compute_cross_difference(a * scale, b * scale, c, d)
    cross_difference = cross_difference + shift * (difference_b - difference_a) * scale
    a, b, c, d = a + shift, b + shift, c + shift, d + shift
    n, m = a + b, c + d
    cross_difference = cross_difference / (n * scale)
    deviance_a = c * negative_log1pmx(cross_difference / c, a / n, m / c)
    deviance_b = d * negative_log1pmx(-cross_difference / d, b / n, m / d)
    total = deviance_a + deviance_b
    remainder_a = compute_bregman_remainder(a, c, difference_a)
    remainder_b = compute_bregman_remainder(b, d, difference_b)
    remainder_n = compute_bregman_remainder(n, m, difference_a + difference_b)
    return total + minimum(remainder_a, remainder_b) + (maximum(remainder_a, remainder_b) - remainder_n)


def compute_kl_divergence(a: Real, b: Real, c: Real, d: Real) -> Real:
    """Return KL(Beta(a, b) || Beta(c, d)) in nats."""
    has_small_shape = minimum(minimum(a, b), minimum(c, d)) < 1.0
    total = compute_shifted_divergence(a, b, c, d, where(has_small_shape, 1.0, 0.0))
    if any_of(has_small_shape):
        n, m, difference = a + b, c + d, (c - a) + (d - b)
        # Undo the shift with Gamma(s + 1) = s Gamma(s).
        positive_terms = total + compute_ratio_deviance(a, c, c - a) + compute_ratio_deviance(b, d, d - b)
        negative_terms = compute_ratio_deviance(n, m, difference)
        negative_terms = negative_terms + compute_ratio_deviance(n + 1.0, m + 1.0, difference)
        # The direct formula cancels less if one shape is very small and the other changes by a large amount.
        log_beta_ab, log_beta_cd = compute_log_beta(a, b), compute_log_beta(c, d)
        digamma_term_a = (c - a) * compute_digamma_increment(a, b)
        digamma_term_b = (d - b) * compute_digamma_increment(b, a)
        magnitude = 1.0 + abs(log_beta_ab) + abs(log_beta_cd) + abs(digamma_term_a) + abs(digamma_term_b)
        direct_value = (log_beta_cd - log_beta_ab) + (digamma_term_a + digamma_term_b)
        value = where(positive_terms < magnitude, positive_terms - negative_terms, direct_value)
        total = where(has_small_shape, value, total)
    return maximum(0.0, total)
