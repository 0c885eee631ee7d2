"""Formatting of rates as percentages, or per a number of trials."""

import math
from typing import NamedTuple

from betabayes.reporting.formatting import format_exact_rate, format_probability, format_rate


class RateFormatter(NamedTuple):
    """Formats rates as successes per `per` trials, or as percentages if `per` is None."""

    per: int | None = None

    @property
    def unit(self) -> str:
        return f" per {self.per:,}" if self.per else ""

    def format_rate(self, rate: float, width: float = 1.0) -> str:
        """Format `rate` with enough decimals for two significant digits of the interval `width`."""
        if self.per is None:
            return format_rate(rate, width)
        value = rate * self.per
        if 0 < value < 1e-6:
            return f"{value:.1e}"
        resolution = min(value, width * self.per) or value
        decimals = min(12, max(1, 1 - math.floor(math.log10(resolution)))) if value else 0
        return f"{value:,.{decimals}f}"

    def format_interval(self, low: float, high: float) -> str:
        """Format an interval. An endpoint within 1e-6 widths of 0 or 1 is abbreviated."""
        width = high - low
        low_text = self.format_rate(0.0 if low < 1e-6 * width else low, width)
        is_near_one = self.per is None and 0 < 1 - high < 1e-6 * width
        return f"{low_text} to {format_probability(high) if is_near_one else self.format_rate(high, width)}"

    def format_estimate(self, mean: float, low: float, high: float) -> str:
        return f"{self.format_rate(mean, high - low)}{self.unit} ({self.format_interval(low, high)})"

    def format_threshold(self, rate: float) -> str:
        return f"{rate * self.per:,.12g}" if self.per else format_exact_rate(rate)
