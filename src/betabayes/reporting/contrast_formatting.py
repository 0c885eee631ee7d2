"""Formatting of differences, in percentage points, and of lifts, in percent marked as relative."""

import math
from collections.abc import Mapping

from betabayes.reporting.formatting import count_decimals, format_exact_rate

_MIN_FIXED_POINT, _MAX_FIXED_POINT = 1e-9, 1e9


def format_points(value: float) -> str:
    """Format a magnitude, such as an expected loss: '0.82 points'."""
    return f"{_format_percent(value, abs(value), '')} points" if value else "0 points"


def format_difference(summary: Mapping[str, float | None]) -> str:
    """Format the median, low and high of a difference: '-0.82 points (-1.33 to -0.31)'."""
    return "{} points ({} to {})".format(*_format_summary(summary, -math.inf))


def format_lift(summary: Mapping[str, float | None]) -> str:
    """Format the median, low and high of a lift: '-4.3% relative (-6.9% to -1.7%)'."""
    return "{}% relative ({}% to {}%)".format(*_format_summary(summary, -1.0)).replace(
        "infinite%", "infinite"
    )


def format_odds_ratio(summary: Mapping[str, float]) -> str:
    """Format the median, low and high of an odds ratio: '1.27 (0.98 to 1.65)'."""
    half_width = 0.5 * (summary["high"] - summary["low"])

    def format_value(value: float) -> str:
        if not 1e-4 <= value < 1e6:
            return "infinite" if math.isinf(value) else f"{value:.2g}"
        return f"{value:,.{count_decimals(min(half_width, value) or value)}f}"

    return "{} ({} to {})".format(*(format_value(summary[name]) for name in ("median", "low", "high")))


def format_change(before: float, after: float) -> str:
    """Format the change between two rates: '+0.80 points, or +4.4% relative'."""
    change = after - before
    lift = f", or {_format_percent(change / before, abs(change) / before)}% relative" if before else ""
    return f"{_format_percent(change, abs(change))} points{lift}"


def format_margin(margin: tuple[float, bool]) -> str:
    """Format a (size, is_relative) pair: '0.5 points' or '1% relative'."""
    size, is_relative = margin
    percentage = format_exact_rate(size)
    return f"{percentage} relative" if is_relative else f"{percentage[:-1]} point{'s' * (percentage != '1%')}"


def _format_percent(value: float, resolution: float, sign: str = "+") -> str:
    """Format 100 * `value`, without a unit, to two significant digits of `resolution`."""
    if math.isinf(value):
        return "infinite"
    percent, scale = 100 * value, 100 * (resolution or 1)
    if abs(percent) >= _MAX_FIXED_POINT or scale < _MIN_FIXED_POINT:
        return f"{percent:{sign}.1e}" if percent else "0"
    text = f"{percent:{sign},.{count_decimals(scale)}f}"
    return text if text.strip("+-0.") else text.lstrip("+-")


def _format_summary(summary: Mapping[str, float | None], lower_bound: float) -> list[str]:
    """Resolve two digits of the half-width, of each magnitude, and of the distance to `lower_bound`."""
    median, low, high = (
        math.inf if summary[name] is None else summary[name] or 0.0 for name in ("median", "low", "high")
    )
    half_width = 0.5 * (high - low) if low < math.inf else 1.0
    min_magnitude = min(half_width, abs(median - low), abs(high - median))
    return [
        _format_percent(
            value, min(half_width, max(abs(value), min_magnitude), max(value - lower_bound, 1e-6), 1.0)
        )
        for value in (median, low, high)
    ]
