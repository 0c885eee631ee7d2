"""Detect CUDA arrays and convert them to CuPy arrays. CuPy is imported only when an input is on a GPU."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

_DLPACK_CUDA = 2  # DLDeviceType.kDLCUDA


def _exports_cuda_dlpack(value: Any) -> bool:
    with suppress(AttributeError, TypeError):  # PyArrow has the method, but raises for most of its types
        return value.__dlpack_device__()[0] == _DLPACK_CUDA
    return False


def is_on_device(value: Any) -> bool:
    """Return whether `value` is an array in CUDA device memory."""
    if type(value) is float or type(value) is np.ndarray:
        return False
    return _exports_cuda_dlpack(value) or hasattr(value, "__cuda_array_interface__")


def import_cupy() -> Any:
    """Return the `cupy` module, or raise ImportError if the `cuda` extra is not installed."""
    if find_spec("cupy") is None or find_spec("numba_cuda_mlir") is None:
        raise ImportError("CUDA arrays require the cuda extra: run pip install '.[cuda]' in a checkout")
    import cupy

    return cupy


def get_array_module(*values: Any) -> Any:
    """Return `cupy` if any of `values` is a CUDA array, and `numpy` otherwise."""
    return import_cupy() if any(map(is_on_device, values)) else np


def as_device_array(value: Any) -> Any:
    """Return a CuPy view of the CUDA array `value`.

    DLPack takes precedence because it synchronizes with the producer's stream, which PyTorch's
    `__cuda_array_interface__` does not report.
    """
    cupy = import_cupy()
    if _exports_cuda_dlpack(value) and not isinstance(value, cupy.ndarray):
        return cupy.from_dlpack(value)
    return cupy.asarray(value)
