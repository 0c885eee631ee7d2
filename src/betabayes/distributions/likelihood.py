# mypy: disable-error-code="overload-overlap"
"""The binomial likelihood and Bayes factors."""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import require_alignment
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import (
    FloatArray,
    Values,
    as_counts,
    as_float,
    as_probability,
    check_condition,
    get_broadcast_shape,
)
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.generic_types import Scalar
from betabayes.kernels import ufuncs


@overload
def likelihood(
    rate: Scalar,
    *,
    successes: Scalar,
    trials: Scalar | None = None,
    failures: Scalar | None = None,
    log: bool = False,
) -> float: ...
@overload
def likelihood(
    rate: ArrayLike,
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    log: bool = False,
) -> FloatArray: ...
@require_alignment
def likelihood(
    rate: ArrayLike,
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    log: bool = False,
) -> Values:
    """Compute the binomial probability of the counts at a fixed rate.

    Parameters
    ----------
    rate
        The success probability, from 0 to 1.
    successes
        The number of successes, which may be fractional.
    trials
        The number of trials.
    failures
        The number of failures. Pass this or `trials`.
    log
        If True, return the logarithm.

    Returns
    -------
    float or ndarray
        The probability, including the binomial coefficient.

    Raises
    ------
    ValueError
        If `rate` or the counts are invalid.

    Examples
    --------
    >>> likelihood(0.3, successes=14, trials=41)
    0.1107...
    """
    x = as_probability("rate", as_float("rate", rate))
    success_count, failure_count = as_counts(successes, trials, failures)
    get_broadcast_shape(rate=x, successes=success_count, failures=failure_count)
    log_likelihood = ufuncs.compute_pdf(success_count + 1.0, failure_count + 1.0, x, 1.0) - np.log1p(
        success_count + failure_count
    )
    # With one count at 0, the likelihood is a single power, whose logarithm may be near 0.
    if np.any(is_power := (success_count == 0) | (failure_count == 0)):
        with np.errstate(all="ignore"):
            log_power = np.where(
                success_count > 0,
                success_count * np.log(x),
                np.where(failure_count > 0, failure_count * np.log1p(-x), 0.0 * x),
            )
        log_likelihood = np.where(is_power, log_power, log_likelihood)
    return unwrap_scalar(log_likelihood if log else np.exp(log_likelihood))


@overload
def bayes_factor(
    first: RateDistribution[float] | Scalar,
    second: RateDistribution[float] | Scalar,
    *,
    successes: Scalar,
    trials: Scalar | None = None,
    failures: Scalar | None = None,
    log: bool = False,
) -> float: ...
@overload
def bayes_factor(
    first: RateDistribution | ArrayLike,
    second: RateDistribution | ArrayLike,
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    log: bool = False,
) -> FloatArray: ...
@require_alignment
def bayes_factor(
    first: RateDistribution | ArrayLike,
    second: RateDistribution | ArrayLike,
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    log: bool = False,
) -> Values:
    """Compute the ratio of two hypotheses' marginal likelihoods.

    Parameters
    ----------
    first, second
        Each is a `Beta`, a `Mixture`, or a number for a point hypothesis.
    successes
        The number of successes, which may be fractional.
    trials
        The number of trials.
    failures
        The number of failures. Pass this or `trials`.
    log
        If True, return the logarithm.

    Returns
    -------
    float or ndarray
        P(counts | first) / P(counts | second).

    Raises
    ------
    ValueError
        If the counts are invalid, or impossible under both hypotheses.

    Examples
    --------
    >>> bayes_factor(Beta(1, 1), 0.5, successes=20, trials=22)
    789.4417...
    """
    success_count, failure_count = as_counts(successes, trials, failures)
    first_log_evidence, second_log_evidence = (
        hypothesis.marginal_likelihood(successes=success_count, failures=failure_count, log=True)
        if isinstance(hypothesis, RateDistribution)
        else likelihood(hypothesis, successes=success_count, failures=failure_count, log=True)
        for hypothesis in (first, second)
    )
    get_broadcast_shape(first=first_log_evidence, second=second_log_evidence)
    message = "{} successes and {} failures are impossible at both rates".format
    check_condition(
        np.logical_not((first_log_evidence == -np.inf) & (second_log_evidence == -np.inf)),
        message,
        success_count,
        failure_count,
    )
    with np.errstate(over="ignore"):
        return unwrap_scalar(
            first_log_evidence - second_log_evidence
            if log
            else np.exp(first_log_evidence - second_log_evidence)
        )
