"""Run a kernel that has many input and output values per element, such as the arms of a test."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from betabayes.kernels.backends import scalar
from betabayes.kernels.backends.devices import is_on_device
from betabayes.kernels.backends.dispatch import (
    MAX_SCALAR_SIZE,
    MIN_COST_PER_THREAD,
    build_lock,
    compilation_callback,
    should_skip_compilation,
)
from betabayes.kernels.backends.thread_pool import run_in_parallel

MAX_SCALAR_COST = 5000.0  # a single element uses the scalar backend up to this cost (about 0.1 s)
MAX_BLOCK_VALUES = 2**21  # limits the workspace of the NumPy backend


class Rowwise:
    """A kernel whose parameters are integers, then `Rows` of inputs, of outputs and of workspace."""

    def __init__(self, kernel: Callable[..., None]) -> None:
        self.kernel = kernel
        self._compiled_loop: Any = None

    def __call__(
        self,
        counts: tuple[int, ...],
        lengths: Sequence[int],
        inputs: np.ndarray,
        output_count: int,
        cost: float,
    ) -> np.ndarray:
        """Return an array with `output_count` columns and one row per row of `inputs`.

        `counts` are the kernel's integer arguments, and `lengths` the lengths of its `Rows` arguments. `cost`
        is the time per element relative to the Beta cdf.
        """
        offsets = (0, *accumulate(lengths))
        if is_on_device(inputs):
            from betabayes.kernels.backends.cuda import run_rowwise

            return run_rowwise(self.kernel, counts, offsets, inputs, output_count)
        size = len(inputs)
        inputs, results = np.ascontiguousarray(inputs, dtype=float), np.empty((size, output_count))
        if should_skip_compilation(size * cost) or (size <= 1 and cost <= MAX_SCALAR_COST):
            loop = self._run_scalar_loop if size <= MAX_SCALAR_SIZE else self._run_numpy_loop
            loop(counts, offsets, inputs, results)
            return results
        compiled_loop = self._compiled_loop or self._load_loop(len(counts), len(lengths))

        def run_chunk(start: int, stop: int) -> None:
            compiled_loop(counts, offsets, inputs[start:stop], results[start:stop])

        run_in_parallel(run_chunk, size, max(16, int(MIN_COST_PER_THREAD / cost)))
        return results

    def _load_loop(self, integer_count: int, row_count: int) -> Any:
        with build_lock:
            if self._compiled_loop is None:
                from betabayes.kernels.backends.loader import load_rowwise_loop

                loop = load_rowwise_loop(self.kernel, integer_count, row_count, compilation_callback.get())
                self._compiled_loop = loop or self._run_numpy_loop
        return self._compiled_loop

    def _run_scalar_loop(self, counts: Any, offsets: Any, inputs: np.ndarray, results: np.ndarray) -> None:
        with build_lock:
            kernel = scalar.bind_kernel(self.kernel)
        if kernel is None:
            self._run_numpy_loop(counts, offsets, inputs, results)
            return
        for index, values in enumerate(inputs.tolist()):
            try:
                results[index] = _call_kernel(kernel, counts, offsets, values, results.shape[1])
            except (ArithmeticError, ValueError):  # Python raises where IEEE arithmetic gives inf or NaN
                self._run_numpy_loop(counts, offsets, inputs[index : index + 1], results[index : index + 1])

    def _run_numpy_loop(self, counts: Any, offsets: Any, inputs: np.ndarray, results: np.ndarray) -> None:
        block_size = max(1, MAX_BLOCK_VALUES // offsets[-1])
        for start in range(0, len(inputs), block_size):
            with np.errstate(all="ignore"):
                columns = list(inputs[start : start + block_size].T.copy())
                outputs = _call_kernel(self.kernel, counts, offsets, columns, results.shape[1])
                for column, values in enumerate(outputs):
                    results[start : start + block_size, column] = values


def _call_kernel(kernel: Any, counts: Any, offsets: Any, inputs: list[Any], output_count: int) -> list[Any]:
    """Call `kernel` with lists as its `Rows`, and return the concatenated output values."""
    values = inputs + [0.0] * (offsets[-1] - len(inputs))
    rows = [values[start:stop] for start, stop in pairwise(offsets)]
    kernel(*counts, *rows)
    output_rows = (
        row for row, start in zip(rows, offsets, strict=False) if 0 <= start - len(inputs) < output_count
    )
    return [value for row in output_rows for value in row]
