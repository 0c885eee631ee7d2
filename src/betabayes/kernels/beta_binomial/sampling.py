"""Binomial variates by inversion. A variate depends only on its key and index."""

from math import nan

from betabayes.kernels.backends.primitives import Real, any_of, exp, log1p, minimum, sqrt, where
from betabayes.kernels.beta.sampling import draw_uniform, seed_state

MAX_MEAN = 100.0  # the search takes about one step per success; above this, rejection sampling is faster
MAX_STEPS = 250  # at least 15 standard deviations above the mean


def draw_binomial(index: Real, n: Real, p: Real, key: Real) -> Real:
    """Return the Binomial(n, p) variate at `index` in the stream of `key`, or NaN to request another method.

    The result is NaN if n min(p, 1 - p) > MAX_MEAN, or if the uniform variate exceeds the rounded total mass.
    """
    rate = minimum(p, 1.0 - p)
    is_supported = n * rate <= MAX_MEAN
    residual = where(is_supported, draw_uniform(seed_state(key, index))[1], 0.0)
    odds, mass = rate / (1.0 - rate), exp(where(is_supported, n, 0.0) * log1p(-rate))
    count, k = 0.0, 0.0
    for _ in range(MAX_STEPS):
        residual = residual - mass
        if not any_of(residual > 0.0):
            break
        count = count + where(residual > 0.0, 1.0, 0.0)
        mass, k = mass * ((n - k) * odds * (1.0 / (k + 1.0))), k + 1.0
    return where(is_supported & (residual <= 0.0), where(p > 0.5, n - count, count), nan)


def compute_binomial_key(n: Real, p: Real, key: Real) -> Real:
    """Return the sort key of `draw_binomial`: a bucket of the expected number of steps."""
    mean = n * minimum(p, 1.0 - p)
    return where(mean <= MAX_MEAN, 1.0 + 2.0 * sqrt(mean), 0.0)
