"""Clustered and judge-corrected rates as whole processes: against NumPyro, and against reading the file."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    format_duration,
    print_table,
    time_process,
)

COUNT_OPTIONS = ["--successes", "s", "--trials", "n"]
CLUSTER_COUNT = 1_000_000
NUMPYRO_PROGRAM = """
import jax, numpy, numpyro, numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
numpyro.set_host_device_count(4)
def model():
    rate = numpyro.sample("rate", dist.Uniform())
{body}
mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, num_chains=4, progress_bar=False)
mcmc.run(jax.random.PRNGKey(0))
print(numpy.quantile(mcmc.get_samples()["rate"], [0.025, 0.975]))
"""
CLUSTER_MODEL = """
    s, n = numpy.loadtxt({path!r}, int, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)
    concentration = 1 / numpyro.sample("correlation", dist.Uniform()) - 1
    numpyro.sample("s", dist.BetaBinomial(rate * concentration, (1 - rate) * concentration, n), obs=s)
"""
JUDGE_MODEL = """
    sensitivity, specificity = numpyro.sample("se", dist.Beta(47, 5)), numpyro.sample("sp", dist.Beta(43, 9))
    numpyro.sample("y", dist.Binomial(1000, rate * sensitivity + (1 - rate) * (1 - specificity)), obs=700)
"""


def write_clusters(path, trials, rng):
    successes = rng.binomial(trials, rng.beta(1.2, 2.8, len(trials)))
    pl.DataFrame({"user": np.arange(len(trials)), "s": successes, "n": trials}).write_csv(path)


def run_suite(rng):
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "clusters.csv"))
        rate_command = [BETABAYES, "rate", path, *COUNT_OPTIONS]
        cluster_command = [*rate_command, "--cluster", "user"]
        judge_command = [BETABAYES, "rate", "700/1000", "--sensitivity", "46/50", "--specificity", "42/50"]
        write_clusters(path, np.full(100, 10), rng)
        jobs = {
            "100 clusters of 10": (cluster_command, CLUSTER_MODEL.format(path=path)),
            "a judge's 1,000 labels": (judge_command, JUDGE_MODEL),
        }
        rows = []
        for name, (command, body) in jobs.items():
            peer_command = build_python_command(NUMPYRO_PROGRAM.format(body=body))
            rows.append([name, *format_comparison(time_process(command), time_process(peer_command, 1))])
        print_table(
            "Against NumPyro's NUTS, 4 chains of 1,000 draws", ["job", "betabayes", "NumPyro", "ratio"], rows
        )

        write_clusters(path, rng.zipf(2, CLUSTER_COUNT).clip(1, 100_000), rng)
        readers = {
            "tally by cluster": build_python_command(
                f"import betabayes; betabayes.tally({path!r}, successes='s', trials='n', by='user')"
            ),
            "rate --pooled": [*rate_command, "--pooled"],
            "pandas.read_csv": build_python_command(f"import pandas; pandas.read_csv({path!r})"),
        }
        seconds = time_process(cluster_command, 3)
        reader_seconds = {name: time_process(command, 3) for name, command in readers.items()}
        rows = [
            [name, format_duration(seconds), format_duration(value), f"{seconds / value:.2f}x"]
            for name, value in reader_seconds.items()
        ]
        print_table(
            "A million clusters of heavy-tailed sizes",
            ["reader", "rate --cluster", "reading", "multiple"],
            rows,
        )
