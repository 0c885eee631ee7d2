"""Rates from clustered trials, and the detection of overdispersed counts."""
