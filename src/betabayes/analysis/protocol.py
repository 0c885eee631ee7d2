"""The protocol between the models of a comparison and its model-independent features.

Gates (`--require-win`, `--require-noninferior`), several metrics and guardrails read only `ComparisonResult`.
A model's result implements `get_decisions`, in addition to the methods that every command requires.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from betabayes.reporting.report import Report
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import Document


class ArmDecisions(NamedTuple):
    """The decisions about the arms of one test, each by the model's own rule, level and direction.

    Attributes
    ----------
    name
        The `by` label of the test, or "all".
    control
        The baseline arm.
    treatments
        All other arms.
    winner
        The winning arm, or None. It is None for a decision that later data contradict.
    noninferior
        The treatments shown to be worse than the control by less than the margin, or better. Empty without a
        margin.
    harmed
        The treatments shown to be worse than the control by more than the margin, which is 0 if none is set.
    """

    name: str
    control: str
    treatments: Sequence[str]
    winner: str | None
    noninferior: Sequence[str]
    harmed: Sequence[str]


class ComparisonResult(Protocol):
    """The result of any model of `betabayes compare`.

    The fields of `to_document` have a list "tests", in the order of `get_decisions`, whose records have
    "verdict", "winner" and "undecided_reason". `to_report` has the verdict in `Report.verdict` alone. The
    function from `prepare_plot` draws on one Axes.
    """

    def get_decisions(self) -> Sequence[ArmDecisions]: ...

    def to_report(self, max_rows: int = ...) -> Report: ...

    def to_document(self) -> Document: ...

    def to_columns(self) -> dict[str, Any]: ...

    def prepare_plot(self, options: PlotOptions) -> DrawFunction: ...
