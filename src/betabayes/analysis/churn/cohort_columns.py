"""Tables with a row for each period, or for each customer."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.churn.columns import ColumnSource, parse_survivors
from betabayes.analysis.churn.life_table import LifeTable
from betabayes.analysis.churn.period_labels import (
    are_uneven,
    find_period_headings,
    has_period_unit,
    is_cohort_heading,
    parse_period,
)
from betabayes.analysis.churn.validation import MAX_PERIODS, ElementError
from betabayes.core.errors import Message, Option, OptionError
from betabayes.io.parsing.dates import parse_dates
from betabayes.io.parsing.header import find_column

_MAX_LISTED_PERIODS = 6
_GAP_TOLERANCE = 0.45  # months differ in length, and a weekend may move a monthly or weekly date


def read_customers(table: ColumnSource, lifetimes: str, churned: str) -> LifeTable:
    """Build the life table from the columns named `lifetimes` and `churned`."""
    try:
        return LifeTable.from_lifetimes(table.parse_numbers(lifetimes), table.parse_numbers(churned))
    except ElementError as error:
        name = lifetimes if error.name == "lifetimes" else churned
        hint = "; count the first paid period as 1" * (
            name == lifetimes and table.get_texts(name)[error.index] == "0"
        )
        raise table.build_cell_error(
            error.index, name, Message(f"{error.name} ", error.reason, hint)
        ) from None


def read_cohort_columns(
    table: ColumnSource, names: Sequence[str], period: str | None, percent: bool
) -> LifeTable:
    """Build the life table from a cohort in each of the columns `names`, and any `period` column."""
    names = [table.header[find_column(table.header, name)] for name in names]
    cohorts = {f"survivors in {name!r}": parse_survivors(table, name, percent) for name in names}
    columns = dict(zip(cohorts, dict.fromkeys(names), strict=True))
    order, periods = np.arange(len(table.get_texts(names[0]))), None
    if period is None:
        _check_layout(table, names)
    else:
        periods, columns["periods"] = _parse_periods(table, period), period
        order = np.argsort(periods, kind="stable")
        periods = periods[order]
    try:
        return LifeTable.from_survivors(
            {key: values[order] for key, values in cohorts.items()}, periods, percent
        )
    except ElementError as error:
        hint = Message("periods " if error.name == "periods" else "survivors ", error.reason)
        raise table.build_cell_error(int(order[error.index]), columns[error.name], hint) from None


def _check_layout(table: ColumnSource, names: Sequence[str]) -> None:
    """Raise `OptionError` if the rows of the columns `names` are cohorts, or unevenly spaced periods."""
    header = [name for name, count in Counter(table.header).items() if count == 1]
    other_names = [name for name in header if name not in names]
    has_period_column = False
    for name in other_names:
        if name != header[0] and (not has_period_unit(name) or parse_period(name) is not None):
            continue
        periods = [period for text in table.get_texts(name) if (period := parse_period(text)) is not None]
        if len(periods) < len(table.get_texts(name)):
            continue
        has_period_column |= periods[0] == 0
        if periods[0] == 0 and 0 in periods[2:] and periods[1]:
            hint = Message("the periods restart here; select one cohort with ", Option("where"))
            raise table.build_cell_error(periods.index(0, 2), name, hint)
        if are_uneven(periods) and not _is_cohort_label(name):
            listing = ", ".join(map(str, periods[:_MAX_LISTED_PERIODS]))
            listing += ", ..." * (len(periods) > _MAX_LISTED_PERIODS)
            raise OptionError(
                f"column {name!r} has unevenly spaced periods ({listing}); add ",
                Option("period", name),
                ", or each row would count as one period",
            )
    if evidence := _describe_cohort_rows(table, other_names, has_period_column):
        raise OptionError(
            f"{evidence}; if each row is a cohort, use ",
            Option("cohort_rows", True),
            ", and if each row is a period, name the column of periods with ",
            Option("period"),
        )
    if header and header[0] in other_names and not has_period_column:
        _reject_uneven_dates(table, header[0])


def _reject_uneven_dates(table: ColumnSource, name: str) -> None:
    dates, errors = parse_dates(texts := table.get_texts(name), None)
    if errors or any(len(date) != len("YYYY-MM-DD") for date in dates.values()):
        return
    gaps = np.diff(np.array([dates[text] for text in texts], "datetime64[D]")).astype(int)
    for index in np.flatnonzero(np.abs(gaps - gaps[:1]) > abs(gaps[:1]) * _GAP_TOLERANCE)[:1].tolist():
        cause = f"the gap between dates changes from {gaps[0]} to {gaps[index]} days"
        hint = Message(f"{cause}; add a column of periods from 0, and name it with ", Option("period"))
        raise table.build_cell_error(index + 1, name, hint)


def _describe_cohort_rows(
    table: ColumnSource, other_names: Sequence[str], has_period_column: bool
) -> str | None:
    """Return the evidence that each row is a cohort, or None if there is none."""
    headings = find_period_headings(table.header)
    first_heading, first_period = next(iter(headings.items()), ("", None))
    if (
        first_period is not None
        and has_period_unit(first_heading)
        and not (first_period and has_period_column)
    ):
        return f"the columns {first_heading!r} to {list(headings)[-1]!r} look like periods"
    for name in () if has_period_column else other_names:
        if _is_cohort_label(name) or name == table.header[0]:
            labels = table.get_texts(name)
            # In a calendar layout, each cohort is labeled with the heading of its first column.
            if len(set(labels)) == len(labels) > 1 and (
                _is_cohort_label(name) or {*labels} <= {*table.header}
            ):
                return f"column {name!r} names a different cohort in each row"
    return None


def _is_cohort_label(name: str) -> bool:
    return name.lower().startswith(("cohort", "signup")) and is_cohort_heading(name)


def _parse_periods(table: ColumnSource, name: str) -> NDArray[np.intp]:
    periods: dict[int, None] = {}
    for index, text in enumerate(table.get_texts(name)):
        if (period := parse_period(text)) is None:
            hint = f"a period must be an integer from 0 to {MAX_PERIODS:,}, like 7 or 'Day 7'"
            raise table.build_cell_error(index, name, hint)
        if period in periods:
            hint = Message("an earlier row has this period; select one cohort with ", Option("where"))
            raise table.build_cell_error(index, name, hint)
        periods[period] = None
    return np.array(list(periods))
