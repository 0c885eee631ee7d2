"""The statistics and verdicts of a comparison, in long format: one row per arm of each test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from betabayes.analysis.criteria import DecisionCriteria, compute_margin_probabilities
from betabayes.analysis.decision import (
    Decision,
    UndecidedReason,
    Verdict,
    compute_margin_excess,
    decide_winners,
    exceeds_threshold,
)
from betabayes.analysis.protocol import ArmDecisions
from betabayes.analysis.verdict import DecisionSummary
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm, check_shapes
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
from betabayes.kernels.comparison.prob_best import compute_prob_best_and_loss
lazy from betabayes.distributions.odds_ratio import OddsRatio

type Statistics = dict[str, Values]

VERDICTS: tuple[Verdict, ...] = ("winner", "equivalent", "undecided")


@dataclass(frozen=True, eq=False)
class ArmTable(ABC):
    """Tests whose arms occupy consecutive rows. Subclasses supply the posteriors; statistics are lazy.

    Attributes
    ----------
    criteria
        The level, direction and margin.
    shape
        The shape of a value per test; () for a single test.
    test_names, start_rows, control_rows
        For each test, its name, its first row and the row of its control.
    arm_names
        For each row, the name of its arm.
    arms_without_trials
        By test index, the arms that the decision rule excludes.
    """

    criteria: DecisionCriteria
    shape: tuple[int, ...]
    test_names: Sequence[Any]
    start_rows: Values
    control_rows: Values
    arm_names: Sequence[str]
    arms_without_trials: Mapping[int, Sequence[str]]

    @property
    @abstractmethod
    def is_included(self) -> Values:
        """For each row, whether the arm is compared."""

    @property
    @abstractmethod
    def is_eligible(self) -> Values:
        """For each row, whether the observed rate allows the arm to win."""

    @property
    @abstractmethod
    def summary(self) -> Statistics:
        """For each row, the counts if they are known, and the fields of `summarize_posterior`."""

    @property
    @abstractmethod
    def _prob_best_and_loss(self) -> Values:
        """An array of shape (2, rows), with NaN for the arms that are not compared."""

    @abstractmethod
    def get_posterior(self, row: int) -> Arm:
        """Return the posterior in `row` of a single test."""

    @abstractmethod
    def evaluate_contrasts(self, function: Callable[[Contrast], Statistics], relative: bool) -> Statistics:
        """Apply `function` to the contrasts of `treatment_rows` with their controls. Other rows get NaN."""

    @property
    def point_rates(self) -> Values | None:
        """For each row, a rate that no reference prior affects; None if no arm has a reference prior."""
        return None

    @property
    def test_count(self) -> int:
        return len(self.start_rows)

    @cached_property
    def arm_counts(self) -> Values:
        return np.diff(self.start_rows, append=len(self.arm_names))

    @cached_property
    def test_indices(self) -> Values:
        """For each row, the index of its test."""
        return np.repeat(np.arange(self.test_count), self.arm_counts)

    @cached_property
    def is_treatment(self) -> Values:
        """For each row, whether the arm is compared with a control."""
        controls = self.control_rows[self.test_indices]
        return (controls != np.arange(len(controls))) & self.is_included & self.is_included[controls]

    @cached_property
    def treatment_rows(self) -> Values:
        return np.flatnonzero(self.is_treatment)

    def get_rows(self, test: int) -> range:
        return range(self.start_rows[test], self.start_rows[test] + self.arm_counts[test])

    def get_test_fields(self, test: int) -> dict[str, Any]:
        """Return the JSON fields that the model adds to the record of `test`."""
        return {}

    def get_control_name(self, test: int) -> str:
        return self.arm_names[self.control_rows[test]]

    def iterate_blocks(self) -> Iterator[Values]:
        """Yield, for each distinct arm count, the rows of those tests as a (tests, arms) array."""
        for arm_count in np.flatnonzero(np.bincount(self.arm_counts)):
            yield (self.start_rows[self.arm_counts == arm_count] + np.arange(arm_count)[:, None]).T

    @property
    def prob_best(self) -> Values:
        return self._prob_best_and_loss[0]

    @property
    def expected_loss(self) -> Values:
        return self._prob_best_and_loss[1]

    @cached_property
    def difference(self) -> Statistics:
        """For each row, the low, median and high of its rate minus the control's."""
        return self.evaluate_contrasts(partial(Contrast.summary, level=self.criteria.level), False)

    @cached_property
    def lift(self) -> Statistics:
        """For each row, the low, median and high of its relative lift over the control."""
        return self.evaluate_contrasts(partial(Contrast.summary, level=self.criteria.level), True)

    @cached_property
    def odds_ratio(self) -> Statistics:
        """For each row of independent arms, the low, median and high of its odds ratio to the control."""
        return self.evaluate_contrasts(
            lambda contrast: OddsRatio(contrast.control, contrast.arm).summary(self.criteria.level), True
        )

    @cached_property
    def margin_probabilities(self) -> Statistics:
        """For each row, the fields of `compute_margin_probabilities`; empty without a margin."""
        if self.criteria.margin is None:
            return {}
        (size, relative), lower_is_better = self.criteria.margin, self.criteria.lower_is_better
        function = partial(compute_margin_probabilities, size=size, lower_is_better=lower_is_better)
        return self.evaluate_contrasts(function, relative)

    @cached_property
    def _decision(self) -> Decision:
        """The decision without the margin, with each leader as a row index."""
        leaders, reasons = self.start_rows.copy(), np.empty(self.test_count, object)
        for rows in self.iterate_blocks():
            tests = self.test_indices[rows[:, 0]]
            offsets, reasons[tests] = decide_winners(
                self.prob_best[rows], self.criteria.level, self.is_eligible[rows]
            )
            leaders[tests] += offsets
        return Decision(leaders, reasons)

    @property
    def leader_rows(self) -> Values:
        """For each test, the row with the highest P(best)."""
        return self._decision.leader

    @cached_property
    def verdict_indices(self) -> Values:
        """For each test, the index of its verdict in `VERDICTS`.

        With a margin, a winner must also beat the control by it, and the control every other arm.
        """
        leaders, level = self.leader_rows, self.criteria.level
        has_winner, is_equivalent = self._decision.undecided_reason == "", False
        if self.margin_probabilities:
            better, equivalent, worse = self.margin_probabilities.values()
            is_equivalent = exceeds_threshold(np.fmax.reduceat(better + worse, self.start_rows), level)
            tail_probability = np.where(
                leaders == self.control_rows,
                np.fmax.reduceat(better + equivalent, self.start_rows),
                (equivalent + worse)[leaders],
            )
            has_winner &= exceeds_threshold(tail_probability, level)
        return np.where(has_winner, 0, np.where(is_equivalent, 1, 2))

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return np.array(VERDICTS, object)[self.verdict_indices].tolist()

    @cached_property
    def undecided_reasons(self) -> list[UndecidedReason | None]:
        """For each test, why its verdict is "undecided"; None for any other verdict."""
        pairs = zip(self._decision.undecided_reason.tolist(), self.verdicts, strict=True)
        return [(reason or "margin") if verdict == "undecided" else None for reason, verdict in pairs]

    @cached_property
    def winners(self) -> list[str | None]:
        pairs = zip(self.leader_rows.tolist(), self.verdicts, strict=True)
        return [self.arm_names[row] if verdict == "winner" else None for row, verdict in pairs]

    @cached_property
    def is_noninferior(self) -> Values:
        """For each row, whether P(worse than the control by more than the margin) is below 1 - level."""
        if not self.margin_probabilities:
            return np.zeros(len(self.arm_names), bool)
        is_probable = exceeds_threshold(self.margin_probabilities["prob_worse"], self.criteria.level)
        return is_probable & self._compare_point_rates(np.greater)

    @property
    def prob_noninferior(self) -> Values:
        """For each row, the probability that it is not worse than the control by more than the margin."""
        return 1.0 - self.margin_probabilities["prob_worse"]

    def _compare_point_rates(self, comparison: np.ufunc) -> Values | bool:
        """Compare `compute_margin_excess` with 0, so that a reference prior alone decides nothing."""
        if (rates := self.point_rates) is None:
            return True
        control_rates = rates[self.control_rows[self.test_indices]]
        return comparison(compute_margin_excess(rates, control_rates, self.criteria), 0.0)

    @cached_property
    def is_harmed(self) -> Values:
        """For each row, whether P(worse than the control by more than the margin, or 0) exceeds the level."""
        (size, relative) = self.criteria.margin or (0.0, False)
        lower_is_better = self.criteria.lower_is_better
        tails = self.evaluate_contrasts(
            lambda contrast: {"tail": contrast.cdf(size) if lower_is_better else contrast.sf(-size)}, relative
        )
        return exceeds_threshold(tails["tail"], self.criteria.level) & self._compare_point_rates(np.less)

    def get_decisions(self) -> list[ArmDecisions]:
        def select_arms(mask: Values, test: int) -> list[str]:
            return [self.arm_names[row] for row in self.get_rows(test) if mask[row]]

        decisions = []
        for test, name in enumerate(self.test_names):
            control = self.get_control_name(test)
            arms = [
                *(self.arm_names[row] for row in self.get_rows(test)),
                *self.arms_without_trials.get(test, ()),
            ]
            treatments = [arm for arm in dict.fromkeys(arms) if arm != control]
            noninferior, harmed = select_arms(self.is_noninferior, test), select_arms(self.is_harmed, test)
            decisions.append(
                ArmDecisions(str(name), control, treatments, self.winners[test], noninferior, harmed)
            )
        return decisions

    def summarize_decision(self, test: int) -> DecisionSummary:
        leader = self.leader_rows[test]
        return DecisionSummary(
            verdict=self.verdicts[test],
            undecided_reason=self.undecided_reasons[test],
            leader=self.arm_names[leader],
            control=self.get_control_name(test),
            prob_best=float(self.prob_best[leader]),
            expected_loss=float(self.expected_loss[leader]),
            is_tied=bool(np.sum(self.prob_best[self.get_rows(test)] == self.prob_best[leader]) > 1),
            noninferior=[
                (self.arm_names[row], 1.0 - float(self.margin_probabilities["prob_worse"][row]))
                for row in self.get_rows(test)
                if self.is_noninferior[row]
            ],
        )

    def to_columns(self, *, include_verdicts: bool = True) -> dict[str, Any]:
        """Return the columns of `--out` and `compare_frame`."""
        tests = self.test_indices.tolist()
        columns = {
            "test": [self.test_names[test] for test in tests],
            "arm": self.arm_names,
            "control": [self.arm_names[row] for row in self.control_rows[self.test_indices].tolist()],
            **self.summary,
            "prob_best": self.prob_best,
            "expected_loss": self.expected_loss,
            **{f"difference_{name}": values for name, values in self.difference.items()},
            **{f"lift_{name}": values for name, values in self.lift.items()},
            **self.margin_probabilities,
        }
        if include_verdicts:
            if self.margin_probabilities:
                columns["is_noninferior"] = self.is_noninferior
            columns["verdict"] = [self.verdicts[test] for test in tests]
            pairs = zip(self.arm_names, tests, strict=True)
            columns["is_winner"] = [arm == self.winners[test] for arm, test in pairs]
        return columns


def select_row(statistics: Statistics, row: int) -> dict[str, float]:
    return {name: values[row].item() for name, values in statistics.items()}


def summarize_posterior(posterior: Arm, level: float) -> Statistics:
    """Return alpha and beta (NaN for a mixture), the mean, the sd and the equal-tailed interval."""
    if isinstance(posterior, Beta):
        alpha, beta = posterior.alpha, posterior.beta
    else:
        alpha = beta = np.full(posterior.shape, np.nan)
    low, high = posterior.interval(level)
    mean, sd = posterior.mean(), posterior.std()
    return {"alpha": alpha, "beta": beta, "mean": mean, "sd": sd, "low": low, "high": high}


def compare_components(
    alpha: Values, beta: Values, weight: Values, lower_is_better: bool
) -> tuple[Values, Values]:
    """Return P(best) and expected loss as (tests, arms), from arrays of shape (tests, arms, components)."""
    check_shapes(alpha, beta)
    if lower_is_better:
        alpha, beta = beta, alpha
    return compute_prob_best_and_loss(alpha, beta, weight)


def compare_included_arms(alpha: Values, beta: Values, is_included: Values, lower_is_better: bool) -> Values:
    """Return P(best) and expected loss among the included arms, from arrays of shape (tests, arms).

    Both are NaN for an excluded arm, and for every arm of a test that includes fewer than two.
    """
    results = np.full((2, *alpha.shape), np.nan)
    arm_counts = is_included.sum(1, keepdims=True)
    for arm_count in np.flatnonzero(np.bincount(arm_counts.ravel())[2:]) + 2:
        mask = is_included & (arm_counts == arm_count)
        a, b = (shapes[mask].reshape(-1, arm_count, 1) for shapes in (alpha, beta))
        results[:, mask] = np.reshape(compare_components(a, b, np.ones(a.shape), lower_is_better), (2, -1))
    return results
