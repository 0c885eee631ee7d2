"""A uniform sample of a stream's rows of counts, in bounded memory."""

from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import Codes, Mask

MAX_SAMPLE_SIZE = 250_000
# Its multiples modulo 2^32 are evenly spread, and have no short period.
_GOLDEN_RATIO_STEP = np.uint32(2654435769)


class RowSample:
    """Keeps the rows whose priority, a function of their position, is below a falling threshold.

    With `keeps_all`, it keeps each batch's distinct rows with their frequencies instead.
    """

    def __init__(self, *, keeps_all: bool) -> None:
        self._keeps_all, self._row_count = keeps_all, 0
        # The entries, successes and trials of each batch, then its frequencies or its priorities.
        self._batches: list[list[NDArray[Any]]] = []

    @property
    def _max_priority(self) -> int:
        return (2**32 - 1) * MAX_SAMPLE_SIZE // max(self._row_count, MAX_SAMPLE_SIZE)

    def add_rows(self, entries: Codes, successes: FloatArray, trials: FloatArray, is_valid: Mask) -> None:
        if self._keeps_all:
            rows = ClusterCounts.from_rows(entries[is_valid], successes[is_valid], trials[is_valid])
            self._batches.append(list(astuple(rows)))
            return
        priorities = np.arange(len(entries), dtype=np.uint32)
        priorities += np.uint32(self._row_count % 2**32)
        priorities *= _GOLDEN_RATIO_STEP
        self._row_count += len(entries)
        indices = np.flatnonzero((priorities <= self._max_priority) & is_valid)
        self._batches.append([values[indices] for values in (entries, successes, trials, priorities)])
        if sum(len(batch[0]) for batch in self._batches) > 1.5 * MAX_SAMPLE_SIZE:
            self._batches = [self._merge_batches()]

    def collect_rows(self) -> ClusterCounts:
        """Return the sampled valid rows, grouped by entry."""
        entries, successes, trials, weights = self._merge_batches()
        return ClusterCounts.from_rows(entries, successes, trials, weights if self._keeps_all else None)

    def _merge_batches(self) -> list[NDArray[Any]]:
        columns = list(map(np.concatenate, zip(*self._batches, strict=True)))
        if self._keeps_all:
            return columns
        indices = np.flatnonzero(columns[-1] <= self._max_priority)
        return [values[indices] for values in columns]
