"""Estimates and intervals from a fitted shifted beta-geometric model (Fader and Hardie, 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.churn.goodness_of_fit import GoodnessOfFit, assess_fit
from betabayes.analysis.churn.holdout import Holdout
from betabayes.analysis.churn.interpolation import evaluate_smooth_curve
from betabayes.analysis.churn.life_table import LifeTable
from betabayes.analysis.churn.likelihood import MAX_BETA, ChurnLikelihood
from betabayes.analysis.churn.maximum_likelihood import ChurnStatus, Maximum
from betabayes.analysis.churn.profile_likelihood import compute_extrema, compute_region_boundary
from betabayes.analysis.churn.survival import (
    Quantity,
    as_discount,
    compute_interval_hazards,
    compute_lifetime,
    compute_remaining_lifetime,
    compute_retention,
    compute_survival,
)
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import MIN_SHAPE, FloatArray, as_integer, as_scalar_level
from betabayes.distributions.beta import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation

type _Periods = Sequence[float] | NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class ChurnModel:
    """The fields and numerical methods of `ChurnFit`, which documents the fields."""

    prior: Beta | None
    status: ChurnStatus
    mean: float
    log_likelihood: float
    fitted_periods: int
    table: LifeTable
    _likelihood: ChurnLikelihood
    _maximum: Maximum
    _boundary_cache: dict[float, tuple[FloatArray, FloatArray]] = field(default_factory=dict)

    @property
    def observed(self) -> FloatArray:
        """The observed survival from period 0, including any held-out periods. NaN where unobserved."""
        return self.table.estimate_survival()

    @property
    def holdout(self) -> Holdout | None:
        """The comparison with the held-out periods, or None if there are none."""
        periods = self.table.periods[self.table.periods > self.fitted_periods]
        return Holdout(periods, self.observed[periods], self.survival(periods)) if periods.size else None

    @cached_property
    def goodness_of_fit(self) -> GoodnessOfFit | None:
        """The test of the model on the fitted periods, or None if there are too few periods or customers."""
        if self.status not in ("ok", "geometric"):  # the other limits reproduce the data exactly
            return None
        table = self._likelihood.table
        hazards = compute_interval_hazards(*self._get_shapes(), table.periods)
        with avoid_compilation():
            return assess_fit(table, hazards, parameter_count=2 if self.prior else 1)

    @property
    def is_rejected(self) -> bool:
        """Whether the goodness-of-fit test rejects the model, so that its projections are unreliable."""
        return self.goodness_of_fit is not None and self.goodness_of_fit.rejected

    @overload
    def survival(self, t: float) -> float: ...

    @overload
    def survival(self, t: _Periods) -> FloatArray: ...

    def survival(self, t: ArrayLike) -> float | FloatArray:
        """Compute the fraction of a cohort that remains in period `t`.

        Parameters
        ----------
        t
            A period, or an array of periods: integers from 0.

        Returns
        -------
        float or ndarray
            B(alpha, beta + t) / B(alpha, beta). NaN beyond period 1 if `status` is "one_period".

        Raises
        ------
        ValueError
            If `t` is negative or not an integer.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> round(fit.survival(12), 2)
        0.17
        """
        periods = as_integer("t", t, minimum=0)
        return self._compute_estimate(compute_survival, periods, is_identified=periods <= 1)

    @overload
    def retention(self, t: float) -> float: ...

    @overload
    def retention(self, t: _Periods) -> FloatArray: ...

    def retention(self, t: ArrayLike) -> float | FloatArray:
        """Compute the fraction of the customers in period `t` - 1 who reach period `t`.

        Parameters
        ----------
        t
            A period, or an array of periods: integers from 1.

        Returns
        -------
        float or ndarray
            survival(t) / survival(t - 1).

        Raises
        ------
        ValueError
            If `t` is not a positive integer.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> round(fit.retention(1), 2)
        0.64
        """
        periods = as_integer("t", t, minimum=1)
        return self._compute_estimate(compute_retention, periods, is_identified=periods <= 1)

    def lifetime(self, discount: float = 0.0) -> float:
        """Compute the expected number of periods that a new customer pays for.

        Parameters
        ----------
        discount
            The discount rate per period: 0, or from 1e-6 to 1.

        Returns
        -------
        float
            The sum of survival(t) / (1 + discount)^t. Infinite if `discount` is 0 and alpha <= 1.

        Raises
        ------
        ValueError
            If `discount` is out of range.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> round(fit.lifetime(0.1), 2)
        3.72
        """
        return self._compute_estimate(_bind_lifetime(discount), 0.0)

    @overload
    def remaining_lifetime(self, renewals: float, discount: float = 0.0) -> float: ...

    @overload
    def remaining_lifetime(self, renewals: _Periods, discount: float = 0.0) -> FloatArray: ...

    def remaining_lifetime(self, renewals: ArrayLike, discount: float = 0.0) -> float | FloatArray:
        """Compute the expected number of future periods of an existing customer.

        Parameters
        ----------
        renewals
            The number of completed renewals, or an array of them.
        discount
            The discount rate per period: 0, or from 1e-6 to 1.

        Returns
        -------
        float or ndarray
            The periods, discounted to just before the next renewal.

        Raises
        ------
        ValueError
            If `renewals` or `discount` is out of range.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> round(fit.remaining_lifetime(6, 0.1), 2)
        6.48
        """
        quantity = partial(compute_remaining_lifetime, discount=as_discount(discount))
        return self._compute_estimate(quantity, as_integer("renewals", renewals, minimum=0))

    @overload
    def survival_interval(self, t: float, level: float = 0.95) -> tuple[float, float]: ...

    @overload
    def survival_interval(self, t: _Periods, level: float = 0.95) -> tuple[FloatArray, FloatArray]: ...

    def survival_interval(
        self, t: ArrayLike, level: float = 0.95
    ) -> tuple[float | FloatArray, float | FloatArray]:
        """Compute a confidence interval for `survival`.

        Parameters
        ----------
        t
            A period, or an array of periods: integers from 0.
        level
            The confidence level.

        Returns
        -------
        low, high : float or ndarray
            The profile-likelihood interval.

        Raises
        ------
        ValueError
            If an argument is out of range, or the data were percentages.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> [round(bound, 2) for bound in fit.survival_interval(12)]
        [0.14, 0.2]
        """
        return self._compute_interval(
            compute_survival, as_integer("t", t, minimum=0), level, is_probability=True
        )

    @overload
    def retention_interval(self, t: float, level: float = 0.95) -> tuple[float, float]: ...

    @overload
    def retention_interval(self, t: _Periods, level: float = 0.95) -> tuple[FloatArray, FloatArray]: ...

    def retention_interval(
        self, t: ArrayLike, level: float = 0.95
    ) -> tuple[float | FloatArray, float | FloatArray]:
        """Compute a confidence interval for `retention`.

        Parameters
        ----------
        t
            A period, or an array of periods: integers from 1.
        level
            The confidence level.

        Returns
        -------
        low, high : float or ndarray
            The profile-likelihood interval.

        Raises
        ------
        ValueError
            If an argument is out of range, or the data were percentages.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> [round(bound, 2) for bound in fit.retention_interval(1)]
        [0.61, 0.67]
        """
        return self._compute_interval(
            compute_retention, as_integer("t", t, minimum=1), level, is_probability=True
        )

    def lifetime_interval(self, discount: float = 0.0, level: float = 0.95) -> tuple[float, float]:
        """Compute a confidence interval for `lifetime`.

        Parameters
        ----------
        discount
            The discount rate per period: 0, or from 1e-6 to 1.
        level
            The confidence level.

        Returns
        -------
        low, high : float
            The profile-likelihood interval.

        Raises
        ------
        ValueError
            If an argument is out of range, or the data were percentages.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> [round(bound, 2) for bound in fit.lifetime_interval(0.1)]
        [3.46, 4.0]
        """
        return self._compute_interval(_bind_lifetime(discount), 0.0, level)

    @overload
    def remaining_lifetime_interval(
        self, renewals: float, discount: float = 0.0, level: float = 0.95
    ) -> tuple[float, float]: ...

    @overload
    def remaining_lifetime_interval(
        self, renewals: _Periods, discount: float = 0.0, level: float = 0.95
    ) -> tuple[FloatArray, FloatArray]: ...

    def remaining_lifetime_interval(
        self, renewals: ArrayLike, discount: float = 0.0, level: float = 0.95
    ) -> tuple[float | FloatArray, float | FloatArray]:
        """Compute a confidence interval for `remaining_lifetime`.

        Parameters
        ----------
        renewals
            The number of completed renewals, or an array of them.
        discount
            The discount rate per period: 0, or from 1e-6 to 1.
        level
            The confidence level.

        Returns
        -------
        low, high : float or ndarray
            The profile-likelihood interval.

        Raises
        ------
        ValueError
            If an argument is out of range, or the data were percentages.

        Examples
        --------
        >>> fit = fit_churn(survivors=[1000, 640, 480, 395, 338])
        >>> [round(bound, 2) for bound in fit.remaining_lifetime_interval(6, 0.1)]
        [5.8, 7.07]
        """
        quantity = partial(compute_remaining_lifetime, discount=as_discount(discount))
        return self._compute_interval(quantity, as_integer("renewals", renewals, minimum=0), level)

    def _get_shapes(self) -> tuple[float, float]:
        if self.prior is not None:
            return self.prior.alpha, self.prior.beta
        # Extreme shapes equal the limit to floating-point precision.
        concentration = MAX_BETA if self.status in ("geometric", "all_left") else 1.0 / MAX_BETA
        return max(concentration * self.mean, MIN_SHAPE), max(concentration * (1.0 - self.mean), MIN_SHAPE)

    def _compute_estimate(self, quantity: Quantity, periods: Any, is_identified: Any = False) -> Any:
        """Evaluate `quantity` at the maximum. For "one_period", it is NaN where not `is_identified`."""
        with avoid_compilation():
            values = quantity(*self._get_shapes(), periods)
        if self.status == "all_left":
            values = np.rint(values)
        return unwrap_scalar(np.where(is_identified | (self.status != "one_period"), values, np.nan))

    def _compute_interval(
        self, quantity: Quantity, periods: Any, level: float, is_probability: bool = False
    ) -> tuple[Any, Any]:
        if not self.table.has_counts:
            raise ValueError("intervals need counts, but the survivors were given with percent=True")
        level = as_scalar_level(level)
        if level not in self._boundary_cache:
            self._boundary_cache[level] = compute_region_boundary(self._likelihood, self._maximum, level)
        compute_bounds = partial(compute_extrema, quantity, *self._boundary_cache[level])
        with avoid_compilation():
            if is_probability:
                bounds = np.minimum(evaluate_smooth_curve(compute_bounds, np.ravel(periods)), 1.0)
            else:
                bounds = compute_bounds(np.ravel(periods))
        low, high = bounds.reshape(2, *np.shape(periods))
        estimate = self._compute_estimate(quantity, periods)  # may be a limit outside the sampled boundary
        return unwrap_scalar(np.fmin(low, estimate)), unwrap_scalar(np.fmax(high, estimate))


def _bind_lifetime(discount: float) -> Quantity:
    discount = as_discount(discount)
    return lambda alpha, beta, _: compute_lifetime(alpha, beta, discount)
