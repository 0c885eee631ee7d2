"""Validation, counts, labels and numerical methods that every layer above uses."""
