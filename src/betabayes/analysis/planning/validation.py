"""Limits and argument validation for plans."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.validation import Values, as_float, as_scalar, as_scalar_level, check_condition
from betabayes.distributions.arms import Arm, ArmComponents, check_shapes
from betabayes.distributions.beta import Beta
from betabayes.distributions.mixture import Mixture

type RatePair = tuple[float, float]
type SolvedQuantity = Literal["trials", "power", "effect"]

MAX_TRIALS_PER_ARM = 10**10
MAX_ADDITIONAL_TRIALS = 10**7  # per arm of a running test
MAX_PLANNED_ARMS = 20
MAX_LOOKS = 1000
MAX_THRESHOLD = 1 - 1e-9


def select_unknown(rates: object, baseline: object, trials_per_arm: object, power: object) -> SolvedQuantity:
    """Return the quantity to solve for, given the arguments of a plan, which are None if omitted."""
    if rates is not None and baseline is None and (trials_per_arm is None or power is None):
        return "trials" if trials_per_arm is None else "power"
    if rates is None and baseline is not None and trials_per_arm is not None:
        return "effect"
    raise ValueError("pass rates with either power or trials_per_arm, or baseline with trials_per_arm")


def as_threshold(value: float | None, name: str = "threshold") -> float:
    threshold = as_scalar_level(value, name)
    message = f"{name} must be above 0.5 and at most {MAX_THRESHOLD}, not {{}}"
    check_condition(0.5 < threshold <= MAX_THRESHOLD, message.format, threshold)
    return threshold


def as_rates(rates: ArrayLike) -> tuple[float, ...]:
    values = as_float("rates", rates)
    if np.ndim(values) != 1 or len(values) < 2:
        raise ValueError(f"rates must be the arms' true rates, like (0.18, 0.19), not {rates!r:.60}")
    message = "rates must be from 0 to 1, like 0.19, not {}"
    check_condition((values >= 0) & (values <= 1), message.format, values)
    return tuple(values.tolist())


def as_rate_pair(rates: ArrayLike) -> RatePair:
    first, second, *others = as_rates(rates)
    if others:
        raise ValueError(f"rates must be the two arms' true rates, like (0.18, 0.19), not {rates!r:.60}")
    return first, second


def as_sample_size(name: str, value: ArrayLike, minimum: int = 0, maximum: int = MAX_TRIALS_PER_ARM) -> int:
    return int(as_scalar(name, as_sample_sizes(name, value, minimum, maximum)))


def as_sample_sizes(
    name: str, value: ArrayLike, minimum: int = 0, maximum: int = MAX_TRIALS_PER_ARM
) -> Values:
    sizes = as_float(name, value)
    message = f"{name} must be an integer from {minimum:,} to {maximum:,}, not {{}}"
    check_condition(
        (sizes >= minimum) & (sizes <= maximum) & (np.floor(sizes) == sizes), message.format, sizes
    )
    return sizes


def as_daily_trials(value: float | None) -> float | None:
    if value is None:
        return None
    daily_trials = as_scalar("daily_trials", value)
    message = "daily_trials must be finite and at least 1e-6, not {}"
    check_condition(1e-6 <= daily_trials < np.inf, message.format, daily_trials)
    return daily_trials


def as_prior(value: Arm | None, name: str = "prior") -> Arm:
    """Validate a scalar `Beta` or `Mixture`. None means Beta(1, 1)."""
    if value is None:
        return Beta(1, 1)
    if not isinstance(value, Beta | Mixture) or value.shape:
        raise ValueError(f"{name} must be one Beta or Mixture, like Beta(2, 2), not {value!r:.60}")
    check_shapes(*ArmComponents.from_arm(value)[:2])
    return value
