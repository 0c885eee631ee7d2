# mypy: disable-error-code="overload-overlap"
"""The distribution functions that `Beta` and `Mixture` share."""

from abc import abstractmethod
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels
from betabayes.core.validation import (
    FloatArray,
    Values,
    as_level,
    as_probability,
    as_real,
    check_condition,
    get_broadcast_shape,
)
from betabayes.distributions.generic_types import AnySelfT, ArraySelfT, Scalar, ValueT
from betabayes.distributions.statistics import Distribution
from betabayes.distributions.updating import ConjugatePrior

type Side = Literal["both", "lower", "upper"]


class RateDistribution(ConjugatePrior[ValueT, ArraySelfT, AnySelfT], Distribution[ValueT]):
    """The base class of `Beta` and `Mixture`: an immutable distribution on [0, 1], or an array of them.

    Attributes
    ----------
    shape
        The array shape; () for one distribution.

    Examples
    --------
    >>> isinstance(Beta(2, 3), RateDistribution)
    True
    """

    __slots__ = ()

    # The flags `upper` and `log` are 0.0 or 1.0, as the kernels require.

    @abstractmethod
    def _compute_density(self, x: Values, log: float) -> Values: ...

    @abstractmethod
    def _compute_tail(self, x: Values, upper: float, log: float) -> Values: ...

    @abstractmethod
    def _compute_quantile(self, p: Values, upper: float, log: float) -> Values: ...

    @abstractmethod
    def _compute_interval_probability(self, low: Values, high: Values) -> Values: ...

    @overload
    def pdf(self, x: Scalar) -> ValueT: ...
    @overload
    def pdf(self, x: ArrayLike) -> FloatArray: ...
    def pdf(self, x: ArrayLike) -> Values:
        """Compute the probability density.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            The density, which may exceed 1; 0 outside [0, 1].

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).pdf(0.123)
        1.1352...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_density(as_real("x", x), 0.0)

    @overload
    def logpdf(self, x: Scalar) -> ValueT: ...
    @overload
    def logpdf(self, x: ArrayLike) -> FloatArray: ...
    def logpdf(self, x: ArrayLike) -> Values:
        """Compute the log density.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            The logarithm, finite where the density underflows.

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).logpdf(0.123)
        0.1268...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_density(as_real("x", x), 1.0)

    @overload
    def cdf(self, x: Scalar) -> ValueT: ...
    @overload
    def cdf(self, x: ArrayLike) -> FloatArray: ...
    def cdf(self, x: ArrayLike) -> Values:
        """Compute the cumulative distribution function.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            P(rate <= x).

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).cdf(0.123)
        0.07657...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_tail(as_real("x", x), 0.0, 0.0)

    @overload
    def sf(self, x: Scalar) -> ValueT: ...
    @overload
    def sf(self, x: ArrayLike) -> FloatArray: ...
    def sf(self, x: ArrayLike) -> Values:
        """Compute the survival function.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            P(rate > x), accurate where 1 - cdf(x) rounds to 0.

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).sf(0.123)
        0.9234...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_tail(as_real("x", x), 1.0, 0.0)

    @overload
    def logcdf(self, x: Scalar) -> ValueT: ...
    @overload
    def logcdf(self, x: ArrayLike) -> FloatArray: ...
    def logcdf(self, x: ArrayLike) -> Values:
        """Compute the logarithm of `cdf`.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            log P(rate <= x), finite where the probability underflows.

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).logcdf(0.123)
        -2.5695...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_tail(as_real("x", x), 0.0, 1.0)

    @overload
    def logsf(self, x: Scalar) -> ValueT: ...
    @overload
    def logsf(self, x: ArrayLike) -> FloatArray: ...
    def logsf(self, x: ArrayLike) -> Values:
        """Compute the logarithm of `sf`.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            log P(rate > x), finite where the probability underflows.

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Beta(2, 3).logsf(0.123)
        -0.07966...
        """
        if self._labels:
            align_labels(distribution=self, x=x)
        return self._compute_tail(as_real("x", x), 1.0, 1.0)

    @overload
    def ppf(self, p: Scalar, *, log_p: bool = False) -> ValueT: ...
    @overload
    def ppf(self, p: ArrayLike, *, log_p: bool = False) -> FloatArray: ...
    def ppf(self, p: ArrayLike, *, log_p: bool = False) -> Values:
        """Compute the quantile function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.
        log_p
            If True, `p` is the logarithm of the probability.

        Returns
        -------
        float or ndarray
            The x with P(rate <= x) = p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> Beta(2, 3).ppf(0.05)
        0.09761...
        """
        if self._labels:
            align_labels(distribution=self, p=p)
        return self._compute_quantile(as_probability("p", p, log_p), 0.0, 1.0 if log_p else 0.0)

    @overload
    def isf(self, p: Scalar, *, log_p: bool = False) -> ValueT: ...
    @overload
    def isf(self, p: ArrayLike, *, log_p: bool = False) -> FloatArray: ...
    def isf(self, p: ArrayLike, *, log_p: bool = False) -> Values:
        """Compute the inverse survival function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.
        log_p
            If True, `p` is the logarithm of the probability.

        Returns
        -------
        float or ndarray
            The x with P(rate > x) = p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> Beta(2, 3).isf(0.05)
        0.7513...
        """
        if self._labels:
            align_labels(distribution=self, p=p)
        return self._compute_quantile(as_probability("p", p, log_p), 1.0, 1.0 if log_p else 0.0)

    @overload
    def prob(self, *, above: Scalar | None = None, below: Scalar | None = None) -> ValueT: ...
    @overload
    def prob(self, *, above: ArrayLike | None = None, below: ArrayLike | None = None) -> FloatArray: ...
    def prob(self, *, above: ArrayLike | None = None, below: ArrayLike | None = None) -> Values:
        """Compute the probability that the rate is above a bound, below a bound, or between two.

        Parameters
        ----------
        above
            The lower bound.
        below
            The upper bound.

        Returns
        -------
        float or ndarray
            P(above < rate < below).

        Raises
        ------
        ValueError
            If both bounds are None, or `above` exceeds `below`.

        Examples
        --------
        >>> Beta(22, 4).prob(above=0.8)
        0.7660...
        """
        if self._labels or (above is not None and below is not None):
            align_labels(distribution=self, above=above, below=below)
        if above is None and below is not None:
            return self._compute_tail(as_real("below", below), 0.0, 0.0)
        if above is not None and below is None:
            return self._compute_tail(as_real("above", above), 1.0, 0.0)
        return self._compute_interval_probability(*as_bounds(above, below))

    @overload
    def interval(self, level: Scalar = 0.95, side: Side = "both") -> tuple[ValueT, ValueT]: ...
    @overload
    def interval(self, level: ArrayLike, side: Side = "both") -> tuple[FloatArray, FloatArray]: ...
    def interval(self, level: ArrayLike = 0.95, side: Side = "both") -> tuple[Values, Values]:
        """Compute an equal-tailed or one-sided credible interval.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).
        side
            "both" for equal tails, "lower" for (bound, 1), or "upper" for (0, bound).

        Returns
        -------
        low, high : float or ndarray
            The endpoints.

        Raises
        ------
        ValueError
            If `level` is outside (0, 1), or `side` is unknown.

        Examples
        --------
        >>> Beta(22, 4).interval(0.95)
        (0.6878..., 0.9546...)
        """
        if self._labels:
            align_labels(distribution=self, level=level)
        mass = as_level(level)
        if side == "both":
            return self.ppf(0.5 - 0.5 * mass), self.isf(0.5 - 0.5 * mass)
        if side not in ("lower", "upper"):
            raise ValueError(f"side must be 'both', 'lower' or 'upper', not {side!r}")
        bound = self.isf(mass) if side == "lower" else self.ppf(mass)
        return (bound, 0.0 * bound + 1.0) if side == "lower" else (0.0 * bound, bound)


def as_bounds(above: Any, below: Any) -> tuple[Values, Values]:
    """Validate the two bounds of `prob`.

    Returns
    -------
    low, high : float or ndarray
        `above` and `below` as real numbers.

    Raises
    ------
    ValueError
        If both are None, or `above` exceeds `below`.
    """
    if above is None and below is None:
        raise ValueError("give above, below or both")
    low, high = as_real("above", above), as_real("below", below)
    get_broadcast_shape(above=low, below=high)
    message = "above must not exceed below, but the bounds are above {} and below {}".format
    check_condition(np.logical_not(low > high), message, low, high)
    return low, high
