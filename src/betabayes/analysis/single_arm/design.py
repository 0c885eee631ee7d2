"""`design_single_arm`: futility bounds for a single-arm trial, with exact operating characteristics."""

from dataclasses import dataclass

import numpy as np

from betabayes.analysis.planning.validation import as_prior, as_sample_size
from betabayes.analysis.single_arm.futility import compute_futility_bounds, evaluate_bounds
from betabayes.analysis.single_arm.models import DesignModel, find_required_successes
from betabayes.analysis.single_arm.result import SingleArmResult
from betabayes.core.arrays import copy_read_only
from betabayes.core.validation import (
    as_scalar_fraction,
    as_scalar_level,
)
from betabayes.distributions.arms import Arm

_MAX_FINAL_TRIALS = 20_000  # the time is quadratic in the size


@dataclass(frozen=True, eq=False, repr=False)
class SingleArmDesign(SingleArmResult, DesignModel):
    """The result of `design_single_arm`.

    Attributes
    ----------
    futility_bounds : ndarray of int
        For each size from `first_look` to `final_trials`, the largest count that stops the trial, or -1.
    required_successes : int or None
        The smallest final count that succeeds. None if not even `final_trials` successes do.
    type_one_error, power : float
        Probability of success at `null_rate` and at `target_rate`.
    expected_trials, expected_trials_at_target : float
        Mean sample size at `null_rate` and at `target_rate`.
    prob_early_stop, prob_early_stop_at_target : float
        Probability of stopping before `final_trials` at `null_rate` and at `target_rate`.
    final_trials, first_look, null_rate, target_rate, threshold, futility, prior
        The arguments.

    Examples
    --------
    >>> design_single_arm(final_trials=20, first_look=10, null_rate=0.2, target_rate=0.5).futility_bounds
    array([1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6])
    """


def design_single_arm(
    *,
    final_trials: int,
    first_look: int = 1,
    null_rate: float,
    target_rate: float,
    threshold: float = 0.95,
    futility: float = 0.05,
    prior: Arm | None = None,
) -> SingleArmDesign:
    """Design a single-arm trial that stops when its predictive probability of success is too low.

    Parameters
    ----------
    final_trials
        The maximum sample size, at most 20,000.
    first_look
        The size from which the trial is checked after every outcome.
    null_rate
        The rate to exceed, at which the type I error is computed.
    target_rate
        The true rate at which the power is computed. It must be above `null_rate`.
    threshold
        The trial succeeds if P(rate > `null_rate`) exceeds this value at `final_trials`.
    futility
        The trial stops if its predictive probability of success is below this value. With 0 it never does.
    prior
        Prior of the rate, a `Beta` or a `Mixture`. Default: Beta(1, 1).

    Returns
    -------
    SingleArmDesign
        The bounds, and their exact operating characteristics.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> design = design_single_arm(final_trials=36, first_look=10, null_rate=0.2, target_rate=0.4)
    >>> round(design.type_one_error, 3), round(design.power, 3)
    (0.037, 0.803)
    """
    final_trials = as_sample_size("final_trials", final_trials, 1, _MAX_FINAL_TRIALS)
    first_look, prior = as_sample_size("first_look", first_look, 0, final_trials), as_prior(prior)
    null_rate, threshold = as_scalar_level(null_rate, "null_rate"), as_scalar_level(threshold, "threshold")
    target_rate = as_scalar_fraction("target_rate", target_rate)
    futility = as_scalar_fraction("futility", futility)
    if target_rate <= null_rate:
        raise ValueError(f"target_rate must be above null_rate, {null_rate:.15g}, not {target_rate:.15g}")
    required = find_required_successes(final_trials, null_rate, threshold, prior)
    bounds = compute_futility_bounds(final_trials, first_look, required, futility, prior)
    null, target = (evaluate_bounds(bounds, first_look, required, rate) for rate in (null_rate, target_rate))
    return SingleArmDesign(
        final_trials=final_trials,
        null_rate=null_rate,
        threshold=threshold,
        prior=prior,
        required_successes=required if required <= final_trials else None,
        first_look=first_look,
        target_rate=target_rate,
        futility=futility,
        futility_bounds=copy_read_only(bounds, np.int64),
        type_one_error=null.prob_success,
        power=target.prob_success,
        expected_trials=null.expected_trials,
        expected_trials_at_target=target.expected_trials,
        prob_early_stop=null.prob_early_stop,
        prob_early_stop_at_target=target.prob_early_stop,
    )
