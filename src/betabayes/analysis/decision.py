"""The decision rule that comparisons, monitored tests and plans share.

An arm wins when its probability of being best exceeds the threshold. Under a reference prior (uniform or
Jeffreys), its observed rate must also be strictly the best, and arms with no trials are not compared: such a
prior has mean 50%, so at other rates it would decide the result by itself.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.priors.prior import JEFFREYS, UNIFORM, Prior
from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta

type Verdict = Literal["winner", "equivalent", "undecided"]
type UndecidedReason = Literal[
    "no_trials",
    "probability",
    "threshold_tie",
    "observed_rate",
    "margin",
    "unmatched_items",
    "heterogeneity",
    "overdispersion",
]

# Small counts can equal a threshold exactly (2/2 against 0/2 gives 95%), and rounding must not decide them.
_TIE_TOLERANCE = 1e-10


class Decision(NamedTuple):
    """For each test, the index of the arm with highest P(best), and why it does not win ("" if it does)."""

    leader: Values
    undecided_reason: Values


def get_tail_limit(threshold: float) -> float:
    """Return the value that 1 - probability must be below for the probability to exceed `threshold`."""
    return (1.0 - threshold) * (1.0 - _TIE_TOLERANCE)


def exceeds_threshold(tail_probability: Values, threshold: float) -> Values:
    """Return whether 1 - `tail_probability` is above `threshold`. A tie or NaN gives False."""
    return tail_probability < get_tail_limit(threshold)


def reaches_threshold(tail_probability: Values, threshold: float) -> Values:
    """Return whether 1 - `tail_probability` is at least `threshold`. A tie gives True."""
    return tail_probability <= (1.0 - threshold) * (1.0 + _TIE_TOLERANCE)


def is_reference_prior(prior: Prior | Beta) -> bool:
    """Return whether `prior` has the shapes of the uniform or the Jeffreys prior."""
    return any(prior.alpha == prior.beta == reference.alpha for reference in (UNIFORM, JEFFREYS))


def infer_counts(posteriors: Sequence[object]) -> tuple[Values, Values] | None:
    """Return (successes, trials), with arms on the last axis, or None without a reference prior.

    A reference prior is assumed if subtracting its shapes from `posteriors` leaves non-negative counts that
    are integers, or all 0 for some arm.
    """
    betas = [posterior for posterior in posteriors if isinstance(posterior, Beta)]
    if len(betas) < len(posteriors):
        return None
    shapes = np.stack(np.broadcast_arrays(*(shape for arm in betas for shape in (arm.alpha, arm.beta))))
    for prior in (UNIFORM, JEFFREYS):
        counts = shapes - prior.alpha
        successes, trials = counts[::2], counts[::2] + counts[1::2]
        if np.all(counts >= 0) and (np.all(np.floor(counts) == counts) or np.any(trials == 0)):
            return np.moveaxis(successes, 0, -1), np.moveaxis(trials, 0, -1)
    return None


def find_best_observed(successes: Values, trials: Values, lower_is_better: bool) -> Values:
    """Return a mask of the arm, on the last axis, whose observed rate is strictly the best."""
    rates = successes / np.where(trials > 0, trials, 1)
    scores = np.where(trials > 0, -rates if lower_is_better else rates, -np.inf)
    is_maximum = scores == scores.max(-1, keepdims=True)
    return is_maximum & (is_maximum.sum(-1, keepdims=True) == 1)


def compute_margin_excess(rates: Values, control_rates: Values, criteria: DecisionCriteria) -> Values:
    """Return by how much `rates` are better than the control's rate worsened by the margin (default: 0)."""
    size, is_relative = criteria.margin or (0.0, False)
    benefit = control_rates - rates if criteria.lower_is_better else rates - control_rates
    return benefit + (size * control_rates if is_relative else size)


def find_min_leading_successes(
    comparator_successes: Values, comparator_trials: float, trials: float
) -> Values:
    """Return the boundary of `find_best_observed` for two arms: a count above `trials` if none leads."""
    if not (comparator_trials and trials):
        return np.full(np.shape(comparator_successes), trials + 1.0)
    count = np.rint(comparator_successes / comparator_trials * trials)
    return count + (count / trials <= comparator_successes / comparator_trials)


def decide_winners(prob_best: Values, level: float, is_eligible: Values | bool) -> Decision:
    """Apply the rule to `prob_best`, of shape (tests, arms), which is NaN for arms that are not compared.

    `is_eligible` is the mask from `find_best_observed` under a reference prior, and True under any other.
    """
    prob_best = np.asfortranarray(prob_best)  # NumPy reduces a short axis slowly if it is contiguous.
    probabilities = np.fmax(prob_best, 0.0)
    leader = probabilities.argmax(1)
    is_leader = (np.arange(prob_best.shape[1])[:, None] == leader).T
    # The sum over the other arms keeps its relative accuracy, which 1 - P(best) loses.
    tail_probability, threshold = np.where(is_leader, 0.0, probabilities).sum(1), max(level, 0.5)
    failures: dict[UndecidedReason, Values] = {
        "no_trials": np.isnan(prob_best).all(1),
        "probability": ~reaches_threshold(tail_probability, threshold),
        "threshold_tie": ~exceeds_threshold(tail_probability, threshold),
        "observed_rate": ~np.asfortranarray(is_leader & is_eligible).any(1),
    }
    reason_indices = np.select(list(failures.values()), range(len(failures)), len(failures))
    return Decision(leader, np.array([*failures, ""], object)[reason_indices])
