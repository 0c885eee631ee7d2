"""Speed of `fit_churn`, and the error rates of its goodness-of-fit test."""

from functools import partial

import numpy as np

import betabayes as bb
from benchmarks.sweep import time_short_call
from benchmarks.sweep.jobs import draw_lifetimes, fit_churn_with_scipy
from benchmarks.timing import format_comparison, format_duration, print_table

SIMULATION_COUNT = 2000
DAYS = [0, 1, 7, 14, 30, 60]
# Each scenario has the customers, the observed periods, alpha and beta.
SCENARIOS = [
    (100, range(13), 0.7, 1.2),
    (1000, range(7), 0.7, 1.2),
    (1000, range(37), 2.0, 30.0),
    (1000, range(13), 1e6, 9e6),
    (10**6, range(13), 0.7, 3.8),
    (1000, DAYS, 0.4, 0.6),
    (2000, range(366), 1.0, 100.0),
]


def draw_survivors(rng, customer_count, churn_probabilities):
    """Return SIMULATION_COUNT cohorts, as rows."""
    columns = [np.full(SIMULATION_COUNT, customer_count)]
    for probability in churn_probabilities:
        columns.append(rng.binomial(columns[-1], 1 - probability))
    return np.column_stack(columns)


def benchmark_rejection_rates(rng):
    rows = []
    for customer_count, periods, alpha, beta in SCENARIOS:
        row = [f"{customer_count:,}", f"{len(periods) - 1} up to {periods[-1]}", f"Beta({alpha:g}, {beta:g})"]
        for factor in (1, 3):
            probabilities = alpha / (alpha + beta + np.arange(periods[-1]))
            probabilities[periods[-2] :] *= factor
            cohorts = draw_survivors(rng, customer_count, probabilities)[:, periods]
            is_rejected = [bb.fit_churn(survivors=cohort, periods=periods).is_rejected for cohort in cohorts]
            row.append(f"{np.mean(is_rejected):.1%}")
        rows.append(row)
    header = ["customers", "periods", "churn probabilities", "model is true", "last period's churn tripled"]
    print_table(f"Share of {SIMULATION_COUNT:,} simulated cohorts whose fit is rejected", header, rows)


def benchmark_speed(rng):
    rows = []
    for size in (10**power for power in range(2, 8)):
        lifetimes, churned = draw_lifetimes(rng, size)
        betabayes_seconds = time_short_call(partial(bb.fit_churn, lifetimes=lifetimes, churned=churned))
        peer_seconds = time_short_call(partial(fit_churn_with_scipy, lifetimes, churned))
        rows.append([f"{size:,}", *format_comparison(betabayes_seconds, peer_seconds)])
    print_table("fit_churn against SciPy's Nelder-Mead", ["customers", "ours", "peer", "ratio"], rows)
    lifetimes = rng.geometric(np.maximum(rng.beta(1.5, 40_000, 200_000), 1e-9))
    data = {"lifetimes": np.minimum(lifetimes, 100_000), "churned": lifetimes <= 100_000}
    elapsed = time_short_call(lambda: bb.fit_churn(**data).project())
    print_table(
        "Fit and projection of 200,000 lifetimes up to 100,000", ["time"], [[format_duration(elapsed)]]
    )


def run_suite(rng):
    benchmark_speed(rng)
    benchmark_rejection_rates(rng)
