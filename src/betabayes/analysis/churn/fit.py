"""Maximum-likelihood fit of the shifted beta-geometric churn model, and its results."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from betabayes.analysis.churn.cohorts import tabulate_survivors
from betabayes.analysis.churn.life_table import LifeTable
from betabayes.analysis.churn.likelihood import ChurnLikelihood, compute_shapes
from betabayes.analysis.churn.maximum_likelihood import compute_mean, find_maximum
from betabayes.analysis.churn.model import ChurnModel
from betabayes.analysis.churn.projection import ProjectionTable, compute_projection
from betabayes.core.validation import as_scalar_integer
from betabayes.distributions.beta import Beta
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.churn.plot import draw_projection, prepare_churn_plot
lazy from betabayes.analysis.churn.report import build_projection_report, list_churn_notes
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import Document, as_records, replace_nonfinite


@dataclass(frozen=True, eq=False, repr=False)
class ChurnFit(ChurnModel, ReportMixin):
    """A fitted churn model. Period 0 is the first paid period, and period t follows t renewals.

    Attributes
    ----------
    prior
        The distribution of the customers' churn probabilities, or None unless `status` is "ok".
    status
        "ok", or the limit that the estimates use: "geometric", "no_churn", "all_left", "one_period" or
        "all_or_nothing".
    mean
        A new customer's churn probability.
    log_likelihood
        The maximum. For percentages, each cohort has 100 customers.
    fitted_periods
        The last period in the fit, which excludes the held-out periods.
    table
        The life table of all the data.
    """

    def project(
        self,
        *,
        horizon: int | None = None,
        level: float = 0.95,
        discount: float | None = None,
        renewals: int | None = None,
    ) -> ChurnProjection:
        """Tabulate survival, retention and lifetimes, as `betabayes churn` does.

        Parameters
        ----------
        horizon
            The last period, at most 100,000. Default: the maximum of 12, twice `fitted_periods` and the last
            observed period.
        level
            The confidence level of the intervals.
        discount
            Also compute the lifetimes at this discount rate per period.
        renewals
            The completed renewals for the remaining lifetime. Default: the last observed period.

        Returns
        -------
        ChurnProjection
            The table, the lifetimes and their report.

        Raises
        ------
        ValueError
            If an argument is out of range.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).project(horizon=3).columns["survival"]
        array([0.5 , 0.4 , 0.35])
        """
        projection = compute_projection(self, horizon, level, discount, renewals)
        return ChurnProjection(self, projection.level, projection.columns, projection.lifetimes)

    def to_dict(self) -> dict[str, Any]:
        """Convert the fit to values that strict JSON can represent.

        Returns
        -------
        dict
            status, alpha, beta, mean, log_likelihood, fitted_periods, customers and goodness_of_fit; None
            where undefined.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).to_dict()["customers"]
        1000.0
        """
        return {
            "status": self.status,
            "alpha": self.prior.alpha if self.prior else None,
            "beta": self.prior.beta if self.prior else None,
            "mean": self.mean,
            "log_likelihood": self.log_likelihood,
            "fitted_periods": self.fitted_periods,
            "customers": self.table.customer_count if self.table.has_counts else None,
            "goodness_of_fit": self.goodness_of_fit and self.goodness_of_fit._asdict(),
        }

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            A table with more periods than this, or than 36, shows evenly spaced periods.

        Returns
        -------
        Report
            The report of the default projection.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).to_report().title
        'A projection of churn'
        """
        return self.project().to_report(max_rows)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`: `kind`, `horizon` and `level`.

        Returns
        -------
        callable
            A function that draws the survival, the retention or the prior's density on an Axes.

        Examples
        --------
        >>> ax = plot(fit_churn(survivors=[1000, 500, 400]))
        """
        return prepare_churn_plot(self, options)


@dataclass(frozen=True, eq=False, repr=False)
class ChurnProjection(ProjectionTable, ReportMixin):
    """Survival, retention and lifetimes, as returned by `ChurnFit.project`.

    Attributes
    ----------
    fit
        The fitted model.
    level
        The confidence level of the intervals.
    columns
        Arrays from period 1, with NaN for undefined values: period, observed, survival, low, high, retention,
        retention_low and retention_high.
    lifetimes
        The lifetime of a new customer and the remaining lifetime, undiscounted and then at any discount.
    """

    fit: ChurnFit

    def to_dict(self) -> dict[str, Any]:
        """Convert the projection to the fields of `betabayes churn --json`.

        Returns
        -------
        dict
            status, rejected, fit, periods, lifetimes and holdout. Undefined and infinite values are None.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).project().to_dict()["lifetimes"][0]["infinite"]
        True
        """
        holdout = self.fit.holdout
        return {
            "status": self.fit.status,
            "rejected": self.fit.is_rejected,
            "fit": self.fit.to_dict(),
            "periods": as_records(self.to_columns()),
            "lifetimes": [
                {name: replace_nonfinite(value) for name, value in lifetime._asdict().items()}
                | {"infinite": math.isinf(lifetime.periods)}
                for lifetime in self.lifetimes
            ],
            "holdout": holdout
            and {
                "periods": len(holdout.periods),
                "largest_error": replace_nonfinite(float(holdout.errors[holdout.max_error_index])),
            },
        }

    def to_columns(self) -> dict[str, list[Any]]:
        """Build the table of `betabayes churn --out`.

        Returns
        -------
        dict
            `columns` as lists, with None for undefined values.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).project().to_columns()["period"][:3]
        [1, 2, 3]
        """
        return {name: list(map(replace_nonfinite, values.tolist())) for name, values in self.columns.items()}

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            A table with more periods than this, or than 36, shows evenly spaced periods.

        Returns
        -------
        Report
            The table, the lifetimes and the holdout error.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).project().to_report().title
        'A projection of churn'
        """
        return build_projection_report(self, max_rows)

    def to_document(self) -> Document:
        """Build the content of `betabayes churn --json`.

        Returns
        -------
        Document
            The prior, level, notes and fields.

        Examples
        --------
        >>> fit_churn(survivors=[1000, 500, 400]).project().to_document().level
        0.95
        """
        return Document(self.fit.prior, self.level, list_churn_notes(self.fit), self.to_dict())

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`: `kind`.

        Returns
        -------
        callable
            A function that draws the survival or the retention on an Axes.

        Examples
        --------
        >>> ax = plot(fit_churn(survivors=[1000, 500, 400]).project())
        """
        return partial(draw_projection, projection=self, kind=options.take_kind("survival", "retention"))


def fit_churn(
    *,
    survivors: Any = None,
    periods: ArrayLike | None = None,
    percent: bool = False,
    cohort_rows: bool = False,
    lifetimes: ArrayLike | None = None,
    churned: ArrayLike | None = None,
    holdout: int = 0,
) -> ChurnFit:
    """Fit the shifted beta-geometric model of Fader and Hardie (2007) by maximum likelihood.

    Each customer has a constant churn probability per renewal, drawn from Beta(alpha, beta).

    Parameters
    ----------
    survivors
        A cohort's customers in periods 0, 1, 2, ..., or a list or dict of such cohorts of any lengths.
    periods
        The period of each value of a cohort, increasing from 0, such as days 0, 1, 7, 14 and 30. Customers
        can churn in every period, observed or not. Default: 0, 1, 2, ...
    percent
        If True, `survivors` are percentages from 100 or shares from 1, and there are no intervals.
    cohort_rows
        If True, `survivors` is a data frame with a row for each cohort, and a column for each period.
    lifetimes, churned
        Instead of `survivors`: each customer's paid periods, and 1 if the customer has churned or else 0.
    holdout
        The number of final observed periods to exclude from the fit and compare with its projection.

    Returns
    -------
    ChurnFit
        The global maximum, or a `status` that names the degenerate case. Check `is_rejected` before
        using its projections.

    Raises
    ------
    ValueError
        If the data are invalid or include no renewal, both formats or neither are given, or `holdout` leaves
        no period to fit.

    Examples
    --------
    >>> fit_churn(survivors=[1000, 869, 743, 653]).status
    'ok'
    """
    if survivors is not None and lifetimes is None and churned is None:
        table = tabulate_survivors(survivors, periods, percent, cohort_rows)
    elif survivors is not None or lifetimes is None or churned is None:
        raise ValueError("give either survivors, or both lifetimes and churned")
    elif percent or cohort_rows or periods is not None:
        raise ValueError("percent, periods and cohort_rows describe survivors, not lifetimes")
    else:
        table = LifeTable.from_lifetimes(lifetimes, churned)
    return fit_life_table(table, holdout)


def fit_life_table(table: LifeTable, holdout: int) -> ChurnFit:
    """Fit the model to `table` without its last `holdout` observed periods."""
    holdout, period_count = as_scalar_integer("holdout", holdout, minimum=0), len(table.periods) - 1
    if holdout >= period_count:
        raise ValueError(f"holdout must leave a period to fit, so be below {period_count}, not {holdout}")
    likelihood = ChurnLikelihood(table.drop_last_periods(holdout))
    maximum, fitted_periods = find_maximum(likelihood), likelihood.table.last_period
    if maximum.status == "one_period" and table.periods[1] > 1:
        raise ValueError(
            f"period {table.periods[1]:,} alone does not determine the churn per period; the fit needs two "
            "observed periods after period 0"
        )
    prior = (
        Beta(*map(float, compute_shapes(maximum.logit, maximum.decay))) if maximum.status == "ok" else None
    )
    return ChurnFit(
        prior,
        maximum.status,
        compute_mean(maximum),
        maximum.log_likelihood,
        fitted_periods,
        table,
        likelihood,
        maximum,
    )
