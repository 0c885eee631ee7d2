"""Posterior estimates of independent rates."""
