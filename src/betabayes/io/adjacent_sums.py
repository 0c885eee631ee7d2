"""Find the rows whose successes and trials equal the sums over a run of adjacent rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import Codes, Mask
from betabayes.kernels import row_scan
from betabayes.kernels.backends.array_loop import ArrayLoop

# Longer runs are reported with this length, which identifies a total under any label.
LONG_RUN_LENGTH = 3

_match_runs = ArrayLoop(row_scan.match_runs)


class AdjacentSums(NamedTuple):
    """For each row, the length of the longest run just above or below that sums to it: 0 if there is none,
    and -1 for a row of 0 trials.

    `indices` are the rows that match two or more. Their `p_values` estimate the probability of such a match
    by coincidence, adjusted for the number of rows.
    """

    run_lengths: NDArray[np.int8]
    indices: Codes
    p_values: FloatArray

    def select_rows(self, start: int, stop: int) -> AdjacentSums:
        mask = (self.indices >= start) & (self.indices < stop)
        return AdjacentSums(self.run_lengths[start:stop], self.indices[mask] - start, self.p_values[mask])


def find_adjacent_sums(successes: FloatArray, trials: FloatArray) -> AdjacentSums:
    """Match each row against the runs next to it. The counts must be finite; rows of 0 trials are skipped."""
    run_lengths = np.zeros(len(trials), np.int8)
    if trials.min(initial=1) == 0:
        indices, run_lengths[:] = np.flatnonzero(trials), -1
        run_lengths[indices], rows, p_values = find_adjacent_sums(successes[indices], trials[indices])
        return AdjacentSums(run_lengths, indices[rows], p_values)
    matches, tallies = np.empty((2 * len(trials), 3)), np.zeros((3, 2), np.int64)
    _match_runs(successes, trials, run_lengths, matches, tallies)
    candidate_counts, equal_trials_counts, match_counts = tallies
    matches = matches[: match_counts.sum()]
    matches = matches[match_successes(successes[matches[:, 0].astype(np.int64)], *matches.T[[2, 1]])]
    all_rows, all_p_values = [], []
    for column, run_length in enumerate((2, LONG_RUN_LENGTH)):
        rows, lengths = matches[np.minimum(matches[:, 1], LONG_RUN_LENGTH) == run_length, :2].T.astype(
            np.int64
        )
        # A run's sum hits a given value with probability 1 / (mean trials a row). Round counts hit more
        # often, which the number of runs that match only in trials reveals.
        expected_hits = np.maximum(
            candidate_counts[column] * lengths / trials[rows], equal_trials_counts[column] - len(rows)
        )
        p_values = expected_hits * estimate_tie_probability(successes[rows], trials[rows])
        order = np.argsort(p_values)
        run_lengths[rows] = run_length
        all_rows.append(rows[order])
        all_p_values.append(p_values[order] / np.arange(1, len(order) + 1))  # Benjamini-Hochberg
    return AdjacentSums(run_lengths, np.concatenate(all_rows), np.concatenate(all_p_values))


def estimate_tie_probability(successes: FloatArray, trials: FloatArray) -> FloatArray:
    """Return the probability that two independent binomial counts are equal: 1 / sqrt(1 + 4 pi variance)."""
    return 1 / np.sqrt(1 + 4 * np.pi * np.maximum(successes * (1 - successes / trials), 0))


def match_successes(successes: FloatArray, sums: FloatArray, row_counts: NDArray[np.number] | int) -> Mask:
    """Compare `successes` with sums of `row_counts` rows, allowing for the rounding of fractional values."""
    is_integer = (successes % 1 == 0) & (sums % 1 == 0)
    return abs(successes - sums) <= np.where(is_integer, 0, np.minimum(0.5, 0.05 * row_counts))
