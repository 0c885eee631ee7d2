"""Order the periods that have no year: weeks, months, quarters and days of the year."""

import datetime
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class AnnualCycle(NamedTuple):
    """Periods that restart each year. `template` formats a year and a period as ISO text."""

    length: int
    template: str

    def get_position(self, period: str) -> int:
        """Return the period's number in its year, from 1."""
        return int(period) if period.isdigit() else int(f"{datetime.date.fromisoformat(f'2000-{period}'):%j}")

    def find_first_position(self, periods: Sequence[str]) -> int | None:
        """Return the position at which `periods`, given in row order, start if they cross a new year."""
        positions = list(dict.fromkeys(map(self.get_position, periods)))
        ordered = sorted(positions)
        if len(ordered) < 2 or ordered[-1] > self.length + 1:
            return None
        outer_gap = ordered[0] + self.length - ordered[-1]
        inner_gap, start = max((later - earlier, later) for earlier, later in pairwise(ordered))
        if inner_gap > max(2 * outer_gap, self.length // 4):
            return start
        # A nearly complete cycle has no gap, but its rows are a rotation of the sorted order.
        for sequence in (positions, positions[::-1]) if len(ordered) > 2 and outer_gap <= 1 else ():
            index = ordered.index(sequence[0])
            if index and sequence == ordered[index:] + ordered[:index]:
                return sequence[0]
        return None

    def add_year(self, period: str, year: int) -> str:
        return self.template.format(year, str(int(period)) if period.isdigit() else period)


_WEEKS, _MONTHS = AnnualCycle(52, "{}-W{:0>2}"), AnnualCycle(12, "{}-{:0>2}")
_CYCLE_PATTERNS = frozendict(
    {
        r"week|wk|\bw[0-9]|\bkw|woche|seman|semaine": _WEEKS,
        r"month|monat|mois|\bmes\b|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)": _MONTHS,
        r"quart|qtr|\bq[1-4]": AnnualCycle(4, "{}-Q{}"),
    }
)


def detect_annual_cycle(column_name: str, text: str, periods: Sequence[str]) -> AnnualCycle | None:
    """Return the cycle of the parsed `periods`, or None if they have a year. `text` is one raw cell."""
    if re.fullmatch(r"[0-9]{2}-[0-9]{2}", periods[0]):
        return AnnualCycle(366, "{}-{}")
    if not all(period.isdigit() and int(period) <= _WEEKS.length + 1 for period in periods):
        return None
    for pattern, cycle in _CYCLE_PATTERNS.items():
        if re.search(pattern, f"{column_name} {text}", re.IGNORECASE):
            return cycle if max(map(int, periods)) <= cycle.length + (cycle is _WEEKS) else None
    is_other_unit = re.search("day|age|hour|min|step|round|period", f"{column_name} {text}", re.IGNORECASE)
    return _WEEKS if max(map(int, periods)) >= _WEEKS.length and not is_other_unit else None
