"""Rounding and formatting of counts, rates and probabilities for display."""

import math
from decimal import Decimal

# Probabilities closer than this to 0 or 1 are displayed as a bound.
_PROBABILITY_FLOOR = 1e-6
_MIN_FIXED_POINT_RATE = 1e-9
_MAX_PERCENT_DECIMALS = 14  # the precision of a float


def count_decimals(uncertainty: float, digit_count: int = 2) -> int:
    """Return the decimal places, at least 0, that show `digit_count` significant digits of `uncertainty`."""
    return max(0, digit_count - 1 - math.floor(math.log10(uncertainty)))


def format_count(count: int) -> str:
    return f"{count:,}"


def format_quantity(count: float, noun: str, plural: str = "") -> str:
    """Format `count` with `noun`, or with `plural` (default: noun + 's'): '1 trial', '1,200 trials'."""
    return f"{count:,.15g} {noun if count == 1 else plural or f'{noun}s'}"


def format_shape(shape: float) -> str:
    """Format a shape parameter with six significant digits, or one decimal place if that shows more."""
    return f"{shape:.{min(16, max(6, len(str(int(shape))) + 1))}g}"


def format_beta(alpha: float, beta: float) -> str:
    return f"Beta({format_shape(alpha)}, {format_shape(beta)})"


def format_exact_rate(rate: float) -> str:
    """Format a user-supplied level or threshold without rounding: '95%', '99.5%'."""
    return f"{Decimal(repr(rate)).scaleb(2):f}%"


def format_rate(rate: float, spread: float = 1.0) -> str:
    """Format a percentage that resolves two digits of `spread`, and of the distance to 0 and to 1."""
    if rate in (0, 1):
        return f"{rate:.0%}"
    if rate < _MIN_FIXED_POINT_RATE:
        return f"{100 * rate:.1e}%"
    resolution = min(rate, 1 - rate, spread if spread > 0 else 1)
    return f"{rate:.{min(max(1, count_decimals(100 * resolution)), _MAX_PERCENT_DECIMALS)}%}"


def format_interval(low: float, high: float) -> str:
    return f"{format_rate(low, high - low)} to {format_rate(high, high - low)}"


def format_probability(probability: float) -> str:
    """Format a computed probability, never as 0% or 100%, which it reaches only by rounding."""
    if probability < _PROBABILITY_FLOOR:
        return f"<{_PROBABILITY_FLOOR:.4%}"
    if probability > 1 - _PROBABILITY_FLOOR:
        return f">{1 - _PROBABILITY_FLOOR:.4%}"
    return format_rate(probability)


def format_probability_below(probability: float, level: float) -> str:
    """Format a `probability` below `level` with enough digits that it does not round up to `level`."""
    if probability < _PROBABILITY_FLOOR:
        return format_probability(probability)
    return format_rate(probability, 10 * (level - probability))


def format_p_value(p_value: float, digit_count: int = 2) -> str:
    """Return 'p = 0.032', with `digit_count` significant digits, or 'p < 0.0001'."""
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.{digit_count}g}"


def format_e_value(e_value: float) -> str:
    if not 1e-3 <= e_value <= 1e6:
        return "<0.001" if e_value < 1 else ">1,000,000"
    return f"{e_value:,.{count_decimals(e_value, 3)}f}"


def describe_omitted_rows(omitted_count: int) -> str:
    """Return the caption of a truncated table."""
    return f"... and {omitted_count:,} more. --out FILE.csv or --json gives them all."


def describe_columns(interval_kind: str, level: float, unit: str = "") -> str:
    """Return the sentence that defines the rate and interval columns of a table of groups."""
    return (
        f"Each rate is a posterior mean{unit}; the true rate is in the {interval_kind} interval "
        f"with probability {format_exact_rate(level)}."
    )
