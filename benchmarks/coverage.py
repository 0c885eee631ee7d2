"""The coverage of the 95% intervals of `shrink` and `fit_prior`, and the size of the test on trials."""

from functools import partial

import numpy as np
from scipy import special, stats

import betabayes as bb
from benchmarks.timing import print_table

# alpha, beta, the range of the log-uniform trials, groups and data sets.
SHARED_PRIOR_SCENARIOS = (
    (2, 14, (20, 200), 5, 300),
    (2, 14, (20, 200), 200, 30),
    (30, 270, (20, 200), 5, 300),
    (30, 270, (20, 200), 20, 200),
    (30, 270, (20, 200), 200, 100),
    (0.5, 2, (20, 200), 5, 300),
    (0.2, 0.2, (50, 50), 5, 300),
    (10, 10**7, (10**6, 10**6), 7, 150),
    (10, 10**5, (10**4, 10**4), 7, 150),
    (0.5, 10**4, (10**5, 10**5), 7, 300),
    (2, 14, (1, 10**5), 10, 200),
    (5, 10**5, (100, 10**7), 10, 150),
)
# The mean at x = 0, the concentration, the range of the trials, groups and data sets.
REGRESSION_SCENARIOS = (
    (0.2, 30, (20, 200), 8, 300),
    (0.2, 30, (20, 200), 20, 150),
    (0.2, 300, (20, 200), 20, 150),
    (0.2, 3, (20, 200), 20, 150),
    (0.2, 30, (1, 10**5), 20, 150),
    (1e-5, 10**6, (10**5, 10**5), 20, 150),
    (0.2, 30, (20, 200), 200, 100),
)
RARE_RATE = 1e-3  # above this rate, the two hyperpriors have similar coverage
SLOPE, LEVEL_EFFECT = 0.5, 0.7


def draw_counts(rng, true_rates, trial_range):
    trials = np.exp(rng.uniform(*np.log(trial_range), len(true_rates))).round().astype(int)
    return {"successes": rng.binomial(trials, true_rates), "trials": trials}


def compute_coverage(rates, true_rates):
    low, high = rates.interval()
    return np.mean((low <= true_rates) & (true_rates <= high))


def simulate_shared_prior(rng, alpha, beta, trial_range, group_count):
    """Return the coverage by default and under Gelman's hyperprior, and whether the test rejects."""
    true_rates = rng.beta(alpha, beta, group_count)
    counts = draw_counts(rng, true_rates, trial_range)
    rates, gelman_coverage = bb.shrink(**counts), np.nan
    if alpha < RARE_RATE * beta and counts["successes"].any():
        gelman_coverage = compute_coverage(bb.shrink(**counts, hyperprior="gelman"), true_rates)
    is_rejected = rates.trials_dependence is not None and rates.trials_dependence.p_value < 0.01
    return compute_coverage(rates, true_rates), gelman_coverage, is_rejected


def simulate_regression(rng, base_rate, concentration, trial_range, group_count):
    """Return the coverage of the rates by default and with fixed parameters, and of the slope."""
    x, is_second_level = rng.normal(size=group_count), np.arange(group_count) % 2
    means = special.expit(special.logit(base_rate) + SLOPE * x + LEVEL_EFFECT * is_second_level)
    true_rates = rng.beta(means * concentration, (1 - means) * concentration)
    counts = draw_counts(rng, true_rates, trial_range)
    estimate = partial(
        bb.shrink, **counts, covariates={"x": x, "level": np.array(["a", "b"])[is_second_level]}
    )
    rates = estimate()
    low, high = rates.fit.compute_intervals()["x"]
    slope_coverage = np.nan if np.isnan(low) else low <= SLOPE <= high
    return (
        compute_coverage(rates, true_rates),
        compute_coverage(estimate(method="fixed"), true_rates),
        slope_coverage,
    )


def format_mean(values):
    return f"{values.mean():.1%} ± {100 * stats.sem(values):.1f}" if values.size else "-"


def summarize_simulations(simulate, trial_range, group_count, data_set_count):
    """Return a row's cells: the scenario's sizes, then each result's mean and standard error."""
    results = np.array([simulate(trial_range, group_count) for _ in range(data_set_count)], float)
    cells = [format_mean(values[np.isfinite(values)]) for values in results.T]
    trials = " to ".join(f"{count:,}" for count in dict.fromkeys(trial_range))
    return [trials, group_count, data_set_count, *cells]


def run_suite(rng):
    sizes = ["trials", "groups", "data sets"]
    rows = [
        [
            f"Beta({alpha:,}, {beta:,})",
            *summarize_simulations(partial(simulate_shared_prior, rng, alpha, beta), *scenario_sizes),
        ]
        for alpha, beta, *scenario_sizes in SHARED_PRIOR_SCENARIOS
    ]
    header = ["true rates from", *sizes, "default", "gelman", "false notes on trials"]
    print_table("Coverage of 95% intervals, with standard errors", header, rows)
    rows = [
        [
            f"{100 * mean:g}%",
            f"{weight:,}",
            *summarize_simulations(partial(simulate_regression, rng, mean, weight), *scenario_sizes),
        ]
        for mean, weight, *scenario_sizes in REGRESSION_SCENARIOS
    ]
    header = ["base rate", "weight", *sizes, "default", "fixed", "slope"]
    print_table("Coverage of 95% intervals with covariates, with standard errors", header, rows)
