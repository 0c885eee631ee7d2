"""The shifted beta-geometric model: each customer has a constant churn probability from Beta(alpha, beta)."""

from collections.abc import Callable
from math import ceil, inf, sqrt

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray, Values, as_scalar, check_condition
from betabayes.kernels import predictive_ufuncs

type Quantity = Callable[[Values, Values, Values], Values]  # a function of alpha, beta and a period

_MIN_DISCOUNT = 1e-6


def as_discount(discount: float) -> float:
    """Return a validated discount rate per period."""
    discount = as_scalar("discount", discount)
    message = (
        f"discount must be 0, or a rate per period from {_MIN_DISCOUNT:g} to 1, like 0.1 for 10%, not {{}}"
    )
    check_condition(discount == 0 or _MIN_DISCOUNT <= discount <= 1, message.format, discount)
    return discount


def compute_survival(alpha: Values, beta: Values, period: Values) -> Values:
    """Return B(alpha, beta + period) / B(alpha, beta), the probability of `period` consecutive renewals."""
    return np.exp(predictive_ufuncs.compute_beta_binomial_logpmf(alpha, beta, 0.0, period))


def compute_retention(alpha: Values, beta: Values, period: Values) -> Values:
    """Return the probability of reaching `period`, given that the previous period was reached."""
    updated_beta = beta + (period - 1.0)
    return updated_beta / (alpha + updated_beta)


def compute_interval_hazards(alpha: float, beta: float, periods: NDArray[np.intp]) -> FloatArray:
    """Return -log(survival(end) / survival(start)) for each pair of consecutive `periods`."""
    return np.add.reduceat(np.log1p(alpha / (beta + np.arange(periods[-1]))), periods[:-1])


def compute_lifetime(alpha: Values, beta: Values, discount: float) -> Values:
    """Return the sum of survival(t) / (1 + discount)^t from t = 0, or E[(1 + discount) / (p + discount)].

    This evaluates Gauss's continued fraction for 2F1(1, alpha; alpha + beta; -1 / discount) backward. All
    terms are positive, and each divides the error by at least 1 + 2 sqrt(discount).
    """
    concentration = alpha + beta
    if not discount:
        with np.errstate(divide="ignore"):
            return np.where(alpha > 1.0, 1.0 + np.divide(beta, alpha - 1.0), inf)
    tail = 0.0
    for j in range(ceil(10.0 / sqrt(discount)) + 4, 0, -1):
        denominator = concentration + (2 * j - 1)
        odd_term = (alpha + j) / denominator * ((concentration + (j - 1)) / (denominator + 1.0))
        even_term = j / denominator * ((beta + (j - 1)) / (concentration + (2 * j - 2)))
        tail = even_term / (discount + odd_term / (1.0 + tail))
    return (1.0 + discount) / (discount + alpha / concentration / (1.0 + tail))


def compute_remaining_lifetime(alpha: Values, beta: Values, renewals: Values, discount: float) -> Values:
    """Return the expected future periods after `renewals` renewals, discounted to the next renewal."""
    next_period = renewals + 1.0
    return compute_retention(alpha, beta, next_period) * compute_lifetime(alpha, beta + next_period, discount)
