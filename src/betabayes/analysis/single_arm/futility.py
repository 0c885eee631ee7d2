"""Futility bounds from the predictive probability of success, and their operating characteristics."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.planning.arm_design import reflect_distribution
from betabayes.distributions.arms import Arm
from betabayes.kernels.backends.dispatch import avoid_compilation

_TIE_TOLERANCE = 1e-10  # a predictive probability that equals `futility` does not stop the trial


class OperatingCharacteristics(NamedTuple):
    prob_success: float
    prob_early_stop: float
    expected_trials: float


def compute_futility_bounds(
    final_trials: int, first_look: int, required_successes: int, futility: float, prior: Arm
) -> NDArray[np.int64]:
    """Return the largest count that stops the trial, or -1, at each size from `first_look` to `final_trials`.

    The predictive probability is the mean of its two possible next values. With m and q the probabilities
    that the next trial succeeds and fails, exchangeability gives m(n, s) q(n + 1, s + 1) = q(n, s)
    m(n + 1, s). So one backward recursion serves every prior.
    """
    counts = np.arange(final_trials + 1)
    with avoid_compilation():
        prob_next_success = prior.update(successes=counts, trials=final_trials).mean()
        prob_next_failure = (
            reflect_distribution(prior).update(successes=counts[::-1], trials=final_trials).mean()
        )
    predictive = (counts >= required_successes).astype(float)
    bounds = np.empty(final_trials - first_look + 1, np.int64)
    for index in reversed(range(len(bounds))):
        bounds[index] = np.count_nonzero(predictive < futility * (1.0 - _TIE_TOLERANCE)) - 1
        total = prob_next_success[:-1] + prob_next_failure[1:]
        prob_next_success, prob_next_failure = prob_next_success[:-1] / total, prob_next_failure[1:] / total
        predictive = prob_next_success * predictive[1:] + prob_next_failure * predictive[:-1]
    return bounds


def evaluate_bounds(
    bounds: NDArray[np.int64], first_look: int, required_successes: int, rate: float
) -> OperatingCharacteristics:
    """Propagate the pmf of the count at the true `rate`, and remove the counts that stop."""
    trial_pmf = np.array([1.0 - rate, rate])
    pmf, prob_stopped, expected_trials = np.ones(1), 0.0, 0.0
    for bound in [-1] * first_look + bounds[:-1].tolist():
        prob_stopped += pmf[: bound + 1].sum()
        pmf[: bound + 1] = 0.0
        expected_trials += 1.0 - prob_stopped
        pmf = np.convolve(pmf, trial_pmf)
        pmf[pmf < 1e-300] = 0.0  # subnormal numbers are slow
    prob_success = pmf[required_successes:].sum()
    return OperatingCharacteristics(
        min(float(prob_success), 1.0), min(float(prob_stopped), 1.0), float(expected_trials)
    )
