"""Comparison of independent arms."""
