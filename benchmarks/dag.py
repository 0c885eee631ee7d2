"""Generative DAGs: exact inference against NumPyro and against direct counting, and NUTS against NumPyro."""

import subprocess
import time
from functools import partial

import numpy as np
import pandas as pd

import betabayes as bb
from benchmarks.timing import build_python_command, format_comparison, print_table, time_call, time_process

COIN_SCRIPT = """
import betabayes as bb
graph = bb.dag_create().dag_node("Outcome", "x", rhs="bernoulli(theta)", data=[1] * 20 + [0] * 2)
graph = graph.dag_node("Rate", "theta", rhs="beta(2, 2)", child="x")
"""
# causact runs one chain. Disabling the progress bar favors NumPyro.
NUMPYRO_COIN_SCRIPT = """
import jax, numpy as np, numpyro, numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
def model(x):
    numpyro.sample("x", dist.Bernoulli(numpyro.sample("theta", dist.Beta(2, 2))), obs=x)
mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=4000 // {chains}, num_chains={chains},
            chain_method="sequential", progress_bar=False)
mcmc.run(jax.random.PRNGKey(1), np.array([1] * 20 + [0] * 2))
mcmc.print_summary()
"""


def time_process_once(code):
    """Return the wall time of one process that runs `code`."""
    start = time.perf_counter()
    subprocess.run(build_python_command(code), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def benchmark_processes():
    exact = time_process(build_python_command(COIN_SCRIPT + "print(graph.infer())"))
    one_chain_seconds = time_process(build_python_command(NUMPYRO_COIN_SCRIPT.format(chains=1)), repeats=1)
    sampling_seconds, four_chain_seconds = (
        time_process_once(COIN_SCRIPT + "graph.dag_numpyro(progress=False)"),
        time_process_once(NUMPYRO_COIN_SCRIPT.format(chains=4)),
    )
    print_table(
        "20 successes in 22, as a whole process",
        ["method", "betabayes", "NumPyro", "ratio"],
        [
            ["exact, against one chain", *format_comparison(exact, one_chain_seconds)],
            ["four chains each", *format_comparison(sampling_seconds, four_chain_seconds)],
        ],
    )


def infer_group_rates(outcomes, groups):
    graph = bb.dag_create().dag_node("Outcome", "y", "bernoulli(theta)", data=outcomes)
    graph = graph.dag_node("Rate", "theta", "beta(2, 2)")
    return graph.dag_plate("Group", "x", "theta", groups, add_data_node=True).infer()["theta"]


def count_with_bincount(outcomes, groups):
    return np.bincount(groups, outcomes), np.bincount(groups)


def count_with_pandas(outcomes, groups):
    return pd.Series(outcomes).groupby(groups, observed=True).agg(["sum", "size"])


def benchmark_large_data(rng, row_count=10_000_000, group_count=10_000):
    codes, outcomes = rng.integers(0, group_count, row_count), rng.integers(0, 2, row_count)
    names = pd.Series([f"shop {code}" for code in range(group_count)]).take(codes).reset_index(drop=True)
    cases = [
        ("0 to 9,999", codes, "numpy.bincount", count_with_bincount),
        ("scattered integers", rng.integers(0, 10**12, group_count)[codes], "pandas", count_with_pandas),
        ("text", names, "pandas", count_with_pandas),
        ("categories", names.astype("category"), "pandas", count_with_pandas),
    ]
    table = []
    for label_type, groups, peer_name, peer in cases:
        times = (time_call(partial(call, outcomes, groups), repeats=2) for call in (infer_group_rates, peer))
        table.append([label_type, peer_name, *format_comparison(*times)])
    title = (
        f"{row_count:,} rows in {group_count:,} groups: building and solving the graph, against only counting"
    )
    print_table(title, ["group labels", "counted by", "betabayes", "peer", "ratio"], table)


def run_suite(rng):
    benchmark_processes()
    benchmark_large_data(rng)
