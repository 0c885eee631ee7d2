"""The beta-binomial and beta negative binomial distributions, which predict future counts."""

from typing import Any, Self, final, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels
from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.root_finding import select_backend
from betabayes.core.shapes import as_shape
from betabayes.core.validation import (
    MAX_SHAPE,
    MIN_SHAPE,
    FloatArray,
    Seed,
    Values,
    as_generator,
    as_integer,
    check_condition,
    draw_random_key,
    format_array,
    get_broadcast_shape,
)
from betabayes.distributions.discrete_base import MAX_WAITING_TIME, PredictiveDistribution
from betabayes.distributions.generic_types import Scalar, ValueT
from betabayes.distributions.mixture_moments import Moments
from betabayes.kernels import predictive_ufuncs, ufuncs
from betabayes.kernels.comparison import contrast_cdf

_MAX_POISSON_MEAN = 1e18
_MIN_KERNEL_DRAWS = 500  # for fewer draws, NumPy's binomial sampler is faster


def draw_rates(a: Values, b: Values, shape: tuple[int, ...], rng: Seed) -> Values:
    """Draw from Beta(`a`, `b`).

    Returns
    -------
    float or ndarray
        An array of shape `shape`, or a float if `shape` is ().
    """
    key = draw_random_key(rng)
    return (
        ufuncs.draw_samples.evaluate_arrays((a, b, key), shape)
        if shape
        else ufuncs.draw_samples(0.0, a, b, key)
    )


def _draw_binomial(trials: Values, rates: Values, generator: "np.random.Generator") -> Values:
    if np.size(rates) < _MIN_KERNEL_DRAWS:
        return generator.binomial(np.asarray(trials, np.int64), rates)
    counts = predictive_ufuncs.draw_binomial(trials, rates, draw_random_key(generator))
    if (indices := np.flatnonzero(np.isnan(counts))).size:
        remaining_trials = np.broadcast_to(trials, rates.shape).flat[indices] if np.ndim(trials) else trials
        counts.put(indices, generator.binomial(np.asarray(remaining_trials, np.int64), rates.take(indices)))
    return counts.astype(np.int64)


def _compute_count_cdf(a: Values, b: Values, c: Values, d: Values) -> Values:
    # Return P(fewer than c successes in c + d - 1 trials) under Beta(a, b), by a sum or by quadrature.
    probability = np.asarray(predictive_ufuncs.compute_beta_binomial_cdf(a, b, c, d))
    if np.any(needs_quadrature := np.isnan(probability)):
        with select_backend(probability.shape):
            probability[needs_quadrature] = _integrate_prob_below(
                *(np.broadcast_to(values, probability.shape)[needs_quadrature] for values in (a, b, c, d))
            )
    return unwrap_scalar(probability)


def _integrate_prob_below(a: Values, b: Values, c: Values, d: Values) -> Values:
    # Return P(Beta(a, b) < Beta(c, d)). Beta(c, d) is the c-th order statistic of c + d - 1 uniforms.
    probability, is_concentrated = np.empty(a.shape), np.minimum(a, b) > contrast_cdf.MAX_COMPARISON_SHAPE
    max_shape = np.where(is_concentrated, 0.0, np.max([a, b, c, d], 0))
    message = f"the tail integral needs alpha, beta and counts of at most {MAX_WAITING_TIME:g}, not {{}}"
    check_condition(max_shape.max() <= MAX_WAITING_TIME, message.format, max_shape.max())
    probability[~is_concentrated] = ufuncs.compute_contrast_cdf(
        *(values[~is_concentrated] for values in (c, d, a, b)), 0.0, 0.0
    )
    # Treat a Beta too concentrated for quadrature as a point mass, and add its variance to the other Beta.
    a, b, c, d = (values[is_concentrated] for values in (a, b, c, d))
    scale, is_mean_below_half = 1 / (1 + (1 / a + 1 / b) / (1 / c + 1 / d)), a < b
    shapes = scale * np.where(is_mean_below_half, c, d), scale * np.where(is_mean_below_half, d, c)
    probability[is_concentrated] = ufuncs.compute_cdf(
        *shapes, np.minimum(a, b) / (a + b), 1.0 * is_mean_below_half, 0.0
    )
    return probability


class _BetaCompound(PredictiveDistribution[ValueT]):
    """A count distribution with one integer parameter, whose rate is Beta(alpha, beta)."""

    def __init__(self, n: Values, alpha: ArrayLike, beta: ArrayLike, count_name: str) -> None:
        a, b = as_shape("alpha", alpha), as_shape("beta", beta)
        shape = get_broadcast_shape(**{count_name: n}, alpha=alpha, beta=beta)
        self._n: Values = np.broadcast_to(np.array(n), shape) if shape else n
        self._a, self._b = a, b

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self._n, "shape", ())

    @property
    def alpha(self) -> ValueT:
        """The first shape parameter of the rate's distribution."""
        return unwrap_scalar(np.broadcast_to(self._a, self.shape))

    @property
    def beta(self) -> ValueT:
        """The second shape parameter of the rate's distribution."""
        return unwrap_scalar(np.broadcast_to(self._b, self.shape))

    def _take_elements(self, shape: tuple[int, ...], indices: Any) -> Self:
        elements = object.__new__(type(self))
        elements._n, elements._a, elements._b = (
            broadcast_and_flatten(values, shape)[indices] for values in (self._n, self._a, self._b)
        )
        return elements

    def _get_parameters(self) -> tuple[Values, Values, Values]:
        return self._n, self.alpha, self.beta

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, self._get_parameters(), other._get_parameters()))

    def __hash__(self) -> int:
        return hash(tuple(np.asarray(values).tobytes() for values in self._get_parameters()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(format_array, self._get_parameters()))})"


@final
class BetaBinomial(_BetaCompound[ValueT]):
    """The number of successes in `trials` trials, at a rate that is Beta(alpha, beta).

    Parameters
    ----------
    trials
        An integer from 0 to 1e15.
    alpha, beta
        The shape parameters of the rate's distribution.

    Attributes
    ----------
    trials, alpha, beta
        The parameters, broadcast to `shape`.
    shape
        The array shape; () for one distribution.

    Raises
    ------
    ValueError
        If a parameter is out of range, or the parameters do not broadcast.

    Examples
    --------
    >>> BetaBinomial(1000, 20, 980).interval()
    (9.0, 34.0)
    """

    @overload
    def __init__(self: "BetaBinomial[float]", trials: Scalar, alpha: Scalar, beta: Scalar) -> None: ...
    @overload
    def __init__(
        self: "BetaBinomial[FloatArray]", trials: ArrayLike, alpha: ArrayLike, beta: ArrayLike
    ) -> None: ...
    def __init__(self, trials: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        super().__init__(as_integer("trials", trials, minimum=0), alpha, beta, "trials")
        if self.shape:
            self._labels = align_labels(trials=trials, alpha=alpha, beta=beta)

    @property
    def trials(self) -> ValueT:
        """The number of future trials."""
        return self._n

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        generator = as_generator(rng)
        rates = draw_rates(self._a, self._b, size + self.shape, generator)
        return _draw_binomial(self._n, rates, generator)

    def _get_max_count(self) -> Values:
        return self._n

    def _compute_logpmf(self, k: Values) -> Values:
        return predictive_ufuncs.compute_beta_binomial_logpmf(self._a, self._b, k, self._n - k)

    def _compute_tail(self, k: Values, upper: bool) -> Values:
        a, b, c, d = self._a, self._b, k + 1.0, unwrap_scalar(np.maximum(self._n - k, 1.0))
        return _compute_count_cdf(b, a, d, c) if upper else _compute_count_cdf(a, b, c, d)

    def _compute_moments(self) -> Moments:
        n, a, b = np.asarray(self._n), np.asarray(self._a), np.asarray(self._b)
        concentration = a + b
        trial_variance = (a / concentration) * (b / concentration)
        variance = n * trial_variance * ((concentration + n) / (concentration + 1))
        skewness = (
            ((b - a) / concentration) * ((concentration + 2 * n) / (concentration + 2)) / np.sqrt(variance)
        )
        # The fourth cumulant over the variance is 1 - 6 trial_variance for one trial, plus terms in n - 1.
        higher_order_terms = (n - 1) / (concentration + 2) * ((concentration + n + 1) / (concentration + 3))
        cumulant_ratio = (
            1
            - 6 * trial_variance
            + 6 * higher_order_terms * (1 - trial_variance * (5 + 1 / (concentration + 1)))
        )
        return Moments(n * (a / concentration), variance, skewness, cumulant_ratio / variance)

    def _estimate_quantile(self, p: Values, upper: bool) -> Values:
        n, a, b = self._n, self._a, self._b
        scale = np.maximum(n - 1, 1) / (n + a + b)  # the Beta with the mean and variance of count / n
        shapes = (np.maximum(shape * scale, MIN_SHAPE) for shape in (a, b))
        return n * ufuncs.compute_ppf(*shapes, p, float(upper), 0.0) + 0.5


@final
class BetaNegativeBinomial(_BetaCompound[ValueT]):
    """The number of failures before `successes` successes, at a rate that is Beta(alpha, beta).

    Parameters
    ----------
    successes
        An integer from 1 to 1e15. With 1, this is the beta-geometric distribution.
    alpha, beta
        The shape parameters of the rate's distribution.

    Attributes
    ----------
    successes, alpha, beta
        The parameters, broadcast to `shape`.
    shape
        The array shape; () for one distribution.

    Raises
    ------
    ValueError
        If a parameter is out of range, or the parameters do not broadcast.

    Examples
    --------
    >>> BetaNegativeBinomial(1, 20, 980).median()
    34.0
    """

    @overload
    def __init__(
        self: "BetaNegativeBinomial[float]", successes: Scalar, alpha: Scalar, beta: Scalar
    ) -> None: ...
    @overload
    def __init__(
        self: "BetaNegativeBinomial[FloatArray]", successes: ArrayLike, alpha: ArrayLike, beta: ArrayLike
    ) -> None: ...
    def __init__(self, successes: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        super().__init__(as_integer("successes", successes, minimum=1), alpha, beta, "successes")
        if self.shape:
            self._labels = align_labels(successes=successes, alpha=alpha, beta=beta)

    @property
    def successes(self) -> ValueT:
        """The number of successes that ends the waiting time."""
        return self._n

    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        # Return counts as floats, because a waiting time can overflow int64.
        generator = as_generator(rng)
        rates = draw_rates(self._a, self._b, size + self.shape, generator)
        with np.errstate(all="ignore"):
            means = np.divide(1 - rates, rates) * generator.standard_gamma(self._n, np.shape(rates))
        counts = generator.poisson(np.minimum(means, _MAX_POISSON_MEAN))
        return unwrap_scalar(np.where(means < _MAX_POISSON_MEAN, counts, means))

    def _get_max_count(self) -> Values:
        return MAX_SHAPE

    def _compute_logpmf(self, k: Values) -> Values:
        # A fraction n / (n + k) of the orderings of n successes and k failures end in a success.
        return unwrap_scalar(
            predictive_ufuncs.compute_beta_binomial_logpmf(self._a, self._b, self._n, k)
            - np.log1p(k / self._n)
        )

    def _compute_tail(self, k: Values, upper: bool) -> Values:
        a, b, c, d = self._a, self._b, self._n, k + 1.0
        return _compute_count_cdf(a, b, c, d) if upper else _compute_count_cdf(b, a, d, c)

    def _compute_moments(self) -> Moments:
        r, a, b = np.asarray(self._n), np.asarray(self._a), np.asarray(self._b)
        c = a - 1
        mean = r * (b / c)
        variance = mean * ((r + c) / c) * ((b + c) / (a - 2))
        skewness = ((2 * r + c) / c) * ((2 * b + c) / (a - 3)) / np.sqrt(variance)
        higher_order_terms = (
            c * (a / (a - 3)) + 6 * r * ((r + c) / (a - 3)) + 6 * b * ((b + c) / (a - 3))
        ) / (a - 4)
        kurtosis = higher_order_terms / variance + 6 * ((5 * a - 11) / (a - 3)) / (a - 4)
        return Moments(
            np.where(a > 1, mean, np.inf),
            np.where(a > 2, variance, np.inf),
            np.where(a > 3, skewness, np.nan),
            np.where(a > 4, kurtosis, np.nan),
        )

    def _estimate_quantile(self, p: Values, upper: bool) -> Values:
        r, a, b = self._n, self._a, self._b
        scale = r / (r + a)  # widens the Beta by the sampling variance of the waiting time
        shapes = (np.maximum(shape * scale, MIN_SHAPE) for shape in (a, b))
        return r / ufuncs.compute_ppf(*shapes, p, float(not upper), 0.0) - r
