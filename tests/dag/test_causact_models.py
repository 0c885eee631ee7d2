"""Models from causact's manual, with each `rhs` unchanged, on synthetic data."""

import numpy as np
import pytest
from graphs import compute_log_densities
from scipy import special, stats

import betabayes as bb


def test_chimpanzee_model_indexes_three_plates():
    rng = np.random.default_rng(1)
    actor, block, treatment, pulled = (rng.integers(0, count, 80) for count in (7, 6, 4, 2))
    graph = (
        bb.dag_create()
        .dag_node("Pull", "L", rhs="bernoulli(p)", data=pulled)
        .dag_node("Chance", "p", rhs="ilogit(alpha + gamma + beta)", child="L")
        .dag_node("Actor Intercept", "alpha", rhs="normal(alphaBar, sigma_alpha)", child="p")
        .dag_node("Block Intercept", "gamma", rhs="normal(0,sigma_gamma)", child="p")
        .dag_node("Treatment Intercept", "beta", rhs="normal(0,0.5)", child="p")
        .dag_node("Mean Intercept", "alphaBar", rhs="normal(0,1.5)", child="alpha")
        .dag_node("Actor Variation", "sigma_alpha", rhs="exponential(1)", child="alpha")
        .dag_node("Block Variation", "sigma_gamma", rhs="exponential(1)", child="gamma")
        .dag_plate("Observation", "i", node_labels=["L", "p"])
        .dag_plate("Actor", "act", node_labels=["alpha"], data=actor + 1, add_data_node=True)
        .dag_plate("Block", "blk", node_labels=["gamma"], data=block + 1, add_data_node=True)
        .dag_plate("Treatment", "trtmt", node_labels=["beta"], data=treatment + 1, add_data_node=True)
    )
    latent_values = {
        label: draws[0] for label, draws in graph.prior_predictive(1).items() if label not in ("L", "p")
    }
    probability = special.expit(
        latent_values["alpha"][actor] + latent_values["gamma"][block] + latent_values["beta"][treatment]
    )
    assert compute_log_densities(graph, **latent_values)["L"] == pytest.approx(
        stats.bernoulli.logpmf(pulled, probability)
    )
    assert "ilogit(alpha[act] + gamma[blk] + beta[trtmt])" in repr(graph)


def test_regression_with_half_cauchy_sd_matches_scipy():
    ratings, complaints = [40, 60, 70], np.array([50, 65, 72])
    graph = (
        bb.dag_create()
        .dag_node("Rating", "y", data=ratings, rhs="normal(mu,sd)")
        .dag_node("Expected Rating", "mu", rhs="int + coef * x", child="y")
        .dag_node("Intercept", "int", rhs="normal(0,10)", child="mu")
        .dag_node("Slope", "coef", rhs="normal(0,10)", child="mu")
        .dag_node("Complaints", "x", data=complaints, child="mu")
        .dag_node("Spread", "sd", rhs="cauchy(0, 3, truncation = c(0,Inf))", child="y")
        .dag_plate("Observation", "i", node_labels=["y", "mu", "x"])
    )
    sites = compute_log_densities(graph, int=2, coef=0.9, sd=7)
    assert sites["y"] == pytest.approx(stats.norm.logpdf(ratings, 2 + 0.9 * complaints, 7))
    assert sites["sd"] == pytest.approx(stats.halfcauchy.logpdf(7, scale=3))


def test_merged_profit_graphs_sum_their_nodes():
    def build_product_graph(name, demand):
        return (
            bb.dag_create()
            .dag_node(f"Demand for {name}", f"d{name}", rhs=demand)
            .dag_node(f"Supply for {name}", f"s{name}", rhs="uniform(0,100)")
            .dag_node(f"Profit for {name}", f"p{name}", rhs=f"min(s{name},d{name})")
            .dag_edge(from_=[f"d{name}", f"s{name}"], to=[f"p{name}"])
        )

    graph = build_product_graph("A", "normal(15,4)").dag_merge(build_product_graph("B", "normal(20,8)"))
    draws = graph.dag_node("Total", "TP", rhs="sum(pA,pB)").dag_edge(["pA", "pB"], ["TP"]).prior_predictive()
    assert draws["TP"] == pytest.approx(
        np.minimum(draws["sA"], draws["dA"]) + np.minimum(draws["sB"], draws["dB"])
    )
