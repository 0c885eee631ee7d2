"""The notes that report the diagnostics of a comparison."""

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.diagnostics import (
    SimpsonReversal,
    find_prior_driven_winners,
    find_prior_sensitivity,
    find_sample_ratio_mismatch,
    find_simpson_reversals,
)
from betabayes.analysis.comparison.sample_ratio import Split
from betabayes.analysis.comparison.table import ArmTable
from betabayes.analysis.priors.description import describe_prior_conflict, format_prior
from betabayes.analysis.verdict import format_names
from betabayes.reporting.contrast_formatting import format_points
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_count, format_p_value

_MAX_REVERSALS = 3
_MAX_LISTED_ARMS = 20


def describe_data_problems(table: CountTable, split: Split) -> list[str]:
    """Return the notes that do not depend on the verdict."""
    reversals = find_simpson_reversals(table)[:_MAX_REVERSALS]
    return [
        *describe_allocation_problems(table, split),
        *_describe_prior_conflicts(table),
        *(_describe_reversal(reversal, table.test_count) for reversal in reversals),
    ]


def describe_allocation_problems(table: CountTable, split: Split) -> list[str]:
    """Return the notes that depend only on each arm's trials."""
    return [*describe_excluded_arms(table), *_describe_sample_ratio_mismatch(table, split)]


def _describe_prior_conflicts(table: CountTable) -> list[str]:
    notes = []
    for prior, counts, _ in table.group_rows_by_prior():
        arms = set(counts.arms or ())
        prefix = f"for {format_label(arms.pop())}, " if table.arm_priors and len(arms) == 1 else ""
        notes += [prefix + note for note in describe_prior_conflict(prior, counts)]
    return notes


def describe_excluded_arms(table: ArmTable) -> list[str]:
    """Return notes that list the arms with no trials, and say if the requested control is among them."""
    has_several_tests = isinstance(table, CountTable) and table.test_count > 1
    labels = [
        format_label(arm) + (f" (in {format_label(table.test_names[test])})" if has_several_tests else "")
        for test, arms in table.arms_without_trials.items()
        for arm in arms
    ]
    if not labels:
        return []
    listing, omitted_count = ", ".join(labels[:_MAX_LISTED_ARMS]), len(labels) - _MAX_LISTED_ARMS
    suffix = f" and {format_count(omitted_count)} more" if omitted_count > 0 else ""
    notes = [f"arms with no trials are left out of the comparison: {listing}{suffix}."]
    control = table.criteria.control
    if control is not None and any(table.arm_names[row] != str(control) for row in table.control_rows):
        notes.append(
            f"another arm replaces {format_label(str(control))} as the control where it has no trials."
        )
    return notes


def describe_prior_sensitivity(table: CountTable) -> list[str]:
    """Return a note if any verdict depends on the prior."""
    if sensitivity := find_prior_sensitivity(table):
        alternative, tests = sensitivity
        if (winner := alternative.winners[tests[0]]) is not None:
            outcome = f"{format_label(winner)} would win"
        elif alternative.verdicts[tests[0]] == "equivalent":
            outcome = "the arms would be practically equal"
        elif noninferior := alternative.summarize_decision(tests[0]).noninferior:
            outcome = (
                f"{format_names([name for name, _ in noninferior])} would be non-inferior, with no winner"
            )
        elif table.verdicts[tests[0]] == "undecided":
            outcome = "no arm would be non-inferior"
        else:
            outcome = "there would be no clear winner"
        reason = f"With {format_prior(alternative.prior)}, {outcome}"
    elif tests := find_prior_driven_winners(table):
        winner_label = format_label(str(table.winners[tests[0]]))
        reason = f"The data alone do not put {winner_label} ahead of every other arm"
    else:
        return []
    if table.test_count == 1:
        return [f"the verdict depends on the prior. {reason}."]
    first_test = format_label(table.test_names[tests[0]])
    scope = f"{format_count(len(tests))} of {format_count(table.test_count)} tests"
    return [f"the verdict depends on the prior in {scope}. {reason} in {first_test}."]


def _describe_sample_ratio_mismatch(table: CountTable, split: Split) -> list[str]:
    mismatch = find_sample_ratio_mismatch(table, split)
    if mismatch is None:
        return []
    shares = "/".join(f"{100 * share:.3g}" for share in mismatch.shares)
    intended_split = "equal shares" if split is None and len(mismatch.shares) > 2 else shares
    p_value = format_p_value(mismatch.p_value, digit_count=1)
    if table.test_count == 1:
        return [f"the split between the arms is unusual for {intended_split} ({p_value})."]
    scope = f"{format_count(mismatch.test_count)} of {format_count(table.test_count)} tests"
    worst_test_text = (
        f"{format_label(table.test_names[mismatch.worst_test])}, for {intended_split} ({p_value})"
    )
    return [f"the split between the arms is unusual in {scope}; most of all in {worst_test_text}."]


def _describe_reversal(reversal: SimpsonReversal, segment_count: int) -> str:
    pooled, within = ("higher", "lower") if reversal.pooled_difference > 0 else ("lower", "higher")
    control = format_label(reversal.control)
    return (
        f"pooling the segments reverses the result (Simpson's paradox). Pooled, {format_label(reversal.arm)} "
        f"is {format_points(abs(reversal.pooled_difference))} {pooled} than {control}. "
        f"Within segments it is {format_points(abs(reversal.within_difference))} {within} on average, and "
        f"{within} in {format_count(reversal.reversed_segment_count)} of {format_count(segment_count)}."
    )
