"""Copy a kernel and its callees, with the primitives bound to one backend's implementations."""

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np


class KernelBinder:
    """A memoized callable that maps a kernel to its implementation in one backend.

    `primitives` maps the name of a primitive to its implementation. `build_function(kernel, namespace)`
    returns the backend's callable for a kernel with the given globals. `convert_constant` is applied to all
    other globals.
    """

    def __init__(
        self,
        primitives: Mapping[str, Any],
        build_function: Callable[[FunctionType, dict[str, Any]], Any],
        convert_constant: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        self._primitives = primitives
        self._build_function = build_function
        self._convert_constant = convert_constant
        self._bound_kernels: dict[FunctionType, Any] = {}

    def __call__(self, kernel: Any) -> Any:
        if kernel not in self._bound_kernels:
            names = [name for name in kernel.__code__.co_names if name in kernel.__globals__]
            namespace = {
                name: self._resolve_global(self._primitives.get(name, kernel.__globals__[name]))
                for name in names
            }
            self._bound_kernels[kernel] = self._build_function(
                kernel, {"__name__": kernel.__module__, **namespace}
            )
        return self._bound_kernels[kernel]

    def _resolve_global(self, value: Any) -> Any:
        return self(value) if isinstance(value, FunctionType) else self._convert_constant(value)


def convert_table_to_array(value: Any) -> Any:
    """If `value` is a tuple of tuples, zero-pad it to a 2-D array, which Numba can index at run time."""
    if isinstance(value, tuple) and isinstance(value[0], tuple):
        return np.array([row + (0.0,) * (max(map(len, value)) - len(row)) for row in value])
    return value
