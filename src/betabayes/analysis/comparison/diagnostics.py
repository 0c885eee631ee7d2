"""Checks of a comparison: sample ratio mismatch, prior sensitivity and Simpson's paradox."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from betabayes.analysis.comparison.counts import CountTable, build_test_counts, tabulate_counts
from betabayes.analysis.comparison.sample_ratio import UNCHECKED_SPLIT, Split, compute_split_p_values
from betabayes.analysis.comparison.table import VERDICTS
from betabayes.analysis.decision import exceeds_threshold
from betabayes.analysis.priors.prior import JEFFREYS, UNIFORM, get_alternative_priors
from betabayes.core.validation import Values

_SPLIT_SIGNIFICANCE = 0.01  # Family-wise: it is divided by the number of tests.


class SampleRatioMismatch(NamedTuple):
    """The number of tests with a mismatch, and the index, intended shares and p-value of the worst."""

    test_count: int
    worst_test: int
    shares: Values
    p_value: float


class PriorSensitivity(NamedTuple):
    """The same tests under an alternative prior, and the indices of those whose verdict changes."""

    alternative: CountTable
    changed_tests: list[int]


class SimpsonReversal(NamedTuple):
    """An arm whose rate minus the control's has opposite signs when pooled and within segments."""

    arm: str
    control: str
    pooled_difference: float
    within_difference: float
    reversed_segment_count: int


def find_sample_ratio_mismatch(table: CountTable, split: Split) -> SampleRatioMismatch | None:
    if split == UNCHECKED_SPLIT:
        return None
    if split is not None:  # An explicit split also has shares for the arms without trials.
        table = table.full_table
    p_values, shares = np.ones(table.test_count), np.empty(len(table.counts))
    for rows in table.iterate_blocks():
        weights = get_intended_shares(table, rows, split)
        shares[rows] = weights / weights.sum(-1, keepdims=True)
        p_values[table.test_indices[rows[:, 0]]] = compute_split_p_values(
            table.counts.trials[rows], shares[rows]
        )
    mismatch_count = int(np.sum(p_values < _SPLIT_SIGNIFICANCE / len(p_values)))
    worst_test = int(p_values.argmin())
    if not mismatch_count:
        return None
    return SampleRatioMismatch(
        mismatch_count, worst_test, shares[table.get_rows(worst_test)], p_values[worst_test]
    )


def get_intended_shares(table: CountTable, rows: Values, split: Split) -> Values:
    arm_count = rows.shape[1]
    if split is None:
        return np.ones(arm_count)
    arms = [table.arm_names[row] for row in rows.ravel().tolist()]
    if isinstance(split, Mapping):
        if missing_arms := [arm for arm in arms if arm not in split]:
            raise ValueError(f"split has no share for the arm {missing_arms[0]!r}")
        return np.reshape([split[arm] for arm in arms], rows.shape)
    if len(split) != arm_count:
        listing = ", ".join(map(repr, arms[: min(arm_count, 20)]))
        raise ValueError(f"split has {len(split)} shares for the {arm_count} arms {listing}")
    return np.array(split)


def find_prior_sensitivity(table: CountTable) -> PriorSensitivity | None:
    """Return the alternative prior that changes the most verdicts, or None if none changes any."""
    results = []
    for prior in (UNIFORM, JEFFREYS) if table.arm_priors else get_alternative_priors(table.prior):
        alternative = replace(table, prior=prior, arm_priors={})
        is_changed = np.logical_or.reduceat(
            table.is_noninferior != alternative.is_noninferior, table.start_rows
        )
        is_changed &= table.verdict_indices == VERDICTS.index("undecided")
        changed_tests = [
            test
            for test, (verdict, winner) in enumerate(zip(table.verdicts, table.winners, strict=True))
            if verdict != alternative.verdicts[test]
            or winner != alternative.winners[test]
            or is_changed[test]
        ]
        if changed_tests:
            results.append(PriorSensitivity(alternative, changed_tests))
    return max(results, key=lambda result: len(result.changed_tests), default=None)


def find_prior_driven_winners(table: CountTable) -> list[int]:
    """Return the indices of won tests in which the observed rates disagree or an arm has no trials."""
    is_supported = table.has_best_observed_rate[table.leader_rows]
    is_supported &= np.bincount(table.test_indices, table.counts.trials == 0) == 0
    return np.flatnonzero(~is_supported & (np.array(table.verdicts) == "winner")).tolist()


def find_simpson_reversals(table: CountTable) -> list[SimpsonReversal]:
    """Treat the tests as segments, weighted by trials, if they all have the same arms.

    A reversal is reported if the pooled difference exceeds the level, or no segment has its sign.
    """
    table = table.full_table
    arms, segment_count = tuple(table.arm_names[: table.arm_counts[0]]), table.test_count
    if segment_count < 2 or table.arm_names != arms * segment_count:
        return []
    successes, trials = (
        values.reshape(segment_count, -1).astype(float)
        for values in (table.counts.successes, table.counts.trials)
    )
    totals = build_test_counts(arms, successes.sum(0), trials.sum(0))
    pooled = tabulate_counts(totals, table.prior, table.criteria, table.arm_priors, drop_empty_arms=False)
    rates = successes / np.maximum(trials, 1e-300)
    pooled_rates = totals.successes / np.maximum(totals.trials, 1e-300)
    control, reversals = table.control_rows[0], []
    for arm, prob_higher in zip(pooled.treatment_rows, pooled.build_contrast(False).sf(0.0), strict=True):
        has_both_arms = trials[:, [arm, control]].all(1)
        if not has_both_arms.any():
            continue
        differences = (rates[:, arm] - rates[:, control])[has_both_arms]
        pooled_difference = pooled_rates[arm] - pooled_rates[control]
        within_difference = float(np.average(differences, weights=trials[has_both_arms].sum(1)))
        reversed_count = int(np.sum(differences * pooled_difference < 0))
        is_decisive = exceeds_threshold(min(prob_higher, 1.0 - prob_higher), table.criteria.level)
        if within_difference * pooled_difference < 0 and (is_decisive or reversed_count == len(differences)):
            reversals.append(
                SimpsonReversal(
                    arms[arm], arms[control], pooled_difference, within_difference, reversed_count
                )
            )
    return reversals
