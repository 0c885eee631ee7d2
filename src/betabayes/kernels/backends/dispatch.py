"""Run a kernel on floats or arrays: broadcast the inputs, select a backend, and parallelize the loop.

The backend depends only on the inputs and on `avoid_compilation`, never on timing or on earlier calls.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, get_args

import numpy as np

from betabayes.kernels.backends import scalar
from betabayes.kernels.backends.devices import is_on_device
from betabayes.kernels.backends.thread_pool import run_in_parallel

Loop = Callable[[tuple[np.ndarray, ...], tuple[np.ndarray, ...], int], None]

BUFFER_SIZE = 8192  # elements per conversion buffer, and per block in the NumPy backend
MIN_COST_PER_THREAD = 8192  # in cdf evaluations; amortizes the dispatch to a thread
MAX_SCALAR_SIZE = 64  # up to this size, the scalar backend is faster than NumPy
MAX_UNCOMPILED_COST = 2_000_000  # in cdf evaluations; NumPy completes these faster than a compilation

FLOAT64 = np.dtype(float)
_FLAG_ARRAYS = {0.0: np.zeros(1), 1.0: np.ones(1)}  # preallocated, because most calls pass a flag

_is_compilation_avoided = ContextVar("is_compilation_avoided", default=False)
# Called before a kernel is compiled, so that a front end can report the delay.
compilation_callback: ContextVar[Callable[[], None]] = ContextVar(
    "compilation_callback", default=lambda: None
)
build_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a forked child must not inherit a partial compilation
    os.register_at_fork(
        before=build_lock.acquire, after_in_parent=build_lock.release, after_in_child=build_lock.release
    )


@contextmanager
def avoid_compilation() -> Iterator[None]:
    """Compile or load a kernel only for inputs above MAX_UNCOMPILED_COST. For short-lived processes."""
    token = _is_compilation_avoided.set(True)
    try:
        yield
    finally:
        _is_compilation_avoided.reset(token)


def should_skip_compilation(total_cost: float) -> bool:
    """Return whether a call of `total_cost`, in cdf evaluations, should use an uncompiled backend."""
    return _is_compilation_avoided.get() and total_cost <= MAX_UNCOMPILED_COST


class Elementwise:
    """A kernel as a function of floats or of broadcastable real arrays.

    `cost` is the time per element relative to the Beta cdf. If `indexed` is true, the kernel's first argument
    is the element's index in the flattened result.

    A SIMD vector takes every branch, and the longest loop, of any of its lanes. `sort_key` is a cheap kernel
    of the same inputs whose value is close for elements with similar control flow. The SIMD backend evaluates
    each block of elements in its order, which changes no result.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        *,
        cost: float = 1.0,
        indexed: bool = False,
        sort_key: Callable[..., Any] | None = None,
    ) -> None:
        self.kernel, self.cost, self.indexed, self.sort_key = kernel, cost, indexed, sort_key
        self.output_count = len(get_args(kernel.__annotations__["return"])) or 1
        self._grain_size = max(1, int(MIN_COST_PER_THREAD / cost))
        self._scalar_kernel: Any = None
        self._compiled_loop: Loop | None = None

    def __call__(self, *args: Any) -> Any:
        for arg in args:
            if type(arg) is not float:
                return self.evaluate_arrays(args)
        try:
            return (self._scalar_kernel or self._bind_scalar_kernel())(*args)
        except (ArithmeticError, ValueError):  # Python raises where IEEE arithmetic gives inf or NaN
            return self._evaluate_floats_with_numpy(*args)

    def evaluate_arrays(self, args: Sequence[Any], shape: tuple[int, ...] | None = None) -> Any:
        """Return the results as arrays of `shape`, by default the broadcast shape of `args`."""
        inputs, result_shape = _flatten_inputs(args, shape)
        if inputs is None and any(map(is_on_device, args)):
            from betabayes.kernels.backends.cuda import run_elementwise

            results = run_elementwise(self.kernel, self.output_count, self.indexed, args, shape)
            return tuple(results) if self.output_count > 1 else results[0]
        if inputs is None:
            arrays = [np.asarray(arg) for arg in args]
            result_shape = np.broadcast(*arrays).shape if shape is None else shape
        results = [np.empty(result_shape) for _ in range(self.output_count)]
        if size := results[0].size:
            loop, grain_size = self._select_loop(size, len(args))
            outputs = results if len(result_shape) == 1 else [result.ravel() for result in results]
            if inputs is None:
                run_in_parallel(partial(_run_buffered, loop, arrays, results), size, grain_size)
            elif size > grain_size:
                run_in_parallel(partial(_run_slices, loop, inputs, outputs), size, grain_size)
            else:
                loop(tuple(inputs), tuple(outputs), 0)
        return tuple(results) if self.output_count > 1 else results[0]

    def _select_loop(self, size: int, input_count: int) -> tuple[Loop, int]:
        """Return the loop for `size` elements, and the minimum number of elements per thread."""
        if should_skip_compilation(size * self.cost):
            return self._run_scalar_loop if size <= MAX_SCALAR_SIZE else self._run_numpy_loop, size
        return self._compiled_loop or self._load_loop(input_count), self._grain_size

    def _bind_scalar_kernel(self) -> Any:
        with build_lock:
            self._scalar_kernel = scalar.bind_kernel(self.kernel) or self._evaluate_floats_with_numpy
        return self._scalar_kernel

    def _evaluate_floats_with_numpy(self, *args: float) -> Any:
        with np.errstate(all="ignore"):
            results = self.kernel(*(np.array([arg]) for arg in args))
        return tuple(result.item() for result in results) if self.output_count > 1 else results.item()

    def _load_loop(self, input_count: int) -> Loop:
        with build_lock:
            if self._compiled_loop is None:
                from betabayes.kernels.backends.loader import load_elementwise_loop

                loop = load_elementwise_loop(
                    self.kernel,
                    input_count,
                    self.output_count,
                    self.indexed,
                    self.sort_key,
                    compilation_callback.get(),
                )
                self._compiled_loop = loop or self._run_numpy_loop
        return self._compiled_loop

    def _broadcast_inputs(self, inputs: Sequence[np.ndarray], start: int, size: int) -> list[np.ndarray]:
        indices = [np.arange(start, start + size, dtype=float)] if self.indexed else []
        return [*indices, *(np.broadcast_to(array, size) for array in inputs)]

    def _run_scalar_loop(
        self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray], start: int
    ) -> None:
        rows = zip(
            *(column.tolist() for column in self._broadcast_inputs(inputs, start, outputs[0].size)),
            strict=True,
        )
        results = np.array([self(*row) for row in rows]).reshape(-1, self.output_count)
        for output, column in zip(outputs, results.T, strict=True):
            output[:] = column

    def _run_numpy_loop(
        self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray], start: int
    ) -> None:
        columns = self._broadcast_inputs(inputs, start, outputs[0].size)
        with np.errstate(all="ignore"):
            for offset in range(0, outputs[0].size, BUFFER_SIZE):
                block = slice(offset, offset + BUFFER_SIZE)
                results = self.kernel(*(column[block] for column in columns))
                values = results if self.output_count > 1 else [results]
                for output, value in zip(outputs, values, strict=True):
                    output[block] = value


def _flatten_inputs(args: Sequence[Any], shape: Any) -> tuple[list[np.ndarray] | None, Any]:
    """Return `args` as 1-D arrays, and their common shape.

    Return (None, None) unless each is a float or an aligned, C-contiguous float64 array of that shape.
    """
    inputs = []
    for arg in args:
        if type(arg) is float:
            inputs.append(_FLAG_ARRAYS[arg] if arg in _FLAG_ARRAYS else np.array((arg,)))
        elif type(arg) is np.ndarray and arg.dtype == FLOAT64 and (shape is None or shape == arg.shape):
            flags, shape = arg.flags, arg.shape
            if not (flags.c_contiguous and flags.aligned):
                return None, None
            inputs.append(arg.ravel())
        else:
            return None, None
    return inputs, shape or ()


def _run_slices(
    loop: Loop, inputs: list[np.ndarray], outputs: list[np.ndarray], start: int, stop: int
) -> None:
    input_slices = tuple([array if array.size == 1 else array[start:stop] for array in inputs])
    loop(input_slices, tuple([array[start:stop] for array in outputs]), start)


def _run_buffered(
    loop: Loop, inputs: list[np.ndarray], outputs: list[np.ndarray], start: int, stop: int
) -> None:
    """Run `loop` on converted, broadcast buffers of BUFFER_SIZE elements, so that memory use is constant."""
    operand_flags: Any = [["readonly", "contig", "aligned"]] * len(inputs)
    operand_flags += [["writeonly", "contig"]] * len(outputs)
    iterator = np.nditer(
        [*inputs, *outputs],
        flags=["external_loop", "buffered", "ranged", "delay_bufalloc"],
        op_flags=operand_flags,
        op_dtypes=[FLOAT64] * (len(inputs) + len(outputs)),
        order="C",
        casting="same_kind",
        buffersize=BUFFER_SIZE,
    )
    with iterator:
        iterator.iterrange = (start, stop)  # type: ignore[misc]
        for buffers in iterator:
            loop(buffers[: len(inputs)], buffers[len(inputs) :], iterator.iterindex)
