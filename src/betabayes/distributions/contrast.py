# mypy: disable-error-code="overload-overlap"
"""The distribution of the difference between two rates, or of one's relative lift over the other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import AxisLabels, align_labels, require_alignment
from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.root_finding import find_roots, select_backend
from betabayes.core.validation import (
    FloatArray,
    Values,
    as_float,
    as_level,
    as_probability,
    get_broadcast_shape,
)
from betabayes.distributions.arms import Arm, ArmComponents, is_tabulated
from betabayes.distributions.base import as_bounds
from betabayes.distributions.beta import Beta
from betabayes.distributions.generic_types import Scalar, ValueT
from betabayes.kernels import ufuncs
from betabayes.kernels.comparison.contrast_cdf import DIFFERENCE, LOG_RATIO

_MAX_SHIFT = 709.0


@dataclass(frozen=True, eq=False)
class Contrast(Generic[ValueT]):  # noqa: UP046 (the type variables have defaults)
    """The distribution of the difference or relative lift between two independent rates.

    `Comparison.difference` and `Comparison.lift` return it. 0.01 is one percentage point, or a lift of 1%.

    Attributes
    ----------
    control, arm
        The two rates' distributions, each a `Beta` or a `Mixture`.
    relative
        If True, the variable is `arm / control - 1`; otherwise `arm - control`.
    shape
        The array shape; () for one comparison.

    Examples
    --------
    >>> compare({"A": Beta(37, 25), "B": Beta(46, 16)}).lift("B").median()
    0.2432...
    """

    control: Arm
    arm: Arm
    relative: bool
    null_value: ClassVar[float] = 0.0  # the value at equal rates

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one comparison."""
        return np.broadcast_shapes(self.control.shape, self.arm.shape)

    @property
    def _labels(self) -> AxisLabels:
        return align_labels(control=self.control, arm=self.arm)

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
            P(contrast <= x).

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).cdf(0.1)
        0.2916...
        """
        return self._compute_shift_cdf(self.control, self.arm, self._as_shift("x", x))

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
            P(contrast > x), accurate where 1 - cdf(x) rounds to 0.

        Raises
        ------
        ValueError
            If `x` is not real, or does not broadcast with the distribution.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).sf(0)
        0.9590...
        """
        return self._compute_shift_cdf(self.arm, self.control, -self._as_shift("x", x))

    @overload
    def prob(self, *, above: Scalar | None = None, below: Scalar | None = None) -> ValueT: ...
    @overload
    def prob(self, *, above: ArrayLike | None = None, below: ArrayLike | None = None) -> FloatArray: ...
    @require_alignment
    def prob(self, *, above: ArrayLike | None = None, below: ArrayLike | None = None) -> Values:
        """Compute the probability that the contrast is above a bound, below a bound, or between two.

        Parameters
        ----------
        above
            The lower bound.
        below
            The upper bound.

        Returns
        -------
        float or ndarray
            P(above < contrast < below).

        Raises
        ------
        ValueError
            If both bounds are None, or `above` exceeds `below`.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).prob(above=0.05)
        0.8739...
        """
        if above is None and below is not None:
            return self.cdf(as_float("below", below))
        if above is not None and below is None:
            return self.sf(as_float("above", above))
        low, high = as_bounds(above, below)
        lower_tail, upper_tail = self.cdf(low), self.sf(high)
        between = 1.0 - lower_tail - upper_tail
        if np.any(
            np.maximum(lower_tail, upper_tail) > 0.9
        ):  # subtract the smaller tails, to avoid cancellation
            between = np.where(lower_tail > 0.9, self.sf(low) - upper_tail, between)
            between = np.where(upper_tail > 0.9, self.cdf(high) - lower_tail, between)
        return unwrap_scalar(np.maximum(between, 0.0))

    @overload
    def ppf(self, p: Scalar) -> ValueT: ...
    @overload
    def ppf(self, p: ArrayLike) -> FloatArray: ...
    def ppf(self, p: ArrayLike) -> Values:
        """Compute the quantile function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.

        Returns
        -------
        float or ndarray
            The x with cdf(x) = p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).ppf(0.05)
        0.007966...
        """
        return self._from_shift(self._compute_shift_quantile(self.control, self.arm, p))

    @overload
    def isf(self, p: Scalar) -> ValueT: ...
    @overload
    def isf(self, p: ArrayLike) -> FloatArray: ...
    def isf(self, p: ArrayLike) -> Values:
        """Compute the inverse survival function.

        Parameters
        ----------
        p
            Tail probabilities, from 0 to 1.

        Returns
        -------
        float or ndarray
            The x with sf(x) = p.

        Raises
        ------
        ValueError
            If `p` is not a probability.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).isf(0.05)
        0.2804...
        """
        return self._from_shift(0.0 - self._compute_shift_quantile(self.arm, self.control, p))

    def median(self) -> ValueT:
        """Compute the median.

        Returns
        -------
        float or ndarray
            `ppf(0.5)`.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).median()
        0.1457...
        """
        return self.ppf(0.5)

    @overload
    def interval(self, level: Scalar = 0.95) -> tuple[ValueT, ValueT]: ...
    @overload
    def interval(self, level: ArrayLike) -> tuple[FloatArray, FloatArray]: ...
    @require_alignment
    def interval(self, level: ArrayLike = 0.95) -> tuple[Values, Values]:
        """Compute an equal-tailed credible interval.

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
            If `level` is outside (0, 1).

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).interval()
        (-0.01860..., 0.3057...)
        """
        tail = 0.5 - 0.5 * as_level(level)
        return self.ppf(tail), self.isf(tail)

    def mean(self) -> ValueT:
        """Compute the mean.

        Returns
        -------
        float or ndarray
            Infinite for a lift if the control has alpha <= 1; the median is always finite.

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).mean()
        0.1451...
        """
        if not self.relative:
            return self.arm.mean() - self.control.mean()
        if is_tabulated(self.control):
            from betabayes.distributions.tabulated_contrast import compute_mean_odds

            return self.arm.mean() * (1.0 + compute_mean_odds(self.control, inverse=True)) - 1.0
        a, b, weight = ArmComponents.from_arm(self.control)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean_reciprocal = np.where(weight > 0, weight * (1.0 + b / np.maximum(a - 1.0, 0.0)), 0.0).sum(-1)
        return unwrap_scalar(self.arm.mean() * mean_reciprocal - 1.0)

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The parameters, with long arrays abbreviated.
        """
        arm, control = repr(self.arm), repr(self.control)
        return f"<lift of {arm} over {control}>" if self.relative else f"<difference {arm} - {control}>"

    def _as_argument(self, name: str, value: ArrayLike) -> Values:
        number = as_float(name, value)
        if type(number) is not float:
            align_labels(contrast=self, **{name: value})
            get_broadcast_shape(contrast=np.broadcast_to(0.0, self.shape), **{name: number})
        return number

    # The kernels take a shift: the difference, or the log of the ratio.

    @property
    def _kind(self) -> float:
        return LOG_RATIO if self.relative else DIFFERENCE

    def _as_shift(self, name: str, value: ArrayLike) -> Values:
        x = self._as_argument(name, value)
        with np.errstate(divide="ignore"):
            return unwrap_scalar(np.log1p(np.maximum(x, -1.0))) if self.relative else x

    def _from_shift(self, shift: Values) -> Values:
        return unwrap_scalar(np.expm1(shift) if self.relative else shift)

    def _map_component_pairs(
        self, kernel: Callable[..., Values], base: ArmComponents, other: ArmComponents, value: Values
    ) -> Values:
        # Return `kernel` for each pair of components of `base` and `other`, along a last axis.
        shapes = [
            *(np.expand_dims(values, -1) for values in base[:2]),
            *(np.expand_dims(values, -2) for values in other[:2]),
        ]
        with select_backend(self.shape + np.shape(value)):
            pairs = kernel(*shapes, np.expand_dims(value, (-1, -2)), self._kind)
        return pairs.reshape(*pairs.shape[:-2], pairs.shape[-2] * pairs.shape[-1])

    def _compute_shift_cdf(self, base: Arm, other: Arm, shift: Values) -> Values:
        if isinstance(base, Beta) and isinstance(other, Beta):
            return ufuncs.compute_contrast_cdf(
                base.alpha, base.beta, other.alpha, other.beta, shift, self._kind
            )
        if is_tabulated(base) or is_tabulated(other):
            from betabayes.distributions.tabulated_contrast import compute_contrast_cdf

            return compute_contrast_cdf(base, other, shift, self._kind)
        first, second = ArmComponents.from_arm(base), ArmComponents.from_arm(other)
        probabilities = self._map_component_pairs(ufuncs.compute_contrast_cdf, first, second, shift)
        weights = np.expand_dims(first.weight, -1) * np.expand_dims(second.weight, -2)
        weights = weights.reshape(*weights.shape[:-2], probabilities.shape[-1])
        return unwrap_scalar((weights * probabilities).sum(-1) / weights.sum(-1))

    def _compute_shift_quantile(self, base: Arm, other: Arm, p: ArrayLike) -> Values:
        level = as_probability("p", self._as_argument("p", p))
        if isinstance(base, Beta) and isinstance(other, Beta):
            return ufuncs.compute_contrast_ppf(
                base.alpha, base.beta, other.alpha, other.beta, level, self._kind
            )
        if is_tabulated(base) or is_tabulated(other):
            from betabayes.distributions.tabulated_contrast import find_contrast_quantile

            return find_contrast_quantile(base, other, level, self._kind)
        from betabayes.distributions.contrast_grid import find_grid_quantiles

        if (quantiles := find_grid_quantiles(base, other, level, self._kind)) is not None:
            return unwrap_scalar(quantiles)
        pair_quantiles = self._map_component_pairs(
            ufuncs.compute_contrast_ppf, ArmComponents.from_arm(base), ArmComponents.from_arm(other), level
        )
        # A mixture's quantile is bracketed by the quantiles of its component pairs.
        shape, low, high = pair_quantiles.shape[:-1], pair_quantiles.min(-1), pair_quantiles.max(-1)
        clipped_low, clipped_high = (
            broadcast_and_flatten(np.clip(endpoint, -_MAX_SHIFT, _MAX_SHIFT), shape)
            for endpoint in (low, high)
        )

        def compute_residual(shift: Values) -> Values:
            return broadcast_and_flatten(
                self._compute_shift_cdf(base, other, unwrap_scalar(shift.reshape(shape))) / level - 1.0, shape
            )

        with np.errstate(all="ignore"):
            root = find_roots(
                compute_residual,
                clipped_low,
                clipped_high,
                2e-16 * np.maximum(abs(clipped_low), abs(clipped_high)),
            ).reshape(shape)
            return np.where(
                np.isnan(root) | (low == high),
                np.where(compute_residual(clipped_low).reshape(shape) >= 0, low, high),
                root,
            )

    def summary(self, level: float) -> dict[str, ValueT]:
        """Compute the median and the equal-tailed interval.

        Parameters
        ----------
        level
            The probability of the interval, in (0, 1).

        Returns
        -------
        dict
            The values "low", "median" and "high".

        Raises
        ------
        ValueError
            If `level` is outside (0, 1).

        Examples
        --------
        >>> Contrast(Beta(37, 25), Beta(46, 16), relative=False).summary(0.95)["low"]
        -0.01860...
        """
        low, high = self.interval(level)
        return {"low": low, "median": self.median(), "high": high}
