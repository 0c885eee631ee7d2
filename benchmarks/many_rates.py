"""Benchmarks of `fit_prior`, `shrink`, `betabayes rank` and `betabayes churn`."""

import json
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from scipy import optimize, special, stats

import betabayes as bb
from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    format_duration,
    limit_threads,
    measure_peak_megabytes,
    print_table,
    time_call,
    time_process,
)

CASES_PATH = Path(__file__).parent.parent / "tests" / "reference" / "cases.json"
COLUMN_OPTIONS = ["--successes", "s", "--trials", "n"]

# The same model with NumPyro's defaults: one chain, and 1,000 draws after 1,000 warmup iterations.
NUMPYRO_SCRIPT = """
import sys, jax, numpy as np, numpyro, numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
successes, trials = np.loadtxt(sys.argv[1], int, delimiter=",", skiprows=1, unpack=True)
def model():
    mean = numpyro.sample("mean", dist.Uniform())
    concentration = numpyro.sample("concentration", dist.Pareto(0.01, 0.5))
    with numpyro.plate("groups", len(trials)):
        rate = numpyro.sample("rate", dist.Beta(mean * concentration, (1 - mean) * concentration))
        numpyro.sample("successes", dist.Binomial(trials, rate), obs=successes)
sampler = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
sampler.run(jax.random.key(1))
rates = np.asarray(sampler.get_samples()["rate"])
print(rates.mean(0), np.quantile(rates, [0.025, 0.975], axis=0))
"""

SHRINK_SCRIPT = """
import numpy as np, betabayes as bb
successes, trials = np.load({path!r})
rates = bb.shrink(successes=successes, trials=trials)
results = rates.order(), rates.mean(), rates.std(), rates.interval()
"""


def simulate_counts(rng, group_count, max_trials, alpha=6, beta=80):
    trials = np.exp(rng.uniform(np.log(10), np.log(max_trials), group_count)).astype(int)
    return rng.binomial(trials, rng.beta(alpha, beta, group_count)), trials


def prepare_rank_command(path, successes, trials):
    np.savetxt(path, np.column_stack([successes, trials]), "%d", ",", header="s,n", comments="")
    return [BETABAYES, "rank", path, *COLUMN_OPTIONS]


def fit_by_lbfgs(successes, trials):
    def compute_loss(log_shapes):
        return -stats.betabinom.logpmf(successes, trials, *np.exp(log_shapes)).mean()

    return optimize.minimize(compute_loss, [0, 0], method="L-BFGS-B")


def benchmark_fit_prior(rng, group_count=200_000):
    rows = []
    for max_trials in (1_000, 10**7):
        successes, trials = simulate_counts(rng, group_count, max_trials)
        with limit_threads(1):
            betabayes_seconds = time_call(partial(bb.fit_prior, successes=successes, trials=trials))
        rows.append(
            [
                f"10 to {max_trials:,}",
                *format_comparison(betabayes_seconds, time_call(partial(fit_by_lbfgs, successes, trials), 1)),
            ]
        )
    header = ["trials", "fit_prior", "L-BFGS on betabinom.logpmf", "ratio"]
    print_table(f"Fitting a prior to {group_count:,} groups on one thread", header, rows)


def fit_regression_by_lbfgs(successes, trials, x):
    def compute_loss(parameters):
        mean, concentration = special.expit(parameters[0] + parameters[1] * x), np.exp(parameters[2])
        return -stats.betabinom.logpmf(
            successes, trials, mean * concentration, (1 - mean) * concentration
        ).mean()

    return optimize.minimize(compute_loss, [0, 0, 0], method="L-BFGS-B")


def benchmark_regression(rng):
    rows = []
    for group_count in (10_000, 100_000, 1_000_000):
        x = rng.normal(size=group_count)
        mean = special.expit(-2.5 + 0.3 * x)
        successes, trials = simulate_counts(rng, group_count, 10_000, 80 * mean, 80 * (1 - mean))
        fit = partial(bb.fit_prior, successes=successes, trials=trials, covariates={"x": x})
        with limit_threads(1):
            elapsed = time_call(fit, 3 if group_count == 10_000 else 1)
        cells = [format_duration(elapsed), "-", "-"]
        if group_count == 10_000:
            cells = format_comparison(
                elapsed, time_call(partial(fit_regression_by_lbfgs, successes, trials, x), 3)
            )
        rows.append([f"{group_count:,}", *cells])
    header = ["groups", "fit_prior", "L-BFGS on betabinom.logpmf", "ratio"]
    print_table("Regression on one covariate, on one thread. Targets: 10x, and linear time.", header, rows)


def benchmark_rare_event_intervals(rng, group_count=6000):
    successes, trials = np.arange(group_count) == 0, rng.integers(10, 100_000, group_count)
    elapsed = time_call(lambda: bb.shrink(successes=successes, trials=trials).interval())
    title = f"shrink and every interval, for {group_count:,} groups with one success in all"
    print_table(title, ["time"], [[format_duration(elapsed)]])


def benchmark_hierarchical_model(directory):
    counts = next(
        case["input"] for case in json.loads(CASES_PATH.read_text()) if case["kind"] == "fit_counts"
    )
    path = directory / "rats.csv"
    betabayes_seconds, numpyro_seconds = (
        time_process([*prepare_rank_command(path, **counts), "--hyperprior", "gelman"]),
        time_process([*build_python_command(NUMPYRO_SCRIPT), path], 1),
    )
    header = ["", "betabayes rank", "NumPyro, 1,000 draws", "ratio"]
    print_table(
        "The hierarchical model, as a whole process",
        header,
        [["71 rat experiments", *format_comparison(betabayes_seconds, numpyro_seconds)]],
    )


def benchmark_shrink_scaling(rng, directory):
    rows, path = [], directory / "counts.npy"
    for group_count in (100_000, 1_000_000, 10_000_000):
        np.save(path, simulate_counts(rng, group_count, 100_000))
        code = SHRINK_SCRIPT.format(path=str(path))
        elapsed = time_call(partial(exec, code, {}), 1)
        rows.append(
            [
                f"{group_count:,}",
                format_duration(elapsed),
                format_duration(elapsed / group_count),
                f"{measure_peak_megabytes(build_python_command(code)):,.0f} MB",
            ]
        )
    title = "shrink by default, with every group's rank, mean, sd and interval"
    print_table(title, ["groups", "time", "each", "peak memory"], rows)


def benchmark_large_file(rng, directory):
    rows, path = [], directory / "groups.csv"
    for group_count in (1_000_000, 10_000_000):
        successes, trials = simulate_counts(rng, group_count, 100_000)
        table = pl.DataFrame({"id": rng.permutation(group_count), "s": successes, "n": trials})
        table.with_columns(id=pl.format("seller-{}", "id")).write_csv(path)
        for label, options in [
            ("top 10, by row", ["--top", "10"]),
            ("all, by name, to Parquet", ["--name", "id", "--out", directory / "ranks.parquet"]),
        ]:
            command, start = [BETABAYES, "rank", path, *COLUMN_OPTIONS, *options], perf_counter()
            memory = measure_peak_megabytes(command)
            rows.append(
                [f"{group_count:,}", label, format_duration(perf_counter() - start), f"{memory:,.0f} MB"]
            )
    title = "betabayes rank on a CSV file, as a whole process. Target: under 2 GB."
    print_table(title, ["groups", "output", "time", "peak memory"], rows)


def benchmark_churn():
    command = [BETABAYES, "churn", "1000", "640", "480", "395", "338", "--discount", "10%"]
    print_table(
        "Churn with intervals, as a whole process", ["time"], [[format_duration(time_process(command))]]
    )


def run_suite(rng):
    benchmark_fit_prior(rng)
    benchmark_regression(rng)
    benchmark_rare_event_intervals(rng)
    with tempfile.TemporaryDirectory() as directory:
        benchmark_hierarchical_model(Path(directory))
        benchmark_shrink_scaling(rng, Path(directory))
        benchmark_large_file(rng, Path(directory))
    benchmark_churn()
