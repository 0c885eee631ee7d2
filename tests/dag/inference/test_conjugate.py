import csv
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graphs import CARDS, CARS, build_car_graph, build_coin_graph, build_graph, build_gym_graph
from scipy import stats

import betabayes as bb
from betabayes import Beta


@pytest.mark.parametrize(
    ("successes", "trials", "prior", "posterior"),
    [
        (20, 22, "beta(2, 2)", Beta(22, 4)),
        (20, 22, "beta(50, 50)", Beta(70, 52)),
        (36, 60, "uniform(0, 1)", Beta(37, 25)),
        (360, 600, "uniform(max=1, min=0)", Beta(361, 241)),
        (20, 22, Beta(0.5, 3), Beta(20.5, 5)),
        (20, 22, "beta(shape2 = 2^3, 1/2)", Beta(20.5, 10)),
        (0, 300, "beta(2, 2, truncation=c(0, 1))", Beta(2, 302)),
    ],
)
def test_single_rate_has_conjugate_posterior(successes, trials, prior, posterior):
    fit = build_coin_graph(successes, trials, prior).infer()
    assert (fit.method, fit["theta"], fit.diagnostics) == ("exact", posterior, None)


def test_conjugate_families_add_their_counts():
    graph = build_graph(
        p="beta(1, 2)",
        a=("bernoulli(p)", [True, False, True]),
        b=("binomial(n, p)", [200, 100]),
        n=[250, 255],
        c=("geometric(p)", [0, 4, 1, 2]),
        d=("negative_binomial(2.5, p)", [3, 9]),
        e=("binomial(c(10, 20), p)", [1, 2]),
        f=("binomial(prob=p, size=7)", 3),
        unrelated=("normal(0, 1)", [0.3]),
    )
    assert graph.infer()["p"] == Beta(1 + 2 + 300 + 4 + 5 + 3 + 3, 2 + 1 + 205 + 7 + 12 + 27 + 4)


def test_plated_rate_matches_reference_intervals(public_data, public_answers):
    with (public_data / "carModel.csv").open() as file:
        rows = list(csv.DictReader(file))
    fit = build_car_graph(
        [row["carModel"] for row in rows], [int(row["getCard"]) for row in rows], "uniform(0, 1)"
    ).infer()
    arms = public_answers["car_model"]["arms"]
    assert fit.levels("theta") == {"x": tuple(sorted(arms))}
    for name, arm in arms.items():
        assert fit["theta", name].interval() == pytest.approx(arm["eti95"], rel=1e-11)


def test_crossed_plates_keep_prior_in_empty_cell():
    fit = build_gym_graph().infer()
    assert fit.levels("p") == {"x": ("Plain", "Yoga"), "j": ("2", "7", "10")}
    assert fit["p"] == Beta([[15, 5, 6], [11, 2, 21]], [[38, 21, 23], [11, 2, 25]])
    assert fit["p", "Yoga", 10] == fit["p_Yoga_10"] == Beta(21, 25)


@pytest.mark.parametrize("seed", range(6))
def test_random_plates_match_direct_counts(seed):
    rng = np.random.default_rng(seed)
    row_count = int(rng.choice([1, 7, 150_000]))
    populations = [
        np.arange(300) - 5,
        np.arange(9) * 10**11,
        np.array([0.5, 2.0, -1.0, 3e-7]),
        np.array(["b", "a"]),
        np.arange(9) ** 3,
    ]
    columns = [
        rng.choice(populations[index], row_count)
        for index in rng.choice(5, rng.integers(1, 4), replace=False)
    ]
    outcomes = rng.integers(0, 2, row_count)
    graph = build_graph(y=("bernoulli(copy)", outcomes), copy="theta", theta="beta(1, 1)")
    for index, column in enumerate(columns):
        graph = graph.dag_plate("Plate", f"p{index}", "theta", column, add_data_node=seed % 2 == 0)
    codes = [np.unique(column, return_inverse=True)[1].tolist() for column in columns]
    posterior = graph.infer()["theta"]
    expected = np.ones((2, *posterior.shape))
    for cell, count in Counter(zip(outcomes.tolist(), *codes, strict=True)).items():
        expected[cell] += count
    assert posterior == Beta(expected[1], expected[0])


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        tuple,
        iter,
        pd.Series,
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values]),
        pd.Categorical,
        lambda values: pd.Series(values, index=range(9, 1, -1)).convert_dtypes(),
        lambda values: np.array(values, object),
    ],
)
def test_data_accepts_any_column_type(convert):
    assert build_car_graph(convert(CARS), convert(CARDS)).infer()["theta"] == Beta([3, 5, 3], [2, 3, 4])


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (build_coin_graph(rhs="bernoulli(theta / 2)"), "formula"),
        (build_coin_graph(rhs="bernoulli(theta^2)"), "formula"),
        (build_coin_graph(rhs="bernoulli(1 - theta)"), "formula"),
        (build_coin_graph(rhs="bernoulli(q)").dag_node("q", rhs="theta * theta"), "formula"),
        (build_coin_graph(rhs="bernoulli(min(theta, 0.9))"), "formula"),
        (build_coin_graph(prior="uniform(0, 0.9)"), "not from 0 to 1"),
        (build_coin_graph(prior="uniform(0.1, 1)"), "not from 0 to 1"),
        (build_coin_graph(prior="beta(2, 2, truncation=c(0.5, 1))"), "truncated"),
        (build_coin_graph(prior="uniform(0, 1, truncation=c(0, 0.5))"), "truncated"),
        (build_coin_graph(prior="beta(a, 2)").dag_node("a", rhs="beta(1, 1)"), "depends on another"),
        (build_coin_graph().dag_node("z", rhs="poisson(theta)", data=[1]), "'z' is poisson"),
        (build_coin_graph().dag_node("z", rhs="beta(theta, 1)", data=[0.5]), "'z' is beta"),
        (
            build_coin_graph().dag_node("z", rhs="beta_binomial(3, theta, 1)", data=[1]),
            "'z' is beta_binomial",
        ),
        (
            build_coin_graph().dag_node("z", rhs="normal(0, 1, truncation=c(theta, Inf))", data=[0.5]),
            "'z' is normal",
        ),
        (build_coin_graph().dag_node("z", rhs="negative_binomial(theta, theta)", data=[1]), "size"),
        (build_coin_graph().dag_node("z", rhs="negative_binomial(theta, 0.5)", data=[1]), "size"),
        (build_coin_graph().dag_node("z", rhs="normal(theta, 1)"), "'z' is normal"),
        (build_car_graph().dag_node("z", rhs="bernoulli(mean(theta))", data=[1]), "formula"),
    ],
)
def test_exact_method_rejects_nonconjugate_graphs(graph, reason):
    with pytest.raises(ValueError, match=f"no exact posterior, because .*{reason}"):
        graph.infer("exact")


def test_sparse_integer_levels_are_sorted():
    labels = np.random.default_rng(1).integers(-(10**15), 10**15, 5000)
    fit = build_car_graph(np.repeat(labels, 2), np.repeat(labels > 0, 2)).infer()
    assert fit.levels("theta")["x"] == tuple(map(str, np.sort(labels)))
    assert np.array_equal(fit["theta"].alpha, 2 + 2 * (np.sort(labels) > 0))


def test_computed_node_draws_are_joint_and_reproducible():
    graph = (
        build_coin_graph().dag_node("Odds", "odds", "theta / (1 - theta)").dag_node("Fixed", "two", "1 + 1")
    )
    fit = graph.infer(num_samples=20_001)
    theta = fit.draws("theta")
    assert fit["odds"] == pytest.approx(theta / (1 - theta))
    assert fit["two"].tolist() == [2] * 20_001
    assert stats.kstest(fit["odds"], stats.betaprime(22, 4).cdf).pvalue > 0.001
    assert np.array_equal(fit["odds"], pickle.loads(pickle.dumps(graph)).infer(num_samples=20_001)["odds"])
    assert np.array_equal(fit["odds"], pickle.loads(pickle.dumps(fit))["odds"])
    assert not np.array_equal(fit["odds"], graph.infer(num_samples=20_001, rng=1)["odds"])


def test_rhs_accepts_array_valued_posterior():
    assert build_car_graph(prior=build_car_graph().infer()["theta"]).infer()["theta"] == Beta(
        [4, 8, 4], [2, 4, 6]
    )


def test_graph_is_immutable():
    outcomes, groups = np.array([1, 0, 1], np.uint8), np.array([0, 1, 1], np.uint8)
    graph = build_car_graph(groups, outcomes)
    outcomes[:], groups[:] = 0, 0
    graph.dag_node("More", "z", "bernoulli(theta)", data=[1, 1, 1])
    assert graph.infer()["theta"] == Beta([3, 3], [2, 3])
    with pytest.raises(AttributeError):
        graph.nodes = ()


def test_exact_method_imports_no_slow_dependency():
    code = """if True:
        import sys, betabayes as bb
        graph = bb.dag_create().dag_node("y", rhs="bernoulli(p)", data=[1, 0]).dag_node("p", rhs="beta(2, 2)")
        graph = graph.dag_plate("Group", "x", "p", ["a", "b"], True).dag_node("best", rhs="max(p)")
        str(graph.infer()), graph.dag_render().dot, graph.dag_numpyro(mcmc=False)
        print({"jax", "numpyro", "numba", "scipy", "pandas", "matplotlib"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_predictive_draws_match_beta_binomial():
    graph = build_graph(k=("binomial(22, theta)", 20), theta="beta(2, 2)")
    for draws, shapes in (
        (graph.prior_predictive(20_000), (2, 2)),
        (graph.infer().posterior_predictive(20_000), (22, 4)),
    ):
        expected = stats.betabinom(22, *shapes).cdf(np.arange(23))
        assert np.bincount(draws["k"], minlength=23).cumsum() / 20_000 == pytest.approx(expected, abs=0.014)


def test_merged_graphs_resolve_cross_references():
    first, second = (
        build_graph(a="beta(1, 1)", x=("bernoulli(a)", [1, 1])),
        build_graph(y=("bernoulli(a)", [0])),
    )
    assert bb.dag_create().dag_merge(second, first).infer()["a"] == Beta(3, 2)
