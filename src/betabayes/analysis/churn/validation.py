"""Validation of survivors, periods and lifetimes. Errors hold the element's index, to locate its cell."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.errors import Message, Option, OptionError
from betabayes.core.validation import FloatArray, as_float, format_float

MAX_PERIODS = 100_000
MAX_CUSTOMERS = 1e12
_MAX_GAPS = 500  # each gap between observed periods adds its own terms to the likelihood
PERCENT_HINT = Message("for percentages or shares, add ", Option("percent", True))


class ElementError(OptionError):
    """An invalid element of the array `name`. `reason` states the rule and the value."""

    def __init__(self, name: str, index: int, reason: str) -> None:
        super().__init__(f"{name} ", reason, f" (at index {index})")
        self.name, self.index, self.reason = name, index, reason

    def __reduce__(self) -> tuple[Any, ...]:
        return ElementError, (self.name, self.index, str(self.reason))


def check_elements(name: str, is_valid: NDArray[np.bool_], describe_element: Callable[[int], str]) -> None:
    """Raise `ElementError` at the first false element of `is_valid`, with the reason `describe(index)`."""
    if not is_valid.all():
        index = int(np.argmin(is_valid))
        raise ElementError(name, index, describe_element(index))


def check_integers(name: str, values: NDArray[Any], low: int, high: int) -> None:
    """Raise `ElementError` unless all `values` are integers from `low` to `high`."""
    rule = "0 or 1" if high == 1 else f"an integer of at least {low} and at most {high:,}"
    check_elements(
        name,
        (values >= low) & (values <= high) & (values == np.floor(values)),
        lambda i: f"must be {rule}, not {format_float(values[i])}",
    )


def as_periods(periods: Any) -> NDArray[np.intp]:
    """Return validated observed periods, which increase from 0."""
    values = as_float("periods", periods)
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"periods must list the period of each observation, not {periods!r:.60}")
    check_integers("periods", values, 0, MAX_PERIODS)
    steps = np.diff(values)
    check_elements(
        "periods",
        np.append(True, steps > 0),
        lambda i: f"must increase, but {values[i - 1]:.0f} is followed by {values[i]:.0f}",
    )
    if values[0]:
        raise ElementError("periods", 0, f"must start at 0, the initial cohort, not at {values[0]:.0f}")
    if (gap_count := int(np.sum(steps > 1))) > _MAX_GAPS:
        raise ValueError(
            f"periods can have at most {_MAX_GAPS} gaps, not {gap_count:,}; count them in a longer unit"
        )
    return values.astype(np.intp)


def as_cohort(name: str, values: Any, percent: bool) -> FloatArray:
    """Return validated counts or percentages, without the trailing NaNs that mark future periods."""
    series = as_float(name, values)
    observed_indices = np.flatnonzero(~np.isnan(series))
    if np.ndim(series) != 1 or not 0 < len(observed_indices) <= MAX_PERIODS + 1:
        raise ValueError(f"{name} must list a number for each period, from 0 to at most {MAX_PERIODS:,}")
    series = series[: observed_indices[-1] + 1]
    check_elements(name, ~np.isnan(series), lambda _: "cannot skip a period, but a value is missing")
    check_elements(
        name,
        (series >= 0) & (series <= MAX_CUSTOMERS),
        lambda i: f"must be 0 or more and at most {MAX_CUSTOMERS:g}, not {format_float(series[i])}",
    )
    check_elements(
        name,
        np.append(True, np.diff(series) <= 0),
        lambda i: (
            f"must not increase between periods, but {format_float(series[i - 1])} is followed by "
            f"{format_float(series[i])}"
        ),
    )
    if percent:
        if series[0] not in (1, 100):
            rule = "must start with 100 as percentages, or with 1 as shares"
            raise ElementError(name, 0, f"{rule}, not {format_float(series[0])}")
        return series * (100.0 / series[0])
    counts = np.rint(series)
    check_elements(
        name,
        np.abs(series - counts) <= 1e-14 * counts,  # accepts rounding error, as in 0.551 * 1000
        lambda i: Message(f"must be integers, not {format_float(series[i])}; ", PERCENT_HINT),
    )
    return counts
