"""Find a label, such as World or Persons, whose rows total the rows of its column's other labels.

An array of `sums` is as in `total_rows`.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from betabayes.core.validation import FloatArray
from betabayes.io.adjacent_sums import LONG_RUN_LENGTH, estimate_tie_probability, match_successes
from betabayes.io.parsing.cells import CategoricalColumn, Mask
from betabayes.io.query_plan import Key, QueryPlan
from betabayes.io.total_rows import MAX_LEVELS, sum_entries

_MAX_TIE_PROBABILITY = 0.01


def add_series_keys(plan: QueryPlan, label_sums: Mapping[int, FloatArray]) -> QueryPlan:
    """Return a plan that keeps the labels of annotations that may have a series, or `plan` if none may."""
    indices = {index for index, sums in label_sums.items() if _may_have_series(sums)}
    annotations = (Key(key.column_index) if key.column_index in indices else key for key in plan.annotations)
    return replace(plan, annotations=tuple(annotations)) if indices else plan


def _may_have_series(label_sums: FloatArray) -> bool:
    """Return whether a table sums to twice one label, or to a larger multiple, as with other totals."""
    (successes, trials), (total_successes, total_trials) = label_sums, label_sums.sum(axis=1)
    multiples = np.arange(2, MAX_LEVELS + 2)[:, None]
    is_match = (multiples * trials == total_trials) & (abs(successes - total_successes / multiples) <= 0.5)
    return bool(np.count_nonzero(trials) > 2 and is_match.any())


def find_total_series(column: CategoricalColumn, sums: FloatArray, is_data: Mask) -> tuple[Mask, int]:
    """Return the entries of the label that totals the others, and how many times the others count its rows.

    The number is 0 if there is no such label, and above 1 if the other labels include subtotals.
    """
    label_trials = np.bincount(column.codes, np.where(is_data, sums[1], 0))
    level_count, remainder = divmod(label_trials.sum() - label_trials.max(), max(label_trials.max(), 1))
    if remainder or not 1 <= level_count <= MAX_LEVELS:
        return np.zeros_like(is_data), 0
    is_largest = is_data & (column.codes == label_trials.argmax())
    series, others = sum_entries(sums, is_largest), sum_entries(sums, is_data & ~is_largest)
    other_label_count = np.count_nonzero(label_trials) - 1
    if level_count > 1:
        is_conclusive = other_label_count >= LONG_RUN_LENGTH * level_count and _is_unlikely_tie(*series[:2])
    else:
        has_two_parts = other_label_count == 2 and series[2] > 1 and _is_unlikely_tie(*series[:2])
        is_conclusive = other_label_count >= LONG_RUN_LENGTH or has_two_parts
    is_match = is_conclusive and match_successes(level_count * series[0], others[0], others[2]).all()
    return is_largest & is_match, int(level_count) if is_match else 0


def _is_unlikely_tie(successes: FloatArray, trials: FloatArray) -> bool:
    """Return whether another sum is unlikely to have these counts by chance, as in a 2:1:1 allocation."""
    # Round trials may be equal by design.
    trials_probability = np.where(trials % 10, estimate_tie_probability(trials, 2 * trials), 1.0)
    return bool(estimate_tie_probability(successes, trials) * trials_probability < _MAX_TIE_PROBABILITY)
