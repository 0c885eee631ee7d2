"""The number formats, the readout, the simulated coin and the axes of the teaching views."""

from fractions import Fraction

import numpy as np
import pytest

from betabayes.calculator.coin import compute_bias, toss_coin
from betabayes.calculator.form import format_exact_number, parse_shape
from betabayes.calculator.number_format import NumberFormat


@pytest.mark.parametrize(
    ("digit_count", "is_decimal", "probability", "expected"),
    [
        (None, False, 0.9375, "93.8%"),
        (4, False, 0.9375, "93.75%"),
        (4, True, 0.9375, "0.9375"),
        (2, True, 0.999, "0.9990"),
        (3, True, 2.5e-9, "2.50e-9"),
        (None, True, 1.0, ">0.999999"),
    ],
)
def test_probability_format(digit_count, is_decimal, probability, expected):
    assert NumberFormat(digit_count, is_decimal).format_probability(probability) == expected


def test_exact_text_round_trips():
    values = 10 ** np.random.default_rng(19).uniform(-12, 12, 300)
    for value in [*values.tolist(), 1 - 1e-13, float(Fraction(100, 7))]:
        assert parse_shape(format_exact_number(value)) == pytest.approx(value, rel=1e-15, abs=0)
    assert list(map(format_exact_number, (1 / 3, 0.25, 300.0))) == ["1/3", "0.25", "300"]


@pytest.mark.parametrize("curve", ["density", "cdf"])
def test_probability_between_matches_closed_form(request_view, run_snippets, curve):
    response = request_view("explore", alpha=2, beta=1, tail="between", value="1/4", upper="3/4", curve=curve)
    assert response["headline"] == "The rate is between 25% and 75% with probability 50.0%."
    _, script_output, text, _ = run_snippets(response)
    assert float(script_output.split()[0]) == pytest.approx(0.75**2 - 0.25**2)
    assert response["headline"].removeprefix("The rate") in text
    [line] = (mark for mark in response["charts"][0]["marks"] if mark["kind"] == "line")
    assert curve == "density" or line["y"] == pytest.approx(np.square(line["x"]), abs=2e-4)


def test_readout_matches_closed_form(client, request_view):
    link = request_view("explore", alpha=2, beta=1, digits=4, scale="decimal")["link"]
    texts = {x: text for x, _, text in client.post("/api/readout", content=link).json()["readout"]}
    assert texts[0.3] == "rate 0.300\ndensity 0.6\nP(below) 0.09000\nP(above) 0.9100"


def test_coin_tosses_follow_its_bias():
    z_scores = []
    for seed in range(200):
        response = toss_coin(f"format=1&coin={seed}&successes=0&failures=0&count=100")
        heads, bias = response["tosses"].count("H"), compute_bias(seed)
        assert (response["successes"], response["failures"]) == (str(heads), str(100 - heads))
        z_scores.append((heads - 100 * bias) / np.sqrt(100 * bias * (1 - bias)))
    assert abs(np.mean(z_scores)) < 0.25
    assert 0.85 < np.std(z_scores) < 1.15


def test_axes_change_rarely_over_many_tosses(request_view):
    axes, limits, successes, failures = "", [], 0, 0
    for is_heads in np.random.default_rng(19).random(120) < 0.3:
        previous = f"{successes} {failures}"
        successes, failures = successes + is_heads, failures + (not is_heads)
        response = request_view(
            "update", successes=successes, failures=failures, previous=previous, axes=axes
        )
        limits.append(axes := response["axisLimits"])
        assert all(max(mark["y"]) <= 1 for mark in response["charts"][0]["marks"])
    assert sum(map(str.__ne__, limits, limits[1:], strict=False)) <= 4
    assert "previous" not in response["link"]
