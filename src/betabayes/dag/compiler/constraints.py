"""The domains of distribution parameters and observations."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from betabayes.core.validation import check_condition

_TOLERANCE = 1e-6  # of typed decimals, for sums to 1 and for symmetry


class Domain(NamedTuple):
    """An interval of valid values, with optional integer, rank and predicate constraints."""

    description: str
    low: float = -inf
    high: float = inf
    includes_low: bool = False
    includes_high: bool = False
    is_integer: bool = False
    rank: int = 0  # 1 for a vector, 2 for a matrix
    predicate: Callable[[Any], Any] | None = None  # applied to each vector or matrix

    def check_values(self, name: str, values: Any) -> None:
        """Raise `ValueError` about `name` unless all `values` are valid. Valid input takes two passes."""
        values = np.asarray(values)
        has_fraction = self.is_integer and values.dtype.kind == "f" and (np.floor(values) != values).any()
        if has_fraction or not self._is_in_bounds(np.array([values.min(), values.max()], float)).all():
            is_valid = self._is_in_bounds(values) & (np.floor(values) == values if self.is_integer else True)
            check_condition(is_valid, lambda value: f"{name} must be {self.description}, not {value}", values)
        if self.predicate and not np.all(self.predicate(values.astype(float))):
            raise ValueError(f"{name} must be {self.description}")

    def _is_in_bounds(self, values: Any) -> Any:
        is_above_low = values >= self.low if self.includes_low else values > self.low
        return is_above_low & (values <= self.high if self.includes_high else values < self.high)


def _has_nonzero(vectors: Any) -> Any:
    return vectors.any(-1)


def _is_normalized(vectors: Any) -> Any:
    return abs(vectors.sum(-1) - 1) < _TOLERANCE


def _is_covariance(matrix: Any) -> Any:
    return (
        matrix.shape[-1] == matrix.shape[-2]
        and np.allclose(matrix, np.swapaxes(matrix, -1, -2), rtol=_TOLERANCE, atol=0)
        and np.linalg.eigvalsh(matrix).min() > 0
    )


def _is_correlation(matrix: Any) -> Any:
    return _is_covariance(matrix) and np.allclose(np.diagonal(matrix, 0, -1, -2), 1, rtol=_TOLERANCE)


REAL = Domain("a finite number")
POSITIVE = Domain("above 0", 0)
NONNEGATIVE = Domain("0 or more", 0, includes_low=True)
PROPORTION = Domain("strictly between 0 and 1", 0, 1)
PROBABILITY = Domain("a probability from 0 to 1", 0, 1, True, True)
POSITIVE_PROBABILITY = Domain("a probability above 0, up to 1", 0, 1, includes_high=True)
BINARY = Domain("0 or 1", 0, 1, True, True, is_integer=True)
COUNT = Domain("an integer of 0 or more", 0, includes_low=True, is_integer=True)
DIMENSION = Domain("an integer from 2 to 1000", 2, 1000, True, True, is_integer=True)
REAL_VECTOR = Domain("a vector of finite numbers", rank=1)
POSITIVE_VECTOR = Domain("a vector of numbers above 0", 0, rank=1)
COUNT_VECTOR = Domain("a vector of integers of 0 or more", 0, includes_low=True, is_integer=True, rank=1)
WEIGHT_VECTOR = Domain(
    "a nonzero vector of numbers of 0 or more", 0, inf, True, rank=1, predicate=_has_nonzero
)
SIMPLEX = Domain("a vector of positive proportions that sum to 1", 0, 1, rank=1, predicate=_is_normalized)
COVARIANCE = Domain("a symmetric positive definite matrix", rank=2, predicate=_is_covariance)
CORRELATION = Domain("a positive definite correlation matrix", rank=2, predicate=_is_correlation)
