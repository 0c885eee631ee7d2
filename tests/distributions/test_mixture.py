import math
import pickle
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from backends import draw_log_uniform
from cases import approx_relative
from scipy import integrate, special, stats

from betabayes import Beta, Mixture

SHAPES, WEIGHTS = np.array([[20, 3], [80, 2]]), np.array([0.7, 0.3])
MIXTURE, SCIPY_COMPONENTS = Mixture([Beta(20, 80), Beta(3, 2)], weights=WEIGHTS), stats.beta(*SHAPES)


def integrate_expectation(function):
    return integrate.quad(
        lambda x: function(x) * (SCIPY_COMPONENTS.pdf(x) @ WEIGHTS), 0, 1, epsabs=0, epsrel=1e-11
    )[0]


def test_update_matches_closed_form_weights():
    prior = Mixture([Beta(50, 50), Beta(1, 1)], weights=[0.8, 0.2])
    odds = 4 * special.beta(70, 52) / special.beta(50, 50) / special.beta(21, 3)
    posterior = prior.update(successes=20, trials=22)
    assert posterior.components == Beta([70, 21], [52, 3])
    assert posterior.weights == approx_relative([odds / (1 + odds), 1 / (1 + odds)], 1e-12)


def test_update_recovers_underflowed_weight():
    prior = Mixture([Beta(1e6, 1e6), Beta(1, 1)])
    intermediate = prior.update(successes=50_000, failures=0)
    assert intermediate.weights[0] == 0
    expected_posterior = prior.update(successes=50_000, failures=50_000)
    assert intermediate.update(successes=0, failures=50_000).weights == approx_relative(
        expected_posterior.weights, 1e-9
    )


def test_distribution_functions_are_weighted_sums():
    x = np.array([0, 1e-9, 0.2, 0.7, 1 - 1e-9, 1])
    for name in ("pdf", "cdf", "sf"):
        expected = getattr(SCIPY_COMPONENTS, name)(x[:, None]) @ WEIGHTS
        assert getattr(MIXTURE, name)(x) == approx_relative(expected, 1e-12)
        assert np.exp(getattr(MIXTURE, f"log{name}")(x)) == approx_relative(expected, 1e-12)
    assert MIXTURE.logsf(1e-9) == approx_relative(-MIXTURE.cdf(1e-9), 1e-12)
    assert MIXTURE.logcdf(1e-200) == approx_relative(math.log(1.2) - 600 * math.log(10), 1e-14)
    assert MIXTURE.prob(above=0.2, below=0.7) == approx_relative(MIXTURE.cdf(0.7) - MIXTURE.cdf(0.2), 1e-13)


def test_statistics_match_quadrature():
    mean = integrate_expectation(lambda x: x)
    second_moment, third_moment, fourth_moment = (
        integrate_expectation(lambda x, k=k: (x - mean) ** k) for k in (2, 3, 4)
    )
    assert (MIXTURE.mean(), MIXTURE.var(), MIXTURE.std()) == approx_relative(
        (mean, second_moment, second_moment**0.5), 1e-10
    )
    assert (MIXTURE.skewness(), MIXTURE.kurtosis()) == approx_relative(
        (third_moment / second_moment**1.5, fourth_moment / second_moment**2 - 3), 1e-9
    )
    assert MIXTURE.weight == approx_relative(mean * (1 - mean) / second_moment - 1, 1e-10)
    assert MIXTURE.entropy() == approx_relative(-integrate_expectation(MIXTURE.logpdf), 1e-10)
    assert MIXTURE.kl(Beta(2, 5)) == approx_relative(
        -MIXTURE.entropy() - integrate_expectation(stats.beta(2, 5).logpdf), 1e-10
    )
    expected_mode = mpmath.findroot(
        lambda x: mpmath.diff(
            lambda t: 0.7 * t**19 * (1 - t) ** 79 / mpmath.beta(20, 80) + 3.6 * t * t * (1 - t), x
        ),
        (0.19, 0.2),
    )
    assert MIXTURE.mode() == approx_relative(float(expected_mode), 1e-10)


@pytest.mark.parametrize("beta", [Beta(3, 7), Beta(0.01, 3e5), Beta(1e9, 3e9), Beta(0.5, 0.8), Beta(1, 1)])
def test_identical_components_reduce_to_beta(beta):
    duplicated = Mixture([beta, beta, Beta(9, 9)], weights=[1, 3, 0])
    for name in ("mean", "var", "median", "mode", "entropy", "interval", "skewness"):
        assert getattr(duplicated, name)() == pytest.approx(
            getattr(beta, name)(), rel=1e-9, abs=1e-14, nan_ok=True
        )
    assert duplicated.weight == approx_relative(beta.weight, 1e-9)
    assert duplicated.hdr() == beta.hdr()
    assert duplicated.kl(Beta(2, 0.3)) == approx_relative(beta.kl(Beta(2, 0.3)), 1e-10)
    assert beta.kl(MIXTURE) == approx_relative(duplicated.kl(MIXTURE), 1e-10)


def test_quantiles_invert_tails():
    rng = np.random.default_rng(1)
    mixtures = Mixture(Beta(*draw_log_uniform(rng, 0.5, 1e6, (2, 2000, 3))), weights=rng.random((2000, 3)))
    p = np.where(rng.random(2000) < 0.5, draw_log_uniform(rng, 1e-30, 1, 2000), rng.random(2000))
    for x, tail, sign in ((mixtures.ppf(p), mixtures.cdf, 1), (mixtures.isf(p), mixtures.sf, -1)):
        assert np.all(tail(x * (1 - sign * 1e-14)) <= p * (1 + 1e-12))
        assert np.all(tail(x * (1 + sign * 1e-14)) >= p * (1 - 1e-12))
    assert MIXTURE.ppf(math.log(1.2) - 600 * math.log(10), log_p=True) == approx_relative(1e-200, 1e-12)
    np.testing.assert_array_equal(MIXTURE.ppf([0, 1, math.nan]), [0, 1, math.nan])


def test_hdr_has_requested_mass_and_equal_endpoint_densities():
    region = MIXTURE.hdr(0.9)
    endpoints = np.ravel(region)
    assert len(region) == 2
    assert SCIPY_COMPONENTS.pdf(endpoints[:, None]) @ WEIGHTS == approx_relative(
        [MIXTURE.pdf(endpoints[0])] * 4, 1e-10
    )
    assert (SCIPY_COMPONENTS.cdf(endpoints[:, None]) @ WEIGHTS) @ [-1, 1, -1, 1] == approx_relative(
        0.9, 1e-10
    )
    assert [MIXTURE.hdi(0.5)] == MIXTURE.hdr(0.5)
    assert Beta(500, 500).robust(0.2).hdi(0.95) == approx_relative((0.125, 0.875), 1e-10)
    with pytest.raises(ValueError, match="2 disjoint intervals"):
        MIXTURE.hdi(0.9)


def test_rvs_follows_cdf():
    assert stats.kstest(MIXTURE.rvs(20_000, rng=1), MIXTURE.cdf).pvalue > 0.01
    assert MIXTURE.rvs(rng=2) == MIXTURE.rvs(rng=2)


@pytest.mark.parametrize(
    ("parameter", "scipy_family"), [("trials", stats.betabinom), ("successes", stats.betanbinom)]
)
def test_predictive_is_weighted_sum_of_components(parameter, scipy_family):
    prediction, k = MIXTURE.predictive(**{parameter: 12}), np.arange(-1, 14)
    components = scipy_family(12, *SHAPES)
    cdf = np.cumsum(components.pmf(np.arange(2000)[:, None]) @ WEIGHTS)
    assert prediction.pmf(k) == approx_relative(components.pmf(k[:, None]) @ WEIGHTS, 1e-11)
    assert prediction.cdf(k[1:]) == approx_relative(cdf[:14], 1e-11)
    assert prediction.interval(0.9) == tuple(np.searchsorted(cdf, [0.05, 0.95]))
    assert prediction.mean() == approx_relative(components.mean() @ WEIGHTS, 1e-12)
    assert prediction.var() + prediction.mean() ** 2 == approx_relative(
        (components.var() + components.mean() ** 2) @ WEIGHTS, 1e-12
    )
    assert np.mean(prediction.rvs(20_000, rng=1) <= 5) == pytest.approx(cdf[5], abs=0.012)


def test_robust_prior_shifts_weight_only_under_conflict():
    prior = Beta(30, 970).robust(0.1)
    assert prior.components == Beta([30, 1], [970, 1])
    assert prior.weights == approx_relative([0.9, 0.1], 1e-15)
    assert prior.update(successes=3, trials=100).mean() == approx_relative(0.03, 0.01)
    assert prior.update(successes=30, trials=100).mean() == approx_relative(31 / 102, 1e-6)
    assert MIXTURE.robust(0.5, vague=Beta(0.5, 0.5)).weights == approx_relative([0.35, 0.15, 0.5], 1e-15)


def test_array_methods_match_scalar_methods():
    mixtures = MIXTURE.update(successes=[[1], [30]], trials=[40, 50, 60])
    element = MIXTURE.update(successes=30, trials=60)
    assert (mixtures.shape, mixtures.components.shape, mixtures.weights.shape) == (
        (2, 3),
        (2, 3, 2),
        (2, 3, 2),
    )
    assert mixtures.rvs(4, rng=1).shape == (4, 2, 3)
    for name in ("mean", "median", "mode", "entropy"):
        assert getattr(mixtures, name)()[1, 2] == approx_relative(getattr(element, name)(), 1e-12)
    assert mixtures.predictive(trials=9).ppf(0.5)[1, 2] == element.predictive(trials=9).ppf(0.5)
    assert mixtures[..., 2][1].weights == approx_relative(element.weights, 1e-13)
    assert pickle.loads(pickle.dumps(mixtures)) == mixtures
    assert repr(MIXTURE) == "Mixture([Beta(20, 80), Beta(3, 2)], weights=[0.7, 0.3])"


def test_scalar_calls_import_neither_numba_nor_scipy():
    code = """if True:
        import sys, betabayes as bb
        prior = bb.Beta.from_mode_bound(0.024, below=0.06).robust().update(successes=2, trials=5)
        prior.interval(), prior.weight, prior.rvs(), prior.predictive(trials=10**9).interval()
        bb.Beta.from_interval(0.1, 0.3, method="max-entropy")
        bb.bayes_factor(prior, 0.5, successes=1, trials=3)
        print({"numba", "scipy"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mixture([]), "one Beta or more"),
        (lambda: Mixture([Beta(1, 1), 0.5]), "one Beta or more"),
        (lambda: Mixture([Beta(1, 1)], weights=[0.5, 0.5]), "one value for each of the 1"),
        (lambda: Mixture(Beta([1, 2], 1), weights=[-1, 2]), "0 or more, not -1"),
        (lambda: Mixture(Beta([1, 2], 1), weights=[0, 0]), "not all be 0"),
        (lambda: Beta(1, 1).robust(10), "doubt must be between 0 and 1"),
        (lambda: MIXTURE.prob(), "give above, below or both"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
