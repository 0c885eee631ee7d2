"""The lower limit of the integral over a test's arms, and the adaptive width of each panel.

The slope of a component's log density in t is a (1 - x) - b x. It is decreasing, so its values at a panel's
endpoints bound it within the panel, and no mode can be skipped.
"""

from math import inf

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    Rows,
    any_of,
    exp,
    log,
    maximum,
    minimum,
    sqrt,
    where,
)
from betabayes.kernels.beta.ppf import shift_logit
from betabayes.kernels.comparison.logit_density import (
    UNDERFLOW_DROP,
    Components,
    Origin,
    compute_log_density_drop,
)

type Point = tuple[Real, Real, Real]  # t, x and 1 - x
# Per component, at a panel's start: the slope of its log density, its density divided by its arm's cdf,
# and its slack: the increase in log density for which it stays negligible (inf if it always does).
type StepLimits = tuple[Rows, Rows, Rows]

MAX_ITERATIONS = 2000
NEGLIGIBLE_DROP = 30.0  # the decrease of a log integrand after which it is negligible
TOLERANCE, LOG_TOLERANCE = 1e-13, -30.0
# The resolution of 16 nodes: the change of the log integrand, the change of its slope times the width, and
# the width in the transition region, where the integrand has poles at distance pi from the real axis.
MAX_LOG_CHANGE, MAX_CURVATURE, MAX_WIDTH = 26.0, 60.0, 3.5


def compute_slope_bounds(
    arm_count: int, component_count: int, components: Components, x: Real, y: Real
) -> tuple[Real, Real]:
    """Return lower bounds at `x` on the log slopes of the product of all cdfs and of every integrand."""
    alpha, beta, _, _, log_peak = components
    product_slope, min_arm_slope = 0.0, 0.0
    for arm in range(arm_count):
        min_slope = inf
        for k in range(arm * component_count, (arm + 1) * component_count):
            min_slope = minimum(alpha[k] * y - beta[k] * x, min_slope)
        min_slope = where(log_peak[arm * component_count] > -inf, min_slope, 0.0)
        # The loss integrates a cdf against dx = x y dt, which can lower the slope by x.
        product_slope = product_slope + maximum(min_slope - x, 0.0)
        min_arm_slope = minimum(min_slope, min_arm_slope)
    return product_slope, product_slope + min_arm_slope


def find_lower_limit(arm_count: int, component_count: int, components: Components, origin: Origin) -> Real:
    """Search below the highest mode for a t where all integrands drop by NEGLIGIBLE_DROP or underflow."""
    alpha, beta, _, mode, _ = components
    t, width = 0.0, inf
    for k in range(arm_count * component_count):
        t, width = maximum(mode[k], t), minimum(1.0 / alpha[k] + 1.0 / beta[k], width)
    width, active = sqrt(width), t == t
    product_slope, min_slope, product_drop, drop = 0.0, 0.0, 0.0, 0.0
    for _ in range(MAX_ITERATIONS):
        x, y = shift_logit(origin[0], origin[1], t - width)
        next_product_slope, next_min_slope = compute_slope_bounds(
            arm_count, component_count, components, x, y
        )
        next_min_slope = maximum(next_min_slope, 0.0)
        max_change = 3.0 + 0.1 * (product_slope - min_slope) * width
        is_nearly_linear = (next_product_slope - product_slope) * width < max_change
        is_accepted = active & is_nearly_linear & ((next_min_slope - min_slope) * width < 3.0)
        product_drop = where(
            is_accepted, product_drop + 0.5 * (product_slope + next_product_slope) * width, product_drop
        )
        drop = where(is_accepted, drop + 0.5 * (min_slope + next_min_slope) * width, drop)
        product_slope = where(is_accepted, next_product_slope, product_slope)
        min_slope = where(is_accepted, next_min_slope, min_slope)
        t = where(is_accepted, t - width, t)
        active = active & (drop < NEGLIGIBLE_DROP) & (product_drop < UNDERFLOW_DROP)
        if not any_of(active):
            break
        width = where(is_accepted, 1.4 * width, 0.5 * width)
        remaining_drop = NEGLIGIBLE_DROP + 1.0 - drop
        width = where(min_slope * width > remaining_drop, remaining_drop / min_slope, width)
    return t


def update_step_limits(
    components: Components, k: int, point: Point, arm_cdf: Real, min_tail_mass: Real, limits: StepLimits
) -> Mask:
    """Store the log slope, density-to-cdf ratio and slack of component `k` at `point` in `limits`.

    Return a mask that is false where the component's remaining tail mass is below `min_tail_mass`.
    """
    alpha, beta, weight, mode, log_peak = components
    (t, x, y), (slopes, hazards, slacks) = point, limits
    log_density = log_peak[k] - compute_log_density_drop(alpha[k], beta[k], t - mode[k])
    density, slope = exp(log_density), alpha[k] * y - beta[k] * x
    is_active = (
        ((density > -slope * min_tail_mass) | (slope > 0.0)) & (log_density > -inf) & (weight[k] > 0.0)
    )
    slack = 0.0
    is_deferred = is_active & (density < TOLERANCE * slope * minimum(arm_cdf, weight[k]))
    if any_of(is_deferred):  # a narrow mixture component whose density is still negligible
        max_slack = log(slope) + log(minimum(arm_cdf, weight[k])) + LOG_TOLERANCE - log_density
        slack = where(is_deferred, 0.99 * max_slack, 0.0)  # allows for rounding error in a large slack
    slopes[k], hazards[k] = slope, where(is_active, density / arm_cdf, 0.0)
    slacks[k] = where(is_active, slack, inf)
    return is_active


def compute_max_panel_end(t: Real, transition_region: tuple[Real, Real]) -> Real:
    """Return the largest end of a panel that starts at `t`.

    Outside `transition_region`, log densities are linear in t up to exponentially small terms.
    """
    low, high = transition_region
    left_region_end = low - minimum(40.0, 0.5 * (low - t))
    return maximum(left_region_end, t + MAX_WIDTH + maximum(t - high, 0.0))


def compute_step_ratio(
    total_count: int, components: Components, limits: StepLimits, width: Real, x: Real, y: Real
) -> Real:
    """Return the approximate ratio of `width` to the maximum width, for a panel that ends at `x`."""
    alpha, beta, _, _, _ = components
    slopes, hazards, slacks = limits
    increase, decrease, product_curvature, density_curvature = 0.0, 0.0, 0.0, 0.0
    for k in range(total_count):
        start_slope, end_slope, hazard = slopes[k], alpha[k] * y - beta[k] * x, hazards[k]
        is_significant = maximum(start_slope, 0.0) * width >= slacks[k]
        increase = increase + where(is_significant, maximum(hazard, start_slope), hazard) * width
        decrease = where(is_significant, maximum(-end_slope * width, decrease), decrease)
        density_curvature = where(
            is_significant, maximum((start_slope - end_slope) * width, density_curvature), density_curvature
        )
        # The curvature of the log cdf is hazard (hazard - slope), and at most that of the log density.
        cdf_curvature = where(
            start_slope > 0.0,
            (start_slope - end_slope) * width,
            hazard * width * ((hazard - start_slope) * width),
        )
        product_curvature = where(is_significant, product_curvature + cdf_curvature, product_curvature)
    slope_ratio = (increase + decrease) * (1.0 / MAX_LOG_CHANGE)
    return maximum(slope_ratio, sqrt((product_curvature + density_curvature) * (1.0 / MAX_CURVATURE)))


def find_panel_end(
    total_count: int,
    components: Components,
    limits: StepLimits,
    origin: Origin,
    t: Real,
    end: Real,
    active: Mask,
) -> Real:
    """Return `end`, reduced until the panel from `t` has a step ratio of at most 1."""
    for _ in range(MAX_ITERATIONS):
        x, y = shift_logit(origin[0], origin[1], end)
        step_ratio = compute_step_ratio(total_count, components, limits, end - t, x, y)
        active = active & (step_ratio > 1.0)
        if not any_of(active):
            break
        end = where(active, t + (end - t) * maximum(0.97 / step_ratio, 0.4), end)
    return end
