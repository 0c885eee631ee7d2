"""Parsing of a view's state, which is both the content of its form and the query string of its link."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from urllib.parse import parse_qs, quote, urlencode

from betabayes.analysis.priors.prior import SHAPE_RANGE, Prior
from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.core.parsing import parse_proportion
from betabayes.distributions.beta import Beta
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_shape

# Users save links, so every later release must open format 1.
LINK_FORMAT = 1
_MAX_FIELD_COUNT = 500
_MAX_DENOMINATOR = 10**5
_ROUNDING_TOLERANCE = 4e-16
_GROUPED_DIGITS_PATTERN = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


class FieldError(ValueError):
    """An invalid value in a form field. `row` is its index among the fields with the same name."""

    def __init__(self, message: str, field: str, row: int = 0) -> None:
        super().__init__(message)
        self.field, self.row = field, row


class LinkError(ValueError):
    """A link that the page cannot have produced."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"This link is invalid or truncated: {reason}.")


@contextmanager
def attribute_errors_to_field(field: str, row: int = 0) -> Iterator[None]:
    """Convert a `ValueError` to a `FieldError`, which the page displays next to `field`."""
    try:
        yield
    except FieldError:
        raise
    except ValueError as error:
        raise FieldError(str(error), field, row) from None


class Form:
    """The fields of a link. `used_fields` records those that the view reads, for the canonical link."""

    def __init__(self, link: str) -> None:
        try:
            self._fields = parse_qs(
                link, keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELD_COUNT
            )
        except ValueError:
            raise LinkError(f"it is not a UTF-8 query string of at most {_MAX_FIELD_COUNT} fields") from None
        version = self._fields.pop("format", [""])[0]
        if re.fullmatch(r"[0-9]{1,9}", version) and int(version) > LINK_FORMAT:
            raise ValueError(f"This link has format {version}, which needs a newer betabayes.")
        if version != str(LINK_FORMAT):
            raise LinkError(f"it lacks format={LINK_FORMAT}")
        self.view_name = self._fields.pop("view", [""])[0]
        self.used_fields: dict[str, list[str]] = {}

    def set_default_fields(self, query: str) -> None:
        """Use the fields in `query` if the link has none besides `format` and `view`."""
        self._fields = self._fields or parse_qs(query, keep_blank_values=True)

    def to_link(self) -> str:
        """Return the canonical link. `view` is last, so that a truncated link is always invalid."""
        fields = {"format": [str(LINK_FORMAT)], **self.used_fields, "view": [self.view_name]}
        return urlencode(fields, doseq=True, quote_via=quote)

    def get_texts(self, field: str) -> list[str]:
        """Return all values of a field that may be absent or repeated."""
        self.used_fields[field] = [text.strip() for text in self._fields.get(field, [])]
        return self.used_fields[field]

    def get_text(self, field: str, row: int = 0) -> str:
        texts = self.get_texts(field)
        if row >= len(texts):
            raise LinkError(f"it lacks {field}")
        return texts[row]

    def get_optional_text(self, field: str, default: str = "") -> str:
        """Return a field that older links lack, and record `default` for it if it is absent."""
        self.used_fields[field] = self.get_texts(field)[:1] or [default]
        return self.used_fields[field][0]

    def get_transient_texts(self, field: str) -> list[str]:
        """Return the values of a field that affects one response only, and is omitted from the link."""
        return self._fields.get(field, [])

    def parse_flag(self, field: str) -> bool:
        return bool(self.get_texts(field)) and bool(self.parse_choice(field, ["yes"]))

    def parse_choice(self, field: str, choices: Sequence[str], *, optional: bool = False) -> str:
        """Return one of `choices`. An `optional` field that is absent has the first."""
        text = self.get_optional_text(field, choices[0]) if optional else self.get_text(field)
        if text not in choices:
            raise LinkError(
                f"{field} must be {' or '.join(filter(None, choices))}, not '{format_label(text)}'"
            )
        return text

    def parse_shape(self, field: str) -> float:
        with attribute_errors_to_field(field):
            return parse_shape(self.get_text(field))

    def parse_prior(self) -> Prior:
        return Prior(self.parse_shape("alpha"), self.parse_shape("beta"))

    def parse_rate(self, field: str, *, inclusive: bool = False) -> float:
        """Parse a rate written as 0.95, 95% or 19/20. It may equal 0 or 1 only if `inclusive`."""
        if not (text := self.get_text(field)):
            raise FieldError("enter a number, like 0.25, 25% or 1/4", field)
        with attribute_errors_to_field(field):
            return parse_rate(text, inclusive=inclusive)

    def parse_level(self) -> float:
        """Parse the probability that an arm must exceed to win."""
        if (level := self.parse_rate("level")) <= 0.5:
            raise FieldError("must be above 50% for one arm to win", "level")
        return level

    def parse_optional[T](self, field: str, parse_text: Callable[[str], T]) -> T | None:
        """Return None if the field is absent or empty, and otherwise the result of `parse_text`."""
        with attribute_errors_to_field(field):
            return parse_text(text) if (text := self.get_optional_text(field)) else None

    def parse_count(self, field: str, row: int = 0) -> int:
        text = self.get_text(field, row)
        with attribute_errors_to_field(field, row):
            return parse_count(text)


def parse_count(text: str) -> int:
    if not text:
        raise ValueError("enter a count, like 36")
    digits = _remove_thousands_separators(text)
    if not re.fullmatch(rf"[0-9]{{1,{MAX_COUNT_DIGITS}}}", digits):
        rule = f"must be a non-negative integer with at most {MAX_COUNT_DIGITS} digits"
        raise ValueError(f"{rule}, not '{format_label(text)}'")
    return int(digits)


def parse_rate(text: str, *, inclusive: bool = False) -> float:
    if "/" not in text:
        return parse_proportion(text, inclusive=inclusive)
    rate = _parse_number(text)
    if not (0 < rate < 1 or (inclusive and rate in (0, 1))):
        rule = "from 0 to 1" if inclusive else "more than 0 and less than 1"
        raise ValueError(f"{format_label(text)} must be {rule}, like 1/3")
    return abs(rate)


def _parse_number(text: str) -> float:
    """Parse a decimal number or a fraction."""
    try:
        terms = [float(_remove_thousands_separators(term.strip())) for term in text.split("/", 1)]
        return terms[0] / math.prod(terms[1:])
    except ValueError, ZeroDivisionError:
        raise ValueError(f"'{format_label(text)}' is not a number; write it like 0.5 or 1/3") from None


def parse_shape(text: str) -> float:
    """Parse a shape parameter. Raise `ValueError` if it is not a number in `SHAPE_RANGE`."""
    if not text:
        raise ValueError("enter a number, like 2 or 0.5")
    shape, (min_shape, max_shape) = _parse_number(text), SHAPE_RANGE
    if not min_shape <= shape <= max_shape:
        raise ValueError(f"must be positive, from {min_shape:g} to {max_shape:g}, not {format_label(text)}")
    return shape


def format_shape_fields(distribution: Beta) -> dict[str, str]:
    """Return the texts of the `alpha` and `beta` fields, rounded as they are displayed."""
    return {"alpha": format_shape(distribution.alpha), "beta": format_shape(distribution.beta)}


def format_exact_number(value: float) -> str:
    """Format `value` as a field text that loses no precision: a short decimal, a fraction, or all digits."""
    fraction = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
    if math.isclose(float(f"{value:.9g}"), value, rel_tol=_ROUNDING_TOLERANCE):
        return f"{value:.15g}"
    return str(fraction) if math.isclose(fraction, value, rel_tol=_ROUNDING_TOLERANCE) else repr(value)


def _remove_thousands_separators(text: str) -> str:
    return text.replace(",", "") if _GROUPED_DIGITS_PATTERN.fullmatch(text) else text
