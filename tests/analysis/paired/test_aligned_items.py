"""Columns that are aligned by position need no join, and must give the result of one."""

import numpy as np
import pytest

import betabayes as bb


@pytest.mark.parametrize("sample_count", [1, 14, 15, 300])  # the pair codes take 1, 1, 2 and 4 bytes
@pytest.mark.parametrize("has_missing_item", [False, True])
def test_aligned_columns_equal_labeled_columns(sample_count, has_missing_item):
    rng = np.random.default_rng(1)
    trials = np.full((2, 900), sample_count)
    trials[0, 0] *= not has_missing_item
    successes = rng.integers(0, trials + 1)
    aligned, labeled = (
        bb.compare_paired(
            successes=dict(zip("AB", map(convert, successes), strict=True)),
            trials=dict(zip("AB", map(convert, trials), strict=True)),
        )
        for convert in (np.asarray, lambda column: dict(enumerate(column)))
    )
    assert (aligned.item_count, aligned.unmatched_count) == (900 - has_missing_item, has_missing_item)
    assert aligned.prob_better == labeled.prob_better
    # The four prior items add 2 to the total weight, and nothing to the sum of differences.
    differences = np.diff(successes[:, int(has_missing_item) :], axis=0) / sample_count
    assert aligned.difference("B").mean() == pytest.approx(differences.sum() / (differences.size + 2))
