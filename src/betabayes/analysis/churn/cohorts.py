"""Conversion of each Python type of `survivors` to a life table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from betabayes.analysis.churn.life_table import LifeTable
from betabayes.analysis.churn.period_labels import are_uneven, find_period_headings, has_period_unit
from betabayes.core.alignment import align_labels
from betabayes.core.validation import as_float
lazy from betabayes.analysis.churn.cohort_rows import read_cohort_rows
lazy from betabayes.analysis.churn.columns import InMemoryColumns, parse_survivors


def tabulate_survivors(survivors: Any, periods: Any, percent: bool, cohort_rows: bool) -> LifeTable:
    """Build the life table from the arguments of `fit_churn`."""
    if hasattr(survivors, "columns"):
        return _tabulate_frame(survivors, periods, percent, cohort_rows)
    if isinstance(survivors, Mapping) and survivors:
        if cohort_rows:
            raise ValueError("cohort_rows=True needs a data frame or rows; each value of a dict is a cohort")
        if periods is None:
            _check_cohort_names(survivors)
        cohorts = {f"survivors in {name!r}": values for name, values in survivors.items()}
    else:
        rows = survivors if isinstance(survivors, list | tuple) else np.asanyarray(survivors, object)
        if np.iterable(rows) and len(rows) and np.ndim(rows[0]):
            cohorts = {f"survivors in cohort {index}": values for index, values in enumerate(rows)}
        else:
            cohorts = {"survivors": survivors}
    for name, values in cohorts.items():
        align_labels(survivors=values, periods=periods)
        if periods is None:
            _check_index(name, values)
    numbers = {name: _parse_texts(name, values, percent) for name, values in cohorts.items()}
    return LifeTable.from_survivors(numbers, periods, percent)


def _tabulate_frame(native_frame: Any, periods: Any, percent: bool, cohort_rows: bool) -> LifeTable:
    if not cohort_rows:
        raise ValueError(
            "a frame of survivors could hold a cohort in each column or in each row; give a dict of its "
            "columns, or cohort_rows=True for its rows"
        )
    if periods is not None:
        raise ValueError("a frame's headings give the periods; to pass periods, give frame.to_numpy()")
    frame = nw.from_native(native_frame, eager_only=True)
    cells = frame.to_dict(as_series=False)
    if (index := nw.maybe_get_index(frame)) is not None:  # may have the label of a total
        cells = {"index": list(map(str, index))} | cells
    return read_cohort_rows(InMemoryColumns(cells), (), percent).table


def _parse_texts(name: str, values: Any, percent: bool) -> Any:
    """Convert a cohort that has text, such as '71%', to numbers."""
    if np.ndim(values) == 1 and any(isinstance(value, str) for value in values):
        return parse_survivors(InMemoryColumns({name: list(values)}), name, percent)
    return np.atleast_1d(as_float(name, values))


def _check_cohort_names(cohorts: Mapping[Any, Any]) -> None:
    headings = find_period_headings(name for name in cohorts if isinstance(name, str))
    name, period = next(iter(headings.items()), ("", None))
    if period == 0 and has_period_unit(name) and not name.isdigit():
        raise ValueError(
            f"the keys of survivors, from {name!r}, look like periods; pass a data frame with "
            "cohort_rows=True or, if each value is a cohort, pass periods"
        )


def _check_index(name: str, values: Any) -> None:
    """Reject a pandas Series whose named index has uneven periods. An unnamed one may be row numbers."""
    index: Any = getattr(values, "index", None)
    label = getattr(index, "name", None)
    if (
        isinstance(label, str)
        and has_period_unit(label)
        and index.dtype.kind in "iuf"
        and are_uneven(index.tolist())
    ):
        raise ValueError(f"the index {label!r} of {name} has unevenly spaced periods; pass it as periods")
