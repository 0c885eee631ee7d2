"""The content of each view, and the agreement of its Python script and command with it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from betabayes.calculator.sliders import format_slider_stops
from betabayes.calculator.views import VIEWS
from betabayes.reporting.formatting import format_probability, format_rate

SAVED_LINKS = json.loads(Path(__file__).with_name("links_format_1.json").read_text(encoding="utf-8"))
SPECIAL_CHARACTER_NAMES = ["-n $(echo x) `y`", 'it\'s "B" = 3/4; \\', "<b>&amp; é 猫 *"]


def find_marks(response, kind):
    return [mark for chart in response["charts"] for mark in chart["marks"] if mark["kind"] == kind]


def parse_axis_limits(axis):
    texts = [axis["ticks"][index][1] for index in (0, -1)]
    return [float(text.replace(",", "").rstrip("%")) / (100 if "%" in text else 1) for text in texts]


def compute_area(chart, mark):
    (low, high), (_, y_max) = parse_axis_limits(chart["x"]), parse_axis_limits(chart["y"])
    return np.trapezoid(mark["y"], mark["x"]) * (high - low) * y_max


# Links


@pytest.mark.parametrize(("link", "headline"), SAVED_LINKS.items())
def test_format_1_links_open(request_link, link, headline):
    response = request_link(link)
    assert response["headline"].startswith(headline)
    assert request_link(response["link"]) == response


@pytest.mark.parametrize("view_name", VIEWS)
def test_truncated_link_is_rejected(request_link, view_name):
    link = request_link(f"format=1&view={view_name}")["link"]
    for length in range(0, len(link), 3):
        assert "invalid or truncated" in request_link(link[:length])["message"]


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("format=2&view=explore", "format 2, which needs a newer betabayes"),
        ("format=one&view=explore", "lacks format=1"),
        ("format=1&view=churn", "view must be one of"),
        ("format=1&successes=3&view=update", "lacks failures"),
        ("format=1&given=mode&view=explore", "given must be shapes or mean"),
        ("format=1&arm=%FF&view=compare", "not a UTF-8 query string"),
        ("format=1&arm=A&arm=B&successes=1&trials=2&view=compare", "each with its successes and trials"),
    ],
)
def test_newer_or_invalid_link_returns_message(request_link, link, message):
    assert message in request_link(link)["message"]


# Invalid input


@pytest.mark.parametrize(
    ("view_name", "overrides", "location", "message"),
    [
        ("explore", {"alpha": "-1"}, ("alpha", 0), "must be positive"),
        ("explore", {"beta": "nan"}, ("beta", 0), "must be positive"),
        ("explore", {"beta": "1e9999999"}, ("beta", 0), "from 1e-300 to 1e+15"),
        ("explore", {"alpha": "1,5"}, ("alpha", 0), "'1,5' is not a number"),
        ("explore", {"value": "60"}, ("value", 0), "write 0.6 or 60%"),
        ("explore", {"level": ""}, ("level", 0), "enter a number"),
        ("explore", {"pin": ["1,1"] * 7}, ("pin", 0), "at most 6"),
        ("update", {"successes": "2.5"}, ("successes", 0), "non-negative integer"),
        ("update", {"successes": "9" * 15, "failures": "1"}, ("failures", 0), "at most 15 digits"),
        ("belief", {"low": "50%"}, ("high", 0), "above the lower end, 50%"),
        ("explore", {"value": "3/2"}, ("value", 0), "less than 1"),
        ("explore", {"alpha": "1/0"}, ("alpha", 0), "not a number"),
        ("explore", {"tail": "between", "upper": "1/2"}, ("upper", 0), "above the lower value, 75%"),
        ("belief", {"low": "1"}, ("low", 0), "1 means 100%"),
        ("compare", {"margin": "5"}, ("margin", 0), "write 0.5pt"),
        ("compare", {"split": "1,1,1"}, ("split", 0), "each of the 2 arms"),
        ("plan", {"target": "+0.02"}, ("target", 0), "+5% for a relative change"),
        ("plan", {"target": "-20pt"}, ("target", 0), "a rate of -10%"),
        ("plan", {"given": "duration", "days": "0"}, ("days", 0), "from 1 to"),
        ("plan", {"given": "duration", "daily_trials": ""}, ("daily_trials", 0), "needs the trials a day"),
        ("belief", {"low": "0"}, ("low", 0), "ask for maximum entropy"),
        ("compare", {"trials": ["1000", "9"]}, ("trials", 1), "156 successes"),
        ("compare", {"arm": ["A", "A"]}, ("arm", 1), "name is taken"),
        ("compare", {"arm": ["A\x1b[2J", "B"]}, ("arm", 0), "control characters"),
        ("compare", {"level": "50%"}, ("level", 0), "above 50%"),
        ("plan", {"target": "10%"}, ("target", 0), "must differ"),
        ("plan", {"target": "10.00001%"}, ("target", 0), "the limit"),
        ("plan", {"threshold": "40%"}, ("threshold", 0), "above 0.5"),
        ("plan", {"daily_trials": "0"}, ("daily_trials", 0), "1 or more"),
    ],
)
def test_invalid_input_identifies_field(request_view, view_name, overrides, location, message):
    response = request_view(view_name, **overrides)
    assert (response["field"], response["row"]) == location
    assert message in response["message"]


# Statistics and charts


def test_explore_statistics_match_closed_forms(request_view):
    response = request_view("explore", alpha=2, beta=1, value="50%", level="75%")
    assert response["statistics"] == {
        "mean": "66.7%",
        "median": "70.7%",
        "mode": "100%",
        "standard deviation": "23.6%",
        "75% interval": "35.4% to 93.5%",
        "75% highest density": "50.0% to 100%",
        "variance": "0.0556",
        "skewness": "-0.566",
        "excess kurtosis": "-0.6",
        "shape": "straight",
    }
    assert response["derivedFields"] == {"mean": "66.7%", "weight": "3", "probability": "75.0%"}
    assert format_slider_stops()["alpha"][response["sliderIndices"]["alpha"]] == "2"
    assert compute_area(response["charts"][0], *find_marks(response, "area")) == pytest.approx(
        0.75, abs=0.002
    )


@pytest.mark.parametrize("shapes", [(1, 1), (6, 3), (300, 39700), (1, 5000), (1e9, 3), (1e15, 1e15)])
def test_density_curve_fills_chart_and_integrates_to_one(request_view, shapes):
    response = request_view("explore", alpha=shapes[0], beta=shapes[1])
    (line,) = find_marks(response, "line")
    assert compute_area(response["charts"][0], line) == pytest.approx(1, abs=0.005)
    assert 0.5 < max(line["y"]) <= 1
    assert np.ptp(np.array(line["x"])[np.array(line["y"]) > 0.01]) > 0.3


def test_extreme_shapes_give_distinct_ticks(request_view):
    rng = np.random.default_rng(8)
    extremes = [1e-300, 1e-9, 0.01, 0.5, 1, 1e15]
    pairs = [(alpha, beta) for alpha in extremes for beta in extremes] + (
        10 ** rng.uniform(-4, 15, (30, 2))
    ).tolist()
    for alpha, beta in pairs:
        for response in (
            request_view("explore", alpha=alpha, beta=beta, cut="probability", probability="5%"),
            request_view(
                "update", alpha=alpha, beta=beta, successes=rng.integers(3), failures=10 ** rng.integers(9)
            ),
        ):
            for axis in "xy":
                coordinates, texts = zip(*response["charts"][0][axis]["ticks"], strict=True)
                assert (coordinates[0], coordinates[-1]) == (0, 1), (alpha, beta)
                assert 3 <= len(set(texts)) == len(texts) <= 11, (alpha, beta)


def test_update_draws_prior_likelihood_and_posterior(request_view):
    response = request_view("update", successes=3, failures=1, alpha=2, beta=6)
    modes = {mark["label"]: mark["x"][np.argmax(mark["y"])] for mark in find_marks(response, "line")}
    assert modes == pytest.approx({"prior": 1 / 6, "likelihood": 3 / 4, "posterior": 4 / 10}, abs=0.005)
    assert response["shapeFields"] == {"alpha": "5", "beta": "7"}


def test_compare_draws_intervals_for_many_arms(request_view):
    response = request_view("compare", arm=list("ABCDEFG"), successes=[0, 1, 2, 3, 4, 5, 5], trials=[5] * 7)
    rates, lifts = response["charts"]
    assert parse_axis_limits(rates["x"]) == [0, 1]
    assert rates["marks"][5]["x"] == pytest.approx([0.025 ** (1 / 6), 6 / 7, 0.975 ** (1 / 6)], abs=1e-4)
    assert [mark.get("label") for mark in lifts["marks"]] == [None, *"BCDEFG"]
    assert lifts["x"]["ticks"][0][1] == "0%"  # the axis does not extend below -100%


def test_power_curve_passes_through_planned_size(request_view):
    response = request_view("plan")
    (line,), (point,) = find_marks(response, "line"), find_marks(response, "point")
    assert np.interp(point["x"], line["x"], line["y"]) == point["y"] == pytest.approx(0.8, abs=0.001)


# Snippets


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {
            "given": "mean",
            "mean": "0.75%",
            "weight": "40,000",
            "tail": "below",
            "value": "0.7%",
            "level": 0.9,
        },
    ],
)
def test_explore_snippets_reproduce_view(request_view, run_snippets, overrides):
    response = request_view("explore", **overrides)
    namespace, script_output, text, document = run_snippets(response)
    (rate,), distribution, statistics = document["rates"], namespace["rate"], response["statistics"]
    assert (rate["alpha"], rate["beta"]) == (distribution.alpha, distribution.beta)
    assert format_probability(float(script_output.split()[0])) == response["derivedFields"]["probability"]
    assert response["headline"].removeprefix("The rate") in text
    assert statistics["mean"] == format_rate(rate["mean"], rate["sd"])
    assert statistics[f"{document['level']:.0%} interval"] in text


def test_explore_snippets_reproduce_quantile(request_view, run_snippets):
    response = request_view("explore", alpha=1, beta=3, cut="probability", probability="12.5%")
    _, script_output, _, document = run_snippets(response)
    assert float(script_output.split()[0]) == pytest.approx(0.5)
    assert document["rates"][0]["prob_above"] == pytest.approx(0.125)


def test_update_snippets_reproduce_view(request_view, run_snippets):
    response = request_view("update", successes=20, failures=2, alpha=0.5, beta=30, level="90%")
    _, script_output, text, _ = run_snippets(response)
    statistics = response["statistics"]
    assert script_output.startswith(statistics["posterior"])
    assert response["notes"]
    for expected_text in (
        statistics["posterior"],
        statistics["mean"],
        statistics["90% interval, shaded"],
        *response["notes"],
    ):
        assert expected_text in text


@pytest.mark.parametrize("method", ["equal-tailed", "max-entropy"])
def test_belief_snippets_reproduce_view(request_view, run_snippets, method):
    response = request_view("belief", method=method)
    namespace, _, text, document = run_snippets(response)
    prior = namespace["prior"]
    assert prior.prob(above=0.1, below=0.4) == pytest.approx(0.9)
    assert document["prior"] == {"alpha": prior.alpha, "beta": prior.beta}
    assert float(response["shapeFields"]["alpha"]) == pytest.approx(prior.alpha, rel=1e-5)
    assert response["sentences"][0] in text


@pytest.mark.parametrize(
    "overrides", [{}, {"lower_is_better": "yes", "level": "90%", "control": 2, "alpha": 3}]
)
def test_compare_snippets_reproduce_view_with_special_characters(request_view, run_snippets, overrides):
    response = request_view(
        "compare", arm=SPECIAL_CHARACTER_NAMES, successes=[12, 19, 0], trials=[100, 101, 7], **overrides
    )
    namespace, _, text, document = run_snippets(response)
    probabilities = {arm["name"]: arm["prob_best"] for arm in document["tests"][0]["arms"]}
    assert probabilities == pytest.approx(dict(namespace["result"].prob_best), rel=1e-12)
    assert list(probabilities) == SPECIAL_CHARACTER_NAMES
    columns = {heading: cells for heading, cells, _ in response["tables"][0]["columns"]}
    assert columns.pop("observed") == ["12.0%", "18.8%", "0%"]
    del columns["P(beats control)"]
    cells = [cell for column in columns.values() for cell in column]
    headline = response["headline"].removesuffix(" Lower is better.")
    assert (headline != response["headline"]) == ("lower_is_better" in overrides)
    for expected_text in (headline, *response["sentences"][:-1], *response["notes"], *cells):
        assert expected_text in text


def test_command_quoting_round_trips_through_shell(request_view):
    response = request_view("compare", arm=SPECIAL_CHARACTER_NAMES, successes=[1, 2, 3], trials=[5, 5, 5])
    command = response["command"]
    tokens = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], encoding="utf-8").splitlines()
    assert tokens[-3:] == [
        f"{name}={successes}/5" for successes, name in enumerate(SPECIAL_CHARACTER_NAMES, 1)
    ]


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"daily_trials": "", "target": "7%", "alpha": 5, "power": 0.9},
        {"given": "duration", "days": 9, "lower_is_better": "yes"},
    ],
)
def test_plan_snippets_reproduce_view(request_view, run_snippets, overrides):
    response = request_view("plan", **overrides)
    _, script_output, text, _ = run_snippets(response)
    assert (
        script_output.splitlines() == text.splitlines() == [response["headline"], *response["sentences"][:-1]]
    )


@pytest.mark.parametrize(
    ("successes", "trials", "verdict"),
    [
        ([50, 0], [10000, 0], "needs two arms with trials"),
        ([0] * 7, [0] * 7, "needs two arms with trials"),
        ([0, 31], [4, 20000], "A leads only because of the prior"),
        ([0, 2], [2, 2], "exactly 95%"),
        ([0, 50, 90], [0, 10000, 10000], "C is best"),
    ],
)
def test_compare_applies_decision_rule(request_view, run_snippets, successes, trials, verdict):
    response = request_view("compare", arm=list("ABCDEFG"[: len(trials)]), successes=successes, trials=trials)
    _, script_output, report, _ = run_snippets(response)
    assert verdict in response["headline"]
    assert response["headline"] in script_output
    assert response["headline"] in report
