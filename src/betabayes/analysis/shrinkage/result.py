"""The result of `shrink`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.shrinkage.fit_prior import (
    PriorFit,
)
from betabayes.analysis.shrinkage.hyperpriors import HyperpriorName
from betabayes.analysis.shrinkage.posteriors import (
    PosteriorModel,
    ShrinkageMethod,
    ShrinkageSummary,
    as_scalar_probability,
)
from betabayes.analysis.shrinkage.ranking import Ranking
from betabayes.analysis.shrinkage.regression_grid import RegressionGrid
from betabayes.analysis.shrinkage.trials_dependence import TrialsDependence, compute_trials_dependence
from betabayes.core.arrays import copy_read_only
from betabayes.core.labels import Labels
from betabayes.core.validation import (
    FloatArray,
    as_scalar_integer,
    as_scalar_level,
)
from betabayes.distributions.beta import Beta
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.shrinkage.plot import prepare_posteriors_plot
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.formatting import format_quantity

_MAX_TESTED_GROUPS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class GroupPosteriors[T: (float, FloatArray)](PosteriorModel[T]):
    """The posterior of each group's rate. Methods return the shape of the counts; indexing selects groups.

    Attributes
    ----------
    successes, trials
        Read-only arrays of the counts.
    observed
        successes / trials, or NaN for a group without trials.
    """

    @overload
    def __getitem__(self, index: int | np.integer) -> GroupPosteriors[float]: ...

    @overload
    def __getitem__(
        self, index: ArrayLike | slice | tuple[SupportsIndex | slice, ...]
    ) -> GroupPosteriors[Any]: ...

    def __getitem__(self, index: Any) -> GroupPosteriors[Any]:
        """Return the groups at the NumPy `index`, under the same prior."""
        return self._select_groups(lambda values: values[index])

    def __len__(self) -> int:
        """Return the length of the first axis."""
        return len(self.successes)

    def __bool__(self) -> bool:
        """Return whether there is any group, without `len`, which a scalar group does not support."""
        return self.successes.size > 0

    def __repr__(self) -> str:
        """Return the class name and the group count."""
        return f"<GroupPosteriors: {format_quantity(self.successes.size, 'group')}>"

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`: `kind` ("shrinkage", "ranking", "funnel" or "covariate"), `names` and
            `level`.

        Returns
        -------
        callable
            A function that draws that kind of plot on an Axes.

        Examples
        --------
        >>> ax = plot(shrink(successes=[1, 8, 4], trials=8))
        """
        return prepare_posteriors_plot(self, options)

    def _get_subset_type(self) -> type[PosteriorModel[Any]]:
        return GroupPosteriors


@dataclass(frozen=True, eq=False, repr=False)
class ShrinkageResult(ReportMixin, GroupPosteriors[FloatArray]):
    """The groups' posteriors, and the prior that produced them.

    Attributes
    ----------
    method
        "hierarchical" if the posteriors include the uncertainty about the prior, and "fixed" if not.
    hyperprior
        "scaled" or "gelman", or None if the prior was given or `method="fixed"` was used.
    prior
        The given or fitted Beta, or None if there is none, as with covariates.
    fit
        The maximum-likelihood fit, or None if `prior` was given.
    fit_min_trials
        The minimum trials of the fitted groups.
    fixing_error
        The maximum change in a mean or sd from fixing the fitted prior, in sds, or None if not computed.
    """

    method: ShrinkageMethod
    prior: Beta | None
    fit: PriorFit | None
    fit_min_trials: float = 0.0
    fixing_error: float | None = None
    hyperprior: HyperpriorName | None = None

    @property
    def status(self) -> str:
        """The status of `fit`, or "given" if the prior was given."""
        return self.fit.status if self.fit else "given"

    @cached_property
    def new_group(self) -> GroupPosteriors[float]:
        """The distribution of the rate of a group without data, over the observed groups' covariates."""
        grid, zero = self._grid, copy_read_only(0.0)
        if isinstance(grid, RegressionGrid):
            grid = grid.build_marginal_grid(np.flatnonzero(self.trials))
        return GroupPosteriors(zero, zero, grid)

    @cached_property
    def trials_dependence(self) -> TrialsDependence | None:
        """The `z` and `p_value` of a score test that rates depend on trials, or None if it does not apply."""
        if self.fit is None or isnan(self.fit.weight):
            return None
        rows = np.flatnonzero(self.trials)
        rows = rows[:: 1 + len(rows) // _MAX_TESTED_GROUPS]
        counts = self.successes.take(rows), self.trials.take(rows)
        if not isinstance(self._grid, RegressionGrid):
            return compute_trials_dependence(*counts, self.fit.weight)
        mean, complement = self._grid.compute_modal_means(rows)
        slope = mean * complement if self._grid.link == "logit" else 1.0
        return compute_trials_dependence(
            *counts, self.fit.weight, self._grid.compute_basis(rows), mean, slope
        )

    def rank(
        self,
        names: Iterable[object] | None = None,
        *,
        level: float = 0.95,
        above: float | None = None,
        fdr: float | None = None,
        top: int | None = None,
        bottom: int | None = None,
        per: int | None = None,
    ) -> Ranking:
        """Sort the groups by posterior mean, as `betabayes rank` does.

        Parameters
        ----------
        names
            One name per group. Default: the indices.
        level
            The probability inside each interval.
        above
            Also compute P(rate > `above`).
        fdr
            Select the groups whose rates exceed `above`, at this false discovery rate.
        top, bottom
            Limit the report and `to_dict` to this many of the highest and lowest rates.
        per
            Display rates per this many trials. Default: percentages.

        Returns
        -------
        Ranking
            The sorted table and its report.

        Raises
        ------
        ValueError
            If an argument is out of range, `names` has the wrong length, or `fdr` is given without `above`.

        Examples
        --------
        >>> rates = shrink(successes=[1, 40, 90, 12], trials=[2, 100, 300, 80])
        >>> rates.rank(["north", "east", "south", "west"], above=0.25, fdr=0.03).selected.tolist()
        [False, True, True, False]
        """
        if names is None:
            names = Labels(np.arange(self.trials.size))
        labels = names if isinstance(names, Labels) else tuple(map(str, names))
        if len(labels) != self.trials.size:
            raise ValueError(
                f"names must have length {self.trials.size:,}, one per group, not {len(labels):,}"
            )
        if fdr is not None and above is None:
            raise ValueError(f"fdr={fdr!r} requires above, the rate that selected groups must exceed")
        top, bottom, per = (
            None if value is None else as_scalar_integer(name, value, minimum=1)
            for name, value in (("top", top), ("bottom", bottom), ("per", per))
        )
        return Ranking(
            labels,
            self,
            level=as_scalar_level(level),
            above=None if above is None else as_scalar_probability("above", above),
            fdr=None if fdr is None else as_scalar_level(fdr, "fdr"),
            top=top,
            bottom=bottom,
            per=per,
            _summary=ShrinkageSummary(
                self.method,
                self.hyperprior,
                self.prior,
                self.fit,
                self.fit_min_trials,
                self.fixing_error,
                self.new_group,
                self.trials_dependence,
            ),
            _fit_fields=self.fit.to_dict(level) if self.fit else None,
        )

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """Convert the result to values that strict JSON can represent.

        Parameters
        ----------
        level
            The probability inside each interval.

        Returns
        -------
        dict
            method, hyperprior, status, prior, fit and level, and lists of
            successes, trials, mean, sd, low and high.

        Examples
        --------
        >>> shrink(successes=[0, 6], trials=8, prior=Beta(1, 1)).to_dict()["mean"]
        [0.1, 0.7]
        """
        columns = {"successes": self.successes, "trials": self.trials, "mean": self.mean(), "sd": self.std()}
        columns["low"], columns["high"] = self.interval(level)
        return {
            "method": self.method,
            "hyperprior": self.hyperprior,
            "status": self.status,
            "prior": {"alpha": self.prior.alpha, "beta": self.prior.beta} if self.prior else None,
            "fit": self.fit.to_dict(level) if self.fit else None,
            "level": as_scalar_level(level),
            **{name: np.asarray(values).tolist() for name, values in columns.items()},
        }

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            A table with more groups than this, or than 30, shows only the highest and lowest.

        Returns
        -------
        Report
            The report of the default ranking, in which groups are named by index.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8).to_report().title
        'A ranking of 3 groups'
        """
        return self.rank().to_report(max_rows)
