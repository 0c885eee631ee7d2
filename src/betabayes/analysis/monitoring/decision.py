"""The decision of a monitored test, anytime-valid or at planned looks. Later data never change it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.decision import Verdict
from betabayes.analysis.monitoring.history import EffectHistory
from betabayes.analysis.planning.error_spending import apply_error_spending, find_winner
from betabayes.analysis.protocol import ArmDecisions
from betabayes.analysis.strata.effect import Scale
from betabayes.analysis.strata.model import list_treatments
from betabayes.analysis.strata.tables import StratumCounts
from betabayes.core.validation import FloatArray, Values


class PlannedLooks(NamedTuple):
    """The fields of `LookDecision` that have a value per comparison, with shape (treatments, looks)."""

    outcomes: FloatArray
    z_scores: FloatArray
    lower_z_bounds: FloatArray
    upper_z_bounds: FloatArray


class Decision(NamedTuple):
    """The verdict, with the indices of its winning arm and of its look where it has them."""

    verdict: Verdict
    winner: int | None = None
    look_index: int | None = None


@dataclass(frozen=True, eq=False)
class MonitoredTest:
    """`pooled` compares the latest totals. A treatment indexes `history`, and an arm `counts`.

    A benefit is the effect on the margin's scale, signed so that a positive one favors the treatment.
    """

    history: EffectHistory
    pooled: CountTable
    planned_looks: int | None

    @property
    def counts(self) -> StratumCounts:
        return self.history.totals

    @property
    def control(self) -> int:
        return self.history.control

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def winner(self) -> int | None:
        return self.decision.winner

    @cached_property
    def planned(self) -> PlannedLooks | None:
        if self.planned_looks is None:
            return None
        history, increments = self.history, self.history.increments
        values = np.full((4, *history.has_started.shape), np.nan)
        # An arm that starts late must not change the bounds of the looks before it.
        starts = np.flatnonzero(np.diff(history.has_started.sum(0), prepend=0))
        for start, stop in pairwise([*starts, history.look_count]):
            treatments = np.flatnonzero(history.has_started[:, start])
            arms = [self.control, *(history.treatments[treatment] for treatment in treatments)]
            result = apply_error_spending(
                increments.successes[:stop, arms],
                increments.trials[:stop, arms],
                planned_looks=self.planned_looks,
                level=history.criteria.level,
                lower_is_better=history.criteria.lower_is_better,
            )
            stage = np.array([getattr(result, field) for field in PlannedLooks._fields])
            values[:, treatments, start:stop] = stage[:, start:, 1:].mT
        if history.suspended_from is not None:
            values[..., history.suspended_from :] = np.nan
        return PlannedLooks(*values)

    @cached_property
    def outcomes(self) -> Values:
        """1 from the look at which a treatment beat the control, -1 from the one at which it lost, else 0."""
        if self.planned:
            crossings = np.nan_to_num(self.planned.outcomes).astype(int)
        else:
            crossings = (self._benefits[0] > self._margin).astype(int) - (self._benefits[2] < -self._margin)
        first_crossings = np.take_along_axis(crossings, (crossings != 0).argmax(1, keepdims=True), 1)
        return first_crossings * _accumulate_mask(crossings != 0)

    @cached_property
    def decision(self) -> Decision:
        has_started = self.history.has_started
        is_pending = ~has_started & has_started.any(0)  # Such an arm does not delay a decision.
        scores = self.planned.z_scores if self.planned else self._benefits[0]
        outcomes = np.where(is_pending, -1, self.outcomes)
        outcomes, scores = (np.insert(values, self.control, 0, 0).T for values in (outcomes, scores))
        winner, look = map(int, find_winner(outcomes, scores, self.control))
        if self._margin:
            equivalent_looks = np.flatnonzero((self._is_within_margin | is_pending).all(0))
            if equivalent_looks.size and (look < 0 or equivalent_looks[0] < look):
                return Decision("equivalent", None, int(equivalent_looks[0]))
        return Decision("undecided") if winner < 0 else Decision("winner", winner, look)

    @cached_property
    def contradicted_treatments(self) -> list[int]:
        """The comparisons behind the decision that later data contradict."""
        if (look := self.decision.look_index) is None:
            return []
        treatments, margin = np.flatnonzero(self.history.has_started[:, -1]).tolist(), self._margin
        if self.winner is None:
            claim = (-margin, margin)
        elif self.winner == self.control:
            claim = (-np.inf, -margin)
        else:
            treatments, claim = [self.history.treatments.index(self.winner)], (margin, np.inf)
        return [treatment for treatment in treatments if self._is_contradicted(treatment, look, *claim)]

    @cached_property
    def unresolved_arms(self) -> list[str]:
        """The arms that started after a decision about all arms, and for which it is not yet shown."""
        if self.decision.look_index is None or self.winner not in (None, self.control):
            return []
        is_established = self._is_within_margin if self.winner is None else self.outcomes == -1
        treatments = np.flatnonzero(self.history.has_started[:, -1] & ~is_established[:, -1])
        return [self.counts.arms[self.history.treatments[treatment]] for treatment in treatments]

    @cached_property
    def superior_arms(self) -> list[str]:
        """The treatments whose latest interval is wholly better than that of a winning treatment."""
        if self.winner is None or self.winner == self.control:
            return []
        treatments, (lows, _, highs) = self.history.treatments, self._benefits[..., -1]
        rows = np.flatnonzero(lows > highs[treatments.index(self.winner)])
        return [self.counts.arms[treatments[row]] for row in rows]

    def list_uncontradicted_arms(self, is_established: Values, low: float, high: float) -> list[str]:
        """Return the arms whose benefit `is_established` to be from `low` to `high`, unless contradicted."""
        return [
            self.counts.arms[arm]
            for treatment, (arm, looks) in enumerate(
                zip(self.history.treatments, is_established, strict=True)
            )
            if looks[-1] and not self._is_contradicted(treatment, int(looks.argmax()), low, high)
        ]

    @cached_property
    def beating_arms(self) -> list[str]:
        return self.list_uncontradicted_arms(self.outcomes == 1, self._margin, np.inf)

    @cached_property
    def noninferior_arms(self) -> list[str]:
        return (
            self.list_uncontradicted_arms(self._is_noninferior, -self._margin, np.inf) if self._margin else []
        )

    def get_decisions(self) -> ArmDecisions:
        arms = self.counts.arms
        # An arm that won early can be harmed later, so the latest interval counts as well.
        is_harmed = self.outcomes == -1
        is_harmed[:, -1] |= self._benefits[2, :, -1] < -self._margin
        is_upheld = not (self.contradicted_treatments or self.unresolved_arms or self.superior_arms)
        return ArmDecisions(
            name=self.counts.name,
            control=arms[self.control],
            treatments=list_treatments(self.pooled),
            winner=arms[self.winner] if self.winner is not None and is_upheld else None,
            noninferior=self.noninferior_arms,
            harmed=self.list_uncontradicted_arms(is_harmed, -np.inf, -self._margin),
        )

    @property
    def _margin(self) -> float:
        margin = self.history.criteria.margin
        return 0.0 if margin is None else margin.size

    @cached_property
    def _benefits(self) -> FloatArray:
        return self._select_benefits(self.history.intervals)

    @cached_property
    def _is_noninferior(self) -> Values:
        return _accumulate_mask(self._benefits[0] > -self._margin)

    @cached_property
    def _is_within_margin(self) -> Values:
        return self._is_noninferior & _accumulate_mask(self._benefits[2] < self._margin)

    def _select_benefits(self, intervals: dict[Scale, FloatArray]) -> FloatArray:
        criteria = self.history.criteria
        values = intervals["lift" if criteria.margin and criteria.margin.relative else "difference"]
        return -values[::-1] if criteria.lower_is_better else values

    def _is_contradicted(self, treatment: int, look: int, low: float, high: float) -> bool:
        """Return whether the latest estimate, or the later dates' interval, is outside (`low`, `high`)."""
        if look + 1 == self.history.look_count or self.history.suspended_from is not None:
            return False
        estimate = self._benefits[1, treatment, -1]  # NaN if all outcomes are equal
        if estimate <= low or estimate >= high:
            return True
        later = self._select_benefits(self.history.compute_later_intervals(treatment, look))
        return bool(later[2] < low or later[0] > high)


def _accumulate_mask(mask: Values) -> Any:
    """Return a mask that stays true from the first look at which `mask` is."""
    return np.logical_or.accumulate(mask, axis=-1)
