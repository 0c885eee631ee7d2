"""Analyses of two arms beyond P(best), each with a script that computes the same quantities."""

import numpy as np
from scipy import special, stats

import betabayes as bb
from benchmarks.sweep.jobs import DRAW_COUNT, GENERATOR, MAX_SIZE, build_posteriors, draw_two_arm_tests

MARGIN = 0.01
TABLE_TRIALS = 100  # per arm, in each stratum or look
LOG_ODDS_RATIOS = np.linspace(-2, 2, 401)


def draw_two_metrics(rng, size):
    return *draw_two_arm_tests(rng, size), *draw_two_arm_tests(rng, size)


def draw_paired_outcomes(rng, size):
    return tuple(rng.binomial(1, rng.beta(0.5, 0.5, size), (2, size)))


def draw_tables(rng, size):
    return tuple(rng.binomial(TABLE_TRIALS, rng.uniform(0.1, 0.3, size), (2, size)))


def simulate_rates(successes, trials):
    """Return draws of shape (arms, tests, DRAW_COUNT)."""
    a, b = 1 + successes[..., None], 1 + (trials - successes)[..., None]
    return GENERATOR.beta(a, b, (*successes.shape, DRAW_COUNT))


def simulate_differences(successes, trials):
    control, arm = simulate_rates(successes, trials)
    return arm - control


def simulate_odds_ratio_interval(successes, trials):
    rates = simulate_rates(successes, trials)
    control, arm = rates / (1 - rates)
    return np.quantile(arm / control, [0.025, 0.975], axis=-1)


def decide_with_guardrail(successes, trials, failures, guardrail_trials):
    outcome = bb.compare(build_posteriors(successes, trials))
    guardrail = bb.compare(build_posteriors(failures, guardrail_trials), lower_is_better=True, margin=MARGIN)
    return bb.compare_metrics({"orders": outcome}, guardrails={"crashes": guardrail}).winner


def simulate_guardrail_decision(successes, trials, failures, guardrail_trials):
    is_better = np.mean(simulate_differences(successes, trials) > 0, -1) > 0.95
    is_blocked = np.mean(simulate_differences(failures, guardrail_trials) > MARGIN, -1) > 0.95
    return is_better & ~is_blocked


def summarize_pairs(control, arm):
    result = bb.compare_paired({"A": control, "B": arm})
    return result.prob_better["B"], result.difference("B").interval()


def simulate_pairs(control, arm):
    shares = GENERATOR.dirichlet(np.bincount(2 * control + arm, minlength=4) + 0.5, DRAW_COUNT)
    differences = shares[:, 1] - shares[:, 2]
    return np.mean(differences > 0), np.quantile(differences, [0.025, 0.975])


def build_table_arguments(control, arm):
    return {"successes": {"A": control, "B": arm}, "trials": dict.fromkeys("AB", TABLE_TRIALS)}


def compute_log_likelihood_ratios(control, arm):
    """Return each table's conditional log likelihood at LOG_ODDS_RATIOS, relative to that at 0."""
    totals, indices = np.unique(control + arm, return_inverse=True)
    counts = np.arange(TABLE_TRIALS + 1)
    weights = special.binom(TABLE_TRIALS, counts) * special.binom(TABLE_TRIALS, totals[:, None] - counts)
    normalizers = weights @ np.exp(np.outer(counts, LOG_ODDS_RATIOS)) / weights.sum(1, keepdims=True)
    return np.outer(arm, LOG_ODDS_RATIOS) - np.log(normalizers)[indices]


def summarize_strata(control, arm):
    result = bb.compare_strata(**build_table_arguments(control, arm))
    return result.prob_better["B"], result.odds_ratio("B").interval()


def summarize_strata_on_grid(control, arm):
    log_prior = stats.norm.logpdf(LOG_ODDS_RATIOS, scale=2.5)
    posterior = special.softmax(log_prior + compute_log_likelihood_ratios(control, arm).sum(0))
    cdf = posterior.cumsum() - posterior / 2
    return 1 - np.interp(0, LOG_ODDS_RATIOS, cdf), np.exp(np.interp([0.025, 0.975], cdf, LOG_ODDS_RATIOS))


def monitor_looks(control, arm):
    result = bb.monitor_experiment(**build_table_arguments(control, arm), cumulative=False)
    return result.e_value["B"], result.odds_ratio_interval("B")


def monitor_looks_on_grid(control, arm):
    log_ratios = compute_log_likelihood_ratios(control, arm).cumsum(0)
    weights = sum(stats.norm.pdf(LOG_ODDS_RATIOS, scale=sd) for sd in (0.1, 0.5))
    log_e_values = special.logsumexp(log_ratios, 1, weights / weights.sum())
    is_inside = log_ratios > log_e_values[:, None] + np.log(0.05)
    bounds = LOG_ODDS_RATIOS[[is_inside.argmax(1), -1 - is_inside[:, ::-1].argmax(1)]]
    return np.exp(log_e_values), np.exp(bounds)


# The layout is that of JOBS.
EXPERIMENT_JOBS = {
    "odds_ratio": (
        *("tests", 1, 100, draw_two_arm_tests),
        lambda s, n: bb.compare(build_posteriors(s, n)).odds_ratio("B").interval(),
        simulate_odds_ratio_interval,
    ),
    "number_needed_to_treat": (
        *("tests", 1, 100, draw_two_arm_tests),
        lambda s, n: bb.compare(build_posteriors(s, n)).number_needed_to_treat("B"),
        lambda s, n: 1 / np.quantile(simulate_differences(s, n), [0.5, 0.975, 0.025], axis=-1),
    ),
    "prob_noninferior": (
        *("tests", 1, 100, draw_two_arm_tests),
        lambda s, n: bb.compare(build_posteriors(s, n), margin=MARGIN).prob_noninferior["B"],
        lambda s, n: np.mean(simulate_differences(s, n) > -MARGIN, -1),
    ),
    "compare_metrics": (
        *("tests", 1, 100, draw_two_metrics),
        decide_with_guardrail,
        simulate_guardrail_decision,
    ),
    "compare_paired": ("items", 10, MAX_SIZE, draw_paired_outcomes, summarize_pairs, simulate_pairs),
    "compare_strata": ("strata", 1, 1000, draw_tables, summarize_strata, summarize_strata_on_grid),
    "monitor_experiment": ("looks", 1, 1000, draw_tables, monitor_looks, monitor_looks_on_grid),
}
