"""The result of reading a data source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.counts import Counts
from betabayes.core.labels import Labels
from betabayes.io.report import build_report, format_read_notes
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report


@dataclass(frozen=True, eq=False, repr=False)
class Tally(ReportMixin):
    """The successes and trials of each group, or of each group, date and arm, sorted by label.

    Attributes
    ----------
    counts
        The labels and counts that the properties expose.
    rows
        The number of rows that were counted. With `arm_columns`, it includes those that an arm left out.
    left_out
        A phrase for each filter or option that excluded rows, with their number.
    notes
        What else was left out or assumed, such as totals and encodings.
    group_labels
        The labels that make up `names`, as text, by the name of each `by` column.
    source_rows
        The number of one row or line of the source that each element was counted from, or 0 if the
        source's engine grouped the rows.
    metric
        The name of the outcome or successes column, which reports show.

    Examples
    --------
    >>> from betabayes import tally
    >>> result = tally({"page": ["a", "b", "a"], "bought": [1, 0, 0]}, outcome="bought", by="page")
    >>> result.names, result.successes, result.trials
    (('a', 'b'), array([1, 0]), array([2, 1]))
    """

    counts: Counts
    rows: int
    left_out: tuple[str, ...]
    notes: tuple[str, ...]
    group_labels: Mapping[str, Sequence[str]]
    source_rows: NDArray[np.int64]
    metric: str | None = None

    @property
    def names(self) -> tuple[str, ...] | Labels:
        """The group names. More than 8,192 may be a compact sequence that behaves as a tuple."""
        return self.counts.names

    @property
    def successes(self) -> NDArray[np.int64 | np.float64]:
        """The successes, as float64 if any is fractional."""
        return self.counts.successes

    @property
    def trials(self) -> NDArray[np.int64]:
        """The trials."""
        return self.counts.trials

    @property
    def arms(self) -> tuple[str, ...] | None:
        """The arm of each element, or None without `arm` or `arm_columns`."""
        return self.counts.arms

    @property
    def dates(self) -> tuple[str, ...] | None:
        """The date of each element as ISO text, or None without `over`."""
        return self.counts.dates

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the counts as columns, which any data frame's constructor accepts.

        Returns
        -------
        dict
            Lists under name, date and arm if present, successes and trials.

        Examples
        --------
        >>> from betabayes import tally
        >>> tally({"bought": [1, 0, 0]}, outcome="bought").to_dict()
        {'name': ['all'], 'successes': [1], 'trials': [3]}
        """
        labels = {"name": self.names, "date": self.dates, "arm": self.arms}
        columns: dict[str, list[Any]] = {name: list(cells) for name, cells in labels.items() if cells}
        return columns | {"successes": self.successes.tolist(), "trials": self.trials.tolist()}

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build a report with the counts and the notes on the source.

        Parameters
        ----------
        max_rows
            The maximum number of rows in the table.

        Returns
        -------
        Report
            The content that `repr` and notebooks render.

        Examples
        --------
        >>> from betabayes import tally
        >>> tally({"bought": [1, 0, 0]}, outcome="bought").to_report().title
        'Counts'
        """
        return build_report(self.counts, self.rows, format_read_notes(self.left_out, self.notes), max_rows)
