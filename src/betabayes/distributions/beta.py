# mypy: disable-error-code="overload-overlap"
"""The Beta distribution: its constructors, and its conversions to other distributions."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, final, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels, attach_labels, require_alignment
from betabayes.core.validation import (
    FloatArray,
    Values,
    as_counts,
    as_fraction,
    check_condition,
    get_broadcast_shape,
)
from betabayes.distributions import elicitation, mle
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.generic_types import Scalar, ValueT
from betabayes.kernels import ufuncs

if TYPE_CHECKING:  # imported on use, to shorten start-up
    from betabayes.distributions.mixture import Mixture

type IntervalMethod = Literal["equal-tailed", "max-entropy"]
type Quantiles[T] = Mapping[float, T] | Iterable[tuple[T, T]]


@final
class Beta(BetaBase[ValueT, "Beta[FloatArray]", "Beta[Any]"]):
    """An immutable distribution of a rate x, with density x^(alpha-1) (1-x)^(beta-1) / B(alpha, beta).

    Scalar parameters and arguments give floats. Arrays broadcast with each other and with every argument.

    Parameters
    ----------
    alpha, beta
        The shape parameters, from 1e-300 to 1e300.

    Attributes
    ----------
    alpha, beta
        The shape parameters, read-only and broadcast to `shape`.
    weight
        alpha + beta.
    shape
        The array shape; () for one distribution.

    Raises
    ------
    ValueError
        If a parameter is out of range, or the two do not broadcast.

    Examples
    --------
    >>> Beta(2, 2).update(successes=20, trials=22)
    Beta(22, 4)
    """

    __slots__ = ()

    if TYPE_CHECKING:

        @overload
        def __init__(self: "Beta[float]", alpha: Scalar, beta: Scalar) -> None: ...
        @overload
        def __init__(self: "Beta[FloatArray]", alpha: ArrayLike, beta: ArrayLike) -> None: ...
        def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None: ...

    @overload
    @classmethod
    def from_counts(
        cls, *, successes: Scalar, trials: Scalar | None = None, failures: Scalar | None = None
    ) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_counts(
        cls, *, successes: ArrayLike, trials: ArrayLike | None = None, failures: ArrayLike | None = None
    ) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_counts(
        cls, *, successes: ArrayLike, trials: ArrayLike | None = None, failures: ArrayLike | None = None
    ) -> "Beta":
        """Use the successes and failures themselves as alpha and beta.


        Parameters
        ----------
        successes
            The number of successes, which may be fractional.
        trials
            The number of trials.
        failures
            The number of failures. Pass this or `trials`.

        Returns
        -------
        Beta
            Beta(successes, failures).

        Raises
        ------
        ValueError
            If the counts are invalid, or either is 0.

        Examples
        --------
        >>> Beta.from_counts(successes=14, trials=41)
        Beta(14, 27)
        """
        alpha, beta = as_counts(successes, trials, failures)
        message = (
            "from_counts needs successes > 0 and failures > 0, not {} and {}; "
            "start from a prior instead, as in Beta(1, 1).update(...)"
        )
        check_condition((alpha > 0) & (beta > 0), message.format, alpha, beta)
        return Beta(alpha, beta)

    @overload
    @classmethod
    def from_past(
        cls,
        *,
        successes: Scalar,
        trials: Scalar | None = None,
        failures: Scalar | None = None,
        discount: Scalar,
        prior: "Beta[float] | None" = None,
    ) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_past(
        cls,
        *,
        successes: ArrayLike,
        trials: ArrayLike | None = None,
        failures: ArrayLike | None = None,
        discount: ArrayLike,
        prior: "Beta | None" = None,
    ) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_past(
        cls,
        *,
        successes: ArrayLike,
        trials: ArrayLike | None = None,
        failures: ArrayLike | None = None,
        discount: ArrayLike,
        prior: "Beta | None" = None,
    ) -> "Beta":
        """Build a power prior from discounted historical counts.


        Parameters
        ----------
        successes
            The number of successes, which may be fractional.
        trials
            The number of trials.
        failures
            The number of failures. Pass this or `trials`.
        discount
            The weight of a historical trial relative to a new one, from 0 to 1.
        prior
            The initial prior. Default: Beta(1, 1).

        Returns
        -------
        Beta
            `prior`, updated with the discounted counts.

        Raises
        ------
        ValueError
            If the counts are invalid, or `discount` is outside [0, 1].

        Examples
        --------
        >>> Beta.from_past(successes=300, trials=40_000, discount=0.25)
        Beta(76, 9926)
        """
        past_successes, past_failures = as_counts(successes, trials, failures)
        factor = as_fraction("discount", discount)
        get_broadcast_shape(successes=past_successes, failures=past_failures, discount=factor)
        initial_prior = Beta(1, 1) if prior is None else prior
        return initial_prior.update(successes=factor * past_successes, failures=factor * past_failures)

    @overload
    @classmethod
    def from_mean_sd(cls, mean: Scalar, sd: Scalar) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mean_sd(cls, mean: ArrayLike, sd: ArrayLike) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_mean_sd(cls, mean: ArrayLike, sd: ArrayLike) -> "Beta":
        """Match a mean and a standard deviation (the method of moments).


        Parameters
        ----------
        mean
            The mean, in (0, 1).
        sd
            The standard deviation, less than sqrt(mean (1 - mean)).

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_mean_sd(0.136, 0.103)
        Beta(1.3703..., 8.7055...)
        """
        return Beta(*elicitation.solve_mean_sd(mean, sd))

    @overload
    @classmethod
    def from_mean_weight(cls, mean: Scalar, weight: Scalar) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mean_weight(cls, mean: ArrayLike, weight: ArrayLike) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_mean_weight(cls, mean: ArrayLike, weight: ArrayLike) -> "Beta":
        """Match a mean and a concentration.


        Parameters
        ----------
        mean
            The mean, in (0, 1).
        weight
            alpha + beta, the effective number of trials.

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_mean_weight(0.25, 40)
        Beta(10, 30)
        """
        return Beta(*elicitation.solve_mean_weight(mean, weight))

    @overload
    @classmethod
    def from_mode_weight(cls, mode: Scalar, weight: Scalar) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mode_weight(cls, mode: ArrayLike, weight: ArrayLike) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_mode_weight(cls, mode: ArrayLike, weight: ArrayLike) -> "Beta":
        """Match a mode and a concentration.


        Parameters
        ----------
        mode
            The mode, in [0, 1].
        weight
            alpha + beta, greater than 2.

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_mode_weight(0.25, 42)
        Beta(11, 31)
        """
        return Beta(*elicitation.solve_mode_weight(mode, weight))

    @overload
    @classmethod
    def from_mode_bound(
        cls, mode: Scalar, *, above: Scalar | None = None, below: Scalar | None = None, level: Scalar = 0.95
    ) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mode_bound(
        cls,
        mode: ArrayLike,
        *,
        above: ArrayLike | None = None,
        below: ArrayLike | None = None,
        level: ArrayLike = 0.95,
    ) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_mode_bound(
        cls,
        mode: ArrayLike,
        *,
        above: ArrayLike | None = None,
        below: ArrayLike | None = None,
        level: ArrayLike = 0.95,
    ) -> "Beta":
        """Match a mode and a one-sided bound. Of two solutions, take the more concentrated.


        Parameters
        ----------
        mode
            The mode, in [0, 1].
        above
            The lower bound.
        below
            The upper bound. Pass this or `above`.
        level
            The probability that the rate satisfies the bound.

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_mode_bound(0.024, below=0.06)
        Beta(4.04536..., 124.8448...)
        """
        return Beta(*elicitation.solve_mode_bound(mode, above, below, level))

    @overload
    @classmethod
    def from_quantiles(cls, quantiles: Quantiles[Scalar], *, tolerance: float = 0.2) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_quantiles(
        cls, quantiles: Quantiles[ArrayLike], *, tolerance: float = 0.2
    ) -> "Beta[FloatArray]": ...
    @classmethod
    def from_quantiles(cls, quantiles: Quantiles[ArrayLike], *, tolerance: float = 0.2) -> "Beta":
        """Match two quantiles exactly, or more by least squares in the probabilities' normal scores.


        Parameters
        ----------
        quantiles
            {probability: rate}, or such pairs, where P(X <= rate) = probability.
        tolerance
            The largest permitted error in a fitted probability.

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_quantiles({0.5: 0.1, 0.9: 0.5})
        Beta(0.4547..., 2.04910...)
        """
        pairs = elicitation.read_quantile_pairs(quantiles)
        labels = align_labels(quantiles=pairs)
        return attach_labels(Beta(*elicitation.solve_quantiles(pairs, tolerance)), labels)

    @overload
    @classmethod
    def from_interval(
        cls, low: Scalar, high: Scalar, level: Scalar = 0.95, *, method: IntervalMethod = "equal-tailed"
    ) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_interval(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        level: ArrayLike = 0.95,
        *,
        method: IntervalMethod = "equal-tailed",
    ) -> "Beta[FloatArray]": ...
    @classmethod
    @require_alignment
    def from_interval(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        level: ArrayLike = 0.95,
        *,
        method: IntervalMethod = "equal-tailed",
    ) -> "Beta":
        """Match the probability of an interval.


        Parameters
        ----------
        low
            The lower endpoint.
        high
            The upper endpoint.
        level
            The probability of the interval, in (0, 1).
        method
            "equal-tailed", or "max-entropy", which also permits an endpoint at 0 or 1.

        Returns
        -------
        Beta
            The distribution that satisfies these constraints.

        Raises
        ------
        ValueError
            If no Beta distribution satisfies them.

        Examples
        --------
        >>> Beta.from_interval(0.1, 0.4, 0.9)
        Beta(4.7751..., 15.5555...)
        """
        return Beta(*elicitation.solve_interval(low, high, level, method))

    @classmethod
    def fit(cls, proportions: ArrayLike) -> "Beta[float]":
        """Fit exactly observed rates by maximum likelihood. For counts, use `fit_prior`.

        Parameters
        ----------
        proportions
            A one-dimensional sample of rates in (0, 1).

        Returns
        -------
        Beta
            The maximum likelihood estimate.

        Raises
        ------
        ValueError
            If a value is outside (0, 1), or there are fewer than two distinct values.

        Examples
        --------
        >>> Beta.fit([0.2, 0.25, 0.4])
        Beta(8.3013..., 20.9572...)
        """
        return Beta(*mle.fit_proportions(proportions))

    @overload
    def kl(self, other: RateDistribution[float]) -> ValueT: ...
    @overload
    def kl(self, other: RateDistribution[FloatArray]) -> FloatArray: ...
    def kl(self, other: RateDistribution) -> Values:
        """Compute the Kullback-Leibler divergence.

        Parameters
        ----------
        other
            A `Beta` or a `Mixture`.

        Returns
        -------
        float or ndarray
            KL(self || other), in nats.

        Raises
        ------
        ValueError
            If `other` is not a `Beta` or a `Mixture`.

        Examples
        --------
        >>> Beta(2, 3).kl(Beta(1, 1))
        0.2349...
        """
        if self._labels:
            align_labels(distribution=self, other=other)
        if not isinstance(other, Beta):
            from betabayes.distributions.mixture import Mixture

            return Mixture([self]).kl(other)
        return ufuncs.compute_kl_divergence(*self._parameters, *other._parameters)

    @overload
    def robust(self, doubt: Scalar = 0.1, *, vague: "Beta[float] | None" = None) -> "Mixture[ValueT]": ...
    @overload
    def robust(self, doubt: ArrayLike = 0.1, *, vague: "Beta | None" = None) -> "Mixture[FloatArray]": ...
    @require_alignment
    def robust(self, doubt: ArrayLike = 0.1, *, vague: "Beta | None" = None) -> "Mixture":
        """Mix in a vague component, which dominates the posterior if the data conflict with this prior.

        Parameters
        ----------
        doubt
            The mixture weight of the vague component.
        vague
            The vague component. Default: Beta(1, 1).

        Returns
        -------
        Mixture
            This distribution, followed by `vague`.

        Raises
        ------
        ValueError
            If `doubt` is outside (0, 1).

        Examples
        --------
        >>> Beta(30, 970).robust(0.1)
        Mixture([Beta(30, 970), Beta(1, 1)], weights=[0.9, 0.1])
        """
        from betabayes.distributions.mixture import Mixture

        return Mixture([self]).robust(doubt, vague=vague)

    def to_scipy(self) -> Any:
        """Convert to SciPy's distribution type.

        Returns
        -------
        scipy.stats.rv_continuous_frozen
            `scipy.stats.beta(alpha, beta)`.

        Examples
        --------
        >>> Beta(6, 2).to_scipy().args
        (6.0, 2.0)
        """
        from scipy import stats

        return stats.beta(self.alpha, self.beta)

    def __reduce__(self) -> tuple[Any, ...]:
        """Support pickling and copying.

        Returns
        -------
        tuple
            A function that rebuilds the object, and its arguments.
        """
        return _restore, (self._a, self._b, self._shape)


def _restore(alpha: Values, beta: Values, shape: tuple[int, ...]) -> Beta:
    # Return an unpickled `Beta`. Saved pickles depend on this function's module, name and parameters.
    return Beta(np.broadcast_to(alpha, shape), np.broadcast_to(beta, shape))


@overload
def log_beta(alpha: Scalar, beta: Scalar) -> float: ...
@overload
def log_beta(alpha: ArrayLike, beta: ArrayLike) -> FloatArray: ...
def log_beta(alpha: ArrayLike, beta: ArrayLike) -> Values:
    """Compute the logarithm of the beta function, which normalizes the Beta density.

    Parameters
    ----------
    alpha, beta
        The shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float or ndarray
        log B(alpha, beta).

    Raises
    ------
    ValueError
        If a parameter is out of range, or the two do not broadcast.

    Examples
    --------
    >>> log_beta(6, 2)
    -3.7376...
    """
    return ufuncs.compute_log_beta(*Beta(alpha, beta)._parameters)
