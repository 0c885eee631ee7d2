"""Detection of prior-data conflict from the tails of the prior predictive distribution."""

from typing import NamedTuple

import numpy as np

from betabayes.analysis.priors.prior import Prior
from betabayes.core.counts import Counts
from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta

_MAX_TAIL_PROBABILITY = 0.025
_FAMILYWISE_ERROR_RATE = 0.05  # divided by the row count (Bonferroni)
_CANDIDATES_PER_TAIL = 8  # rows whose exact tail probability is computed


class PriorConflict(NamedTuple):
    """The prior predictive `tail_probability` of the successes in `row`, including the observed count."""

    row: int
    is_upper_tail: bool
    tail_probability: float


def find_prior_conflict(prior: Prior, counts: Counts) -> PriorConflict | None:
    """Return the row with the smallest tail probability, or None if no row's is significant.

    A tail is tested only if its shape parameter exceeds 1. Otherwise the prior density does not vanish at
    that endpoint, so data near it are no conflict.
    """
    # For a mixture, the Beta with the same moments selects the tails and the candidate rows.
    mixture, prior = prior.mixture, prior.match_moments()
    tails = [is_upper for is_upper, shape in ((False, prior.alpha), (True, prior.beta)) if shape > 1]
    if not tails:
        return None
    successes, trials = np.rint(counts.successes), np.rint(counts.trials)
    deviances = _compute_signed_deviance(prior, successes, trials)
    candidates = []
    for is_upper in tails:
        scores = -deviances if is_upper else deviances
        rows = np.argpartition(scores, min(_CANDIDATES_PER_TAIL, len(counts) - 1))[:_CANDIDATES_PER_TAIL]
        for row in np.sort(rows[scores[rows] < 0]).tolist():
            predictive = (mixture or Beta(prior.alpha, prior.beta)).predictive(trials=trials[row])
            probability = predictive.sf(successes[row] - 1) if is_upper else predictive.cdf(successes[row])
            if probability < min(_MAX_TAIL_PROBABILITY, _FAMILYWISE_ERROR_RATE / len(counts)):
                candidates.append(PriorConflict(row, is_upper, probability))
    # The deviance breaks ties between probabilities that underflow to 0.
    return min(
        candidates,
        key=lambda conflict: (conflict.tail_probability, -abs(deviances[conflict.row])),
        default=None,
    )


def _compute_signed_deviance(prior: Prior, successes: Values, trials: Values) -> Values:
    """Return the deviance of the 2x2 table of shapes and counts, positive for an excess of successes."""
    failures, total = trials - successes, prior.concentration + trials
    rate, complement = (prior.alpha + successes) / total, (prior.beta + failures) / total
    deviance = (
        _compute_cell_deviance(prior.alpha, prior.concentration * rate)
        + _compute_cell_deviance(prior.beta, prior.concentration * complement)
        + _compute_cell_deviance(successes, trials * rate)
        + _compute_cell_deviance(failures, trials * complement)
    )
    return np.sign(successes * prior.concentration - trials * prior.alpha) * deviance


def _compute_cell_deviance(observed: Values, expected: Values) -> Values:
    with np.errstate(all="ignore"):
        terms = observed * np.log1p((observed - expected) / expected)
    return np.where(np.isfinite(terms), terms, 0.0) - (observed - expected)
