"""`plan_looks`: the sample size, power or detectable effect of a test with planned looks."""

from dataclasses import dataclass
from functools import cache
from math import ceil, erfc, isnan, log, sqrt

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.planning import stopping_report  # noqa: F401  # registers the report
from betabayes.analysis.planning.allocation import Allocation, build_schedule
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.search import compute_z_score
from betabayes.analysis.planning.solving import estimate_detectable_rate, find_sample_size
from betabayes.analysis.planning.spending_power import SpendingOutcomes, compute_spending_outcomes
from betabayes.analysis.planning.stopping_models import SpendingModel, summarize_stopping
from betabayes.analysis.planning.validation import (
    MAX_LOOKS,
    as_daily_trials,
    as_sample_size,
    as_threshold,
    select_unknown,
)
from betabayes.core.arrays import copy_read_only
from betabayes.core.validation import as_scalar_level


@dataclass(frozen=True, eq=False, repr=False)
class LooksPlan(PlanningResult, SpendingModel):
    """The result of `plan_looks`. Figures by look describe the comparison of the first two arms.

    Attributes
    ----------
    rates : tuple of float
        The true rate of each arm, control first.
    looks : ndarray of shape (looks, 2)
        Cumulative sample sizes of the control and the treatment at each look.
    stopped_by_look : ndarray of shape (looks,)
        Cumulative probability that either of them has won.
    wins_by_look : ndarray of shape (2, looks)
        Cumulative probability that each of them has won.
    expected_trials : float
        Expected total sample size of all arms when the comparison ends.
    trials_per_arm : int
        Mean sample size of an arm at the last look.
    arm_trials : tuple of int
        Sample size of each arm at the last look.
    power : float or None
        Probability that the better arm wins. None if the rates are equal.
    level : float
        The probability of a false winner is at most 1 - `level`.
    thresholds : tuple of float or None
        For each look, the normal cdf at the mean z-score that wins. None if no outcome varies by then.
    threshold : float or None
        The last of `thresholds`.
    method : {"error_spending"}
        The stopping rule.
    solved : {"trials", "power", "effect"}
        The quantity that was computed.
    daily_trials : float or None
        Trials per day in all arms together, if given.
    days : int or None
        Duration until the last look at `daily_trials`, rounded up.

    Examples
    --------
    >>> plan_looks(rates=(0.19, 0.22), trials_per_arm=4000, looks=4).stopped_by_look.round(2)
    array([0.22, 0.52, 0.74, 0.86])
    """


def plan_looks(
    *,
    looks: int,
    rates: ArrayLike | None = None,
    baseline: float | None = None,
    trials_per_arm: int | None = None,
    power: float | None = None,
    level: float = 0.95,
    arms: int | None = None,
    split: ArrayLike | None = None,
    daily_trials: float | None = None,
    lower_is_better: bool = False,
) -> LooksPlan:
    """Plan a test that stops at the first win under the error-spending rule of `compare --over --looks`.

    Parameters
    ----------
    looks
        Number of equally spaced looks, at most 1,000.
    rates
        The true rates of the control and the treatment. With `trials_per_arm`, the stopping probabilities
        are computed; without it, the sample size.
    baseline
        The control's true rate, instead of `rates`. With `trials_per_arm`, the nearest better rate that
        attains `power` is computed.
    trials_per_arm
        Mean sample size of an arm at the last look, at most 1e10.
    power
        Target probability that the better arm wins. Default: 0.8.
    level
        The probability of a false winner is at most 1 - `level`.
    arms
        Number of arms, at most 20. Further arms have the control's rate, and share the error rate.
    split
        Each arm's share of the trials, such as (90, 10). Default: equal shares.
    daily_trials
        Trials per day in all arms together, from which the duration is computed.
    lower_is_better
        If True, the better arm is the one with the lower rate.

    Returns
    -------
    LooksPlan
        The given and computed quantities. A computed size or effect has three significant digits.

    Raises
    ------
    ValueError
        If an argument is out of range, the arguments do not leave exactly one unknown, or no size or rate
        attains `power`.

    Examples
    --------
    >>> round(plan_looks(rates=(0.19, 0.22), looks=4, power=0.8).trials_per_arm, -2)
    3400
    """
    solved = select_unknown(rates, baseline, trials_per_arm, power)
    look_count, level = as_sample_size("looks", looks, 1, MAX_LOOKS), as_threshold(level, "level")
    allocation = Allocation.from_arguments(rates, baseline, arms, split)
    target_power = as_scalar_level(0.8 if power is None else power, "power")
    daily_trials, arm_count = as_daily_trials(daily_trials), len(allocation.rates)
    if any(rate != allocation.rates[0] for rate in allocation.rates[2:]):
        raise ValueError(
            "with looks, give two rates and the number of arms; further arms have the first rate"
        )
    if solved == "trials" or (arm_count > 2 and allocation.rates[0] != allocation.rates[1]):
        allocation.rank_arms(lower_is_better)

    @cache
    def evaluate(treatment_rate: float, size: int) -> SpendingOutcomes:
        schedule = build_schedule(allocation.compute_sizes(size)[:2], look_count)
        return compute_spending_outcomes(
            (allocation.rates[0], treatment_rate), schedule, level, arm_count - 1
        )

    def get_power(treatment_rate: float, size: int) -> float:
        wins_at_look = evaluate(treatment_rate, size).wins_at_look
        return min(float(wins_at_look[int(treatment_rate > allocation.rates[0])].sum()), 1.0)

    # The second term approximates the loss of power from the looks. It only starts the searches.
    critical_z = compute_z_score(1 - (1 - level) / (2 * (arm_count - 1))) + 0.2 * min(log(look_count), 2.2)
    rate = allocation.rates[1]
    if trials_per_arm is None:
        size = find_sample_size(
            lambda size: get_power(rate, size), allocation, (0, 1), target_power, critical_z, is_exact=False
        )
    else:
        size = as_sample_size("trials_per_arm", trials_per_arm, 1)
    if solved == "effect":
        rate = estimate_detectable_rate(
            lambda rate: get_power(rate, size), allocation, size, target_power, critical_z, lower_is_better
        )
    outcomes, arm_trials = evaluate(rate, size), allocation.compute_sizes(size)
    schedule = build_schedule(arm_trials, look_count)
    wins_at_look = outcomes.wins_at_look[:: -1 if lower_is_better else 1]
    thresholds = tuple(None if isnan(z) else 0.5 * erfc(-z / sqrt(2)) for z in outcomes.z_bounds.tolist())
    return LooksPlan(
        rates=allocation.replace_treatment_rate(rate).rates,
        looks=copy_read_only(schedule[:, :2], np.int64),
        **summarize_stopping(wins_at_look, schedule.sum(1)),
        trials_per_arm=size,
        arm_trials=arm_trials,
        power=None if rate == allocation.rates[0] else get_power(rate, size),
        level=level,
        thresholds=thresholds,
        threshold=thresholds[-1],
        method="error_spending",
        solved=solved,
        daily_trials=daily_trials,
        days=ceil(arm_count * size / daily_trials) if daily_trials else None,
    )
