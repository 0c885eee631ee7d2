"""Empirical Bayes and hierarchical estimates of many groups' rates."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.shrinkage.design_matrix import Covariates, as_covariates
from betabayes.analysis.shrinkage.fit_prior import (
    PriorFit,
    as_group_counts,
    build_likelihood,
    build_prior_fit,
)
from betabayes.analysis.shrinkage.fit_report import describe_prior_fit
from betabayes.analysis.shrinkage.hyperposterior import integrate_hyperposterior
from betabayes.analysis.shrinkage.hyperpriors import HYPERPRIORS, HyperpriorName
from betabayes.analysis.shrinkage.maximum_likelihood import find_maximum
from betabayes.analysis.shrinkage.prior_grid import PriorGrid
from betabayes.analysis.shrinkage.regression import Regression, validate_link
from betabayes.analysis.shrinkage.regression_likelihood import Link
from betabayes.analysis.shrinkage.result import ShrinkageResult
from betabayes.analysis.shrinkage.unique_counts import UniqueCounts
from betabayes.core.arrays import copy_read_only, iterate_chunks
from betabayes.core.validation import FloatArray, as_count, as_float, as_scalar
from betabayes.distributions.beta import Beta

MethodOption = Literal["auto", "hierarchical", "fixed"]

_MAX_FIXING_ERROR = 1e-3  # in standard deviations


def shrink(
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    prior: Beta | None = None,
    method: MethodOption = "auto",
    hyperprior: HyperpriorName = "scaled",
    covariates: Covariates | None = None,
    link: Link = "logit",
    fit_min_trials: float = 0,
) -> ShrinkageResult:
    """Estimate many rates under a shared prior, which is given or else fitted to the groups.

    Parameters
    ----------
    successes
        Successes in each group. Counts may be fractional.
    trials, failures
        Trials or failures in each group; pass exactly one. A group has at most 1e12 trials.
    prior
        One Beta to use as the prior. Default: fit it.
    method
        "hierarchical" integrates over the prior's parameters, and "fixed" uses their maximum-likelihood
        values. "auto" fixes them only if no mean or sd changes by more than 0.1% of the sd. If no Beta
        maximizes the likelihood, the result is hierarchical.
    hyperprior
        "scaled" is mean ~ Beta(0.5, 0.5) and sqrt(1 / alpha + 1 / beta) ~ HalfNormal(1). "gelman" is
        p(alpha, beta) ~ (alpha + beta)^(-5/2), which is unsuitable for rare events.
    covariates, link
        A regression for the prior's mean, as for `fit_prior`. With it, "auto" is "hierarchical".
    fit_min_trials
        Fit the prior to the groups with at least this many trials. All groups get posteriors.

    Returns
    -------
    ShrinkageResult
        The posteriors, with the shape of the counts.

    Raises
    ------
    ValueError
        If a count, covariate or option is invalid, the covariates are collinear, `prior` is combined with an
        option for fitting one, or the groups with at least `fit_min_trials` trials determine no prior.

    Examples
    --------
    >>> rates = shrink(successes=[1, 40, 90, 12], trials=[2, 100, 300, 80])
    >>> rates.method, rates.order().tolist()
    ('hierarchical', [1, 0, 2, 3])
    """
    covariates = as_covariates(covariates)
    min_trials = as_scalar("fit_min_trials", as_count("fit_min_trials", fit_min_trials))
    validate_link(link, covariates)
    _validate_options(prior, method, hyperprior, covariates, min_trials)
    successes, failures = as_group_counts(successes, trials, failures, covariates)
    # With fractional counts, successes + failures can differ from the given trials by a rounding error.
    trials = (
        successes + failures
        if trials is None
        else np.broadcast_to(as_float("trials", trials), failures.shape)
    )
    successes, trials = copy_read_only(successes), copy_read_only(trials)

    def build_fixed_result(fixed_prior: Beta, fit: PriorFit | None) -> ShrinkageResult:
        grid = PriorGrid.from_prior(fixed_prior)
        return ShrinkageResult(successes, trials, grid, "fixed", fixed_prior, fit, min_trials)

    if prior is not None:
        return build_fixed_result(prior, None)

    is_fitted = trials >= min_trials
    if min_trials and not is_fitted.any():
        max_trials = trials.max(initial=0.0)
        raise ValueError(f"no group has {min_trials:,.15g} trials to fit; the maximum is {max_trials:,.15g}")
    if covariates:
        regression = Regression(successes, failures, is_fitted & (trials > 0), covariates, link)
        fit = regression.summarize_maximum(PriorFit)
        if fit.status in ("collinear", "boundary"):
            hint = "Remove that covariate" if fit.status == "collinear" else "Use the link 'logit'"
            raise ValueError(f"{describe_prior_fit(fit)} {hint}")
        if not ((successes > 0) & (failures > 0) & is_fitted).any():
            _validate_excluded_groups(fit, successes, failures, is_fitted, min_trials)
        is_fixed = method == "fixed" and fit.status == "ok"
        return ShrinkageResult(
            successes,
            trials,
            regression.build_grid(fixed=is_fixed),
            "fixed" if is_fixed else "hierarchical",
            None,
            fit,
            min_trials,
            hyperprior=None if is_fixed else hyperprior,
            _design_rows=np.arange(trials.size).reshape(trials.shape),
        )
    fitted_rows = is_fitted if min_trials else ...  # an ellipsis avoids copying the counts
    likelihood = build_likelihood(successes[fitted_rows], failures[fitted_rows])
    maximum = find_maximum(likelihood)
    fit = build_prior_fit(likelihood, maximum)
    if method == "fixed" and fit.prior is not None:
        return build_fixed_result(fit.prior, fit)
    if not likelihood.mixed_group_count:
        _validate_excluded_groups(fit, successes, failures, is_fitted, min_trials)

    unique = UniqueCounts.from_counts(successes, trials)  # the slowest step for many groups, so it is reused
    grid = integrate_hyperposterior(
        likelihood, HYPERPRIORS[hyperprior](likelihood), maximum, unique.successes, unique.failures
    )
    result = ShrinkageResult(successes, trials, grid, "hierarchical", fit.prior, fit, min_trials)
    fixing_error = None
    if method == "auto" and fit.prior is not None:
        fixing_error = _compute_fixing_error(PriorGrid.from_prior(fit.prior), grid, unique)
        if fixing_error <= _MAX_FIXING_ERROR:
            result = build_fixed_result(fit.prior, fit)
    return replace(result, fixing_error=fixing_error, hyperprior=hyperprior, _precomputed_counts=unique)


def _validate_options(
    prior: Beta | None, method: str, hyperprior: str, covariates: Covariates | None, min_trials: float
) -> None:
    """Raise `ValueError` unless the options of `shrink` are valid and can be combined."""
    if method not in get_args(MethodOption):
        raise ValueError(f"method must be 'auto', 'hierarchical' or 'fixed', not {method!r}")
    if hyperprior not in get_args(HyperpriorName):
        raise ValueError(f"hyperprior must be 'scaled' or 'gelman', not {hyperprior!r}")
    if hyperprior != "scaled" and (prior is not None or method == "fixed"):
        raise ValueError(f"a prior that is held fixed has no hyperprior; omit the hyperprior {hyperprior!r}")
    if hyperprior != "scaled" and covariates:
        raise ValueError(f"covariates require the hyperprior 'scaled', not {hyperprior!r}")
    if prior is not None and (not isinstance(prior, Beta) or prior.shape):
        raise ValueError(f"prior must be one Beta, like Beta(2, 50), not {prior!r}")
    if prior is not None and (method == "hierarchical" or min_trials or covariates):
        raise ValueError(
            "a given prior is held fixed; omit the hierarchical method, the covariates and the minimum trials"
        )


def _validate_excluded_groups(
    fit: PriorFit,
    successes: FloatArray,
    failures: FloatArray,
    is_fitted: NDArray[np.bool_],
    min_trials: float,
) -> None:
    """Raise `ValueError` unless `fit.status` holds for the excluded groups, which cannot reweight a grid."""
    holds_by_status = {"no_successes": not successes.any(), "no_failures": not failures.any()}
    if (successes + failures)[~is_fitted].any() and not holds_by_status.get(fit.status):
        raise ValueError(
            f"no prior can be fitted to the groups with at least {min_trials:,.15g} trials "
            f"(status {fit.status!r}); lower that minimum, or give a prior"
        )


def _compute_fixing_error(fixed_grid: PriorGrid, full_grid: PriorGrid, counts: UniqueCounts) -> float:
    """Return the grids' maximum difference in posterior mean or sd, in sds, over `counts` and 0 of 0."""

    def compute_max_error(successes: FloatArray, failures: FloatArray) -> float:
        expected = full_grid.map_groups(full_grid.compute_moments, successes, failures)
        return float(np.max(np.abs(fixed_grid.compute_moments(successes, failures) - expected) / expected[1]))

    chunks = iterate_chunks(len(counts.successes), 1)
    errors = (compute_max_error(counts.successes[rows], counts.failures[rows]) for rows in chunks)
    return max(compute_max_error(np.zeros(1), np.zeros(1)), *errors)
