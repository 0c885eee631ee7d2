"""Distributions of a rate, of future counts, and of contrasts between rates."""
