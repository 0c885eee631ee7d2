"""The rates at which a binomial log likelihood is a given drop below its maximum."""

from betabayes.kernels.backends.primitives import Real, any_of, exp, expm1, minimum, sqrt, where
from betabayes.kernels.beta.hdi import POWER_LAW_LOGIT
from betabayes.kernels.comparison.logit_density import compute_log_density_drop

# Where the drop is exponential in the offset, a step reduces the offset by about 1.
_MAX_STEP_COUNT = 800


def find_drop_offset(a: Real, b: Real, drop: Real) -> Real:
    """Return the positive logit offset with this drop. The drop is convex, so Newton's method converges."""
    offset = sqrt(2.0 * drop * (1.0 / a + 1.0 / b))
    is_active = offset > 0.0
    for _ in range(_MAX_STEP_COUNT):
        if not any_of(is_active):
            break
        excess = a / (a + b) * expm1(minimum(offset, POWER_LAW_LOGIT))
        step = (compute_log_density_drop(a, b, offset) - drop) / (b * (excess / (1.0 + excess)))
        offset = where(is_active, offset - step, offset)
        is_active = is_active & (abs(step) > 1e-9 * minimum(offset, 1.0) + 1e-15 * offset)
    return offset


def find_upper_bound(successes: Real, failures: Real, drop: Real) -> tuple[Real, Real]:
    """Return the bound above the observed rate, and its complement."""
    is_interior = (successes > 0.0) & (failures > 0.0)
    a, b = where(is_interior, successes, 1.0), where(is_interior, failures, 1.0)
    inverse_odds = b / a * exp(-find_drop_offset(a, b, drop))
    # Without successes, the log likelihood is failures * log(1 - rate).
    log_complement = where(failures > 0.0, -drop / where(failures > 0.0, failures, 1.0), -1e300)
    return (
        where(is_interior, 1.0 / (1.0 + inverse_odds), -expm1(log_complement)),
        where(is_interior, inverse_odds / (1.0 + inverse_odds), exp(log_complement)),
    )


def find_likelihood_interval(successes: Real, failures: Real, drop: Real) -> tuple[Real, Real]:
    return find_upper_bound(failures, successes, drop)[1], find_upper_bound(successes, failures, drop)[0]
