"""The paired contrasts, against reference values, closed forms and Dirichlet draws."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import betabayes as bb
from betabayes.analysis.paired.contrast import DirichletMean, PairedContrast

CASES = json.loads((Path(__file__).parents[2] / "reference" / "paired_comparison.json").read_text("utf-8"))
CONTROL_CELLS, ARM_CELLS = np.array([1.0, 1, 0, 0]), np.array([1.0, 0, 1, 0])
TABLES = [
    (0, 0, 0, 0),
    (1, 0, 0, 0),
    (0, 0, 7, 0),
    (0, 0, 0, 10**6),
    (10**6, 0, 0, 0),
    (3, 1, 6, 10**9),
    (0, 10**5, 0, 0),
    (40, 5, 18, 37),
    (10**9, 10**8, 10**8 + 30_000, 10**9),
]


def compare_table(counts):
    return bb.compare_paired({"A": np.repeat(CONTROL_CELLS, counts), "B": np.repeat(ARM_CELLS, counts)})


def build_table_contrast(counts, relative):
    shapes = np.add(counts, 0.5)
    return PairedContrast(DirichletMean(CONTROL_CELLS, shapes), DirichletMean(ARM_CELLS, shapes), relative)


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["input"]["counts"]))
def test_reference_cases(case):
    result, levels = compare_table(case["input"]["counts"]), [0.025, 0.5, 0.975]
    actual = {
        "probability_b_better": result.prob_better["B"],
        "mean_difference": result.difference("B").mean(),
        "difference_quantiles": result.difference("B").ppf(levels).tolist(),
        "lift_quantiles": result.lift("B").ppf(levels).tolist(),
        "loss_choosing_b": result.expected_loss["B"],
    }
    for name, expected in case["expected"].items():
        assert actual[name] == pytest.approx(expected, abs=case["tolerance"]["absolute"]), name


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("counts", [*TABLES, (5, 400, 2, 9)], ids=str)
def test_sign_probabilities_equal_beta_tails(counts, relative):
    contrast, share = build_table_contrast(counts, relative), stats.beta(counts[1] + 0.5, counts[2] + 0.5)
    assert contrast.sf(0) == pytest.approx(share.cdf(0.5), rel=1e-10, abs=0)
    assert contrast.cdf(0) == pytest.approx(share.sf(0.5), rel=1e-10, abs=0)


@pytest.mark.parametrize("counts", TABLES[:-1], ids=str)
def test_difference_cdf_equals_integral_over_discordant_share(counts):
    both, only_a, only_b, neither = np.add(counts, 0.5)
    total, share = stats.beta(only_a + only_b, both + neither), stats.beta(only_b, only_a)
    contrast = build_table_contrast(counts, False)
    for x in contrast.ppf([0.01, 0.3, 0.9]):
        # The difference is S (2T - 1). With q = P(S > s), S < |x| decides the event.
        limit = total.sf(abs(x))
        edges = limit * np.array([0, 1e-6, 0.003, 0.02, 0.2, 0.5, 0.9, 1])
        q = integrate.tanhsinh(lambda q, x=x: share.cdf(0.5 + 0.5 * x / total.isf(q)), edges[:-1], edges[1:])
        assert contrast.cdf(x) == pytest.approx(q.integral.sum() + (x > 0) * (1 - limit), abs=1e-7)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("counts", TABLES, ids=str)
def test_quantiles_invert_tails(counts, relative):
    contrast, levels = build_table_contrast(counts, relative), np.array([1e-4, 0.025, 0.4, 0.975])
    assert contrast.cdf(contrast.ppf(levels)) == pytest.approx(levels, rel=1e-5)
    assert contrast.sf(contrast.isf(levels)) == pytest.approx(levels, rel=1e-5)


@pytest.mark.parametrize("relative", [False, True])
def test_support_limits_and_nan(relative):
    contrast = build_table_contrast((4, 1, 2, 3), relative)
    assert contrast.ppf([0, 1]).tolist() == [-1, np.inf if relative else 1]
    assert contrast.cdf([-np.inf, -2, -1, np.inf]) == pytest.approx([0, 0, 0, 1], abs=1e-30)
    assert contrast.sf([-np.inf, -1, np.inf]) == pytest.approx([1, 1, 0], abs=1e-30)
    assert np.isnan([contrast.cdf(np.nan), contrast.ppf(np.nan)]).all()


@pytest.mark.parametrize("counts", [(1, 0, 0, 0), (0, 1, 4, 2), (40, 5, 18, 37), (3, 1, 6, 10**9)], ids=str)
def test_mean_lift_equals_closed_form(counts):
    both, only_a, only_b, _ = np.add(counts, 0.5)
    expected = both / (both + only_a) + only_b / (both + only_a - 1) - 1
    assert build_table_contrast(counts, True).mean() == pytest.approx(expected, rel=1e-12)


def test_mean_lift_is_infinite_if_control_never_succeeds():
    assert build_table_contrast((0, 0, 3, 5), True).mean() == np.inf


def test_repeated_samples_match_dirichlet_draws():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 12, (2, 30))
    successes = rng.binomial(trials, rng.beta(1, 1, 30))
    result = bb.compare_paired(
        successes={"A": successes[0], "B": successes[1]}, trials={"A": trials[0], "B": trials[1]}
    )
    weights = rng.dirichlet([1.0] * 30 + [0.5] * 4, 100_000)
    control, arm = np.hstack([successes / trials, [CONTROL_CELLS, ARM_CELLS]]) @ weights.T
    for contrast, draws in ((result.difference("B"), arm - control), (result.lift("B"), arm / control - 1)):
        levels = [0.025, 0.5, 0.975]
        assert contrast.cdf(np.quantile(draws, levels)) == pytest.approx(levels, abs=0.005)
        assert contrast.mean() == pytest.approx(draws.mean(), abs=0.002)
    columns = result.to_columns()
    assert columns["low"] == pytest.approx(np.quantile([control, arm], 0.025, axis=1), abs=0.003)
    assert columns["sd"] == pytest.approx([control.std(), arm.std()], rel=0.01)
    assert result.expected_loss["A"] == pytest.approx(np.maximum(arm - control, 0).mean(), abs=5e-4)
