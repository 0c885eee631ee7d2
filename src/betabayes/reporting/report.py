"""A result's presentation as data, which the terminal, notebook, HTML file and calculator all render."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

MAX_ROWS = 60


class Column(NamedTuple):
    """A table column whose cells are already formatted."""

    heading: str
    cells: Sequence[str]
    align_right: bool = True


class Table(NamedTuple):
    """Columns of equal length. `caption` follows the rows, for example to count the omitted ones."""

    columns: Sequence[Column]
    caption: str = ""


class Sparklines(NamedTuple):
    """One row of `heights` in [0, 1] per label, on an axis whose ends are labeled `low` and `high`."""

    labels: Sequence[str]
    heights: Sequence[Sequence[float]]
    low: str
    high: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The formatted content of a result, independent of the output medium.

    Attributes
    ----------
    title
        Heading of the HTML file, or of a section.
    metric
        The name of the measured outcome, if it has one.
    sections
        Reports that precede the tables, each under its title.
    tables
        Tables in display order.
    sparklines
        Density outlines, shown where no plot can be.
    headline
        The main findings.
    sentences
        Supporting findings, the model and the prior.
    messages
        The files that were read and written.
    notes
        Warnings about the data or the model.
    verdict
        The decision, if one was requested. It is last in text and first in the HTML file.
    is_headline_first
        If True, the headline precedes the tables in text too, because it invalidates them.
    """

    title: str
    metric: str = ""
    sections: Sequence[Report] = ()
    tables: Sequence[Table] = ()
    sparklines: Sparklines | None = None
    headline: Sequence[str] = ()
    sentences: Sequence[str] = ()
    messages: Sequence[str] = ()
    notes: Sequence[str] = ()
    verdict: Sequence[str] = ()
    is_headline_first: bool = False

    def add_context(self, messages: Sequence[str], notes: Sequence[str]) -> Report:
        """Return a copy that also has the `messages` and `notes` of the input and output files."""
        return replace(self, messages=[*self.messages, *messages], notes=[*notes, *self.notes])

    def split_paragraphs(self) -> tuple[list[str], list[str]]:
        """Return the prose that precedes the tables, and the prose that follows them."""
        paragraphs, count = self.get_paragraphs(), len(self.headline) * self.is_headline_first
        return paragraphs[:count], paragraphs[count:]

    def get_paragraphs(self) -> list[str]:
        """Return all prose in reading order."""
        notes = (f"Note: {note}" for note in self.notes)
        return [
            *self.headline,
            *self.sentences,
            *self.describe_metric(),
            *self.messages,
            *notes,
            *self.verdict,
        ]

    def describe_metric(self) -> list[str]:
        return [f"Metric: {self.metric}."] if self.metric else []


def count_shown_rows(row_count: int, max_rows: int) -> int:
    """Return `row_count` if it is at most `max_rows`, and otherwise a third of `max_rows`."""
    return row_count if row_count <= max_rows else max_rows // 3
