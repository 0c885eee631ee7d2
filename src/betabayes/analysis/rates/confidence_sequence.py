"""Anytime-valid inference for one rate, from the beta-binomial mixture martingale of Robbins (1970)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.core.alignment import require_alignment
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import Values, as_counts, as_level, get_broadcast_shape
from betabayes.distributions.beta import Beta
from betabayes.distributions.likelihood import bayes_factor, likelihood
from betabayes.kernels.likelihood_ufuncs import find_likelihood_interval
lazy from betabayes.distributions.mixture import Mixture


@require_alignment
def compute_confidence_sequence(
    *,
    successes: ArrayLike,
    trials: ArrayLike,
    prior: Beta | Mixture | Prior | str = "uniform",
    level: ArrayLike = 0.95,
) -> tuple[Any, Any]:
    """Compute an interval for a rate that holds at all sample sizes at once.

    It has the rates against which the Bayes factor of `prior` is below 1 / (1 - `level`). However often it is
    recomputed as data arrive, it ever excludes the true rate with probability at most 1 - `level`.

    Parameters
    ----------
    successes, trials
        The totals so far. They broadcast with `prior` and `level`.
    prior
        The mixing distribution: a `Beta` or `Mixture`, "uniform" or "jeffreys". It affects the width but
        not the coverage, provided that it is not fitted to the same data.
    level
        The probability that all intervals contain the rate.

    Returns
    -------
    low, high : float or ndarray
        The bounds at these totals, without running intersection.

    Raises
    ------
    ValueError
        If the counts or `level` are invalid, or `prior` is improper.

    Examples
    --------
    >>> compute_confidence_sequence(successes=700, trials=1000)
    (0.646984..., 0.749662...)
    """
    mixing = (
        prior if isinstance(prior, Beta) else resolve_prior(prior).to_distribution("a confidence sequence")
    )
    success_counts, failure_counts = as_counts(successes, trials, None)
    levels = as_level(level)
    totals = success_counts + failure_counts
    get_broadcast_shape(successes=totals, prior=mixing.mean(), level=levels)
    log_evidence = mixing.marginal_likelihood(successes=success_counts, failures=failure_counts, log=True)
    # The likelihood is symmetric, and the smaller observed rate cannot round to 1.
    minor, major = np.minimum(success_counts, failure_counts), np.maximum(success_counts, failure_counts)
    log_maximum = likelihood(minor / np.where(totals, totals, 1.0), successes=minor, failures=major, log=True)
    drop = unwrap_scalar(np.maximum(log_maximum - log_evidence, 0.0) - np.log1p(-levels))
    return find_likelihood_interval(success_counts, failure_counts, drop)


def compute_one_sided_log_e_value(
    successes: Values, trials: Values, null_rate: float, prior: Beta | Mixture, *, above: bool
) -> Values:
    """Return the log e-value for a rate above (or below) `null_rate`: the prior is truncated to that side."""
    posterior = prior.update(successes=successes, trials=trials)
    log_posterior_mass, log_prior_mass = (
        distribution.logsf(null_rate) if above else distribution.logcdf(null_rate)
        for distribution in (posterior, prior)
    )
    log_factor = bayes_factor(prior, null_rate, successes=successes, trials=trials, log=True)
    return log_factor + log_posterior_mass - log_prior_mass
