"""Numerical kernels, and the backends that run them: the only layer that uses Numba, SIMD and CUDA."""

import time

IMPORT_TIME = time.time()  # the object cache stores no code if a source file was modified after this
