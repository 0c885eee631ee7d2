import json

import pytest
from graphs import build_car_graph, build_gym_graph
from matplotlib import pyplot

import betabayes as bb


def test_fit_converts_to_escaped_text_html_and_json():
    fit = build_car_graph(["<b>", "\x1b[2J"], [1, 0]).infer()
    assert "theta_\\x1b[2J  Beta(2, 3)" in str(fit)
    assert "theta_&lt;b&gt;" in fit._repr_html_()
    row = json.loads(json.dumps(fit.to_dict(level=0.5)))["nodes"][1]
    assert (row["alpha"], row["beta"], row["low"]) == (3, 2, pytest.approx(bb.Beta(3, 2).ppf(0.25)))
    assert "'theta' has 61 values" in str(build_car_graph(range(61), [1] * 61).infer())


@pytest.mark.parametrize(
    ("level_count", "title"), [(1, "Beta(3, 2)"), (3, "theta"), (30, "30 values of theta")]
)
def test_plot_draws_one_panel_per_node(level_count, title):
    graph = build_car_graph(range(level_count), [1] * level_count).dag_node("z", rhs="2 * theta")
    figure = bb.plot(graph.infer(num_samples=100)).figure
    pyplot.close(figure)
    exact_panel, sampled_panel = figure.axes
    assert title in exact_panel.get_title("left")
    assert sampled_panel.get_title("left") == "z"


def test_datatree_has_arviz_groups():
    tree = build_gym_graph().infer(num_samples=400).to_datatree(predictive=True)
    assert tree["posterior"]["p"].dims == ("chain", "draw", "x_dim", "j_dim")
    assert float(tree["posterior"]["p"].sel(x_dim="Plain", j_dim="2").mean()) == pytest.approx(
        15 / 53, abs=0.015
    )
    assert float(tree["prior"]["p"].mean()) == pytest.approx(0.5, abs=0.03)
    assert tree["posterior_predictive"]["k"].shape == tree["prior_predictive"]["k"].shape == (4, 100, 7)
    assert tree["observed_data"]["k"].values.tolist() == [12, 4, 9, 11, 3, 7, 2]
