"""Numba intrinsics that move SIMD vectors from and to 1-D arrays. An input of size 1 broadcasts."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from betabayes.kernels.backends.simd_types import (
    INT32,
    INT64,
    REAL,
    emit_broadcast,
    emit_to_float64,
    emit_to_uint64,
)
from betabayes.kernels.backends.target import LANE_COUNT

CACHE_LINE_SIZE = 64


def _unpack_arrays(context: Any, builder: Any, tuple_type: Any, value: Any) -> list[Any]:
    array_class = context.make_array(tuple_type.dtype)
    return [array_class(context, builder, array) for array in cgutils.unpack_tuple(builder, value)]


def _unpack_results(builder: Any, result_type: Any, value: Any) -> list[Any]:
    return [value] if result_type == REAL else cgutils.unpack_tuple(builder, value)


def _emit_vector_pointer(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [index]), REAL.llvm_type.as_pointer())


def _emit_is_broadcast(builder: Any, array: Any) -> Any:
    return builder.icmp_signed("==", array.nitems, INT64(1))


def _emit_index_loads(builder: Any, indices: Any, position: Any) -> list[Any]:
    return [
        builder.load(builder.gep(indices, [builder.add(position, INT64(lane))])) for lane in range(LANE_COUNT)
    ]


def _emit_vector_tuple(context: Any, builder: Any, tuple_type: Any, tuple_value: Any, emit_load: Any) -> Any:
    """Emit a vector for each array of a tuple: its only element in every lane, or else `emit_load(array)`."""
    vectors = []
    for array in _unpack_arrays(context, builder, tuple_type, tuple_value):
        slot = cgutils.alloca_once(builder, REAL.llvm_type)
        with builder.if_else(_emit_is_broadcast(builder, array)) as (broadcast, elementwise):
            with broadcast:
                builder.store(emit_broadcast(builder, builder.load(array.data)), slot)
            with elementwise:
                builder.store(emit_load(array), slot)
        vectors.append(builder.load(slot))
    return context.make_tuple(builder, types.UniTuple(REAL, len(vectors)), vectors)


@intrinsic
def load_vectors(_: Any, arrays: Any, index: Any) -> Any:
    """Load the LANE_COUNT elements at `index` from each array. They must be in bounds."""
    result_type = types.UniTuple(REAL, len(arrays))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def emit_load(array: Any) -> Any:
            return builder.load(_emit_vector_pointer(builder, array, values[1]), align=8)

        return _emit_vector_tuple(context, builder, arrays, values[0], emit_load)

    return result_type(arrays, types.intp), emit


@intrinsic
def store_vectors(_: Any, arrays: Any, index: Any, results: Any) -> Any:
    """Store `results`, a vector or a tuple of vectors, at `index` in `arrays`. They must be in bounds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vectors = _unpack_results(builder, results, values[2])
        for array, vector in zip(_unpack_arrays(context, builder, arrays, values[0]), vectors, strict=True):
            builder.store(vector, _emit_vector_pointer(builder, array, values[1]), align=8)

    return types.none(arrays, types.intp, results), emit


@intrinsic
def gather_vectors(_: Any, arrays: Any, indices: Any, position: Any) -> Any:
    """Load from each array the elements at the LANE_COUNT `indices` that begin at `position`."""
    result_type = types.UniTuple(REAL, len(arrays))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lane_indices = _emit_index_loads(builder, values[1], values[2])

        def emit_load(array: Any) -> Any:
            vector = REAL.llvm_type(None)
            for lane, index in enumerate(lane_indices):
                element = builder.load(builder.gep(array.data, [index]))
                vector = builder.insert_element(vector, element, INT32(lane))
            return vector

        return _emit_vector_tuple(context, builder, arrays, values[0], emit_load)

    return result_type(arrays, indices, types.intp), emit


@intrinsic
def scatter_vectors(_: Any, arrays: Any, indices: Any, position: Any, results: Any) -> Any:
    """Store `results` in `arrays` at the LANE_COUNT `indices` that begin at `position`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vectors = _unpack_results(builder, results, values[3])
        for array, vector in zip(_unpack_arrays(context, builder, arrays, values[0]), vectors, strict=True):
            for lane, index in enumerate(_emit_index_loads(builder, values[1], values[2])):
                builder.store(builder.extract_element(vector, INT32(lane)), builder.gep(array.data, [index]))

    return types.none(arrays, indices, types.intp, results), emit


@intrinsic
def load_index_vector(_: Any, indices: Any, position: Any) -> Any:
    """Return the LANE_COUNT `indices` that begin at `position`, as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector_type = ir.VectorType(INT64, LANE_COUNT)
        pointer = builder.bitcast(builder.gep(values[0], [values[1]]), vector_type.as_pointer())
        return emit_to_float64(builder, builder.load(pointer, align=8))

    return REAL(indices, types.intp), emit


@intrinsic
def load_integers(_: Any, pointer: Any, position: Any) -> Any:
    """Return the LANE_COUNT integers at `position` after `pointer`, as a tuple."""
    result_type = types.UniTuple(types.int64, LANE_COUNT)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, result_type, _emit_index_loads(builder, *values))

    return result_type(pointer, types.intp), emit


@intrinsic
def store_integers(_: Any, pointer: Any, position: Any, vector: Any) -> Any:
    """Store the lanes of `vector`, which must be integers in [0, 2^52), at `position` after `pointer`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        integers = emit_to_uint64(builder, values[2])
        address = builder.bitcast(builder.gep(values[0], [values[1]]), integers.type.as_pointer())
        builder.store(integers, address, align=8)

    return types.none(pointer, types.intp, REAL), emit


@intrinsic(prefer_literal=True)
def allocate_integers(_: Any, count: Any) -> Any:
    """Return a pointer to `count` uninitialized integers on the caller's stack. `count` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = cgutils.alloca_once(builder, INT64, size=count.literal_value)
        # This aligns the caller's whole frame, so that no spilled vector straddles two cache lines.
        pointer.align = CACHE_LINE_SIZE
        return pointer

    return types.CPointer(types.int64)(count), emit


@intrinsic
def create_index_vector(_: Any, start: Any) -> Any:
    """Return the vector (start, start + 1, ...)."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(values[0], REAL.llvm_type([float(lane) for lane in range(LANE_COUNT)]))

    return REAL(REAL), emit
