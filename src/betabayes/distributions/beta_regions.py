"""The shape class of a Beta density, and its highest-density regions."""

import numpy as np

from betabayes.core.validation import Values, check_condition
from betabayes.kernels import ufuncs


def describe_shape(a: Values, b: Values) -> Values:
    low, high = np.minimum(a, b), np.maximum(a, b)
    cases = [(low == 1) & (high == 1), (low == 1) & (high == 2), high < 1, low > 1]
    names = np.select(cases, ["flat", "straight", "U", "bell"], "J")
    return names if names.ndim else str(names)


def compute_hdi(a: Values, b: Values, level: Values) -> tuple[Values, Values]:
    message = "Beta({}, {}) is U-shaped, so its highest-density region is two intervals; use hdr or interval"
    check_condition((a >= 1.0) | (b >= 1.0), message.format, a, b)
    if type(a) is type(b) is type(level) is float:
        if a > 1.0 and b > 1.0:
            return ufuncs.find_equal_density_points(a, b, 1.0 - level)
        low, high = _compute_monotonic_hdi(a, b, level)
        return float(low), float(high)
    a, b, level = np.broadcast_arrays(a, b, level)
    is_unimodal, endpoints = (a > 1.0) & (b > 1.0), np.empty((2, *a.shape))
    endpoints[:, is_unimodal] = ufuncs.find_equal_density_points(
        a[is_unimodal], b[is_unimodal], 1.0 - level[is_unimodal]
    )
    endpoints[:, ~is_unimodal] = _compute_monotonic_hdi(a[~is_unimodal], b[~is_unimodal], level[~is_unimodal])
    return endpoints[0], endpoints[1]


def _compute_monotonic_hdi(a: Values, b: Values, level: Values) -> tuple[Values, Values]:
    """Start the interval at the endpoint of higher density. For a flat density, center it."""
    endpoint = ufuncs.compute_ppf(a, b, level, 1.0 * (a > b), 0.0)
    low = np.where(a == b, 0.5 - 0.5 * level, np.where(a > b, endpoint, 0.0))
    return low, np.where(a == b, 0.5 + 0.5 * level, np.where(a > b, 1.0, endpoint))


def compute_hdr(a: float, b: float, level: float) -> list[tuple[float, float]]:
    if a < 1.0 and b < 1.0:
        low, high = ufuncs.find_equal_density_points(a, b, level)
        return [(0.0, low), (high, 1.0)]
    return [compute_hdi(a, b, level)]
