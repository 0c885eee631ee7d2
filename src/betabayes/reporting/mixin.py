"""The display methods that every result shares."""

from abc import ABC, abstractmethod

from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.reporting.html import render_html
lazy from betabayes.reporting.text import render_text


class ReportMixin(ABC):
    """Displays a result's `Report` in terminals and notebooks. A dataclass needs `repr=False`."""

    @abstractmethod
    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report, truncating tables that have more than `max_rows` rows."""

    def __repr__(self) -> str:
        return render_text(self.to_report())

    def _repr_html_(self) -> str:
        return render_html(self.to_report())
