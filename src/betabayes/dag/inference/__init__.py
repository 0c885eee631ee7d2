"""Conjugate, simulation and NUTS inference on a compiled graph."""
