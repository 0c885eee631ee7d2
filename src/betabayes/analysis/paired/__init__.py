"""Comparisons of arms that are evaluated on the same items."""
