"""Posteriors of a rate that have no closed form, tabulated to near full accuracy."""

from __future__ import annotations

from typing import Any, NoReturn, final

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.density_table import DensityTable
from betabayes.core.logit import compute_logit, split_logit
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray, Seed, Values, as_generator, as_scalar_level
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.mixture_moments import Moments

_HDI_CANDIDATE_COUNT = 33
_FINITE_DENSITY_TOLERANCE = 0.01  # for the tail's slope in the log odds, which is 1 if the density is finite


@final
class TabulatedRate(RateDistribution[float, Any, Any]):
    """The posterior of a rate, computed by quadrature. `compare` and `plot` accept it like a `Beta`.

    Probabilities are accurate to about 1e-9, and tails below 1e-16 are extrapolated.

    Parameters
    ----------
    table
        The density of the rate's log odds.
    name
        The label of the rate in plots and `repr`.

    Attributes
    ----------
    table, name
        The arguments.

    Examples
    --------
    >>> rate = fit_clustered(successes=[0, 1, 4, 3], trials=4).rate
    >>> round(rate.prob(above=0.5), 2)
    0.5
    """

    __slots__ = ("name", "table")

    def __init__(self, table: DensityTable, name: str) -> None:
        self.table, self.name, self._labels = table, name, ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape, which is always ()."""
        return ()

    def hdi(self, level: float = 0.95) -> tuple[float, float]:
        """Compute the shortest interval, which is the highest-density interval if there is one mode.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        low, high : float
            The endpoints.

        Raises
        ------
        ValueError
            If `level` is not one number in (0, 1).

        Examples
        --------
        >>> fit_clustered(successes=[0, 0, 0], trials=10).rate.hdi()[0]
        0.0
        """
        excluded_mass = 1.0 - as_scalar_level(level)

        def find_endpoints(lower_tails: FloatArray) -> tuple[FloatArray, FloatArray]:
            return self.ppf(lower_tails), self.isf(np.maximum(excluded_mass - lower_tails, 0.0))

        def compute_density_contrast(lower_tails: FloatArray) -> FloatArray:
            low, high = find_endpoints(lower_tails)
            with np.errstate(invalid="ignore"):  # both densities may be infinite
                return np.tanh(self.logpdf(low) - self.logpdf(high))

        candidates = np.linspace(0.0, excluded_mass, _HDI_CANDIDATE_COUNT)
        best = int(np.argmax(np.subtract(*find_endpoints(candidates))))
        bracket = candidates[np.clip([[best - 1], [best + 1]], 0, len(candidates) - 1)]
        root = find_roots(compute_density_contrast, bracket[0], bracket[1], 1e-14)
        low, high = find_endpoints(np.where(np.isnan(root), candidates[best], root))
        return low.item(), high.item()

    def _compute_density(self, x: Values, log: float) -> Values:
        rate = np.asarray(x, float)
        is_interior = (rate > 0.0) & (rate < 1.0)
        interior = np.where(is_interior, rate, 0.5)
        values = self._compute_log_density(compute_logit(interior, 1.0 - interior))
        # Near 0, the density is proportional to x ** (slope - 1), and likewise near 1.
        exponents = self.table.tail_slopes - 1.0
        limits = np.where(
            np.abs(exponents) < _FINITE_DENSITY_TOLERANCE,
            self._compute_log_density(self.table.edges[[0, -1]]),
            np.copysign(np.inf, -exponents),
        )
        values = np.select(
            [is_interior, rate == 0, rate == 1, np.isnan(rate)], [values, *limits, rate], -np.inf
        )
        return unwrap_scalar(values if log else np.exp(values))

    def _compute_log_density(self, logit: FloatArray) -> FloatArray:
        return self.table.compute_log_density(logit) + np.logaddexp(0.0, logit) + np.logaddexp(0.0, -logit)

    def _compute_tail(self, x: Values, upper: float, log: float) -> Values:
        logit = compute_logit(x, 1.0 - x)
        values = self.table.mirror.compute_log_cdf(-logit) if upper else self.table.compute_log_cdf(logit)
        return unwrap_scalar(values if log else np.exp(values))

    def _compute_quantile(self, p: Values, upper: float, log: float) -> Values:
        with np.errstate(divide="ignore"):
            log_p = np.ravel(p if log else np.log(p))
            is_large = log_p > -np.log(2.0)
            log_tails = np.where(is_large, np.log(-np.expm1(log_p)), log_p)
        logits, is_upper = np.empty(len(log_p)), is_large != bool(upper)
        if is_upper.any():
            logits[is_upper] = -self.table.mirror.find_quantiles(log_tails[is_upper])
        if not is_upper.all():
            logits[~is_upper] = self.table.find_quantiles(log_tails[~is_upper])
        return unwrap_scalar(split_logit(logits)[0].reshape(np.shape(p)))

    def _compute_interval_probability(self, low: Values, high: Values) -> Values:
        lower_tail = self.cdf(low)
        between = np.where(lower_tail < 0.5, self.cdf(high) - lower_tail, self.sf(low) - self.sf(high))
        return unwrap_scalar(np.maximum(between, 0.0))

    def _compute_statistic(self, name: str) -> Values:
        weights, (rates, complements) = self.table.weights, split_logit(self.table.nodes)
        mean = weights @ rates
        deviations = rates * (weights @ complements) - complements * mean  # without cancellation near 1
        variance, third_moment, fourth_moment = (weights @ deviations**order for order in (2, 3, 4))
        return float(
            getattr(
                Moments(mean, variance, third_moment / variance**1.5, fourth_moment / variance**2 - 3.0), name
            )
        )

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        return self.ppf(as_generator(rng).random(size))

    def _add_counts(self, successes: Values, failures: Values) -> NoReturn:
        raise ValueError(
            f"the distribution {self.name!r} is not conjugate to counts; refit with all the data"
        )

    _compute_log_evidence = _add_counts

    def _get_item(self, index: Any) -> NoReturn:
        raise IndexError("a TabulatedRate is one distribution, not an array")

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The name, the mean and the 95% interval.
        """
        low, high = self.interval()
        return f"<{self.name}: mean {self.mean():.4g}, 95% interval {low:.4g} to {high:.4g}>"
