import numpy as np
import pytest
from cases import approx_relative
from scipy import stats
from win_enumeration import enumerate_wins_by_look

import betabayes as bb


def test_power_matches_reference(public_answers):
    result = bb.plan(rates=(0.182, 0.19), threshold=0.975, power=0.8)
    powers = public_answers["sample_size"]["power_by_n"]
    assert result.power_at(list(map(int, powers))) == approx_relative(list(powers.values()), 1e-9)
    assert 37_132 < result.trials_per_arm < 37_200


@pytest.mark.parametrize("rates", [(0.1, 0.5), (0.6, 0.3), (0.01, 0.2)])
def test_plan_finds_smallest_size_for_small_counts(rates):
    result = bb.plan(rates=rates, power=0.8, daily_trials=10)
    size, prior = result.trials_per_arm, bb.Beta(1, 1)
    assert result.power == approx_relative(
        enumerate_wins_by_look(sorted(rates), [(size, size)], 0.95, prior)[1, 0], 1e-11
    )
    assert result.power_at(range(size)).max() < 0.8 <= result.power
    assert result.days == -(-2 * size // 10)


def test_plan_approaches_normal_formula_for_large_counts():
    expected = (stats.norm.ppf(0.95) + stats.norm.ppf(0.9)) ** 2 * (0.02 * 0.98 + 0.0201 * 0.9799) / 1e-8
    assert bb.plan(rates=(0.02, 0.0201), power=0.9).trials_per_arm == approx_relative(expected, 1e-3)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_detectable_effect_attains_target_power(lower_is_better):
    result = bb.plan(
        baseline=0.04, trials_per_arm=2000, power=0.7, lower_is_better=lower_is_better, prior=bb.Beta(1, 9)
    )
    assert (result.rates[1] < 0.04) == lower_is_better
    assert result.power == approx_relative(0.7, 1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rates": (0.1, 0.1)}, "must differ"),
        ({"rates": (18, 19)}, "from 0 to 1"),
        ({"rates": (0.1, 0.2), "threshold": 95}, "use 0.95"),
        ({"rates": (0.5, 0.500001)}, "the limit"),
        ({"rates": (0.1, 0.2, 0.2)}, "2 have the highest rate"),
        ({"rates": (0.1, 0.2), "split": (1, 0)}, "positive share"),
        ({"baseline": 0.5}, "trials_per_arm"),
        ({"baseline": 0.9, "trials_per_arm": 3}, "no better rate"),
    ],
)
def test_plan_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.plan(**arguments)


@pytest.mark.parametrize("prior", [bb.Beta(1, 1), bb.Beta(2, 9), bb.Beta(30, 270).robust(0.2)])
def test_unequal_split_matches_enumeration(prior):
    result = bb.plan(rates=(0.1, 0.4), split=(75, 25), prior=prior)
    assert result.arm_trials[0] == pytest.approx(3 * result.arm_trials[1], abs=2)
    expected = enumerate_wins_by_look((0.1, 0.4), [result.arm_trials], 0.95, prior)[1, 0]
    assert result.power == approx_relative(expected, 1e-10)
    assert result.power_at(result.trials_per_arm - 1) < 0.8 <= result.power
    effect = bb.plan(
        baseline=0.1, split=(3, 1), trials_per_arm=result.trials_per_arm, power=expected, prior=prior
    )
    assert effect.rates[1] == approx_relative(0.4, 1e-8)


@pytest.mark.parametrize(
    ("rates", "prior", "lower_is_better"),
    [
        ((0.2, 0.7, 0.35), bb.Beta(1, 1), False),
        ((0.6, 0.1, 0.6), bb.Beta(3, 6).robust(0.3), True),
    ],
)
def test_three_arm_power_matches_enumeration(rates, prior, lower_is_better):
    result = bb.plan(
        rates=rates, split=(2, 1, 1), trials_per_arm=16, prior=prior, lower_is_better=lower_is_better
    )
    counts = np.meshgrid(*(np.arange(size + 1) for size in result.arm_trials), indexing="ij")
    arms = [prior.update(successes=x, trials=size) for x, size in zip(counts, result.arm_trials, strict=True)]
    wins = bb.compare(arms, lower_is_better=lower_is_better).prob_best["B"] > 0.95
    probabilities = np.prod(list(map(stats.binom.pmf, counts, result.arm_trials, rates, strict=True)), 0)
    assert result.power == pytest.approx(probabilities[wins].sum(), abs=0.003)


def test_more_arms_need_more_trials():
    two_arms, four_arms = (bb.plan(rates=(0.1, 0.25), arms=arms) for arms in (2, 4))
    assert four_arms.rates == (0.1, 0.25, 0.1, 0.1)
    assert four_arms.power >= 0.8
    assert 1.4 < four_arms.trials_per_arm / two_arms.trials_per_arm < 1.9
    effect = bb.plan(baseline=0.1, arms=4, trials_per_arm=four_arms.trials_per_arm)
    assert effect.rates[1] == pytest.approx(0.25, abs=0.002)
