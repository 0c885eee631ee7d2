"""Comparisons from posterior distributions. Array-valued arms broadcast to many tests."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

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
from betabayes.analysis.decision import find_best_observed, infer_counts
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm, ArmComponents, find_control, is_tabulated
from betabayes.distributions.contrast import Contrast
from betabayes.kernels.backends.devices import get_array_module
lazy from betabayes.distributions.tabulated_contrast import compute_prob_best_and_loss


class PosteriorArms(NamedTuple):
    """By arm name, the posterior, and P(best) and expected loss among all arms, with or without trials."""

    arms: ByArm
    control: Hashable
    shape: tuple[int, ...]
    prob_best: ByArm
    expected_loss: ByArm


def get_test_shape(arms: Mapping[Any, Arm]) -> tuple[int, ...]:
    distinct_shapes = {arm.shape for arm in arms.values()}
    try:
        return distinct_shapes.pop() if len(distinct_shapes) == 1 else np.broadcast_shapes(*distinct_shapes)
    except ValueError:
        shapes = ", ".join(f"{name!r} has shape {arms[name].shape}" for name in list(arms)[:20])
        raise ValueError(f"the arms must broadcast together, but {shapes}") from None


def compare_posteriors(arms: Mapping[Any, Arm], criteria: DecisionCriteria) -> PosteriorArms:
    names, shape = list(arms), get_test_shape(arms)
    control = names[find_control(names, criteria.control)]
    if any(map(is_tabulated, arms.values())):
        if shape:
            raise ValueError(
                f"a TabulatedRate cannot be compared with array-valued arms, here of shape {shape}"
            )
        results = compute_prob_best_and_loss(list(arms.values()), criteria.lower_is_better).tolist()
        return PosteriorArms(
            ByArm(arms), control, shape, *(ByArm(zip(names, row, strict=True)) for row in results)
        )
    alpha, beta, weight = _stack_components(arms.values(), shape)
    prob_best, expected_loss = (
        ByArm(zip(names, _split_arm_axis(values, shape), strict=True))
        for values in compare_components(alpha, beta, weight, criteria.lower_is_better)
    )
    return PosteriorArms(ByArm(arms), control, shape, prob_best, expected_loss)


def _stack_components(arms: Iterable[Arm], shape: tuple[int, ...]) -> Values:
    """Return alpha, beta and weight as an array of shape (3, tests, arms, components)."""
    arm_components = [ArmComponents.from_arm(arm) for arm in arms]
    max_count = max(components.alpha.shape[-1] for components in arm_components)
    array_module = get_array_module(*(components.alpha for components in arm_components))
    stacked = array_module.empty((3, *shape, len(arm_components), max_count))
    for index, components in enumerate(arm_components):
        count = components.alpha.shape[-1]
        for field, values in zip(stacked, components, strict=True):
            field[..., index, :count] = array_module.asarray(values)
        if count < max_count:  # Pad with zero-weight copies of the first component.
            stacked[:2, ..., index, count:], stacked[2, ..., index, count:] = stacked[:2, ..., index, :1], 0.0
    return stacked.reshape(3, -1, len(arm_components), max_count)


def _split_arm_axis(values: Values, shape: tuple[int, ...]) -> list[Values]:
    if not shape:
        return values[0].tolist()
    if isinstance(values, np.ndarray):
        values.flags.writeable = False
    return [column.reshape(shape) for column in values.T]


@dataclass(frozen=True, eq=False)
class PosteriorTable(ArmTable):
    """`inferred_counts` is the result of `infer_counts`; without it, every arm is included and eligible.

    `arms_without_trials` has the single key 0, for the arms that have no trials in any test.
    """

    source: PosteriorArms
    inferred_counts: tuple[Values, Values] | None

    def _stack_rows(self, values_by_arm: Iterable[Values]) -> Values:
        return np.stack([np.broadcast_to(values, self.shape) for values in values_by_arm], -1).ravel()

    @cached_property
    def is_included(self) -> Values:
        if self.inferred_counts is None:
            return np.ones(len(self.arm_names), bool)
        return self.inferred_counts[1].ravel() > 0

    @cached_property
    def is_eligible(self) -> Values:
        if self.inferred_counts is None:
            return self.is_included
        return find_best_observed(*self.inferred_counts, self.criteria.lower_is_better).ravel()

    @property
    def point_rates(self) -> Values | None:
        if self.inferred_counts is None:
            return None
        successes, trials = self.inferred_counts
        return (successes / np.where(trials > 0, trials, 1)).ravel()

    @cached_property
    def summary(self) -> Statistics:
        summaries = [summarize_posterior(arm, self.criteria.level) for arm in self.source.arms.values()]
        return {name: self._stack_rows(summary[name] for summary in summaries) for name in summaries[0]}

    @cached_property
    def _prob_best_and_loss(self) -> Values:
        arms, _, _, prob_best, expected_loss = self.source
        if self.is_included.all():
            return np.array([self._stack_rows(prob_best.values()), self._stack_rows(expected_loss.values())])
        alpha, beta, _ = _stack_components(arms.values(), self.shape)[..., 0]
        is_included = self.is_included.reshape(alpha.shape)
        return compare_included_arms(alpha, beta, is_included, self.criteria.lower_is_better).reshape(2, -1)

    def select_arm(self, values: Values, name: Hashable, default: float) -> Values:
        """Return the elements of `values` in the rows of the arm `name`, or `default` if it was dropped."""
        names = list(self.source.arms)
        if name not in names:
            return np.full(self.shape, default)
        return values[names.index(name) :: len(names)].reshape(self.shape)

    def get_posterior(self, row: int) -> Arm:
        return list(self.source.arms.values())[row]

    def evaluate_contrasts(self, function: Callable[[Contrast], Statistics], relative: bool) -> Statistics:
        arms, control = self.source.arms, self.source.control
        by_arm = {
            name: function(Contrast(arms[control], arm, relative))
            for name, arm in arms.items()
            if name != control
        }
        columns = {}
        for field in next(iter(by_arm.values())):
            values = self._stack_rows(by_arm[name][field] if name in by_arm else np.nan for name in arms)
            columns[field] = np.where(self.is_treatment, values, np.nan)
        return columns


def tabulate_posteriors(source: PosteriorArms, criteria: DecisionCriteria) -> PosteriorTable:
    """Build the table that the verdict uses. Arms with no trials in any test are dropped if two remain."""
    counts, empty_arms = infer_counts(list(source.arms.values())), []
    if counts is not None and counts[1].size:
        has_trials = np.moveaxis(counts[1], -1, 0).reshape(len(source.arms), -1).any(1)
        empty_arms = [name for name, is_kept in zip(source.arms, has_trials, strict=True) if not is_kept]
        if empty_arms and has_trials.sum() >= 2:
            arms = {name: arm for name, arm in source.arms.items() if name not in empty_arms}
            control = source.control if source.control in arms else None
            source = compare_posteriors(arms, replace(criteria, control=control))._replace(shape=source.shape)
            counts = counts[0][..., has_trials], counts[1][..., has_trials]
    test_count = prod(source.shape)
    start_rows = len(source.arms) * np.arange(test_count)
    return PosteriorTable(
        criteria=criteria,
        shape=source.shape,
        test_names=range(test_count),
        start_rows=start_rows,
        control_rows=start_rows + list(source.arms).index(source.control),
        arm_names=tuple(map(str, source.arms)) * test_count,
        arms_without_trials={0: tuple(map(str, empty_arms))} if empty_arms else {},
        source=source,
        inferred_counts=counts,
    )
