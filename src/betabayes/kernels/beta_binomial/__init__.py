"""Kernels of the beta-binomial distribution."""
