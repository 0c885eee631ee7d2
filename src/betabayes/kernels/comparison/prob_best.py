"""The probability that each arm of a test has the highest rate, and the expected loss of choosing it.

With f and F for an arm's density and cdf, and H for the product of all cdfs,

    P(i is best) = integral of H f_i / F_i
    loss(leader) = integral of H (G / F)(leader) (sum of f / F over the other arms),

where G is the integral of F over x. The loss of any other arm is the leader's loss plus the difference of
their means. All terms are positive, so small results have full relative accuracy. One left-to-right pass
integrates every F and G on panels of 16 Gauss-Legendre nodes. This is Gauss collocation of order 32, and it
evaluates the incomplete beta function only at the lower limit.
"""

from math import inf

import numpy as np

from betabayes.kernels.backends.primitives import (
    Mask,
    Real,
    Rows,
    any_of,
    dot,
    exp,
    log,
    maximum,
    minimum,
    where,
)
from betabayes.kernels.backends.rowwise import Rowwise
from betabayes.kernels.beta.ppf import shift_logit
from betabayes.kernels.coefficients import PANEL_INTEGRALS, PANEL_NODES
from betabayes.kernels.comparison.logit_density import (
    UNDERFLOW_DROP,
    Components,
    Origin,
    compute_arm_cdf,
    compute_mean_difference,
    compute_ordered_drop,
    find_leader,
    initialize_modes,
    integrate_leader_cdf,
    mask_negligible_arms,
)
from betabayes.kernels.comparison.step_control import (
    TOLERANCE,
    compute_max_panel_end,
    find_lower_limit,
    find_panel_end,
    update_step_limits,
)

# Per node: the integrand, H, the leader's cdf, the sum of f / F over the other arms, and each arm's f / F.
type NodeValues = tuple[Rows, Rows, Rows, Rows, Rows]

NODE_COUNT = 16
MAX_PANELS = 1_000_000
MIN_CDF, MIN_RESULT = 1e-312, 1e-300


def evaluate_panel_density(
    arm: int,
    component_count: int,
    components: Components,
    slacks: Rows,
    integrand: Rows,
    t: Real,
    width: Real,
) -> bool:
    """Store `width` times the density of `arm` at each node in `integrand`.

    Return False, and store nothing, if all of the arm's components are negligible.
    """
    alpha, beta, _, mode, log_peak = components
    has_density = False
    for k in range(arm * component_count, (arm + 1) * component_count):
        if any_of(slacks[k] < inf):
            a, b, masked_log_peak = alpha[k], beta[k], where(slacks[k] < inf, log_peak[k], -inf)
            min_shape, max_shape, sign = minimum(a, b), maximum(a, b), where(a > b, -1.0, 1.0)
            start, signed_width = sign * (t - mode[k]), sign * width
            for node in range(NODE_COUNT):
                drop = compute_ordered_drop(min_shape, max_shape, start + signed_width * PANEL_NODES[node])
                density = width * exp(masked_log_peak - drop)
                integrand[node] = integrand[node] + density if has_density else density
            has_density = True
    return has_density


def integrate_panel_cdf(
    arm: int, nodes: NodeValues, start_cdf: Real, is_leader: Mask, has_density: bool
) -> Real:
    """Update `nodes` with the cdf and f / F of `arm`, and return its cdf at the end of the panel."""
    integrand, cdf_product, leader_cdf, hazard_sum, node_hazards = nodes
    for node in range(NODE_COUNT):
        cdf = start_cdf + dot(PANEL_INTEGRALS[node], integrand) if has_density else start_cdf
        ratio = integrand[node] / cdf if has_density else 0.0
        cdf_product[node], node_hazards[arm * NODE_COUNT + node] = cdf_product[node] * cdf, ratio
        leader_cdf[node] = where(is_leader, cdf, leader_cdf[node])
        hazard_sum[node] = where(is_leader, hazard_sum[node], hazard_sum[node] + ratio)
    return start_cdf + dot(PANEL_INTEGRALS[NODE_COUNT], integrand) if has_density else start_cdf


def integrate_panel_loss(
    nodes: NodeValues, origin: Origin, t: Real, width: Real, cdf_integral: Real
) -> tuple[Real, Real]:
    """Return the panel's contribution to the leader's loss, and G at the end of the panel.

    As a side effect, H in `nodes` is multiplied by the quadrature weights.
    """
    integrand, cdf_product, leader_cdf, hazard_sum, _ = nodes
    weights, loss = PANEL_INTEGRALS[NODE_COUNT], 0.0
    for node in range(NODE_COUNT):
        x, y = shift_logit(origin[0], origin[1], t + width * PANEL_NODES[node])
        integrand[node] = leader_cdf[node] * (x * y * width)
        cdf_product[node] = cdf_product[node] * weights[node]
    for node in range(NODE_COUNT):
        ratio = (cdf_integral + dot(PANEL_INTEGRALS[node], integrand)) / leader_cdf[node]
        loss = loss + cdf_product[node] * hazard_sum[node] * ratio
    return loss, cdf_integral + dot(weights, integrand)


def integrate_arms(
    arm_count: int, component_count: int, split_count: int,
    alpha: Rows, beta: Rows, weight: Rows,
    prob_best: Rows, losses: Rows,
    mode: Rows, log_peak: Rows, slopes: Rows, hazards: Rows, slacks: Rows,
    cdfs: Rows,
    integrand: Rows, cdf_product: Rows, leader_cdf: Rows, hazard_sum: Rows, node_hazards: Rows,
) -> None:  # fmt: skip
    """Store each arm's results in `prob_best` and `losses`. The later parameters are workspace.

    Each panel is divided into `split_count` equal panels.
    """
    components, limits = (alpha, beta, weight, mode, log_peak), (slopes, hazards, slacks)
    nodes = (integrand, cdf_product, leader_cdf, hazard_sum, node_hazards)
    leader, leader_a, leader_b = find_leader(arm_count, component_count, components)
    initialize_modes(arm_count * component_count, components, leader_a, leader_b)
    if component_count == 1:
        mask_negligible_arms(arm_count, components)
    origin, max_concentration = (leader_a / (leader_a + leader_b), leader_b / (leader_a + leader_b)), 0.0
    for k in range(arm_count * component_count):
        max_concentration = maximum(alpha[k] + beta[k], max_concentration)
    center, half_width = log(leader_b / leader_a), log(1.0 + max_concentration)
    t = find_lower_limit(arm_count, component_count, components, origin)
    for arm in range(arm_count):
        prob_best[arm] = 0.0
        cdfs[arm] = maximum(compute_arm_cdf(arm, component_count, components, origin, t), MIN_CDF)
    cdf_integral = integrate_leader_cdf(arm_count, component_count, components, leader, origin, t)
    loss, width, active, other_probability = 0.0, -t, t == t, 0.0
    for _ in range(MAX_PANELS):
        x, y = shift_logit(origin[0], origin[1], t)
        other_probability, has_active = 0.0, 0.0
        for arm in range(arm_count):
            other_probability = other_probability + where(leader == arm, 0.0, prob_best[arm])
        for k in range(arm_count * component_count):
            arm = k // component_count
            min_tail_mass = TOLERANCE * maximum(minimum(prob_best[arm], loss), MIN_RESULT)
            is_active = update_step_limits(components, k, (t, x, y), cdfs[arm], min_tail_mass, limits)
            # If the other arms total at most 0.25, the leader's probability is their complement.
            has_active = where(is_active & ((leader != arm) | (other_probability > 0.25)), 1.0, has_active)
        active = active & (has_active > 0.0)
        if not any_of(active):
            break
        max_end = compute_max_panel_end(t, (center - half_width, center + half_width))
        end = minimum(t + 1.5 * abs(width), max_end)
        end = find_panel_end(arm_count * component_count, components, limits, origin, t, end, active)
        width = where(active, end - t, 0.0)
        for split in range(split_count):
            start, split_width = t + width * (split / split_count), width / split_count
            for node in range(NODE_COUNT):
                cdf_product[node], hazard_sum[node] = 1.0, 0.0
            for arm in range(arm_count):
                has_density = evaluate_panel_density(
                    arm, component_count, components, slacks, integrand, start, split_width
                )
                cdfs[arm] = integrate_panel_cdf(arm, nodes, cdfs[arm], leader == arm, has_density)
            panel_loss, cdf_integral = integrate_panel_loss(nodes, origin, start, split_width, cdf_integral)
            loss = loss + panel_loss
            for arm in range(arm_count):
                panel_probability = 0.0
                for node in range(NODE_COUNT):
                    panel_probability = (
                        panel_probability + cdf_product[node] * node_hazards[arm * NODE_COUNT + node]
                    )
                prob_best[arm] = prob_best[arm] + panel_probability
        t = where(active, end, t)
    total, leader_mean = 0.0, 0.0
    for arm in range(arm_count):
        is_complement = (leader == arm) & (other_probability <= 0.25)
        prob_best[arm] = where(is_complement, 1.0 - other_probability, prob_best[arm])
        losses[arm] = compute_mean_difference(arm, component_count, components, leader_a, leader_b)
        total, leader_mean = total + prob_best[arm], where(leader == arm, losses[arm], leader_mean)
    for arm in range(arm_count):
        probability, arm_loss = prob_best[arm] / total, loss + (leader_mean - losses[arm])
        prob_best[arm] = where(probability < MIN_RESULT, 0.0, probability)
        losses[arm] = where(arm_loss < MIN_RESULT, 0.0, arm_loss)


_integrate_tests = Rowwise(integrate_arms)


def compute_prob_best_and_loss(
    alpha: np.ndarray, beta: np.ndarray, weight: np.ndarray, split_count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return P(best) and the expected loss, each of shape (tests, arms).

    `alpha`, `beta` and `weight` have shape (tests, arms, components). `split_count` > 1 subdivides
    each panel, to check convergence.
    """
    test_count, arm_count, component_count = alpha.shape
    total_count = arm_count * component_count
    # The lengths of the `Rows` parameters of `integrate_arms`, in order.
    lengths = [total_count] * 3 + [arm_count] * 2 + [total_count] * 5 + [arm_count]
    lengths += [NODE_COUNT] * 4 + [arm_count * NODE_COUNT]

    def run_kernel(parameters: np.ndarray) -> np.ndarray:
        counts, inputs = (
            (arm_count, component_count, split_count),
            parameters.reshape(test_count, 3 * total_count),
        )
        outputs = _integrate_tests(counts, lengths, inputs, 2 * arm_count, cost=25.0 * total_count)
        return outputs.reshape(test_count, 2, arm_count)

    table = np.stack([alpha, beta, weight], axis=1)
    if test_count <= 1:
        results = run_kernel(table)
        return results[:, 0], results[:, 1]
    test_order, arm_order = _order_by_cost(alpha[:, :, 0], beta[:, :, 0])
    sorted_results = run_kernel(table[test_order[:, None], :, arm_order].transpose(0, 2, 1, 3))
    results = np.empty_like(sorted_results).reshape(test_count, arm_count, 2)
    results[test_order[:, None], arm_order] = sorted_results.transpose(0, 2, 1)
    return results[..., 0], results[..., 1]


def _order_by_cost(alpha: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return permutations of the tests and of their arms that reduce divergence between SIMD lanes.

    The cost of a test increases with the distance of its lowest unmasked arm from the other arms.
    """
    means = alpha / (alpha + beta)
    variances = means * (1.0 - means) / (alpha + beta) + 1e-300
    lower_bounds = means - np.sqrt(UNDERFLOW_DROP * variances)
    drops = np.zeros_like(means)
    for reference_arm in (np.argmax(statistic, axis=1)[:, None] for statistic in (means, lower_bounds)):
        mean, variance = (np.take_along_axis(statistic, reference_arm, 1) for statistic in (means, variances))
        drops = np.maximum(drops, 0.5 * np.maximum(mean - means, 0.0) ** 2 / (variance + variances))
    test_order = np.argsort((drops * (drops < UNDERFLOW_DROP)).max(1))
    return test_order, np.argsort(means[test_order], axis=1)
