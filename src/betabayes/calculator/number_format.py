"""The display settings of the teaching views: significant digits, and percentages or a 0-to-1 scale."""

from dataclasses import dataclass
from decimal import Decimal

from betabayes.calculator.charts import format_percent_tick
from betabayes.calculator.form import Form
from betabayes.reporting import formatting

_DIGIT_CHOICES = ("auto", "2", "3", "4", "5", "6", "8", "10")
_MIN_EXACT_RATE = 1e-12


@dataclass(frozen=True)
class NumberFormat:
    """Formats rates and probabilities. If `digit_count` is None, they are rounded as in reports."""

    digit_count: int | None = None
    is_decimal: bool = False

    @classmethod
    def from_form(cls, form: Form) -> NumberFormat:
        digits = form.parse_choice("digits", _DIGIT_CHOICES, optional=True)
        scale = form.parse_choice("scale", ["percent", "decimal"], optional=True)
        return cls(None if digits == "auto" else int(digits), scale == "decimal")

    def format_rate(self, rate: float, spread: float = 1.0) -> str:
        if self.digit_count is None or rate in (0, 1):
            return self._apply_scale(formatting.format_rate(rate, spread))
        text = f"{100 * rate:#.{self.digit_count}g}".removesuffix(".")
        # A rate below 1 is never rounded to 100%.
        return self._apply_scale(formatting.format_rate(rate) if float(text) == 100 else f"{text}%")

    def format_probability(self, probability: float) -> str:
        if self.digit_count is None or not 1e-300 < probability < 1 - 1e-14:
            return self._apply_scale(formatting.format_probability(probability))
        return self.format_rate(probability)

    def format_interval(self, low: float, high: float, separator: str = "to") -> str:
        return f"{self.format_rate(low, high - low)} {separator} {self.format_rate(high, high - low)}"

    def describe_interval(self, low: float, high: float, level: float) -> str:
        return (
            f"The rate is between {self.format_interval(low, high, 'and')} with probability "
            f"{self.format_input(level)} (the equal-tailed credible interval)."
        )

    def format_input(self, rate: float) -> str:
        """Format a rate that the user entered: unrounded, unless it is a fraction such as 1/3."""
        if float(f"{rate:.15g}") != rate or (rate < 1 - 1e-9 and float(f"{rate:.14g}") != rate):
            return self.format_rate(rate)
        text = f"{100 * rate:.12g}%" if rate <= _MIN_EXACT_RATE else formatting.format_exact_rate(rate)
        return self._apply_scale(text)

    def format_number(self, value: float, default_digit_count: int = 3) -> str:
        return f"{value + 0.0:.{self.digit_count or default_digit_count}g}"  # adding 0.0 converts -0.0 to 0.0

    def format_tick(self, value: float, step: float) -> str:
        return self._apply_scale(format_percent_tick(value, step))

    def _apply_scale(self, percentage: str) -> str:
        """Shift the decimal point of a text such as '93.75%' or '>99.9999%', which keeps its digits."""
        if not self.is_decimal:
            return percentage
        digits = percentage.lstrip("<>")
        value = Decimal(digits.removesuffix("%")).scaleb(-2)
        text = f"{value:.0f}" if value in (0, 1) else f"{value:{'e' if 'e' in digits else 'f'}}"
        return percentage.removesuffix(digits) + text
