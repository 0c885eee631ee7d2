"""Run a sequential loop over whole arrays: as Python if they are short, and compiled otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from betabayes.kernels.backends.dispatch import build_lock, compilation_callback

type Signature = tuple[tuple[str, int], ...]  # the dtype and the number of dimensions of each array

MAX_INTERPRETED_SIZE = 20_000  # Python completes this many rows before a compiled loop would load


class ArrayLoop:
    """A function of C-contiguous arrays that indexes them by element, allocates nothing and returns None.

    It is compiled once the lengths of its first argument, over all calls, pass MAX_INTERPRETED_SIZE. Both
    backends give the same results, but compiled code does not check indices.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function, self._total_size = function, 0
        self._compiled_loops: dict[Signature, Any] = {}

    def __call__(self, *arrays: np.ndarray) -> None:
        if not all(array.flags.c_contiguous and array.flags.aligned for array in arrays):
            raise TypeError(f"{self.function.__name__} requires aligned, C-contiguous arrays")
        signature = tuple((array.dtype.str, array.ndim) for array in arrays)
        self._total_size += len(arrays[0])
        if signature not in self._compiled_loops and self._total_size > MAX_INTERPRETED_SIZE:
            self._load_loop(signature)
        if loop := self._compiled_loops.get(signature):
            loop(arrays, (), 0)
        else:
            self.function(*(array.data for array in arrays))

    def _load_loop(self, signature: Signature) -> None:
        with build_lock:
            if signature not in self._compiled_loops:
                from betabayes.kernels.backends.loader import load_array_loop

                loop = load_array_loop(self.function, signature, compilation_callback.get())
                self._compiled_loops[signature] = loop
