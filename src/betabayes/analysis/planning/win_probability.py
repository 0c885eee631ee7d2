"""`chance_of_win`: the posterior predictive probability of each outcome of a running test."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.decision import infer_counts
from betabayes.analysis.planning.arm_design import ArmDesign, reflect_distribution
from betabayes.analysis.planning.decision_boundary import compute_win_probability
from betabayes.analysis.planning.models import WinProbabilityModel
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.truncated_pmf import compute_predictive_pmf
from betabayes.analysis.planning.validation import (
    MAX_ADDITIONAL_TRIALS,
    as_prior,
    as_sample_sizes,
    as_threshold,
)
from betabayes.core.alignment import align_labels
from betabayes.distributions.arms import Arm, Arms, as_arms


@dataclass(frozen=True, repr=False)
class WinProbabilityResult(PlanningResult, WinProbabilityModel):
    """The result of `chance_of_win`.

    Attributes
    ----------
    prob_win : mapping
        Probability of winning, by arm name.
    prob_undecided : float
        Probability that neither arm wins.
    more_trials : tuple of int
        Number of further trials in each arm.
    threshold : float
        The value that P(better) must exceed.

    Examples
    --------
    >>> round(chance_of_win([Beta(37, 25), Beta(42, 20)], more_trials=200).prob_undecided, 3)
    0.412
    """


def chance_of_win(
    arms: Arms,
    *,
    more_trials: ArrayLike,
    threshold: float = 0.95,
    lower_is_better: bool = False,
    prior: Arm | None = None,
) -> WinProbabilityResult:
    """Compute the probability that each of two arms wins at one look after further trials.

    Parameters
    ----------
    arms
        Two scalar `Beta` or `Mixture` posteriors, as a mapping from name to distribution or as a sequence.
    more_trials
        Number of further trials per arm, at most 1e7, or a pair with one number for each arm.
    threshold
        An arm wins if P(better) exceeds this value, which must be above 0.5.
    lower_is_better
        If True, the better arm is the one with the lower rate.
    prior
        The prior of both posteriors. Under the uniform or Jeffreys prior, a winner must also have the better
        observed rate. Default: inferred from the posteriors' shapes, as in `compare`.

    Returns
    -------
    WinProbabilityResult
        The probabilities, averaged over the current posteriors.

    Raises
    ------
    ValueError
        If `arms` is not two scalar distributions, or another argument is out of range.

    Examples
    --------
    >>> round(chance_of_win({"A": Beta(37, 25), "B": Beta(42, 20)}, more_trials=200).prob_win["B"], 3)
    0.565
    """
    named_arms, threshold = as_arms(arms), as_threshold(threshold)
    align_labels(arms=arms, more_trials=more_trials)
    sizes = as_sample_sizes("more_trials", more_trials, maximum=MAX_ADDITIONAL_TRIALS)
    if len(named_arms) != 2:
        raise ValueError(f"win probabilities are computed for two arms, not {len(named_arms)}")
    if np.shape(sizes) not in ((), (2,)):
        raise ValueError(f"more_trials must be one size, or one for each arm, not {np.size(sizes)} sizes")
    first_size, second_size = map(int, np.broadcast_to(sizes, 2))
    posteriors = [as_prior(arm, f"arm {name!r}") for name, arm in named_arms.items()]
    if lower_is_better:
        posteriors = list(map(reflect_distribution, posteriors))
    has_reference_prior = ArmDesign.from_prior(as_prior(prior), 0).observed is not None
    counts = infer_counts(posteriors) if has_reference_prior else None
    observed = [None, None] if counts is None else list(zip(*counts, strict=True))
    first, second = (
        (ArmDesign(posterior, size, arm_counts), compute_predictive_pmf(posterior, size))
        for posterior, size, arm_counts in zip(posteriors, (first_size, second_size), observed, strict=True)
    )
    prob_win = (
        compute_win_probability(*second, *first, threshold),
        compute_win_probability(*first, *second, threshold),
    )
    return WinProbabilityResult(
        prob_win=ByArm(zip(named_arms, prob_win, strict=True)),
        prob_undecided=max(0.0, 1.0 - sum(prob_win)),
        more_trials=(first_size, second_size),
        threshold=threshold,
    )
