import pytest

from betabayes.reporting.formatting import (
    format_beta,
    format_exact_rate,
    format_interval,
    format_probability,
    format_probability_below,
    format_rate,
)


@pytest.mark.parametrize(
    ("probability", "expected"),
    [
        (0.5, "50.0%"),
        (0.999222, "99.922%"),
        (0.000777, "0.078%"),
        (1 - 2e-6, "99.99980%"),
        (1 - 1e-12, ">99.9999%"),
        (1.0, ">99.9999%"),
        (0.0, "<0.0001%"),
    ],
)
def test_format_probability_never_rounds_to_zero_or_one(probability, expected):
    assert format_probability(probability) == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.47301, 0.71447, "47.3% to 71.4%"),
        (0.18659, 0.193867, "18.66% to 19.39%"),
        (0.499969, 0.500031, "49.9969% to 50.0031%"),
        (0.0, 0.002988, "0% to 0.30%"),
        (0.99632, 0.9999747, "99.63% to 99.9975%"),
        (2.5e-14, 3.7e-12, "2.5e-12% to 3.7e-10%"),
    ],
)
def test_format_interval_resolves_two_digits_of_width(low, high, expected):
    assert format_interval(low, high) == expected


def test_format_rate_shows_100_percent_only_for_one():
    assert format_rate(1.0) == "100%"
    assert format_rate(1 - 2**-53).startswith("99.9")


def test_format_probability_below_does_not_round_up_to_level():
    assert format_probability_below(0.94996, 0.95) == "94.996%"


def test_exact_rates_and_shapes_are_not_rounded():
    assert [format_exact_rate(rate) for rate in (0.95, 0.07, 0.99999)] == ["95%", "7%", "99.999%"]
    assert format_exact_rate(1 - 2**-53) == "99.99999999999999%"
    assert format_beta(123456789.5, 0.5) == "Beta(123456789.5, 0.5)"
    assert format_beta(1e-300, 20_000_001) == "Beta(1e-300, 20000001)"
