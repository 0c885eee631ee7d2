"""Execution of kernels on floats, NumPy arrays, SIMD vectors and CUDA devices."""
