"""Beta's methods on arrays and scalars, with construction included; threads, memory and start-up."""

import os
import subprocess
import tempfile
from functools import partial
from statistics import geometric_mean

from scipy import stats

from benchmarks.peers import PEERS, time_fastest_peer
from benchmarks.regimes import generate_regimes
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
from betabayes import Beta


def call_method(name, a, b, x):
    return Beta(a, b).rvs(rng=1) if name == "rvs" else getattr(Beta(a, b), name)(x)


def benchmark_arrays(rng, size=100_000):
    inputs, rows = list(generate_regimes(size, rng)), []
    for name in PEERS:
        times, ratios = [], []
        for _, a, b, x, p in inputs:
            argument = p if name == "ppf" else x
            with limit_threads(1):
                times.append(time_call(partial(call_method, name, a, b, argument), 9))
            ratios.append(time_fastest_peer(name, a, b, argument) / times[-1])
        cells = [f"{ratio:.1f}x" for ratio in (*ratios, geometric_mean(ratios))]
        rows.append([name, *cells, format_duration(geometric_mean(times) / size)])
    header = ["", *(name for name, *_ in inputs), "geometric mean", "ours, each"]
    print_table(f"{size:,} elements on one thread, against the faster of SciPy and R", header, rows)


def benchmark_scalars(rng, size=500):
    inputs, rows = list(generate_regimes(size, rng)), []
    for name in ("cdf", "ppf"):
        method, peer, cells = getattr(Beta, name), getattr(stats.beta, name), []
        for _, a, b, x, p in inputs:
            cases = list(zip(a.tolist(), b.tolist(), (p if name == "ppf" else x).tolist(), strict=True))
            betabayes_seconds = (
                time_call(lambda f=method, cases=cases: [f(Beta(a, b), x) for a, b, x in cases]) / size
            )
            peer_seconds = time_call(lambda f=peer, cases=cases: [f(x, a, b) for a, b, x in cases]) / size
            cells.append(f"{peer_seconds / betabayes_seconds:.1f}x ({format_duration(betabayes_seconds)})")
        rows.append([name, *cells])
    print_table("One scalar, against scipy.stats.beta", ["", *(name for name, *_ in inputs)], rows)


def benchmark_threads(rng):
    rows = []
    for size in (100_000, 4_000_000):
        _, a, b, x, p = next(generate_regimes(size, rng))
        cells = []
        for name, argument in (("pdf", x), ("cdf", x), ("ppf", p), ("rvs", x)):
            times = []
            for count in (1, 2):
                with limit_threads(count):
                    times.append(
                        time_call(partial(call_method, name, a, b, argument), 40 if size < 1e6 else 7)
                    )
            cells.append(f"{times[0] / times[1]:.2f}x")
        rows.append([f"{size:,}", *cells])
    print_table("Two threads against one, textbook regime", ["elements", "pdf", "cdf", "ppf", "rvs"], rows)


def benchmark_memory():
    code = "import numpy as np, betabayes as bb; a = np.arange(1, 1 + {}); bb.Beta(a[:, None], a).cdf(0.5)"
    baseline_megabytes, peak_megabytes = (
        measure_peak_megabytes(build_python_command(code.format(axis_length))) for axis_length in (10, 10_000)
    )
    overhead_megabytes = peak_megabytes - baseline_megabytes - 800
    print(f"\n100 million elements need {overhead_megabytes:.0f} MB beyond their output and the libraries.")


def benchmark_startup():
    scipy_command = build_python_command("from scipy.stats import beta; print(beta(37, 25).interval(0.95))")
    command_times = format_comparison(time_process([BETABAYES, "rate", "36/60"]), time_process(scipy_command))
    array_setup = "import numpy as np; x = np.linspace(0, 1, 1000)"
    array_times = format_comparison(
        time_process(build_python_command(f"{array_setup}; import betabayes as bb; bb.Beta(2, 3).cdf(x)")),
        time_process(
            build_python_command(f"{array_setup}; from scipy.special import betainc; betainc(2, 3, x)")
        ),
    )
    rows = [
        ["`betabayes rate 36/60`, against `scipy.stats`", *command_times],
        ["cdf of 1,000 elements with a warm cache, against `scipy.special`", *array_times],
    ]
    print_table("Whole processes", ["", "ours", "SciPy one-liner", "ratio"], rows)
    code = "import time, betabayes as bb; t = time.time(); bb.Beta([2], 3).{}(0.5); print(time.time() - t)"
    rows = []
    for name in ("pdf", "cdf", "ppf", "hdi"):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            runs = [
                subprocess.check_output(build_python_command(code.format(name)), env=environment)
                for _ in range(2)
            ]
        rows.append([name, *(format_duration(float(run)) for run in runs)])
    print_table("The first array call of a process", ["", "compiling", "from the cache"], rows)


def run_suite(rng):
    benchmark_arrays(rng)
    benchmark_scalars(rng)
    benchmark_threads(rng)
    benchmark_memory()
    benchmark_startup()
