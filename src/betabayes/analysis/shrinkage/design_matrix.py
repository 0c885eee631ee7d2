"""The conversion of numeric and categorical covariates to the terms of a regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.factorize import factorize_values
from betabayes.core.labels import argsort_labels
from betabayes.core.validation import FloatArray, as_float, check_condition

type Covariates = Mapping[str, ArrayLike]

MAX_TERM_COUNT = 200

_MAX_MAGNITUDE = 1e100
_COLLINEARITY_TOLERANCE = 1e-7  # relative size of the component of a term that earlier terms do not explain


class Covariate(NamedTuple):
    """A covariate's name and, if it is categorical, its sorted levels. The first level is the reference."""

    name: str
    levels: tuple[str, ...] | None

    @property
    def terms(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels[1:]]


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """`values` has a row per flattened group, and a column per term except the intercept."""

    covariates: tuple[Covariate, ...]
    values: FloatArray

    @classmethod
    def from_covariates(cls, covariates: Covariates, shape: tuple[int, ...]) -> DesignMatrix:
        """Encode `covariates`, each of which has the `shape` of the counts. Text is categorical."""
        columns = {name: _read_column(name, values, shape) for name, values in covariates.items()}
        specifications = tuple(Covariate(str(name), levels) for name, (levels, _) in columns.items())
        terms = ["intercept", *(term for covariate in specifications for term in covariate.terms)]
        if len(terms) > MAX_TERM_COUNT:
            largest_covariate = max(specifications, key=lambda covariate: len(covariate.terms))
            raise ValueError(
                f"the covariates can have at most {MAX_TERM_COUNT} terms, not {len(terms):,}; "
                f"{largest_covariate.name!r} has {len(largest_covariate.terms):,}, "
                "and text has one for each level but the first"
            )
        if len(set(terms)) < len(terms):
            raise ValueError(f"the covariates' terms must be unique, not {terms}; rename a covariate")
        encoded = (
            values if levels is None else values[:, None] == np.arange(1, len(levels))
            for levels, values in columns.values()
        )
        return cls(specifications, np.column_stack(list(encoded)).astype(float, copy=False))

    @property
    def terms(self) -> list[str]:
        return ["intercept", *(term for covariate in self.covariates for term in covariate.terms)]

    def get_columns(self, covariate: Covariate) -> slice:
        """Return the columns of `values` that encode `covariate`."""
        start = sum(len(other.terms) for other in self.covariates[: self.covariates.index(covariate)])
        return slice(start, start + len(covariate.terms))


class Orthogonalization(NamedTuple):
    """Maps rows of a design matrix to a basis that is orthogonal, with mean square 1, on the fitted groups.

    If `collinear_index` is not None, that column depends on earlier ones, and there is no basis.
    """

    center: FloatArray
    transform: FloatArray
    collinear_index: int | None

    @classmethod
    def from_values(cls, values: FloatArray) -> Orthogonalization:
        center, column_count = values.mean(axis=0), values.shape[1]
        r_factor = np.zeros((column_count, column_count))
        r_factor[: len(values)] = np.linalg.qr(values - center, mode="r") / np.sqrt(len(values))
        limit = _COLLINEARITY_TOLERANCE * np.linalg.norm(r_factor, axis=0) + 1e-13 * np.abs(center)
        collinear_indices = np.flatnonzero(np.abs(np.diag(r_factor)) <= limit)
        if collinear_indices.size:
            return cls(center, r_factor, int(collinear_indices[0]))
        return cls(center, np.linalg.inv(r_factor), None)

    def compute_basis(self, values: FloatArray) -> FloatArray:
        """Return an array with a row per term, the intercept first, and a column per row of `values`."""
        return np.vstack([np.ones(len(values)), self.transform.T @ (values - self.center).T])

    def compute_coefficient_map(self) -> FloatArray:
        """Return the matrix that converts coefficients of the basis to coefficients of the terms."""
        matrix = np.eye(len(self.center) + 1)
        matrix[0, 1:], matrix[1:, 1:] = -self.center @ self.transform, self.transform
        return matrix


def as_covariates(covariates: Any) -> Covariates | None:
    """Validate the type of the argument `covariates`, and return None if it is empty."""
    if covariates is not None and not isinstance(covariates, Mapping):
        raise ValueError(
            f"covariates must map names to values, like {{'age': ages}}, not a {type(covariates).__name__}"
        )
    return covariates or None


def _read_column(name: str, values: Any, shape: tuple[int, ...]) -> tuple[tuple[str, ...] | None, Any]:
    """Return None and the flat numbers, or the sorted levels and each group's index into them."""
    argument, array = f"the covariate {name!r}", np.asarray(values)
    if array.shape != shape:
        raise ValueError(f"{argument} must have the shape of the counts, {shape}, not {array.shape}")
    has_category_dtype = str(getattr(values, "dtype", "")) == "category"
    has_text = array.dtype.kind == "O" and any(isinstance(value, str) for value in array.flat)
    if not (has_category_dtype or has_text or array.dtype.kind in "UT"):
        numbers = np.ravel(as_float(argument, values))
        rule = " must be finite, with a magnitude below 1e100, not "
        check_condition(np.abs(numbers) < _MAX_MAGNITUDE, lambda actual: argument + rule + actual, numbers)
        return None, numbers
    # NumPy converts a NaN in a list of strings to "nan", unless the dtype is object.
    distinct, codes = factorize_values(np.asarray(values, object).ravel())
    for value in distinct:
        is_number = has_category_dtype and isinstance(value, int | float) and not np.isnan(value)
        if not (isinstance(value, str) or is_number) or np.ma.is_masked(values):
            raise ValueError(f"{argument} must be all text or all numbers, with none missing, not {value!r}")
    levels = list(map(str, distinct))
    if len(levels) < 2:
        raise ValueError(f"{argument} must have at least 2 levels, not {levels}")
    order = argsort_labels(levels)
    return tuple(levels[index] for index in order), np.argsort(order)[codes]
