"""Simulate tests that are rerun daily, against the asymptotic confidence sequence.

A look's result depends only on the data up to it, so one call on all dates gives that of every daily rerun.
"""

from typing import NamedTuple

import numpy as np

import betabayes as bb
from benchmarks.timing import print_table

NULL_TEST_COUNT, EFFECT_TEST_COUNT, ERROR_RATE = 500, 100, 0.05
TUNED_TRIALS = 5000  # the sample size at which the asymptotic sequence is narrowest


class Scenario(NamedTuple):
    """`trials` has shape (days, arms). `lift` applies to the last arm, and `delay` is the mean in days."""

    trials: np.ndarray
    rates: np.ndarray | float
    lift: float
    delay: float = 0.0


RAMP_FRACTIONS = np.repeat([0.1, 0.25, 0.5, 0.5], 7)[:, None]
SCENARIOS = {
    "steady traffic": Scenario(np.full((60, 2), 1000), 0.05, 0.1),
    "doubling traffic": Scenario(np.outer(200 * 2 ** (np.arange(42) / 7), [1, 1]).astype(int), 0.05, 0.1),
    "ramp-up with drift": Scenario(
        (4000 * np.hstack([1 - RAMP_FRACTIONS, RAMP_FRACTIONS])).astype(int),
        np.linspace(0.03, 0.07, 28)[:, None],
        0.1,
    ),
    "rare events": Scenario(np.full((60, 2), 3000), 0.0005, 0.6),
    "five arms": Scenario(np.full((60, 5), 1000), 0.05, 0.1),
    "snapshots, late conversions": Scenario(np.full((60, 2), 1000), 0.05, 0.1, delay=4.0),
}


def simulate_successes(rng, scenario, lift, test_count):
    """Return the successes that are recorded on each day, of shape (tests, days, arms)."""
    day_count, arm_count = scenario.trials.shape
    rates = scenario.rates * np.append(np.ones(arm_count - 1), 1 + lift)
    successes = rng.binomial(scenario.trials, rates, (test_count, day_count, arm_count))
    pending = np.zeros_like(successes[:, 0])
    for day in range(day_count):
        pending += successes[:, day]
        successes[:, day] = rng.binomial(pending, 1 / (1 + scenario.delay))
        pending -= successes[:, day]
    return successes


def run_betabayes(scenario, successes, planned_looks):
    """Return each test's winning arm and its day, or -1 for both."""
    trials, is_cumulative, decisions = scenario.trials, scenario.delay > 0, []
    if is_cumulative:
        successes, trials = successes.cumsum(1), trials.cumsum(0)
    for counts in successes:
        result = bb.monitor_experiment(
            successes=dict(enumerate(counts.T)),
            trials=dict(enumerate(trials.T)),
            cumulative=is_cumulative,
            planned_looks=planned_looks,
            split="any",
        )
        decisions.append((-1, -1) if result.winner is None else (result.winner, result.decided_at))
    return np.transpose(decisions)


def run_asymptotic(scenario, successes):
    """Apply the normal-mixture sequence of Waudby-Smith et al. (2024) to the difference in pooled rates."""
    trials = scenario.trials.cumsum(0)
    rates, alpha = successes.cumsum(1) / trials, ERROR_RATE / (trials.shape[1] - 1)
    variances = rates * (1 - rates) / trials
    information = (trials[:, 1:] + trials[:, :1]) * (np.log(1 - 2 * np.log(alpha)) - 2 * np.log(alpha))
    information /= TUNED_TRIALS
    factors = 2 * (1 + 1 / information) * np.log(np.sqrt(information + 1) / alpha)
    radii = np.sqrt(factors * (variances[..., 1:] + variances[..., :1]))
    differences = rates[..., 1:] - rates[..., :1]
    are_all_treatments_worse = np.logical_or.accumulate(differences < -radii, axis=1).all(2, keepdims=True)
    wins = np.concatenate([are_all_treatments_worse, differences > radii], axis=2)
    is_decided, days = wins.any((1, 2)), wins.any(2).argmax(1)
    return np.where(is_decided, [wins[np.arange(len(wins)), days].argmax(1), days], -1)


def measure_scenario(rng, scenario):
    """Return a cell per method, with its false winners, power and mean days."""
    day_count, arm_count = scenario.trials.shape
    null = simulate_successes(rng, scenario, 0.0, NULL_TEST_COUNT)
    effect = simulate_successes(rng, scenario, scenario.lift, EFFECT_TEST_COUNT)
    methods = [
        lambda successes: run_betabayes(scenario, successes, None),
        lambda successes: run_betabayes(scenario, successes, day_count),
        lambda successes: run_asymptotic(scenario, successes),
    ]
    cells = []
    for method in methods:
        false_winners, (winners, days) = method(null)[0] >= 0, method(effect)
        duration = np.where(days < 0, day_count, days + 1).mean()
        cells.append(f"{false_winners.mean():.1%}, {np.mean(winners == arm_count - 1):.0%}, {duration:.1f}")
    return cells


def run_suite(rng):
    print_table(
        f"False winners of {NULL_TEST_COUNT} A/A tests; power and mean days of {EFFECT_TEST_COUNT} A/B tests",
        ["scenario", "anytime", "planned looks", "asymptotic sequence"],
        [[name, *measure_scenario(rng, scenario)] for name, scenario in SCENARIOS.items()],
    )
