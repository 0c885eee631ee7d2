"""Maximum-likelihood estimation of the Beta prior that many groups share."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.shrinkage.design_matrix import Covariates, as_covariates
from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood
from betabayes.analysis.shrinkage.maximum_likelihood import (
    MAX_GROUP_TRIALS,
    Maximum,
    find_maximum,
)
from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.analysis.shrinkage.regression import NO_TRIALS_MESSAGE, Regression, validate_link
from betabayes.analysis.shrinkage.regression_likelihood import Link
from betabayes.core.alignment import align_labels
from betabayes.core.validation import FloatArray, as_counts, check_condition
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.shrinkage.fit_report import build_coefficient_tables, describe_prior_fit
lazy from betabayes.analysis.shrinkage.plot import prepare_fit_plot
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import replace_nonfinite

_MIN_POSITIVE_COUNT = 1e-9


@dataclass(frozen=True, repr=False)
class PriorFit(PriorEstimate, ReportMixin):
    """The maximum of the beta-binomial likelihood, or the reason that no Beta attains it.

    Attributes
    ----------
    prior
        The fitted Beta, or None unless `status` is "ok" and there are no covariates.
    status
        "ok", "no_spread", "no_successes", "no_failures", "one_group", "one_trial_each" or "all_or_nothing".
        With covariates, also "saturated", "collinear", "separated" or "boundary".
    mean
        The prior's mean, which is defined for every status. With covariates, its average over the groups.
    weight
        alpha + beta: infinite for "no_spread", 0 for "all_or_nothing", and NaN if it is not identifiable.
    log_likelihood
        The maximum, including the binomial coefficients.
    groups
        The number of fitted groups with at least one trial.
    coefficients, standard_errors
        By term, with "intercept" first; NaN if they are not identifiable, and empty without covariates.
        Standard errors use the observed information.
    log_weight_standard_error
        The standard error of log(`weight`) in a regression whose `status` is "ok", and otherwise NaN.
    link
        "logit" or "identity", or None without covariates.
    degenerate_terms
        The terms that cause the status "collinear" or "separated".
    """

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """Convert the fit to values that strict JSON can represent.

        Parameters
        ----------
        level
            The confidence level of the coefficients' intervals.

        Returns
        -------
        dict
            status, alpha, beta, mean, log_likelihood and groups. The shapes are None without a `prior`.
            With covariates, also link, weight, degenerate_terms and coefficients, which has the estimate,
            standard_error, low and high of each term.

        Examples
        --------
        >>> fit_prior(successes=[2, 30], trials=[40, 60]).to_dict()["groups"]
        2
        """
        fields: dict[str, Any] = {
            "status": self.status,
            "alpha": self.prior.alpha if self.prior else None,
            "beta": self.prior.beta if self.prior else None,
            "mean": self.mean,
            "log_likelihood": replace_nonfinite(self.log_likelihood),
            "groups": self.groups,
        }
        if self.link is None:
            return fields
        keys, coefficients = ("estimate", "standard_error", "low", "high"), {}
        for term, interval in self.compute_intervals(level).items():
            values = self.coefficients[term], self.standard_errors[term], *interval
            coefficients[term] = dict(zip(keys, map(replace_nonfinite, values), strict=True))
        return fields | {
            "link": self.link,
            "weight": replace_nonfinite(self.weight),
            "degenerate_terms": list(self.degenerate_terms),
            "coefficients": coefficients,
        }

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            Unused, because every coefficient is shown.

        Returns
        -------
        Report
            One sentence that describes the prior or the status, and a table of any coefficients.

        Examples
        --------
        >>> fit_prior(successes=[2, 30], trials=[40, 60]).to_report().title
        'Fitted prior'
        """
        return Report(
            title="Fitted prior",
            tables=build_coefficient_tables(self, 0.95),
            headline=[describe_prior_fit(self)],
        )

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`: `level`, `above` and `below`.

        Returns
        -------
        callable
            A function that draws the prior's density, or the coefficients, on an Axes.

        Examples
        --------
        >>> ax = plot(fit_prior(successes=[2, 30], trials=[40, 60]))
        """
        return prepare_fit_plot(self, options)


def fit_prior(
    *,
    successes: ArrayLike,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    covariates: Covariates | None = None,
    link: Link = "logit",
) -> PriorFit:
    """Estimate the Beta distribution of the groups' rates by maximum likelihood.

    Parameters
    ----------
    successes
        Successes in each group. Counts may be fractional.
    trials, failures
        Trials or failures in each group; pass exactly one. A group has at most 1e12 trials.
    covariates
        Values by name, one per group, on which the prior's mean depends. A covariate of text is categorical,
        with a term "name=level" for each level but the first in sorted order.
    link
        "logit" if the log odds of the prior's mean is linear in the terms, or "identity" if the mean is.

    Returns
    -------
    PriorFit
        The global maximum, or a `status` that names the degenerate case.

    Raises
    ------
    ValueError
        If a count, a covariate or `link` is invalid, or no group has a trial.

    Examples
    --------
    >>> fit = fit_prior(successes=[2, 9, 14, 30], trials=[40, 50, 45, 60])
    >>> fit.status, round(fit.mean, 2)
    ('ok', 0.26)
    """
    covariates = as_covariates(covariates)
    validate_link(link, covariates)
    successes, failures = as_group_counts(successes, trials, failures, covariates)
    if covariates:
        return Regression(successes, failures, successes + failures > 0, covariates, link).summarize_maximum(
            PriorFit
        )
    likelihood = build_likelihood(successes, failures)
    return build_prior_fit(likelihood, find_maximum(likelihood))


def as_group_counts(
    successes: ArrayLike,
    trials: ArrayLike | None,
    failures: ArrayLike | None,
    covariates: Covariates | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Return validated (successes, failures) of one shape, whose labels match those of `covariates`."""
    labeled_covariates = {f"covariates[{name!r}]": values for name, values in (covariates or {}).items()}
    align_labels(successes=successes, trials=trials, failures=failures, **labeled_covariates)
    successes, failures = np.broadcast_arrays(*as_counts(successes, trials, failures))
    trials = successes + failures
    message = f"a group can have at most {MAX_GROUP_TRIALS:g} trials, not {{}}"
    check_condition(trials <= MAX_GROUP_TRIALS, message.format, trials)
    for name, counts in (("successes", successes), ("failures", failures)):
        message = f"{name} must be 0 or at least {_MIN_POSITIVE_COUNT:g}, not {{}}"
        check_condition((counts == 0) | (counts >= _MIN_POSITIVE_COUNT), message.format, counts)
    return successes, failures


def build_likelihood(successes: FloatArray, failures: FloatArray) -> MarginalLikelihood:
    """Return the likelihood of the flattened counts. Raise `ValueError` if no group has a trial."""
    if not (successes.any() or failures.any()):
        raise ValueError(NO_TRIALS_MESSAGE)
    return MarginalLikelihood(successes.ravel(), failures.ravel())


def build_prior_fit(likelihood: MarginalLikelihood, maximum: Maximum) -> PriorFit:
    """Convert `maximum` to the public result, whose log-likelihood includes the saturated term."""
    group_count = round(likelihood.group_count)
    if group_count == 1 and likelihood.mixed_group_count:
        maximum = maximum._replace(status="one_group", concentration=nan)
    log_likelihood = float(maximum.log_likelihood + likelihood.compute_saturated_log_likelihood())
    return PriorFit(
        maximum.prior, maximum.status, maximum.mean, maximum.concentration, log_likelihood, group_count
    )
