"""`plan_interval`: the sample size for a credible interval of a given width."""

from dataclasses import dataclass
from math import ceil

from betabayes.analysis.planning.models import IntervalWidthModel
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.search import find_smallest_integer
from betabayes.analysis.planning.validation import as_daily_trials, as_prior
from betabayes.core.validation import (
    as_scalar_fraction,
    as_scalar_level,
)
from betabayes.distributions.arms import Arm

_MAX_TRIALS = 10**15


@dataclass(frozen=True, repr=False)
class IntervalPlan(PlanningResult, IntervalWidthModel):
    """The result of `plan_interval`.

    Attributes
    ----------
    rate : float
        The assumed fraction of successes.
    trials : int
        The required sample size.
    width : float
        The interval's width at `trials`, which is at most the requested width.
    level : float
        Probability of the equal-tailed interval.
    prior : Beta or Mixture
        Prior of the rate.
    daily_trials : float or None
        Trials per day, if given.
    days : int or None
        Duration at `daily_trials`, rounded up.

    Examples
    --------
    >>> plan_interval(width=0.02, rate=0.2, daily_trials=1000).days
    7
    """


def plan_interval(
    *,
    width: float,
    rate: float = 0.5,
    level: float = 0.95,
    prior: Arm | None = None,
    daily_trials: float | None = None,
) -> IntervalPlan:
    """Compute the smallest sample size whose credible interval is no wider than `width`.

    Parameters
    ----------
    width
        Maximum distance between the interval's bounds.
    rate
        The assumed fraction of successes. The default, 0.5, needs the most trials.
    level
        Probability of the equal-tailed interval.
    prior
        Prior of the rate. Default: Beta(1, 1).
    daily_trials
        Trials per day, from which the duration is computed.

    Returns
    -------
    IntervalPlan
        The sample size and the width that it attains.

    Raises
    ------
    ValueError
        If an argument is out of range, or `width` needs 1e15 trials or more.

    Examples
    --------
    >>> plan_interval(width=0.02, rate=0.2).trials
    6145
    """
    max_width, level = as_scalar_level(width, "width"), as_scalar_level(level)
    rate, daily_trials = as_scalar_fraction("rate", rate), as_daily_trials(daily_trials)
    prior = as_prior(prior)

    def compute_width(trials: int) -> float:
        low, high = prior.update(successes=rate * trials, trials=trials).interval(level)
        return float(high - low)

    def probe_size(trials: int) -> tuple[bool, float]:
        # The width is approximately proportional to 1 / sqrt(trials + concentration).
        actual_width = compute_width(trials)
        step = (trials + prior.weight) * (min(actual_width / max_width, 1e9) ** 2 - 1.0)
        return actual_width <= max_width, step

    trials = find_smallest_integer(probe_size, 0, _MAX_TRIALS, 0)
    if trials == _MAX_TRIALS:
        raise ValueError(f"a width of {max_width:g} needs more than the limit of {_MAX_TRIALS:.0e} trials")
    days = ceil(trials / daily_trials) if daily_trials else None
    return IntervalPlan(rate, trials, compute_width(trials), level, prior, daily_trials, days)
