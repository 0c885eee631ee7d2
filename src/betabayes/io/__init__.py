"""Convert files, frames and queries to counts, and write results to files and frames.

A source (`sources/`) groups raw cells as a `QueryPlan` specifies and returns a `Summary`. `row_validation`
interprets every summary, so the counts and the errors do not depend on the source.
"""
