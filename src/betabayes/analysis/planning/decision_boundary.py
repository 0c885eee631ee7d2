"""The success counts at which one of two arms wins, and the probability of that win at one look."""

from collections.abc import Iterator

import numpy as np

from betabayes.analysis.decision import find_min_leading_successes
from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.boundary_recurrence import trace_boundary
from betabayes.analysis.planning.truncated_pmf import TruncatedPmf
from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta
lazy from betabayes.analysis.planning.boundary_expansion import solve_boundary

# Up to one block of comparator counts, the boundary is always exact. The recurrence is slower for mixtures.
_BETA_BLOCK_SIZE = 2**16
_MIXTURE_BLOCK_SIZE = 2**12
_MAX_NODE_COUNT = 2**16


def compute_win_probability(
    comparator: ArmDesign,
    comparator_pmf: TruncatedPmf,
    arm: ArmDesign,
    arm_pmf: TruncatedPmf,
    threshold: float,
) -> float:
    """Return the probability that `arm` wins, given each arm's distribution of future successes."""
    probability = sum(
        (comparator_pmf.compute_probabilities(counts) * arm_pmf.get_upper_tails(boundary)).sum()
        for counts, boundary in _iterate_boundary_blocks(comparator, arm, comparator_pmf.support, threshold)
    )
    return min(1.0, float(probability))


def find_win_boundary(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, threshold: float
) -> Values:
    """Return the minimum winning count of `arm` for each comparator count; above `arm.trials` if none."""
    blocks = _iterate_boundary_blocks(comparator, arm, comparator_counts, threshold)
    return np.concatenate([boundary for _, boundary in blocks])


def _iterate_boundary_blocks(
    comparator: ArmDesign, arm: ArmDesign, comparator_counts: range, threshold: float
) -> Iterator[tuple[range, Values]]:
    """Yield blocks of `comparator_counts` with their boundary, interpolated if its expansion is accurate."""
    has_betas = isinstance(comparator.distribution, Beta) and isinstance(arm.distribution, Beta)
    block_size = _BETA_BLOCK_SIZE if has_betas else _MIXTURE_BLOCK_SIZE
    if len(comparator_counts) <= block_size:
        boundary = trace_boundary(comparator, arm, comparator_counts, threshold)
        yield comparator_counts, _require_observed_lead(boundary, comparator, arm, comparator_counts)
        return
    spacing = max(16, 1 << (len(comparator_counts) // _MAX_NODE_COUNT).bit_length())
    nodes = np.arange(comparator_counts.start, comparator_counts.stop + spacing, spacing)
    node_boundary, is_accurate = solve_boundary(comparator, arm, nodes, threshold)
    is_accurate &= nodes <= comparator.trials
    for start in range(0, len(comparator_counts), block_size):
        counts = comparator_counts[start : start + block_size]
        node_slice = slice(start // spacing, (start + block_size) // spacing + 1)
        if is_accurate[node_slice].all():
            values = node_boundary[node_slice]
            interpolated = np.outer(np.diff(values), np.arange(spacing) / spacing) + values[:-1, None]
            boundary = interpolated.ravel()[: len(counts)].astype(np.int64) + 1
        else:
            boundary = trace_boundary(comparator, arm, counts, threshold)
        yield counts, _require_observed_lead(boundary, comparator, arm, counts)


def _require_observed_lead(
    boundary: Values, comparator: ArmDesign, arm: ArmDesign, comparator_counts: range
) -> Values:
    """Under a reference prior, raise `boundary` to where the arm also has the better observed rate."""
    if comparator.observed is None or arm.observed is None:
        return boundary
    (comparator_successes, comparator_trials), (arm_successes, arm_trials) = comparator.observed, arm.observed
    if (
        comparator_trials + comparator.trials == arm_trials + arm.trials
    ):  # then P(better) > 0.5 implies the lead
        return boundary
    min_leading_successes = find_min_leading_successes(
        comparator_successes + np.arange(comparator_counts.start, comparator_counts.stop),
        comparator_trials + comparator.trials,
        arm_trials + arm.trials,
    )
    return np.maximum(boundary, np.ceil(min_leading_successes - arm_successes).astype(np.int64))
