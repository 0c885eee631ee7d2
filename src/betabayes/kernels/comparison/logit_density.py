"""The arms of one test as densities in t, the logit of the rate, in which every Beta is log-concave.

Each arm is a mixture of `component_count` Betas, so component k belongs to arm k // component_count. The
leader is the arm with the highest mean. t is measured from the leader's mode, so that it is most precise
where the integrands are largest.
"""

from math import inf

from betabayes.kernels.backends.primitives import (
    Real,
    Rows,
    any_of,
    expm1,
    log,
    log1p,
    maximum,
    minimum,
    polyval,
    sqrt,
    where,
)
from betabayes.kernels.beta.hdi import POWER_LAW_LOGIT, compute_cdf_at_offset
from betabayes.kernels.beta.pdf import compute_deviation, compute_log_power, compute_normalization
from betabayes.kernels.beta.ppf import shift_logit
from betabayes.kernels.coefficients import EXP
from betabayes.kernels.special import MIN_SUBNORMAL, compute_cross_difference

# Per component: alpha, beta, mixture weight, mode in t, and log of the weighted density at the mode.
type Components = tuple[Rows, Rows, Rows, Rows, Rows]
type Origin = tuple[Real, Real]  # x and 1 - x at t = 0

UNDERFLOW_DROP = 720.0  # exp(-UNDERFLOW_DROP) is below the smallest normal float64
SERIES_MIN_SHAPE = 1e6  # above this shape, the direct formula for the drop loses more than four digits


def compute_ordered_drop(a: Real, b: Real, offset: Real) -> Real:
    """Return `compute_log_density_drop(a, b, offset)`, for a <= b."""
    n, clipped_offset = a + b, minimum(offset, POWER_LAW_LOGIT)
    value = n * (log1p(a / n * expm1(clipped_offset)) + (offset - clipped_offset)) - a * offset
    if any_of(a > SERIES_MIN_SHAPE):
        u, v = b / n * offset, -a / n * offset
        excess = a * (u * u * polyval(EXP, u)) + b * (v * v * polyval(EXP, v))
        value = where((a > SERIES_MIN_SHAPE) & (abs(offset) < 0.3), n * log1p(excess / n), value)
    return value


def compute_log_density_drop(a: Real, b: Real, offset: Real) -> Real:
    """Return log f(mode) - log f(mode + offset), where f is the density of the logit of Beta(a, b)."""
    return compute_ordered_drop(minimum(a, b), maximum(a, b), where(a > b, -offset, offset))


def find_leader(arm_count: int, component_count: int, components: Components) -> tuple[Real, Real, Real]:
    """Return the index of the arm with the highest mean, and the shapes of its highest-weight component."""
    alpha, beta, weight, _, _ = components
    leader, max_odds, leader_a, leader_b = 0.0, 0.0, 1.0, 1.0
    for arm in range(arm_count):
        mean, complement, max_weight, a, b = 0.0, 0.0, 0.0, 1.0, 1.0
        for k in range(arm * component_count, (arm + 1) * component_count):
            scale = weight[k] / (alpha[k] + beta[k])
            mean = mean + scale * alpha[k]
            complement = complement + scale * beta[k]
            has_max_weight = weight[k] > max_weight
            a, b = where(has_max_weight, alpha[k], a), where(has_max_weight, beta[k], b)
            max_weight = maximum(weight[k], max_weight)
        is_leader = mean / complement > max_odds
        leader, max_odds = where(is_leader, arm, leader), where(is_leader, mean / complement, max_odds)
        leader_a, leader_b = where(is_leader, a, leader_a), where(is_leader, b, leader_b)
    return leader, leader_a, leader_b


def initialize_modes(total_count: int, components: Components, leader_a: Real, leader_b: Real) -> None:
    """Store the mode and log peak density of each of the `total_count` components in `components`."""
    alpha, beta, weight, mode, log_peak = components
    for k in range(total_count):
        a, b = alpha[k], beta[k]
        excess = compute_cross_difference(a, b, leader_a, leader_b) / (b * leader_a)  # odds ratio - 1
        mode[k] = where(excess > -0.5, log1p(excess), log((a * leader_b) / (b * leader_a)))
        shift, scale, remainder = compute_normalization(a, b)
        log_power = compute_log_power(a, b, a / (a + b), b / (a + b), 0.0, shift, 0.0)
        log_peak[k] = log(scale) + log(maximum(weight[k], MIN_SUBNORMAL)) + (remainder + log_power)


def mask_negligible_arms(arm_count: int, components: Components) -> None:
    """Set the log peak density to -inf for each single-component arm whose P(best) underflows.

    The reference arm, Beta(c, d), has the highest lower bound. The probability of exceeding it is about
    e^-drop, where drop is the sum of both log density drops at the pooled rate, which minimizes that sum.
    """
    alpha, beta, _, mode, log_peak = components
    max_bound, c, d = -inf, 1.0, 1.0
    for arm in range(arm_count):
        lower_bound = mode[arm] - sqrt(UNDERFLOW_DROP * (1.0 / alpha[arm] + 1.0 / beta[arm]))
        c, d = where(lower_bound > max_bound, alpha[arm], c), where(lower_bound > max_bound, beta[arm], d)
        max_bound = maximum(lower_bound, max_bound)
    for arm in range(arm_count):
        a, b = alpha[arm], beta[arm]
        # The logit offsets from each arm's mode to the pooled rate.
        offset, reference_offset = log1p(c / a) - log1p(d / b), log1p(a / c) - log1p(b / d)
        is_negligible = (offset > reference_offset) & (
            compute_log_density_drop(a, b, offset) + compute_log_density_drop(c, d, reference_offset)
            > UNDERFLOW_DROP
        )
        log_peak[arm] = where(is_negligible, -inf, log_peak[arm])


def compute_arm_cdf(arm: int, component_count: int, components: Components, origin: Origin, t: Real) -> Real:
    """Return the cdf of `arm` at `t`, or 1 if the arm is masked."""
    alpha, beta, weight, _, log_peak = components
    mass = 0.0
    for k in range(arm * component_count, (arm + 1) * component_count):
        mass = mass + weight[k] * compute_cdf_at_offset(alpha[k], beta[k], origin[0], origin[1], t)[0]
    return where(log_peak[arm * component_count] > -inf, mass, 1.0)


def integrate_leader_cdf(
    arm_count: int, component_count: int, components: Components, leader: Real, origin: Origin, t: Real
) -> Real:
    """Return E[max(x - X, 0)] for the leader's rate X, which is the integral of its cdf up to x(t)."""
    alpha, beta, weight, _, _ = components
    x, y = shift_logit(origin[0], origin[1], t)
    total = 0.0
    for component in range(component_count):
        a, b, leader_weight = 1.0, 1.0, 0.0
        for arm in range(arm_count):
            k, is_leader = arm * component_count + component, leader == arm
            a = where(is_leader, alpha[k], a)
            b = where(is_leader, beta[k], b)
            leader_weight = where(is_leader, weight[k], leader_weight)
        mass, density = compute_cdf_at_offset(a, b, origin[0], origin[1], t)
        mean, value = a / (a + b), (density - compute_deviation(a, b, x, y) * mass) / (a + b)
        is_far_tail = x < 0.01 * mean
        if any_of(is_far_tail):  # the formula above cancels for x << mean
            shifted_mass = compute_cdf_at_offset(a + 1.0, b, origin[0], origin[1], t)[0]
            value = where(is_far_tail, x * mass - mean * shifted_mass, value)
        total = total + leader_weight * maximum(value, 0.0)
    return total


def compute_mean_difference(
    arm: int, component_count: int, components: Components, leader_a: Real, leader_b: Real
) -> Real:
    """Return the mean of `arm` minus the mean of Beta(leader_a, leader_b)."""
    alpha, beta, weight, _, _ = components
    total = 0.0
    for k in range(arm * component_count, (arm + 1) * component_count):
        a, b = alpha[k], beta[k]
        total = total + weight[k] * compute_cross_difference(a, b, leader_a, leader_b) / (a + b)
    return total / (leader_a + leader_b)
