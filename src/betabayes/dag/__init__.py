"""Generative DAGs: the public graph and fit types, their reports and their plots.

Imports point down these layers: this directory's modules, `inference`, `compiler`, `samplers`.
"""
