"""Numbers with thousands separators and decimal commas."""

import math
import re
from collections.abc import Iterable, Sequence

from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.core.errors import Message, Option
from betabayes.io.parsing.cells import format_cell

_OTHER_MARK = frozendict({".": ",", ",": "."})
_SPACE_SEPARATORS = (
    " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
)
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _compile_grouped_number(decimal: str) -> re.Pattern[str]:
    """Match 1,234,567.5, and 12,34,567.5 in the Indian system."""
    separator = f"[{_OTHER_MARK[decimal]}{_SPACE_SEPARATORS}]"
    thousands = f"[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})*|[1-9][0-9]?({separator}[0-9]{{2}})+"
    return re.compile(f"[+-]?({thousands}){separator}[0-9]{{3}}([{decimal}][0-9]*)?")


_GROUPED_NUMBERS = frozendict({mark: _compile_grouped_number(mark) for mark in _OTHER_MARK})


def parse_number(text: str, decimal: str | None) -> float:
    """Return the number, or NaN if `text` is not one or its value depends on an unknown `decimal`."""
    if text.isascii() and text.isdigit():
        return float(text)
    if decimal is None:
        numbers = {number for mark in _OTHER_MARK if not math.isnan(number := parse_number(text, mark))}
        return numbers.pop() if len(numbers) == 1 else math.nan
    if _GROUPED_NUMBERS[decimal].fullmatch(text):
        return float(text.translate(str.maketrans(decimal, ".", _OTHER_MARK[decimal] + _SPACE_SEPARATORS)))
    plain_text = text.replace(decimal, ".")
    is_plain = _OTHER_MARK[decimal] not in text and _PLAIN_NUMBER.fullmatch(plain_text)
    return float(plain_text) if is_plain else math.nan


def parse_count(cell: object, decimal: str | None) -> float:
    """Return a cell's number, or NaN. If `decimal` is None, text with a point or a comma is NaN."""
    if isinstance(cell, int | float):
        return float(cell) if abs(cell) < 1e308 else math.nan
    text = format_cell(cell)
    if not isinstance(cell, str):
        return parse_number(text, ".")
    return (
        math.nan if decimal is None and ("." in text or "," in text) else parse_number(text, decimal or ".")
    )


def is_ambiguous_number(text: str) -> bool:
    return _AMBIGUOUS_NUMBER.fullmatch(text) is not None


def detect_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that texts such as '3.8%' and '1.234.567' imply, if they all agree."""
    marks = set()
    for text in {text.strip("%$€£ \N{NO-BREAK SPACE}") for text in texts if "." in text or "," in text}:
        valid_marks = [mark for mark in _OTHER_MARK if not math.isnan(parse_number(text, mark))]
        if len(valid_marks) == 1:
            marks.update(valid_marks)
    return marks.pop() if len(marks) == 1 else None


def infer_decimal_mark(
    success_texts: Sequence[str],
    trial_texts: Sequence[str],
    other_texts: Iterable[str],
    delimiter: str | None,
) -> str | None:
    """Return the decimal mark of a table's counts, or None. `other_texts` come from unused columns."""
    count_texts = [*success_texts, *trial_texts]
    if mark := detect_decimal_mark(count_texts):
        return mark
    if len(ambiguous_marks := {text[-4] for text in count_texts if is_ambiguous_number(text)}) != 1:
        return None
    (mark,) = ambiguous_marks
    is_in_trials = any(map(is_ambiguous_number, trial_texts))
    # Trials are integers: 2.4 is not one, and a column that has 980 would not spell 2 as 2.000.
    separates_thousands = is_in_trials and any(
        text.isdigit() or (is_ambiguous_number(text) and text[-3:] != "000") for text in trial_texts
    )
    if other_mark := detect_decimal_mark(other_texts):
        return None if separates_thousands and other_mark == mark else other_mark
    if delimiter == ",":
        # Comma-delimited files use a decimal point, which 2.400 trials would contradict.
        return None if mark == "." and is_in_trials else "."
    return _OTHER_MARK[mark] if separates_thousands else None


def describe_invalid_count(text: str) -> str:
    if is_ambiguous_number(text):
        readings = f"{text.replace(text[-4], '')} or {float(text.replace(',', '.')):g}"
        hint = Option("decimal", "."), " or ", Option("decimal", ",")
        return Message(f"that could be {readings}; give the decimal mark, as ", *hint)
    if text.endswith("%"):
        return "that is a percentage, where a count is needed"
    return f"a count must be a number, 0 or more, of at most {MAX_COUNT_DIGITS} digits"
