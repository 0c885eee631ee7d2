"""Beta variates as X / (X + Y), by rejection sampling. A variate depends only on its key and index."""

from math import pi

from betabayes.kernels.backends.primitives import (
    Bits,
    Mask,
    Real,
    any_of,
    exp,
    log,
    maximum,
    minimum,
    polyval,
    sqrt,
    to_float64,
    to_uint64,
    where,
    wrap_uint64,
)
from betabayes.kernels.coefficients import SINE
from betabayes.kernels.special import negative_log1pmx

KEY_LIMIT = 2**52
GOLDEN_GAMMA, FIRST_MULTIPLIER, SECOND_MULTIPLIER = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
MAX_ATTEMPTS = 32  # each attempt has an acceptance probability of at least 0.9
STRIDE = (4 * MAX_ATTEMPTS + 3) * GOLDEN_GAMMA % 2**64  # gives each element a disjoint subsequence


def mix_bits(state: Bits) -> Bits:
    """Apply the output function of SplitMix64 (Steele, Lea and Flood 2014) to `state`."""
    state = wrap_uint64((state ^ (state >> 30)) * FIRST_MULTIPLIER)
    state = wrap_uint64((state ^ (state >> 27)) * SECOND_MULTIPLIER)
    return state ^ (state >> 31)


def seed_state(key: Real, index: Real) -> Bits:
    """Return the initial generator state of the element at `index` in the stream of the random `key`."""
    return wrap_uint64(to_uint64(key) + to_uint64(index) * STRIDE)


def draw_uniform(state: Bits) -> tuple[Bits, Real]:
    """Return the next state and a uniform variate in the open interval (0, 1)."""
    state = wrap_uint64(state + GOLDEN_GAMMA)
    return state, to_float64(mix_bits(state) >> 12) * 2.0**-52 + 2.0**-53


def apply_box_muller(u: Real, v: Real, variance_a: Real, variance_b: Real) -> tuple[Real, Real]:
    """Map the uniform variates `u` and `v` to two independent normal variates with mean 0.

    The angle is drawn from (-pi / 4, pi / 4) and doubled twice, which avoids range reduction.
    """
    angle = (v - 0.5) * (0.5 * pi)
    sine = angle * polyval(SINE, angle * angle)
    cosine_square, double_cosine = 1.0 - sine * sine, 1.0 - 2.0 * sine * sine
    radius_square = -2.0 * log(u)
    return (
        4.0 * sine * double_cosine * sqrt(radius_square * (variance_a * cosine_square)),
        (2.0 * double_cosine * double_cosine - 1.0) * sqrt(radius_square * variance_b),
    )


def compute_log_acceptance(d: Real, t: Real) -> Real:
    """Return the log acceptance probability of d (1 + t)^3 as a gamma variate of shape d + 1/3."""
    return 3.0 * d * (t * t * (0.5 - t * (1.0 / 3.0)) - negative_log1pmx(t, 1.0 + t, 1.0))


def draw_gamma_pair(state: Bits, a: Real, b: Real, active: Mask) -> tuple[Real, Real]:
    """Return values proportional to gamma variates of shapes `a` <= `b`, where b >= 1.

    This is the method of Marsaglia and Tsang (2000), with one acceptance test for both proposals.
    """
    boost_state, state = state, wrap_uint64(state + GOLDEN_GAMMA)
    d_a, d_b = where(a < 1.0, a + 2.0 / 3.0, a - 1.0 / 3.0), b - 1.0 / 3.0
    variance_a, variance_b, t_a, t_b = (1.0 / 9.0) / d_a, (1.0 / 9.0) / d_b, 0.0, 0.0
    for _ in range(MAX_ATTEMPTS):
        state, u = draw_uniform(state)
        state, v = draw_uniform(state)
        proposal_a, proposal_b = apply_box_muller(u, v, variance_a, variance_b)
        t_a, t_b = where(active, proposal_a, t_a), where(active, proposal_b, t_b)
        state, u = draw_uniform(state)
        # Squeeze test: each log acceptance probability is at least -3/4 d t^4 / min(1, 1 + t).
        square_a, square_b, min_root = t_a * t_a, t_b * t_b, 1.0 + minimum(minimum(t_a, t_b), 0.0)
        bound = 0.75 * (d_a * square_a * square_a + d_b * square_b * square_b)
        active = active & ((1.0 - u) * min_root <= bound)
        needs_full_test = active & (min_root > 0.0)
        if any_of(needs_full_test):
            log_acceptance = compute_log_acceptance(d_a, t_a) + compute_log_acceptance(d_b, t_b)
            active = active & ~(needs_full_test & (log(u) < log_acceptance))
        if not any_of(active):
            break
    root_a, root_b = 1.0 + t_a, 1.0 + t_b
    gamma_a, gamma_b = d_a * root_a * root_a * root_a, d_b * root_b * root_b * root_b
    if any_of(a < 1.0):
        # Gamma(a) ~ Gamma(a + 1) U^(1/a). The power can underflow, so it is applied in two factors.
        root = exp(log(draw_uniform(boost_state)[1]) * (0.5 / a))
        return where(a < 1.0, gamma_a / gamma_b * root * root, gamma_a), where(a < 1.0, 1.0, gamma_b)
    return gamma_a, gamma_b


def draw_power_pair(state: Bits, a: Real, b: Real, active: Mask) -> tuple[Real, Real]:
    """Return values proportional to U^(1/a) and V^(1/b), given that their sum is at most 1 (Joehnk 1964).

    The log of their quotient has an asymmetric Laplace distribution, which is sampled by inversion. Given the
    smaller divided by the larger, `ratio`, the condition has probability (1 + ratio)^-(a + b).
    """
    n, weight_a, weight_b = a + b, 1.0, 1.0
    for _ in range(2 * MAX_ATTEMPTS):  # the acceptance probability is at least 1/2 for a, b < 1
        state, u = draw_uniform(state)
        state, v = draw_uniform(state)
        is_lower = u * n < b
        tail = where(is_lower, u, 1.0 - u) * (n / where(is_lower, b, a))
        ratio = exp(log(tail) * (1.0 / where(is_lower, a, b)))
        weight_a = where(active, where(is_lower, ratio, 1.0), weight_a)
        weight_b = where(active, where(is_lower, 1.0, ratio), weight_b)
        # Squeeze test: the [1/1] Pade approximant of the probability decides unless `residual` is small.
        residual = v * (2.0 + (1.0 + n) * ratio) - (2.0 + (1.0 - n) * ratio)
        needs_full_test = active & (abs(residual) < n * (1.0 + n) * (1.0 / 6.0) * ratio * ratio * ratio)
        if any_of(needs_full_test):
            residual = where(needs_full_test, log(v) + n * log(1.0 + ratio), residual)
        active = active & (residual > 0.0)
        if not any_of(active):
            break
    return weight_a, weight_b


def draw_sample(index: Real, a: Real, b: Real, key: Real) -> Real:
    """Return the Beta(a, b) variate at `index` in the random stream that `key` selects."""
    state, min_shape, max_shape = seed_state(key, index), minimum(a, b), maximum(a, b)
    is_small, x, y = max_shape < 1.0, 1.0, 1.0
    if any_of(~is_small):
        x, y = draw_gamma_pair(state, min_shape, max_shape, ~is_small)
    if any_of(is_small):
        power_x, power_y = draw_power_pair(state, min_shape, max_shape, is_small)
        x, y = where(is_small, power_x, x), where(is_small, power_y, y)
    min_xy = minimum(x, y) / (x + y)
    return where((x < y) ^ (a > b), min_xy, 1.0 - min_xy)
