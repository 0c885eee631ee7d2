import io

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from graphs import build_car_graph, build_graph
from matplotlib import pyplot

import betabayes as bb


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_dagp_plot_draws_quantiles_in_one_panel_per_node():
    fit = build_car_graph().dag_node("Best", "theta_best", "max(theta)").infer()
    for draws in fit, fit.to_frame():
        rates, best = bb.dagp_plot(draws).axes
        assert [label.get_text() for label in rates.get_yticklabels()] == [
            "theta_Jeep",
            "theta_Audi",
            "theta_Kia",
        ]
        (segment,) = best.collections[0].get_segments()
        assert segment[:, 0] == pytest.approx(np.quantile(fit["theta_best"], [0.05, 0.95]))


def test_dagp_plot_density_matches_pdf():
    draws = build_graph(a="normal(3, 2)").prior_predictive(20_000)
    x, height = bb.dagp_plot(pl.DataFrame(draws), density_plot=True).axes[0].lines[0].get_data()
    assert height == pytest.approx(np.exp(-((x - 3) ** 2) / 8) / np.sqrt(8 * np.pi), abs=0.012)


@pytest.mark.parametrize("density_plot", [False, True])
def test_dagp_plot_escapes_labels_and_preserves_rcparams(density_plot):
    rng, original_settings = np.random.default_rng(1), dict(matplotlib.rcParams.copy(), backend=None)
    columns = {r"$\nonsense{$": rng.standard_cauchy(200), "fixed": np.ones(200)}
    frame = pd.DataFrame(columns | {f"p_{row}": rng.random(200) for row in range(70)})
    figure = bb.dagp_plot(frame, density_plot)
    figure.savefig(io.BytesIO(), format="png")
    assert len(figure.axes) == 3
    assert dict(matplotlib.rcParams.copy(), backend=None) == original_settings


@pytest.mark.parametrize("draws", [[1, 2], {}, {"a": ["x"]}, {"a": [np.nan]}, build_car_graph()])
def test_dagp_plot_rejects_invalid_draws(draws):
    with pytest.raises(ValueError, match="must"):
        bb.dagp_plot(draws)
