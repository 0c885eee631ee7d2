"""Convert dates and periods in their common formats to ISO text."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence

from betabayes.core.errors import Message, Option

_TIME_PREFIX = r"(T|,? +(at )?)"
# A time of day that cannot move a date to another UTC day. Sources remove it before they group rows.
UNZONED_TIME_PATTERN = rf"{_TIME_PREFIX}[0-9]{{1,2}}:[0-9:.,]+ ?([AaPp][Mm])? ?(Z|UTC|[+-]00(:?00)?)?$"
_TIME = re.compile(
    rf"{_TIME_PREFIX}(?P<hour>[0-9]{{1,2}}):(?P<minute>[0-9]{{2}})[0-9:.,]* ?(?P<period>[ap]m)? ?"
    r"((gmt|utc)?(?P<sign>[+-])(?P<offset_hours>[0-9]{1,2}):?(?P<offset_minutes>[0-9]{2})?\b)?.*$",
    re.IGNORECASE,
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = frozendict(
    {
        spelling: number
        for number, name in enumerate(_MONTH_NAMES.split(), 1)
        for spelling in (name, name[:3], name[:4])
    }
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_ORDINAL_SUFFIX = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b")
# The pattern of each period, and the format that sorts chronologically.
_PERIOD_FORMATS = frozendict(
    {
        r"(?:(?:day|week|wk|w|kw|month|period) ?)?([0-9]{1,4})": "{0}",
        r"q([1-4])": "{0}",
        r"((?:19|20)[0-9]{2})[-/]?(0[1-9]|1[0-2])": "{0}-{1}",
        r"((?:19|20)[0-9]{2})[-/]([1-9])": "{0}-0{1}",
        r"(0?[1-9]|1[0-2])[-/.]([0-9]{4})": "{1}-{0:0>2}",
        r"([0-9]{4})[- ]?w([0-9]{1,2})": "{0}-W{1:0>2}",
        r"([0-9]{4})[- ]?q([1-4])": "{0}-Q{1}",
        r"q([1-4])[- ]?([0-9]{4})": "{1}-Q{0}",
    }
)
# 20260314, with an optional time. As a Unix time, these ten digits would be later than 2029.
_COMPACT_DATE = re.compile(r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(t?([0-9]{2}){1,3}z?)?$")
# A spreadsheet's serial day number, from 1982 to 2064.
_SERIAL_DAY = re.compile(r"[345][0-9]{4}([.,][0-9]+)?")
_SERIAL_EPOCH = datetime.date(1899, 12, 30)
# Seconds, milliseconds, microseconds or nanoseconds.
UNIX_TIME_PATTERN = r"^(1[0-8][0-9]{8})(?:(?:[0-9]{3}){1,3}|\.[0-9]+)?$"
# As in POSIX, the years 69 to 99 are in the twentieth century.
_CENTURY_PIVOT = 69
_LEAP_YEAR = "2000"


def parse_date(text: str, order: str) -> str | None:
    """Return YYYY-MM-DD, a period such as 2026-03, or MM-DD for a day without a year; or None.

    `order` applies only if the text does not determine it. A time with an offset is converted to UTC.
    """
    if _SERIAL_DAY.fullmatch(text):
        return (_SERIAL_EPOCH + datetime.timedelta(days=int(text[:5]))).isoformat()
    for pattern, template in _PERIOD_FORMATS.items():
        if period := re.fullmatch(pattern, text, re.IGNORECASE):
            return template.format(*period.groups())
    if unix_time := re.fullmatch(UNIX_TIME_PATTERN, text):
        return datetime.datetime.fromtimestamp(int(unix_time[1]), datetime.UTC).date().isoformat()
    time = _TIME.search(text)
    day = _ORDINAL_SUFFIX.sub("", _WEEKDAY.sub("", text[: time.start() if time else None].lower()))
    fields = re.findall(r"[0-9]+|[a-z]+", _COMPACT_DATE.sub(r"\1-\2-\3", day))
    is_month_name = [field in _MONTH_NUMBERS for field in fields]
    if is_month_name == [True]:
        return f"{_MONTH_NUMBERS[fields[0]]:02}"
    # Mar '26 is a month, and so is Mar-26 unless days follow their month.
    year_pattern = r"[0-9]{4}|'[0-9]{2}" if order == "mdy" else r"[0-9]{4}|['-][0-9]{2}"
    if is_month_name == [True, False] and re.search(year_pattern, day):
        date = _parse_fields([fields[0], "1", fields[1]], "mdy")
        return date.isoformat()[:7] if date else None
    if len(fields) == 2 and not re.fullmatch(r"[0-9]+[.,][0-9]+", day):  # 3.5 is a number
        date = _parse_fields([*fields, _LEAP_YEAR], "mdy" if order == "ymd" else order)
        return date.isoformat()[5:] if date else None
    date = _parse_fields(fields, order) if len(fields) == 3 else None
    return (date + _compute_utc_shift(time)).isoformat() if date else None


def _parse_fields(fields: list[str], order: str) -> datetime.date | None:
    if fields[0] in _MONTH_NUMBERS:
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1] in _MONTH_NUMBERS:
        order = "dmy"
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_PIVOT else 2000
        date = datetime.date(century + int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError, OverflowError:
        return None
    return date if len(year) in (2, 4) and 1 < date.year < datetime.MAXYEAR else None


def _compute_utc_shift(time: re.Match[str] | None) -> datetime.timedelta:
    """Return the UTC date minus the local date."""
    if time is None or not time["sign"]:
        return datetime.timedelta()
    hour = int(time["hour"])
    if time["period"]:
        hour = hour % 12 + 12 * (time["period"].lower() == "pm")
    offset = int(f"{time['sign']}1") * (60 * int(time["offset_hours"]) + int(time["offset_minutes"] or 0))
    return datetime.timedelta(days=(60 * hour + int(time["minute"]) - offset) // (24 * 60))


def parse_dates(texts: Sequence[str], order: str | None) -> tuple[dict[str, str], dict[str, str]]:
    """Return the date of each text under the one field order that fits all, and errors for the others."""
    orders = [order] if order else ["dmy", "mdy", "ymd"]
    if not order and any(re.match(r"[0-9]{1,2}\.[0-9]{1,2}\.", text) for text in texts):
        orders.remove("mdy")  # no locale writes the month first with points
    readings = [[parse_date(text, order) for text in texts] for order in orders]
    best_reading = min(readings, key=lambda dates: dates.count(None))
    # 14/03/26 and 15/03/26 are not read year first, which would spread them over more years.
    if _count_years(readings[-1]) > _count_years(best_reading):
        readings.pop()
    other_reading = next(
        (dates for dates in readings if dates != best_reading and None not in dates), best_reading
    )
    # Days, months and numbered periods cannot be ordered among one another.
    formats = Counter(map(_get_format, sorted(filter(None, best_reading))))
    main_format = max(formats, key=formats.__getitem__, default=None)
    dates, errors = {}, dict[str, str]()
    for text, date, other_date in zip(texts, best_reading, other_reading, strict=True):
        if date is None or _get_format(date) != main_format:
            errors[text] = "write every date the same way, with the year in full, like 2026-03-31"
        elif date != other_date:
            hint = Option("date_order", "dmy"), ", mdy or ymd"
            errors[text] = Message(f"it could be {date} or {other_date}; give ", *hint)
        else:
            dates[text] = date
    return dates, errors


def _count_years(dates: list[str | None]) -> int:
    return len({date[:4] for date in dates if date and len(date) == len("YYYY-MM-DD")})


def _get_format(date: str) -> str:
    return "0" if date.isdigit() else re.sub("[0-9]", "0", date)
