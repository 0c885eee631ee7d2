"""Terms of the marginal log likelihood log B(a + s, b + f) - log B(a, b), for s successes and f failures.

Write log Gamma(z) = z log z - z + rho(z). Each rho term is small and depends on one count. The leading terms
are large and nearly cancel: `compute_deviances` cancels them analytically, and `compute_log_rising_term`
returns them separately for each count.
"""

from betabayes.kernels.backends.primitives import Real, any_of, log1p, where
from betabayes.kernels.special import (
    compute_remainder_derivatives,
    compute_stirling_remainder,
    negative_log1pmx,
)


def compute_remainder(z: Real) -> Real:
    """Return the Stirling remainder R(z) for any z > 0, so that rho(z) = R(z) + log(2 pi / z) / 2."""
    is_small = z < 1.0
    value = compute_stirling_remainder(where(is_small, z + 1.0, z))
    if any_of(is_small):
        value = where(is_small, value + ((z + 0.5) * log1p(1.0 / z) - 1.0), value)
    return value


def compute_log_rising_term(z: Real, k: Real) -> tuple[Real, Real, Real]:
    """Return two forms of the leading term of log Gamma(z + k) - log Gamma(z), and its rho term; k > 0.

    The first form omits k log k - k, and is accurate for z << k. The second omits k log z, and is accurate
    for z >> k.
    """
    total, log_ratio = z + k, log1p(k / z)
    return (
        z * log_ratio + k * log1p(z / k),
        total * negative_log1pmx(-k / total, z / total, 1.0),
        (compute_remainder(total) - compute_remainder(z)) - 0.5 * log_ratio,
    )


def compute_log_rising_derivatives(z: Real, k: Real) -> tuple[Real, Real, Real, Real]:
    """Return z g', -z^2 g'', and the leading and rho terms of z g' - k.

    Here g(z) = log Gamma(z + k) - log Gamma(z).
    """
    ratio, z_fraction, k_fraction = k / z, z / (z + k), k / (z + k)
    slope, curvature = compute_remainder_derivatives(z)
    sum_slope, sum_curvature = compute_remainder_derivatives(z + k)
    rho_slope = 0.5 * k_fraction + (z_fraction * sum_slope - slope)
    rho_curvature = 0.5 * k_fraction * (1.0 + z_fraction) + (
        curvature - z_fraction * z_fraction * sum_curvature
    )
    deviance = negative_log1pmx(ratio, 1.0 + ratio, 1.0)
    return z * log1p(ratio) + rho_slope, z * k_fraction + rho_curvature, -z * deviance, rho_slope


def compute_deviance(count: Real, excess: Real, total: Real, rate: Real) -> Real:
    """Return count log(count / expected) + excess, where expected = total * rate = count + excess."""
    divisor = where(count > 0.0, count, 1.0)
    return where(count > 0.0, count * negative_log1pmx(excess / divisor, rate, total / divisor), excess)


def compute_deviances(a: Real, b: Real, s: Real, f: Real) -> tuple[Real, Real]:
    """Return the deviances of the prior and of the counts from the posterior mean.

    Their negated sum is the leading term of the log likelihood.
    """
    concentration, trials = a + b, s + f
    inverse_total = 1.0 / (concentration + trials)
    excess = (s * b - f * a) * inverse_total
    mean = (a + s) * inverse_total
    complement = (b + f) * inverse_total
    return (
        compute_deviance(a, excess, concentration, mean)
        + compute_deviance(b, -excess, concentration, complement),
        compute_deviance(s, -excess, trials, mean) + compute_deviance(f, excess, trials, complement),
    )
