"""Remove the totals from a table's entries, and reject the rows that may be totals."""

from itertools import product

import numpy as np

from betabayes.core.errors import Message, Option, OptionError
from betabayes.core.validation import FloatArray
from betabayes.io.adjacent_sums import LONG_RUN_LENGTH
from betabayes.io.entries import Entries
from betabayes.io.parsing.cells import CategoricalColumn, Mask, combine_codes
from betabayes.io.total_labels import LabelKind, classify_labels
from betabayes.io.total_rows import (
    find_labeled_totals,
    match_multiples,
    match_sum_of_others,
    sum_by_code,
    sum_entries,
)
from betabayes.io.total_series import find_total_series
from betabayes.reporting.formatting import format_quantity

# The limit on the probability that a table without totals is rejected for a coincidence in adjacent rows.
_SIGNIFICANCE_LEVEL = 0.02
_REMEDY = Message(
    "; give ", Option("totals", "drop"), " to leave it out, or ", Option("totals", "keep"), " to count it"
)


def remove_totals(entries: Entries, sums: FloatArray) -> Mask:
    """Exclude the totals from `entries`, and return their mask.

    `sums` is as in `total_rows`, with NaN for unreadable counts. A total that shares its entry with other
    rows is subtracted from `sums` in place.
    """
    plan, run_lengths = entries.plan, entries.summary.run_lengths
    labels = [entries.columns[key] for key in (*plan.labels, plan.outcome) if key and key in plan.keys]
    annotations = [entries.columns[key] for key in plan.annotations]
    series_columns = [entries.columns[key] for key in plan.annotations if key.kind == "cell"]
    is_finite = np.isfinite(sums).all(axis=0)
    is_readable = entries.is_kept & is_finite
    finite_sums = sums if is_finite.all() else np.nan_to_num(sums, posinf=0, neginf=0)
    is_total, is_ambiguous, is_unconfirmed = find_labeled_totals(
        labels, annotations, finite_sums, run_lengths, is_readable
    )
    scopes = [is_readable]
    if (entries.is_in_subtable != is_readable).any():
        # A total also covers the rows that a filter excludes, and those with missing counts.
        scopes.append(entries.is_in_subtable)
        subtable_totals = find_labeled_totals(
            labels, annotations, finite_sums, run_lengths, scopes[1]
        ).is_total
        if (is_readable & ~is_total & ~subtable_totals).any():
            is_total |= subtable_totals
    is_data = is_readable & ~is_total

    is_nested = (is_ambiguous := is_ambiguous & is_data).copy()
    is_nested[is_ambiguous] = match_multiples(
        finite_sums[:, is_ambiguous], sum_entries(finite_sums, is_data & ~is_ambiguous)
    )
    _reject_nested_totals(entries, is_nested)
    is_total |= _resolve_ambiguity(
        entries, is_ambiguous, "may be a total, but the other rows do not add up to it"
    )
    for is_in_scope, column in product(scopes, labels + series_columns):
        is_summand = is_in_scope & (finite_sums[1] > 0) & ~is_total
        is_series, level_count = find_total_series(column, finite_sums, is_summand)
        _reject_nested_totals(entries, is_series & is_readable & (level_count > 1))
        cause = "equals the sum of the other rows in both counts, so it may be a total"
        is_total |= _resolve_ambiguity(entries, is_series & is_readable, cause)
    is_total |= _resolve_ambiguity(
        entries,
        _find_adjacent_totals(entries, [*labels, *annotations], is_readable & ~is_total),
        "equals the sum of adjacent rows in both counts, so it may be a total",
    )
    for is_in_scope in scopes:
        is_summand = is_in_scope & (finite_sums[1] > 0)
        # Frequencies have one count, which is too little evidence.
        for columns in () if plan.outcome else ([], labels) if labels else ([],):
            _subtract_largest_rows(entries, sums, finite_sums, columns, is_summand, is_total)

    is_total &= is_readable
    if is_total.any():
        _report_totals(entries, sums[2, is_total].sum(), _describe_row(entries, is_total, with_location=True))
    if (is_unconfirmed := is_unconfirmed & ~is_total).any():
        entries.notes.append(
            f"{_describe_row(entries, is_unconfirmed, with_location=True)} looks like a total or an average, "
            "but the other rows do not prove it, so it was counted."
        )
    entries.is_kept &= ~is_total
    return is_total


def _reject_nested_totals(entries: Entries, is_nested: Mask) -> None:
    if is_nested.any():
        entries.raise_error(
            is_nested,
            f"the other rows add up to a multiple of {_describe_row(entries, is_nested)}, so some are "
            "subtotals, as in a compact pivot table; remove them, or give each level a column of its own",
        )


def _resolve_ambiguity(entries: Entries, is_ambiguous: Mask, cause: str) -> Mask:
    """Return `is_ambiguous` if the options drop such rows, and otherwise raise for its first entry."""
    if is_ambiguous.any() and entries.plan.options.totals is None:
        entries.raise_error(is_ambiguous, f"{_describe_row(entries, is_ambiguous)} {cause}", _REMEDY)
    return is_ambiguous


def _find_adjacent_totals(entries: Entries, columns: list[CategoricalColumn], is_data: Mask) -> Mask:
    """Return the entries that sum three or more adjacent rows, or two if a label is blank or total-like."""
    run_lengths, is_total = entries.summary.run_lengths, np.zeros_like(is_data)
    is_significant = is_data & (entries.summary.run_p_values <= _SIGNIFICANCE_LEVEL)
    if not is_significant.any():
        return is_total
    # A filter may select the subtotals in place of their rows.
    trials = np.nan_to_num(entries.summary.trials)
    other_trials = trials[is_data & (run_lengths < 2)].sum()
    if entries.excluded_counts and 2 * other_trials < trials[is_significant].min():
        return is_total
    is_special = np.any([classify_labels(column) >= LabelKind.BLANK for column in columns], axis=0)
    for is_match in (run_lengths == LONG_RUN_LENGTH, is_special & (run_lengths > 1)):
        if (is_match & is_significant).any():
            is_total |= is_match & is_data
    # A table with subtotals also has them for its groups of two rows.
    return is_total | is_significant & is_total.any()


def _subtract_largest_rows(
    entries: Entries,
    sums: FloatArray,
    finite_sums: FloatArray,
    columns: list[CategoricalColumn],
    is_summand: Mask,
    is_total: Mask,
) -> None:
    """Handle a row that totals the others with its labels in `columns`, which need not be adjacent."""
    summary, is_data = entries.summary, is_summand & ~is_total
    codes = combine_codes([column.codes for column in columns], len(is_data))
    group_trials = np.bincount(codes, np.where(is_data, finite_sums[1], 0.0))[codes]
    if not (np.isnan(summary.max_trials) | (2 * summary.max_trials == group_trials)).any():
        return
    rows = np.array([summary.max_successes, summary.max_trials, np.ones(len(is_data))])
    np.divide(finite_sums, summary.row_counts, out=rows, where=np.isnan(rows))
    group_sums = sum_by_code(finite_sums, codes, is_data)
    is_match = is_data & entries.is_kept & (2 * rows[1] == group_sums[1]) & np.isfinite(sums).all(axis=0)
    is_match[is_match] = match_sum_of_others(rows[:, is_match], group_sums[:, is_match])
    if not (match_count := int(is_match.sum())):
        return
    # One of many groups may match by coincidence, whereas a series such as World matches in most.
    is_eligible = (group_sums[2] > LONG_RUN_LENGTH) & ~np.isin(codes, codes[is_total])
    eligible_count = np.count_nonzero(np.bincount(codes[is_eligible]))
    if columns and (match_count + is_total.any() < 2 or 2 * match_count < eligible_count):
        return
    entry = entries.find_first_entry(is_match)
    description = f"the row with {rows[0, entry]:.15g} successes in {rows[1, entry]:.15g} trials"
    if entries.plan.options.totals is None:
        scope = f" of {entries.format_labels(entry)}" if columns else ""
        cause = f"{description} equals the sum of the other rows{scope}, so it may be a total"
        if summary.row_counts[entry] > 1:
            raise OptionError(cause, _REMEDY)
        entries.raise_error(is_match, cause, _REMEDY)
    sums[:, is_match] -= rows[:, is_match]
    finite_sums[:, is_match] = sums[:, is_match]
    entries.is_kept[is_match] = sums[2, is_match] > 0
    _report_totals(entries, match_count, description)


def _report_totals(entries: Entries, row_count: float, first_row: str) -> None:
    rows, prefix = format_quantity(row_count, "row"), "starting with " if row_count > 1 else ""
    entries.notes.append(f"left out {rows} of totals, {prefix}{first_row}.")


def _describe_row(entries: Entries, mask: Mask, *, with_location: bool = False) -> str:
    entry = entries.find_first_entry(mask)
    location = entries.format_location(entry) if with_location else ""
    return (entries.format_labels(entry) or "the row") + (location and f" on {location}")
