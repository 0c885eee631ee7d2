"""Evaluation of a Beta method on each CPU backend, and discovery of the kernels."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest

from betabayes import Beta, kernels
from betabayes.kernels.backends.dispatch import MAX_SCALAR_SIZE, avoid_compilation

BACKENDS = ("scalar", "numpy", "simd")


def evaluate_on_backend(backend, method, a, b, *arguments, **options):
    """Evaluate `method` on flat arrays. Multiple outputs are stacked along the first axis."""
    columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(c, float)) for c in (a, b, *arguments)))

    def call_method(a, b, *method_arguments):
        return (
            getattr(Beta(a, b), method)(*method_arguments, **options)
            if isinstance(method, str)
            else method(a, b, *method_arguments)
        )

    if backend == "scalar":
        return np.array([call_method(*row) for row in zip(*(c.tolist() for c in columns), strict=True)]).T
    if backend == "simd":
        return np.array(call_method(*columns))
    size = columns[0].size
    with avoid_compilation():
        return np.array(call_method(*(np.resize(c, max(size, MAX_SCALAR_SIZE + 1)) for c in columns)))[
            ..., :size
        ]


def find_kernels(wrapper_class):
    """Return a pytest parameter for each module-level instance of `wrapper_class` in the kernels package."""
    wrappers = {}
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        if not module.name.startswith("betabayes.kernels.backends."):  # these import optional compilers
            values = vars(import_module(module.name)).values()
            wrappers |= {value: value.kernel.__name__ for value in values if isinstance(value, wrapper_class)}
    assert wrappers
    return [pytest.param(wrapper, id=name) for wrapper, name in wrappers.items()]


def draw_log_uniform(rng, low, high, size):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))
