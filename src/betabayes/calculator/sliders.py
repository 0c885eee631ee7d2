"""The discrete values of each slider. The page copies a stop's text into the slider's form field."""

from collections.abc import Sequence

import numpy as np

# Two-digit mantissas that are approximately evenly spaced on a log scale.
_MANTISSAS = [*range(10, 30), *range(30, 60, 2), *range(60, 100, 5)]


def _build_log_stops(min_exponent: int, max_exponent: int) -> list[float]:
    """Return round values from 10**min_exponent to 10**max_exponent, inclusive."""
    exponents = range(min_exponent, max_exponent)
    stops = [float(f"{mantissa}e{exponent - 1}") for exponent in exponents for mantissa in _MANTISSAS]
    return [*stops, 10.0**max_exponent]


_SHAPE_STOPS = _build_log_stops(-1, 3)
_RATE_STOPS = [index / 200 for index in range(1, 200)]
_STOPS_BY_FIELD = {
    "alpha": _SHAPE_STOPS,
    "beta": _SHAPE_STOPS,
    "weight": _build_log_stops(0, 4),
    "mean": _RATE_STOPS,
    "low": _RATE_STOPS,
    "high": _RATE_STOPS,
}


def format_slider_stops() -> dict[str, list[str]]:
    return {
        field: [f"{100 * stop:g}%" if stops is _RATE_STOPS else f"{stop:g}" for stop in stops]
        for field, stops in _STOPS_BY_FIELD.items()
    }


def find_slider_indices(**values: float) -> dict[str, int]:
    """Return, for each field in `values`, the index of the nearest stop."""
    return {field: find_nearest_index(_STOPS_BY_FIELD[field], value) for field, value in values.items()}


def find_nearest_index(stops: Sequence[float], value: float) -> int:
    # Clamp `value`, since its distances to all stops round to the same float when it is very large.
    return int(np.abs(np.subtract(stops, min(value, stops[-1]))).argmin())
