"""Non-inferiority, the number needed to treat, priors per arm, several metrics and Thompson draws."""

import numpy as np
import pytest
from scipy import integrate, stats

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation


@pytest.fixture(autouse=True)
def _avoid_compilation():
    with avoid_compilation():
        yield


def build_tally(**arms):
    successes, trials = zip(*arms.values(), strict=True)
    data = {"arm": list(arms), "orders": successes, "visits": trials}
    return bb.tally(data, arm="arm", successes="orders", trials="visits")


def test_noninferiority_probability_matches_quadrature():
    result = bb.compare(build_tally(old=(850, 1000), new=(870, 1000)), margin="3pt")
    expected = integrate.quad(
        lambda x: stats.beta.pdf(x, 851, 151) * stats.beta.sf(x - 0.03, 871, 131), 0.7, 1
    )
    assert result.prob_noninferior == pytest.approx({"new": expected[0]}, rel=1e-9)
    assert (result.is_noninferior, result.verdict) == ({"new": True}, "undecided")
    assert "new is non-inferior to old" in repr(result)
    assert "Metric: orders." in repr(result)


def test_noninferiority_follows_the_direction():
    counts = build_tally(old=(850, 1000), new=(870, 1000))
    assert not bb.compare(counts, margin="3pt", lower_is_better=True).is_noninferior["new"]


def test_reference_prior_alone_shows_neither_noninferiority_nor_harm():
    counts = build_tally(old=(31, 20_000), new=(0, 4))
    result = bb.compare(counts, margin="10%")
    assert result.prob_noninferior["new"] > 0.99
    assert not result.is_noninferior["new"]
    assert bb.compare(counts, lower_is_better=True).get_decisions()[0].harmed == []


def test_false_noninferiority_rate_at_the_margin_is_about_one_minus_level():
    rng, prior = np.random.default_rng(3), bb.Beta(1, 1)
    old, new = (prior.update(successes=rng.binomial(1000, rate, 3000), trials=1000) for rate in (0.85, 0.82))
    is_noninferior = bb.compare({"old": old, "new": new}, margin="3pt").is_noninferior["new"]
    assert is_noninferior.mean() == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(
    ("drug", "lower_is_better", "expected"),
    [
        (18, True, "treat 17 (from 8.1 to benefit, through infinity, to 246 to harm)"),
        (10, True, "treat 10 (6.3 to 24)"),
        (10, False, "harm 10 (6.3 to 24)"),
    ],
)
def test_nnt_is_the_reciprocal_of_the_benefit(drug, lower_is_better, expected):
    counts = build_tally(placebo=(30, 200), drug=(drug, 200))
    result = bb.compare(counts, lower_is_better=lower_is_better, effects="nnt")
    nnt, rng = result.number_needed_to_treat("drug"), np.random.default_rng(4)
    difference = rng.beta(1 + drug, 201 - drug, 400_000) - rng.beta(31, 171, 400_000)
    benefit = np.quantile(-difference if lower_is_better else difference, [0.5, 0.975, 0.025])
    assert 1 / np.array(nnt[:3]) == pytest.approx(benefit, abs=5e-4)
    assert nnt.includes_infinity == ("infinity" in expected)
    assert f"number needed to {expected}" in repr(result)


def test_nnt_of_identical_arms_is_infinite():
    result = bb.compare(build_tally(a=(5, 10), b=(5, 10)), effects="nnt")
    assert result.to_dict()["arms"][1]["nnt"]["estimate"] is None
    assert "number needed to treat infinity" in repr(result)


@pytest.mark.parametrize("history", [bb.Beta(45, 255), bb.Mixture([bb.Beta(45, 255), bb.Beta(1, 1)], [4, 1])])
def test_arm_prior_equals_updating_that_arm_separately(history):
    result = bb.compare(build_tally(new=(8, 120), old=(6, 40)), arm_priors={"old": history})
    expected = bb.compare({"new": bb.Beta(9, 113), "old": history.update(successes=6, trials=40)})
    assert result.prob_best == pytest.approx(dict(expected.prob_best), rel=1e-10)
    arm = result.to_dict()["arms"][0]
    assert (arm["alpha"], arm["beta"]) == (9, 113)
    assert arm["lift"] == pytest.approx(expected.lift("new").summary(0.95), rel=1e-8)


def test_reference_prior_does_not_determine_winner():
    result = bb.compare(build_tally(old=(0, 0), new=(0, 4)), arm_priors={"old": bb.Beta(31, 20_000)})
    assert (result.winner, result.undecided_reason) == (None, "observed_rate")


def test_arm_prior_for_unknown_arm_raises():
    with pytest.raises(ValueError, match="no arm named 'c'"):
        bb.compare(build_tally(a=(1, 2), b=(1, 2)), arm_priors={"c": "jeffreys"})


def compare_successes(old, new, **options):
    return bb.compare(build_tally(old=(old, 1000), new=(new, 1000)), **options)


@pytest.mark.parametrize(
    ("orders", "crashes", "margin", "expected_winner"),
    [
        ((100, 160), (10, 50), "1pt", None),
        ((100, 160), (10, 50), "5pt", "new"),
        ((100, 160), (50, 10), None, "new"),
        ((160, 100), (50, 10), None, "old"),
    ],
)
def test_guardrail_blocks_only_harm_beyond_its_margin(orders, crashes, margin, expected_winner):
    guardrail = compare_successes(*crashes, lower_is_better=True, margin=margin)
    result = bb.compare_metrics({"orders": compare_successes(*orders)}, guardrails={"crashes": guardrail})
    assert result.winner == result.to_dict()["tests"][0]["winner"] == expected_winner
    assert result.blocked_by == ([] if expected_winner else ["crashes"])


def test_outcomes_that_disagree_give_no_winner():
    result = bb.compare_metrics({"a": compare_successes(100, 160), "b": compare_successes(160, 100)})
    assert result.to_dict()["tests"][0]["undecided_reason"] == "outcomes"
    assert repr(result).endswith("no arm wins on every outcome. new wins on a. old wins on b.")
    assert not bb.check_requirements(result, win="new")


def test_metrics_with_different_controls_raise():
    with pytest.raises(ValueError, match="same tests, arms and control"):
        bb.compare_metrics({"a": compare_successes(1, 2), "b": compare_successes(1, 2, control="new")})


def test_arm_without_trials_fails_the_noninferiority_gate():
    result = bb.compare(build_tally(old=(850, 1000), new=(870, 1000), empty=(0, 0)), margin="3pt")
    assert not bb.check_requirements(result, noninferior=True)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("container", [lambda arms: arms, list])
@pytest.mark.parametrize("arm_count", [2, 3])
def test_next_arm_frequencies_match_traffic_shares(container, lower_is_better, arm_count):
    arms = container(bb.Beta([3, 5, 2][:arm_count], [6, 7, 2][:arm_count]))
    draws = bb.next_arm(arms, 20_000, lower_is_better=lower_is_better, rng=5)
    expected = bb.traffic_shares(arms, lower_is_better=lower_is_better)
    assert {name: np.mean(draws == name) for name in expected} == pytest.approx(expected, abs=0.012)
    assert bb.next_arm(arms, rng=5) in expected


def test_next_arm_draws_a_broadcast_arm_again_for_each_test():
    draws = bb.next_arm({"wide": bb.Beta(1, 1), "narrow": bb.Beta(np.full(5000, 1e6), 1e6)}, rng=6)
    assert np.mean(draws == "wide") == pytest.approx(0.5, abs=0.03)
