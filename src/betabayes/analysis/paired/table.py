"""The statistics and the decision of a paired comparison, with one row per arm."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from betabayes.analysis.comparison.table import VERDICTS, ArmTable, Statistics, summarize_posterior
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import Decision, UndecidedReason, decide_winners
from betabayes.analysis.paired.contrast import (
    CORNER_PRIOR,
    PairedContrast,
    build_contrast,
    build_marginals,
    compute_expected_losses,
)
from betabayes.analysis.paired.items import MatchedItems
from betabayes.core.validation import Values
from betabayes.distributions.arms import find_control
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast

_TIE_TOLERANCE = 1e-13  # the rounding error of a mean of rates


@dataclass(frozen=True, eq=False)
class PairedTable(ArmTable):
    """A single test. With three or more arms, P(best) and expected loss are NaN, and a bound decides.

    With `checks_unmatched`, a decision must also hold at the least favorable outcomes of the unmatched items.
    """

    items: MatchedItems
    checks_unmatched: bool
    _contrasts: dict[tuple[int, bool], PairedContrast] = field(default_factory=dict)

    @classmethod
    def from_items(
        cls, items: MatchedItems, criteria: DecisionCriteria, checks_unmatched: bool
    ) -> PairedTable:
        return cls(
            criteria=criteria,
            shape=(),
            test_names=("all",),
            start_rows=np.zeros(1, int),
            control_rows=np.array([find_control(list(items.arms), criteria.control)]),
            arm_names=tuple(map(str, items.arms)),
            arms_without_trials={},
            items=items,
            checks_unmatched=checks_unmatched and items.unmatched.item_count > 0,
        )

    @property
    def control_row(self) -> int:
        return int(self.control_rows[0])

    @property
    def is_included(self) -> Values:
        return np.ones(len(self.arm_names), bool)

    @cached_property
    def point_rates(self) -> Values:
        """For each row, the mean over items of the item's rate."""
        return self.items.rates.sum(1) / max(self.items.item_count, 1)

    @cached_property
    def ranks(self) -> Values:
        """For each row, 1 plus the number of arms with a better observed rate."""
        scores = -self.point_rates if self.criteria.lower_is_better else self.point_rates
        return 1 + np.count_nonzero(scores > scores[:, None] + _TIE_TOLERANCE, 1)

    @property
    def leader_row(self) -> int:
        """The row with the best observed rate; in a tie, the control or else the first."""
        return self.control_row if self.ranks[self.control_row] == 1 else int(self.ranks.argmin())

    @property
    def is_eligible(self) -> Values:
        return (self.ranks == 1) & (np.count_nonzero(self.ranks == 1) == 1)

    @cached_property
    def summary(self) -> Statistics:
        items, level = self.items, self.criteria.level
        successes, trials = (_sum_counts(counts) for counts in (items.successes, items.trials))
        counts = {"successes": successes, "trials": trials}
        if items.is_binary:
            posteriors = Beta(successes + 2 * CORNER_PRIOR, trials - successes + 2 * CORNER_PRIOR)
            return counts | summarize_posterior(posteriors, level)
        rates = build_marginals(items.encoded_rates)
        low, high = rates.interval(level)
        shapes = dict.fromkeys(("alpha", "beta"), np.full(rates.shape, np.nan))
        return counts | shapes | {"mean": rates.mean(), "sd": rates.arm.std(), "low": low, "high": high}

    def get_posterior(self, row: int) -> Beta:
        raise NotImplementedError("the arms of a paired comparison have no independent posteriors")

    def build_pair_contrast(self, baseline: int, row: int, relative: bool) -> PairedContrast:
        rates = self.items.encoded_rates
        return build_contrast([(rates[baseline], rates[row])], relative, ())

    def evaluate_against(
        self, baseline: int, function: Callable[[Contrast], Statistics], relative: bool
    ) -> Statistics:
        """Apply `function` to the contrasts of all other rows with the row `baseline`, which gets NaN."""
        if (baseline, relative) not in self._contrasts:
            rates = self.items.encoded_rates
            pairs = [(rates[baseline], arm) for row, arm in enumerate(rates) if row != baseline]
            self._contrasts[baseline, relative] = build_contrast(pairs, relative, (len(pairs),))
        statistics = function(self._contrasts[baseline, relative])
        return {name: np.insert(values, baseline, np.nan) for name, values in statistics.items()}

    def evaluate_contrasts(self, function: Callable[[Contrast], Statistics], relative: bool) -> Statistics:
        return self.evaluate_against(self.control_row, function, relative)

    def compute_prob_better(self, baseline: int) -> Values:
        """For each row, the probability that its rate is better than that of the row `baseline`."""
        tail = Contrast.cdf if self.criteria.lower_is_better else Contrast.sf
        return self.evaluate_against(baseline, lambda contrast: {"tail": tail(contrast, 0.0)}, False)["tail"]

    @cached_property
    def prob_beats_control(self) -> Values:
        return self.compute_prob_better(self.control_row)

    @cached_property
    def prob_beats_leader(self) -> Values:
        return self.compute_prob_better(self.leader_row)

    @cached_property
    def leader_difference(self) -> Statistics:
        """For each row, the low, median and high of its rate minus the leader's."""
        if self.leader_row == self.control_row:
            return self.difference
        return self.evaluate_against(self.leader_row, lambda item: item.summary(self.criteria.level), False)

    @cached_property
    def leader_tail(self) -> float:
        """Bonferroni's upper bound on the probability that the leader is not best; exact for two arms."""
        return min(float(np.nansum(self.prob_beats_leader)), 1.0)

    @cached_property
    def _prob_best_and_loss(self) -> Values:
        if len(self.arm_names) > 2:
            return np.full((2, len(self.arm_names)), np.nan)
        losses = compute_expected_losses(self.build_pair_contrast(0, 1, False))
        prob_best = np.where(np.arange(2) == self.leader_row, 1.0 - self.leader_tail, self.leader_tail)
        return np.array([prob_best, losses[::-1] if self.criteria.lower_is_better else losses])

    @cached_property
    def _decision(self) -> Decision:
        """Apply the shared rule to the leader and, as one comparator, all other arms."""
        probabilities = np.array([[1.0 - self.leader_tail, self.leader_tail]])
        if not self.items.item_count:
            probabilities[:] = np.nan
        is_eligible = np.array([self.is_eligible[self.leader_row], False])
        index, reasons = decide_winners(probabilities, self.criteria.level, is_eligible)
        return Decision(
            np.array([self.leader_row]), np.where(index == 0, reasons, "probability").astype(object)
        )

    def _build_extreme_table(self, row: int, is_favored: bool) -> PairedTable:
        """Impute the outcomes that are best for `row` and worst for the other rows, or the reverse."""
        outcomes = (np.arange(len(self.arm_names)) == row) == (is_favored != self.criteria.lower_is_better)
        return replace(
            self, items=self.items.impute_unmatched(outcomes), checks_unmatched=False, _contrasts={}
        )

    @cached_property
    def depends_on_unmatched(self) -> bool:
        """Whether the matched items give a verdict that the missing outcomes could overturn."""
        if not self.checks_unmatched or (verdict := self.matched_table.verdicts[0]) == "undecided":
            return False
        if verdict == "winner":
            return self._build_extreme_table(self.leader_row, False).winners != self.matched_table.winners
        tables = (self._build_extreme_table(self.control_row, is_favored) for is_favored in (True, False))
        return any(table.verdicts[0] != verdict for table in tables)

    @cached_property
    def matched_table(self) -> PairedTable:
        """The table whose decisions ignore the unmatched items."""
        return replace(self, checks_unmatched=False)

    @cached_property
    def verdict_indices(self) -> Values:
        return (
            np.array([VERDICTS.index("undecided")]) if self.depends_on_unmatched else super().verdict_indices
        )

    @cached_property
    def undecided_reasons(self) -> list[UndecidedReason | None]:
        return ["unmatched_items"] if self.depends_on_unmatched else super().undecided_reasons

    def _can_detect_margin(self) -> Values | bool:
        """Apply the rule of three: the margin plus an arm's lead must be about 3 / items or more."""
        if self.criteria.margin is None:
            return False
        size, is_relative = self.criteria.margin
        control_rate = self.point_rates[self.control_row]
        lead = (self.point_rates - control_rate) * (-1 if self.criteria.lower_is_better else 1)
        distance = np.minimum((size * control_rate if is_relative else size) + np.maximum(lead, 0.0), 1.0)
        return (1.0 - distance) ** self.items.item_count <= 1.0 - self.criteria.level

    @cached_property
    def is_noninferior(self) -> Values:
        is_noninferior = super().is_noninferior & self._can_detect_margin()
        if self.checks_unmatched and is_noninferior.any():
            return is_noninferior & self._build_extreme_table(self.control_row, True).is_noninferior
        return is_noninferior


def _sum_counts(counts: Values) -> Values:
    totals = counts.sum(1)
    return totals if np.any(totals % 1) else totals.astype(np.int64)
