"""A churn model's survival, retention and lifetimes, tabulated up to a horizon."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betabayes.analysis.churn.model import ChurnModel
from betabayes.analysis.churn.survival import as_discount
from betabayes.analysis.churn.validation import MAX_PERIODS
from betabayes.core.validation import FloatArray, as_integer, as_scalar, as_scalar_level, check_condition

_MIN_DEFAULT_HORIZON = 12


class Lifetime(NamedTuple):
    """An expected lifetime.

    Attributes
    ----------
    renewals
        The completed renewals, or None for a new customer.
    discount
        The discount rate per period.
    periods, low, high
        The estimate and its interval. The interval is NaN if the data were percentages, and all are NaN
        if the model is rejected.
    """

    renewals: int | None
    discount: float
    periods: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionTable:
    """The fields of `ChurnProjection`, which documents them."""

    fit: ChurnModel
    level: float
    columns: dict[str, FloatArray]
    lifetimes: tuple[Lifetime, ...]


def compute_projection(
    fit: ChurnModel,
    horizon: int | None,
    level: float,
    discount: float | None = None,
    renewals: int | None = None,
) -> ProjectionTable:
    """Compute the projection of `fit` for the arguments of `ChurnFit.project`."""
    last_period, has_counts, level = fit.table.last_period, fit.table.has_counts, as_scalar_level(level)
    if horizon is None:
        horizon = max(2 * fit.fitted_periods, last_period, _MIN_DEFAULT_HORIZON)
    else:
        horizon = _as_period("horizon", horizon, 1)
    renewals = last_period if renewals is None else _as_period("renewals", renewals, 0)
    periods, missing = np.arange(1, horizon + 1), np.full(horizon, np.nan)
    columns = {
        "period": periods,
        "observed": np.append(fit.observed[1:], missing)[:horizon],
        "survival": fit.survival(periods),
    }
    columns["low"], columns["high"] = (
        fit.survival_interval(periods, level) if has_counts else (missing, missing)
    )
    columns["retention"] = fit.retention(periods)
    columns["retention_low"], columns["retention_high"] = (
        fit.retention_interval(periods, level) if has_counts else (missing, missing)
    )
    discounts = (0.0, as_discount(discount)) if discount else (0.0,)
    lifetimes = [
        _compute_lifetime(fit, renewal_count, discount_rate, level)
        for discount_rate in discounts
        for renewal_count in (None, renewals)
    ]
    return ProjectionTable(fit, level, columns, tuple(lifetimes))


def _compute_lifetime(fit: ChurnModel, renewals: int | None, discount: float, level: float) -> Lifetime:
    interval = (np.nan, np.nan)
    if fit.is_rejected:
        return Lifetime(renewals, discount, np.nan, *interval)
    if renewals is None:
        if fit.table.has_counts:
            interval = fit.lifetime_interval(discount, level)
        return Lifetime(None, discount, fit.lifetime(discount), *interval)
    if fit.table.has_counts:
        interval = fit.remaining_lifetime_interval(renewals, discount, level)
    return Lifetime(renewals, discount, fit.remaining_lifetime(renewals, discount), *interval)


def _as_period(name: str, value: int, minimum: int) -> int:
    period = as_scalar(name, as_integer(name, value, minimum=minimum))
    check_condition(period <= MAX_PERIODS, f"{name} must be at most {MAX_PERIODS:,}, not {{}}".format, period)
    return int(period)
