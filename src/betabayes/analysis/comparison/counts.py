"""Comparisons from counts and a prior. The tests may have different arms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby
from typing import Any

import numpy as np

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.comparison.table import (
    ArmTable,
    Statistics,
    compare_components,
    compare_included_arms,
    summarize_posterior,
)
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import find_best_observed, is_reference_prior
from betabayes.analysis.priors.prior import Prior
from betabayes.core.counts import Counts
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm, ArmComponents, check_arm_names, find_control
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
lazy from betabayes.distributions.mixture import Mixture
lazy from betabayes.reporting.report import Column

_MAX_PADDING_CELLS = 10**7
_SELECT_TEST_HINT = "select one test with get_test(name), or use to_columns()"


@dataclass(frozen=True, eq=False)
class CountTable(ArmTable):
    """`counts` has the rows of the table. `input_counts` also has those dropped for having no trials.

    `arm_priors` replace `prior` for the arms that they name.
    """

    counts: Counts
    prior: Prior
    input_counts: Counts
    arm_priors: Mapping[str, Prior] = frozendict()

    def group_rows_by_prior(self) -> list[tuple[Prior, Counts, Values]]:
        """Return each prior that is in use, with the counts and the indices of its rows."""
        if not self.arm_priors:
            return [(self.prior, self.counts, np.arange(len(self.counts)))]
        rows_by_arm: dict[str | None, list[int]] = {}
        for row, arm in enumerate(self.arm_names):
            rows_by_arm.setdefault(arm if arm in self.arm_priors else None, []).append(row)
        return [
            (
                self.prior if arm is None else self.arm_priors[arm],
                _select_rows(self.counts, rows),
                np.array(rows),
            )
            for arm, rows in rows_by_arm.items()
        ]

    @cached_property
    def posteriors(self) -> Arm:
        groups = self.group_rows_by_prior()
        posteriors = [
            prior.compute_posterior(replace(counts, names=counts.arms or ())) for prior, counts, _ in groups
        ]
        return _merge_rows(posteriors, [rows for _, _, rows in groups])

    @cached_property
    def has_reference_prior(self) -> Values:
        return _find_reference_rows(self.arm_names, self.prior, self.arm_priors)

    @cached_property
    def is_included(self) -> Values:
        return (self.counts.trials > 0) | ~self.has_reference_prior

    @cached_property
    def has_best_observed_rate(self) -> Values:
        """For each row, whether its observed rate is strictly the best of its test."""
        return self._find_best_rows(self.counts.successes, self.counts.trials)

    def _find_best_rows(self, successes: Values, trials: Values) -> Values:
        mask = np.empty(len(self.counts), bool)
        for rows in self.iterate_blocks():
            mask[rows] = find_best_observed(successes[rows], trials[rows], self.criteria.lower_is_better)
        return mask

    @cached_property
    def point_rates(self) -> Values | None:
        """The observed rate under a reference prior, and the posterior mean under any other."""
        if not self.has_reference_prior.any():
            return None
        observed = self.counts.successes / np.where(self.counts.trials > 0, self.counts.trials, 1)
        if self.has_reference_prior.all():
            return observed
        return np.where(self.has_reference_prior, observed, self.posteriors.mean())

    @cached_property
    def is_eligible(self) -> Values:
        rates = self.point_rates
        return self.is_included if rates is None else self._find_best_rows(rates, self.is_included)

    @cached_property
    def summary(self) -> Statistics:
        counts = {"successes": self.counts.successes, "trials": self.counts.trials}
        summary = counts | summarize_posterior(self.posteriors, self.criteria.level)
        if self.arm_priors:  # Beside a mixture, a Beta is stored as a mixture with one nonzero weight.
            alpha, beta, weight = ArmComponents.from_arm(self.posteriors)
            is_beta = ~weight[..., 1:].any(-1)
            summary["alpha"], summary["beta"] = np.where(is_beta, [alpha[:, 0], beta[:, 0]], np.nan)
        return summary

    @cached_property
    def _prob_best_and_loss(self) -> Values:
        posteriors, lower_is_better = self.posteriors, self.criteria.lower_is_better
        results = np.empty((2, len(self.counts)))
        for rows in self.iterate_blocks():
            if isinstance(posteriors, Beta):
                alpha, beta = posteriors.alpha[rows], posteriors.beta[rows]
                results[:, rows] = compare_included_arms(alpha, beta, self.is_included[rows], lower_is_better)
            else:  # An excluded arm keeps its row only if its test has fewer than two arms to compare.
                values = compare_components(*ArmComponents.from_arm(posteriors[rows]), lower_is_better)
                results[:, rows] = np.where(self.is_included[rows].all(1, keepdims=True), values, np.nan)
        return results

    def build_input_columns(self, rows: Sequence[int]) -> list[Column]:
        """Return the report's columns that describe the data of `rows`, beyond the counts."""
        return []

    def describe_model(self) -> list[str]:
        """Return sentences on the model and prior, or none for independent trials."""
        return []

    def get_model_fields(self) -> dict[str, Any]:
        """Return the JSON fields that describe the model."""
        return {}

    def get_posterior(self, row: int) -> Arm:
        return self.posteriors[row]

    def build_contrast(self, relative: bool) -> Contrast:
        """Return the contrasts of `treatment_rows` with their controls, as one array."""
        controls = self.control_rows[self.test_indices[self.treatment_rows]]
        return Contrast(self.posteriors[controls], self.posteriors[self.treatment_rows], relative)

    def evaluate_contrasts(self, function: Callable[[Contrast], Statistics], relative: bool) -> Statistics:
        statistics = function(self.build_contrast(relative))
        columns = np.full((len(statistics), len(self.counts)), np.nan)
        columns[:, self.treatment_rows] = list(statistics.values())
        return dict(zip(statistics, columns, strict=True))

    @cached_property
    def full_table(self) -> CountTable:
        """The same tests with a row for every arm of `input_counts`."""
        if self.input_counts is self.counts:
            return replace(self)  # A cached reference to self would be a reference cycle.
        return tabulate_counts(
            self.input_counts, self.prior, self.criteria, self.arm_priors, drop_empty_arms=False
        )

    def select_tests(self, start: int, stop: int) -> CountTable:
        """Return the tests with indices from `start` up to `stop`."""
        full_table = self.full_table
        rows = range(full_table.start_rows[start], full_table.get_rows(stop - 1).stop)
        return tabulate_counts(
            _select_rows(full_table.counts, rows), self.prior, self.criteria, self.arm_priors
        )

    @cached_property
    def test_index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.test_names)}

    @cached_property
    def _rows_by_arm(self) -> dict[str, list[int]]:
        rows_by_arm: dict[str, list[int]] = {}
        for row, name in enumerate(self.arm_names):
            rows_by_arm.setdefault(name, []).append(row)
        return rows_by_arm

    @cached_property
    def control(self) -> str | None:
        """The control's name, or None if it differs between tests."""
        names = {self.arm_names[row] for row in self.control_rows.tolist()}
        return names.pop() if len(names) == 1 else None

    @cached_property
    def arms(self) -> ByArm:
        """By arm name, its posterior in every test."""
        if len(self._rows_by_arm) * self.test_count != len(self.counts):
            raise ValueError(f"the tests have different arms; {_SELECT_TEST_HINT}")
        return ByArm(
            {
                name: self.posteriors[np.array(rows) if self.shape else rows[0]]
                for name, rows in self._rows_by_arm.items()
            }
        )

    def group_by_arm(self, values: Values, default: float = np.nan) -> ByArm:
        """Pivot `values` to an array of tests per arm name, with `default` where a test lacks the arm."""
        if not self.shape:
            return ByArm(zip(self.arm_names, values.tolist(), strict=True))
        arm_count = len(self._rows_by_arm)
        if arm_count * self.test_count - len(values) > _MAX_PADDING_CELLS:
            raise ValueError(f"the tests have {arm_count:,} distinct arm names; {_SELECT_TEST_HINT}")
        pivoted = np.full((arm_count, self.test_count), default)
        for arm_values, rows in zip(pivoted, self._rows_by_arm.values(), strict=True):
            arm_values[self.test_indices[rows]] = values[rows]
        pivoted.flags.writeable = False
        return ByArm(zip(self._rows_by_arm, pivoted, strict=True))


def tabulate_counts(
    counts: Counts,
    prior: Prior,
    criteria: DecisionCriteria,
    arm_priors: Mapping[str, Prior] = frozendict(),
    *,
    drop_empty_arms: bool = True,
) -> CountTable:
    """Build a test from each run of equal `counts.names`, with one arm per row.

    Under a reference prior, arms with no trials are not compared. Their rows are dropped, and a dropped
    control is replaced by the default one. If `drop_empty_arms` is False, or fewer than two arms of the test
    have trials, the rows remain, with NaN for every comparative statistic.
    """
    assert counts.arms is not None
    is_empty = ((counts.trials == 0) & _find_reference_rows(counts.arms, prior, arm_priors)).tolist()
    has_several_tests = counts.names[0] != counts.names[-1]
    test_names, start_rows, control_rows, arms_without_trials = [], [], [], {}
    kept_rows: list[int] = []
    stop = 0
    for test, (name, group) in enumerate(groupby(counts.names)):
        start, stop = stop, stop + sum(1 for _ in group)
        arms, rows = list(counts.arms[start:stop]), list(range(start, stop))
        subject = f"the test {name!r}" if has_several_tests else "the comparison"
        check_arm_names(arms, subject)
        control = find_control(arms, criteria.control, subject)
        if empty_arms := tuple(compress(arms, is_empty[start:stop])):
            arms_without_trials[test] = empty_arms
            if drop_empty_arms and len(arms) - len(empty_arms) >= 2:
                control_name = None if is_empty[start + control] else arms[control]
                rows = [row for row in rows if not is_empty[row]]
                control = find_control([counts.arms[row] for row in rows], control_name)
        test_names.append(name)
        start_rows.append(len(kept_rows))
        control_rows.append(len(kept_rows) + control)
        kept_rows += rows
    kept_counts = counts if len(kept_rows) == len(counts) else _select_rows(counts, kept_rows)
    assert kept_counts.arms is not None
    return CountTable(
        criteria=criteria,
        shape=(len(test_names),) if has_several_tests else (),
        test_names=tuple(test_names),
        start_rows=np.array(start_rows),
        control_rows=np.array(control_rows),
        arm_names=kept_counts.arms,
        arms_without_trials=arms_without_trials,
        counts=kept_counts,
        prior=prior,
        input_counts=counts,
        arm_priors=arm_priors,
    )


def build_test_counts(arms: Sequence[str], successes: Values, trials: Values) -> Counts:
    """Return the counts of a single test."""
    return Counts.from_columns(["all"] * len(arms), successes=successes, trials=trials, arms=arms)


def _find_reference_rows(arms: Sequence[str], prior: Prior, arm_priors: Mapping[str, Prior]) -> Values:
    is_reference = is_reference_prior(prior)
    if not arm_priors:
        return np.full(len(arms), is_reference)
    by_arm = {arm: is_reference_prior(arm_prior) for arm, arm_prior in arm_priors.items()}
    return np.array([by_arm.get(arm, is_reference) for arm in arms])


def _merge_rows(posteriors: Sequence[Arm], row_groups: Sequence[Values]) -> Arm:
    """Return one array that has the elements of each of `posteriors` at the indices in `row_groups`."""
    if len(posteriors) == 1:
        return posteriors[0]
    order = np.argsort(np.concatenate(row_groups))
    groups = [np.array(np.broadcast_arrays(*ArmComponents.from_arm(posterior))) for posterior in posteriors]
    component_count = max(group.shape[-1] for group in groups)
    padded = []
    for group in groups:  # Pad with zero-weight copies of the last component.
        padded.append(np.pad(group, [(0, 0), (0, 0), (0, component_count - group.shape[-1])], "edge"))
        padded[-1][2, :, group.shape[-1] :] = 0.0
    alpha, beta, weight = np.concatenate(padded, 1)[:, order]
    return Beta(alpha[:, 0], beta[:, 0]) if component_count == 1 else Mixture(Beta(alpha, beta), weight)


def _select_rows(counts: Counts, rows: Sequence[int]) -> Counts:
    assert counts.arms is not None
    names, arms = (tuple(labels[row] for row in rows) for labels in (counts.names, counts.arms))
    return Counts.from_columns(names, successes=counts.successes[rows], trials=counts.trials[rows], arms=arms)
