import io
import itertools
import pickle

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

import betabayes as bb
from betabayes import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation

CONTROL, TREATMENT = Beta(121, 881), Beta(149, 853)
MATH_LIKE_LABELS = [r"$\nonsense{$", "_a", "$x$"]


@pytest.fixture(autouse=True)
def _avoid_compilation_and_close_figures():
    with avoid_compilation():
        yield
    pyplot.close("all")


def get_visible_text(ax):
    ax.figure.draw_without_rendering()
    return " ".join(text.get_text() for text in ax.figure.findobj(Text) if text.get_visible()).replace(
        "\n", " "
    )


def get_curve_data(ax, index=0):
    return [line for line in ax.lines if line.get_gid() == "curve"][index].get_data()


def compute_shaded_area(ax, index=-1):
    x, y = ax.collections[index].get_paths()[0].vertices.T
    return abs(np.trapezoid(y, x))


def make_tally(**columns):
    data = {"day": ["2026-03-01", "2026-03-02"] * 2, "page": ["a", "a", "b", "b"], "orders": [3, 4, 8, 9]}
    return bb.tally(data | {"n": [30] * 4}, successes="orders", trials="n", **columns)


def make_shrinkage_result():
    return bb.shrink(successes=[1, 40, 90, 12, 0], trials=[2, 100, 300, 80, 0], prior=Beta(3, 7))


def make_graph():
    return (
        bb.dag_create()
        .dag_node("Heads", "x", rhs="bernoulli(theta)", data=[1, 1, 0])
        .dag_node("Rate", "theta", rhs="beta(2, 2)", child="x")
        .dag_node("Odds", "odds", rhs="theta / (1 - theta)")
    )


@pytest.mark.parametrize(
    ("make_subject", "options", "expected"),
    [
        (lambda: Beta(0.5, 0.5), {}, "0.15% to 99.85%"),
        (lambda: Beta(0.01, 5), {"title": "$Mine$"}, "$Mine$"),
        (lambda: Beta(1e-300, 1e300), {}, "Beta(1e-300"),
        (lambda: Beta(1e40, 2e40), {"kind": "cdf"}, "50% up to 33.3"),
        (lambda: Beta(1, 1), {"outcomes": [0, 1]}, "After TH"),
        (lambda: Beta(1, 1), {"outcomes": [0, 1] * 50, "kind": "steps"}, "step by step"),
        (lambda: Beta([[1], [2]], [3, 4]), {"kind": "grid"}, "Beta(2, 4)"),
        (lambda: Beta(np.arange(1, 5001), 200), {}, "5,000 rates"),
        (lambda: [CONTROL, TREATMENT], {"kind": "cdf", "quantiles": 0.5}, "Beta(149, 853)"),
        (lambda: Beta(50, 50).robust(), {"successes": 20, "trials": 22}, "Mixture of 2 Betas"),
        (lambda: Beta(1, 1).predictive(trials=9), {"above": 6}, "probability 30.0%"),
        (lambda: Beta(1, 1).predictive(trials=9), {"above": 2, "below": 5}, "probability 20.0%"),
        (lambda: Beta(0.01, 1).predictive(successes=1), {}, "Failures before"),
        (lambda: Beta([1, 2], 3).predictive(trials=10**9), {}, "2 predictions"),
        (lambda: bb.compare([CONTROL, TREATMENT]), {}, "better: 96.7%"),
        (lambda: bb.compare([CONTROL, TREATMENT], lower_is_better=True), {"kind": "lift"}, "better: 3.3%"),
        (lambda: bb.compare([Beta(0.5, 9), CONTROL]), {}, "percentage points"),
        (lambda: bb.compare([Beta(0.01, 9), CONTROL]).lift("B"), {}, "Lift"),
        (
            lambda: bb.compare([Beta(100 + index, 900) for index in range(70)]),
            {},
            "the best of 70 arms",
        ),
        (lambda: bb.compare([Beta([5, 6], 9), Beta([7, 8], 9)]), {}, "2 tests of B against A"),
        (lambda: bb.plan(rates=(0.1, 0.15), threshold=0.975), {}, "683 trials an arm"),
        (lambda: bb.plan_interval(width=0.02, rate=0.2), {}, "6,145 trials"),
        (lambda: bb.decision_rates(rates=(0.19, 0.19), looks=[250, 500, 750], threshold=0.95), {}, "20.1%"),
        (lambda: bb.chance_of_win([Beta(37, 25), Beta(42, 20)], more_trials=200), {}, "56.5%"),
        (lambda: bb.fit_prior(successes=[2, 9, 14, 30], trials=[40, 50, 45, 60]), {}, "rates: Beta("),
        (lambda: bb.fit_prior(successes=[0, 0], trials=[4, 5]), {}, "no Beta fits best"),
        (make_shrinkage_result, {}, "Raw and shrunken"),
        (make_shrinkage_result, {"names": list("abcde")}, "b (#1)"),
        (lambda: bb.fit_churn(survivors=[1000, 631, 468, 382], holdout=1), {"horizon": 30}, "in period 30"),
        (lambda: bb.fit_churn(survivors=[100, 50]), {"kind": "retention"}, "takes two"),
        (lambda: bb.fit_churn(survivors=[100, 0]), {}, "Every customer left"),
        (make_tally, {"prior": Beta(2, 2)}, "Beta(26, 98)"),
        (lambda: make_tally(by="page", over="day"), {}, "2026-03-02"),
        (lambda: make_tally(arm="page"), {}, "b is best"),
        (lambda: make_tally(arm="page", over="day"), {}, "The effect against a"),
        (lambda: make_graph().infer(), {}, "theta: Beta(4, 3)"),
    ],
)
def test_plot_shows_expected_text(make_subject, options, expected):
    assert expected in get_visible_text(bb.plot(make_subject(), **options))


def test_narrow_density_is_zoomed_with_percent_ticks():
    ax = bb.plot(Beta(300, 39700))
    x, y = get_curve_data(ax)
    assert y == pytest.approx(stats.beta(300, 39700).pdf(x))
    assert 0.0055 < ax.get_xlim()[0] < ax.get_xlim()[1] < 0.0095
    assert "0.75%" in [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize(
    ("options", "expected_area"),
    [({}, 0.95), ({"level": 0.5}, 0.5), ({"above": 0.5}, 15 / 16), ({"below": 0.5}, 1 / 16)],
)
def test_shaded_area_equals_probability(options, expected_area):
    assert compute_shaded_area(bb.plot(Beta(6, 2), **options)) == pytest.approx(expected_area, abs=1e-3)


def test_likelihood_is_normalized_to_beta_density():
    ax = bb.plot(Beta(1, 41), successes=2, trials=5)
    for index, shapes in enumerate([(3, 44), (3, 4), (1, 41)]):
        x, y = get_curve_data(ax, index)
        assert y == pytest.approx(stats.beta(*shapes).pdf(x))


def test_histogram_integrates_to_one():
    ax = bb.plot(Beta(6, 2), draws=np.random.default_rng(1).beta(6, 2, 3000))
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(1, abs=0.003)


def test_plot_on_existing_axes_preserves_figure_and_rcparams():
    initial_params, figure = dict(matplotlib.rcParams.copy(), backend=None), Figure(figsize=(5, 3))
    ax = figure.add_subplot()
    assert bb.plot(bb.compare([CONTROL, TREATMENT]), ax) is ax
    assert (figure.axes, list(figure.get_size_inches()), pyplot.get_fignums()) == ([ax], [5, 3], [])
    assert dict(matplotlib.rcParams.copy(), backend=None) == initial_params
    pickle.loads(pickle.dumps(figure)).savefig(io.BytesIO())


def test_second_plot_keeps_first_curve_within_limits():
    ax = bb.plot(Beta(900, 100), ax=bb.plot(Beta(100, 900)))
    assert ax.get_xlim()[0] < 0.08 < 0.92 < ax.get_xlim()[1]


@pytest.mark.parametrize("kind", ["density", "grid", "cdf", "intervals"])
def test_labels_are_not_parsed_as_math(kind):
    text = get_visible_text(bb.plot(dict.fromkeys(MATH_LIKE_LABELS, CONTROL), kind=kind))
    assert all(name in text for name in MATH_LIKE_LABELS)


def test_curve_labels_do_not_overlap_and_stay_within_axes():
    ax = bb.plot({f"a rather long name, number {index}": Beta(100 + index, 900) for index in range(8)})
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert len(boxes) == 8
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert all(ax.bbox.contains(*box.p0) and ax.bbox.contains(*box.p1) for box in boxes)


@pytest.mark.parametrize("keyword", ["by", "arm"])
def test_line_end_labels_are_ordered_without_overlap(keyword):
    data = {"day": [1, 2] * 5, "page": np.repeat(list("cadbe"), 2), "orders": np.repeat(range(100, 105), 2)}
    ax = bb.plot(
        bb.tally(data | {"n": [999] * 10}, successes="orders", trials="n", over="day", **{keyword: "page"})
    )
    ax.figure.draw_without_rendering()
    boxes = {text.get_text(): Text.get_window_extent(text) for text in ax.texts}
    assert all(boxes[lower].y1 <= boxes[upper].y0 for lower, upper in itertools.pairwise("cadbe"))


@pytest.mark.parametrize("arm_count", [2, 5, 9])
def test_title_fits_figure_with_long_arm_names(arm_count):
    name = "Spring campaign 2026, returning customers, $20 (mobile) v"
    figure = bb.plot(
        bb.compare({f"{name}{index}": Beta(100 + 9 * index, 900) for index in range(arm_count)})
    ).figure
    figure.draw_without_rendering()
    (title,) = (text for text in figure.findobj(Text) if "is best" in text.get_text().replace("\n", " "))
    assert title.get_window_extent().x1 < figure.bbox.x1


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        (0.5, {}, "distribution or result"),
        ([], {}, "empty list"),
        ([CONTROL, 3], {}, "scalar distributions"),
        ([CONTROL, CONTROL.predictive(trials=3)], {}, "cannot share"),
        (CONTROL, {"kind": "pie"}, "kind must be 'density' or 'cdf'"),
        (CONTROL, {"level": 95}, "level"),
        (CONTROL, {"above": 12}, "above"),
        (CONTROL, {"horizon": 3}, "horizon does not apply"),
        (CONTROL, {"draws": 100}, "draws must be"),
        (CONTROL, {"successes": 5, "trials": 3}, "successes"),
        (CONTROL, {"ax": "left"}, "ax must be"),
        ([CONTROL, TREATMENT], {"names": ["a"]}, "names must have length 2"),
        ([CONTROL] * 99, {"kind": "grid"}, "up to 36"),
    ],
)
def test_invalid_input_raises_before_figure_is_created(subject, options, message):
    with pytest.raises(ValueError, match=message):
        bb.plot(subject, **options)
    assert not pyplot.get_fignums()
