"""Numba scalar backend: a kernel as a function of floats that `numba.njit` code can call."""

from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from betabayes.kernels.backends import compiled_scalar
from betabayes.kernels.backends.binding import KernelBinder
from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.backends.simd_types import FAST_MATH_FLAGS, INT64, emit_polynomial

# These are explicit because a callee would inherit its caller's, and fastmath=True would break the kernels.
JIT_OPTIONS = {"error_model": "numpy", "fastmath": set(FAST_MATH_FLAGS), "boundscheck": False}


@intrinsic
def _fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), emit


@intrinsic
def _polyval(_: Any, coefficients: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_polynomial(builder, cgutils.unpack_tuple(builder, values[0]), values[1])

    return types.float64(coefficients, types.float64), emit


# These two replace frexp and ldexp, which are library calls on a CPU.
@intrinsic
def _get_exponent(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        biased = builder.lshr(builder.bitcast(values[0], INT64), INT64(52))
        return builder.sitofp(builder.sub(biased, INT64(1022)), ir.DoubleType())

    return types.float64(types.float64), emit


@intrinsic
def _exp2(_: Any, k: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        biased = builder.bitcast(builder.fadd(values[0], ir.DoubleType()(2.0**52 + 1023.0)), INT64)
        return builder.bitcast(builder.shl(biased, INT64(52)), ir.DoubleType())

    return types.float64(types.float64), emit


PRIMITIVES = compiled_scalar.PRIMITIVES | {
    "fma": _fma,
    "get_exponent": _get_exponent,
    "exp2": _exp2,
    "polyval": _polyval,
}


def _jit_kernel(kernel: FunctionType, namespace: dict[str, Any]) -> Any:
    function = FunctionType(kernel.__code__, namespace)
    options = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(function, forceinline=True, **options, **JIT_OPTIONS)


_bind_kernel = KernelBinder(PRIMITIVES, _jit_kernel, compiled_scalar.convert_constant)


def bind_kernel(kernel: Any) -> Any:
    """Return `kernel` as a function of floats that is compiled, unless NUMBA_DISABLE_JIT is set."""
    if not numba.config.DISABLE_JIT:
        return _bind_kernel(kernel)
    elementwise = Elementwise(kernel)
    return lambda *args: elementwise(*map(float, args))


def jit_function(function: Any) -> Any:
    """Return a Numba dispatcher for `function`, which calls results of `bind_kernel`."""
    return numba.njit(function, **JIT_OPTIONS)
