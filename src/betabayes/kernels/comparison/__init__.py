"""Kernels that compare Beta distributions."""
