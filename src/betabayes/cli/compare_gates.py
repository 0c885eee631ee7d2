"""`--require-win` and `--require-noninferior`, which set the exit status of `betabayes compare`."""

from dataclasses import dataclass, replace
from typing import Any

from betabayes.analysis.protocol import ComparisonResult
from betabayes.analysis.requirements import RequirementCheck, check_requirements
from betabayes.reporting.json import Document
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


@dataclass(frozen=True)
class GatedResult:
    """A result whose report and JSON also state the requirements and their outcome."""

    result: ComparisonResult
    win: str | None
    noninferior: bool
    check: RequirementCheck

    @classmethod
    def from_result(cls, result: ComparisonResult, win: str | None, noninferior: bool) -> GatedResult:
        return cls(result, win, noninferior, check_requirements(result, win=win, noninferior=noninferior))

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        report = self.result.to_report(max_rows)
        return replace(report, verdict=[*report.verdict, *self.check.sentences])

    def to_document(self) -> Document:
        document = self.result.to_document()
        requirements = {"require_win": self.win, "require_noninferior": self.noninferior}
        return document._replace(
            fields={**document.fields, **requirements, "meets_requirement": self.check.is_met}
        )

    def to_columns(self) -> dict[str, Any]:
        return self.result.to_columns()

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        return self.result.prepare_plot(options)
