"""The probability that one of three or more arms wins at one look."""

from collections.abc import Sequence

import numpy as np

from betabayes.analysis.decision import exceeds_threshold, find_min_leading_successes
from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.search import compute_z_score
from betabayes.analysis.planning.truncated_pmf import TruncatedPmf
from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import ArmComponents
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.kernels.comparison.prob_best import compute_prob_best_and_loss

_POINT_COUNT = 512
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61)  # one per further comparator


def estimate_win_probability(
    designs: Sequence[ArmDesign], pmfs: Sequence[TruncatedPmf], threshold: float
) -> float:
    """Return P(the last arm wins): a mean of exact values given the comparators' counts."""
    *comparators, arm = designs
    points = _build_quasi_random_points(len(comparators))
    # The comparators with the highest rates matter most, so they get the first dimensions.
    counts = np.column_stack(list(map(TruncatedPmf.find_quantiles, pmfs[:-1], points[::-1], strict=True)))
    counts, frequencies = np.unique(counts, axis=0, return_counts=True)
    # Under a reference prior, `compare` leaves out the arms that have no trials.
    included = [
        index
        for index, comparator in enumerate(comparators)
        if comparator.trials or comparator.observed is None
    ]
    if not included:
        return 0.0
    comparators, counts = [comparators[index] for index in included], counts[:, included]
    with avoid_compilation():
        boundary = _find_boundary(comparators, arm, counts, threshold)
    if arm.observed is not None:
        for comparator, successes in zip(comparators, counts.T, strict=True):
            boundary = np.maximum(
                boundary, find_min_leading_successes(successes, comparator.trials, arm.trials)
            )
    return float(np.average(pmfs[-1].get_upper_tails(boundary.astype(np.int64)), weights=frequencies))


def _build_quasi_random_points(dimension_count: int) -> FloatArray:
    """Return a Kronecker sequence, one row per dimension, with each row moved to the midpoints of strata."""
    multipliers = np.append(1 / _POINT_COUNT, np.sqrt(_PRIMES[: dimension_count - 1]))
    ranks = (np.outer(multipliers, np.arange(_POINT_COUNT) + 0.5) % 1.0).argsort(1).argsort(1)
    return (ranks + 0.5) / _POINT_COUNT


def _find_boundary(
    comparators: Sequence[ArmDesign], arm: ArmDesign, counts: Values, threshold: float
) -> Values:
    """Return, for each row of the comparators' `counts`, the minimum count with P(best) above `threshold`."""
    posteriors = list(map(ArmDesign.compute_posterior, comparators, counts.T, strict=True))
    comparator_components = np.stack([np.broadcast_arrays(*ArmComponents.from_arm(x)) for x in posteriors], 2)
    means, variances = np.array([posterior.stats("mv") for posterior in posteriors]).transpose(1, 0, 2)
    z_score, concentration = compute_z_score(threshold), arm.trials + arm.distribution.weight
    sds = np.sqrt(variances + means * (1.0 - means) / concentration)
    max_bound_indices = (means + z_score * sds).argmax(0), np.arange(len(counts))
    counts_per_sd = concentration * sds[max_bound_indices]

    def probe_counts(successes: Values, rows: Values) -> tuple[Values, Values]:
        components = np.array(np.broadcast_arrays(*ArmComponents.from_arm(arm.compute_posterior(successes))))
        stacked = np.concatenate([comparator_components[:, rows], components[:, :, None]], 2)
        tails = compute_prob_best_and_loss(*stacked)[0][:, :-1].sum(1)
        distances = z_score + np.array(list(map(compute_z_score, tails.tolist())))
        return exceeds_threshold(tails, threshold), counts_per_sd[rows] * distances

    start = np.ceil(arm.trials * means[max_bound_indices] + z_score * counts_per_sd).clip(0, arm.trials)
    return search_bracket(probe_counts, -1, arm.trials + 1, start, integer=True)
