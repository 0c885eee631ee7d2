"""The report of a churn projection."""

import math

import numpy as np

from betabayes.analysis.churn.holdout import Holdout
from betabayes.analysis.churn.model import ChurnModel
from betabayes.analysis.churn.projection import Lifetime, ProjectionTable
from betabayes.reporting.formatting import (
    format_beta,
    format_exact_rate,
    format_p_value,
    format_quantity,
    format_rate,
)
from betabayes.reporting.report import Column, Report, Table

_MAX_TABLE_ROWS = 36
_MIN_FRACTION = 1e-6  # a fraction closer than this to 0 or 1 is displayed as a bound

_STATUS_MESSAGES = {
    "ok": "Customers' churn probabilities follow {prior}, with a mean of {mean} a period.",
    "geometric": "Churn is flat or rising, so the model finds no differences between customers. Each is "
    "given the same churn probability, {mean} a period. If churn is truly rising, the model does not fit, "
    "and it overestimates survival.",
    "no_churn": "No customer has left, so the churn probability is estimated as 0.",
    "all_left": "Every customer left {timing}.",
    "one_period": "One period gives the mean churn probability, {mean}, but not how customers differ; "
    "it takes two to project.",
    "all_or_nothing": "{mean} left {timing} and none later, so the rest are projected never to leave.",
}


def build_projection_report(projection: ProjectionTable, max_rows: int) -> Report:
    fit, findings = projection.fit, _describe_lifetimes(projection)
    if fit.is_rejected:
        headline, findings = _describe_rejection(fit), []
    elif fit.status == "ok" and projection.lifetimes[-1].discount:
        headline, findings = findings[:1], [*findings[1:], describe_churn_fit(fit)]
    elif projection.lifetimes[-1].discount:  # a degenerate fit qualifies the lifetime
        headline, findings = [*findings[:1], describe_churn_fit(fit)], findings[1:]
    else:
        headline, findings = [describe_churn_fit(fit), *findings[:1]], findings[1:]
    if fit.status != "one_period" and (holdout := fit.holdout):
        findings.append(_describe_holdout(holdout))
    return Report(
        title="A projection of churn",
        tables=[_build_table(projection, min(max_rows, _MAX_TABLE_ROWS))],
        headline=headline,
        sentences=[*findings, *_describe_test(fit), _describe_data(fit)],
        is_headline_first=fit.is_rejected,
    )


def describe_churn_fit(fit: ChurnModel) -> str:
    """Describe the fitted distribution, the degenerate case, or the rejection of the model."""
    if fit.is_rejected:
        return _describe_rejection(fit)[0]
    prior = format_beta(fit.prior.alpha, fit.prior.beta) if fit.prior else None
    timing = "at the first renewal" if fit.table.periods[1] == 1 else f"by period {fit.table.periods[1]:,}"
    return _STATUS_MESSAGES[fit.status].format(prior=prior, mean=format_rate(fit.mean), timing=timing)


def list_churn_notes(fit: ChurnModel) -> list[str]:
    """Return the warnings for JSON, which has no headline."""
    if fit.is_rejected:
        return _describe_rejection(fit)
    return [] if fit.status == "ok" else [describe_churn_fit(fit)]


def _describe_rejection(fit: ChurnModel) -> list[str]:
    test = fit.goodness_of_fit
    assert test is not None
    difference = abs(test.observed_churn - test.expected_churn)
    observed, expected = (_format_fraction(x, difference) for x in (test.observed_churn, test.expected_churn))
    hint = (
        "Churn does not fall with age here, as the model requires."
        if fit.status == "geometric"
        else "Look for a price change, the end of a contract term or an incomplete period."
    )
    return [
        f"The model does not fit these data. The worst period is {test.worst_period:,}: {observed} of the "
        f"remaining customers left, where the model expects {expected}.",
        f"No lifetime is given, and the model's survival, retention and intervals are unreliable. {hint}",
    ]


def _describe_test(fit: ChurnModel) -> list[str]:
    if (test := fit.goodness_of_fit) is None:
        return ["There are too few periods or customers to test the fit."] * (fit.status == "ok")
    p_value = format_p_value(test.p_value)
    verdict = "rejects" if test.rejected else "does not reject"
    degrees_text = format_quantity(test.degrees_of_freedom, "degree")
    assumption = (
        "" if fit.table.has_counts else " It assumes at most 100 customers a cohort; counts test it better."
    )
    return [
        f"The goodness-of-fit test {verdict} the model: chi-squared is {test.statistic:,.1f} on "
        f"{degrees_text} of freedom, {p_value}.{assumption}"
    ]


def _describe_lifetimes(projection: ProjectionTable) -> list[str]:
    """Describe the lifetimes that have a value, with the discounted ones first."""
    return [
        _describe_lifetime(lifetime, projection.fit)
        for lifetime in sorted(projection.lifetimes, key=lambda lifetime: -lifetime.discount)
        if math.isfinite(lifetime.periods) or (lifetime.renewals is None and math.isinf(lifetime.periods))
    ]


def _build_table(projection: ProjectionTable, max_rows: int) -> Table:
    """Tabulate about `max_rows` evenly spaced periods, with the first, the last and any rejected one."""
    fit, horizon = projection.fit, len(projection.columns["period"])
    step = math.ceil(horizon / max(1, max_rows))
    key_periods = [1, horizon]
    if len(fit.table.periods) <= min(max_rows, fit.table.last_period):  # a few uneven periods
        key_periods += fit.table.periods[1:].tolist()
    if fit.goodness_of_fit and fit.is_rejected:
        key_periods.append(fit.goodness_of_fit.worst_period)
    rows = sorted({*range(step - 1, horizon, step), *(t - 1 for t in key_periods if t <= horizon)})
    fields = {name: values[rows].tolist() for name, values in projection.columns.items()}
    observed = [
        _format_fraction(survival)
        + (" (held out)" if period > fit.fitted_periods and not math.isnan(survival) else "")
        for period, survival in zip(fields["period"], fields["observed"], strict=True)
    ]
    columns = [
        Column("period", [f"{period:,}" for period in fields["period"]]),
        Column("observed", observed, align_right=False),
    ]
    for name, prefix in (("survival", ""), ("retention", "retention_")):
        lows, highs = fields[f"{prefix}low"], fields[f"{prefix}high"]
        widths = np.subtract(highs, lows).tolist()
        columns.append(Column(name, list(map(_format_fraction, fields[name], widths, strict=True))))
        if fit.table.has_counts:
            intervals = [
                f"{_format_fraction(low, width)} to {_format_fraction(high, width)}"
                for low, high, width in zip(lows, highs, widths, strict=True)
            ]
            columns.append(
                Column(f"{format_exact_rate(projection.level)} interval", intervals, align_right=False)
            )
    return Table(columns)


def _describe_data(fit: ChurnModel) -> str:
    periods = format_quantity(fit.fitted_periods, "period")
    if (observed_count := int(np.sum(fit.table.periods[1:] <= fit.fitted_periods))) < fit.fitted_periods:
        periods = f"{format_quantity(observed_count, 'observation')} over {periods}"
    subject = f"Shifted beta-geometric model, fitted to {periods}"
    if not fit.table.has_counts:
        return f"{subject} of percentages. There are no intervals, since those need counts."
    customers = format_quantity(fit.table.customer_count, "customer")
    return f"{subject} of {customers}. Intervals are by profile likelihood."


def _describe_lifetime(lifetime: Lifetime, fit: ChurnModel) -> str:
    if math.isinf(lifetime.periods):
        reason = "alpha is at most 1" if fit.prior else "the fit has customers who never leave"
        return f"The undiscounted lifetime is infinite, because {reason}; only a discounted one has a value."
    estimate = f"{_format_periods(lifetime.periods)} periods"
    if not math.isnan(lifetime.low):
        estimate += f" ({_format_periods(lifetime.low)} to {_format_periods(lifetime.high)})"
    if lifetime.renewals is not None:
        return f"After {format_quantity(lifetime.renewals, 'renewal')}, {estimate} remain."
    prefix = (
        f"Discounted at {format_exact_rate(lifetime.discount)} a period"
        if lifetime.discount
        else "Undiscounted"
    )
    return f"{prefix}, a new customer's lifetime is {estimate}."


def _describe_holdout(holdout: Holdout) -> str:
    index = holdout.max_error_index
    return (
        f"Over {format_quantity(len(holdout.periods), 'held-out period')}, the largest error is "
        f"{100 * holdout.errors[index]:+z.2f} points, in period {holdout.periods[index]:,.0f}: "
        f"{_format_fraction(holdout.projected[index])} projected against "
        f"{_format_fraction(holdout.observed[index])} observed."
    )


def _format_fraction(fraction: float, width: float = 1.0) -> str:
    if math.isnan(fraction):
        return "-"
    if fraction < _MIN_FRACTION:
        return f"<{_MIN_FRACTION:.4%}" if fraction else "0%"
    return f">{1 - _MIN_FRACTION:.4%}" if 1 - _MIN_FRACTION < fraction < 1 else format_rate(fraction, width)


def _format_periods(periods: float) -> str:
    return "infinity" if math.isinf(periods) else f"{periods:,.{2 if periods < 100 else 0}f}"
