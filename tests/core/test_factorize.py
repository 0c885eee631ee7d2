import numpy as np
import pytest

from betabayes.core.factorize import factorize_values


@pytest.mark.parametrize("row_count", [0, 1, 70_000])
@pytest.mark.parametrize(
    "population",
    [
        np.arange(300),
        np.arange(9) ** 3 + 5,
        np.array([-128, 0, 127], np.int8),
        np.array([2**64 - 1, 2**64 - 3], np.uint64),
        np.array([-(2**63), 2**63 - 1]),
        np.array([0.5, -1.0, 3e-7]),
        np.array([True, False]),
        np.array(["2020-01-02", "1999-01-01"], "datetime64[D]"),
    ],
)
def test_factorize_values_matches_numpy_unique(population, row_count):
    values = np.random.default_rng(1).choice(population, row_count)
    for actual, expected in zip(
        factorize_values(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert np.array_equal(actual, expected)


@pytest.mark.parametrize("convert", [list, tuple, np.array])
def test_factorize_values_orders_strings_by_first_appearance(convert):
    distinct, codes = factorize_values(convert(["b", "a", "b", "c"] * 20_000))
    assert (distinct, codes.tolist()) == (["b", "a", "c"], [0, 1, 0, 2] * 20_000)
