"""The coverage of clustered intervals, and the false winners of clustered A/A tests."""

from itertools import pairwise
from unittest import mock

import numpy as np

import betabayes as bb
from benchmarks.dependent_coverage import (
    ALPHA,
    BETA,
    MEAN,
    SIZE_GENERATORS,
    compute_coverage_indicators,
    format_proportion,
)
from benchmarks.timing import print_table
from betabayes.kernels.backends import dispatch

RUN_COUNT = 1000


def detect_winners(pairs):
    return np.ravel([np.maximum(*bb.compare(pair).prob_best.values()) > 0.95 for pair in pairs])


def simulate_clusters(rng, sizes):
    """Return the coverage with and without clusters, and whether consecutive data sets name a winner."""
    successes = [rng.binomial(n, rng.beta(ALPHA, BETA, len(n))) for n in sizes]
    rates = [bb.fit_clustered(successes=s, trials=n).rate for s, n in zip(successes, sizes, strict=True)]
    trials = np.sum(sizes, 1)
    pooled, independent = (
        bb.Beta(1, 1).update(successes=totals, trials=trials)
        for totals in (np.sum(successes, 1), rng.binomial(trials, MEAN))
    )
    winners = [detect_winners([(arms[:-1], arms[1:])]) for arms in (pooled, independent)]
    return [
        compute_coverage_indicators(rates, MEAN),
        compute_coverage_indicators(pooled, MEAN),
        detect_winners(pairwise(rates)),
        *winners,
    ]


def run_suite(rng):
    # A single fit skips compilation, but thousands of fits amortize it.
    with mock.patch.object(dispatch, "MAX_UNCOMPILED_COST", 0):
        results = {
            (count, name): simulate_clusters(rng, [generate_sizes(rng, count) for _ in range(RUN_COUNT)])
            for name, generate_sizes in SIZE_GENERATORS.items()
            for count in (10, 50, 1000)
        }
    results["all", ""] = list(map(np.concatenate, zip(*results.values(), strict=True)))
    header = [
        "clusters",
        "sizes",
        "coverage",
        "if pooled",
        "A/A winners",
        "if pooled",
        "with independent trials",
    ]
    print_table(
        "Clustered rates",
        header,
        [[*key, *map(format_proportion, columns)] for key, columns in results.items()],
    )
