"""Run checks.py without a GPU: `python tests/gpu/simulator.py [PYTEST OPTIONS]`.

Numba's CUDA simulator replaces numba-cuda-mlir, which has none, and a mock replaces CuPy. Like CuPy arrays,
mock arrays reject implicit conversion to NumPy and mixed operands, so an unintended host transfer fails.
"""

import os
import runpy
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

ARRAY_METHODS = ("all", "any", "astype", "copy", "max", "min", "ravel", "reshape", "sum", "transpose")
ARRAY_ATTRIBUTES = ("T", "dtype", "ndim", "shape", "size", "strides")


def wrap_arrays(value):
    if isinstance(value, tuple):
        return tuple(map(wrap_arrays, value))
    return MockDeviceArray(value) if isinstance(value, np.ndarray) else value


def unwrap_arrays(value):
    if isinstance(value, tuple | list):
        return type(value)(map(unwrap_arrays, value))
    if isinstance(value, np.ndarray):
        raise TypeError("cannot combine a NumPy array with a device array")
    return value.data if isinstance(value, MockDeviceArray) else value


def wrap_function(function):
    return lambda *args, **options: wrap_arrays(function(*unwrap_arrays(args), **options))


class MockDeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    __cuda_array_interface__ = None

    def __init__(self, data):
        self.data = data

    def __array__(self, *_, **__):
        raise TypeError("cannot implicitly convert a device array to a NumPy array")

    def __array_ufunc__(self, ufunc, method, *args, **options):
        return wrap_function(getattr(ufunc, method))(*args, **options)

    def __array_function__(self, function, _, args, options):
        return wrap_function(function)(*args, **options)

    def __getattr__(self, name):
        if name in ARRAY_METHODS:
            return wrap_function(getattr(self.data, name))
        if name in ARRAY_ATTRIBUTES:
            return wrap_arrays(getattr(self.data, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return wrap_arrays(self.data[unwrap_arrays(index)])

    def __setitem__(self, index, value):
        self.data[unwrap_arrays(index)] = unwrap_arrays(value)

    def __len__(self):
        return len(self.data)

    def __float__(self):
        return float(self.data)

    def get(self):
        return self.data.copy()


def to_mock_array(value, dtype=None):
    return MockDeviceArray(np.asarray(value.data if isinstance(value, MockDeviceArray) else value, dtype))


def register_module(name, **attributes):
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(attributes, __spec__=ModuleSpec(name, None))


def install_mocks():
    """Register the mock modules. This must run before the first import of Numba."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    from numba import cuda as simulator

    simulator.external_stream = lambda pointer: pointer
    register_module("numba_cuda_mlir", cuda=simulator)
    stream = SimpleNamespace(ptr=0, synchronize=simulator.synchronize)
    register_module(
        "cupy",
        asarray=to_mock_array,
        broadcast_to=wrap_function(np.broadcast_to),
        cuda=SimpleNamespace(get_current_stream=lambda: stream),
        empty=lambda shape: MockDeviceArray(np.full(shape, np.nan)),
        from_dlpack=lambda value: to_mock_array(value.__dlpack__()),
        ndarray=MockDeviceArray,
    )

    from betabayes.kernels.backends import cuda, primitives

    # The simulator uses Python's math module, which raises where a GPU returns inf or NaN, and lacks fma.
    for name in ("sqrt", "exp", "expm1", "log", "log1p", "get_exponent", "exp2"):
        cuda.PRIMITIVES[name] = partial(lambda f, x: np.float64(f(x)), getattr(primitives, name))
    cuda.PRIMITIVES["fma"] = primitives.fma
    cuda.THREADS_PER_BLOCK = 4


if __name__ == "__main__":
    install_mocks()
    sys.argv += ["-W", "ignore::RuntimeWarning"]
    runpy.run_path(str(Path(__file__).with_name("checks.py")), run_name="__main__")
