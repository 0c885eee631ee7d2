"""Draws of vectors and matrices with broadcasting parameters. `shape` is the shape of the result."""

from typing import Any

import numpy as np

Shape = tuple[int, ...]


def draw_multinomial(rng: np.random.Generator, shape: Shape, size: Any, prob: Any) -> Any:
    return rng.multinomial(np.asarray(size, int), prob / prob.sum(-1, keepdims=True), shape[:-1])


def draw_categorical(rng: np.random.Generator, shape: Shape, prob: Any) -> Any:
    """Draw category indices, numbered from 0."""
    cumulative = prob.cumsum(-1)
    return (rng.random((*shape, 1)) * cumulative[..., -1:] >= cumulative).sum(-1)


def draw_multivariate_normal(rng: np.random.Generator, shape: Shape, mean: Any, covariance: Any) -> Any:
    return mean + (np.linalg.cholesky(covariance) @ rng.standard_normal((*shape, 1)))[..., 0]


def draw_lkj_correlation(rng: np.random.Generator, shape: Shape, eta: Any, _dimension: Any) -> Any:
    """Draw from independent Beta partial correlations (Lewandowski, Kurowicka and Joe 2009)."""
    size = shape[-1]
    concentration = eta[..., None, None] + np.maximum(size - 2 - np.arange(size), 0) / 2
    partial_correlations = np.tril(2 * rng.beta(concentration, concentration, shape) - 1, -1)
    remaining_variance = np.cumprod(np.roll(1 - partial_correlations**2, 1, axis=-1), axis=-1)
    cholesky_factor = (partial_correlations + np.eye(size)) * np.sqrt(remaining_variance)
    return cholesky_factor @ np.swapaxes(cholesky_factor, -1, -2)
