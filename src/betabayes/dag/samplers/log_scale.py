"""Log-scale draws for the families whose float64 draws round to 0 or 1. `shape` is the result's shape."""

from typing import Any

import numpy as np
lazy from scipy.special import betaincinv, betaln

from betabayes.dag.samplers.split_array import SplitArray, from_log, from_log_odds

Shape = tuple[int, ...]


def draw_log_gamma(rng: np.random.Generator, shape: Shape, alpha: Any) -> np.ndarray:
    """Gamma(alpha) is Gamma(alpha + 1) U^(1 / alpha), whose second factor underflows for a small alpha."""
    with np.errstate(over="ignore"):
        return np.log(rng.gamma(alpha + 1, size=shape)) - rng.exponential(size=shape) / alpha


def draw_gamma(rng: np.random.Generator, shape: Shape, alpha: Any, rate: Any) -> SplitArray:
    return from_log(draw_log_gamma(rng, shape, alpha) - np.log(rate))


def draw_chi_squared(rng: np.random.Generator, shape: Shape, df: Any) -> SplitArray:
    return draw_gamma(rng, shape, df / 2, 0.5)


def draw_beta(rng: np.random.Generator, shape: Shape, alpha: Any, beta: Any) -> SplitArray:
    return from_log_odds(draw_log_gamma(rng, shape, alpha) - draw_log_gamma(rng, shape, beta))


def refine_beta_quantiles(values: np.ndarray, cdf: Any, sf: Any, alpha: Any, beta: Any) -> SplitArray:
    """Recompute the distance from 0 or 1 of those Beta quantiles `values` that float64 rounds."""
    is_upper = values > 0.5
    near_shape, far_shape = np.where(is_upper, beta, alpha), np.where(is_upper, alpha, beta)
    tail, distance = np.where(is_upper, sf, cdf), np.minimum(values, 1 - values)
    is_rounded = distance < 1e-8
    distance[is_rounded] = betaincinv(near_shape[is_rounded], far_shape[is_rounded], tail[is_rounded])
    # As x tends to 0, I_x(a, b) tends to x^a / (a B(a, b)).
    log_limit = (np.log(tail) + np.log(near_shape) + betaln(near_shape, far_shape)) / near_shape
    log_distance = np.where(distance > 1e-100, np.log(np.maximum(distance, 1e-100)), log_limit)
    return SplitArray(1.0 * is_upper, 1.0 - 2 * is_upper, log_distance)


def draw_dirichlet(rng: np.random.Generator, shape: Shape, alpha: Any) -> SplitArray:
    """The log odds of each component are its log gamma variate minus the log sum of the others."""
    log_variates = draw_log_gamma(rng, shape, alpha)
    padded = np.pad(log_variates, [(0, 0)] * (log_variates.ndim - 1) + [(1, 1)], constant_values=-np.inf)
    log_prefix_sums = np.logaddexp.accumulate(padded, axis=-1)[..., :-2]
    log_suffix_sums = np.logaddexp.accumulate(padded[..., ::-1], axis=-1)[..., ::-1][..., 2:]
    return from_log_odds(log_variates - np.logaddexp(log_prefix_sums, log_suffix_sums))
