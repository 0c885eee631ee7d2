"""`plan`: the sample size, power or minimum detectable effect of a test with one look."""

from dataclasses import dataclass
from functools import cache, partial
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.planning.allocation import Allocation
from betabayes.analysis.planning.arm_design import ArmDesign, reflect_distribution
from betabayes.analysis.planning.decision_boundary import find_win_boundary
from betabayes.analysis.planning.models import PowerModel
from betabayes.analysis.planning.power import compute_power
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.search import compute_z_score
from betabayes.analysis.planning.solving import (
    create_effect_error,
    estimate_detectable_rate,
    find_sample_size,
)
from betabayes.analysis.planning.truncated_pmf import compute_binomial_pmf
from betabayes.analysis.planning.validation import (
    as_daily_trials,
    as_prior,
    as_sample_size,
    as_threshold,
    select_unknown,
)
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import Values, as_scalar_level
from betabayes.distributions.arms import Arm


@dataclass(frozen=True, repr=False)
class Plan(PlanningResult, PowerModel):
    """The result of `plan`: a test with one look.

    Attributes
    ----------
    rates : tuple of float
        The true rate of each arm. For a detectable effect, the second is the detectable rate.
    trials_per_arm : int
        Mean sample size of an arm.
    power : float
        Probability that the best arm wins.
    threshold : float
        The value that P(best) must exceed.
    prior : Beta or Mixture
        Prior of each arm.
    solved : {"trials", "power", "effect"}
        The quantity that was computed.
    daily_trials : float or None
        Trials per day in all arms together, if given.
    days : int or None
        Duration at `daily_trials`, rounded up.
    split : tuple of float
        Each arm's share of the trials. The shares add up to 1.
    arm_trials : tuple of int
        Sample size of each arm.
    lower_is_better : bool
        Whether the best arm is the one with the lowest rate.
    method : {"exact", "quasi_monte_carlo"}
        The second for three or more arms.

    Examples
    --------
    >>> plan(rates=(0.10, 0.15), threshold=0.975, daily_trials=100).days
    14
    """


def plan(
    *,
    rates: ArrayLike | None = None,
    baseline: float | None = None,
    trials_per_arm: int | None = None,
    power: float | None = None,
    threshold: float = 0.95,
    prior: Arm | None = None,
    arms: int | None = None,
    split: ArrayLike | None = None,
    daily_trials: float | None = None,
    lower_is_better: bool = False,
) -> Plan:
    """Compute the sample size, the power or the minimum detectable effect of a test with one look.

    Parameters
    ----------
    rates
        The arms' true rates, control first. With `trials_per_arm`, the power is computed; without it, the
        sample size.
    baseline
        The control's true rate, instead of `rates`. With `trials_per_arm`, the nearest better rate that
        attains `power` is computed.
    trials_per_arm
        Mean sample size of an arm, at most 1e10.
    power
        Target probability that the best arm wins. Default: 0.8.
    threshold
        An arm wins if P(best) exceeds this value, which must be above 0.5.
    prior
        Prior of each arm, a `Beta` or a `Mixture`. Default: Beta(1, 1).
    arms
        Number of arms, at most 20. With two `rates`, further arms have the control's rate.
    split
        Each arm's share of the trials, such as (90, 10). Default: equal shares.
    daily_trials
        Trials per day in all arms together, from which the duration is computed.
    lower_is_better
        If True, the best arm is the one with the lowest rate, and the detectable rate is below `baseline`.

    Returns
    -------
    Plan
        The given and computed quantities, with the power that is actually attained.

    Raises
    ------
    ValueError
        If an argument is out of range, the arguments do not leave exactly one unknown, two arms share the
        best rate, or no size or rate attains `power`.

    Examples
    --------
    >>> plan(rates=(0.10, 0.15), threshold=0.975, power=0.8).trials_per_arm
    683
    """
    threshold, prior, daily_trials = as_threshold(threshold), as_prior(prior), as_daily_trials(daily_trials)
    target_power = as_scalar_level(0.8 if power is None else power, "power")
    solved = select_unknown(rates, baseline, trials_per_arm, power)
    allocation = Allocation.from_arguments(rates, baseline, arms, split)
    is_exact, critical_z = len(allocation.rates) == 2, compute_z_score(threshold)
    best, second_best = (1, 0) if solved == "effect" else allocation.rank_arms(lower_is_better)[:2]

    @cache
    def get_power(treatment_rate: float, size: int) -> float:
        changed_allocation = allocation.replace_treatment_rate(treatment_rate)
        return compute_power(changed_allocation, size, threshold, prior, lower_is_better)

    rate = allocation.rates[1]
    if trials_per_arm is None:
        size = find_sample_size(
            partial(get_power, rate),
            allocation,
            (best, second_best),
            target_power,
            critical_z,
            is_exact=is_exact,
        )
    else:
        size = as_sample_size("trials_per_arm", trials_per_arm)
    arm_trials = allocation.compute_sizes(size)
    if solved == "effect" and is_exact:
        rate = _find_detectable_rate(rate, arm_trials, target_power, threshold, prior, lower_is_better)
    elif solved == "effect":
        rate = estimate_detectable_rate(
            lambda rate: get_power(rate, size), allocation, size, target_power, critical_z, lower_is_better
        )
    return Plan(
        rates=allocation.replace_treatment_rate(rate).rates,
        trials_per_arm=size,
        power=get_power(rate, size),
        threshold=threshold,
        prior=prior,
        solved=solved,
        daily_trials=daily_trials,
        days=ceil(sum(arm_trials) / daily_trials) if daily_trials else None,
        split=allocation.shares,
        arm_trials=arm_trials,
        lower_is_better=bool(lower_is_better),
        method="exact" if is_exact else "quasi_monte_carlo",
    )


def _find_detectable_rate(
    baseline: float,
    sizes: tuple[int, ...],
    target_power: float,
    threshold: float,
    prior: Arm,
    lower_is_better: bool,
) -> float:
    if lower_is_better:
        return 1.0 - _find_detectable_rate(
            1.0 - baseline, sizes, target_power, threshold, reflect_distribution(prior), False
        )
    control, treatment = (ArmDesign.from_prior(prior, size) for size in sizes)
    control_pmf = compute_binomial_pmf(control.trials, baseline)
    # The boundary does not depend on the unknown rate, so it is computed once.
    boundary = find_win_boundary(control, treatment, control_pmf.support, threshold)

    def compute_residual(rates: Values) -> Values:
        conditional_power = compute_binomial_pmf(treatment.trials, float(rates[0])).get_upper_tails(boundary)
        return np.array([(control_pmf.compute_probabilities() * conditional_power).sum() - target_power])

    (rate,) = find_roots(compute_residual, np.array([baseline]), np.ones(1), 1e-12 * baseline).tolist()
    if np.isnan(rate):
        is_attained = compute_residual([baseline])[0] > 0
        raise create_effect_error(sum(sizes) // 2, target_power, is_attained_at_baseline=is_attained)
    return rate
