# mypy: disable-error-code="overload-overlap"
"""Weighted mixtures of Beta distributions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, final, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels, append_axis, attach_labels, merge_labels, require_alignment
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.root_finding import select_backend
from betabayes.core.validation import (
    FloatArray,
    Seed,
    Values,
    as_float,
    as_generator,
    as_level,
    as_real,
    as_scalar_level,
    check_condition,
    format_array,
    get_broadcast_shape,
    remove_broadcasting,
)
from betabayes.distributions import mixture_regions
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.discrete_base import PredictiveMixture
from betabayes.distributions.generic_types import Region, Scalar, ValueT
from betabayes.distributions.mixture_moments import (
    Moments,
    choose_components,
    combine_moments,
    compute_log_weighted_sum,
    normalize_log_weights,
)
from betabayes.distributions.mixture_quantiles import refine_quantiles
from betabayes.distributions.mixture_regions import MixtureDensity
from betabayes.kernels.ufuncs import compute_pdf

_MAX_LOOPED_COMPONENTS = 8
_MIN_LOG_WEIGHT = -30.0  # smaller weights need logarithms, since a density may overflow


@final
class Mixture(RateDistribution[ValueT, "Mixture[FloatArray]", "Mixture[Any]"]):
    """An immutable weighted mixture of Beta distributions, or an array of such mixtures.

    Parameters
    ----------
    components
        A list of `Beta` objects, or one array-valued `Beta` whose last axis indexes the components.
    weights
        The components' probabilities along the last axis, which are normalized to sum to 1. Default: equal.

    Attributes
    ----------
    components
        One array-valued `Beta` whose last axis indexes the components.
    weights, log_weights
        The components' probabilities, and their logarithms.
    weight
        The effective number of trials.
    shape
        The array shape; () for one mixture.

    Raises
    ------
    ValueError
        If there is no component, or the weights are negative, all 0 or of the wrong length.

    Examples
    --------
    >>> Mixture([Beta(50, 50), Beta(1, 1)], weights=[0.8, 0.2]).update(successes=20, trials=22).weights
    array([0.01727..., 0.9827...])
    """

    __slots__ = ("_components", "_log_weights")

    @overload
    def __init__(
        self, components: Sequence[BetaBase[ValueT]], weights: Sequence[Scalar] | None = None
    ) -> None: ...
    @overload
    def __init__(
        self: "Mixture[Any]", components: BetaBase | Iterable[BetaBase], weights: ArrayLike | None = None
    ) -> None: ...
    def __init__(self, components: Any, weights: Any = None) -> None:
        stacked = _stack_components(components)
        labels = align_labels(components=stacked, weights=weights)
        values = np.ones(stacked.shape[-1]) if weights is None else as_float("weights", weights)
        if np.shape(values)[-1:] != stacked.shape[-1:]:
            raise ValueError(
                f"weights must have one value for each of the {stacked.shape[-1]} components, "
                f"not the shape {np.shape(values)}"
            )
        check_condition((values >= 0) & (values < np.inf), "weights must be 0 or more, not {}".format, values)
        check_condition(values.max(-1) > 0, "weights must not all be 0".format)
        with np.errstate(divide="ignore"):
            self._set_parameters(stacked, normalize_log_weights(np.log(values)))
        self._labels = labels[:-1]

    def _set_parameters(self, components: BetaBase, log_weights: Values) -> None:
        """Store weights as logarithms, so that one that underflows can recover with more data."""
        shape = get_broadcast_shape(components=components.alpha, weights=log_weights)
        if shape != components.shape:
            components = type(components)(np.broadcast_to(components.alpha, shape), components.beta)
        self._components, self._log_weights = components, np.broadcast_to(log_weights, shape)
        self._labels = ()

    @classmethod
    def _from_log_weights(cls, components: BetaBase, log_weights: Values) -> "Mixture":
        mixture = object.__new__(cls)
        mixture._set_parameters(components, log_weights)
        return mixture

    @property
    def components(self) -> BetaBase[FloatArray]:
        """One array-valued `Beta` whose last axis indexes the components."""
        return self._components

    @property
    def weights(self) -> FloatArray:
        """The probability of each component, in the shape of `components`."""
        return np.exp(self._log_weights)

    @property
    def log_weights(self) -> FloatArray:
        """The logarithms of the weights, finite where a weight underflows."""
        return self._log_weights

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one mixture."""
        return self._components.shape[:-1]

    @property
    def weight(self) -> ValueT:
        """The effective number of trials: alpha + beta of the Beta with the same mean and variance."""
        a, b = self._components.alpha, self._components.beta
        total = a + b  # alpha + beta = E[x (1 - x)] / variance, which needs no subtraction
        return unwrap_scalar((self.weights * (a / total) * (b / (total + 1))).sum(-1) / self.var())

    @overload
    def predictive(
        self, *, trials: Scalar | None = None, successes: Scalar | None = None
    ) -> PredictiveMixture[ValueT]: ...
    @overload
    def predictive(
        self, *, trials: ArrayLike | None = None, successes: ArrayLike | None = None
    ) -> PredictiveMixture[FloatArray]: ...
    @require_alignment
    def predictive(
        self, *, trials: ArrayLike | None = None, successes: ArrayLike | None = None
    ) -> PredictiveMixture:
        """Return the predictive distribution of a future count.

        Parameters
        ----------
        trials
            Predict the number of successes in this many trials.
        successes
            Predict the number of failures before this many successes.

        Returns
        -------
        PredictiveMixture
            The mixture of the components' predictive distributions.

        Raises
        ------
        ValueError
            Unless exactly one of `trials` and `successes` is given, as an integer.

        Examples
        --------
        >>> Beta(20, 980).robust().predictive(trials=1000).median()
        20.0
        """
        arguments = {"trials": trials, "successes": successes}
        counts: dict[str, Any] = {
            name: np.expand_dims(as_real(name, n), -1) for name, n in arguments.items() if n is not None
        }
        return PredictiveMixture(self._components.predictive(**counts), self._log_weights)

    @overload
    def robust(self, doubt: Scalar = 0.1, *, vague: BetaBase[float] | None = None) -> "Mixture[ValueT]": ...
    @overload
    def robust(self, doubt: ArrayLike = 0.1, *, vague: BetaBase | None = None) -> "Mixture[FloatArray]": ...
    @require_alignment
    def robust(self, doubt: ArrayLike = 0.1, *, vague: BetaBase | None = None) -> "Mixture":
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
            This mixture's components, followed by `vague`.

        Raises
        ------
        ValueError
            If `doubt` is outside (0, 1).

        Examples
        --------
        >>> Mixture([Beta(20, 80), Beta(3, 2)]).robust(0.2).weights
        array([0.4, 0.4, 0.2])
        """
        vague_weight = np.expand_dims(as_level(doubt, "doubt"), -1)
        get_broadcast_shape(distribution=self._log_weights[..., 0], doubt=vague_weight[..., 0])
        scaled = self._log_weights + np.log1p(-vague_weight)
        log_weights = np.concatenate(
            [scaled, np.broadcast_to(np.log(vague_weight), (*scaled.shape[:-1], 1))], -1
        )
        components = [self._components[..., index] for index in range(self._components.shape[-1])]
        components.append(type(self._components)(1, 1) if vague is None else vague)
        return Mixture._from_log_weights(_stack_components(components), log_weights)

    def mode(self) -> ValueT:
        """Compute the mode.

        Returns
        -------
        float or ndarray
            The rate of highest density; NaN if it is not unique.

        Examples
        --------
        >>> Beta(20, 80).robust().mode()
        0.1938...
        """
        return unwrap_scalar(self._map_elements(mixture_regions.find_mode))

    def entropy(self) -> ValueT:
        """Compute the differential entropy.

        Returns
        -------
        float or ndarray
            The entropy in nats, which equals -KL(self || Beta(1, 1)).

        Examples
        --------
        >>> Beta(20, 80).robust().entropy()
        -1.4073...
        """
        divergence: Values = self.kl(type(self._components)(1, 1))
        return 0.0 - divergence

    @overload
    def kl(self, other: RateDistribution[float]) -> ValueT: ...
    @overload
    def kl(self, other: RateDistribution[FloatArray]) -> FloatArray: ...
    @require_alignment
    def kl(self, other: RateDistribution) -> Values:
        """Compute the Kullback-Leibler divergence by quadrature.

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
        >>> Beta(20, 80).robust().kl(Beta(2, 8))
        0.8110...
        """
        if not isinstance(other, BetaBase | Mixture):
            raise ValueError(f"other must be a Beta or a Mixture, not {other!r}")
        reference = other if isinstance(other, Mixture) else Mixture([other])
        return unwrap_scalar(self._map_elements(mixture_regions.compute_kl_divergence, reference))

    @overload
    def hdr(self: "Mixture[float]", level: float = 0.95) -> Region: ...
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
            Disjoint (low, high) intervals. An array of mixtures gives nested lists.

        Raises
        ------
        ValueError
            If `level` is not one number in (0, 1), or float64 cannot resolve the region.

        Examples
        --------
        >>> Mixture([Beta(20, 80), Beta(80, 20)]).hdr(0.9)
        [(0.1344..., 0.2643...), (0.7356..., 0.8655...)]
        """
        mass = as_scalar_level(level)
        if self.shape:
            return [mixture.hdr(mass) for mixture in self]
        with select_backend(()), np.errstate(all="ignore"):
            return mixture_regions.compute_hdr(MixtureDensity(self._components, self._log_weights), mass)

    def hdi(self, level: float = 0.95) -> tuple[ValueT, ValueT]:
        """Compute the highest-density interval.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        low, high : float or ndarray
            The endpoints.

        Raises
        ------
        ValueError
            If `level` is not one number in (0, 1), or the region is not one interval, which needs `hdr`.

        Examples
        --------
        >>> Beta(20, 80).robust().hdi(0.9)
        (0.1135..., 0.2960...)
        """
        mass = as_scalar_level(level)
        endpoints = self._map_elements(lambda density: mixture_regions.compute_hdi(density, mass))
        return unwrap_scalar(endpoints[..., 0]), unwrap_scalar(endpoints[..., 1])

    def _map_elements(self, function: Callable[..., Any], *others: "Mixture") -> Values:
        # Return `function` of the `MixtureDensity` of each broadcast element of `self` and `others`.
        mixtures = (self, *others)
        shape = get_broadcast_shape(
            **{f"mixture {index}": mixture._log_weights[..., 0] for index, mixture in enumerate(mixtures)}
        )
        arrays = [
            Mixture._from_log_weights(mixture._components, mixture._log_weights + np.zeros((*shape, 1)))
            for mixture in mixtures
        ]
        with select_backend(()), np.errstate(all="ignore"):
            results = np.array(
                [
                    function(
                        *(
                            MixtureDensity(array._components[index], array._log_weights[index])
                            for array in arrays
                        )
                    )
                    for index in np.ndindex(shape)
                ]
            )
        return results.reshape(shape + results.shape[1:])

    def _map_components(self, method: Callable[..., Values], *arguments: Values, **options: Any) -> Values:
        # Return a `BetaBase` method's result for every component, along a new last axis of `arguments`.
        with select_backend(self.shape + sum(map(np.shape, arguments), ())):
            return method(self._components, *(np.expand_dims(values, -1) for values in arguments), **options)

    def _average_components(self, values: Values) -> Values:
        # Return the weighted average. Dividing by the sum of weights makes an average of ones exactly 1.
        weights = self.weights
        return unwrap_scalar((weights * values).sum(-1) / weights.sum(-1))

    def _add_counts(self, successes: Values, failures: Values) -> "Mixture":
        log_evidence = self._map_components(BetaBase._compute_log_evidence, successes, failures)
        components = self._components._add_counts(np.expand_dims(successes, -1), np.expand_dims(failures, -1))
        return Mixture._from_log_weights(components, normalize_log_weights(self._log_weights + log_evidence))

    def _get_item(self, index: Any) -> "Mixture":
        index = (*(index if isinstance(index, tuple) else (index,)), slice(None))
        return Mixture._from_log_weights(self._components[index], self._log_weights[index])

    def _compute_log_evidence(self, successes: Values, failures: Values) -> Values:
        log_evidence = self._map_components(BetaBase._compute_log_evidence, successes, failures)
        return compute_log_weighted_sum(self._log_weights, log_evidence)

    def _compute_statistic(self, name: str) -> Values:
        if name == "mean":
            return self._average_components(self._map_components(BetaBase.mean))
        moments = Moments(*self._map_components(BetaBase.stats, moments="mvsk"))
        return getattr(combine_moments(self.weights, moments), name)

    def _compute_density(self, x: Values, log: float) -> Values:
        log_weights = remove_broadcasting(self._log_weights)
        if (
            not log
            and self._components.shape[-1] <= _MAX_LOOPED_COMPONENTS
            and log_weights.min(initial=0) > _MIN_LOG_WEIGHT
        ):
            # A loop over few components is faster than a reduction along a short last axis.
            alpha, beta, weights = self._components.alpha, self._components.beta, np.exp(log_weights)
            weights = np.broadcast_to(weights, alpha.shape)
            with select_backend(self.shape + np.shape(x)):
                density = weights[..., 0] * compute_pdf(alpha[..., 0], beta[..., 0], x, 0.0)
                for index in range(1, weights.shape[-1]):
                    density += weights[..., index] * compute_pdf(alpha[..., index], beta[..., index], x, 0.0)
            return unwrap_scalar(density)
        log_densities = self._map_components(BetaBase._compute_density, x, log=1.0)
        log_density = compute_log_weighted_sum(self._log_weights, log_densities)
        return log_density if log else unwrap_scalar(np.exp(log_density))

    def _compute_tail(self, x: Values, upper: float, log: float) -> Values:
        tails = self._map_components(BetaBase._compute_tail, x, upper=upper, log=log)
        return compute_log_weighted_sum(self._log_weights, tails) if log else self._average_components(tails)

    def _compute_interval_probability(self, low: Values, high: Values) -> Values:
        return self._average_components(
            self._map_components(BetaBase._compute_interval_probability, low, high)
        )

    def _compute_quantile(self, p: Values, upper: float, log: float) -> Values:
        p = as_float("p", p)
        quantiles = self._map_components(BetaBase._compute_quantile, p, upper=upper, log=log)
        with np.errstate(divide="ignore"):
            log_p = p if log else np.log(p)
        return refine_quantiles(self._components, self._log_weights, quantiles, log_p, upper)

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        generator = as_generator(rng)
        with select_backend(size + self.shape):
            draws = self._components.rvs(size, generator)
            return unwrap_scalar(choose_components(draws, self._log_weights, generator))

    def __eq__(self, other: object) -> bool:
        """Compare by value.

        Returns
        -------
        bool
            True if the array shapes and all parameters are equal.
        """
        if not isinstance(other, Mixture):
            return NotImplemented
        return self._components == other._components and np.array_equal(self._log_weights, other._log_weights)

    def __hash__(self) -> int:
        """Hash by value.

        Returns
        -------
        int
            The same value for equal distributions.
        """
        return hash(self._components)

    def __reduce__(self) -> tuple[Any, ...]:
        """Support pickling and copying.

        Returns
        -------
        tuple
            A function that rebuilds the object, and its arguments.
        """
        return Mixture._from_log_weights, (self._components, self._log_weights)

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The parameters, with long arrays abbreviated.
        """
        components = self._components if self.shape else list(self._components)
        return f"Mixture({components!r}, weights={format_array(self.weights, digits=12)})"


def _stack_components(components: Any) -> BetaBase:
    # The result is one array-valued Beta whose last axis indexes the components.
    if isinstance(components, BetaBase):
        stacked = components if components.shape else type(components)([components.alpha], [components.beta])
        if stacked.shape[-1]:
            return stacked
    items = list(components) if isinstance(components, Iterable) else []
    if not items or not all(isinstance(item, BetaBase) for item in items):
        raise ValueError(f"components must be a list of one Beta or more, not {components!r:.60}")
    shape = get_broadcast_shape(**{f"component {index}": item.alpha for index, item in enumerate(items)})
    alpha = np.stack([np.broadcast_to(item.alpha, shape) for item in items], -1)
    beta = np.stack([np.broadcast_to(item.beta, shape) for item in items], -1)
    labels = append_axis(align_labels(components=items))
    if not isinstance(components, list | tuple):  # a Series of Betas labels the component axis
        labels = merge_labels(labels, align_labels(components=components))
    return attach_labels(type(items[0])(alpha, beta), labels)
