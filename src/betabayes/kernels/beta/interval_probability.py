"""The probability of an interval, with full relative accuracy even if the two cdf values nearly cancel."""

from betabayes.kernels.backends.primitives import Mask, Real, any_of, expm1, maximum, minimum, rint, where
from betabayes.kernels.beta.cdf import compute_cdf
from betabayes.kernels.beta.pdf import compute_deviation, compute_log_power, compute_normalization
from betabayes.kernels.beta.ppf import shift_logit
from betabayes.kernels.coefficients import LEGENDRE_8
from betabayes.kernels.special import compute_log1p_ratio, compute_scaled_exp

MAX_PANELS = 800  # exceeds the range of logit(x) over all float64 x in (0, 1)


def integrate_narrow_interval(a: Real, b: Real, low: Real, high: Real, active: Mask) -> Real:
    """Integrate the logit's nearly constant density from `low` to `high`, on panels of logit width <= 1."""
    shift, scale, remainder = compute_normalization(a, b)
    width = compute_log1p_ratio(low, high - low) + compute_log1p_ratio(1.0 - high, high - low)
    panel_count, total = rint(width + 0.5), 0.0
    panel_count = maximum(panel_count, 1.0)
    low_deviation = compute_deviation(a, b, low, 1.0 - low)
    for panel in range(MAX_PANELS):
        for node in range(len(LEGENDRE_8)):
            offset = (panel + LEGENDRE_8[node][0]) * (width / panel_count)
            x, y = shift_logit(low, 1.0 - low, offset)
            # This form of a y - b x is insensitive to the rounding error of x.
            deviation = low_deviation + (a + b) * x * (1.0 - low) * expm1(-offset)
            log_power = compute_log_power(a, b, x, y, deviation, shift, 0.0)
            density = compute_scaled_exp(scale, remainder + log_power)
            total = where(active, total + LEGENDRE_8[node][1] * density, total)
        active = active & (panel_count > panel + 1.0)
        if not any_of(active):
            break
    return total * (width / panel_count)


def compute_interval_probability(a: Real, b: Real, low: Real, high: Real) -> Real:
    """Return P(low < X < high), for low <= high."""
    cdf_high = compute_cdf(a, b, high, 0.0, 0.0)
    sf_low = compute_cdf(a, b, low, 1.0, 0.0)
    use_upper_tail = sf_low < cdf_high
    enclosing_tail = minimum(sf_low, cdf_high)
    inner_tail = compute_cdf(a, b, where(use_upper_tail, high, low), where(use_upper_tail, 1.0, 0.0), 0.0)
    mass = enclosing_tail - inner_tail
    # The logit's density is log-concave, so it is nearly constant over a small fraction of a tail.
    is_narrow = mass < 0.125 * enclosing_tail
    if any_of(is_narrow):
        start, stop = where(is_narrow, low, 0.5), where(is_narrow, high, 0.5)
        mass = where(is_narrow, integrate_narrow_interval(a, b, start, stop, is_narrow), mass)
    return where((low == low) & (high == high), mass, low + high)
