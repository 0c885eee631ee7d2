"""Hierarchical shrinkage and ranking of many rates."""
