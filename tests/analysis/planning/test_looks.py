"""`plan_looks` against the rule that it predicts."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import betabayes as bb
from betabayes.analysis.planning.error_spending import apply_error_spending


def test_rare_event_power_matches_enumeration_of_rule():
    successes = np.array(list(product(product(range(3), range(8)), repeat=3)))
    probabilities = stats.binom.pmf(successes, 1000, [0.0001, 0.001]).prod((1, 2))
    decision = apply_error_spending(successes, np.full(successes.shape, 1000), planned_looks=3)
    result = bb.plan_looks(rates=(0.0001, 0.001), trials_per_arm=3000, looks=3)
    assert result.power == pytest.approx(probabilities[decision.winner == 1].sum(), abs=0.003)


@pytest.mark.parametrize(
    "arguments",
    [
        {"rates": (0.1, 0.13), "trials_per_arm": 1500, "looks": 5},
        {"rates": (0.002, 0.0005), "trials_per_arm": 6000, "looks": 12, "split": (80, 20)},
        {"rates": (0.3, 0.2), "trials_per_arm": 400, "looks": 4, "arms": 3, "lower_is_better": True},
        {"rates": (0.5, 0.5), "trials_per_arm": 60, "looks": 6, "level": 0.8},
        {"rates": (0.0, 1.0), "trials_per_arm": 6, "looks": 6},
    ],
)
def test_plan_matches_simulation_of_rule(arguments):
    result, look_count = bb.plan_looks(**arguments), arguments["looks"]
    trials = np.full((4000, look_count, len(result.rates)), np.array(result.arm_trials) // look_count)
    decision = apply_error_spending(
        np.random.default_rng(5).binomial(trials, result.rates),
        trials,
        planned_looks=look_count,
        level=result.level,
        lower_is_better=arguments.get("lower_is_better", False),
    )
    simulated = np.array([(decision.outcomes[..., 1] == outcome).mean(0) for outcome in (-1, 1)])
    standard_errors = np.sqrt(result.wins_by_look * (1 - result.wins_by_look) / 4000)
    assert np.all(abs(simulated - result.wins_by_look) < 3.5 * standard_errors + 1e-3)


def test_large_counts_match_normal_theory():
    difference = 2.8 * np.sqrt(2 * 0.3 * 0.7 / 1e9)
    result = bb.plan_looks(rates=(0.3, 0.3 + difference), trials_per_arm=10**9, looks=1)
    assert result.power == pytest.approx(stats.norm.sf(stats.norm.isf(0.025) - 2.8), abs=1e-4)
    assert result.threshold == pytest.approx(0.975, abs=1e-5)


def test_solved_size_and_effect_attain_power():
    by_size = bb.plan_looks(rates=(0.2, 0.3), looks=3, power=0.7, daily_trials=100)
    smaller = bb.plan_looks(rates=(0.2, 0.3), looks=3, trials_per_arm=by_size.trials_per_arm - 1)
    assert smaller.power < 0.7 <= by_size.power
    assert by_size.days == -(-2 * by_size.trials_per_arm // 100)
    by_effect = bb.plan_looks(baseline=0.2, looks=3, power=0.7, trials_per_arm=by_size.trials_per_arm)
    assert by_effect.rates == pytest.approx((0.2, 0.3), abs=0.002)


def test_rates_of_zero_have_no_thresholds():
    result = bb.plan_looks(rates=(0, 0), trials_per_arm=3, looks=5)
    assert (result.threshold, result.stopped_by_look[-1], result.power) == (None, 0, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rates": (0.1, 0.1), "looks": 3}, "must differ"),
        ({"rates": (0.1, 0.2), "looks": 0}, "from 1 to 1,000"),
        ({"rates": (0.1, 0.2, 0.3), "looks": 3}, "two rates"),
        ({"rates": (0.2, 0.1), "looks": 3, "arms": 3}, "lower is better"),
        ({"baseline": 0.9, "trials_per_arm": 4, "looks": 2}, "no better rate"),
    ],
)
def test_plan_looks_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.plan_looks(**arguments)
