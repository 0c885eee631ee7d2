"""A growing hash table that numbers distinct 64-bit keys, and sums the counts of each key's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import Codes
from betabayes.kernels import row_scan
from betabayes.kernels.backends.array_loop import ArrayLoop

_INITIAL_CAPACITY = 1 << 9
_LARGE_CAPACITY = 1 << 18  # smaller tables grow eightfold, which saves rebuilding them

_assign_codes = ArrayLoop(row_scan.assign_codes)
_accumulate_counts = ArrayLoop(row_scan.accumulate_counts)


class KeyIndex:
    """Keys are hashes or consecutive integers. With `are_keys_distinct`, every row gets a new code."""

    def __init__(self, *, are_keys_distinct: bool = False) -> None:
        self.size, self._are_keys_distinct = 0, are_keys_distinct
        self._slots, self._row_counts = np.zeros((0, 2), np.int64), np.zeros(0, np.int64)
        self._keys, self._sums = [np.zeros(0, np.int64)], np.zeros((0, 4))
        self._reserve_codes(_INITIAL_CAPACITY)

    @property
    def row_counts(self) -> Codes:
        return np.ones(self.size, np.int64) if self._are_keys_distinct else self._row_counts[: self.size]

    @property
    def sums(self) -> FloatArray:
        """A row for each code: the sums of successes and of trials, then their maxima."""
        return self._sums[: self.size]

    def assign_codes(self, keys: Codes) -> tuple[Codes, Codes]:
        """Return each key's code, and the index of the first key of each new code."""
        if self._are_keys_distinct:
            self.size += len(keys)
            return np.arange(self.size - len(keys), self.size), np.arange(len(keys))
        state, (codes, new_rows) = np.array([0, self.size, 0, 0]), np.empty((2, len(keys)), np.int64)
        while True:
            stored_count = state[2]
            _assign_codes(keys, self._slots, self._row_counts, state, codes, new_rows)
            row_count, self.size, new_count, _ = state.tolist()
            self._keys.append(keys[new_rows[stored_count:new_count]])
            if row_count == len(keys):
                return codes, new_rows[:new_count].copy()
            self._reserve_codes(self.size * (8 if self.size < _LARGE_CAPACITY else 2))

    def add_counts(self, codes: Codes, successes: FloatArray, trials: FloatArray) -> None:
        if len(self._sums) < self.size:
            self._sums = _extend_array(self._sums, max(self.size, 2 * len(self._sums)))
        _accumulate_counts(codes, successes, trials, self._sums)

    def _reserve_codes(self, capacity: int) -> None:
        """Rebuild the table with two slots for each of `capacity` codes, which is a power of two."""
        self._keys = [keys := np.concatenate(self._keys)]
        self._slots = np.zeros((2 * capacity, 2), np.int64)
        self._row_counts = _extend_array(self._row_counts, capacity)
        row_counts, codes, new_rows = np.zeros((3, len(keys)), np.int64)
        _assign_codes(keys, self._slots, row_counts, np.zeros(4, np.int64), codes, new_rows)


def _extend_array(array: NDArray[Any], length: int) -> NDArray[Any]:
    extended = np.zeros((length, *array.shape[1:]), array.dtype)
    extended[: len(array)] = array
    return extended
