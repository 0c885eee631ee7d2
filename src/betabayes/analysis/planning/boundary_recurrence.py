"""The exact boundary of the counts at which P(arm > comparator) exceeds a threshold.

With the comparator at Beta(a, b) and the arm at Beta(c, d), one more success for the comparator raises
P(comparator > arm) by T / a, and one more for the arm lowers it by T / c, where
T = B(a + c, b + d - 1) / (B(a, b) B(c, d)) (from DLMF 8.17.18 and 8.17.19). So one integral and this
recurrence give the whole boundary.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import exp, inf, log, sqrt

import numpy as np

from betabayes.analysis.decision import exceeds_threshold, get_tail_limit
from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.search import compute_z_score, find_smallest_integer
from betabayes.core.validation import Values
from betabayes.distributions.arms import ArmComponents
from betabayes.distributions.beta import Beta
from betabayes.kernels import ufuncs
from betabayes.kernels.backends.dispatch import avoid_compilation

_WEIGHT_BLOCK_SIZE = 1024


def trace_boundary(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, threshold: float
) -> Values:
    """Return the minimum winning count of `arm` for each comparator count; above `arm.trials` if none."""
    with avoid_compilation():
        comparator_count, arm_count = _find_boundary_start(comparator, arm, comparator_counts, threshold)
        boundary = [0] * (comparator_count - comparator_counts.start)
        if comparator_count < comparator_counts.stop and arm_count <= arm.trials:
            has_betas = isinstance(comparator.distribution, Beta) and isinstance(arm.distribution, Beta)
            iterate = _iterate_beta_boundary if has_betas else _iterate_mixture_boundary
            remaining_counts = range(comparator_count, comparator_counts.stop)
            boundary += iterate(comparator, arm, remaining_counts, arm_count, get_tail_limit(threshold))
    return np.array(boundary + [arm.trials + 1] * (len(comparator_counts) - len(boundary)))


def _iterate_beta_boundary(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, arm_count: int, tail_limit: float
) -> Iterator[int]:
    comparator_posterior, posterior = (
        comparator.compute_posterior(comparator_counts.start),
        arm.compute_posterior(arm_count),
    )
    a, b, c, d = comparator_posterior.alpha, comparator_posterior.beta, posterior.alpha, posterior.beta
    tail, term = ufuncs.compute_contrast_cdf(a, b, c, d, 0.0, 0.0), exp(_compute_log_term(a, b, c, d))
    max_count = arm.trials
    for _ in comparator_counts:
        while tail >= tail_limit:
            if arm_count == max_count:
                return
            # The denominator is 0 only when no failures remain.
            tail, term = tail - term / c, term * (a + c) / (b + d - 2.0 or 1.0) * (d - 1.0) / c
            arm_count, c, d = arm_count + 1, c + 1.0, d - 1.0
        yield arm_count
        tail, term = tail + term / a, term * (a + c) / (b + d - 2.0 or 1.0) * (b - 1.0) / a
        a, b = a + 1.0, b - 1.0


def _iterate_mixture_boundary(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, arm_count: int, tail_limit: float
) -> Iterator[int]:
    """Apply the recurrence to every pair of components, with log(T) because T underflows for distant ones."""
    (a, b, c, d), _ = _get_component_pairs(comparator, arm, comparator_counts.start, arm_count)
    tails, log_terms = ufuncs.compute_contrast_cdf(a, b, c, d, 0.0, 0.0), _compute_log_terms(a, b, c, d)
    get_comparator_weights, get_arm_weights = _build_weight_lookup(comparator), _build_weight_lookup(arm)

    def compute_log_ratio(alpha: Values, beta: Values) -> Values:
        ratio = (a + c) / np.maximum(b + d - 2.0, 1e-100) * (beta - 1.0) / alpha
        return np.log(np.maximum(ratio, 1e-300))

    for comparator_count in comparator_counts:
        while get_comparator_weights(comparator_count) @ tails @ get_arm_weights(arm_count) >= tail_limit:
            if arm_count == arm.trials:
                return
            tails, log_terms = tails - np.exp(log_terms) / c, log_terms + compute_log_ratio(c, d)
            arm_count, c, d = arm_count + 1, c + 1.0, d - 1.0
        yield arm_count
        tails, log_terms = tails + np.exp(log_terms) / a, log_terms + compute_log_ratio(a, b)
        a, b = a + 1.0, b - 1.0


def _build_weight_lookup(arm: ArmDesign) -> Callable[[int], Values]:
    """Return a function from a success count to the posterior weights of the components."""

    @lru_cache(1)
    def compute_block(index: int) -> Values:
        counts = np.minimum(index * _WEIGHT_BLOCK_SIZE + np.arange(_WEIGHT_BLOCK_SIZE), arm.trials)
        alpha, _, weight = ArmComponents.from_arm(arm.compute_posterior(counts))
        return np.broadcast_to(weight, alpha.shape)

    return lambda count: compute_block(count // _WEIGHT_BLOCK_SIZE)[count % _WEIGHT_BLOCK_SIZE]


def _get_component_pairs(
    comparator: ArmDesign, arm: ArmDesign, comparator_count: int, arm_count: int
) -> tuple[tuple[Values, ...], Values]:
    """Return the posterior shapes (a, b, c, d) and weights, with the comparator's components on axis 0."""
    a, b, comparator_weight = ArmComponents.from_arm(comparator.compute_posterior(comparator_count))
    c, d, weight = ArmComponents.from_arm(arm.compute_posterior(arm_count))
    return (a[:, None], b[:, None], c, d), np.outer(comparator_weight, weight)


def _compute_tail_probability(
    comparator: ArmDesign, arm: ArmDesign, comparator_count: int, arm_count: int
) -> float:
    """Return P(comparator > arm) after these success counts."""
    shapes, weights = _get_component_pairs(comparator, arm, comparator_count, arm_count)
    return float((weights * ufuncs.compute_contrast_cdf(*shapes, 0.0, 0.0)).sum())


def _compute_log_term(a: float, b: float, c: float, d: float) -> float:
    """Return log(T) from densities at one point, which avoids cancellation between log-gamma values."""
    if b + d <= 1.0:
        return -inf
    x = (a + c) / (a + b + c + d)
    if a + c <= b + d:
        log_ratio = Beta(a, b).logpdf(x) + Beta(c, d).logpdf(x) - Beta(a + c, b + d - 1.0).logpdf(x)
    else:  # x may round to 1, so evaluate the reflected densities at y = 1 - x
        y = (b + d) / (a + b + c + d)
        log_ratio = Beta(b, a).logpdf(y) + Beta(d, c).logpdf(y) - Beta(b + d - 1.0, a + c).logpdf(y)
    return log_ratio + log(x)


_compute_log_terms = np.vectorize(_compute_log_term, otypes=[float])


def _find_boundary_start(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, threshold: float
) -> tuple[int, int]:
    """Return the (comparator, arm) counts at which the recurrence starts.

    This is the boundary at the first of `comparator_counts`. If `arm` wins there with 0 successes, it is
    the first comparator count at which 0 successes do not win.
    """
    first_count, z_score = comparator_counts.start, compute_z_score(threshold)
    comparator_posterior, current = comparator.compute_posterior(first_count), arm.distribution
    mean, concentration = comparator_posterior.mean(), current.weight + arm.trials
    counts_per_sd = concentration * sqrt(comparator_posterior.var() + mean * (1.0 - mean) / concentration)

    def probe_arm_count(count: int) -> tuple[bool, float]:
        tail = _compute_tail_probability(comparator, arm, first_count, count)
        return exceeds_threshold(tail, threshold), counts_per_sd * (z_score + compute_z_score(tail))

    def probe_comparator_count(count: int) -> tuple[bool, float]:
        return not exceeds_threshold(_compute_tail_probability(comparator, arm, count, 0), threshold), np.nan

    initial_guess = concentration * mean - current.weight * current.mean() + z_score * counts_per_sd
    arm_count = find_smallest_integer(probe_arm_count, 0, arm.trials + 1, initial_guess)
    if arm_count > 0:
        return first_count, arm_count
    return find_smallest_integer(probe_comparator_count, first_count, comparator_counts.stop, first_count), 0
