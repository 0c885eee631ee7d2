"""The functions of `betabayes.jit` in a compiled loop, against SciPy's C functions in the same loop."""

import ctypes
import math
from functools import partial

import numba
import numpy as np
from scipy.special import cython_special

from benchmarks.regimes import generate_regimes
from benchmarks.timing import format_duration, print_table, time_call
from betabayes import jit

SIZE = 5000
_get_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)


def load_scipy_function(name, argument_count):
    """Return the float64 version of a function of `scipy.special.cython_special`."""
    signature = f"double ({'double, ' * argument_count}int __pyx_skip_dispatch)".encode()
    symbol = next(
        symbol
        for symbol, capsule in cython_special.__pyx_capi__.items()
        if symbol.removeprefix("__pyx_fuse_").lstrip("0123456789") == name
        and _get_capsule_name(capsule) == signature
    )
    address = numba.extending.get_cython_function_address(cython_special.__name__, symbol)
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * argument_count, ctypes.c_int)(address)


betaln = load_scipy_function("betaln", 2)
betainc, betaincc, betaincinv, betainccinv = (
    load_scipy_function(name, 3) for name in ("betainc", "betaincc", "betaincinv", "betainccinv")
)


@numba.njit
def compute_logpdf_with_scipy(x, a, b):
    """Use the textbook formula, since SciPy exports no density. It loses digits at large shapes."""
    return (a - 1) * math.log(x) + (b - 1) * math.log1p(-x) - betaln(a, b, 0)


PEERS = {
    "pdf": lambda x, a, b: math.exp(compute_logpdf_with_scipy(x, a, b)),
    "logpdf": lambda x, a, b: compute_logpdf_with_scipy(x, a, b),
    "cdf": lambda x, a, b: betainc(a, b, x, 0),
    "sf": lambda x, a, b: betaincc(a, b, x, 0),
    "logcdf": lambda x, a, b: math.log(betainc(a, b, x, 0)),
    "ppf": lambda p, a, b: betaincinv(a, b, p, 0),
    "isf": lambda p, a, b: betainccinv(a, b, p, 0),
}


def compile_loop(function):
    @numba.njit
    def sum_values(x, a, b):
        total = 0.0
        for index in range(len(x)):
            total += function(x[index], a[index], b[index])
        return total

    return sum_values


def run_suite(rng):
    inputs, rows = list(generate_regimes(SIZE, rng)), []
    for name, peer in PEERS.items():
        loops, cells = (compile_loop(getattr(jit, name)), compile_loop(numba.njit(peer))), []
        for _, a, b, x, p in inputs:
            values = p if name in ("ppf", "isf") else x
            # SciPy takes milliseconds per call in some regimes, so limit each timing to about 20 ms.
            count = int(np.clip(0.2 / time_call(partial(loops[1], values[:10], a, b), 1), 10, SIZE))
            betabayes_seconds, peer_seconds = (
                time_call(partial(loop, values[:count], a, b), 3) for loop in loops
            )
            cells.append(
                f"{peer_seconds / betabayes_seconds:.1f}x ({format_duration(betabayes_seconds / count)})"
            )
        rows.append([name, *cells])
    title = "One call in a `numba.njit` loop, against scipy.special.cython_special"
    print_table(title, ["", *(name for name, *_ in inputs)], rows)
