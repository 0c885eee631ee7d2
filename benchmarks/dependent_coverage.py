"""The coverage and error rates of the models for judges, overdispersed rows and pass@k."""

from contextlib import suppress

import numpy as np
from scipy import special

import betabayes as bb
from benchmarks.timing import print_table
from betabayes.analysis.clustered.dispersion import measure_dispersion
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.kernels.backends.dispatch import avoid_compilation

ALPHA, BETA = 1.2, 2.8  # the clusters' rates have mean 30% and intraclass correlation 0.2
MEAN = ALPHA / (ALPHA + BETA)
JUDGE_RUN_COUNT, DISPERSION_RUN_COUNT, PASS_RUN_COUNT = 500, 2000, 300
SIZE_GENERATORS = {
    "30 each": lambda rng, count: np.full(count, 30),
    "heavy-tailed": lambda rng, count: np.ceil(3 * (1 + rng.pareto(1.1, count))).astype(int),
}


def format_proportion(is_true):
    proportion = np.mean(is_true)
    return f"{proportion:.1%} ± {100 * np.sqrt(proportion * (1 - proportion) / np.size(is_true)):.1f}"


def compute_coverage_indicators(distributions, true_value):
    return [0.025 < distribution.cdf(true_value) < 0.975 for distribution in distributions]


def simulate_judges(rng):
    rows = []
    for rate, sensitivity, specificity, trials in (
        (0.7, 0.92, 0.84, 500),
        (0.3, 0.8, 0.95, 200),
        (0.05, 0.9, 0.98, 1000),
    ):
        posteriors = []
        for _ in range(JUDGE_RUN_COUNT):
            correct_counts = rng.binomial(25, [sensitivity, specificity])
            judge = dict(
                zip(
                    ("sensitivity", "specificity"),
                    bb.Beta(1, 1).update(successes=correct_counts, trials=25),
                    strict=True,
                )
            )
            positives = rng.binomial(trials, rate * sensitivity + (1 - rate) * (1 - specificity))
            with suppress(ValueError):  # the calibration is rejected
                posteriors.append(bb.correct_misclassification(positives=positives, trials=trials, **judge))
        percentages = (f"{value:.0%}" for value in (rate, sensitivity, specificity))
        rows.append(
            [
                *percentages,
                trials,
                format_proportion(compute_coverage_indicators(posteriors, rate)),
                JUDGE_RUN_COUNT - len(posteriors),
            ]
        )
    header = ["true rate", "sensitivity", "specificity", "trials", "coverage", "rejected"]
    print_table("Judges calibrated on 25 positive and 25 negative items", header, rows)


def simulate_dispersion(rng):
    def detect_overdispersion(trials, rates):
        rows = ClusterCounts.from_rows(np.zeros(len(trials), np.intp), rng.binomial(trials, rates), trials)
        return measure_dispersion(rows, 1).is_overdispersed.item()

    rows = []
    for name, generate_sizes in SIZE_GENERATORS.items():
        for count in (3, 30, 300):
            sizes = [generate_sizes(rng, count) for _ in range(DISPERSION_RUN_COUNT)]
            false_positives = [
                [detect_overdispersion(trials, rate) for trials in sizes] for rate in (MEAN, 0.005)
            ]
            true_positives = [
                detect_overdispersion(trials, rng.beta(ALPHA, BETA, count)) for trials in sizes[:300]
            ]
            rows.append([count, name, *map(format_proportion, (*false_positives, true_positives))])
    header = ["rows", "sizes", "false alarms at 30%", "at 0.5%", "detections"]
    print_table("The test for overdispersion", header, rows)


def simulate_pass_at_k(rng):
    k_values, rows = np.array([1, 5, 20]), []
    powers = [special.beta(a + k_values, b) / special.beta(a, b) for a, b in ((BETA, ALPHA), (ALPHA, BETA))]
    true_values = np.array([1 - powers[0], powers[1]])
    for count in (20, 200):
        is_covered = []
        for _ in range(PASS_RUN_COUNT):
            successes = rng.binomial(5, rng.beta(ALPHA, BETA, count))
            result = bb.summarize_pass_at_k(successes=successes, trials=5, k=k_values)
            curves = zip((result.pass_at_k, result.pass_all_k), true_values, strict=True)
            is_covered.append([(curve.low <= value) & (value <= curve.high) for curve, value in curves])
        rows.append([count, *map(format_proportion, np.reshape(is_covered, (PASS_RUN_COUNT, -1)).T)])
    print_table(
        "pass@k from 5 samples per item",
        ["items", *(f"pass{sign}{k}" for sign in "@^" for k in k_values)],
        rows,
    )


def run_suite(rng):
    with avoid_compilation():
        for simulate in (simulate_judges, simulate_dispersion, simulate_pass_at_k):
            simulate(rng)
