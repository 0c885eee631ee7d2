"""The Beta distribution functions for scalars, callable from `numba.njit` code.

They take their arguments in the order of `scipy.stats.beta`, and return NaN instead of raising an error.
Importing this module imports Numba.
"""

from math import nan

import numpy as np

from betabayes.core.validation import MAX_SHAPE, MIN_SHAPE
from betabayes.kernels.backends.numba_scalar import bind_kernel, jit_function
from betabayes.kernels.beta.cdf import compute_cdf
from betabayes.kernels.beta.pdf import compute_pdf
from betabayes.kernels.beta.ppf import compute_ppf

__all__ = ["cdf", "isf", "logcdf", "logpdf", "logsf", "pdf", "ppf", "sf"]

_compute_pdf, _compute_cdf, _compute_ppf = map(bind_kernel, (compute_pdf, compute_cdf, compute_ppf))


@jit_function
def _convert_arguments(alpha: float, beta: float, value: float) -> tuple[float, float, float]:
    # Every kernel returns NaN for a NaN value.
    a, b = np.float64(alpha), np.float64(beta)
    if MIN_SHAPE <= a <= MAX_SHAPE and MIN_SHAPE <= b <= MAX_SHAPE:
        return a, b, np.float64(value)
    return 1.0, 1.0, nan


@jit_function
def pdf(x: float, alpha: float, beta: float) -> float:
    """Compute the probability density.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        The density; 0 outside [0, 1]. NaN if an argument is invalid.

    Examples
    --------
    >>> round(pdf(0.5, 2, 3), 12)
    1.5
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_pdf(a, b, value, 0.0)


@jit_function
def logpdf(x: float, alpha: float, beta: float) -> float:
    """Compute the logarithm of the density.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        The log density; -inf outside [0, 1]. NaN if an argument is invalid.

    Examples
    --------
    >>> logpdf(0.5, 2, 3)
    0.4054...
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_pdf(a, b, value, 1.0)


@jit_function
def cdf(x: float, alpha: float, beta: float) -> float:
    """Compute the lower tail probability.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        P(X <= x). NaN if an argument is invalid.

    Examples
    --------
    >>> round(cdf(0.5, 2, 3), 12)
    0.6875
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_cdf(a, b, value, 0.0, 0.0)


@jit_function
def sf(x: float, alpha: float, beta: float) -> float:
    """Compute the upper tail probability.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        P(X > x). NaN if an argument is invalid.

    Examples
    --------
    >>> round(sf(0.5, 2, 3), 12)
    0.3125
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_cdf(a, b, value, 1.0, 0.0)


@jit_function
def logcdf(x: float, alpha: float, beta: float) -> float:
    """Compute the logarithm of the lower tail probability.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        log P(X <= x), finite where the probability underflows. NaN if an argument is invalid.

    Examples
    --------
    >>> logcdf(0.5, 2, 3)
    -0.3746...
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_cdf(a, b, value, 0.0, 1.0)


@jit_function
def logsf(x: float, alpha: float, beta: float) -> float:
    """Compute the logarithm of the upper tail probability.

    Parameters
    ----------
    x, alpha, beta
        The point, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        log P(X > x), finite where the probability underflows. NaN if an argument is invalid.

    Examples
    --------
    >>> logsf(0.5, 2, 3)
    -1.1631...
    """
    a, b, value = _convert_arguments(alpha, beta, x)
    return _compute_cdf(a, b, value, 1.0, 1.0)


@jit_function
def ppf(p: float, alpha: float, beta: float) -> float:
    """Compute the quantile of a lower tail probability.

    Parameters
    ----------
    p, alpha, beta
        The probability, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        The x with P(X <= x) = p. NaN if an argument is invalid.

    Examples
    --------
    >>> round(ppf(0.6875, 2, 3), 12)
    0.5
    """
    a, b, value = _convert_arguments(alpha, beta, p)
    return _compute_ppf(a, b, value, 0.0, 0.0)


@jit_function
def isf(p: float, alpha: float, beta: float) -> float:
    """Compute the quantile of an upper tail probability.

    Parameters
    ----------
    p, alpha, beta
        The probability, and the shape parameters, from 1e-300 to 1e300.

    Returns
    -------
    float
        The x with P(X > x) = p. NaN if an argument is invalid.

    Examples
    --------
    >>> round(isf(0.3125, 2, 3), 12)
    0.5
    """
    a, b, value = _convert_arguments(alpha, beta, p)
    return _compute_ppf(a, b, value, 1.0, 0.0)
