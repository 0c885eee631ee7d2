"""Solve a power function for the sample size, or for the detectable effect."""

from collections.abc import Callable
from math import floor, log10, sqrt

from betabayes.analysis.planning.allocation import Allocation
from betabayes.analysis.planning.search import compute_z_score, find_smallest_integer
from betabayes.analysis.planning.validation import MAX_TRIALS_PER_ARM

# Below this variance of the difference in counts, power is not monotone in the sample size, so an exact
# search also scans this many smaller sizes.
_MIN_MONOTONE_VARIANCE = 500
_SCANNED_SIZE_COUNT = 60


def find_sample_size(
    get_power: Callable[[int], float],
    allocation: Allocation,
    arms: tuple[int, int],
    target_power: float,
    critical_z: float,
    *,
    is_exact: bool,
) -> int:
    """Return the mean trials per arm that attain `target_power`, to three digits unless `is_exact`.

    The search starts from the normal approximation for the pair `arms`, with the bound `critical_z`.
    """
    variance, required_z = allocation.compute_variance(*arms), _compute_effect_z(target_power, critical_z)
    difference = abs(allocation.rates[arms[0]] - allocation.rates[arms[1]])
    initial_guess = min(required_z * sqrt(variance) / difference, MAX_TRIALS_PER_ARM) ** 2
    unit = 1 if is_exact else int(_choose_unit(max(initial_guess, 100)))
    size = MAX_TRIALS_PER_ARM + 1
    if initial_guess < 1.1 * MAX_TRIALS_PER_ARM:
        size = unit * _find_multiple(
            lambda multiple: get_power(unit * multiple),
            MAX_TRIALS_PER_ARM // unit,
            initial_guess / unit,
            (target_power, critical_z),
            exponent=2,
        )
    if size > MAX_TRIALS_PER_ARM:
        raise ValueError(
            f"rates={allocation.rates} need more than the limit of {MAX_TRIALS_PER_ARM:,} trials per arm"
        )
    # The arm with fewer trials determines how coarse the counts are.
    if not is_exact or size * variance * (2 * min(allocation.shares)) ** 2 >= _MIN_MONOTONE_VARIANCE:
        return size
    smaller_sizes = range(max(1, size - _SCANNED_SIZE_COUNT, size // 2), size)
    return next((candidate for candidate in smaller_sizes if get_power(candidate) >= target_power), size)


def estimate_detectable_rate(
    get_power: Callable[[float], float],
    allocation: Allocation,
    mean_trials: int,
    target_power: float,
    critical_z: float,
    lower_is_better: bool,
) -> float:
    """Return the nearest better rate that attains `target_power`, to three digits of the difference."""
    baseline, sign = allocation.rates[0], -1 if lower_is_better else 1
    required_z = _compute_effect_z(target_power, critical_z)
    trials, max_difference = max(mean_trials, 1), baseline if lower_is_better else 1.0 - baseline
    # The second term dominates for rare events, whose variance comes from the changed rate.
    initial_guess = required_z * sqrt(allocation.compute_variance(0, 1) / trials) + required_z**2 / trials / 2
    initial_guess = min(initial_guess, max_difference)
    unit = _choose_unit(initial_guess)
    max_multiple = floor(max_difference / unit)

    def get_rate(multiple: int) -> float:
        return min(max(float(f"{baseline + sign * unit * multiple:.15g}"), 0.0), 1.0)

    multiple = _find_multiple(
        lambda multiple: get_power(get_rate(multiple)),
        max_multiple,
        initial_guess / unit,
        (target_power, critical_z),
        exponent=1,
    )
    if not 1 < multiple <= max_multiple:
        raise create_effect_error(mean_trials, target_power, is_attained_at_baseline=multiple == 1)
    return get_rate(multiple)


def create_effect_error(trials: int, target_power: float, *, is_attained_at_baseline: bool) -> ValueError:
    reason = "equal rates already exceed" if is_attained_at_baseline else "no better rate attains"
    return ValueError(
        f"with {trials:,} trials per arm, {reason} a power of {target_power:g}; change the size or the power"
    )


def _find_multiple(
    get_power: Callable[[int], float],
    maximum: int,
    initial_guess: float,
    target: tuple[float, float],
    exponent: int,
) -> int:
    """Search 1 to `maximum`, for a quantity that is about proportional to a power of the effect's z-score."""
    target_power, critical_z = target

    def probe_multiple(multiple: int) -> tuple[bool, float]:
        power = get_power(multiple)
        ratio = _compute_effect_z(target_power, critical_z) / _compute_effect_z(power, critical_z)
        return power >= target_power, multiple * (min(ratio, 3.0) ** exponent - 1.0)

    return find_smallest_integer(probe_multiple, 1, maximum + 1, initial_guess)


def _compute_effect_z(power: float, critical_z: float) -> float:
    """Return the true effect, in standard errors, that has this `power` under the normal approximation."""
    return max(critical_z + compute_z_score(power), 0.1)


def _choose_unit(value: float) -> float:
    return 10.0 ** (floor(log10(value)) - 2)
