"""pass@k and pass^k, against reference values and exact fractions."""

from math import comb

import numpy as np
import pytest
from dependent_cases import expand_counts, get_cases
from scipy import stats

import betabayes as bb


@pytest.mark.parametrize(("name", "require_all"), [("pass_at_k", False), ("pass_all_k", True)])
def test_reference_cases(name, require_all):
    [unbiased], [fitted], [clustered] = map(
        get_cases, ("pass_k_unbiased", "pass_k_beta_binomial", "clustered_rate")
    )
    counts = expand_counts(unbiased)
    actual = [bb.estimate_pass_at_k(**counts, k=k, require_all=require_all) for k in unbiased["input"]["k"]]
    assert actual == pytest.approx(unbiased["expected"][name], abs=1e-12)
    records = bb.summarize_pass_at_k(**counts, k=fitted["input"]["k"]).to_dict()["pass_rates"]
    assert [record["maximum_likelihood"][name] for record in records] == pytest.approx(
        fitted["expected"][name], rel=1e-9
    )
    assert [record["extrapolated"] for record in records] == [False, False, True, True]
    assert records[2][name] == pytest.approx(clustered["expected"][name], abs=1e-9)


@pytest.mark.parametrize("k", [1, 2, 100, 999])
def test_estimates_match_exact_fractions(k):
    items = [(0, 999), (1, 1000), (999, 999), (1500, 2000), (3, 10**6), (10**6 - 3, 10**6)]
    for s, n in items:
        for require_all, expected in ((True, comb(s, k)), (False, comb(n, k) - comb(n - s, k))):
            actual = bb.estimate_pass_at_k(successes=[s], trials=[n], k=k, require_all=require_all)
            assert type(actual) is float
            assert actual == pytest.approx(expected / comb(n, k), rel=1e-9, abs=0)


def test_one_sample_per_item_gives_the_clopper_pearson_interval():
    curve = bb.summarize_pass_at_k(successes=[1] * 7 + [0] * 13, trials=1, k=1).pass_at_k
    assert (curve.low[0], curve.high[0]) == pytest.approx(tuple(stats.binomtest(7, 20).proportion_ci()))
    assert (curve.posterior.alpha[0], curve.posterior.beta[0]) == pytest.approx((8, 14))


@pytest.mark.parametrize("successes", [0, 4])
def test_degenerate_items_give_intervals_around_the_estimate(successes):
    result = bb.summarize_pass_at_k(successes=[successes] * 20, trials=4, k=[1, 4, 5, 10**9])
    for curve in (result.pass_at_k, result.pass_all_k):
        assert np.all(
            (curve.low <= curve.estimate) & (curve.estimate <= curve.high) & (curve.low < curve.high)
        )
        assert np.all(curve.estimate <= 1)
    assert result.to_dict()["pass_rates"][0]["maximum_likelihood"] is None


def test_requirement_applies_to_the_selected_quantity():
    counts = {"successes": [2] * 60, "trials": 4, "k": 3, "require_above": 0.5}
    assert bb.summarize_pass_at_k(**counts).meets_requirement.all()
    assert not bb.summarize_pass_at_k(**counts, require_all=True).meets_requirement.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 5}, "at most the smallest"),
        ({"trials": [4, 0], "successes": [1, 0]}, "at most the smallest"),
        ({"k": 0}, "k must"),
        ({"k": 1.5}, "k must"),
        ({"successes": [0.5, 1]}, "integers"),
        ({"successes": [], "trials": []}, "non-empty"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.estimate_pass_at_k(**({"successes": [1, 2], "trials": 4, "k": 2} | arguments))
