"""Tables with a row for each cohort and a column for each period, such as the retention triangle."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.churn.columns import ColumnSource, parse_survivors
from betabayes.analysis.churn.life_table import LifeTable
from betabayes.analysis.churn.period_labels import find_period_headings, is_cohort_heading
from betabayes.analysis.churn.validation import ElementError
from betabayes.core.errors import Message, Option, OptionError
from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import CategoricalColumn, is_missing, quote_text
from betabayes.io.parsing.header import find_column
from betabayes.io.parsing.numbers import parse_number
from betabayes.io.total_labels import LabelKind, classify_labels
from betabayes.reporting.formatting import format_quantity

_MIN_SUMMED_ROWS = 3  # a sum of fewer cohorts may coincide with another cohort
_MIN_LAST_SURVIVORS = 10  # fewer survivors may all leave in one period


class CohortRows(NamedTuple):
    """The life table, a sentence on how the columns were read, and notes on excluded rows."""

    table: LifeTable
    message: str
    notes: tuple[str, ...]


def read_cohort_rows(table: ColumnSource, names: Sequence[str], percent: bool) -> CohortRows:
    """Build the life table from the period columns `names` or, if there are none, those that are detected."""
    names = [table.header[find_column(table.header, name)] for name in names] or _select_columns(
        table, percent
    )
    if len(names) < 2:
        raise OptionError(
            "a row for each cohort needs at least two columns of survivors; name them, in order, with ",
            Option("survivors"),
        )
    rows = np.column_stack([parse_survivors(table, name, percent) for name in names])
    is_total, notes = _find_total_rows(table, names, rows), []
    if (is_future := _find_future_zeros(rows, is_total, percent)).any():
        rows[is_future] = np.nan
        notes.append(f"read the triangle of {is_future.sum():,} zeros as periods still to come.")
    periods = _infer_periods(names, rows, percent)
    message = f"the columns {quote_text(names[0])} to {quote_text(names[-1])}"
    is_kept = ~np.isnan(rows).all(1)
    if periods is None:  # calendar columns, in which each cohort starts at its first value
        offsets = np.argmax(~np.isnan(rows), axis=1)
        message = f"from its first value in {message}"
    else:
        offsets = np.zeros(len(rows), np.intp)
        message = f"with periods {periods[0]:,} to {periods[-1]:,} in {message}"
    cohorts = {f"cohort {i}": rows[i, offsets[i] :] for i in np.flatnonzero(is_kept & ~is_total).tolist()}
    if not cohorts:
        raise ValueError(
            f"no row is a cohort with values in {quote_text(names[0])} to {quote_text(names[-1])}"
        )
    row_indices = dict(zip(cohorts, np.flatnonzero(is_kept & ~is_total).tolist(), strict=True))
    if lacks_period_zero := bool(periods and periods[0] and percent):
        start = 1.0 if np.nanmax(rows) <= 1 and not table.get_texts(names[0])[0].endswith("%") else 100.0
        cohorts = {key: np.append(start, values) for key, values in cohorts.items()}
    try:
        life_table = LifeTable.from_survivors(cohorts, periods and [0] * lacks_period_zero + periods, percent)
    except ElementError as error:
        if error.name == "periods":
            raise OptionError("the periods in the column headings ", error.reason) from None
        row = row_indices[error.name]
        name = names[offsets[row] + error.index - lacks_period_zero]
        raise table.build_cell_error(row, name, Message("survivors ", error.reason)) from None
    if total_count := int(np.sum(is_kept & is_total)):
        notes.append(f"left out {format_quantity(total_count, 'row')} with a total or an average.")
    return CohortRows(
        life_table, f"Each of {format_quantity(len(cohorts), 'row')} is a cohort, {message}.", tuple(notes)
    )


def _select_columns(table: ColumnSource, percent: bool) -> list[str]:
    """Return the numbered headings, after a column of cohort sizes if they lack period 0.

    Without numbered headings, return all columns after the labels.
    """

    def is_label(name: str) -> bool:
        texts = (text.removesuffix("%").strip() for text in table.get_texts(name) if not is_missing(text))
        text = next(texts, "0")
        return is_cohort_heading(name) or all(np.isnan(parse_number(text, mark)) for mark in ".,")

    if not (headings := find_period_headings(table.header)):
        return list(dropwhile(lambda name: not name[:1].isdigit() and is_label(name), table.header))
    names = list(headings)
    index = table.header.index(names[0])
    if headings[names[0]] and index and not percent and not is_label(size_name := table.header[index - 1]):
        sizes, first_values = (parse_survivors(table, name, percent) for name in (size_name, names[0]))
        if np.any(sizes > first_values):  # otherwise the first numbered column is the whole cohort
            return [size_name, *names]
    return names


def _infer_periods(names: Sequence[str], rows: FloatArray, percent: bool) -> list[int] | None:
    """Return the period of each column, or None if the columns are dates that all cohorts share."""
    headings = find_period_headings(names)
    periods = [headings.get(name, 0) for name in names]
    if not all(name in headings for name in names[1:]):
        return None
    is_consecutive = periods == list(range(periods[0], periods[0] + len(periods)))
    if periods[0] and np.any(np.isnan(rows[:, 0]) & ~np.isnan(rows).all(1)) and is_consecutive:
        return None
    starts_with_whole_cohort = not percent or np.isin(rows[:, 0], (1, 100)).all()
    if is_consecutive and periods[0] and starts_with_whole_cohort:
        return list(range(len(periods)))
    return periods


def _find_future_zeros(rows: FloatArray, is_total: NDArray[np.bool_], percent: bool) -> NDArray[np.bool_]:
    """Return a mask of the zeros if they pad a triangle, in which each cohort is one period younger."""
    is_zero, cohorts = (rows == 0) & ~is_total[:, None], rows[~is_total]
    lengths = np.count_nonzero(cohorts, axis=1)
    if lengths.size and lengths[0] < lengths[-1]:
        cohorts, lengths = cohorts[::-1], lengths[::-1]
    is_padded = lengths < rows.shape[1]
    is_triangle = (
        is_padded.sum() > 1
        and not np.isnan(cohorts).any()
        and (np.diff(lengths) == np.where(is_padded[1:], -1, 0)).all()
        and (cohorts[is_padded, lengths[is_padded] - 1] > (0 if percent else _MIN_LAST_SURVIVORS - 1)).all()
    )
    return is_zero & is_triangle


def _find_total_rows(table: ColumnSource, names: Sequence[str], rows: FloatArray) -> NDArray[np.bool_]:
    """Return a mask of the rows that have the label of a total or an average, or sum the others."""
    values = np.nan_to_num(rows)
    is_total = (2 * values == values.sum(0)).all(1) & (np.sum(values.any(1)) > _MIN_SUMMED_ROWS)
    for name in takewhile(lambda name: name not in names, table.header if len(rows) > 1 else ()):
        kinds = classify_labels(CategoricalColumn.from_cells(table.get_texts(name)))
        is_total |= (kinds == LabelKind.AVERAGE) | (kinds >= LabelKind.SUFFIXED)
    return is_total
