"""Validate and sum a long integer vector in one pass, where NumPy needs two or three."""

from typing import Any

import numpy as np

from betabayes.kernels.backends.array_loop import ArrayLoop
from betabayes.kernels.backends.dispatch import should_skip_compilation

MIN_SIZE = 250_000  # below this, the extra passes take less than 0.1 ms
MAX_TOTAL = 2**62 - 1
_COST = 0.01  # per element, in cdf evaluations


def accumulate_excess(values: Any, minimum: Any, results: Any) -> None:
    """Write the sum and the bitwise OR of `values` - `minimum[0]` to `results`.

    The OR is negative if a term is, and is otherwise at least the largest term.
    """
    total, bits, offset = 0, 0, minimum[0]
    for index in range(len(values)):
        excess = values[index] - offset
        total, bits = total + excess, bits | excess
    results[0], results[1] = total & MAX_TOTAL, max(bits, -1)  # Python's integers may not fit an int64


_accumulate_excess = ArrayLoop(accumulate_excess)


def sum_excess(values: Any, minimum: int, max_excess: int = MAX_TOTAL) -> int | None:
    """Return the exact sum of `values` - `minimum`, if each term is from 0 to `max_excess`.

    None means that the caller must validate and sum `values` itself: they are not a long, contiguous int64
    vector, a term may be out of range, or the sum may overflow.
    """
    if (
        type(values) is not np.ndarray
        or values.size < MIN_SIZE
        or should_skip_compilation(values.size * _COST)
    ):
        return None
    if (
        values.ndim != 1
        or values.dtype != np.int64
        or not (values.flags.c_contiguous and values.flags.aligned)
    ):
        return None
    results = np.empty(2, np.int64)
    _accumulate_excess(values, np.array([minimum], np.int64), results)
    total, bits = results.tolist()
    return total if 0 <= bits <= min(max_excess, MAX_TOTAL // values.size) else None
