import numpy as np
import pytest
from cases import approx_relative
from monitoring_cases import convert_tables, parametrize_monitoring_cases
from scipy import integrate, special, stats

import betabayes as bb
from betabayes.analysis.strata.heterogeneity import compute_heterogeneity_p_value
from betabayes.analysis.strata.likelihood import ConditionalLikelihood, compute_scores

# Admitted and applicants, men then women (Bickel, Hammel and O'Connell, 1975).
BERKELEY = [
    (512, 825, 89, 108),
    (353, 560, 17, 25),
    (120, 325, 202, 593),
    (138, 417, 131, 375),
    (53, 191, 94, 393),
    (22, 373, 24, 341),
]


def sum_log_ratio_and_score(cells, theta):
    """Evaluate one table by summing over its support."""
    a, b, c, d = cells
    support = np.arange(max(0, a - d), a + min(b, c) + 1)
    shift = support - a
    log_pmf = special.log_softmax(
        -sum(special.gammaln(x + 1) for x in (support, b - shift, c - shift, d + shift))
    )
    weights = log_pmf + theta * shift
    return -special.logsumexp(weights), -special.softmax(weights) @ shift


@pytest.mark.parametrize(
    "cells",
    [
        (0, 10, 3, 7),
        (1, 0, 0, 1),
        (40, 960, 55, 900),
        (5, 10**6, 0, 10),
        (0, 3000, 3000, 0),
        (3, 10**6, 10**6, 2),
    ],
)
@pytest.mark.parametrize("theta", [-130.0, -11.0, -2.0, -0.3, 0.0, 1e-5, 1.7, 9.0])
def test_likelihood_matches_direct_summation(cells, theta):
    log_ratio, score = sum_log_ratio_and_score(cells, theta)
    table = np.array(cells, float)[:, None]
    assert compute_scores(table, theta)[0] == pytest.approx(score, rel=1e-10, abs=1e-6)
    actual = ConditionalLikelihood(table, "total").compute_log_ratios(theta)
    assert actual == pytest.approx(log_ratio, rel=1e-10, abs=1e-8)


@parametrize_monitoring_cases("stratified_odds_ratio")
def test_reference_posterior(inputs, expected):
    result = bb.compare_strata(**convert_tables(inputs["tables"]), effect_sd=inputs["effect_sd"])
    assert result.prob_better["B"] == approx_relative(expected["prob_better"], 1e-9)
    assert result.odds_ratio("B").ppf([0.025, 0.5, 0.975]) == approx_relative(expected["quantiles"], 1e-9)


@pytest.mark.parametrize("effect_sd", [0.3, 2.5, 10.0])
def test_separated_table_matches_adaptive_quadrature(effect_sd):
    def integrate_density(low, power=0):
        def compute_density(theta):
            exponent = sum_log_ratio_and_score((9, 41, 0, 50), theta)[0] + power * theta
            return np.exp(exponent - 0.5 * (theta / effect_sd) ** 2)

        return integrate.quad(compute_density, low, 250, points=[1, 3, 8, 30, 100], epsrel=1e-11, limit=200)[
            0
        ]

    effect = bb.compare_strata(**convert_tables([(0, 50, 9, 50)]), effect_sd=effect_sd).odds_ratio("B")
    assert effect.sf(1.0) == approx_relative(integrate_density(0) / integrate_density(-20), 1e-8)
    assert effect.mean() == approx_relative(integrate_density(-20, 1) / integrate_density(-20), 1e-7)


def test_difference_and_lift_apply_odds_ratio_to_control_rates():
    result, table = bb.compare_strata(**convert_tables(BERKELEY)), np.array(BERKELEY)
    rates, weights = table[:, 0] / table[:, 1], table[:, 1] + table[:, 3]
    treated = special.expit(special.logit(rates) + np.log(result.odds_ratio("B").ppf(0.9)))
    difference = np.average(treated - rates, weights=weights)
    assert result.difference("B").ppf(0.9) == approx_relative(difference, 1e-10)
    assert result.lift("B").cdf(difference / np.average(rates, weights=weights)) == approx_relative(0.9, 1e-9)
    assert result.difference("B").prob(above=0) == approx_relative(result.prob_better["B"], 1e-12)
    assert result.difference("B").cdf([-2, -np.inf, 2]).tolist() == [0, 0, 1]
    assert result.odds_ratio("B").ppf([0, 1]).tolist() == [0, np.inf]
    assert result.lift("B").prob(above=result.lift("B").interval(0.8)[0]) == approx_relative(0.9, 1e-9)


def test_disagreeing_strata_are_flagged():
    result = bb.compare_strata(**convert_tables(BERKELEY))
    assert result.heterogeneity_p_value["B"] == pytest.approx(0.00207, rel=0.1)  # Breslow-Day, as published
    assert result.is_heterogeneous["B"]
    assert "the strata disagree" in result.notes[0]
    assert not bb.compare_strata(**convert_tables(BERKELEY[1:])).is_heterogeneous["B"]


@pytest.mark.parametrize(("size", "rate", "stratum_count"), [(200, 0.3, 6), (20, 0.05, 40), (2, 0.5, 50)])
def test_false_heterogeneity_rate(size, rate, stratum_count):
    rates = special.expit(special.logit(rate) + np.array([[0.5], [0.0]]))
    draws = np.random.default_rng(1).binomial(size, rates, (400, 2, stratum_count)).astype(float)
    p_values = [compute_heterogeneity_p_value(np.array([b, size - b, a, size - a]), 0.5) for b, a in draws]
    assert np.sum(np.less(p_values, 0.05)) <= stats.binom.ppf(0.999, 400, 0.05)


def test_interval_coverage_with_varying_split_and_base_rate():
    rng, trials = np.random.default_rng(2), np.array([[90, 50, 10], [10, 50, 90]])
    rates = special.expit(np.array([-2.0, -1.0, 0.5]) + np.array([[0.0], [0.4]]))
    quantiles = [
        bb.compare_strata(successes=dict(enumerate(draw)), trials=dict(enumerate(trials)))
        .odds_ratio(1)
        .cdf(np.exp(0.4))
        for draw in rng.binomial(trials, rates, (150, 2, 3))
    ]
    assert stats.kstest(quantiles, "uniform").pvalue > 0.01


@pytest.mark.parametrize("table", [(0, 0, 0, 0), (0, 50, 0, 50), (50, 50, 50, 50), (5, 50, 0, 0)])
def test_uninformative_tables_return_prior(table):
    result = bb.compare_strata(**convert_tables([table]), margin="3pt")
    assert result.odds_ratio("B").ppf(0.975) == approx_relative(np.exp(2.5 * stats.norm.ppf(0.975)), 1e-9)
    assert result.verdict == "undecided"
    assert not result.get_decisions()[0].noninferior
    assert "nan" not in str(result)


def test_huge_counts_match_normal_limit():
    result = bb.compare_strata(**convert_tables([(5e13, 1e14, 5e13 + 1e7, 1e14)]))
    assert result.prob_better["B"] == approx_relative(stats.norm.cdf(1e7 / np.sqrt(5e13)), 1e-6)


def test_decisions_with_margin_direction_and_several_arms():
    counts = convert_tables([(850, 1000, 870, 1000), (500, 1000, 505, 1000)])
    assert bb.compare_strata(**counts, margin="3pt").get_decisions()[0].noninferior == ["B"]
    assert bb.compare_strata(**counts, margin="8pt").verdict == "equivalent"
    arms = {
        "successes": {"A": [100, 50], "B": [160, 90], "C": [162, 90]},
        "trials": dict.fromkeys("ABC", 1000),
    }
    assert bb.compare_strata(**arms).winner is None  # B and C both beat A, but neither is shown to be best.
    result = bb.compare_strata(**arms, lower_is_better=True)
    assert (result.winner, result.get_decisions()[0].harmed) == ("A", ["B", "C"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"successes": [1, 2], "trials": [3, 4]}, "map arm names"),
        ({"successes": {"A": [1], "B": [1]}, "trials": {"A": [3], "C": [3]}}, "but trials has"),
        ({"successes": {"A": [1], "B": [1, 2]}, "trials": {"A": 3, "B": 3}}, "equal length"),
        (convert_tables([(1, 2, 5, 4)]), "arm 'B': successes cannot exceed"),
        (convert_tables([(1, 2, 1, 4)]) | {"effect_sd": 0}, "effect_sd"),
        (convert_tables([(1, 2, 1, 4)]) | {"control": "Z"}, "no arm named 'Z'"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.compare_strata(**arguments)


@pytest.mark.parametrize(("trials", "is_noninferior"), [(1, False), (200, False), (400, True)])
def test_prior_alone_does_not_show_noninferiority(trials, is_noninferior):
    """An arm at the margin has no event in 299 trials with probability 0.99 ** 299 = 5%."""
    result = bb.compare_strata(
        successes={"A": [0], "B": [0]},
        trials={"A": [10**6], "B": [trials]},
        margin="1pt",
        lower_is_better=True,
    )
    assert bb.check_requirements(result, noninferior=True).is_met == is_noninferior
    assert (result.verdict == "equivalent") == is_noninferior


@pytest.mark.parametrize(("successes", "winner"), [(5, None), (40, "B")])
def test_winner_of_heterogeneous_strata_must_lead_when_weighted_by_trials(successes, winner):
    counts = {
        "successes": {"A": [1000, 10000], "B": [1300, successes]},
        "trials": {"A": [2000, 100000], "B": [2000, 100]},
    }
    result = bb.compare_strata(**counts)
    assert result.prob_better["B"] > 0.9999
    assert "disagree" in result.notes[0]
    assert result.winner == winner
    margin_result = bb.compare_strata(**counts, margin="1pt")
    assert bb.check_requirements(margin_result, noninferior=True).is_met == bool(winner)
