"""The posterior distributions of many groups' rates under a shared prior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.shrinkage.hyperpriors import HyperpriorName
from betabayes.analysis.shrinkage.posterior_mixtures import PosteriorMixtures
from betabayes.analysis.shrinkage.prior_estimate import PriorEstimate
from betabayes.analysis.shrinkage.prior_grid import PriorGrid
from betabayes.analysis.shrinkage.regression_grid import RegressionGrid
from betabayes.analysis.shrinkage.trials_dependence import TrialsDependence
from betabayes.analysis.shrinkage.unique_counts import UniqueCounts
from betabayes.core.arrays import copy_read_only, unwrap_scalar
from betabayes.core.validation import FloatArray, as_probability, as_scalar, as_scalar_level
from betabayes.distributions.beta import Beta
lazy from betabayes.analysis.shrinkage.mixture_fit import fit_mixture
lazy from betabayes.distributions.mixture import Mixture

type ShrinkageMethod = Literal["hierarchical", "fixed"]


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorModel[T: (float, FloatArray)]:
    """The numerical methods of `GroupPosteriors`. `T` is float for one group, and otherwise an array."""

    successes: FloatArray
    trials: FloatArray
    _grid: PosteriorMixtures
    # With covariates, each group's row in the design matrix of `_grid`.
    _design_rows: NDArray[np.intp] | None = field(default=None, kw_only=True)
    _precomputed_counts: UniqueCounts | None = field(default=None, kw_only=True)

    @property
    def observed(self) -> T:
        """The observed rate, successes / trials, or NaN for a group without trials."""
        with np.errstate(invalid="ignore"):
            return cast("T", unwrap_scalar(self.successes / self.trials))

    def mean(self) -> T:
        """Compute the shrunken rates.

        Returns
        -------
        float or ndarray
            Each group's posterior mean.

        Examples
        --------
        >>> shrink(successes=[0, 6], trials=8, prior=Beta(1, 1)).mean()
        array([0.1, 0.7])
        """
        return self._expand_to_groups(self._moments[0])

    def std(self) -> T:
        """Compute the posterior standard deviations.

        Returns
        -------
        float or ndarray
            One value per group.

        Examples
        --------
        >>> shrink(successes=[0, 6], trials=8, prior=Beta(1, 1)).std().round(2)
        array([0.09, 0.14])
        """
        return self._expand_to_groups(self._moments[1])

    def median(self) -> T:
        """Compute the posterior medians.

        Returns
        -------
        float or ndarray
            One value per group.

        Examples
        --------
        >>> shrink(successes=[0, 4], trials=8, prior=Beta(1, 1)).median().round(2)
        array([0.07, 0.5 ])
        """
        return self.ppf(0.5)

    def ppf(self, p: float) -> T:
        """Compute a posterior quantile.

        Parameters
        ----------
        p
            One probability in [0, 1].

        Returns
        -------
        float or ndarray
            For each group, the x with P(rate <= x) = `p`.

        Raises
        ------
        ValueError
            If `p` is not one probability.

        Examples
        --------
        >>> shrink(successes=[0, 1], trials=1, prior=Beta(1, 1)).ppf(0.36)
        array([0.2, 0.6])
        """
        tail = as_scalar_probability("p", p)
        return self._evaluate_groups(partial(self._grid.compute_quantile, tail=tail, upper=False))

    def interval(self, level: float = 0.95) -> tuple[T, T]:
        """Compute equal-tailed credible intervals.

        Parameters
        ----------
        level
            The probability inside each interval.

        Returns
        -------
        low, high : float or ndarray
            One value per group.

        Raises
        ------
        ValueError
            If `level` is not in (0, 1).

        Examples
        --------
        >>> shrink(successes=[1], trials=1, prior=Beta(1, 1)).interval(0.28)
        (array([0.6]), array([0.8]))
        """
        tail = 0.5 - 0.5 * as_scalar_level(level)
        return self.ppf(tail), self._evaluate_groups(
            partial(self._grid.compute_quantile, tail=tail, upper=True)
        )

    def prob(self, *, above: float | None = None, below: float | None = None) -> T:
        """Compute the posterior probability of a range of rates.

        Parameters
        ----------
        above, below
            The lower and upper bounds of the range. Pass at least one.

        Returns
        -------
        float or ndarray
            One probability per group.

        Raises
        ------
        ValueError
            If no bound is given, or a bound is not one number in [0, 1].

        Examples
        --------
        >>> shrink(successes=[0, 1], trials=1, prior=Beta(1, 1)).prob(above=0.5)
        array([0.25, 0.75])
        """
        lower, upper = (
            None if bound is None else as_scalar_probability(name, bound)
            for name, bound in (("above", above), ("below", below))
        )
        return self._evaluate_groups(
            partial(
                self._grid.average_probability, lambda *shapes: Beta(*shapes).prob(above=lower, below=upper)
            )
        )

    def select(
        self, *, above: float | None = None, below: float | None = None, fdr: float = 0.05
    ) -> NDArray[np.bool_]:
        """Select the groups whose rates are in a range, controlling the Bayesian false discovery rate.

        Parameters
        ----------
        above, below
            The range, as for `prob`.
        fdr
            The maximum expected fraction of selected groups that are outside the range.

        Returns
        -------
        ndarray of bool
            The mask of the largest such set. Groups with equal probabilities are selected together,
            and a group without trials is never selected.

        Raises
        ------
        ValueError
            If the range is invalid, or `fdr` is not in (0, 1).

        Examples
        --------
        >>> shrink(successes=[1, 8], trials=8, prior=Beta(1, 1)).select(above=0.5).tolist()
        [False, True]
        """
        return select_by_fdr(self.prob(above=above, below=below), self.trials, fdr)

    def to_mixture(self) -> Mixture[float]:
        """Approximate one group's distribution by a mixture of up to four Betas, to use as a prior.

        Returns
        -------
        Mixture
            It is fitted to the quantiles from 0.1% to 99.9%.

        Raises
        ------
        ValueError
            If this object does not hold exactly one group, or the cdf of the fit differs by more than 0.02.

        Examples
        --------
        >>> history = shrink(successes=[23, 12, 19, 9, 39], trials=[107, 44, 51, 39, 139])
        >>> prior = history.new_group.to_mixture()
        >>> round(prior.update(successes=1, trials=6).mean(), 2)
        0.26
        """
        if self.trials.size != 1:
            raise ValueError(
                f"to_mixture requires one group, like new_group or rates[0], not {self.trials.size:,}"
            )
        alpha, beta = (shapes[0] for shapes in self._grid.compute_components(*self._groups))
        return fit_mixture(PriorGrid(alpha, beta, self._grid.probability))

    def order(self) -> NDArray[np.intp]:
        """Sort the groups by descending posterior mean.

        Returns
        -------
        ndarray of int
            Indices into the flattened groups. The sort is stable.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8, prior=Beta(1, 1)).order().tolist()
        [1, 2, 0]
        """
        return np.argsort(-np.ravel(self.mean()), kind="stable")

    def take(self, positions: ArrayLike) -> PosteriorModel[FloatArray]:
        """Extract a subset of the groups.

        Parameters
        ----------
        positions
            Indices into the flattened groups.

        Returns
        -------
        GroupPosteriors
            Those groups, under the same prior.

        Examples
        --------
        >>> shrink(successes=[0, 6], trials=8, prior=Beta(1, 1)).take([1]).mean()
        array([0.7])
        """
        indices = np.asarray(positions) if np.size(positions) else np.asarray(positions, np.intp)
        return self._select_groups(lambda values: values.take(indices))

    def _select_groups(self, select: Callable[[Any], Any]) -> Any:
        """Apply `select` to each array that has one element per group."""
        rows = None if self._design_rows is None else np.asarray(select(self._design_rows))
        successes, trials = copy_read_only(select(self.successes)), copy_read_only(select(self.trials))
        return self._get_subset_type()(successes, trials, self._grid, _design_rows=rows)

    def _get_subset_type(self) -> type[PosteriorModel[Any]]:
        return PosteriorModel

    @cached_property
    def _unique_counts(self) -> UniqueCounts:
        if self._design_rows is not None:
            return UniqueCounts.from_distinct_groups(self.successes, self.trials)
        return self._precomputed_counts or UniqueCounts.from_counts(self.successes, self.trials)

    @property
    def _groups(self) -> tuple[Any, ...]:
        """The arguments that identify the unique groups to `_grid`."""
        counts: tuple[FloatArray, FloatArray] = self._unique_counts[:2]
        return counts if self._design_rows is None else (*counts, self._design_rows.ravel())

    @cached_property
    def _moments(self) -> FloatArray:
        return self._grid.map_groups(self._grid.compute_moments, *self._groups)

    def _evaluate_groups(self, function: Callable[..., Any]) -> T:
        return self._expand_to_groups(np.minimum(self._grid.map_groups(function, *self._groups), 1.0))

    def _expand_to_groups(self, unique_values: FloatArray) -> T:
        return cast("T", unwrap_scalar(unique_values[self._unique_counts.inverse]))


class ShrinkageSummary(NamedTuple):
    """The attributes of a `ShrinkageResult` that describe its prior, for reports."""

    method: ShrinkageMethod
    hyperprior: HyperpriorName | None
    prior: Beta | None
    fit: PriorEstimate | None
    fit_min_trials: float
    fixing_error: float | None
    new_group: PosteriorModel[float]
    trials_dependence: TrialsDependence | None


def get_regression(posteriors: PosteriorModel[Any]) -> tuple[RegressionGrid, NDArray[np.intp]]:
    """Return the regression of `posteriors`, and each group's row in its design matrix."""
    if not isinstance(posteriors._grid, RegressionGrid) or posteriors._design_rows is None:
        raise ValueError("these rates were estimated without covariates; pass covariates to shrink")
    return posteriors._grid, posteriors._design_rows.ravel()


def select_by_fdr(probabilities: ArrayLike, trials: ArrayLike, fdr: float) -> NDArray[np.bool_]:
    """Return the largest mask of groups with trials, ties included, whose mean local FDR is at most `fdr`."""
    max_fdr = as_scalar_level(fdr, "fdr")
    local_fdr, has_trials = 1.0 - np.asarray(probabilities), np.asarray(trials) > 0
    thresholds, counts = np.unique(local_fdr[has_trials], return_counts=True)
    is_admissible = np.cumsum(thresholds * counts) <= max_fdr * np.cumsum(counts)
    return has_trials & (local_fdr <= thresholds[is_admissible].max(initial=-1.0))


def as_scalar_probability(name: str, value: Any) -> float:
    """Validate the argument `name` as one number in [0, 1]."""
    return as_scalar(name, as_probability(name, value))
