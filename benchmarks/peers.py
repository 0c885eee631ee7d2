"""The peers of the distribution functions: SciPy, and R's C library (Debian's r-mathlib)."""

import ctypes
import ctypes.util

import numba
import numpy as np
from scipy import special, stats

from benchmarks.timing import time_call


def _load_r_function(name, *flags):
    function = getattr(ctypes.CDLL(ctypes.util.find_library("Rmath") or "libRmath.so"), name)
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * 3 + [ctypes.c_int] * len(flags)
    return numba.vectorize(lambda a, b, x: function(x, a, b, *flags))


def _bind_scipy_method(name):
    return lambda a, b, x: getattr(stats.beta, name)(x, a, b)


PEERS = {
    "pdf": (_bind_scipy_method("pdf"), _load_r_function("dbeta", 0)),
    "logpdf": (_bind_scipy_method("logpdf"), _load_r_function("dbeta", 1)),
    "cdf": (special.betainc, _load_r_function("pbeta", 1, 0)),
    "sf": (special.betaincc, _load_r_function("pbeta", 0, 0)),
    "logcdf": (_bind_scipy_method("logcdf"), _load_r_function("pbeta", 1, 1)),
    "ppf": (special.betaincinv, _load_r_function("qbeta", 1, 0)),
    "rvs": (lambda a, b, _: np.random.default_rng(1).beta(a, b),),
}


def time_fastest_peer(name, a, b, x):
    """Time the faster peer, selected on a sample because the other can be 100 times slower."""
    with np.errstate(all="ignore"):
        peer = min(PEERS[name], key=lambda f: time_call(lambda: f(a[:5000], b[:5000], x[:5000]), 2))
        return time_call(lambda: peer(a, b, x), 3)
