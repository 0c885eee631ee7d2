import copy
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import oracle
import pytest
from backends import draw_log_uniform, evaluate_on_backend
from cases import approx_relative, parametrize_cases
from flint import ctx

from betabayes import Beta, log_beta

INF, NAN = math.inf, math.nan


def test_constructor_copies_parameters_as_read_only():
    alpha = np.array([2.0, 3.0])
    beta = Beta(alpha, 2)
    alpha[0] = 99
    assert beta.alpha.tolist() == [2, 3]
    with pytest.raises(ValueError, match="read-only"):
        beta.alpha[0] = 5
    with pytest.raises(AttributeError):
        beta.alpha = 5


def test_parameters_broadcast_and_support_indexing():
    grid = Beta([[1], [2]], [3, 4, 5])
    assert (grid.shape, len(grid), grid.cdf([[[0.1]], [[0.2]]]).shape) == ((2, 3), 2, (2, 2, 3))
    assert (grid[1, 2], grid[0], list(grid[:, 0])) == (
        Beta(2, 5),
        Beta(1, [3, 4, 5]),
        [Beta(1, 3), Beta(2, 3)],
    )
    assert grid[grid.mean() > 0.3] == Beta(2, [3, 4])
    assert Beta(np.broadcast_to(1, (2, 3)), 3).mean().tolist() == [[0.25] * 3] * 2
    with pytest.raises(TypeError, match="one distribution"):
        Beta(1, 1)[0]


@pytest.mark.parametrize(
    "beta", [Beta(2, 0.5), Beta([[1], [2]], [3, 4]), Beta(np.broadcast_to(1, 9), 2)], ids=str
)
def test_copies_are_equal_and_read_only(beta):
    for other in (pickle.loads(pickle.dumps(beta)), copy.deepcopy(beta), eval(repr(beta))):
        assert (other, hash(other)) == (beta, hash(beta))
        assert not beta.shape or not other.alpha.flags.writeable


def test_repr_abbreviates_long_arrays():
    assert repr(Beta(22, 0.5)) == "Beta(22, 0.5)"
    assert repr(Beta(np.arange(1, 100), 2)) == "Beta([1, 2, 3, ..., 97, 98, 99], [2, 2, 2, ..., 2, 2, 2])"


@pytest.mark.parametrize("scalar", [2, 2.0, np.int8(2), np.float32(2), np.array(2), Fraction(2)], ids=repr)
def test_scalar_types_return_float(scalar):
    assert type(Beta(scalar, scalar).cdf(scalar)) is float
    assert Beta(scalar, scalar) == Beta(2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta(0, 1), "alpha must be positive.* not 0"),
        (lambda: Beta(1, [2, -3]), r"beta must be positive.* not -3 \(at index 1\)"),
        (lambda: Beta(np.r_[np.ones(300_000), NAN], 1), "not nan .*300000"),
        (lambda: Beta(np.ma.array([1, 2], mask=[0, 1]), 1), "not nan"),
        (lambda: Beta(INF, 1), "not inf"),
        (lambda: Beta("2", 1), "alpha must be a real number.* '2'"),
        (lambda: Beta(None, 1), "None"),
        (lambda: Beta(1, 1).cdf(1j), "x must be a real number"),
        (lambda: Beta([1, 2], [1, 2, 3]), r"alpha has shape \(2,\) and beta has shape \(3,\)"),
        (lambda: Beta(1, 1).update(successes=10, trials=8), "10 of 8"),
        (lambda: Beta(9, 9).update(successes=-1, failures=8), "successes .* not -1"),
        (lambda: Beta(1, 1).update(successes=np.uint8([9]), trials=np.uint8([8])), "9 of 8"),
        (lambda: Beta(1, 1).update(successes=1), "either trials or failures"),
        (lambda: Beta(1, 1).update(successes=1, trials=2, failures=1), "not both"),
        (lambda: Beta(1, 1).observe([0, 1, 2]), "0 or 1, not 2"),
        (lambda: Beta(1, 1).observe([0, NAN]), "not nan"),
        (lambda: Beta.from_counts(successes=0, trials=5), "not 0 and 5"),
        (lambda: Beta.from_counts(successes=5, failures=0), "not 5 and 0"),
        (lambda: Beta(1, 1).interval(95), "for 95% use 0.95"),
        (lambda: Beta(1, 1).interval(side="left"), "'left'"),
        (lambda: Beta(1, 1).ppf([0.5, NAN, 1.5]), "from 0 to 1, not 1.5"),
        (lambda: Beta(1, 1).isf(0.5, log_p=True), "log probability"),
        (lambda: Beta(1, 1).prob(), "give above, below or both"),
        (lambda: Beta(1, 1).prob(above=0.6, below=0.4), "above 0.6 and below 0.4"),
        (lambda: Beta(0.5, 0.5).hdi(), "U-shaped.*hdr"),
        (lambda: Beta(1, 1).rvs(-1), "size .* -1"),
        (lambda: Beta(1, 1).rvs(rng="x"), "rng .* 'x'"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_update_adds_counts_to_parameters():
    prior = Beta(2, 2)
    assert prior.update(successes=20, trials=22) == prior.update(successes=20, failures=2) == Beta(22, 4)
    assert prior.update(successes=0, trials=0) == prior.observe([]) == prior
    assert prior.observe([1, 1, 0]) == prior.observe(x > 0 for x in (1, 2, 0)) == Beta(4, 3)
    assert prior.observe([[1, 1], [0, 1]]) == Beta([4, 3], [2, 3])
    assert Beta.from_counts(successes=14, trials=41) == Beta(14, 27)


@pytest.mark.parametrize(
    ("method", "shapes", "values"),
    [
        ("pdf", (1, 4), [0, 4, 0, 0, NAN]),
        ("pdf", (0.5, 1), [0, INF, 0.5, 0, NAN]),
        ("logpdf", (2, 0.5), [-INF, -INF, INF, -INF, NAN]),
        ("cdf", (0.5, 3), [0, 0, 1, 1, NAN]),
        ("sf", (0.5, 3), [1, 1, 0, 0, NAN]),
        ("logcdf", (7, 3), [-INF, -INF, 0, 0, NAN]),
        ("logsf", (7, 3), [0, 0, -INF, -INF, NAN]),
    ],
)
def test_distribution_functions_handle_endpoints_and_nan(backend, method, shapes, values):
    np.testing.assert_array_equal(
        evaluate_on_backend(backend, method, *shapes, [-INF, 0, 1, 1.5, NAN]), values
    )


def test_quantiles_handle_endpoints_and_nan(backend):
    np.testing.assert_array_equal(evaluate_on_backend(backend, "ppf", 2, 3, [0, 1, NAN]), [0, 1, NAN])
    np.testing.assert_array_equal(
        evaluate_on_backend(backend, "isf", 2, 3, [-INF, 0, NAN], log_p=True), [1, 0, NAN]
    )


def test_flat_and_symmetric_cases_are_exact(backend):
    assert [evaluate_on_backend(backend, method, 1, 1, 0.3) for method in ("pdf", "cdf", "ppf")] == [
        1,
        0.3,
        0.3,
    ]
    assert [evaluate_on_backend(backend, method, 7.3, 7.3, 0.5) for method in ("cdf", "ppf")] == [0.5, 0.5]
    assert evaluate_on_backend(backend, "entropy", 1, 1) == evaluate_on_backend(backend, log_beta, 1, 1) == 0


def compute_exact_statistics(a, b, c, d):
    a, b, c, d = map(mpmath.mpf, (a, b, c, d))
    n, psi = a + b, mpmath.digamma

    def compute_log_beta(p, q):
        return mpmath.loggamma(p) + mpmath.loggamma(q) - mpmath.loggamma(p + q)

    def compute_kl(c, d):
        return (
            compute_log_beta(c, d)
            - compute_log_beta(a, b)
            + (a - c) * (psi(a) - psi(n))
            + (b - d) * (psi(b) - psi(n))
        )

    variance = a * b / (n * n * (n + 1))
    skewness = 2 * (b - a) * mpmath.sqrt(n + 1) / ((n + 2) * mpmath.sqrt(a * b))
    kurtosis = 6 * ((a - b) ** 2 * (n + 1) - a * b * (n + 2)) / (a * b * (n + 2) * (n + 3))
    return (
        a / n,
        variance,
        mpmath.sqrt(variance),
        skewness,
        kurtosis,
        -compute_kl(1, 1),
        compute_kl(c, d),
        compute_log_beta(a, b),
    )


@pytest.mark.parametrize("span", [(0.01, 100), (1e-12, 1e15), (1e-140, 1e15)])
def test_statistics_match_mpmath(backend, span):
    a, b, c, d = draw_log_uniform(np.random.default_rng(4), *span, (4, 40))
    with mpmath.workdps(350):
        expected = np.array([compute_exact_statistics(*row) for row in zip(a, b, c, d, strict=True)], float).T
    actual = [
        evaluate_on_backend(backend, name, a, b)
        for name in ("mean", "var", "std", "skewness", "kurtosis", "entropy")
    ]
    actual += [
        evaluate_on_backend(backend, lambda a, b, c, d: Beta(a, b).kl(Beta(c, d)), a, b, c, d),
        evaluate_on_backend(backend, log_beta, a, b),
    ]
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


@parametrize_cases("entropy")
def test_entropy_matches_reference_cases(backend, inputs, expected):
    assert evaluate_on_backend(backend, "entropy", inputs["a"], inputs["b"]) == approx_relative(
        expected["value"], 1e-12
    )


@parametrize_cases("kl")
def test_kl_matches_reference_cases(backend, inputs, expected):
    actual = evaluate_on_backend(
        backend, lambda a, b, c, d: Beta(a, b).kl(Beta(c, d)), *inputs["p"], *inputs["q"]
    )
    assert actual == approx_relative(expected["value"], 1e-11)


def test_mode_and_describe_shape_cover_all_shape_classes():
    beta = Beta([1, 0.5, 1, 2, 0.5, 1, 3, 3], [1, 0.2, 2, 1, 1, 0.5, 1, 2])
    np.testing.assert_array_equal(beta.mode(), [NAN, NAN, 0, 1, 0, 1, 1, 2 / 3])
    assert beta.describe_shape().tolist() == ["flat", "U", "straight", "straight", "J", "J", "J", "bell"]
    assert Beta(1, 41).describe_shape() == "J"


@pytest.mark.parametrize(
    ("a", "b", "low", "high"),
    [
        (22, 4, 0.4, 0.6),
        (2, 2, 0.5, 0.5 + 1e-13),
        (300, 39700, 0.012, 0.013),
        (1e14, 3e14, 0.25, 0.25 + 1e-9),
        (1e-10, 1e-10, 1e-200, 0.9),
        (0.5, 3, 0, 1e-9),
        (5, 5, 0.3, 0.3),
    ],
)
def test_prob_retains_precision_on_narrow_intervals(backend, a, b, low, high):
    endpoint_cdfs = [oracle.evaluate_distribution(a, b, x).cdf for x in (low, high)]
    with ctx.workprec(300):
        expected = float(endpoint_cdfs[1].mid() - endpoint_cdfs[0].mid())
    actual = evaluate_on_backend(
        backend, lambda a, b, low, high: Beta(a, b).prob(above=low, below=high), a, b, low, high
    )
    assert actual == approx_relative(expected, 1e-13)


def test_one_sided_interval_matches_closed_form():
    assert Beta(1, 29).interval(0.95, side="upper") == approx_relative((0, 1 - 0.05 ** (1 / 29)), 1e-14)
    assert Beta(29, 1).interval(0.95, side="lower") == approx_relative((0.05 ** (1 / 29), 1), 1e-14)


@parametrize_cases("hdi")
def test_hdr_matches_reference_cases(inputs, expected):
    np.testing.assert_allclose(
        Beta(inputs["a"], inputs["b"]).hdr(inputs["mass"]), expected["intervals"], rtol=1e-11
    )


def test_hdi_has_requested_mass_and_equal_endpoint_densities(backend):
    rng = np.random.default_rng(6)
    (a, b), level = 1 + draw_log_uniform(rng, 0.05, 1e7, (2, 200)), rng.uniform(0.01, 0.999, 200)
    a, b = np.minimum(a, b), np.maximum(a, b)
    low, high = evaluate_on_backend(backend, "hdi", a, b, level)
    np.testing.assert_allclose(Beta(a, b).prob(above=low, below=high), level, rtol=1e-10)
    resolved = high < 1 - 1e-6
    np.testing.assert_allclose(Beta(a, b).pdf(low)[resolved], Beta(a, b).pdf(high)[resolved], rtol=1e-8)


def test_hdi_and_hdr_handle_densities_without_interior_mode():
    np.testing.assert_allclose(
        Beta([1, 1, 2], [1, 2, 1]).hdi(0.75), [[0.125, 0, 0.5], [0.875, 0.5, 1]], 1e-15
    )
    edge = math.sin(math.pi / 8) ** 2
    np.testing.assert_allclose(Beta([0.5], 0.5).hdr(0.5), [[(0, edge), (1 - edge, 1)]], 1e-14)


def test_to_scipy_preserves_parameters():
    assert Beta(6, 2).to_scipy().sf(0.5) == pytest.approx(15 / 16)
