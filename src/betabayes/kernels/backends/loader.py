"""Load a kernel's compiled loop from the object cache. Numba is imported only on a cache miss.

A loop checks neither the types nor the layout of its arrays: they must be C-contiguous and aligned.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding

from betabayes.kernels.backends import object_cache, target

type Loop = Callable[..., None]

_create_builtin_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def load_elementwise_loop(
    kernel: Any,
    input_count: int,
    output_count: int,
    indexed: bool,
    sort_key: Any,
    on_compile: Callable[[], None],
) -> Loop | None:
    """Return `loop(inputs, outputs, start)` over 1-D float64 arrays, or None if it cannot be compiled."""
    return _load_loop(
        kernel, "indexed" if indexed else "elementwise", (input_count, output_count), on_compile, sort_key
    )


def load_rowwise_loop(
    kernel: Any, integer_count: int, row_count: int, on_compile: Callable[[], None]
) -> Loop | None:
    """Return `loop(counts, offsets, inputs, outputs)` over 2-D arrays, or None if it cannot be compiled."""
    loop = _load_loop(kernel, "rowwise", (integer_count, row_count), on_compile)
    if loop is None:
        return None

    def run_loop(counts: Any, offsets: Any, inputs: np.ndarray, outputs: np.ndarray) -> None:
        workspace = np.empty((offsets[-1], target.LANE_COUNT))
        loop((np.array(counts, np.intp), np.array(offsets, np.intp), inputs), (outputs, workspace), 0)

    return run_loop


def load_array_loop(
    function: Any, signature: tuple[tuple[str, int], ...], on_compile: Callable[[], None]
) -> Loop | None:
    """Return `loop(arrays, (), 0)`, or None. `signature` has each array's dtype and dimension count."""
    variant = "_".join(f"{np.dtype(dtype)}x{dimension_count}" for dtype, dimension_count in signature)
    name = f"{function.__module__}.{function.__name__}.{variant}"
    return _load_symbol(
        name, on_compile, lambda compiler: compiler.compile_array_loop(function, signature, name)
    )


def _load_loop(
    kernel: Any, loop_kind: str, arity: tuple[int, int], on_compile: Callable[[], None], sort_key: Any = None
) -> Loop | None:
    name = f"{kernel.__module__}.{kernel.__name__}.{loop_kind}_{arity[0]}_{arity[1]}"
    return _load_symbol(
        name, on_compile, lambda compiler: compiler.compile_loop(kernel, loop_kind, arity, name, sort_key)
    )


def _load_symbol(
    name: str, on_compile: Callable[[], None], compile_with: Callable[[Any], bytes]
) -> Loop | None:
    object_code = object_cache.read_entry(name)
    if object_code is None:
        compiler = _import_compiler()
        if compiler is None:
            return None
        on_compile()
        object_code = compile_with(compiler)
        object_cache.write_entry(name, object_code)
    return _create_builtin_function(_link_object_code(object_code, symbol=name), None, None)


def _import_compiler() -> Any:
    """Return `numba_cpu`, or None if NUMBA_DISABLE_JIT is set or shutdown prevents importing Numba."""
    try:
        from betabayes.kernels.backends import numba_cpu
    except RuntimeError:  # Numba imports concurrent.futures.thread, which raises after the main thread ends
        if threading.main_thread().is_alive():
            raise
        return None
    return None if numba_cpu.is_jit_disabled() else numba_cpu


def _link_object_code(object_code: bytes, symbol: str) -> int:
    """Map `object_code` into this process, and return the address of `symbol`."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target_machine = binding.Target.from_triple(target.TRIPLE).create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    address = engine.get_global_value_address(symbol)
    engine.detach()  # never free the code: exit handlers and daemon threads may still call it
    return address
