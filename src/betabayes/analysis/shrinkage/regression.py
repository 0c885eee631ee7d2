"""Beta-binomial regression for the prior's mean: from counts and covariates to estimates and posteriors."""

from math import nan, sqrt
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.shrinkage.design_matrix import Covariates, DesignMatrix, Orthogonalization
from betabayes.analysis.shrinkage.marginal_likelihood import compute_saturated_log_likelihood
from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.analysis.shrinkage.regression_grid import (
    RegressionGrid,
    fix_regression_parameters,
    integrate_regression_parameters,
)
from betabayes.analysis.shrinkage.regression_likelihood import Link, RegressionLikelihood
from betabayes.analysis.shrinkage.regression_maximum import RegressionMaximum, find_regression_maximum
from betabayes.core.validation import FloatArray

NO_TRIALS_MESSAGE = "fitting a prior requires groups with trials, but the trials sum to 0"


class Regression:
    """The regression of the groups in the mask `is_fitted`, all of which have trials."""

    def __init__(
        self,
        successes: FloatArray,
        failures: FloatArray,
        is_fitted: NDArray[np.bool_],
        covariates: Covariates,
        link: Link,
    ) -> None:
        if not is_fitted.any():
            raise ValueError(NO_TRIALS_MESSAGE)
        self._design, self._link = DesignMatrix.from_covariates(covariates, successes.shape), link
        self._counts = successes[is_fitted], failures[is_fitted]
        values = self._design.values if is_fitted.all() else self._design.values[is_fitted.ravel()]
        self._orthogonalization = Orthogonalization.from_values(values)
        self._maximum = RegressionMaximum.from_status("collinear", len(self._design.terms))
        if self._orthogonalization.collinear_index is None:
            self._likelihood = RegressionLikelihood(
                self._orthogonalization.compute_basis(values), *self._counts, link
            )
            self._maximum = find_regression_maximum(self._likelihood)

    def summarize_maximum[T: PriorEstimate](self, result_type: type[T]) -> T:
        """Return the maximum-likelihood estimates of the terms' coefficients, as a `result_type`."""
        maximum, terms, (successes, failures) = self._maximum, self._design.terms, self._counts
        matrix = self._orthogonalization.compute_coefficient_map()
        variances = np.einsum("ij,jk,ik->i", matrix, maximum.covariance[:-1, :-1], matrix)
        if np.isnan(maximum.parameters[0]):
            mean = successes.sum() / (successes.sum() + failures.sum())
        else:
            mean = self._likelihood.compute_means(maximum.parameters)[0].mean()
        return result_type(
            None,
            maximum.status,
            float(mean),
            maximum.concentration,
            maximum.log_likelihood + compute_saturated_log_likelihood(successes, failures),
            len(successes),
            coefficients=frozendict(zip(terms, (matrix @ maximum.parameters[:-1]).tolist(), strict=True)),
            standard_errors=frozendict(zip(terms, np.sqrt(variances).tolist(), strict=True)),
            log_weight_standard_error=sqrt(maximum.covariance[-1, -1]) if maximum.status == "ok" else nan,
            link=self._link,
            degenerate_terms=self._find_degenerate_terms(),
        )

    def build_grid(self, *, fixed: bool) -> RegressionGrid:
        """Return the posteriors. If `fixed`, the parameters equal their maximum-likelihood estimates."""
        if fixed:
            nodes, probability = fix_regression_parameters(self._maximum)
        else:
            posterior = RegressionLikelihood(
                self._likelihood.basis, *self._counts, self._link, penalized=True
            )
            nodes, probability = integrate_regression_parameters(posterior, self._maximum)
        grid = RegressionGrid(self._design, self._orthogonalization, self._link, nodes, probability)
        if not grid.has_valid_means():
            raise ValueError(
                "the link 'identity' gives a group a prior mean outside (0, 1); use the link 'logit'"
            )
        return grid

    def _find_degenerate_terms(self) -> tuple[str, ...]:
        terms, orthogonalization = self._design.terms[1:], self._orthogonalization
        if orthogonalization.collinear_index is not None:
            return (terms[orthogonalization.collinear_index],)
        if self._maximum.direction is None:
            return ()
        sds = np.linalg.norm(np.linalg.inv(orthogonalization.transform), axis=0)
        effects = np.abs(orthogonalization.transform @ self._maximum.direction[1:]) * sds
        return tuple(
            term for term, effect in zip(terms, effects, strict=True) if effect > 1e-3 * effects.max()
        )


def validate_link(link: Any, covariates: Covariates | None) -> None:
    if link not in get_args(Link):
        raise ValueError(f"link must be 'logit' or 'identity', not {link!r}")
    if link != "logit" and covariates is None:
        raise ValueError(f"the link {link!r} requires a covariate")
