"""Moments and the mode of Beta(a, b), rearranged to avoid overflow and cancellation."""

from betabayes.kernels.backends.primitives import Real, sqrt, where


def compute_mean(a: Real, b: Real) -> Real:
    return a / (a + b)


def compute_variance(a: Real, b: Real) -> Real:
    n = a + b
    return (a / n) * (b / n) / (n + 1.0)


def compute_standard_deviation(a: Real, b: Real) -> Real:
    n, variance = a + b, compute_variance(a, b)
    return where(variance > 1e-300, sqrt(variance), (sqrt(a) / n) * (sqrt(b) / sqrt(n + 1.0)))


def compute_mode(a: Real, b: Real) -> Real:
    """Return the mode, or NaN if the density is uniform or U-shaped."""
    # A shape below 1 puts a pole at its endpoint. Two poles, or a uniform density, give 0 / 0.
    weight_a = where(a < 1.0, 0.0, where(b < 1.0, 1.0, a - 1.0))
    weight_b = where(b < 1.0, 0.0, where(a < 1.0, 1.0, b - 1.0))
    return weight_a / (weight_a + weight_b)


def compute_skewness(a: Real, b: Real) -> Real:
    n = a + b
    return 2.0 * ((b - a) / (n + 2.0)) * (sqrt(n + 1.0) / (sqrt(a) * sqrt(b)))


def compute_excess_kurtosis(a: Real, b: Real) -> Real:
    n, skewness = a + b, compute_skewness(a, b)
    return 1.5 * ((n + 2.0) / (n + 3.0)) * skewness * skewness - 6.0 / (n + 3.0)
