"""Axis alignment, checked in both the NumPy draws and the generated NumPyro model."""

import jax
import numpy as np
import pytest
from graphs import (
    CARDS,
    CARS,
    GYM,
    build_car_graph,
    build_graph,
    build_gym_graph,
    compute_log_densities,
    load_script_model,
)
from numpyro import handlers
from scipy import special, stats

from betabayes import Beta

CODES = [2, 1, 2, 0, 1, 1, 2, 1]


def assert_formula_values(graph, rate, compute_expected):
    """Assert that node z equals `compute_expected` of each draw of node `rate`."""
    fit = graph.infer(num_samples=16)
    expected = np.array([compute_expected(draw) for draw in fit.draws(rate)])
    assert fit["z"].shape == expected.shape
    assert fit["z"] == pytest.approx(expected)
    with jax.enable_x64(True):
        conditioned = handlers.substitute(
            load_script_model(graph), {rate: jax.numpy.array(fit.draws(rate)[0])}
        )
        assert np.array(
            jax.jit(lambda: handlers.trace(conditioned).get_trace()["z"]["value"])()
        ) == pytest.approx(expected[0])


@pytest.mark.parametrize(
    ("rhs", "on_plate", "expected"),
    [
        ("2 * theta", False, lambda theta: 2 * theta[CODES]),
        ("theta[x] + y", False, lambda theta: theta[CODES] + CARDS),
        ("2 * theta", True, lambda theta: 2 * theta),
        ("3", True, lambda theta: np.full(3, 3.0)),
        ("theta - mean(theta)", True, lambda theta: theta - theta.mean()),
        ("max(theta) - min(theta)", False, np.ptp),
        ("sum(theta * y)", False, lambda theta: theta[CODES] @ CARDS),
        ("mean(theta[x])", False, lambda theta: theta[CODES].mean()),
        ("theta['Kia'] - theta[\"Audi\"]", False, lambda theta: theta[2] - theta[0]),
        (
            "max(theta, 0.5, 0.4) + mean(1, theta, 2)",
            True,
            lambda theta: np.maximum(theta, 0.5) + (theta + 3) / 3,
        ),
        ("c(theta, 2 * theta)", True, lambda theta: np.outer(theta, [1, 2])),
        ("sum(theta * c(1, 2, 4))", False, lambda theta: theta @ [1, 2, 4]),
        ("sum(c(theta, 1, theta))", True, lambda theta: 2 * theta + 1),
        ("(-2)^2 * -theta^2^0.5 + 2^-1", True, lambda theta: -4 * theta ** (2**0.5) + 0.5),
        (
            "exp(theta) + log(theta) * sqrt(theta)",
            True,
            lambda theta: np.exp(theta) + np.log(theta) * theta**0.5,
        ),
        (
            "log1p(theta) / expm1(theta) + abs(-theta)",
            True,
            lambda theta: np.log1p(theta) / np.expm1(theta) + theta,
        ),
        ("ilogit(theta) - logit(theta)", True, lambda theta: special.expit(theta) - special.logit(theta)),
    ],
)
def test_formulas_of_plated_rate_match_numpy(rhs, on_plate, expected):
    graph = build_graph(y=("bernoulli(theta)", CARDS), theta="beta(2, 2)", z=rhs)
    assert_formula_values(
        graph.dag_plate("Car", "x", ["theta", "z"] if on_plate else "theta", CARS, True), "theta", expected
    )


def test_extract_and_edge_type_override_plates():
    double, mean = {"label": "z", "rhs": "2 * theta"}, {"label": "z", "rhs": "mean(theta)"}
    assert_formula_values(
        build_car_graph().dag_node(**double).dag_edge("theta", "z", "solid"), "theta", lambda theta: 2 * theta
    )
    assert_formula_values(
        build_car_graph(extract=False).dag_node(**double).dag_edge("theta", "y", "extract"),
        "theta",
        lambda theta: 2 * theta,
    )
    assert_formula_values(
        build_car_graph(extract=True).dag_node(**mean), "theta", lambda theta: theta[CODES].mean()
    )


def test_reduction_keeps_node_plates():
    graph = build_graph(k=("binomial(n, p)", GYM["signed"]), n=GYM["trials"], p="beta(2, 2)", z="mean(p)")
    graph = graph.dag_plate("Stretch", "x", "p", GYM["stretch"]).dag_plate("Gym", "j", ["p", "z"], GYM["gym"])
    assert_formula_values(graph, "p", lambda p: p.mean(axis=0))
    assert_formula_values(
        build_gym_graph().dag_node("z", rhs="sum(p['Yoga', j] * n)"),
        "p",
        lambda p: p[1, [2, 2, 0, 0, 1, 2, 0]] @ GYM["trials"],
    )


def test_explicit_index_node_selects_levels():
    """The plate lists each level once, and the node with its label gives each row's level."""
    graph = build_graph(y=("bernoulli(theta)", CARDS), theta="beta(2, 2)", x=CARS)
    for data, posterior in (
        (CARS, Beta([3, 5, 3], [2, 3, 4])),
        (["VW", "Kia", "Jeep", "Audi"], Beta([3, 5, 3, 2], [2, 3, 4, 2])),
    ):
        assert graph.dag_plate("Car", "x", "theta", data).infer()["theta"] == posterior


def test_boolean_index_and_single_column_data_are_accepted():
    flags = np.array([True, False, True])
    fit = (
        build_graph(y=("bernoulli(p)", [[1], [0], [1]]), p="beta(1, 1)", x=flags)
        .dag_plate("Flag", "x", "p", flags)
        .infer()
    )
    assert (fit["p", True], fit["p_False"]) == (Beta(3, 1), Beta(1, 2))


def test_observed_node_with_plate_label_is_not_index():
    graph = build_graph(x=("bernoulli(theta)", [1, 1, 0]), theta="beta(1, 1)").dag_plate(
        "Arm", "x", "theta", [0, 1, 1]
    )
    assert graph.infer()["theta"] == Beta([2, 2], [1, 2])


def test_unsorted_plate_keeps_rows_aligned():
    graph = build_graph(k=("binomial(n, p)", [1, 20, 300]), n=[10, 100, 1000], a=[1, 2, 3], p="beta(a, 1)")
    fit = graph.dag_plate("Arm", "j", ["k", "n", "a", "p"], ["c", "a", "b"]).infer()
    assert fit["p"] == Beta([22, 303, 2], [81, 701, 10])


def test_per_level_covariate_requires_sorted_plate():
    graph = build_graph(y=("bernoulli(p)", [1, 0, 1]), a=[10, 20], p="beta(a, 1)")
    assert graph.dag_plate("Arm", "j", ["a", "p"], ["a", "b", "b"]).infer()["p"] == Beta([11, 21], [1, 2])
    with pytest.raises(ValueError, match=r"node 'a'.*order is ambiguous"):
        graph.dag_plate("Arm", "j", ["a", "p"], ["b", "a", "a"]).infer()


def test_plate_without_data_repeats_latent_node_per_row():
    graph = build_graph(k=("binomial(10, p)", [1, 9]), p="beta(1, 1)").dag_plate("Row", "i", ["k", "p"])
    assert graph.infer()["p"] == Beta([2, 10], [10, 2])


@pytest.mark.parametrize("is_crossed", [False, True])
def test_nested_plates_index_parent_level(is_crossed):
    regions, shops, sales = ["S", "N", "S", "N", "S"], [1, 2, 3, 2, 1], [0.1, 0.2, 0.3, 0.4, 0.5]
    graph = build_graph(y=("normal(shop, 1)", sales), shop="normal(region, 2)", region="normal(0, 3)")
    graph = graph.dag_plate("Region", "r", ["region", "shop"] if is_crossed else "region", regions, True)
    graph = graph.dag_plate("Shop", "s", "shop", shops, True)
    region, shop = np.array([-1.0, 1.0]), np.arange(6.0).reshape(2, 3) if is_crossed else np.arange(3.0)
    sites = compute_log_densities(graph, region=region, shop=shop)
    means = shop[[1, 0, 1, 0, 1], [0, 1, 2, 1, 0]] if is_crossed else shop[[0, 1, 2, 1, 0]]
    assert sites["y"] == pytest.approx(stats.norm.logpdf(sales, means))
    assert sites["shop"] == pytest.approx(
        stats.norm.logpdf(shop, region[:, None] if is_crossed else region[[1, 0, 1]], 2)
    )


def test_plated_vectors_match_scipy():
    counts, proportions = [[1, 2, 0], [0, 0, 3], [1, 1, 1]], np.array([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]])
    graph = build_graph(
        k=("multinomial(3, p)", counts), c=("categorical(p)", ["z", "x", "y"]), p="dirichlet(a)", a=[1, 2, 3]
    )
    graph = graph.dag_plate("Shop", "s", "p", ["b", "a", "b"], True)
    sites = compute_log_densities(graph, p=proportions)
    assert sites["k"] == pytest.approx(stats.multinomial.logpmf(counts, 3, proportions[[1, 0, 1]]))
    assert sites["c"] == pytest.approx(np.log([0.1, 0.2, 0.3]))
    assert sites["p"] == pytest.approx(stats.dirichlet.logpdf(proportions.T, [1, 2, 3]))
    draws = graph.prior_predictive(5)
    assert {label: draws[label].shape for label in draws} == {"p": (5, 2, 3), "k": (5, 3, 3), "c": (5, 3)}


def test_vector_aligns_with_column_and_broadcasts_across_plate():
    graph = build_graph(p="dirichlet(c(1, 1, 1))", price=[1, 2, 4], z="sum(p * price)")
    draws = graph.prior_predictive(5)
    assert draws["z"] == pytest.approx(draws["p"] @ [1, 2, 4])
    graph = build_graph(w="gamma(2, 1)", q="dirichlet(w * c(1, 3))").dag_plate(
        "Shop", "s", ["w", "q"], [1, 2]
    )
    sites = compute_log_densities(graph, w=[1, 2], q=[[0.2, 0.8], [0.3, 0.7]])
    assert sites["q"] == pytest.approx(stats.beta.logpdf([0.2, 0.3], [1, 2], [3, 6]))


def test_unindexed_plated_node_is_vector_parameter():
    graph = build_graph(
        y=("multivariate_normal(mu, [[s^2, 0], [0, 1]])", [[1, 2], [3, 4]]),
        mu="normal(0, 1)",
        s="exponential(1)",
    )
    sites = compute_log_densities(graph.dag_plate("Part", "j", "mu", ["a", "b"]), mu=[0.5, 1.5], s=2)
    assert sites["y"] == pytest.approx(stats.multivariate_normal.logpdf([[1, 2], [3, 4]], [0.5, 1.5], [4, 1]))


@pytest.mark.parametrize(
    ("index", "posterior"), [("cab", Beta([10, 21, 31], [2, 1, 1])), ("aab", Beta([11, 21, 30], [2, 1, 1]))]
)
def test_index_of_plate_length_preserves_covariate_order(index, posterior):
    graph = build_graph(y=("bernoulli(p)", [1, 0, 1]), p="beta(a, 1)", a=[20, 10, 30], x=list(index))
    assert graph.dag_plate("Arm", "x", ["p", "a"], ["b", "a", "c"]).infer()["p"] == posterior


def test_index_of_plate_length_preserves_nesting():
    graph = build_graph(y=("bernoulli(p)", [1, 1, 0, 0]), p="theta", theta="beta(1, 1)", s=[1, 2, 3, 4])
    graph = graph.dag_plate("Shop", "s", "p", [4, 3, 2, 1]).dag_plate("Region", "r", "theta", list("NNSS"))
    assert graph.infer()["theta"] == Beta([1, 3], [3, 1])


@pytest.mark.parametrize("columns", [2, 3])
def test_matrix_data_aligns_with_crossed_plates(columns):
    counts = np.arange(2 * columns).reshape(2, columns)
    graph = build_graph(k=("binomial(n, p)", counts), n=2 * counts + 1, p="beta(1, 1)")
    graph = graph.dag_plate("Gym", "j", list("knp"), [1, 2]).dag_plate(
        "Day", "d", list("knp"), range(columns)
    )
    assert graph.infer()["p"] == Beta(counts + 1, counts + 2)


def test_subscript_accepts_any_data_node():
    graph = build_graph(p="beta(1, 2)", home=list("CAB"), away=list("ABA"), z="p[home] - p[away]")
    assert_formula_values(
        graph.dag_plate("Team", "t", "p", list("BCA")), "p", lambda p: p[[2, 0, 1]] - p[[0, 1, 0]]
    )
    graph = build_gym_graph().dag_node("w", data=[10, 2]).dag_node("z", rhs="p['Yoga', w]")
    assert_formula_values(graph, "p", lambda p: p[1, [2, 0]])
    draws = build_graph(p="dirichlet(c(1, 2, 3))", w=[3, 1], z="p[w]").prior_predictive(5)
    assert draws["z"] == pytest.approx(draws["p"][:, [2, 0]])
    with pytest.raises(ValueError, match="node 'u': unequal lengths: 'x' has 7 and 'w' has 2 rows"):
        graph.dag_node("u", rhs="p[x, w]").infer()


def test_observed_subscript_indexes_per_row():
    graph = build_graph(
        y=("bernoulli(p[x])", [1, 0]), p="beta(1, 1)", x=("bernoulli(q)", [1, 0]), q="beta(1, 1)"
    )
    assert graph.dag_plate("Treated", "x", "p", [0, 1]).infer()["p"] == Beta([1, 2], [2, 1])


def test_vector_literal_aligns_with_plate_levels():
    graph = build_graph(theta="beta(1, 1)", price="c(1, 2, 4)", z="theta * price")
    assert_formula_values(
        graph.dag_plate("Arm", "j", ["theta", "price", "z"], list("abc")),
        "theta",
        lambda theta: theta * [1, 2, 4],
    )


@pytest.mark.parametrize("prior", ["beta(c(10, 20), 1)", Beta([10, 20], 1)])
def test_vector_with_ambiguous_order_raises(prior):
    graph = build_graph(k=("binomial(5, p)", [1, 2])).dag_node("p", rhs=prior)
    assert graph.dag_plate("Arm", "j", "p", ["a", "b"]).infer()["p"] == Beta([11, 22], [5, 4])
    with pytest.raises(ValueError, match=r"node 'p'.*order is ambiguous"):
        graph.dag_plate("Arm", "j", "p", ["b", "a"]).infer()


def test_summary_rejects_column_name():
    fit = build_car_graph().infer()
    assert (len(fit), fit.count_values("theta"), fit["theta_Kia"]) == (1, 3, Beta(3, 4))
    with pytest.raises(KeyError, match="did you mean 'theta'"):
        fit.summary("theta_Kia")


def test_covariate_uses_coarser_plate_for_empty_cells():
    graph = build_graph(p="beta(a, 1)", a=[1, 1, 5]).dag_plate("Shop", "s", "p", [1, 2, 3])
    assert graph.dag_plate("Region", "r", "p", list("NNS")).infer()["p"] == Beta([[1, 5]] * 3, 1)


def test_rate_broadcast_to_plate_is_conjugate():
    graph = build_graph(y=("bernoulli(p)", CARDS), p="theta", theta="beta(2, 2)").dag_plate(
        "Car", "x", "p", CARS
    )
    assert graph.infer("exact")["theta"] == Beta(7, 5)
    halves = graph.dag_plate("Half", "h", ["theta", "p"], [1, 1, 1, 1, 2, 2, 2, 2])
    assert halves.infer("exact")["theta"] == Beta([4, 5], [4, 3])
