"""Integer root search, and the normal quantile from which its callers estimate their steps."""

from collections.abc import Callable
from math import ceil
from statistics import NormalDist

import numpy as np

from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import Values

_STANDARD_NORMAL = NormalDist()


def compute_z_score(probability: float) -> float:
    """Return the standard normal quantile, clipping `probability` so that the result is finite."""
    return _STANDARD_NORMAL.inv_cdf(min(max(probability, 1e-300), 1.0 - 1e-15))


def find_smallest_integer(
    probe: Callable[[int], tuple[bool, float]], low: int, high: int, initial_guess: float
) -> int:
    """Return the smallest integer in [`low`, `high`) that satisfies a monotone condition, or else `high`.

    `probe(n)` returns whether n satisfies it, and an estimate of the signed distance to the root, or NaN.
    """

    def probe_array(points: Values, _indices: Values) -> tuple[Values, Values]:
        is_satisfied, step = probe(int(points[0]))
        return np.array([is_satisfied]), np.array([step])

    if low >= high:
        return high
    start = min(max(ceil(initial_guess), low), high - 1)
    return int(search_bracket(probe_array, [low - 1], [high], [start], integer=True)[0])
