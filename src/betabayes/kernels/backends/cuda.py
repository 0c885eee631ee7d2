"""CUDA backend: compile a kernel with numba-cuda-mlir and run it with one GPU thread per element."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda

from betabayes.kernels.backends import compiled_scalar
from betabayes.kernels.backends.binding import KernelBinder
from betabayes.kernels.backends.devices import import_cupy

THREADS_PER_BLOCK = 128
MAX_WORKSPACE_SIZE = 2**26  # float64 values in the workspace of one rowwise launch

PRIMITIVES = compiled_scalar.PRIMITIVES | {"fma": lambda x, y, z: cuda.fma(x, y, z)}


def _jit_device_function(function: Callable[..., Any]) -> Any:
    """Inline `function` in Numba's IR: numba-cuda-mlir cannot return a 1-tuple from a call."""
    return cuda.jit(function, device=True, inline="always")


# In numba-cuda-mlir 0.7, `len` of a 2-D array is its size, so a loop over a table would read out of bounds.
_get_row_count = _jit_device_function(lambda array: array.shape[0])


def _jit_kernel(kernel: FunctionType, namespace: dict[str, Any]) -> Any:
    # Numba rejects a global that shadows `len`, so rename the calls to it.
    names = tuple("_get_row_count" if name == "len" else name for name in kernel.__code__.co_names)
    code = kernel.__code__.replace(co_names=names)
    function = FunctionType(code, {**namespace, "_get_row_count": _get_row_count})
    return cuda.jit(function, device=True, inline="never")  # LLVM inlines; Numba would recompile at each call


_bind_kernel = KernelBinder(PRIMITIVES, _jit_kernel, compiled_scalar.convert_constant)


def _build_tuple_reader(read_item: Any, start: int, stop: int) -> Any:
    """Return a device function that concatenates the 1-tuples read_item(source, k, i) for start <= k < stop.

    Numba cannot build a tuple in a loop. The recursion bisects the range to keep the call depth logarithmic.
    """
    if stop - start == 1:
        return _jit_device_function(lambda source, i: read_item(source, start, i))
    middle = (start + stop) // 2
    left, right = _build_tuple_reader(read_item, start, middle), _build_tuple_reader(read_item, middle, stop)
    return _jit_device_function(lambda source, i: left(source, i) + right(source, i))


@cache
def build_elementwise_program(function: Any, input_count: int, output_count: int, indexed: bool) -> Any:
    """Return a CUDA entry point that takes a tuple of flat input arrays and a tuple of output arrays."""
    kernel = _bind_kernel(function)
    read_input = _jit_device_function(lambda arrays, k, i: (arrays[k][i if len(arrays[k]) > 1 else 0],))
    read_inputs = _build_tuple_reader(read_input, 0, input_count)
    call_kernel = _jit_device_function(
        (lambda i, row: kernel(np.float64(i), *row)) if indexed else (lambda i, row: kernel(*row))
    )
    to_tuple = _jit_device_function((lambda value: value) if output_count > 1 else (lambda value: (value,)))

    def run_thread(inputs: Any, outputs: Any) -> None:
        i = cuda.grid(1)
        if i < len(outputs[0]):
            values = to_tuple(call_kernel(i, read_inputs(inputs, i)))
            for k in range(output_count):
                outputs[k][i] = values[k]

    return cuda.jit(run_thread)


@cache
def build_rowwise_program(function: Any, slice_count: int) -> Any:
    """Return a CUDA entry point that passes the kernel `slice_count` slices of one workspace column."""
    kernel = _bind_kernel(function)
    read_slice = _jit_device_function(lambda source, k, i: (source[0][source[1][k] :, i],))
    read_slices = _build_tuple_reader(read_slice, 0, slice_count)

    def run_thread(counts: Any, offsets: Any, workspace: Any) -> None:
        i = cuda.grid(1)
        if i < workspace.shape[1]:
            kernel(*(counts + read_slices((workspace, offsets), i)))

    return cuda.jit(run_thread)


def _launch_program(program: Any, thread_count: int, *arguments: Any) -> None:
    """Launch on CuPy's current stream, so that the program runs after the operations that fill its inputs."""
    if not thread_count:
        return
    stream = import_cupy().cuda.get_current_stream()
    block_count = -(-thread_count // THREADS_PER_BLOCK)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # low occupancy is expected for small inputs
        program[block_count, THREADS_PER_BLOCK, cuda.external_stream(stream.ptr)](*arguments)
    stream.synchronize()  # the caller may read the outputs on any stream


def run_elementwise(
    function: Any, output_count: int, indexed: bool, args: Sequence[Any], shape: tuple[int, ...] | None
) -> list[Any]:
    """Return `output_count` float64 CuPy arrays of `shape`, by default the broadcast shape of `args`."""
    cupy = import_cupy()
    arrays = [cupy.asarray(arg, dtype=float) for arg in args]
    shape = np.broadcast_shapes(*(array.shape for array in arrays)) if shape is None else shape
    inputs = tuple(
        (array if array.size == 1 else cupy.broadcast_to(array, shape)).ravel() for array in arrays
    )
    outputs = tuple(cupy.empty(math.prod(shape)) for _ in range(output_count))
    program = build_elementwise_program(function, len(inputs), output_count, indexed)
    _launch_program(program, outputs[0].size, inputs, outputs)
    return [output.reshape(shape) for output in outputs]


def run_rowwise(
    function: Any, counts: tuple[int, ...], offsets: tuple[int, ...], inputs: Any, output_count: int
) -> Any:
    """Return a CuPy array with `output_count` columns and one row per row of `inputs`.

    `offsets` holds the start of each of the kernel's slices in the workspace, then the workspace length.
    """
    cupy, (row_count, input_count) = import_cupy(), inputs.shape
    program = build_rowwise_program(function, len(offsets) - 1)
    outputs = cupy.empty((row_count, output_count))
    batch_size = max(THREADS_PER_BLOCK, MAX_WORKSPACE_SIZE // offsets[-1])
    for start in range(0, row_count, batch_size):
        batch = inputs[start : start + batch_size]
        workspace = cupy.empty((offsets[-1], len(batch)))  # one column per thread coalesces memory access
        workspace[:input_count] = batch.T
        _launch_program(program, len(batch), counts, offsets, workspace)
        outputs[start : start + batch_size] = workspace[input_count : input_count + output_count].T
    return outputs
