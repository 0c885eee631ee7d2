"""Periods written as text: headings such as 'm0', and cells such as 'Day 7'."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from betabayes.analysis.churn.validation import MAX_PERIODS

_PERIOD_LABEL = re.compile(r"(\D*?)[\s_+]*(\d{1,6})(?:\.0+)?[\s_]*(\D*)")
_PERIOD_UNIT = r"(d|w|m|y|t|p|wk|mo|day|week|month|year|period|age|tenure|renewal)s?"
_COHORT_WORD = r"(cohort|signup|start|joined|first|year|quarter|month|week|day|date|period|id|name|index)"
_MIN_CALENDAR_YEAR = 1900


def parse_period(text: str) -> int | None:
    """Return the number in a label such as '7', 'D7' or '7 days', or None if it has no single number."""
    match = _PERIOD_LABEL.fullmatch(text.strip())
    if match is None or match[1] == "-" or int(match[2]) > MAX_PERIODS:
        return None
    return int(match[2])


def find_period_headings(headings: Iterable[str]) -> dict[str, int]:
    """Return the largest series of headings that differ only in a period number, in order of period.

    The result is empty if there is no such series. Calendar years are not periods.
    """
    series: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for heading in headings:
        if match := _PERIOD_LABEL.fullmatch(heading.strip().lower()):
            series[match[1], match[3].removesuffix("s")][heading] = int(match[2])
    periods = max(series.values(), key=len, default={})
    if len(periods) < 2 or min(periods.values()) >= _MIN_CALENDAR_YEAR:
        return {}
    return dict(sorted(periods.items(), key=lambda item: item[1]))


def has_period_unit(heading: str) -> bool:
    """Return whether `heading` has a word such as 'day' or 'm', or no word at all."""
    words = _split_words(heading)
    return not words or any(re.fullmatch(_PERIOD_UNIT, word) for word in words)


def is_cohort_heading(heading: str) -> bool:
    """Return whether `heading` names cohort labels, as 'signup month' does and 'cohort size' does not."""
    return all(re.fullmatch(_COHORT_WORD, word) for word in _split_words(heading))


def are_uneven(periods: Sequence[int]) -> bool:
    """Return whether `periods` increase by steps of different sizes."""
    steps = {later - earlier for earlier, later in pairwise(periods)}
    return len(steps) > 1 and min(steps) > 0


def _split_words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", heading.lower())
