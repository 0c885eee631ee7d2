"""Paired comparisons, by simulation: the coverage of the difference, and the winner rate of equal arms."""

import numpy as np

import betabayes as bb
from benchmarks.timing import print_table
from betabayes.analysis.paired.contrast import build_contrast
from betabayes.analysis.paired.items import match_successes

DATA_SET_COUNT = 2000
LEADERBOARD_COUNT = 400
ITEM_COUNTS = (10, 50, 1000)
SAMPLE_COUNTS = {
    "1": lambda rng, shape: np.ones(shape, int),
    "10": lambda rng, shape: np.full(shape, 10),
    "heavy-tailed, 1 to 20": lambda rng, shape: np.minimum(rng.zipf(2.0, shape), 20),
}


def simulate_counts(rng, arm_count, item_count, draw_samples, effect):
    """Each arm's rate on an item is the item's Beta(1/2, 1/2) rate or, one time in five, its own draw.

    The last arm also removes the fraction `effect` of its failures, so its mean is higher by `effect` / 2.
    """
    shape = (arm_count, item_count)
    rates = np.where(rng.random(shape) < 0.2, rng.beta(0.5, 0.5, shape), rng.beta(0.5, 0.5, item_count))
    rates[-1] += effect * (1 - rates[-1])
    trials = draw_samples(rng, shape)
    return {"successes": dict(enumerate(rng.binomial(trials, rates))), "trials": dict(enumerate(trials))}


def simulate_cdf_at_true_value(rng, item_count, draw_samples, effect):
    """Return the posterior cdf of the difference at its true value, for each data set."""
    data_sets = (simulate_counts(rng, 2, item_count, draw_samples, effect) for _ in range(DATA_SET_COUNT))
    pairs = [match_successes(**counts).encoded_rates for counts in data_sets]
    return build_contrast(pairs, False, (DATA_SET_COUNT,)).cdf(effect / 2)


def run_suite(rng):
    rows = []
    for name, draw_samples in SAMPLE_COUNTS.items():
        for item_count in ITEM_COUNTS:
            shifted, equal = (
                simulate_cdf_at_true_value(rng, item_count, draw_samples, e) for e in (0.1, 0.0)
            )
            rates = np.mean(abs(shifted - 0.5) < 0.475), np.mean(abs(equal - 0.5) > 0.45)
            rows.append([name, f"{item_count:,}", *(f"{rate:.1%}" for rate in rates)])
    header = ["samples per item", "items", "coverage of the 95% interval", "A/A tests with a winner"]
    print_table(f"Two arms, {DATA_SET_COUNT:,} data sets a cell", header, rows)
    rows = []
    for arm_count in (3, 20):
        data_sets = (
            simulate_counts(rng, arm_count, 500, SAMPLE_COUNTS["1"], 0.0) for _ in range(LEADERBOARD_COUNT)
        )
        winner_rate = np.mean([bb.compare_paired(**counts).verdict == "winner" for counts in data_sets])
        rows.append([arm_count, f"{winner_rate:.1%}"])
    title = f"Equal arms on 500 items, {LEADERBOARD_COUNT} data sets a row"
    print_table(title, ["arms", "leaderboards with a winner"], rows)
