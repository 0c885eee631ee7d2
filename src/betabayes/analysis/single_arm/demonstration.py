"""`plan_demonstration`: the sample size that demonstrates a reliability."""

from dataclasses import dataclass

from betabayes.analysis.decision import reaches_threshold
from betabayes.analysis.planning.search import compute_z_score, find_smallest_integer
from betabayes.analysis.planning.validation import as_prior, as_sample_size
from betabayes.analysis.single_arm.models import DemonstrationModel, compute_prob_reliable
from betabayes.analysis.single_arm.result import SingleArmResult
from betabayes.core.validation import as_scalar_level
from betabayes.distributions.arms import Arm

_MAX_TRIALS = 10**15


@dataclass(frozen=True, repr=False)
class DemonstrationPlan(SingleArmResult, DemonstrationModel):
    """The result of `plan_demonstration`.

    Attributes
    ----------
    trials : int
        The required sample size, failures included.
    attained_probability : float
        P(rate > `reliability`) after `failures` in `trials`.
    failures, reliability, probability, prior
        The arguments.

    Examples
    --------
    >>> round(plan_demonstration(reliability=0.95).attained_probability, 4)
    0.9515
    """


def plan_demonstration(
    *, reliability: float, probability: float = 0.95, failures: int = 0, prior: Arm | None = None
) -> DemonstrationPlan:
    """Compute the smallest sample size at which P(rate > `reliability`) is at least `probability`.

    Parameters
    ----------
    reliability
        The success rate to demonstrate.
    probability
        The required posterior probability.
    failures
        The number of failures that the test may have.
    prior
        Prior of the success rate, a `Beta` or a `Mixture`. Default: Beta(1, 1).

    Returns
    -------
    DemonstrationPlan
        The sample size and the probability that it attains.

    Raises
    ------
    ValueError
        If an argument is out of range, or the demonstration needs 1e15 trials or more.

    Examples
    --------
    >>> plan_demonstration(reliability=0.95, probability=0.95, failures=1).trials
    92
    """
    reliability = as_scalar_level(reliability, "reliability")
    probability = as_scalar_level(probability, "probability")
    failures, prior = as_sample_size("failures", failures, 0, _MAX_TRIALS), as_prior(prior)

    def probe_size(trials: int) -> tuple[bool, float]:
        tail = prior.update(successes=trials - failures, trials=trials).cdf(reliability)
        # The expected failure count is nearly gamma distributed, so its cube root is nearly normal.
        trials_per_z = (trials / (1.0 - reliability) ** 0.5) ** (2 / 3) / (failures + 1) ** (1 / 6)
        step = trials_per_z * (compute_z_score(tail) + compute_z_score(probability))
        return reaches_threshold(tail, probability), step

    trials = find_smallest_integer(probe_size, failures, _MAX_TRIALS, (failures + 1) / (1.0 - reliability))
    if trials == _MAX_TRIALS:
        raise ValueError(
            f"a reliability of {reliability!r} needs more than the limit of {_MAX_TRIALS:.0e} trials"
        )
    attained_probability = float(compute_prob_reliable(prior, trials, failures, reliability))
    return DemonstrationPlan(trials, failures, reliability, probability, attained_probability, prior)
