"""Benchmarks against the fastest peers. Each module with a `run_suite(rng)` is a suite."""
