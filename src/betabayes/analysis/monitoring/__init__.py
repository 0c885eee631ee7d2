"""Experiments and rates that are checked repeatedly, with error rates that hold over all looks."""
