"""The sentences and tables that describe a fitted prior."""

import math

from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.analysis.shrinkage.rate_formatter import RateFormatter
from betabayes.analysis.shrinkage.trials_dependence import SIGNIFICANCE_LEVEL, TrialsDependence
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    count_decimals,
    format_beta,
    format_exact_rate,
    format_p_value,
    format_quantity,
)
from betabayes.reporting.report import Column, Table

_PERCENT = RateFormatter()

_STATUS_MESSAGES = {
    "no_spread": "The groups vary no more than chance would make them, so their order means little. "
    "The pooled rate is {mean}.",
    "no_successes": "No group has a success, so the spread between the groups cannot be estimated.",
    "no_failures": "No group has a failure, so the spread between the groups cannot be estimated.",
    "one_group": "Only one group has trials to fit. It gives the mean, {mean}, but no spread.",
    "one_trial_each": "With one trial in each group, the counts give the mean, {mean}, but no spread.",
    "all_or_nothing": "Every group is all successes or all failures, so the best prior has all its mass "
    "at 0 and 1. The fraction of all-success groups is {mean}.",
}
_REGRESSION_MESSAGES = _STATUS_MESSAGES | {
    "ok": "The prior's mean depends on the covariates. Learned from {groups}, it averages {mean}, "
    "with the weight of {weight}.",
    "no_spread": "Given the covariates, the groups vary no more than chance would make them. "
    "The coefficients are those of a binomial regression.",
    "saturated": "The covariates have as many terms as there are groups with trials, so the spread between "
    "the groups cannot be estimated.",
    "collinear": "The coefficients cannot be estimated: among the fitted groups, {terms} is constant or a "
    "linear combination of the other terms.",
    "separated": "The coefficients have no finite estimate: the groups with no successes or no failures "
    "are separated from the others by {terms}.",
    "boundary": "The coefficients cannot be estimated: with the identity link, a prior mean reaches 0 or 1.",
}


def describe_prior_fit(fit: PriorEstimate, formatter: RateFormatter = _PERCENT) -> str:
    mean, groups = _format_prior_mean(fit, formatter), format_quantity(fit.groups, "group")
    weight = format_quantity(float(f"{fit.weight:.3g}"), "trial")
    if fit.prior is None:
        terms = ", ".join(map(format_label, fit.degenerate_terms))
        message = (_REGRESSION_MESSAGES if fit.link else _STATUS_MESSAGES)[fit.status]
        return message.format(mean=mean, groups=groups, weight=weight, terms=terms)
    prior = format_beta(fit.prior.alpha, fit.prior.beta)
    return f"The prior learned from {groups} is {prior}: a mean of {mean}, with the weight of {weight}."


def describe_fitted_groups(fit: PriorEstimate, group_count: int, formatter: RateFormatter = _PERCENT) -> str:
    """Describe `fit` without a claim about any of the `group_count` groups that it excludes."""
    if fit.status == "no_spread" and fit.groups < group_count:
        finding = f"The {fit.groups:,} largest groups vary no more than chance would make them"
        if fit.link:
            return f"{finding}, given the covariates."
        return f"{finding}. Their pooled rate is {_format_prior_mean(fit, formatter)}."
    return describe_prior_fit(fit, formatter)


def build_coefficient_tables(fit: PriorEstimate | None, level: float) -> list[Table]:
    """Return one table, or none if `fit` has no coefficients or does not determine them."""
    if fit is None or math.isnan(fit.coefficients.get("intercept", math.nan)):
        return []
    rows = []
    for term, (low, high) in fit.compute_intervals(level).items():
        error = fit.standard_errors[term]
        spec = f",.{count_decimals(error)}f" if error > 1e-9 else ".3e"
        interval = "-" if math.isnan(low) else f"{low:{spec}} to {high:{spec}}"
        rows.append((format_label(term), format(fit.coefficients[term], spec), format(error, spec), interval))
    headings = ("term", "coefficient", "standard error", f"{format_exact_rate(level)} confidence interval")
    columns = map(Column, headings, zip(*rows, strict=True), (False, True, True, False), strict=True)
    response = "the log odds of the prior's mean" if fit.link == "logit" else "the prior's mean"
    return [Table(list(columns), f"Each coefficient is the change in {response} per unit of its term.")]


def describe_trials_dependence(test: TrialsDependence | None) -> list[str]:
    """Return a note if `test` is significant."""
    if test is None or test.p_value >= SIGNIFICANCE_LEVEL:
        return []
    direction, bias = ("higher", "high") if test.z > 0 else ("lower", "low")
    p_value = format_p_value(test.p_value)
    return [
        f"groups with more trials have {direction} rates (score test, {p_value}), so the estimates for small "
        f"groups are too {bias}. To allow for this, use the covariate log(trials): --covariate 'log(trials)'."
    ]


def _format_prior_mean(fit: PriorEstimate, formatter: RateFormatter) -> str:
    return formatter.format_rate(fit.mean, 0.1 * fit.mean) + formatter.unit
