"""Each backend against 20-digit reference values from the oracle."""

import csv
import shutil
from pathlib import Path

import generate
import generate_coefficients
import numpy as np
import oracle
import pytest
import score
from backends import draw_log_uniform, evaluate_on_backend
from cases import approx_relative
from flint import arb

from betabayes import Beta

REFERENCE_DIRECTORY = Path(score.__file__).parent


def collect_failures(backend, reference_checks):
    failures = []
    for method, rows, argument, expected, tolerance in reference_checks:
        actual = evaluate_on_backend(backend, method, rows["a"], rows["b"], argument)
        indices = score.find_failures(actual, expected, tolerance)
        failures += [(method, rows["a"][i], rows["b"][i], argument[i], actual[i]) for i in indices]
    return failures


@pytest.fixture(scope="module")
def reference_checks():
    with np.errstate(all="ignore"):
        return list(score.generate_checks(REFERENCE_DIRECTORY))


def test_reference_values_are_within_accuracy_limits(backend, reference_checks):
    assert sum(expected.size for *_, expected, _ in reference_checks) == 11_385
    assert collect_failures(backend, reference_checks) == []


@pytest.mark.full
@pytest.mark.parametrize("seed", [101, 102, 103])
def test_generated_tables_are_within_accuracy_limits(seed, tmp_path):
    shutil.copy(REFERENCE_DIRECTORY / "reported_inputs.csv", tmp_path)
    generate.write_tables(tmp_path, seed)
    assert [score.count_failures(Beta, tmp_path, as_scalars)[0] for as_scalars in (False, True)] == [0, 0]


def test_cdf_and_sf_match_boost_table(backend, public_data):
    with (public_data / "boost_ibeta.csv").open() as file:
        a, b, x, cdf, sf = np.array(list(csv.reader(file))[1:], dtype=float).T
    for method, expected in (("cdf", cdf), ("sf", sf)):
        np.testing.assert_allclose(
            evaluate_on_backend(backend, method, a, b, x), expected, rtol=5e-12, atol=1e-320
        )


@pytest.mark.parametrize(
    ("a", "b", "x"),
    [
        (0.1, 1e-250, 2e-278),
        (1e-300, 1.0, 1e-300),
        (3.0, 1e15, 4e-23),
        (0.999, 2.0, 5e-324),
        (1e-9, 1e-9, 1e-9),
    ],
)
def test_logpdf_is_accurate_when_large_terms_cancel(backend, a, b, x):
    expected = float(oracle.evaluate_distribution(a, b, x).logpdf)
    assert evaluate_on_backend(backend, "logpdf", a, b, x) == pytest.approx(
        expected, abs=16 * score.EPS * max(1, abs(expected))
    )


@pytest.mark.parametrize("a", [1e-200, 1e-9, 0.3, 1 - 1e-16])
@pytest.mark.parametrize("b", [1e-200, 0.01, 1.0, 2.5, 31.0, 1e12])
def test_power_series_matches_oracle_where_it_is_longest(backend, a, b):
    x = 0.999 * (a + 1) / (a + b + 2)
    expected = oracle.evaluate_distribution(a, b, x)
    for method in ("cdf", "sf"):
        assert evaluate_on_backend(backend, method, a, b, x) == approx_relative(
            float(getattr(expected, method)), 32 * score.EPS
        )


@pytest.mark.parametrize("log_p", [-1e-200, -1e-9, -0.5, -3.0, -800.0, -1e5])
@pytest.mark.parametrize("shapes", [(300.0, 39700.0), (2000.0, 0.3), (1e9, 3e9)])
def test_quantiles_of_log_probability_match_oracle(backend, shapes, log_p):
    is_lower_tail = log_p < -1
    tail = (arb(log_p).exp() if is_lower_tail else -arb(log_p).expm1()).mid()
    for method, is_upper_tail in (("ppf", not is_lower_tail), ("isf", is_lower_tail)):
        expected = float(oracle.find_quantile(*shapes, tail, is_upper_tail))
        assert evaluate_on_backend(backend, method, *shapes, log_p, log_p=True) == approx_relative(
            expected, 1e-12
        )


@pytest.mark.parametrize("shape_range", [(1e-3, 1e3), (1e-300, 1e16), (1e15, 1e40), (1e-300, 1e300)])
def test_cdf_sf_and_ppf_are_consistent_for_extreme_shapes(shape_range):
    rng, size = np.random.default_rng(5), 50_000
    beta = Beta(draw_log_uniform(rng, *shape_range, size), draw_log_uniform(rng, *shape_range, size))
    x = np.choose(
        rng.integers(3, size=size),
        [draw_log_uniform(rng, 5e-324, 1, size), rng.random(size), beta.rvs(rng=1)],
    )
    cdf, sf = beta.cdf(x), beta.sf(x)
    assert np.all((cdf >= 0) & (cdf <= 1) & (abs(cdf + sf - 1) < 1e-14) & (beta.logcdf(x) <= 0))
    assert not np.isnan(beta.logpdf(x)).any()

    log_p = -np.where(
        rng.random(size) < 0.5, rng.exponential(size=size), draw_log_uniform(rng, 1e-300, 1e300, size)
    )
    root, tolerance = beta.ppf(log_p, log_p=True), 1e-14 * (1 + abs(np.log(-log_p))) * -log_p
    width = np.where(root < 0.5, 2e-12 * root + 1e-310, 1e-15)
    assert np.all(beta.logcdf(root - width) <= log_p + tolerance)
    assert np.all(beta.logcdf(root + width) >= log_p - tolerance)


def test_coefficients_match_generator_output():
    assert generate_coefficients.render_module() == generate_coefficients.OUTPUT_PATH.read_text()
