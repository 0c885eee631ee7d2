"""The odds ratio, and the quantiles of contrasts of mixtures."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation

CASES = json.loads((Path(__file__).parents[1] / "reference" / "odds_ratio.json").read_text())


@pytest.fixture(autouse=True)
def _avoid_compilation():
    with avoid_compilation():
        yield


@pytest.mark.parametrize("case", CASES)
def test_odds_ratio_matches_reference(case):
    inputs, expected = case["input"], case["expected"]
    arms = [
        bb.Beta(*inputs[f"prior_{arm}"]).update(successes=inputs[arm][0], trials=inputs[arm][1])
        for arm in "ab"
    ]
    odds_ratio = bb.compare(arms).odds_ratio("B")
    assert odds_ratio.ppf([0.025, 0.5, 0.975]) == pytest.approx(expected["quantiles"], rel=1e-9)
    assert odds_ratio.prob(below=1) == pytest.approx(expected["probability_below_one"], rel=1e-9)


@pytest.mark.parametrize("x", [1e-30, 1e-4, 0.3, 7.0, 1e9])
def test_odds_ratio_of_uniform_rates_matches_closed_form(x):
    expected = x * (x - 1 - np.log(x)) / (x - 1) ** 2
    assert bb.OddsRatio(bb.Beta(1, 1), bb.Beta(1, 1)).cdf(x) == pytest.approx(expected, rel=1e-10, abs=0)


def test_odds_ratio_matches_quadrature_on_random_shapes():
    for a, b, c, d in np.exp(np.random.default_rng(1).uniform(np.log(0.3), np.log(1e5), (12, 4))):
        low = bb.OddsRatio(bb.Beta(a, b), bb.Beta(c, d)).ppf(0.025)
        if 1 / a + 1 / b > 1 / c + 1 / d:  # Integrate over the narrower arm.
            a, b, c, d = d, c, b, a

        def compute_integrand(u, a=a, b=b, c=c, d=d, low=low):
            log_density = a * special.log_expit(u) + b * special.log_expit(-u) - special.betaln(a, b)
            return np.exp(log_density) * stats.betaprime.cdf(low * np.exp(u), c, d)

        points = np.log(a / b) + np.sqrt(1 / a + 1 / b) * np.array([-60, -8, -2, 0, 2, 8, 60])
        actual = integrate.quad(compute_integrand, points[0], points[-1], points=points[1:-1], limit=200)[0]
        assert actual == pytest.approx(0.025, rel=1e-7)


def test_odds_ratio_support_and_mean():
    odds_ratio = bb.OddsRatio(bb.Beta(3, 4), bb.Beta(6, 3))
    assert odds_ratio.cdf([-1, 0, np.inf]).tolist() == [0, 0, 1]
    assert odds_ratio.ppf([0, 1]).tolist() == [0, np.inf]
    assert odds_ratio.mean() == pytest.approx(stats.betaprime.mean(4, 3) * stats.betaprime.mean(6, 3))
    assert bb.OddsRatio(bb.Beta(1, 4), bb.Beta(6, 3)).mean() == np.inf


@pytest.mark.parametrize("shape_range", [(0.02, 2), (0.5, 3000), (5, 500), (1e4, 1e6)])
@pytest.mark.parametrize("method", ["difference", "lift", "odds_ratio"])
def test_mixture_quantile_inverts_the_pairwise_cdf(shape_range, method):
    rng = np.random.default_rng(2)
    shapes = np.exp(rng.uniform(*np.log(shape_range), (2, 2, 2)))
    arms = [bb.Mixture(bb.Beta(*arm), rng.dirichlet([3, 3])) for arm in shapes]
    contrast = getattr(bb.compare(arms), method)("B")
    assert contrast.sf(contrast.isf(0.1)) == pytest.approx(0.1, rel=1e-8)
