"""Weighted sums over the last axis, which indexes the components of a mixture."""

from typing import NamedTuple

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import Values


class Moments(NamedTuple):
    mean: Values
    variance: Values
    skewness: Values
    kurtosis: Values  # excess kurtosis

    @property
    def standard_deviation(self) -> Values:
        return self.variance**0.5


def combine_moments(weights: Values, components: Moments) -> Moments:
    """Compute a mixture's moments from its components' moments about the mixture mean."""

    def compute_average(values: Values) -> Values:
        return np.where(weights > 0, weights * values, 0.0).sum(-1, keepdims=True)

    with np.errstate(all="ignore"):
        mean = compute_average(components.mean)
        deviation = components.mean - mean
        variance = np.where(
            np.isinf(mean), np.inf, compute_average(components.variance + deviation * deviation)
        )
        z, sd = deviation / np.sqrt(variance), np.sqrt(components.variance / variance)
        third_moment = components.skewness * sd**3
        skewness = compute_average(third_moment + 3 * z * sd**2 + z**3)
        kurtosis = (
            compute_average(
                (components.kurtosis + 3) * sd**4 + 4 * z * third_moment + 6 * (z * sd) ** 2 + z**4
            )
            - 3
        )
    return Moments(*(unwrap_scalar(moment[..., 0]) for moment in (mean, variance, skewness, kurtosis)))


def compute_log_weighted_sum(log_weights: Values, log_values: Values) -> Values:
    """Return log(sum(weights * values)), with full relative accuracy when the result is near 0."""
    with np.errstate(all="ignore"):
        terms = np.where(log_weights > -np.inf, log_weights + log_values, -np.inf)
        total = np.logaddexp.reduce(terms, axis=-1)
        sum_minus_one = (np.exp(log_weights) * np.expm1(log_values)).sum(-1)
        return unwrap_scalar(np.where(np.abs(sum_minus_one) < 0.5, np.log1p(sum_minus_one), total))


def normalize_log_weights(log_weights: Values) -> Values:
    """Shift `log_weights` so that the weights sum to 1."""
    relative = log_weights - log_weights.max(-1, keepdims=True)
    return relative - np.logaddexp.reduce(relative, -1, keepdims=True)


def choose_components(draws: Values, log_weights: Values, generator: "np.random.Generator") -> Values:
    """Select one element from each row of `draws`, with probability exp(`log_weights`)."""
    cumulative_weights = np.exp(log_weights).cumsum(-1)
    indices = (
        generator.random((*draws.shape[:-1], 1)) * cumulative_weights[..., -1:] >= cumulative_weights
    ).sum(-1, keepdims=True)
    return np.take_along_axis(draws, indices, -1)[..., 0]
