"""SciPy's `support`, `stats`, `moment` and `expect`, against SciPy, closed forms and mpmath."""

import cmath
import itertools
import math

import mpmath
import numpy as np
import pytest
from cases import approx_relative

from betabayes import Beta

EXTREME_SHAPES = (1e-300, 1e-12, 0.01, 0.5, 3, 1e4, 1e15, 1e40, 1e300)


def compute_exact_moment(a, b, order):
    with mpmath.workdps(700):
        return float(mpmath.rf(a, order) / mpmath.rf(mpmath.mpf(a) + b, order))


@pytest.mark.parametrize("moments", ["mv", "m", "k", "km", "mvsk"])
@pytest.mark.parametrize("distribution", [Beta(2, 3), Beta([[0.5], [4]], [1, 2, 3])], ids=["scalar", "array"])
def test_stats_and_support_match_scipy(distribution, moments):
    reference = distribution.to_scipy()
    np.testing.assert_allclose(distribution.stats(moments), reference.stats(moments), rtol=1e-13, strict=True)
    np.testing.assert_array_equal(distribution.support(), reference.support(), strict=True)


@pytest.mark.parametrize("order", [0, 1, 2, 5, 32, 33, 1000])
def test_moment_matches_mpmath(order):
    for a, b in itertools.product(EXTREME_SHAPES, repeat=2):
        assert Beta(a, b).moment(order) == pytest.approx(
            compute_exact_moment(a, b, order), rel=1e-12, abs=1e-305
        )


def test_moment_broadcasts_orders():
    orders = np.array([[0], [3], [10**12]])
    assert Beta([1, 2], 1).moment(orders) == approx_relative([1, 2] / (orders + np.array([1, 2])), 1e-13)
    assert type(Beta(2, 3).moment(2)) is float


@pytest.mark.parametrize("a", EXTREME_SHAPES)
def test_expect_matches_moments_for_extreme_shapes(a):
    for b in EXTREME_SHAPES:
        expected = compute_exact_moment(a, b, 2)
        assert Beta(a, b).expect(lambda x: x * x) == pytest.approx(expected, rel=1e-11, abs=1e-305)


@pytest.mark.parametrize(
    ("a", "b"), [(1e-100, 2), (1e-3, 1e-3), (0.5, 0.5), (3, 0.01), (3, 1e12), (1e9, 2e9)]
)
def test_expect_matches_digamma_for_logarithms(a, b):
    with mpmath.workdps(150):
        expected = [float(mpmath.digamma(shape) - mpmath.digamma(mpmath.mpf(a) + b)) for shape in (a, b)]
    actual = [Beta(a, b).expect(math.log), Beta(a, b).expect(lambda x: math.log1p(-x))]
    assert actual == approx_relative(expected, 1e-9)


@pytest.mark.parametrize(
    ("a", "b", "low", "high"),
    [
        (2, 3, 0.2, 0.7),
        (1e-8, 1e-8, 1e-9, 0.9),
        (20, 980, 0.9, 1),
        (500, 3, 0, 0.01),
        (2, 2, 0.5, 0.5 + 1e-12),
    ],
)
def test_expect_with_bounds_matches_mpmath(a, b, low, high):
    with mpmath.workdps(1200 if low == 0.9 else 60):  # the far upper tail is a difference of values near 1
        mass, integral = (
            mpmath.betainc(shape, b, low, high) / mpmath.beta(a, b) for shape in (a, a + mpmath.mpf(1))
        )
    assert Beta(a, b).expect(lb=low, ub=high) == approx_relative(float(integral), 1e-11)
    assert Beta(a, b).expect(lb=low, ub=high, conditional=True) == approx_relative(
        float(integral / mass), 1e-11
    )


def test_expect_broadcasts_and_handles_degenerate_bounds():
    actual = Beta([[1], [2]], 1).expect(lambda x: 1, ub=[-1, 0.5, math.inf, math.nan])
    np.testing.assert_allclose(actual, [[0, 0.5, 1, math.nan], [0, 0.25, 1, math.nan]], rtol=1e-13)
    assert Beta(1, 1).expect(lb=1, ub=0) == approx_relative(-0.5, 1e-13)
    assert math.isnan(Beta(1, 1).expect(lb=0.5, ub=0.5, conditional=True))
    assert (Beta(2, 3).expect(), type(Beta(2, 3).expect(math.sqrt))) == (0.4, float)


def test_expect_handles_singular_discontinuous_and_complex_functions():
    assert Beta(1.5, 2).expect(lambda x: 1 / x) == approx_relative(5, 1e-11)
    assert Beta(2, 3).expect(lambda x: x - 0.4) == pytest.approx(0, abs=1e-14)
    assert Beta(2, 1).expect(lambda x: x > 0.3) == approx_relative(0.91, 1e-10)
    assert Beta(1, 1).expect(lambda x: 0.3 < x < 0.3001, points=[0.3, 0.3001]) == approx_relative(1e-4, 1e-10)
    assert Beta(1, 1).expect(lambda x: cmath.exp(1j * x), complex_func=True) == approx_relative(
        (cmath.exp(1j) - 1) / 1j, 1e-12
    )


@pytest.mark.parametrize("function", [lambda x: 1 / x, lambda x: 1 / (1 - x)])
def test_expect_warns_when_integral_diverges(function):
    with pytest.warns(RuntimeWarning, match="may diverge"):
        Beta(1, 1).expect(function)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta(1, 1).stats("mean"), "moments must be .* not 'mean'"),
        (lambda: Beta(1, 1).moment(1.5), "order must be .* not 1.5"),
        (lambda: Beta(1, 1).moment(-1), "order must be .* not -1"),
        (lambda: Beta(1, 1).expect(0.5), "func must be a function"),
        (lambda: Beta(1, 1).expect(weight="cos"), "not weight"),
        (lambda: Beta([1, 2], 1).expect(lb=[0, 0, 0]), "must broadcast"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
