"""The interpreted and compiled row scans agree with direct searches."""

import numpy as np
import pytest

from betabayes.io import adjacent_sums, key_index
from betabayes.io.adjacent_sums import LONG_RUN_LENGTH, find_adjacent_sums
from betabayes.io.key_index import KeyIndex
from betabayes.kernels.backends import array_loop


@pytest.fixture(params=["interpreted", "compiled"], autouse=True)
def select_backend(request, monkeypatch):
    for loop in (adjacent_sums._match_runs, key_index._assign_codes, key_index._accumulate_counts):
        monkeypatch.setattr(loop, "_compiled_loops", {})
    monkeypatch.setattr(array_loop, "MAX_INTERPRETED_SIZE", -1 if request.param == "compiled" else 10**9)


def search_run_lengths(successes, trials):
    rows, lengths = np.flatnonzero(trials), np.where(trials > 0, 0, -1)
    for position, row in enumerate(rows):
        for run in (rows[position + 1 :], rows[:position][::-1]):
            is_match = (successes[run].cumsum() == successes[row]) & (trials[run].cumsum() == trials[row])
            lengths[row] = max([lengths[row], *np.minimum(np.flatnonzero(is_match) + 1, LONG_RUN_LENGTH)])
    return lengths.tolist()


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_run_lengths_equal_a_direct_search(dtype):
    rng = np.random.default_rng(1)
    for size in [*range(12)] * 20 + [300] * 3:
        trials = rng.geometric(0.25, size) - rng.integers(2)
        successes = rng.binomial(trials, 0.1)
        runs = find_adjacent_sums(successes.astype(dtype), trials.astype(dtype))
        assert runs.run_lengths.tolist() == search_run_lengths(successes, trials)
        assert set(runs.indices.tolist()) == set(np.flatnonzero(runs.run_lengths > 1).tolist())


def test_key_index_keeps_codes_and_sums_as_it_grows():
    rng, index, code_by_key = np.random.default_rng(2), KeyIndex(), {}
    keys = rng.integers(-300, 300, 3000) << rng.choice([0, 40], 3000)  # the shifted keys share a slot
    counts = rng.integers(100, size=(2, 3000))
    expected_codes = np.array([code_by_key.setdefault(key, len(code_by_key)) for key in keys.tolist()])
    for rows in np.split(np.arange(3000), [0, 1, 3, 50, 400]):
        codes, _ = index.assign_codes(keys[rows])
        index.add_counts(codes, counts[0, rows], counts[1, rows])
        assert codes.tolist() == expected_codes[rows].tolist()
    groups = [counts[:, expected_codes == code] for code in range(len(code_by_key))]
    assert index.sums.tolist() == [[*group.sum(axis=1), *group.max(axis=1)] for group in groups]
    assert index.row_counts.tolist() == [group.shape[1] for group in groups]
