import numpy as np
import pytest
from scipy import stats

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.plotting.curve_sampling import (
    compute_y_limit,
    find_mass_window,
    find_update_window,
    sample_cdf,
    sample_density,
)


@pytest.fixture(autouse=True)
def _avoid_compilation():
    with avoid_compilation():
        yield


def sample_in_mass_window(distribution):
    return sample_density(distribution, find_mass_window([distribution]))


@pytest.mark.parametrize("shapes", [(300, 39700), (22, 4), (1, 41), (3e8, 7e8), (2, 1e12), (1e9, 3)])
def test_mass_window_is_tight_around_density(shapes):
    window, reference = find_mass_window([bb.Beta(*shapes)]), stats.beta(*shapes)
    curve = sample_in_mass_window(bb.Beta(*shapes))
    assert reference.cdf(window.high) - reference.cdf(window.low) > 0.998
    assert window.width < 10 * reference.std()
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(1, abs=0.003)


def test_u_shaped_density_peak_excludes_poles():
    assert find_mass_window([bb.Beta(0.5, 0.5)]) == (0, 1)
    curve = sample_in_mass_window(bb.Beta(0.5, 0.5))
    assert curve.y.min() == pytest.approx(2 / np.pi, rel=1e-4)
    assert 2 < curve.peak < 4


def test_sample_density_is_finite_for_extreme_shapes():
    exponents = np.random.default_rng(8).uniform(-1, 1, (30, 2)) ** 3 * 300
    for alpha, beta in [*10**exponents, (1e-300, 1e-300), (1e300, 1e300), (1e40, 2e40), (0.01, 5), (5, 0.01)]:
        curve = sample_in_mass_window(bb.Beta(alpha, beta))
        assert np.isfinite(curve.y).all(), (alpha, beta)
        assert 0 <= curve.x[0] < curve.x[-1] <= 1
        assert 0 < curve.peak < np.inf, (alpha, beta)


def test_sample_density_resolves_narrow_mixture_component():
    curve = sample_in_mass_window(bb.Mixture([bb.Beta(1, 1), bb.Beta(3e6, 7e6)]))
    assert curve.peak == pytest.approx(0.5 + 0.5 * stats.beta(3e6, 7e6).pdf(0.3), rel=1e-3)


def test_difference_of_uniforms_has_triangular_density():
    curve = sample_in_mass_window(bb.compare([bb.Beta(1, 1)] * 2).difference("B"))
    assert curve.y == pytest.approx(np.maximum(1 - np.abs(curve.x), 0), abs=0.008)


@pytest.mark.parametrize("trials", [0, 1, 20, 10**9])
def test_pmf_bars_sum_to_one(trials):
    prediction = bb.Beta(3, 5).predictive(trials=trials)
    curve = sample_in_mass_window(prediction)
    assert len(curve.x) <= 302
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(1, abs=0.0011)
    assert sample_cdf(prediction, find_mass_window([prediction])).y[-1] > 0.999


def test_y_limit_ignores_narrow_spike():
    distributions = [bb.Beta(2, 2), bb.Beta(1e8, 1e8)]
    window = find_mass_window(distributions)
    assert (
        compute_y_limit([sample_density(distribution, window) for distribution in distributions], window) < 5
    )


def test_update_window_excludes_much_wider_prior():
    assert find_update_window(bb.Beta(1, 1), bb.Beta(301, 39701)).width < 0.004
    assert find_update_window(bb.Beta(2, 2), bb.Beta(22, 4)) == (0, 1)
