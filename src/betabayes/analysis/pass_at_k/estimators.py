"""Estimators of pass^k, the mean over items of rate ** k, and of pass@k, that of 1 - (1 - rate) ** k."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.clustered.fit import as_clusters
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import FloatArray, Values, as_integer, as_scalar, check_condition
from betabayes.distributions.beta import Beta
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.mixture import Mixture
from betabayes.kernels.backends.dispatch import avoid_compilation

_SHAPE_RANGE = (1e-12, 1e15)


class PassEstimate(NamedTuple):
    """A point estimate, and the shapes of the Betas that give its probabilities and its interval's ends."""

    value: float
    posterior_shapes: tuple[float, float]
    low_shapes: tuple[float, float]
    high_shapes: tuple[float, float]


def estimate_pass_at_k(
    *, successes: ArrayLike, trials: ArrayLike, k: int, require_all: bool = False
) -> float:
    """Compute the unbiased estimate of pass@k or pass^k from repeated samples of each item.

    Parameters
    ----------
    successes, trials
        The passing samples and all samples, as integers with one value per item or a scalar for all.
    k
        The number of attempts, from 1 to the smallest of `trials`.
    require_all
        If False, estimate pass@k, the probability that any of k attempts passes. If True, estimate
        pass^k, the probability that all do.

    Returns
    -------
    float
        The mean of 1 - C(n - s, k) / C(n, k), or of C(s, k) / C(n, k), over items with s successes of n.

    Raises
    ------
    ValueError
        If the counts are invalid, or an item has fewer than `k` trials. `summarize_pass_at_k` extrapolates.

    Examples
    --------
    >>> round(estimate_pass_at_k(successes=[0, 1, 2, 4], trials=4, k=2), 4)
    0.5833
    """
    items, k = as_clusters(successes, trials, None), int(as_scalar("k", as_integer("k", k, 1)))
    check_integer_counts(items)
    if k > (min_trials := float(np.min(np.asarray(trials, float)))):
        raise ValueError(
            f"k must be at most the smallest of trials, {min_trials:.15g}, not {k}; "
            "summarize_pass_at_k extrapolates with a model"
        )
    values, _ = _estimate_items(items, k, require_all)
    return float(np.average(values, weights=items.frequencies))


def check_integer_counts(items: ClusterCounts) -> None:
    """Raise `ValueError` if a count of `items` is fractional."""
    for name, counts in (("successes", items.successes), ("trials", items.trials)):
        check_condition(counts % 1 == 0, f"pass@k needs {name} that are integers, not {{}}".format, counts)


def estimate_from_samples(items: ClusterCounts, k: int, require_all: bool) -> PassEstimate:
    """Average the items' unbiased estimates. Every item must have at least `k` trials.

    The posterior is the Bayesian bootstrap's, with one prior item that always passes and one that never
    does. Each end of the interval omits the prior item that would narrow it, which at one sample per item
    is the Clopper-Pearson interval.

    Returns
    -------
    PassEstimate
        The mean over items, and the Betas that match the bootstrap's moments.
    """
    values, complements = _estimate_items(items, k, require_all)
    estimate = float(np.average(values, weights=items.frequencies))
    values, complements = np.append(values, [0.0, 1.0]), np.append(complements, [1.0, 0.0])

    def match_bootstrap(*prior_weights: float) -> tuple[float, float]:
        weights = np.append(items.frequencies, prior_weights)
        return _match_beta(values, complements, weights, 1.0 / (weights.sum() + 1.0))

    return PassEstimate(estimate, match_bootstrap(1, 1), match_bootstrap(1, 0), match_bootstrap(0, 1))


def estimate_from_model(new_item: Mixture, k: int, require_all: bool) -> PassEstimate:
    """Return the posterior mean under the beta-binomial model, whose quadrature nodes are `new_item`."""
    values, complements = compute_pass_probabilities(new_item.components, k, require_all)
    shapes = _match_beta(values, complements, new_item.weights)
    return PassEstimate(min(float(new_item.weights @ values), 1.0), shapes, shapes, shapes)


def compute_pass_probabilities(rates: BetaBase, k: int, require_all: bool) -> tuple[Values, Values]:
    """Return pass@k or pass^k and its complement, if the items' rates follow `rates`."""
    matching_rates = rates if require_all else Beta(rates.beta, rates.alpha)
    return _split_log_powers(_compute_log_moment(matching_rates, k), require_all)


def _estimate_items(items: ClusterCounts, k: int, require_all: bool) -> tuple[Values, Values]:
    """Return the unbiased estimate for each row of `items`, and its complement."""
    matching = items.successes if require_all else items.trials - items.successes
    log_powers = np.where(matching >= k, 0.0, -np.inf)
    is_mixed = (matching >= k) & (matching < items.trials)
    if is_mixed.any():  # C(s, k) / C(n, k) is the k-th moment of Beta(s - k + 1, n - s)
        shapes = Beta(matching[is_mixed] - k + 1.0, (items.trials - matching)[is_mixed])
        log_powers[is_mixed] = _compute_log_moment(shapes, k)
    return _split_log_powers(log_powers, require_all)


def _compute_log_moment(rates: BetaBase, k: int) -> Values:
    with avoid_compilation():
        return np.minimum(rates.marginal_likelihood(successes=k, failures=0, log=True), 0.0)


def _split_log_powers(log_powers: Values, require_all: bool) -> tuple[Values, Values]:
    powers, complements = np.exp(log_powers), 0.0 - np.expm1(log_powers)
    return (powers, complements) if require_all else (complements, powers)


def _match_beta(
    values: FloatArray, complements: FloatArray, weights: FloatArray, variance_factor: float = 1.0
) -> tuple[float, float]:
    mean, complement = (max(np.average(x, weights=weights), 1e-100) for x in (values, complements))
    variance = variance_factor * np.average((values * complement - complements * mean) ** 2, weights=weights)
    concentration = np.clip(mean * complement / max(variance, 1e-300) - 1.0, *_SHAPE_RANGE)
    return float(mean * concentration), float(complement * concentration)
