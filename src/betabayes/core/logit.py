"""Conversions between rates and their log odds that keep the relative accuracy of the rate's complement."""

import numpy as np

from betabayes.core.validation import FloatArray, Values


def split_logit(logit: Values) -> tuple[FloatArray, FloatArray]:
    """Return x and 1 - x, where `logit` = log(x / (1 - x))."""
    with np.errstate(over="ignore"):
        return 1.0 / (1.0 + np.exp(-logit)), 1.0 / (1.0 + np.exp(logit))


def compute_logit(rate: Values, complement: Values) -> FloatArray:
    """Return log(`rate` / `complement`), which is infinite for a rate outside (0, 1)."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(rate, 0.0)) - np.log(np.maximum(complement, 0.0))


def compute_log_beta_kernel(
    alpha: float, beta: float, rate: FloatArray, complement: FloatArray
) -> FloatArray:
    """Return log(`rate` ** `alpha` * `complement` ** `beta`) minus its maximum, for positive exponents.

    Near the maximum, both terms use one deviation, so that large exponents cancel without rounding error.
    """
    mode, mode_complement = alpha / (alpha + beta), beta / (alpha + beta)
    deviation = rate - mode if alpha < beta else mode_complement - complement

    def compute_log_ratio(value: FloatArray, reference: float, change: FloatArray) -> FloatArray:
        return np.where(change > -0.5 * reference, np.log1p(change / reference), np.log(value / reference))

    with np.errstate(divide="ignore", invalid="ignore"):
        return alpha * compute_log_ratio(rate, mode, deviation) + beta * compute_log_ratio(
            complement, mode_complement, -deviation
        )
