"""Compilation of a graph into expression trees."""
