"""The base class of the results that compare arms within strata or dates."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.records import build_criteria_record
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import Verdict
from betabayes.analysis.protocol import ArmDecisions
from betabayes.analysis.strata.tables import StratumCounts, resolve_control
from betabayes.distributions.arms import find_control
from betabayes.reporting.json import Document
from betabayes.reporting.mixin import ReportMixin


class DecidedTest(Protocol):
    """One test, whose arms are indices into `counts.keys`."""

    @property
    def counts(self) -> StratumCounts:
        """The counts by stratum and arm."""

    @property
    def pooled(self) -> CountTable:
        """The comparison of the totals."""

    @property
    def control(self) -> int:
        """The index of the control."""

    @property
    def winner(self) -> int | None:
        """The index of the winner, or None."""

    @property
    def verdict(self) -> Verdict:
        """The verdict of the test."""

    def get_decisions(self) -> ArmDecisions:
        """Return the decisions by arm."""


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalResult[TestT: DecidedTest](ReportMixin):
    """One or more tests. With several, each decision is an array, and figures by arm need `get_test`."""

    criteria: DecisionCriteria
    effect_sd: float | None
    notes: tuple[str, ...]
    _tests: Sequence[TestT]

    @property
    def test_names(self) -> tuple[str, ...]:
        """The `by` labels of a tally with dates, or ("all",)."""
        return tuple(test.counts.name for test in self._tests)

    @property
    def control(self) -> Any:
        """The name of the baseline arm."""
        return self._map_tests(lambda test: test.counts.keys[test.control])

    @property
    def verdict(self) -> Any:
        """One of "winner", "equivalent" (within the margin) and "undecided"."""
        return self._map_tests(lambda test: test.verdict)

    @property
    def winner(self) -> Any:
        """The name of the winning arm, or None."""
        return self._map_tests(lambda test: None if test.winner is None else test.counts.keys[test.winner])

    def get_test(self, name: Hashable) -> Self:
        """Return the result of one test.

        Parameters
        ----------
        name
            One of `test_names`.

        Returns
        -------
        same type
            A single test, with the `notes` of all.

        Raises
        ------
        ValueError
            If there is no test `name`.
        """
        if (label := resolve_control(name, self)) not in self.test_names:
            raise ValueError(f"name must be one of test_names, not {name!r}")
        return replace(self, _tests=[self._tests[self.test_names.index(label)]])

    def get_decisions(self) -> list[ArmDecisions]:
        """Return the decisions that gates and guardrails read.

        Returns
        -------
        list of ArmDecisions
            For each test, its winner, and its non-inferior and harmed arms.
        """
        return [test.get_decisions() for test in self._tests]

    def to_dict(self) -> dict[str, Any]:
        """Return built-in values under the field names of `betabayes compare --json`.

        Returns
        -------
        dict
            The criteria, and a record per test under "tests".
        """
        tests = self._build_records()
        return {**build_criteria_record(self.criteria), "effect_sd": self.effect_sd, "tests": tests}

    def to_document(self) -> Document:
        """Build the content of `betabayes compare --json`.

        Returns
        -------
        Document
            The prior, the level, the notes and the fields of `to_dict`.
        """
        return Document(self._tests[0].pooled.prior, self.criteria.level, self.notes, self.to_dict())

    @abstractmethod
    def _build_records(self) -> list[dict[str, Any]]:
        """Return the JSON record of each test."""

    def _map_tests(self, function: Callable[[TestT], Any]) -> Any:
        values = list(map(function, self._tests))
        return values[0] if len(values) == 1 else np.fromiter(values, object)

    def _get_single_test(self) -> TestT:
        if len(self._tests) > 1:
            raise ValueError(f"the result has {len(self._tests):,} tests; select one with get_test(name)")
        return self._tests[0]

    def _find_treatment(self, name: Hashable) -> int:
        test = self._get_single_test()
        if (arm := find_control(test.counts.arms, str(name))) == test.control:
            raise ValueError(f"name={name!r} is the control; pass another arm")
        return arm
