"""Sufficient statistics of observed proportions, and the Newton step of their maximum likelihood fit."""

from betabayes.kernels.backends.primitives import Real, exp, expm1, where
from betabayes.kernels.special import compute_remainder_derivatives, negative_log1pmx


def compute_sample_deviations(x: Real, mean: Real, complement: Real) -> tuple[Real, Real, Real]:
    """Return x - mean, and the amounts by which log(x) and log(1 - x) are below their tangents at `mean`."""
    offset = where(mean < complement, x - mean, complement - (1.0 - x))  # subtract the pair nearer 0
    return (
        offset,
        negative_log1pmx(offset / mean, x, 1.0 / mean),
        negative_log1pmx(-offset / complement, 1.0 - x, 1.0 / complement),
    )


def compute_digamma_terms(z: Real) -> tuple[Real, Real]:
    """Return z (log z - psi(z)) and z (z psi'(z) - 1), which both lie between 1/2 and 1."""
    slope, curvature = compute_remainder_derivatives(z)
    return 0.5 - slope, 0.5 + curvature


def compute_fit_step(
    shift: Real, n: Real, mean: Real, complement: Real, residual: Real, dispersion_a: Real, dispersion_b: Real
) -> tuple[Real, Real]:
    """Return the Newton steps of `shift` = logit(a / n) - logit(mean) and of log(n), where n = a + b.

    The last three arguments are the sample means of `compute_sample_deviations`. The scores are expanded
    about `mean`, so that their large logarithms cancel analytically.
    """
    scaled_mean = mean * exp(shift)
    p, q = scaled_mean / (scaled_mean + complement), complement / (scaled_mean + complement)
    a, b = n * p, n * q
    score_a, information_a = compute_digamma_terms(a)
    score_b, information_b = compute_digamma_terms(b)
    score_n, information_n = compute_digamma_terms(n)
    shift_score = (score_a / a - dispersion_a) - (score_b / b - dispersion_b)
    shift_score = shift_score + (residual / mean + residual / complement) - shift
    # The divergence of p from `mean` is of second order in the shift.
    divergence = p * negative_log1pmx(complement * expm1(-shift), mean, 1.0 / p)
    divergence = divergence + q * negative_log1pmx(mean * expm1(shift), complement, 1.0 / q)
    excess = divergence - residual * expm1(shift) * (q / complement)
    size_score = (score_a + score_b - score_n) - (a * dispersion_a + b * dispersion_b + n * excess)
    # Solve the 2 x 2 system of the expected information.
    shift_slope = 1.0 + q * (information_a / a) + p * (information_b / b)
    upper_cross, lower_cross = information_a / a - information_b / b, q * information_a - p * information_b
    size_slope = information_a + information_b - information_n
    determinant = shift_slope * size_slope - upper_cross * lower_cross
    return (
        (shift_score * size_slope - upper_cross * size_score) / determinant,
        (size_score * shift_slope - lower_cross * shift_score) / determinant,
    )
