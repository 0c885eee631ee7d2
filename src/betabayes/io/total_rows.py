"""Find the rows that total other rows, by their labels and their counts together.

An array of `sums` has three rows (successes, trials and the number of table rows) and a column per entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray
from betabayes.io.adjacent_sums import LONG_RUN_LENGTH, match_successes
from betabayes.io.parsing.cells import CategoricalColumn, Codes, Mask, combine_codes
from betabayes.io.total_labels import LabelKind, classify_labels

# Subtotals at two levels and a grand total, under one label, sum to three times the other rows.
MAX_LEVELS = 3
# A lone row without a label may be a total if it has this fraction of the other rows' trials.
_LARGE_BLANK_FRACTION = 0.8


class LabeledTotals(NamedTuple):
    """Masks of entries: totals, entries that may be totals, and groups that only resemble totals."""

    is_total: Mask
    is_ambiguous: Mask
    is_unconfirmed: Mask


def find_labeled_totals(
    labels: Sequence[CategoricalColumn],
    annotations: Sequence[CategoricalColumn],
    sums: FloatArray,
    run_lengths: NDArray[np.int8],
    is_included: Mask,
) -> LabeledTotals:
    """Classify the entries in `is_included`. `labels` form the groups; `annotations` are other columns."""
    columns = [*labels, *annotations]
    result = LabeledTotals(*np.zeros((3, len(is_included)), np.bool_))
    kinds = np.array(list(map(classify_labels, columns)), np.int8).reshape(len(columns), len(is_included))
    # A label that every row has, as after the filter 'sex = All', distinguishes none of them.
    kinds[(kinds > LabelKind.BLANK).all(axis=1, where=is_included)] = LabelKind.ORDINARY
    is_special = is_included & kinds.any(axis=0)
    if not is_special.any():
        return result
    # Entries that share no label with a special entry matter only by their sum, so the first represents all.
    is_merged = is_included & ~is_special
    for label in labels:
        is_merged &= ~np.isin(label.codes, label.codes[is_special])
    is_representative = is_merged & (np.cumsum(is_merged) == 1)
    is_selected = is_included & ~is_merged | is_representative
    selected_sums = sums[:, is_selected]
    selected_sums[:, is_representative[is_selected]] = sums.sum(axis=1, where=is_merged, keepdims=True)
    codes = np.array([column.codes[is_selected] for column in columns])
    search = _TotalSearch(codes, kinds[:, is_selected], len(labels), selected_sums, run_lengths[is_selected])
    for mask, selected_mask in zip(result, search.classify_entries(), strict=True):
        mask[is_selected] = selected_mask
    return result


def match_sum_of_others(sums: FloatArray, total: FloatArray) -> Mask:
    """Return where `sums`, which are part of `total`, equal its remainder of three or more rows."""
    others = total - sums
    return _match_sums(sums, others, max_levels=1) & (others[2] >= LONG_RUN_LENGTH)


def match_multiples(sums: FloatArray, others: FloatArray) -> Mask:
    """Return where `others` is two or three times `sums`, as it is if it includes subtotals."""
    matches = [_match_sums(levels * sums, others, max_levels=1) for levels in (2, MAX_LEVELS)]
    return np.logical_or(*matches) & (others[2] > MAX_LEVELS)


def sum_entries(sums: FloatArray, mask: Mask) -> FloatArray:
    return sums.sum(axis=1, where=mask, keepdims=True)


def sum_by_code(sums: FloatArray, codes: Codes, mask: Mask) -> FloatArray:
    """Return, for each entry, the sums over the entries in `mask` that have its code."""
    return np.array([np.bincount(codes, np.where(mask, values, 0.0))[codes] for values in sums])


@dataclass(frozen=True)
class _TotalSearch:
    """`codes` and `kinds` have a row for each column. The first `label_count` columns form the groups."""

    codes: Codes
    kinds: NDArray[np.int8]
    label_count: int
    sums: FloatArray
    run_lengths: NDArray[np.int8]

    def classify_entries(self) -> LabeledTotals:
        is_named = self.kinds.max(axis=0) >= LabelKind.SUFFIXED
        is_average = (self.kinds == LabelKind.AVERAGE).any(axis=0) & ~is_named
        others = sum_entries(self.sums, ~is_average & ~is_named)
        is_average &= (others[2] > 1) & (abs(self.sums * others[2] - others)[:2] <= others[2] / 2).all(axis=0)
        # 'Average' may be a grade between Poor and Good, unless a total excludes it.
        is_excluded = is_average & (is_named & self._match_rows(others, min_row_count=2)).any()
        search = replace(
            self, sums=np.where(is_excluded, 0.0, self.sums), kinds=np.maximum(self.kinds, LabelKind.ORDINARY)
        )
        is_total, is_ambiguous, is_unconfirmed = search._classify_sums()
        return LabeledTotals(
            is_total | is_excluded, is_ambiguous, (is_unconfirmed | is_average) & ~is_excluded
        )

    def _classify_sums(self) -> LabeledTotals:
        kind, is_blank = self.kinds.max(axis=0), self.kinds == LabelKind.BLANK
        is_named, is_related, is_unlabeled = (
            kind >= LabelKind.SUFFIXED,
            kind == LabelKind.RELATED,
            is_blank.all(0),
        )
        label_codes = combine_codes(
            list(np.where(self.kinds > LabelKind.BLANK, self.codes + 1, 0)), len(kind)
        )

        is_data = ~is_named
        is_data &= ~(is_related & self._match_rows(self._sum_scopes(is_data & ~is_related), min_row_count=2))
        # Subtotals leave the later columns blank, and must be removed before a grand total can match.
        for is_blank_cell in is_blank[np.argsort(-is_blank.sum(axis=1), kind="stable")]:
            is_data &= ~self._find_blank_totals(is_data & is_blank_cell, is_data & ~is_blank_cell)
        is_named_total, is_named_group = self._find_named_totals(is_named, is_data, label_codes)
        is_unexplained = is_named & ~is_named_total & ~is_named_group & is_data.any()

        is_kept = is_data | is_named & ~is_named_total
        others = sum_entries(self.sums, is_data & ~is_related & ~is_unlabeled)
        label_sums = sum_by_code(self.sums, label_codes, is_kept)
        # A brand such as Colgate Total is the only label of its form, and is small.
        is_ordinary_suffix = (kind == LabelKind.SUFFIXED) & (2 * label_sums[1] < others[1])
        is_ordinary_suffix &= len(np.unique(label_codes[kind == LabelKind.SUFFIXED])) == 1
        blank_sums = sum_entries(self.sums, is_data & is_unlabeled)
        is_large_blank = (blank_sums[2] == 1) & (others[2] > 1) & (others[1] > 0)
        is_large_blank &= blank_sums[1] >= _LARGE_BLANK_FRACTION * others[1]
        is_ambiguous = is_unexplained & ~is_ordinary_suffix | is_data & is_unlabeled & is_large_blank
        covers_others = is_related & _covers_sums(label_sums, others) | is_unlabeled & _covers_sums(
            blank_sums, others
        )
        return LabeledTotals(~is_kept, is_ambiguous, is_kept & (is_named | covers_others) & ~is_ambiguous)

    def _find_named_totals(self, is_named: Mask, is_data: Mask, label_codes: Codes) -> tuple[Mask, Mask]:
        """Return the entries in `is_named` that are totals, and those that a total shows to be groups."""
        is_prefixed = self.kinds.max(axis=0) == LabelKind.PREFIXED
        others = self._sum_scopes(is_data)
        is_total = is_named & (self._match_rows(others, min_row_count=1) | (self.run_lengths > 1))
        # A subtotal of one row duplicates it, but so may a group that is named Total by coincidence.
        is_total |= is_named & (self.run_lengths == 1) & is_total.any()
        is_total |= is_named & (self.sums[1] == 0) & (others[1] == 0) & (others[2] > 0)
        is_unmatched = is_named & ~is_total
        all_others = sum_entries(self.sums, is_data | is_unmatched) - self.sums * is_unmatched
        is_grand_total = is_named & ~is_prefixed & self._match_rows(all_others, min_row_count=2)
        if is_grand_total.any():
            return is_total | is_grand_total, is_unmatched
        # Without their group labels, subtotals match the other rows only in sum.
        for subtotal_codes in (label_codes, (self.kinds.max(axis=0) == LabelKind.SUFFIXED).astype(np.int64)):
            is_unmatched = is_named & ~is_total
            subtotal_sums = sum_by_code(
                self.sums,
                combine_codes([subtotal_codes, self._scope_codes], len(subtotal_codes)),
                is_unmatched,
            )
            is_total |= is_unmatched & _match_sums(subtotal_sums, others)
        # An ad report's account total also covers rows that the report does not list.
        has_report_total = (is_prefixed & (is_total | _covers_sums(self.sums, others))).any()
        return is_total | is_prefixed & has_report_total, np.zeros_like(is_total)

    def _find_blank_totals(self, is_blank: Mask, is_other: Mask) -> Mask:
        """Return `is_blank` if its rows total all rows in `is_other`, since a column may just have gaps."""
        is_unlabeled = (self.kinds == LabelKind.BLANK).all(axis=0)
        blank_sums, other_sums = sum_entries(self.sums, is_blank), sum_entries(self.sums, is_other)
        if not 0 < blank_sums[2] < other_sums[2]:
            return np.zeros_like(is_blank)
        others = self._sum_scopes(is_other)
        is_match = self._match_rows(others, min_row_count=1) | (self.run_lengths > 0)
        is_match |= _match_sums(sum_by_code(self.sums, self._scope_codes, is_blank), others)
        # One row that has another label may equal the other rows by coincidence.
        is_conclusive = blank_sums[2] > 1 or is_unlabeled[is_blank].all()
        if is_conclusive and _match_sums(blank_sums, other_sums).all() and is_match[is_blank].all():
            return is_blank
        # The total of a table that also has a group without a label includes that group.
        return (
            is_blank & is_unlabeled & self._match_rows(blank_sums + other_sums - self.sums, min_row_count=2)
        )

    def _match_rows(self, others: FloatArray, min_row_count: int) -> Mask:
        return _match_sums(self.sums, others) & (others[2] >= min_row_count)

    @property
    def _scope_codes(self) -> Codes:
        """A code for each combination of ordinary group labels."""
        codes = np.where(self.kinds == LabelKind.ORDINARY, self.codes + 1, 0)
        return combine_codes(list(codes[: self.label_count]), codes.shape[1])

    def _sum_scopes(self, mask: Mask) -> FloatArray:
        """For each entry, sum those in `mask` that share its ordinary group labels, or all if none does."""
        is_ordinary = self.kinds[: self.label_count] == LabelKind.ORDINARY
        patterns = combine_codes(list(is_ordinary.astype(np.int64)), len(mask))
        sums = np.zeros_like(self.sums)
        for pattern in np.unique(patterns[~mask]):
            has_pattern = patterns == pattern
            shared_codes = self.codes[: self.label_count][is_ordinary[:, has_pattern.argmax()]]
            scope_sums = sum_by_code(self.sums, combine_codes(list(shared_codes), len(mask)), mask)
            sums[:, has_pattern] = scope_sums[:, has_pattern]
        return np.where(sums[2] > 0, sums, sum_entries(self.sums, mask))


def _match_sums(sums: FloatArray, others: FloatArray, max_levels: int = MAX_LEVELS) -> Mask:
    """Return where `sums` equals `others`, or a multiple of it if `sums` has several rows of totals."""
    levels = np.clip(np.round(sums[1] / np.maximum(others[1], 1)), 1, np.clip(sums[2], 1, max_levels))
    has_equal_trials = (others[1] > 0) & (sums[1] == levels * others[1])
    return has_equal_trials & match_successes(sums[0], levels * others[0], others[2])


def _covers_sums(sums: FloatArray, others: FloatArray) -> Mask:
    return (others[1] > 0) & (sums[1] >= others[1]) & (sums[0] >= others[0] - 0.5)
