"""Sort keys for `Elementwise`: estimates of the branches and iteration counts of the Beta kernels.

They affect only speed, so they are approximate.
"""

from betabayes.kernels.backends.primitives import (
    Real,
    any_of,
    get_exponent,
    maximum,
    minimum,
    rint,
    sqrt,
    where,
)


def compute_octave(value: Real, low: float, high: float) -> Real:
    """Return the binary exponent of `value` >= 0, clipped to [low, high], minus `low`."""
    return minimum(maximum(get_exponent(value), low), high) - low


def compute_cdf_key(a: Real, b: Real, x: Real, is_upper: Real, return_log: Real) -> Real:
    """Return 0 to 15 for Temme's expansion, and above that a bucket of the continued fraction's length."""
    min_shape, max_shape, point = minimum(a, b), maximum(a, b), where(a < b, x, 1.0 - x)
    gamma_point = (a + b + 2.0) * point  # approximately a gamma variate of shape `min_shape`
    excess = gamma_point - (min_shape + 1.0)
    max_square = min_shape * minimum(16.0, 0.5 * (min_shape - 18.0)) * max_shape
    is_central = (min_shape > 20.0) & (excess * excess * (a + b) < max_square)
    is_above, key = excess > 0.0, compute_octave(min_shape, 5.0, 20.0)
    has_series = where(is_above, max_shape, min_shape) < 1.0
    if any_of(~is_central & ~has_series):
        # The fraction is longest where the tails switch. These terms are measures of the distance from there.
        distance = where(is_above, gamma_point + 9.0 * sqrt(point), gamma_point + 10.0 * point) / (
            1.0 - point
        )
        square = distance * distance
        fraction_key = where(
            is_above,
            36.0 + compute_octave(square * square, 1.0, 36.0),
            16.0 + compute_octave(square, -9.0, 10.0),
        )
        key = where(is_central, key, fraction_key)
    if any_of(has_series):
        # The power series has about 53 / -log2(ratio) terms.
        ratio = where(is_above, 1.0 - point, point * (1.0 + 0.125 * max_shape))
        square = ratio * ratio
        key = where(has_series, 72.0 + 200.0 / maximum(4.0, -get_exponent(square * square)), key)
    return key


def compute_ppf_key(a: Real, b: Real, probability: Real, is_upper: Real, is_log: Real) -> Real:
    """Return a bucket of the smaller shape and, unless that is large, of the probability on its side."""
    min_shape = minimum(a, b)
    lower_tail = where((a < b) ^ (is_upper > 0.0), probability, 1.0 - probability)
    tail_bucket = where(is_log > 0.0, 0.0, rint(10.99 * lower_tail * lower_tail - 0.495))
    return where(
        min_shape < 32.0,
        11.0 * compute_octave(min_shape, -4.0, 5.0) + tail_bucket,
        110.0 + compute_octave(min_shape, 6.0, 20.0),
    )


def compute_sampling_key(a: Real, b: Real, key: Real) -> Real:
    """Return the number of shapes below 1, which selects the sampling method."""
    return where(a < 1.0, 1.0, 0.0) + where(b < 1.0, 1.0, 0.0)
