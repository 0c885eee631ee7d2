# mypy: disable-error-code="overload-overlap"
"""The base class of predictive distributions of counts, and their mixtures."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self, final, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import AxisLabels, align_labels, require_alignment
from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.root_finding import search_bracket, select_backend
from betabayes.core.validation import (
    FloatArray,
    Seed,
    Values,
    as_float,
    as_generator,
    as_level,
    as_probability,
    get_broadcast_shape,
)
from betabayes.distributions.generic_types import Scalar, ValueT
from betabayes.distributions.mixture_moments import (
    Moments,
    choose_components,
    combine_moments,
    compute_log_weighted_sum,
)
from betabayes.distributions.statistics import Distribution

# A tail within this relative distance of p counts as equal to it, so that rounding preserves exact ties.
_TIE_TOLERANCE = 1e-13
MAX_WAITING_TIME = 1e150  # a quantile beyond this is returned as infinity


class PredictiveDistribution(Distribution[ValueT]):
    """The base class of distributions of a future count. Parameters and arguments broadcast.

    Attributes
    ----------
    shape
        The array shape; () for one distribution.

    Examples
    --------
    >>> isinstance(Beta(2, 3).predictive(trials=10), PredictiveDistribution)
    True
    """

    _labels: AxisLabels = ()  # from pandas or xarray arguments; later arguments must agree with them

    @abstractmethod
    def _get_max_count(self) -> Values:
        """Return the upper endpoint of the support."""

    @abstractmethod
    def _compute_logpmf(self, k: Values) -> Values:
        """Return log P(count = k) for integers `k` in the support."""

    @abstractmethod
    def _compute_tail(self, k: Values, upper: bool) -> Values:
        """Return P(count > k) if `upper`, else P(count <= k), for integers 0 <= `k` < the maximum count."""

    @abstractmethod
    def _compute_moments(self) -> Moments: ...

    @abstractmethod
    def _estimate_quantile(self, p: Values, upper: bool) -> Values:
        """Return a starting point for the quantile search."""

    @abstractmethod
    def _take_elements(self, shape: tuple[int, ...], indices: Any) -> Self:
        """Broadcast to `shape`, flatten, and return the elements at `indices`."""

    @overload
    def pmf(self, k: Scalar) -> ValueT: ...
    @overload
    def pmf(self, k: ArrayLike) -> FloatArray: ...
    def pmf(self, k: ArrayLike) -> Values:
        """Compute the probability mass function.

        Parameters
        ----------
        k
            The counts at which to evaluate.

        Returns
        -------
        float or ndarray
            P(count = k).

        Raises
        ------
        ValueError
            If `k` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).pmf(4)
        0.1398...
        """
        return unwrap_scalar(np.exp(self.logpmf(k)))

    @overload
    def logpmf(self, k: Scalar) -> ValueT: ...
    @overload
    def logpmf(self, k: ArrayLike) -> FloatArray: ...
    def logpmf(self, k: ArrayLike) -> Values:
        """Compute the logarithm of `pmf`.

        Parameters
        ----------
        k
            The counts at which to evaluate.

        Returns
        -------
        float or ndarray
            log P(count = k), finite where the probability underflows.

        Raises
        ------
        ValueError
            If `k` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).logpmf(4)
        -1.9671...
        """
        count = self._as_count(k)
        in_support = (count >= 0) & (count <= self._get_max_count()) & (count == np.floor(count))
        if np.all(in_support):
            return self._compute_logpmf(count)
        values = self._compute_logpmf(unwrap_scalar(np.where(in_support, count, 0.0)))
        return unwrap_scalar(np.where(in_support, values, np.where(np.isnan(count), np.nan, -np.inf)))

    @overload
    def cdf(self, k: Scalar) -> ValueT: ...
    @overload
    def cdf(self, k: ArrayLike) -> FloatArray: ...
    def cdf(self, k: ArrayLike) -> Values:
        """Compute the cumulative distribution function.

        Parameters
        ----------
        k
            The counts at which to evaluate.

        Returns
        -------
        float or ndarray
            P(count <= k).

        Raises
        ------
        ValueError
            If `k` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).cdf(4)
        0.5944...
        """
        return self._compute_extended_tail(self._as_count(k), upper=False)

    @overload
    def sf(self, k: Scalar) -> ValueT: ...
    @overload
    def sf(self, k: ArrayLike) -> FloatArray: ...
    def sf(self, k: ArrayLike) -> Values:
        """Compute the survival function.

        Parameters
        ----------
        k
            The counts at which to evaluate.

        Returns
        -------
        float or ndarray
            P(count > k), accurate where 1 - cdf(k) rounds to 0.

        Raises
        ------
        ValueError
            If `k` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).sf(4)
        0.4055...
        """
        return self._compute_extended_tail(self._as_count(k), upper=True)

    @overload
    def ppf(self, p: Scalar) -> ValueT: ...
    @overload
    def ppf(self, p: ArrayLike) -> FloatArray: ...
    @require_alignment
    def ppf(self, p: ArrayLike) -> Values:
        """Compute the quantile function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.

        Returns
        -------
        float or ndarray
            The smallest count with cdf(count) >= p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).ppf(0.9)
        7.0
        """
        return self._compute_quantile(p, upper=False)

    @overload
    def isf(self, p: Scalar) -> ValueT: ...
    @overload
    def isf(self, p: ArrayLike) -> FloatArray: ...
    @require_alignment
    def isf(self, p: ArrayLike) -> Values:
        """Compute the inverse survival function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.

        Returns
        -------
        float or ndarray
            The smallest count with sf(count) <= p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> BetaBinomial(10, 2, 3).isf(0.9)
        1.0
        """
        return self._compute_quantile(p, upper=True)

    @overload
    def interval(self, level: Scalar = 0.95) -> tuple[ValueT, ValueT]: ...
    @overload
    def interval(self, level: ArrayLike) -> tuple[FloatArray, FloatArray]: ...
    @require_alignment
    def interval(self, level: ArrayLike = 0.95) -> tuple[Values, Values]:
        """Compute an equal-tailed prediction interval.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        low, high : float or ndarray
            The inclusive endpoints, with probability at most (1 - level) / 2 beyond each.

        Raises
        ------
        ValueError
            If `level` is outside (0, 1).

        Examples
        --------
        >>> BetaBinomial(1000, 20, 980).interval()
        (9.0, 34.0)
        """
        tail = 0.5 - 0.5 * as_level(level)
        return self.ppf(tail), self.isf(tail)

    def _compute_statistic(self, name: str) -> Values:
        with np.errstate(all="ignore"):
            return unwrap_scalar(getattr(self._compute_moments(), name))

    def _as_count(self, k: ArrayLike) -> Values:
        count = as_float("k", k)
        if self.shape:
            align_labels(distribution=self, k=k)
            get_broadcast_shape(distribution=np.broadcast_to(0.0, self.shape), k=count)
        return count

    def _compute_extended_tail(self, k: Values, upper: bool) -> Values:
        # Return `_compute_tail`, extended to all real `k`.
        k = unwrap_scalar(np.floor(k))
        is_interior = (k >= 0) & (k < self._get_max_count())
        if np.all(is_interior):
            return self._compute_tail(k, upper)
        exterior_tail = np.where(np.isnan(k), np.nan, 1.0 * ((k < 0) == upper))
        return unwrap_scalar(
            np.where(
                is_interior,
                self._compute_tail(unwrap_scalar(np.where(is_interior, k, 0.0)), upper),
                exterior_tail,
            )
        )

    def _compute_quantile(self, p: ArrayLike, upper: bool) -> Values:
        level = as_probability("p", as_float("p", p))
        shape = get_broadcast_shape(distribution=np.broadcast_to(0.0, self.shape), p=level)
        level, max_count = (
            broadcast_and_flatten(level, shape),
            broadcast_and_flatten(self._get_max_count(), shape),
        )
        counts = np.where(np.isnan(level), np.nan, np.where(level == upper, 0.0, max_count))
        interior_indices = np.flatnonzero((level > 0) & (level < 1) & (max_count > 0))
        with select_backend(shape), np.errstate(all="ignore"):
            counts[interior_indices] = self._take_elements(shape, interior_indices)._search_quantile(
                level[interior_indices], upper
            )
        return unwrap_scalar(np.where(counts >= MAX_WAITING_TIME, np.inf, counts).reshape(shape))

    def _search_quantile(self, p: Values, upper: bool) -> Values:
        direction, smaller_p = -1.0 if upper else 1.0, np.minimum(p, 1 - p)
        max_count = np.minimum(self._get_max_count(), MAX_WAITING_TIME)

        def compute_step(k: Values, active: Values) -> tuple[Values, Values]:
            elements, target = self._take_elements(p.shape, active), p[active]
            tail = elements._compute_tail(k, upper)
            # Newton's method on the logarithm of the smaller tail.
            smaller_tail, sign = (
                np.where(target > 0.5, 1 - tail, tail),
                np.where(target > 0.5, -1, 1) * direction,
            )
            step = (
                sign
                * np.log(smaller_p[active] / smaller_tail)
                * smaller_tail
                * np.exp(-elements._compute_logpmf(k))
            )
            return direction * (tail - target) >= -_TIE_TOLERANCE * smaller_p[active], step

        start = np.clip(
            np.nan_to_num(np.floor(self._estimate_quantile(p, upper))),
            0,
            np.floor(np.nextafter(max_count, 0)),
        )
        return search_bracket(compute_step, -1.0, max_count, start, integer=True)


@final
@dataclass(frozen=True, eq=False)
class PredictiveMixture(PredictiveDistribution[ValueT]):
    """The predictive distribution of a `Mixture`, as returned by `Mixture.predictive`.

    Attributes
    ----------
    components
        A predictive distribution whose last axis indexes the components.
    log_weights
        The logarithms of the components' probabilities.

    Examples
    --------
    >>> Beta(20, 980).robust().predictive(trials=1000).mean()
    68.0
    """

    components: PredictiveDistribution
    log_weights: FloatArray

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one distribution."""
        return self.components.shape[:-1]

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        generator, shape = as_generator(rng), size + self.shape
        with select_backend(shape):
            counts = choose_components(self.components.rvs(size, generator), self.log_weights, generator)
        return counts if shape else counts.item()

    def _get_max_count(self) -> Values:
        return np.broadcast_to(self.components._get_max_count(), self.components.shape)[..., 0]

    def _compute_logpmf(self, k: Values) -> Values:
        with select_backend(self.shape or np.shape(k)):
            return compute_log_weighted_sum(
                self.log_weights, self.components._compute_logpmf(np.expand_dims(k, -1))
            )

    def _compute_tail(self, k: Values, upper: bool) -> Values:
        with select_backend(self.shape or np.shape(k)):
            tails = self.components._compute_tail(np.expand_dims(k, -1), upper)
        return unwrap_scalar(np.minimum((np.exp(self.log_weights) * tails).sum(-1), 1.0))

    def _compute_moments(self) -> Moments:
        return combine_moments(np.exp(self.log_weights), self.components._compute_moments())

    def _estimate_quantile(self, p: Values, upper: bool) -> Values:
        return (np.exp(self.log_weights) * self.components._estimate_quantile(p[:, None], upper)).sum(-1)

    def _take_elements(self, shape: tuple[int, ...], indices: Any) -> "PredictiveMixture":
        component_count = self.components.shape[-1]
        components = self.components._take_elements(
            (*shape, component_count), indices[:, None] * component_count + np.arange(component_count)
        )
        return PredictiveMixture(
            components, broadcast_and_flatten(self.log_weights, shape, component_count)[indices]
        )
