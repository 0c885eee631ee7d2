"""`TabulatedRate`, checked on tables of Beta densities against closed forms and the comparison kernels."""

import numpy as np
import pytest
from scipy import stats

import betabayes as bb
from betabayes.core.density_table import tabulate_density
from betabayes.core.logit import compute_log_beta_kernel, split_logit

SHAPES = [(1, 1), (0.3, 40), (50, 1), (37, 25), (2e8, 9e8)]


def tabulate_beta(alpha, beta):
    table = tabulate_density(
        lambda t: compute_log_beta_kernel(alpha, beta, *split_logit(t)), np.array([-3.0, 3.0])
    )
    return bb.TabulatedRate(table, "Rate")


@pytest.mark.parametrize("shapes", SHAPES)
def test_distribution_functions_match_the_beta(shapes):
    actual, expected = tabulate_beta(*shapes), stats.beta(*shapes)
    probabilities = np.array([1e-9, 0.01, 0.5, 0.9])
    x = expected.ppf(probabilities)
    assert actual.cdf(x) == pytest.approx(probabilities, rel=1e-6)
    assert actual.sf(expected.isf(1e-6)) == pytest.approx(1e-6, rel=1e-6)
    assert actual.ppf(probabilities) == pytest.approx(x, rel=1e-6, abs=0)
    assert actual.pdf(x) == pytest.approx(expected.pdf(x), rel=1e-6)
    assert actual.pdf([0, 1]) == pytest.approx(expected.pdf([0, 1]), rel=1e-4)
    assert actual.stats("mv") == pytest.approx(expected.stats("mv"), rel=1e-8, abs=0)
    assert actual.prob(above=x[1], below=x[3]) == pytest.approx(0.89)


def test_arguments_outside_the_support():
    rate = tabulate_beta(3, 5)
    assert rate.cdf([-1, 0, 1, 2]).tolist() == [0, 0, 1, 1]
    assert rate.ppf([0, 1]).tolist() == [0, 1]
    assert rate.pdf([-1, 2]).tolist() == [0, 0]
    assert np.isnan([rate.cdf(np.nan), rate.pdf(np.nan)]).all()
    assert rate.hdi() == pytest.approx(bb.Beta(3, 5).hdi())
    assert rate.rvs(2000, rng=0).mean() == pytest.approx(3 / 8, abs=0.01)
    with pytest.raises(ValueError, match="refit"):
        rate.update(successes=1, trials=2)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(
    "shapes",
    [[(37, 25), (46, 16)], [(0.5, 30), (3, 2e3), (1, 1)], [(3e5, 7e5), (4, 9)], [(300, 700), (420, 580)]],
)
def test_comparison_matches_the_beta_kernels(shapes, lower_is_better):
    arms = [bb.Beta(*pair) for pair in shapes]
    expected = bb.compare(arms, lower_is_better=lower_is_better)
    actual = bb.compare([tabulate_beta(*shapes[0]), *arms[1:]], lower_is_better=lower_is_better)
    assert dict(actual.prob_best) == pytest.approx(dict(expected.prob_best), rel=1e-6, abs=0)
    assert dict(actual.expected_loss) == pytest.approx(dict(expected.expected_loss), rel=1e-6, abs=0)
    for method in ("difference", "lift", "odds_ratio") if lower_is_better else ():
        contrast, reference = (getattr(result, method)("B") for result in (actual, expected))
        assert contrast.summary(0.95) == pytest.approx(reference.summary(0.95), rel=1e-6)
        assert contrast.mean() == pytest.approx(reference.mean(), rel=1e-6)
        assert contrast.ppf([0, 1]).tolist() == reference.ppf([0, 1]).tolist()


def test_comparison_accepts_a_mixture_and_rejects_an_array():
    mixture = bb.Mixture([bb.Beta(200, 800), bb.Beta(90, 10), bb.Beta(1, 1)], [0.6, 0.4, 0])
    expected = bb.compare([bb.Beta(3, 5), mixture]).prob_best["B"]
    assert bb.compare([tabulate_beta(3, 5), mixture]).prob_best["B"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="array-valued"):
        bb.compare([tabulate_beta(3, 5), bb.Beta([1, 2], 3)])
