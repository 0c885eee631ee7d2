"""Analyses of one rate and single-arm designs, each with a script that computes the same quantities."""

import bisect

import numpy as np
from scipy import optimize, special, stats
from scipy.optimize import elementwise

import betabayes as bb
from benchmarks.sweep.jobs import DRAW_COUNT, GENERATOR, MAX_SIZE, draw_design, draw_group_counts
from betabayes import Beta

SAMPLE_COUNT, K = 20, 5  # samples per item, and the k of pass@k
SENSITIVITY, SPECIFICITY = (47, 5), (43, 9)
GRID = (np.arange(200) + 0.5) / 200


def draw_item_counts(rng, size):
    return rng.binomial(SAMPLE_COUNT, rng.beta(1, 2, size)), np.full(size, SAMPLE_COUNT)


def draw_running_totals(rng, size):
    return 1 + rng.binomial(100, 0.2, size).cumsum(), 100 * np.arange(1, size + 1)


def compute_item_pass_rates(successes, trials):
    return 1 - special.comb(trials - successes, K) / special.comb(trials, K)


def bootstrap_pass_at_k(successes, trials):
    values, frequencies = np.unique(compute_item_pass_rates(successes, trials), return_counts=True)
    return np.quantile(GENERATOR.dirichlet(frequencies, DRAW_COUNT) @ values, [0.025, 0.975])


def compute_sequence_residual(rate, successes, failures, cutoff):
    return successes * np.log(rate) + failures * np.log1p(-rate) - cutoff


def compute_sequence_with_find_root(successes, trials):
    arguments = (
        successes,
        trials - successes,
        special.betaln(1 + successes, 1 + trials - successes) + np.log(0.05),
    )
    brackets = (1e-15, successes / trials), (successes / trials, 1 - 1e-15)
    return [elementwise.find_root(compute_sequence_residual, ends, args=arguments).x for ends in brackets]


def compute_sequence_with_brentq(successes, trials):
    def find_bounds(s, n):
        arguments = s, n - s, special.betaln(1 + s, 1 + n - s) + np.log(0.05)
        return [
            optimize.brentq(compute_sequence_residual, s / n, end, arguments) for end in (1e-15, 1 - 1e-15)
        ]

    return list(map(find_bounds, successes.tolist(), trials.tolist(), strict=True))


def estimate_group_rates(successes, trials):
    return bb.estimate_rates(successes=successes, trials=trials).to_columns()


def estimate_group_rates_with_scipy(successes, trials):
    a, b = 1 + successes, 1 + trials - successes
    return a / (a + b), stats.beta.std(a, b), stats.beta.interval(0.95, a, b)


def fit_clusters_on_grid(successes, trials):
    """Return the interval of the mean, on a grid of the mean and the intraclass correlation."""
    counts, frequencies = np.unique(successes, return_counts=True)
    concentration = 1 / GRID - 1
    a, b = np.outer(GRID, concentration)[..., None], np.outer(1 - GRID, concentration)[..., None]
    log_likelihood = (special.betaln(a + counts, b + trials[0] - counts) - special.betaln(a, b)) @ frequencies
    return np.interp([0.025, 0.975], special.softmax(log_likelihood).sum(1).cumsum(), GRID + GRID[0])


def correct_labels(size, rate):
    accuracy = {"sensitivity": Beta(*SENSITIVITY), "specificity": Beta(*SPECIFICITY)}
    return bb.correct_misclassification(positives=round(2 * rate * size), trials=size, **accuracy).interval()


def simulate_corrected_labels(size, rate):
    """Apply the Rogan-Gladen correction to draws, weighted by its Jacobian for a uniform prior."""
    positives = round(2 * rate * size)
    shapes = (1 + positives, 1 + size - positives), SENSITIVITY, SPECIFICITY
    apparent, sensitivity, specificity = (GENERATOR.beta(a, b, DRAW_COUNT) for a, b in shapes)
    youden_index = sensitivity + specificity - 1
    rates = (apparent + specificity - 1) / youden_index
    weights = ((rates > 0) & (rates < 1)) / abs(youden_index)
    return np.quantile(rates, [0.025, 0.975], weights=weights, method="inverted_cdf")


def find_required_successes(size, rate):
    return bisect.bisect(range(size + 1), 0.95, key=lambda s: special.betaincc(1 + s, 1 + size - s, rate))


def predict_success(size, rate):
    successes = round(0.55 * rate * size)
    return bb.predict_trial_success(successes=successes, trials=size // 2, final_trials=size, null_rate=rate)


def predict_success_with_scipy(size, rate):
    successes, trials = round(0.55 * rate * size), size // 2
    missing_count = find_required_successes(size, rate) - successes
    return stats.betabinom.sf(missing_count - 1, size - trials, 1 + successes, 1 + trials - successes)


def design_trial(size, rate):
    design = bb.design_single_arm(final_trials=size, null_rate=rate, target_rate=rate + size**-0.5)
    return design.futility_bounds, (design.type_one_error, design.power)


def design_trial_with_numpy(size, rate):
    """Find the futility bounds by backward recursion, then the probability of success at two rates."""
    required = find_required_successes(size, rate)
    predictive, bounds = np.arange(size + 1) >= required, []
    for trials in range(size, 0, -1):
        bounds.append(np.count_nonzero(predictive < 0.05) - 1)
        mean = np.arange(1, trials + 1) / (trials + 1)
        predictive = mean * predictive[1:] + (1 - mean) * predictive[:-1]

    def compute_success_probability(true_rate):
        pmf = np.ones(1)
        for bound in reversed(bounds):
            pmf = np.convolve(pmf, [1 - true_rate, true_rate])
            pmf[: bound + 1] = 0
        return pmf.sum()

    return bounds[::-1], (compute_success_probability(rate), compute_success_probability(rate + size**-0.5))


def plan_demonstration_with_scipy(size, rate):
    return bisect.bisect(
        range(1000 * size), 0.95, 2, key=lambda n: special.betaincc(n - 1, 3, 1 - rate / size)
    )


def summarize_prior_with_scipy(size, rate):
    a, b = rate * size, (1 - rate) * size
    quantiles = special.betaincinv(a, b, [0.025, 0.5, 0.975])
    return stats.beta.stats(a, b), quantiles, stats.betabinom.interval(0.95, 100, a, b)


# The layout is that of JOBS.
SINGLE_RATE_JOBS = {
    "estimate_pass_at_k": (
        *("items", 10, MAX_SIZE, draw_item_counts),
        lambda s, n: bb.estimate_pass_at_k(successes=s, trials=n, k=K),
        lambda s, n: compute_item_pass_rates(s, n).mean(),
    ),
    "summarize_pass_at_k": (
        *("items", 10, MAX_SIZE, draw_item_counts),
        lambda s, n: bb.summarize_pass_at_k(successes=s, trials=n, k=K).to_columns(),
        bootstrap_pass_at_k,
    ),
    "compute_confidence_sequence": (
        *("looks", 1, 10_000, draw_running_totals),
        lambda s, n: bb.compute_confidence_sequence(successes=s, trials=n),
        compute_sequence_with_find_root,
        compute_sequence_with_brentq,
    ),
    "estimate_rates": (
        *("groups", 1, 10_000, draw_group_counts),
        estimate_group_rates,
        estimate_group_rates_with_scipy,
    ),
    "fit_clustered": (
        *("clusters", 10, 1000, draw_item_counts),
        lambda s, n: bb.fit_clustered(successes=s, trials=n).rate.interval(),
        fit_clusters_on_grid,
    ),
    "correct_misclassification": (
        "trials",
        100,
        10_000,
        draw_design,
        correct_labels,
        simulate_corrected_labels,
    ),
    "predict_trial_success": ("trials", 10, 10**5, draw_design, predict_success, predict_success_with_scipy),
    "design_single_arm": ("trials", 10, 1000, draw_design, design_trial, design_trial_with_numpy),
    "plan_demonstration": (
        *("1 / failure rate", 10, MAX_SIZE, draw_design),
        lambda size, rate: bb.plan_demonstration(reliability=1 - rate / size, failures=2).trials,
        plan_demonstration_with_scipy,
    ),
    "summarize_prior": (
        *("trials", 10, 10_000, draw_design),
        lambda size, rate: bb.summarize_prior(Beta(rate * size, (1 - rate) * size)).to_dict(),
        summarize_prior_with_scipy,
    ),
}
