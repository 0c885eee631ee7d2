"""The primitives and constants shared by the backends that compile a kernel for one element at a time.

Each backend adds `fma`, which Python's compilers spell differently.
"""

import math
from typing import Any

import numpy as np

from betabayes.kernels.backends import elementary
from betabayes.kernels.backends.binding import convert_table_to_array

ROUNDING_OFFSET = 1.5 * 2.0**52  # a sum with this offset has no fractional bits

PRIMITIVES = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "expm1", "log", "log1p")},
    "where": lambda condition, if_true, if_false: np.float64(if_true if condition else if_false),
    "any_of": lambda condition: condition,
    "get_exponent": lambda x: np.float64(math.frexp(x)[1]),
    "rint": lambda x: (x + ROUNDING_OFFSET) - ROUNDING_OFFSET,
    "exp2": lambda exponent: math.ldexp(1.0, int(exponent)),
    "to_uint64": lambda value: np.uint64(value),
    "to_float64": lambda bits: np.float64(bits),
    "dot": elementary.dot,
}


def convert_constant(value: Any) -> Any:
    """Type large integers as uint64: Numba would promote a mix of int64 and uint64 to float64."""
    return np.uint64(value) if isinstance(value, int) and value >= 2**32 else convert_table_to_array(value)
