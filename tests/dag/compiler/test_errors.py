import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from graphs import build_car_graph, build_coin_graph, build_graph

import betabayes as bb

UNIFORM_PRIOR = {"p": "beta(1, 1)"}
OVERSIZED_GRAPH = (
    build_graph(**UNIFORM_PRIOR)
    .dag_plate("a", "a", "p", range(20_000))
    .dag_plate("b", "b", "p", range(20_000))
)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: build_graph(a="normal(b, 1)", b="a + 1"), "cycle 'a' -> 'b' -> 'a'"),
        (lambda: build_graph(a="normal(a, 1)"), "node 'a': it depends on itself"),
        (lambda: build_coin_graph().dag_edge("x", "theta"), "cycle"),
        (
            lambda: build_coin_graph(rhs="bernoulli(thetta)"),
            "node 'x': there is no node 'thetta'; did you mean 'theta'?",
        ),
        (
            lambda: build_coin_graph().dag_node("z", rhs="1", child="X"),
            "node 'z': there is no node 'X'; did you mean 'x'?",
        ),
        (
            lambda: build_coin_graph().dag_plate("P", "j", "teta", [1]),
            "plate 'j': there is no node 'teta'; did you mean",
        ),
        (
            lambda: build_graph(y="bernouli(0.5)"),
            "node 'y': there is no function or distribution 'bernouli'; did you",
        ),
        (lambda: build_graph(y="normal"), "node 'y': rhs must include the parameters of normal(mean, sd)"),
        (lambda: build_graph(y="normal(0)"), "node 'y': normal(mean, sd) is missing sd"),
        (lambda: build_graph(y="normal(0, 1, 2)"), "too many arguments"),
        (lambda: build_graph(y="normal(0, sigma=1)"), "takes no argument 'sigma'"),
        (lambda: build_graph(y="normal(sd=1, sd=2)"), "got multiple values for sd"),
        (lambda: build_graph(y="poisson(1, truncation=c(0, 3))"), "takes no argument 'truncation'"),
        (lambda: build_graph(y="normal(0, 1, truncation=3)"), "a lower and an upper bound"),
        (lambda: build_graph(y="normal(0, 1, truncation=c(2, 1))"), "must leave a nonempty support"),
        (lambda: build_graph(y="gamma(1, 1, truncation=c(-2, -1))"), "must leave a nonempty support"),
        (lambda: build_graph(y="uniform(0, 1, truncation=c(2, 3))"), "must leave a nonempty support"),
        (lambda: build_graph(y="exp(1, 2)"), "exp takes one argument"),
        (lambda: build_graph(y="1 + normal(0, 1)"), "requires a separate node"),
        (lambda: build_graph(y="normal(0, -1)"), "node 'y': sd of normal must be above 0, not -1"),
        (lambda: build_graph(y="normal(1 / 0, 1)"), "must be a finite number, not inf"),
        (lambda: build_graph(y="normal(9^9^9^9, 1)"), "must be a finite number, not inf"),
        (lambda: build_graph(y="uniform(1, 0)"), "min must be below max"),
        (lambda: build_graph(y="dirichlet(2)"), "alpha of dirichlet must be a vector"),
        (lambda: build_graph(y="multivariate_normal(c(0, 0), [[1, 2], [2, 1]])"), "positive definite"),
        (lambda: build_graph(y="multivariate_normal(c(0, 0, 0), [[1, 0], [0, 1]])"), "unequal lengths"),
        (lambda: build_graph(y="log(0 - 1)", **UNIFORM_PRIOR), "node 'y': its formula gives nan"),
        (
            lambda: build_graph(y=("binomial(n, p)", [1, 2]), n=[3, 4, 5], **UNIFORM_PRIOR),
            "node 'y': unequal lengths: it has 2 rows",
        ),
        (lambda: build_graph(a=[1, 2], b=[3, 4, 5], z="a + b", **UNIFORM_PRIOR), "node 'z': unequal lengths"),
        (lambda: build_car_graph(cards=[1, 0, 1]), "node 'y': unequal lengths"),
        (lambda: build_car_graph().dag_node("z", rhs="sum(theta * c(1, 2))"), "node 'z': unequal lengths"),
        (lambda: build_graph(z="c(1, c(2, 3))"), "node 'z': unequal lengths"),
        (lambda: build_car_graph(extract=False), "is not indexed"),
        (
            lambda: build_graph(a=[1, 2], b=[3, 4, 5]).dag_plate("R", "i", ["a", "b"]),
            "plate 'i': unequal lengths",
        ),
        (lambda: build_graph(**UNIFORM_PRIOR).dag_plate("R", "i", "p"), "node 'p': plate 'i' has no data"),
        (
            lambda: build_graph(a=[1, 2, 3], p="beta(a, 1)").dag_plate("G", "g", "p", [1, 1, 2]),
            "varies within a level",
        ),
        (lambda: build_car_graph().dag_node("z", rhs="theta['Kya']"), "no level 'Kya'; did you mean 'Kia'?"),
        (
            lambda: build_car_graph().dag_node("z", rhs="theta[y]"),
            "node 'z': node 'y' is an index, but '0' is not a level",
        ),
        (lambda: build_car_graph().dag_node("z", rhs="theta[j]"), "on no plate 'j'"),
        (lambda: build_car_graph().dag_node("z", rhs="theta[Kia]"), "put a level in quotes"),
        (lambda: build_car_graph().dag_node("z", rhs="theta[theta]"), "it is not a node with data"),
        (lambda: build_car_graph().dag_node("z", rhs="theta[y, y]"), "takes a subscript for each"),
        (lambda: build_car_graph().dag_node("z", rhs="x + 1"), "node 'z': 'x' contains labels"),
        (
            lambda: build_graph(y=("bernoulli(p)", [0, 2]), **UNIFORM_PRIOR),
            "node 'y': data for bernoulli must be 0 or 1, not 2 (at",
        ),
        (lambda: build_graph(y=("bernoulli(p)", [0, 0.5]), **UNIFORM_PRIOR), "must be 0 or 1, not 0.5"),
        (
            lambda: build_graph(y=("bernoulli(p)", ["no", "yes"]), **UNIFORM_PRIOR),
            "must be numbers, not labels such as 'yes'",
        ),
        (
            lambda: build_graph(y=("binomial(3, p)", [1, 4]), **UNIFORM_PRIOR),
            "data must not exceed size, but got 4 and 3",
        ),
        (
            lambda: build_graph(y=("binomial(2.5, p)", [1]), **UNIFORM_PRIOR),
            "size of binomial must be an integer",
        ),
        (
            lambda: build_graph(y=("binomial(9 * p, 0.5)", [1]), **UNIFORM_PRIOR),
            "size must be an integer or data",
        ),
        (lambda: build_graph(y=("geometric(p)", [-1]), **UNIFORM_PRIOR), "not -1"),
        (lambda: build_graph(y=("pareto(p, 2)", [1]), **UNIFORM_PRIOR), "must not be below b"),
        (
            lambda: build_graph(y=("normal(p, 1, truncation=c(0, 1))", [2]), **UNIFORM_PRIOR),
            "must not exceed the truncation",
        ),
        (lambda: build_graph(y=("categorical(c(p, 1))", [3]), **UNIFORM_PRIOR), "from 1 to 2, not 3"),
        (lambda: build_graph(y=("multinomial(3, c(p, 1))", [1, 1]), **UNIFORM_PRIOR), "must sum to size"),
        (lambda: build_graph(y=("bernoulli(p)", []), **UNIFORM_PRIOR), "node 'y': data is empty"),
        (lambda: build_graph(y=("p + 1", [1]), **UNIFORM_PRIOR), "both a formula and data"),
        (
            lambda: build_graph(y="bernoulli(p)", **UNIFORM_PRIOR),
            "node 'y': bernoulli is discrete, so it cannot be unobserved",
        ),
        (lambda: build_coin_graph().dag_node("Price", "d", dec=True), "node 'd': rhs and data are both None"),
        (lambda: build_coin_graph().dag_merge(build_coin_graph()), "already has a node"),
        (lambda: build_coin_graph().dag_edge("a", "b", "dotted"), "type must be"),
        (
            lambda: build_coin_graph().dag_node("a", "b", "1", None, None, [1, 0]),
            "node 'b': obs must be True or False",
        ),
        (lambda: bb.dag_create(), "nothing to infer"),
        (lambda: build_graph(y="1" + " " * 10_000), "node 'y': rhs must have at most 10,000 characters"),
        (lambda: build_graph(y="-" * 9000 + "1"), "node 'y': rhs exceeds the maximum nesting depth of 100"),
        (lambda: build_graph(y="(" * 4000 + "1" + ")" * 4000), "nesting depth of 100"),
        (lambda: build_graph(y="+".join("1" * 4000)), "nesting depth of 100"),
        (lambda: build_graph(y="^".join("1" * 4000)), "nesting depth of 100"),
        (lambda: OVERSIZED_GRAPH, "node 'p': it must have at most 100,000,000 values"),
    ],
)
def test_error_names_node_and_cause(build, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        build().infer()


@pytest.mark.parametrize(
    "data",
    [
        [1, np.nan],
        [1, None],
        ["a", None],
        ["a", np.nan],
        [np.nan, "a"],
        pd.Series(["a", None]),
        pd.Series([1, None], dtype="Int64"),
        pl.Series(["a", None]),
        pl.Series([1, None]),
        np.ma.array([1, 2], mask=[0, 1]),
        "column",
        {1, 2},
        [[1], [1, 2]],
        [1j],
        object(),
        [1, np.inf],
        np.array(["2020-01-01", "NaT"], "datetime64[D]"),
    ],
)
def test_invalid_data_is_rejected(data):
    with pytest.raises(ValueError, match="node 'y': data must"):
        bb.dag_create().dag_node("y", data=data)
    with pytest.raises(ValueError, match="plate 'j': data must"):
        bb.dag_create().dag_plate("J", "j", "y", data)


def test_formulas_at_size_limits_compile():
    graph = build_graph(z="+".join("p" * 100), wide=f"sum({','.join('p' * 4000)})", **UNIFORM_PRIOR)
    fit = graph.infer(num_samples=16)
    assert 40 * fit["z"] == pytest.approx(fit["wide"])
    assert "p + p" in graph.dag_numpyro(mcmc=False)
    assert "p + p" in graph.dag_render().dot


def test_duplicate_column_names_raise():
    with pytest.raises(ValueError, match="both have a column 'theta_Kia'"):
        build_car_graph().dag_node("theta_Kia", rhs="1").dag_numpyro()


def test_simulation_rejects_parameters_outside_domain():
    with pytest.raises(
        ValueError, match="node 'y': its parents can take values outside the domain of normal"
    ):
        build_graph(s="normal(0, 1)", y="normal(0, s)").prior_predictive()
    with pytest.raises(ValueError, match="node 'y': the simulated size of binomial must be an integer"):
        build_graph(s="gamma(9, 1)", y="binomial(s, 0.5)").prior_predictive()


@pytest.mark.parametrize(
    ("missing_module", "call", "extra"),
    [
        ("jax", "infer('nuts')", "mcmc"),
        ("pandas", "dag_numpyro()", "mcmc"),
        ("xarray", "infer().to_datatree()", "mcmc"),
        ("pygraphviz", "dag_render().svg()", "graph"),
    ],
)
def test_missing_extra_error_is_one_line(missing_module, call, extra):
    """Uses a new process, because a lazy import that has been resolved is not repeated."""
    code = f"import sys; sys.modules[{missing_module!r}] = None; import betabayes as bb; "
    code += f"bb.dag_create().dag_node('p', rhs='beta(2, 2)').{call}"
    stderr = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert re.match(rf"ModuleNotFoundError: .*pip install '\.\[{extra}\]'", stderr.splitlines()[-1])
