"""Row filters, such as 'country = DE', 'visits >= 100' and 'model in a,b'."""

import csv
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from betabayes.core.errors import Option, OptionError
from betabayes.io.parsing.cells import is_missing, is_spreadsheet_error, normalize_value
from betabayes.io.parsing.dates import parse_dates
from betabayes.io.parsing.numbers import describe_invalid_count, is_ambiguous_number, parse_number

_INEQUALITIES: frozendict[str, Callable[[Any, Any], bool]] = frozendict(
    {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
)
_COMPARISON = re.compile(r"\s*(\"[^\"]+\"|.+?)\s*(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_MEMBERSHIP = re.compile(r"\s*(\"[^\"]+\"|.+?)\s+(not in|in)\s+(.+)", re.DOTALL | re.IGNORECASE)
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# Leading zeros, and more digits than a float holds, mark an identifier.
_IDENTIFIER = re.compile(r"0[0-9].*|[0-9]{16,}")
# The trailing zero of 3.10 distinguishes it from 3.1 in a column of text.
_TRAILING_ZERO = re.compile(r"[0-9]+\.[0-9]*[1-9]0+")
_VERSION_COLUMN = re.compile(r"version|release", re.IGNORECASE)
_VERSION = re.compile(r"[0-9]+\.[0-9]+")


class Condition(NamedTuple):
    """A parsed filter. `numbers` has NaN for each of `values` that is compared as text."""

    column: str
    operator: str
    values: tuple[str, ...]
    numbers: tuple[float, ...]

    @classmethod
    def from_text(cls, text: str) -> Condition:
        match = _COMPARISON.fullmatch(text) or _MEMBERSHIP.fullmatch(text)
        if match is None or re.search(r"^[<>=]|\s(and|or)\s.*[<>=]", match[3], re.IGNORECASE):
            raise OptionError(
                Option("where"),
                f" must be one condition, like 'country = DE', 'visits >= 100' or 'model in a,b', "
                f"not {text!r}; repeat it to give several",
            )
        values = [match[3].strip()]
        if match.re is _MEMBERSHIP:
            items = re.sub(r"^[(\[](.*)[)\]]$", r"\1", values[0]).replace("\n", " ")
            quote = "'" if re.search(r"(^|,)\s*'", items) else '"'
            values = [
                item.strip() for item in next(csv.reader([items], quotechar=quote, skipinitialspace=True))
            ]
        numbers = (math.nan if _IDENTIFIER.fullmatch(value) else parse_number(value, ".") for value in values)
        condition = cls(_unquote(match[1]), match[2].lower(), tuple(map(_unquote, values)), tuple(numbers))
        if condition.is_inequality and not (condition.is_numeric or condition.is_date):
            raise ValueError(f"in {text!r}, {match[2]} needs a number, or a date like 2026-03-31")
        return condition

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {','.join(self.values)}"

    @property
    def is_equality(self) -> bool:
        return self.operator in ("=", "==", "in")

    @property
    def is_inequality(self) -> bool:
        return self.operator in _INEQUALITIES

    @property
    def is_numeric(self) -> bool:
        """Whether the condition compares cells with a single number."""
        return len(self.numbers) == 1 and math.isfinite(self.numbers[0])

    @property
    def compares_versions(self) -> bool:
        return bool(
            self.is_inequality and _VERSION_COLUMN.search(self.column) and _VERSION.fullmatch(self.values[0])
        )

    @property
    def is_date(self) -> bool:
        return bool(self.values) and all(map(_ISO_DATE.fullmatch, self.values))

    def evaluate_texts(
        self, texts: Sequence[str], decimal: str | None, date_order: str | None, is_number_column: bool
    ) -> tuple[set[str], dict[str, str], set[str]]:
        """Return the texts that pass, errors by text, and the texts that differ only in spelling."""
        present_texts = [text for text in texts if not is_missing(text)]
        errors = dict.fromkeys(filter(is_spreadsheet_error, present_texts), "correct the formula")
        values: dict[str, Any] = {}
        if self.is_date:
            values, errors = parse_dates(present_texts, date_order)
            errors |= {text: "the filter needs a full date" for text, date in values.items() if len(date) < 7}
        elif any(map(math.isfinite, self.numbers)):
            values = {text: parse_number(normalize_value(text), decimal) for text in present_texts}
            for text in (text for text, number in values.items() if math.isnan(number)):
                if is_ambiguous_number(text):
                    errors[text] = describe_invalid_count(text)
                elif self.is_inequality:
                    errors[text] = "the filter needs a plain number"
        targets = self.values if self.is_date else self.numbers
        if compare := _INEQUALITIES.get(self.operator):
            passing_texts = {text for text, value in values.items() if compare(value, targets[0])}
            for text in filter(_VERSION.fullmatch, values) if self.compares_versions else ():
                if compare(_parse_version(text), _parse_version(self.values[0])) != (text in passing_texts):
                    errors[text] = (
                        f"the filter {self} gives one result for a number and another for a version; "
                        f"list the values, as in '{self.column} in {self.values[0]},{text}'"
                    )
            return passing_texts, errors, set()

        matches, other_spellings = set(), set()
        spellings = {text: normalize_value(text) for text in texts}
        for value, target in zip(self.values, targets, strict=True):
            spelling = normalize_value(value)
            exact_matches = {text for text in texts if spellings[text] == spelling}
            equal_values = {text for text, parsed_value in values.items() if parsed_value == target}
            if self.is_date or is_number_column or not (exact_matches or _TRAILING_ZERO.fullmatch(value)):
                exact_matches |= equal_values
            matches |= exact_matches
            other_spellings |= equal_values
        return matches if self.is_equality else set(texts) - matches, errors, other_spellings - matches


def _parse_version(text: str) -> list[int]:
    return list(map(int, text.split(".")))


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
