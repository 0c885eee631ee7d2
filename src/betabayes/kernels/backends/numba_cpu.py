"""Compile a kernel with Numba into the object code of a loop over SIMD lanes. `loader.py` links it."""

from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.np.unsafe.ndarray import to_fixed_tuple

from betabayes.kernels.backends import elementary
from betabayes.kernels.backends.binding import KernelBinder, convert_table_to_array
from betabayes.kernels.backends.entry_point import build_entry_point
from betabayes.kernels.backends.primitives import MAX_SORT_KEY, maximum, minimum
from betabayes.kernels.backends.simd_memory import (
    allocate_integers,
    create_index_vector,
    gather_vectors,
    load_index_vector,
    load_integers,
    load_vectors,
    scatter_vectors,
    store_integers,
    store_vectors,
)
from betabayes.kernels.backends.simd_types import PRIMITIVES, slice_workspace
from betabayes.kernels.backends.target import LANE_COUNT

# Division by zero gives inf or NaN, as in NumPy. Kernels do not allocate, so reference counting is off.
JIT_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
CPU_PRIMITIVES = PRIMITIVES | {
    name: getattr(elementary, name) for name in ("exp", "expm1", "log", "log1p", "dot")
}


def _jit_kernel(kernel: Any, namespace: dict[str, Any]) -> Any:
    return numba.njit(FunctionType(kernel.__code__, namespace), forceinline=True, **JIT_OPTIONS)


_bind_kernel = KernelBinder(CPU_PRIMITIVES, _jit_kernel, convert_table_to_array)

BLOCK_SIZE = 2048  # elements that are sorted together; their data fit in the L2 cache
SAMPLE_SIZE = 32  # a block is not sorted if this many leading elements have equal keys
BUCKETS_PER_KEY = 4  # lanes use separate counters, so that increments for equal keys do not serialize
BUCKET_COUNT = BUCKETS_PER_KEY * (int(MAX_SORT_KEY) + 1)

# `compile_loop` gives each loop a namespace in which these names are bound.
kernel: Any = None
sort_key: Any = None
call_kernel: Any = None
sort_block: Any = None
INTEGER_COUNT = ROW_COUNT = 0


def _call_without_index(indices: Any, arguments: Any) -> Any:
    return kernel(*arguments)


def _call_with_index(indices: Any, arguments: Any) -> Any:
    return kernel(indices, *arguments)


def _skip_sorting(inputs: Any, first_index: int, count: int, order: Any) -> bool:
    return False


def _sort_by_key(inputs: Any, first_index: int, count: int, order: Any) -> bool:
    """Write `count` indices from `first_index` to `order`, by counting sort. Return False if not written."""
    if count <= SAMPLE_SIZE:
        return False
    keys, ranks = allocate_integers(BLOCK_SIZE), allocate_integers(BLOCK_SIZE)
    offsets = allocate_integers(BUCKET_COUNT)
    for position in range(0, count, LANE_COUNT):
        if position == SAMPLE_SIZE:
            mismatch_count = 0
            for index in range(SAMPLE_SIZE):
                mismatch_count += keys[index] != keys[0]
            if not mismatch_count:
                return False
        key = sort_key(*load_vectors(inputs, first_index + position))
        store_integers(keys, position, minimum(maximum(key, 0.0), MAX_SORT_KEY))  # NaN becomes 0
    for bucket in range(BUCKET_COUNT):
        offsets[bucket] = 0
    # A load can stall until the addresses of all earlier stores are known, so indices are loaded in groups.
    for position in range(0, count, LANE_COUNT):
        for lane, integer_key in enumerate(load_integers(keys, position)):
            keys[position + lane] = bucket = BUCKETS_PER_KEY * integer_key + lane % BUCKETS_PER_KEY
            ranks[position + lane] = offsets[bucket]
            offsets[bucket] = ranks[position + lane] + 1
    total = 0
    for bucket in range(BUCKET_COUNT):
        offsets[bucket], total = total, total + offsets[bucket]
    for position in range(count):
        ranks[position] += offsets[keys[position]]
    for position in range(0, count, LANE_COUNT):
        for lane, rank in enumerate(load_integers(ranks, position)):
            order[rank] = first_index + position + lane
    return True


def _run_elementwise_loop(inputs: Any, outputs: Any, start: int) -> None:
    size, order = outputs[0].size, allocate_integers(BLOCK_SIZE)
    for first_index in range(0, size, BLOCK_SIZE):
        count = min(BLOCK_SIZE, size - first_index)
        full_count = count - count % LANE_COUNT
        is_sorted = sort_block(inputs, first_index, full_count, order)
        if full_count < count:  # the unused lanes of a partial vector repeat the last element
            for position in range(full_count, full_count + LANE_COUNT):
                order[position] = min(first_index + position, size - 1)
        for position in range(0, count, LANE_COUNT):
            index, is_indirect = first_index + position, is_sorted or position == full_count
            if is_indirect:
                indices, arguments = (
                    load_index_vector(order, position),
                    gather_vectors(inputs, order, position),
                )
            else:
                indices, arguments = create_index_vector(index), load_vectors(inputs, index)
            results = call_kernel(start + indices, arguments)
            if is_indirect:
                scatter_vectors(outputs, order, position, results)
            else:
                store_vectors(outputs, index, results)


def _run_rowwise_loop(input_arrays: Any, output_arrays: Any, start: int) -> None:
    counts = to_fixed_tuple(input_arrays[0], INTEGER_COUNT)
    offsets = to_fixed_tuple(input_arrays[1], ROW_COUNT)
    inputs, (outputs, workspace) = input_arrays[2], output_arrays
    for first_index in range(0, len(outputs), LANE_COUNT):
        last_index = min(first_index + LANE_COUNT, len(outputs)) - 1
        for lane in range(LANE_COUNT):  # unused lanes repeat the last element
            for row in range(inputs.shape[1]):
                workspace[row, lane] = inputs[min(first_index + lane, last_index), row]
        kernel(*(counts + slice_workspace(workspace, offsets)))
        for element in range(first_index, last_index + 1):
            for row in range(outputs.shape[1]):
                outputs[element, row] = workspace[inputs.shape[1] + row, element - first_index]


def _run_array_loop(arrays: Any, _: Any, start: int) -> None:
    kernel(*arrays)


def is_jit_disabled() -> bool:
    """Return whether NUMBA_DISABLE_JIT is in effect."""
    return bool(numba.config.DISABLE_JIT)


def compile_loop(
    function: Any, loop_kind: str, arity: tuple[int, int], symbol: str, key_function: Any = None
) -> bytes:
    """Return the object code of `build_library`, for this CPU."""
    with global_compiler_lock:
        return build_library(function, loop_kind, arity, symbol, key_function)._get_compiled_object()


def build_library(
    function: Any, loop_kind: str, arity: tuple[int, int], symbol: str, key_function: Any
) -> Any:
    """Return a Numba library that exports a loop over the kernel `function` as the PyMethodDef `symbol`.

    If `loop_kind` is "elementwise" or "indexed", `arity` holds the numbers of input and output arrays.
    If it is "rowwise", `arity` holds the numbers of the kernel's integer and `Rows` parameters.
    `key_function` is the `sort_key` of an `Elementwise`.
    """
    namespace = globals() | PRIMITIVES | {"kernel": _bind_kernel(function)}
    if loop_kind == "rowwise":
        namespace["INTEGER_COUNT"], namespace["ROW_COUNT"] = arity
        integers, table = types.intp[::1], types.float64[:, ::1]
        tuple_types = [types.Tuple((integers, integers, table)), types.UniTuple(table, 2)]
    else:
        tuple_types = [types.UniTuple(types.float64[::1], array_count) for array_count in arity]
        namespace["sort_key"] = key_function and _bind_kernel(key_function)
        for name, template in {
            "call_kernel": _call_with_index if loop_kind == "indexed" else _call_without_index,
            "sort_block": _sort_by_key if key_function else _skip_sorting,
        }.items():
            namespace[name] = _jit_kernel(template, namespace)
    loop_template = _run_rowwise_loop if loop_kind == "rowwise" else _run_elementwise_loop
    return _export_loop(FunctionType(loop_template.__code__, namespace), tuple_types, symbol)


def compile_array_loop(function: Any, signature: tuple[tuple[str, int], ...], symbol: str) -> bytes:
    """Return the object code of an `ArrayLoop`, given each array's dtype and dimension count."""
    array_types = [types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C") for dtype, ndim in signature]
    loop = FunctionType(_run_array_loop.__code__, {"kernel": _bind_kernel(function)})
    with global_compiler_lock:
        return _export_loop(loop, [types.Tuple(array_types), types.Tuple(())], symbol)._get_compiled_object()


def _export_loop(loop: Any, tuple_types: Any, symbol: str) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, JIT_OPTIONS | {"nopython": True})
    flags.no_compile = True  # leaves the library open, so that the entry point can be added
    with global_compiler_lock:
        contexts = cpu_target.typing_context, cpu_target.target_context
        result = compiler.compile_extra(*contexts, loop, (*tuple_types, types.intp), types.none, flags, {})
        library = result.library
        library.add_ir_module(build_entry_point(result, symbol))
        library.finalize()
        for declaration in library._final_module.functions:
            if declaration.is_declaration and declaration.name.startswith(("numba_", "NRT_")):
                raise RuntimeError(f"{symbol} calls {declaration.name}, which is undefined without Numba")
        return library
