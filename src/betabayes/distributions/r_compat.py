# mypy: disable-error-code="overload-overlap"
"""R's dbeta, pbeta, qbeta and rbeta, with its argument names and its limits at shapes 0 and infinity.

As in R, a negative shape or an impossible probability gives NaN. So does any other finite shape that is
outside 1e-300 to 1e300. Arrays broadcast by NumPy's rule.
"""

from collections.abc import Callable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels
from betabayes.core.validation import (
    MAX_SHAPE,
    MIN_SHAPE,
    FloatArray,
    Seed,
    Values,
    as_real,
    as_size,
    draw_random_key,
    is_in_range,
)
from betabayes.distributions.generic_types import Scalar
from betabayes.kernels import ufuncs


def _evaluate_with_limits(
    shape1: ArrayLike,
    shape2: ArrayLike,
    evaluate_regular: Callable[[Values, Values], Values],
    evaluate_limit: Callable[[Any, Any], Any],
    name: str = "",
    argument: Any = None,
) -> Values:
    # Return `evaluate_regular` for finite positive shapes, and `evaluate_limit` for shapes of 0 or infinity.
    # `evaluate_limit` receives two points of mass 1/2: (0, 1), or one point twice. The labels of the shapes
    # must agree with those of `argument`, the caller's parameter `name`.
    a, b = as_real("shape1", shape1), as_real("shape2", shape2)
    if type(a) is not float or type(b) is not float:
        align_labels(**{name: argument}, shape1=shape1, shape2=shape2)
    if is_in_range(a, MIN_SHAPE, MAX_SHAPE) and is_in_range(b, MIN_SHAPE, MAX_SHAPE):
        return evaluate_regular(a, b)
    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    low, high = np.minimum(a, b), np.maximum(a, b)
    is_regular, is_bernoulli = (low >= MIN_SHAPE) & (high <= MAX_SHAPE), high == 0
    point = np.select([a < b, a > b], [0.0, 1.0], 0.5)
    with np.errstate(all="ignore"):
        values = evaluate_limit(np.where(is_bernoulli, 0.0, point), np.where(is_bernoulli, 1.0, point))
    if is_regular.any():
        values = np.where(
            is_regular, evaluate_regular(np.where(is_regular, a, 1.0), np.where(is_regular, b, 1.0)), values
        )
    values = np.where(is_regular | (low == 0) | ((low > 0) & (high == np.inf)), values, np.nan)
    return values if values.ndim else float(values)


@overload
def dbeta(x: Scalar, shape1: Scalar, shape2: Scalar, *, log: bool = False) -> float: ...
@overload
def dbeta(x: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, log: bool = False) -> FloatArray: ...
def dbeta(x: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, log: bool = False) -> Values:
    """Compute the Beta density, as R's `dbeta` does.

    Parameters
    ----------
    x
        The points at which to evaluate.
    shape1, shape2
        alpha and beta. 0 and infinity give point masses; an invalid value gives NaN.
    log
        If True, return the logarithm.

    Returns
    -------
    float or ndarray
        The density at `x`.

    Raises
    ------
    ValueError
        If an argument is not real, or the arrays do not broadcast.

    Examples
    --------
    >>> dbeta(0.3, 14, 27)
    4.8626...
    """
    points = as_real("x", x)

    def evaluate_limit(first: Any, second: Any) -> Any:
        default_density = np.where(np.isnan(points), np.nan, -np.inf if log else 0.0)
        return np.where((points == first) | (points == second), np.inf, default_density)

    return _evaluate_with_limits(
        shape1, shape2, lambda a, b: ufuncs.compute_pdf(a, b, points, float(log)), evaluate_limit, "x", x
    )


@overload
def pbeta(
    q: Scalar, shape1: Scalar, shape2: Scalar, *, lower_tail: bool = True, log_p: bool = False
) -> float: ...
@overload
def pbeta(
    q: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> FloatArray: ...
def pbeta(
    q: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """Compute the Beta distribution function, as R's `pbeta` does.

    Parameters
    ----------
    q
        The points at which to evaluate.
    shape1, shape2
        alpha and beta. 0 and infinity give point masses; an invalid value gives NaN.
    lower_tail
        If False, use the upper tail.
    log_p
        If True, return the logarithm.

    Returns
    -------
    float or ndarray
        The probability of the tail at `q`.

    Raises
    ------
    ValueError
        If an argument is not real, or the arrays do not broadcast.

    Examples
    --------
    >>> pbeta(0.5, 14, 27, lower_tail=False)
    0.01923...
    """
    points, flags = as_real("q", q), (float(not lower_tail), float(log_p))

    def evaluate_limit(first: Any, second: Any) -> Any:
        below = np.where(
            np.isnan(points), np.nan, (points > 0) * (0.5 * (points >= first) + 0.5 * (points >= second))
        )
        tail = below if lower_tail else 1.0 - below
        return np.log(tail) if log_p else tail

    return _evaluate_with_limits(
        shape1, shape2, lambda a, b: ufuncs.compute_cdf(a, b, points, *flags), evaluate_limit, "q", q
    )


@overload
def qbeta(
    p: Scalar, shape1: Scalar, shape2: Scalar, *, lower_tail: bool = True, log_p: bool = False
) -> float: ...
@overload
def qbeta(
    p: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> FloatArray: ...
def qbeta(
    p: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """Compute the Beta quantile function, as R's `qbeta` does.

    Parameters
    ----------
    p
        Tail probabilities, from 0 to 1.
    shape1, shape2
        alpha and beta. 0 and infinity give point masses; an invalid value gives NaN.
    lower_tail
        If False, use the upper tail.
    log_p
        If True, `p` is the logarithm of the probability.

    Returns
    -------
    float or ndarray
        The point with tail probability `p`.

    Raises
    ------
    ValueError
        If an argument is not real, or the arrays do not broadcast.

    Examples
    --------
    >>> qbeta(0.95, 14, 27)
    0.4662...
    """
    probabilities, flags = as_real("p", p), (float(not lower_tail), float(log_p))

    def evaluate_limit(first: Any, second: Any) -> Any:
        zero, half, one = (-np.inf, np.log(0.5), 0.0) if log_p else (0.0, 0.5, 1.0)
        cases = [
            probabilities == zero,
            probabilities == one,
            probabilities == half,
            (probabilities > zero) & (probabilities < half),
        ]
        endpoints = [0.0, 1.0] if lower_tail else [1.0, 0.0]
        return np.select(
            [*cases, (probabilities > half) & (probabilities < one)],
            [*endpoints, (first + second) / 2, first, second],
            np.nan,
        )

    return _evaluate_with_limits(
        shape1, shape2, lambda a, b: ufuncs.compute_ppf(a, b, probabilities, *flags), evaluate_limit, "p", p
    )


def rbeta(n: int | ArrayLike, shape1: ArrayLike, shape2: ArrayLike, *, rng: Seed = None) -> FloatArray:
    """Draw Beta variates, recycling the shapes as R's `rbeta` does.

    Parameters
    ----------
    n
        The number of draws, or an array of that length.
    shape1, shape2
        alpha and beta. 0 and infinity give point masses; an invalid value gives NaN.
    rng
        A seed or a NumPy `Generator`.

    Returns
    -------
    ndarray
        The draws.

    Raises
    ------
    ValueError
        If a shape is not real, or `n` or `rng` is invalid.

    Examples
    --------
    >>> rbeta(5, 14, 27, rng=1).shape
    (5,)
    """
    size, key = as_size(np.size(n) if np.size(n) != 1 else np.ravel(n).item(), "n"), draw_random_key(rng)
    align_labels(shape1=shape1, shape2=shape2)

    def recycle_shape(name: str, shape: ArrayLike) -> Values:
        values = np.ravel(as_real(name, shape))
        return values if values.size in (1, *size) else np.resize(values if values.size else np.nan, size)

    def draw_regular(a: Values, b: Values) -> Values:
        return ufuncs.draw_samples.evaluate_arrays((a, b, key), size)

    def evaluate_limit(first: Any, second: Any) -> Any:
        return first + (second - first) * draw_regular(MIN_SHAPE, MIN_SHAPE)  # a Bernoulli(1/2) variate

    return _evaluate_with_limits(
        recycle_shape("shape1", shape1), recycle_shape("shape2", shape2), draw_regular, evaluate_limit
    )
