"""False winners and withdrawn verdicts in comparisons that test their rows of counts for overdispersion."""

import numpy as np
from scipy import special

import betabayes as bb
from benchmarks.dependent_coverage import ALPHA, BETA, MEAN, SIZE_GENERATORS, format_proportion
from benchmarks.timing import print_table

RUN_COUNT = 2000


def detect_winners(successes, trials, is_matched=False):
    """Return whether each test has a winner, by default and if pooled. The arrays are (tests, arms, rows)."""
    tests, arms, rows = np.indices(successes.shape).reshape(3, -1)
    data = {"test": tests, "arm": arms, "s": successes.ravel(), "n": trials.ravel()}
    counts = bb.tally(
        data | ({"day": rows} if is_matched else {}),
        by="test",
        arm="arm",
        successes="s",
        trials="n",
        totals="keep",
        check_all_rows=True,
    )
    return [bb.compare(counts, pooled=pooled).verdict == "winner" for pooled in (False, True)]


def generate_trials(rng, sizes, row_count, run_count):
    return SIZE_GENERATORS[sizes](rng, 2 * run_count * row_count).reshape(run_count, 2, row_count)


def simulate_false_winners(rng, sizes, row_count, run_count=RUN_COUNT):
    """Return the A/A winners of clustered rows: unmatched, matched by an irrelevant label, and if pooled."""
    trials = generate_trials(rng, sizes, row_count, run_count)
    successes = rng.binomial(trials, rng.beta(ALPHA, BETA, trials.shape))
    unmatched, pooled = detect_winners(successes, trials)
    return unmatched, detect_winners(successes, trials, is_matched=True)[0], pooled


def simulate_withdrawn_verdicts(rng, sizes, row_count, day_sd, run_count=RUN_COUNT):
    """Return whether each pooled winner is withdrawn, for a true effect of two standard errors.

    With `day_sd`, the sd of the log odds of a day, each day's trials are assigned to the arms at random.
    """
    trials = generate_trials(rng, sizes, row_count, run_count)
    if day_sd:
        day_trials = 20 * trials[:, 0]
        control_trials = rng.binomial(day_trials, 0.5)
        trials = np.stack([control_trials, day_trials - control_trials], 1)
    standard_errors = np.sqrt((1 / trials.sum(2)).sum(1) / (MEAN * (1 - MEAN)))
    log_odds = special.logit(MEAN) + rng.normal(0, day_sd, (run_count, 1, row_count))
    rates = special.expit(log_odds + np.outer(2 * standard_errors, [0, 1])[..., None])
    # One overdispersed test rejects family-wise, so that each other test has its full significance level.
    trials[0], rates[0] = rng.integers(100, 10_000, (2, row_count)), rng.random((2, row_count))
    has_winner, has_pooled_winner = detect_winners(rng.binomial(trials, rates), trials, bool(day_sd))
    return ~has_winner[1:][has_pooled_winner[1:]]


def run_suite(rng):
    rows = []
    for sizes in SIZE_GENERATORS:
        for row_count in (10, 50, 331):
            withdrawn = [simulate_withdrawn_verdicts(rng, sizes, row_count, day_sd) for day_sd in (0, 0.5)]
            columns = [*simulate_false_winners(rng, sizes, row_count), *withdrawn]
            rows.append([row_count, sizes, *map(format_proportion, columns)])
    header = [
        "rows",
        "sizes",
        "A/A winners",
        "if matched",
        "if pooled",
        "withdrawn, binomial",
        "withdrawn, day effects",
    ]
    print_table("Comparisons of rows of counts", header, rows)
