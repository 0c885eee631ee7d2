"""The primitive operations of a kernel, and their NumPy implementations.

A kernel is a pure function of `Real` and `Mask` values. It uses arithmetic, comparisons, `&`, `|` and `~` on
masks, these primitives and other kernels. It branches and loops only on `any_of(mask)` or on constants, and
selects results with `where`, so that each element is independent of the others.

An unmodified kernel runs on NumPy arrays. `scalar.py`, `simd_types.py` and `cuda.py` bind the same names to
their own implementations.
"""

from collections.abc import Sequence
from operator import mul
from typing import Any

import numpy as np

# A float, a NumPy array or a SIMD vector, depending on the backend.
type Real = Any
type Mask = Any
type Bits = Any
# A sequence of Real values per element, read and written as rows[k] with an integer k.
type Rows = Any

VELTKAMP_FACTOR = 2.0**27 + 1.0
MAX_SORT_KEY = 127.0  # the sort key of an `Elementwise` is rounded, and clipped to [0, MAX_SORT_KEY]

sqrt, exp, expm1, log, log1p, rint = np.sqrt, np.exp, np.expm1, np.log, np.log1p, np.rint


def where(condition: Mask, if_true: Real, if_false: Real) -> Real:
    """Select `if_true` or `if_false` per element. Both operands may be evaluated."""
    return np.where(condition, if_true, if_false)


def any_of(condition: Mask) -> bool:
    """Return whether `condition` holds for any element of the current array or vector."""
    return bool(np.any(condition))


def minimum(x: Real, y: Real) -> Real:
    """Return the elementwise minimum, or `y` if either operand is NaN."""
    return where(x < y, x, y)


def maximum(x: Real, y: Real) -> Real:
    """Return the elementwise maximum, or `y` if either operand is NaN."""
    return where(x > y, x, y)


def polyval(coefficients: Sequence[float], x: Real) -> Real:
    """Evaluate a polynomial at `x` by Horner's method. `coefficients` are constants, highest power first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def dot(weights: Sequence[float], rows: Rows) -> Real:
    """Return the dot product of the constant `weights` and the first len(weights) values of `rows`."""
    return sum(map(mul, weights, rows))


def fma(x: Real, y: Real, z: Real) -> Real:
    """Return x y + z with an exact product (Dekker 1971), for magnitudes up to 1e300."""
    scaled_x, scaled_y, product = VELTKAMP_FACTOR * x, VELTKAMP_FACTOR * y, x * y
    x_high, y_high = scaled_x - (scaled_x - x), scaled_y - (scaled_y - y)
    x_low, y_low = x - x_high, y - y_high
    return (product + z) + (((x_high * y_high - product) + x_high * y_low + x_low * y_high) + x_low * y_low)


def get_exponent(x: Real) -> Real:
    """Return the integer k with 2^(k-1) <= x < 2^k, for a normal float x > 0."""
    return np.frexp(x)[1]


def exp2(k: Real) -> Real:
    """Return 2^k for an integer k in [-1022, 1023]."""
    return np.ldexp(1.0, np.asarray(k).astype(np.int32))


def to_uint64(value: Real) -> Bits:
    """Convert an integral `value` in [0, 2^52) to an unsigned 64-bit integer."""
    return np.asarray(value).astype(np.uint64)


def to_float64(bits: Bits) -> Real:
    """Convert the unsigned integer `bits`, which must be below 2^52, to a float."""
    return bits.astype(np.float64)


def wrap_uint64(bits: Bits) -> Bits:
    """Reduce `bits` modulo 2^64. This is the identity except in the scalar backend."""
    return bits
