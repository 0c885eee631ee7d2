"""The stratified posteriors of one test, and its decision."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.records import build_test_records
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import UndecidedReason, Verdict, exceeds_threshold
from betabayes.analysis.protocol import ArmDecisions
from betabayes.analysis.strata.baseline import Baseline
from betabayes.analysis.strata.effect import Scale, convert_log_odds
from betabayes.analysis.strata.heterogeneity import (
    SIGNIFICANCE,
    compute_heterogeneity_p_value,
    compute_mean_difference,
)
from betabayes.analysis.strata.likelihood import ConditionalLikelihood
from betabayes.analysis.strata.posterior import DEFAULT_EFFECT_SD, LogOddsPosterior, PosteriorBatch
from betabayes.analysis.strata.tables import StratumCounts, select_shared_cells
from betabayes.core.validation import FloatArray, Values
from betabayes.reporting.json import replace_nonfinite

SCALES: tuple[Scale, ...] = ("odds_ratio", "difference", "lift")
SUMMARY_FIELDS = ("low", "median", "high")
MARGIN_FIELDS = ("prob_better", "prob_equivalent", "prob_worse")


@dataclass(frozen=True, eq=False)
class ArmEffect:
    """One arm against a baseline arm, from `cells` of shape (4, strata).

    `significance` is that of the test of heterogeneity.
    """

    cells: FloatArray
    effect_sd: float
    criteria: DecisionCriteria
    significance: float = SIGNIFICANCE

    @cached_property
    def likelihood(self) -> ConditionalLikelihood:
        return ConditionalLikelihood(self.cells, "total")

    @cached_property
    def posterior(self) -> LogOddsPosterior:
        return LogOddsPosterior(self.likelihood, self.effect_sd)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.from_cells(self.cells)

    @property
    def has_shared_strata(self) -> bool:
        return self.baseline.trials > 0

    @cached_property
    def heterogeneity_p_value(self) -> float:
        # A narrow prior would move the odds ratio too far from the strata's own.
        return compute_heterogeneity_p_value(
            self.cells, float(PosteriorBatch(self.likelihood, 10.0).modes[0])
        )

    @property
    def is_heterogeneous(self) -> bool:
        return self.heterogeneity_p_value < self.significance

    @cached_property
    def summaries(self) -> dict[Scale, dict[str, float]]:
        """On each scale, the median and the equal-tailed interval."""
        tail = 0.5 * (1.0 - self.criteria.level)
        theta = self.posterior.find_quantiles(np.array([tail, 0.5, 1.0 - tail]))
        values = {scale: convert_log_odds(theta, scale, self.baseline).tolist() for scale in SCALES}
        return {scale: dict(zip(SUMMARY_FIELDS, values[scale], strict=True)) for scale in SCALES}

    @cached_property
    def sign_probabilities(self) -> tuple[float, float]:
        """The probabilities that the arm is better, and that it is worse."""
        better, _, worse = self._partition_mass(np.zeros(2)).tolist()
        return better, worse

    @cached_property
    def margin_probabilities(self) -> FloatArray:
        """The `MARGIN_FIELDS` in columns, at the observed control rate and at its lower and upper bounds.

        The posterior has no uncertainty about the control rate, so a decision must hold in all three rows.
        """
        size, relative = self.criteria.margin or (0.0, False)
        baselines = [self.baseline, *self.baseline.build_extremes(1.0 - self.criteria.level)]
        limits = (baseline.invert_effects(np.array([-size, size]), relative) for baseline in baselines)
        return np.array(list(map(self._partition_mass, limits)))

    def excludes_regions(self, *fields: str) -> bool:
        """Return whether the data rule out all of `fields`, from `MARGIN_FIELDS`, at the level."""
        indices = list(map(MARGIN_FIELDS.index, fields))
        if not self.has_shared_strata:
            return False
        tails = [self.margin_probabilities[:, indices].sum(1).max()]
        if self.effect_sd >= DEFAULT_EFFECT_SD and self.criteria.margin and "prob_equivalent" not in fields:
            tails.append(self._compute_min_p_values()[indices].max())
        if not exceeds_threshold(max(tails), self.criteria.level):
            return False
        return not self.is_heterogeneous or bool(
            exceeds_threshold(self.partition_mean_difference()[indices].sum(), self.criteria.level)
        )

    def partition_mean_difference(self, *, has_margin: bool = True) -> FloatArray:
        """Return the `MARGIN_FIELDS` of a normal approximation that assumes no common odds ratio."""
        distribution = NormalDist(*compute_mean_difference(self.cells))
        margin = self._absolute_margin * has_margin
        below, above = distribution.cdf(-margin), 1.0 - distribution.cdf(margin)
        return self._order_by_benefit([below, 1.0 - below - above, above])

    @property
    def _absolute_margin(self) -> float:
        size, relative = self.criteria.margin or (0.0, False)
        return size * self.baseline.mean_rate if relative else size

    def _compute_min_p_values(self) -> FloatArray:
        """Return, for each of `MARGIN_FIELDS`, the p-value of the arm's most extreme possible outcomes.

        Above 1 - level, only the prior can rule that field out.
        """
        rate, margin = self.baseline.mean_rate, self._absolute_margin
        trials = select_shared_cells(self.cells)[:2].sum()
        return self._order_by_benefit(np.maximum([rate - margin, 0.0, 1.0 - rate - margin], 0.0) ** trials)

    def _order_by_benefit(self, values: Values) -> FloatArray:
        """Reorder (lower, within the margin, higher) as `MARGIN_FIELDS`."""
        return np.array(values if self.criteria.lower_is_better else values[::-1])

    def _partition_mass(self, limits: FloatArray) -> FloatArray:
        below, above = (self.posterior.compute_tail(limits, sign).tolist() for sign in (-1.0, 1.0))
        between = max(below[1] - below[0] if below[0] < 0.5 else above[0] - above[1], 0.0)
        return self._order_by_benefit([below[0], between, above[1]])


@dataclass(frozen=True, eq=False)
class StratifiedTest:
    """`pooled` compares the totals of the arms of `counts`, and has the criteria and the control."""

    counts: StratumCounts
    pooled: CountTable
    effect_sd: float

    @property
    def control(self) -> int:
        return int(self.pooled.control_rows[0])

    @cached_property
    def effects(self) -> dict[int, ArmEffect]:
        """By arm index, each treatment against the control."""
        arms = range(len(self.counts.keys))
        return {arm: self.build_effect(arm, self.control) for arm in arms if arm != self.control}

    def build_effect(self, arm: int, baseline: int) -> ArmEffect:
        cells, significance = (
            self.counts.build_cells(arm, baseline),
            SIGNIFICANCE / (len(self.counts.keys) - 1),
        )
        return ArmEffect(cells, self.effect_sd, self.pooled.criteria, significance)

    @cached_property
    def leader(self) -> int:
        sign = -1.0 if self.pooled.criteria.lower_is_better else 1.0
        scores = {arm: sign * effect.posterior.mode for arm, effect in self.effects.items()}
        return max([self.control, *scores], key=lambda arm: scores.get(arm, 0.0))

    @cached_property
    def _effects_against_leader(self) -> list[ArmEffect]:
        """Each other arm against the leader."""
        if self.leader == self.control:
            return list(self.effects.values())
        arms = range(len(self.counts.keys))
        return [self.build_effect(arm, self.leader) for arm in arms if arm != self.leader]

    @cached_property
    def leader_tail_probability(self) -> float:
        """The sum of the other arms' probabilities of beating the leader, which bounds 1 - P(best)."""
        return sum(effect.sign_probabilities[0] for effect in self._effects_against_leader)

    @cached_property
    def undecided_reason(self) -> UndecidedReason | None:
        criteria, effects = self.pooled.criteria, self.effects.values()
        if not any(effect.has_shared_strata for effect in effects):
            return "no_trials"
        if self._is_equivalent:
            return None
        if not exceeds_threshold(self.leader_tail_probability, max(criteria.level, 0.5)):
            return "probability"
        for effect in self._effects_against_leader:
            if effect.is_heterogeneous and not exceeds_threshold(
                effect.partition_mean_difference(has_margin=False)[0], criteria.level
            ):
                return "heterogeneity"
        if criteria.margin is None:
            return None
        if self.leader == self.control:
            return (
                None
                if all(e.excludes_regions("prob_better", "prob_equivalent") for e in effects)
                else "margin"
            )
        return (
            None if self.effects[self.leader].excludes_regions("prob_equivalent", "prob_worse") else "margin"
        )

    @cached_property
    def _is_equivalent(self) -> bool:
        effects = self.effects.values()
        return bool(self.pooled.criteria.margin) and all(
            e.excludes_regions("prob_better", "prob_worse") for e in effects
        )

    @property
    def verdict(self) -> Verdict:
        return "undecided" if self.undecided_reason else "equivalent" if self._is_equivalent else "winner"

    @property
    def winner(self) -> int | None:
        return self.leader if self.verdict == "winner" else None

    def is_heterogeneous(self, arm: int) -> bool:
        return self.effects[arm].is_heterogeneous

    def get_decisions(self) -> ArmDecisions:
        arms, has_margin = self.counts.arms, self.pooled.criteria.margin is not None
        return ArmDecisions(
            name=self.counts.name,
            control=arms[self.control],
            treatments=list_treatments(self.pooled),
            winner=None if self.winner is None else arms[self.winner],
            noninferior=[
                arms[arm]
                for arm, e in self.effects.items()
                if has_margin and e.excludes_regions("prob_worse")
            ],
            harmed=[
                arms[arm]
                for arm, e in self.effects.items()
                if e.excludes_regions("prob_better", "prob_equivalent")
            ],
        )

    def to_record(self) -> dict[str, Any]:
        """Return the test's JSON record, in which no comparative figure comes from the pooled counts."""
        (record,), decisions = build_test_records(self.pooled), self.get_decisions()
        for arm, arm_record in enumerate(record["arms"]):
            arm_record |= {"prob_best": None, "expected_loss": None} | self._build_effect_record(arm)
            if self.pooled.criteria.margin is not None:
                is_treatment = arm != self.control
                arm_record["is_noninferior"] = (
                    arm_record["name"] in decisions.noninferior if is_treatment else None
                )
        return record | {
            "verdict": self.verdict,
            "winner": decisions.winner,
            "undecided_reason": self.undecided_reason,
            "stratum_count": len(self.counts.labels),
        }

    def _build_effect_record(self, arm: int) -> dict[str, Any]:
        margin_fields = MARGIN_FIELDS if self.pooled.criteria.margin else ()
        fields = (*SCALES, "prob_beats_control", "heterogeneity_p_value", "is_heterogeneous", *margin_fields)
        if (effect := self.effects.get(arm)) is None or not effect.has_shared_strata:
            return dict.fromkeys(fields)
        values = (
            *effect.summaries.values(),
            effect.sign_probabilities[0],
            replace_nonfinite(effect.heterogeneity_p_value),
            self.is_heterogeneous(arm),
            *(effect.margin_probabilities[0].tolist() if margin_fields else ()),
        )
        return dict(zip(fields, values, strict=True))


def list_treatments(pooled: CountTable) -> list[str]:
    """Return every arm of a single test but the control, including those without trials."""
    arms = dict.fromkeys([*pooled.arm_names, *pooled.arms_without_trials.get(0, ())])
    return [arm for arm in arms if arm != pooled.get_control_name(0)]
