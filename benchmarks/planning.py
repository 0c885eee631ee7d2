"""Plans against simulations of the rules that they predict, and the time of the largest plans."""

import numpy as np

import betabayes as bb
from benchmarks.sweep.jobs import simulate_win_rates
from benchmarks.timing import (
    BETABAYES,
    format_comparison,
    format_duration,
    measure_peak_megabytes,
    print_table,
    time_call,
    time_process,
)
from betabayes.analysis.planning.error_spending import apply_error_spending

TEST_COUNT = 20_000
BATCH_SIZE = 2000
# rates, trials per arm, looks, split
LOOK_DESIGNS = (
    ((0.0001, 0.001), 3000, 3, (1, 1)),
    ((0.0001, 0.001), 10_000, 100, (1, 1)),
    ((0.05, 0.08), 1400, 14, (1, 1)),
    ((0.05, 0.05), 1400, 14, (1, 1)),
    ((0.02, 0.04), 2500, 5, (9, 1)),
    ((0.3, 0.4), 400, 4, (1, 1, 1)),
)
# rates, trials per arm
ARM_DESIGNS = (
    ((0.04, 0.05, 0.045), 15_000),
    ((0.001, 0.004, 0.001, 0.001), 3000),
    ((0.3, 0.4, *[0.3] * 4), 400),
)
COMMANDS = ("1/2 1/2 --more 10000000", "--baseline 19% --trials 5000 --looks 1000")


def simulate_looks(rng, plan):
    """Return the fraction of tests in which the rule names the second arm as the winner."""
    look_count, win_count = len(plan.looks), 0
    trials = np.full((BATCH_SIZE, look_count, len(plan.rates)), np.array(plan.arm_trials) // look_count)
    for _ in range(TEST_COUNT // BATCH_SIZE):
        decision = apply_error_spending(rng.binomial(trials, plan.rates), trials, planned_looks=look_count)
        win_count += np.sum(decision.winner == 1)
    return win_count / TEST_COUNT


def simulate_one_look(rng, plan):
    arms = [
        bb.Beta(1, 1).update(successes=rng.binomial(size, rate, TEST_COUNT), trials=size)
        for size, rate in zip(plan.arm_trials, plan.rates, strict=True)
    ]
    return np.mean(bb.compare(arms).prob_best["B"] > plan.threshold)


def format_row(plan, look_count, planned_probability, simulated_probability):
    error = 100 * np.sqrt(simulated_probability * (1 - simulated_probability) / TEST_COUNT)
    rates, sizes = (
        ", ".join(f"{100 * rate:g}%" for rate in plan.rates),
        sorted(set(plan.arm_trials), reverse=True),
    )
    return [
        rates,
        " and ".join(f"{size:,}" for size in sizes),
        look_count,
        f"{planned_probability:.1%}",
        f"{simulated_probability:.1%} ± {error:.1f}",
    ]


def run_suite(rng):
    rows = []
    for rates, size, look_count, split in LOOK_DESIGNS:
        plan = bb.plan_looks(rates=rates, trials_per_arm=size, looks=look_count, split=split)
        rows.append(format_row(plan, look_count, plan.wins_by_look[1, -1], simulate_looks(rng, plan)))
    for rates, size in ARM_DESIGNS:
        plan = bb.plan(rates=rates, trials_per_arm=size)
        rows.append(format_row(plan, "none", plan.power, simulate_one_look(rng, plan)))
    header = ["true rates", "trials an arm", "looks", "planned", "simulated"]
    print_table(f"Wins of the second arm in {TEST_COUNT:,} tests, with standard errors", header, rows)

    own = time_call(lambda: bb.decision_rates(rates=(0.2, 0.2), looks=[10**6], threshold=0.95))
    row = ["decision_rates", *format_comparison(own, time_call(lambda: simulate_win_rates(10**6, 0.2)))]
    print_table("Exact at a million trials, against 20,000 draws", ["", "ours", "peer", "ratio"], [row])
    rows = []
    for line in COMMANDS:
        command = [BETABAYES, "plan", *line.split()]
        rows.append(
            [
                f"`plan {line}`",
                format_duration(time_process(command, 2)),
                f"{measure_peak_megabytes(command):.0f} MB",
            ]
        )
    print_table("Whole processes", ["", "time", "peak memory"], rows)
