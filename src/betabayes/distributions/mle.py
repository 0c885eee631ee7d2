"""Maximum likelihood estimation of a Beta distribution from observed proportions."""

import math
from typing import Any

import numpy as np

from betabayes.core.validation import MAX_SHAPE, Values, as_float, check_condition, format_float, is_in_range
from betabayes.kernels.predictive_ufuncs import compute_fit_step, compute_sample_deviations
from betabayes.kernels.special import MIN_SUBNORMAL

_MAX_ITERATIONS = 1000  # a shift of 700, the limit of a float64 exponential, takes 700 steps
_STEP_TOLERANCE = 1e-9  # convergence is quadratic, so the error after such a step is below rounding
_MAX_PROPORTION = math.nextafter(1.0, 0.0)


def fit_proportions(proportions: Any) -> tuple[float, float]:
    """Solve psi(a) - psi(a + b) = mean log x, and likewise for b and 1 - x, by damped Newton steps."""
    x = _as_proportions(proportions)
    mean = float(x.sum()) / x.size
    complement = 1.0 - mean if mean < 0.5 else float((1.0 - x).sum()) / x.size
    deviations = [float(values.sum()) / x.size for values in compute_sample_deviations(x, mean, complement)]
    dispersion = mean * deviations[1] + complement * deviations[2]
    if dispersion < 0.5 / MAX_SHAPE:
        raise ValueError(
            f"the proportions are so close to {mean:.3g} that their Beta has a shape above 1e300"
        )
    shift, concentration = 0.0, 0.5 / dispersion  # exact in the limit of large shapes
    for _ in range(_MAX_ITERATIONS):
        shift_step, log_step = compute_fit_step(shift, concentration, mean, complement, *deviations)
        damping = max(1.0, abs(shift_step), 1.25 * abs(log_step))
        # The score is nearly linear in 1 / concentration.
        shift, concentration = shift + shift_step / damping, concentration / (1.0 - log_step / damping)
        shift_precision = 1.0 + math.sqrt(concentration * mean * complement)
        if abs(shift_step) * shift_precision + abs(log_step) < _STEP_TOLERANCE:
            scaled_mean = mean * math.exp(shift)
            total = scaled_mean + complement
            return concentration * (scaled_mean / total), concentration * (complement / total)
    raise ArithmeticError(f"the fit to {x.size:,} proportions did not converge in {_MAX_ITERATIONS} steps")


def _as_proportions(proportions: Any) -> Values:
    x = np.atleast_1d(as_float("proportions", proportions))
    if x.ndim > 1:
        raise ValueError(f"proportions must be one-dimensional, not an array of shape {x.shape}")
    if not is_in_range(x, MIN_SUBNORMAL, _MAX_PROPORTION):
        check_condition((x >= 0) & (x <= 1), "each proportion must be between 0 and 1, not {}".format, x)
        zero_count, one_count = np.count_nonzero(x == 0), np.count_nonzero(x == 1)
        raise ValueError(
            f"{zero_count + one_count:,} of {x.size:,} proportions are exactly 0 or 1 "
            f"({zero_count:,} at 0, {one_count:,} at 1), where the likelihood is unbounded; "
            "pass the underlying counts to fit_prior or betabayes rank"
        )
    if x.size < 2:
        raise ValueError(f"a fit needs at least 2 proportions to estimate their variance, not {x.size}")
    if x[0] == x[-1] and x.min() == x.max():
        raise ValueError(
            f"all {x.size:,} proportions are {format_float(x[0])}: with zero variance, "
            "alpha + beta is infinite, and the rate is that value"
        )
    return x
