"""Kernels of the Beta distribution."""
