"""`color=`, tosses as text, and arrays of draws beside distributions."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import stats

import betabayes as bb
from betabayes import Beta

PRIOR, POSTERIOR = Beta(4, 12), Beta(24, 14)
PAIR = {"prior": PRIOR, "posterior": POSTERIOR}
DRAWS = np.random.default_rng(1).beta(24, 14, 20_000)


def draw_plot(subject, **options):
    ax = bb.plot(subject, Figure().add_subplot(), **options)
    ax.figure.draw_without_rendering()
    return ax


def get_curves(ax):
    return [line for panel in ax.figure.axes for line in panel.lines if line.get_gid() == "curve"]


@pytest.mark.parametrize("kind", ["density", "cdf", "grid"])
@pytest.mark.parametrize(
    ("color", "expected"),
    [
        ((1, 0, 0), ["#ff0000", "#ff0000"]),
        (["red", "#008080"], ["#ff0000", "#008080"]),
        ({"posterior": "teal"}, ["#0072b2", "#008080"]),
    ],
)
def test_color_applies_to_each_curve(kind, color, expected):
    curves = get_curves(draw_plot(PAIR, kind=kind, color=color))
    assert [to_hex(curve.get_color()) for curve in curves] == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "cdf"},
        {"successes": 3, "trials": 5},
        {"outcomes": "HT"},
        {"outcomes": "HT", "kind": "steps"},
    ],
)
def test_color_applies_to_one_distribution(options):
    assert to_hex(draw_plot(PRIOR, color="teal", **options).lines[0].get_color()) == "#008080"


def test_color_applies_to_intervals():
    ax = draw_plot(PAIR, kind="intervals", color=["red", "teal"])
    assert list(map(to_hex, ax.collections[0].get_colors())) == ["#ff0000", "#008080"]


@pytest.mark.parametrize("text", ["THHT", "t h h t", "0,1,1,0"])
def test_tosses_as_text_match_numeric_outcomes(text):
    expected = [curve.get_label() for curve in get_curves(draw_plot(PRIOR, outcomes=[0, 1, 1, 0]))]
    assert expected[-1] == "Beta(6, 14)"
    for ax in draw_plot(PRIOR, outcomes=text), draw_plot(text, prior=PRIOR):
        assert [curve.get_label() for curve in get_curves(ax)] == expected


@pytest.mark.parametrize(("kind", "method", "tolerance"), [("density", "pdf", 0.25), ("cdf", "cdf", 0.01)])
def test_curve_of_draws_matches_source_distribution(kind, method, tolerance):
    ax = draw_plot({"posterior": DRAWS, "prior": PRIOR}, kind=kind)
    x, y = get_curves(ax)[0].get_data()
    assert y == pytest.approx(getattr(stats.beta(24, 14), method)(x), abs=tolerance)
    assert ax.get_xlabel() == "rate"
    assert ax.get_xlim()[0] < PRIOR.ppf(0.001) < POSTERIOR.ppf(0.999) < ax.get_xlim()[1]


def test_interval_of_draws_matches_source_distribution():
    (low, _), (high, _) = draw_plot([DRAWS, PRIOR], kind="intervals").collections[0].get_segments()[0]
    assert (low, high) == pytest.approx(stats.beta(24, 14).interval(0.95), abs=0.005)


@pytest.mark.parametrize("kind", ["density", "cdf", "intervals"])
@pytest.mark.parametrize(
    ("subject", "expected_label"),
    [
        ([DRAWS * 50 - 40], "value"),
        ([list(DRAWS[:50])], "rate"),
        ([np.round(DRAWS * 20), POSTERIOR.predictive(trials=20)], "count"),
        ([DRAWS - 0.7, bb.compare(PAIR).difference("posterior")], "difference, in percentage points"),
    ],
)
def test_draws_take_unit_of_other_distributions(kind, subject, expected_label):
    ax = draw_plot(subject, kind=kind)
    assert ax.get_xlabel() == expected_label
    assert ax.get_xlim()[0] < np.median(subject[0]) < ax.get_xlim()[1]


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        (PRIOR, {"color": "blurple"}, "Matplotlib color"),
        (PAIR, {"color": ["red"]}, "length 2"),
        (PAIR, {"color": {"priro": "red"}}, "'priro'"),
        (Beta(np.arange(1, 71), 2), {"color": ["red", "blue"] * 35}, "one color"),
        (PRIOR, {"outcomes": "HXT"}, "H and T"),
        (PRIOR, {"outcomes": " "}, "nonempty"),
        ("HT", {"prior": 3}, "prior must be"),
        ([PRIOR, DRAWS * 100], {}, r"in \[0, 1\]"),
        ([PRIOR.predictive(trials=5), DRAWS], {}, "integers"),
        ([PRIOR, [0.1, 0.2]], {}, "at least 10"),
        ([PRIOR, [0.5] * 20], {}, "not all equal"),
        ([PRIOR, np.append(DRAWS, np.nan)], {}, "finite|NaN"),
        ([PRIOR, DRAWS.reshape(2, -1)], {}, "1-D"),
        ([PRIOR, DRAWS], {"kind": "grid"}, "for draws"),
    ],
)
def test_invalid_input_raises(subject, options, message):
    with pytest.raises(ValueError, match=message):
        draw_plot(subject, **options)
