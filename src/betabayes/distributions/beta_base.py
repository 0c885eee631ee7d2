# mypy: disable-error-code="overload-overlap"
"""The parameters and numerical methods of `Beta`, which do not depend on `Mixture`."""

from collections.abc import Callable
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.core.alignment import align_labels, require_alignment
from betabayes.core.shapes import add_integer_counts, as_shapes
from betabayes.core.validation import (
    FloatArray,
    Seed,
    Values,
    as_float,
    as_integer,
    as_level,
    as_scalar_level,
    format_array,
    get_broadcast_shape,
    is_in_range,
)
from betabayes.distributions import beta_regions
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta_binomial import BetaBinomial, BetaNegativeBinomial, draw_rates
from betabayes.distributions.expectation import compute_expectations, compute_raw_moment
from betabayes.distributions.generic_types import AnySelfT, ArraySelfT, Region, Scalar, ValueT
from betabayes.kernels import predictive_ufuncs, ufuncs
from betabayes.kernels.backends.devices import get_array_module

_STATISTIC_KERNELS = {
    "mean": ufuncs.compute_mean,
    "variance": ufuncs.compute_variance,
    "standard_deviation": ufuncs.compute_standard_deviation,
    "skewness": ufuncs.compute_skewness,
    "kurtosis": ufuncs.compute_excess_kurtosis,
}


class BetaBase(RateDistribution[ValueT, ArraySelfT, AnySelfT]):
    """The interface through which `Mixture` uses its components. Every instance is a `Beta`."""

    __slots__ = ("_a", "_b", "_bounds", "_parameters", "_shape")

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        a, b, shape, _ = self._a, self._b, self._shape, self._bounds = as_shapes(alpha, beta)
        self._labels = align_labels(alpha=alpha, beta=beta) if shape else ()
        if shape and getattr(a, "shape", ()) != shape and get_broadcast_shape(alpha=a, beta=b) != shape:
            a = self.alpha
        self._parameters = a, b  # the smallest arrays that broadcast together to `shape`

    @property
    def alpha(self) -> ValueT:
        """The first shape parameter: the pseudo-count of successes."""
        return self._broadcast_parameter(self._a) if self._shape else self._a

    @property
    def beta(self) -> ValueT:
        """The second shape parameter: the pseudo-count of failures."""
        return self._broadcast_parameter(self._b) if self._shape else self._b

    @property
    def weight(self) -> ValueT:
        """The concentration alpha + beta: the effective number of trials."""
        a, b = self._parameters
        return a + b

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one distribution. For the shape of the density, see `describe_shape`."""
        return self._shape

    @overload
    def predictive(self, *, trials: Scalar, successes: None = None) -> BetaBinomial[ValueT]: ...
    @overload
    def predictive(self, *, trials: ArrayLike, successes: None = None) -> BetaBinomial[FloatArray]: ...
    @overload
    def predictive(self, *, trials: None = None, successes: Scalar) -> BetaNegativeBinomial[ValueT]: ...
    @overload
    def predictive(
        self, *, trials: None = None, successes: ArrayLike
    ) -> BetaNegativeBinomial[FloatArray]: ...
    @require_alignment
    def predictive(self, *, trials: ArrayLike | None = None, successes: ArrayLike | None = None) -> Any:
        """Return the predictive distribution of a future count.

        Parameters
        ----------
        trials
            Predict the number of successes in this many trials.
        successes
            Predict the number of failures before this many successes.

        Returns
        -------
        BetaBinomial or BetaNegativeBinomial
            The first for `trials`, and the second for `successes`.

        Raises
        ------
        ValueError
            Unless exactly one of `trials` and `successes` is given, as an integer.

        Examples
        --------
        >>> Beta(20, 980).predictive(trials=1000).interval()
        (9.0, 34.0)
        """
        if (trials is None) == (successes is None):
            raise ValueError(
                "give either trials, to predict the successes among them, or successes, to predict the "
                "failures before them"
            )
        family: Any = BetaNegativeBinomial if trials is None else BetaBinomial
        return family(successes if trials is None else trials, self.alpha, self.beta)

    def mode(self) -> ValueT:
        """Compute the mode.

        Returns
        -------
        float or ndarray
            The rate of highest density; NaN for a flat or U-shaped density.

        Examples
        --------
        >>> Beta(2, 3).mode()
        0.3333...
        """
        return ufuncs.compute_mode(*self._parameters)

    def entropy(self) -> ValueT:
        """Compute the differential entropy.

        Returns
        -------
        float or ndarray
            The entropy in nats, which equals -KL(self || Beta(1, 1)).

        Examples
        --------
        >>> Beta(2, 3).entropy()
        -0.2349...
        """
        return 0.0 - ufuncs.compute_kl_divergence(*self._parameters, 1.0, 1.0)

    def support(self) -> tuple[ValueT, ValueT]:
        """Return the endpoints of the support, as SciPy's `support` does.

        Returns
        -------
        low, high : float or ndarray
            0 and 1, in the shape of the distribution.

        Examples
        --------
        >>> Beta(2, 3).support()
        (0.0, 1.0)
        """
        alpha: Values = self.alpha
        return 0.0 * alpha, 0.0 * alpha + 1.0

    @overload
    def moment(self, order: Scalar) -> ValueT: ...
    @overload
    def moment(self, order: ArrayLike) -> FloatArray: ...
    @require_alignment
    def moment(self, order: ArrayLike) -> Values:
        """Compute a raw (non-central) moment, as SciPy's `moment` does.

        Parameters
        ----------
        order
            An integer from 0 to 1e15, or an array of them.

        Returns
        -------
        float or ndarray
            E[rate ** order].

        Raises
        ------
        ValueError
            If `order` is negative or not an integer.

        Examples
        --------
        >>> Beta(1, 1).moment(2)
        0.3333...
        """
        orders = as_integer("order", order, 0)
        get_broadcast_shape(distribution=self.alpha, order=orders)
        return compute_raw_moment(*self._parameters, orders)

    @overload
    def expect(
        self,
        func: Callable[[float], Any] | None = None,
        lb: Scalar | None = None,
        ub: Scalar | None = None,
        conditional: bool = False,
        **kwds: Any,
    ) -> ValueT: ...
    @overload
    def expect(
        self,
        func: Callable[[float], Any] | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        conditional: bool = False,
        **kwds: Any,
    ) -> FloatArray: ...
    def expect(
        self, func: Any = None, lb: Any = None, ub: Any = None, conditional: bool = False, **kwds: Any
    ) -> Values:
        """Compute the expected value of a function by quadrature, as SciPy's `expect` does.

        A `RuntimeWarning` is issued if the estimated relative error exceeds 1e-6.

        Parameters
        ----------
        func
            A function of one float in (0, 1). Default: the identity.
        lb
            The lower bound of integration. Default: 0.
        ub
            The upper bound of integration. Default: 1.
        conditional
            If True, divide by the probability of the interval from `lb` to `ub`.
        **kwds
            `epsabs`, `epsrel`, `limit`, `points` or `complex_func`, as in `scipy.integrate.quad`.

        Returns
        -------
        float or ndarray
            The integral of func(x) * pdf(x) from `lb` to `ub`.

        Raises
        ------
        ValueError
            If `func` is not callable, the bounds do not broadcast, or an option is unknown.

        Examples
        --------
        >>> Beta(2, 3).expect(lambda rate: 100 * rate, lb=0.6, conditional=True)
        70.8571...
        """
        align_labels(distribution=self, lb=lb, ub=ub)
        low, high = as_float("lb", 0.0 if lb is None else lb), as_float("ub", 1.0 if ub is None else ub)
        get_broadcast_shape(distribution=self.alpha, lb=low, ub=high)
        return compute_expectations(func, *self._parameters, low, high, conditional, kwds)

    @overload
    def describe_shape(self: "BetaBase[float]") -> str: ...
    @overload
    def describe_shape(self) -> NDArray[np.str_]: ...
    def describe_shape(self) -> Any:
        """Classify the shape of the density.

        Returns
        -------
        str or ndarray
            "flat", "U", "J" (highest at one endpoint), "straight" or "bell".

        Examples
        --------
        >>> Beta(1, 41).describe_shape()
        'J'
        """
        return beta_regions.describe_shape(self.alpha, self.beta)

    @overload
    def hdi(self, level: Scalar = 0.95) -> tuple[ValueT, ValueT]: ...
    @overload
    def hdi(self, level: ArrayLike) -> tuple[FloatArray, FloatArray]: ...
    @require_alignment
    def hdi(self, level: ArrayLike = 0.95) -> tuple[Values, Values]:
        """Compute the highest-density interval, which is the shortest with probability `level`.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        low, high : float or ndarray
            The endpoints. A flat density gives the central interval.

        Raises
        ------
        ValueError
            If `level` is outside (0, 1), or the density is U-shaped, which needs `hdr`.

        Examples
        --------
        >>> Beta(22, 4).hdi()
        (0.7093..., 0.9666...)
        """
        return beta_regions.compute_hdi(self.alpha, self.beta, as_level(level))

    @overload
    def hdr(self: "BetaBase[float]", level: float = 0.95) -> Region: ...
    @overload
    def hdr(self, level: float = 0.95) -> list[Any]: ...
    def hdr(self, level: float = 0.95) -> list[Any]:
        """Compute the highest-density region.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        list
            One (low, high) interval, or two for a U-shaped density. An array gives nested lists.

        Raises
        ------
        ValueError
            If `level` is not one number in (0, 1).

        Examples
        --------
        >>> Beta(0.5, 0.5).hdr(0.5)
        [(0.0, 0.1464...), (0.8535..., 1.0)]
        """
        mass = as_scalar_level(level)
        if self._shape:
            return [self._get_item(index).hdr(mass) for index in range(len(self))]
        return beta_regions.compute_hdr(self._a, self._b, mass)

    def _broadcast_parameter(self, values: Values) -> Values:
        if type(values) is np.ndarray and values.shape == self._shape:
            return values.view()
        array_module = get_array_module(self._a, self._b)
        return array_module.broadcast_to(array_module.asarray(values), self._shape)

    def _has_shapes_in(self, low: float, high: float) -> bool:
        """Return whether every alpha and beta is in [low, high], without a scan if the bounds imply it."""
        if low <= self._bounds[0] and self._bounds[1] <= high:
            return True
        return is_in_range(self._a, low, high) and is_in_range(self._b, low, high)

    def _update(self, successes: Any, trials: Any, failures: Any) -> Self:
        if type(successes) is np.ndarray and not self._labels:
            prior = self._a, self._b, self._shape, self._bounds
            if shapes := add_integer_counts(prior, successes, trials, failures):
                posterior = object.__new__(type(self))
                posterior._a, posterior._b, posterior._shape, posterior._bounds = shapes
                posterior._parameters, posterior._labels = shapes[:2], ()
                return posterior
        return super()._update(successes, trials, failures)

    def _add_counts(self, successes: Values, failures: Values) -> Self:
        return type(self)(self.alpha + successes, self.beta + failures)

    def _get_item(self, index: Any) -> Self:
        return type(self)(
            self._broadcast_parameter(self._a)[index], self._broadcast_parameter(self._b)[index]
        )

    def _compute_log_evidence(self, successes: Values, failures: Values) -> Values:
        return predictive_ufuncs.compute_beta_binomial_logpmf(*self._parameters, successes, failures)

    def _compute_statistic(self, name: str) -> Values:
        return _STATISTIC_KERNELS[name](*self._parameters)

    def _compute_density(self, x: Values, log: float) -> Values:
        return ufuncs.compute_pdf(*self._parameters, x, log)

    def _compute_tail(self, x: Values, upper: float, log: float) -> Values:
        return ufuncs.compute_cdf(*self._parameters, x, upper, log)

    def _compute_quantile(self, p: Values, upper: float, log: float) -> Values:
        return ufuncs.compute_ppf(*self._parameters, p, upper, log)

    def _compute_interval_probability(self, low: Values, high: Values) -> Values:
        return ufuncs.compute_interval_probability(*self._parameters, low, high)

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        return draw_rates(self._a, self._b, size + self._shape, rng)

    def __eq__(self, other: object) -> bool:
        """Compare by value.

        Returns
        -------
        bool
            True if the array shapes and all parameters are equal.
        """
        if not isinstance(other, BetaBase):
            return NotImplemented
        own: BetaBase = self
        return np.array_equal(own.alpha, other.alpha) and np.array_equal(own.beta, other.beta)

    def __hash__(self) -> int:
        """Hash by value.

        Returns
        -------
        int
            The same value for equal distributions.
        """
        return hash((self._shape, np.asarray(self.alpha).tobytes(), np.asarray(self.beta).tobytes()))

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The parameters, with long arrays abbreviated.
        """
        return f"Beta({format_array(self.alpha)}, {format_array(self.beta)})"
