"""Compile every kernel to PTX. This requires the `cuda` extra, but no GPU."""

import struct
import sys
from inspect import signature

import pytest
from backends import find_kernels

from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.backends.rowwise import Rowwise

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(sys.platform != "linux", reason="the full extra includes cuda on Linux only"),
]

COMPUTE_CAPABILITY = (9, 0)
TABLE = ((1.0, 2.0, 3.0),) * 7


def compile_to_ptx(program, *argument_types):
    from numba_cuda_mlir import cuda

    ptx, _ = cuda.compile_ptx(program.py_func, argument_types, cc=COMPUTE_CAPABILITY)
    return ptx


def compile_elementwise(kernel, output_count=1, indexed=False):
    from numba_cuda_mlir import types

    from betabayes.kernels.backends.cuda import build_elementwise_program

    input_count = len(signature(kernel).parameters) - indexed
    program = build_elementwise_program(kernel, input_count, output_count, indexed)
    vector = types.float64[::1]
    return compile_to_ptx(program, types.UniTuple(vector, input_count), types.UniTuple(vector, output_count))


def test_len_of_table_is_row_count():
    ptx = compile_elementwise(lambda x: x * len(TABLE))
    assert "0d" + struct.pack(">d", 7.0).hex().upper() in ptx  # PTX's notation for a float64 literal


@pytest.mark.parametrize("wrapper", find_kernels(Elementwise))
def test_elementwise_kernel_compiles(wrapper):
    assert "st.global" in compile_elementwise(wrapper.kernel, wrapper.output_count, wrapper.indexed)


@pytest.mark.parametrize("wrapper", find_kernels(Rowwise))
def test_rowwise_kernel_compiles(wrapper):
    from numba_cuda_mlir import types

    from betabayes.kernels.backends.cuda import build_rowwise_program

    parameters = signature(wrapper.kernel).parameters.values()
    integer_count = sum(parameter.annotation is int for parameter in parameters)
    slice_count = len(parameters) - integer_count
    counts, offsets = (types.UniTuple(types.int64, length) for length in (integer_count, slice_count + 1))
    program = build_rowwise_program(wrapper.kernel, slice_count)
    assert "st.global" in compile_to_ptx(program, counts, offsets, types.float64[:, ::1])
