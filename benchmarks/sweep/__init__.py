"""The public functions at every size, and every command, against its fastest peer. Lowest ratios first."""

import time
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import special, stats

from benchmarks.regimes import generate_regimes
from benchmarks.sweep.elementwise import CASES, STATISTICS, bind_method
from benchmarks.sweep.experiments import EXPERIMENT_JOBS
from benchmarks.sweep.jobs import JOBS
from benchmarks.sweep.single_rate import SINGLE_RATE_JOBS
from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    limit_threads,
    measure_peak_megabytes,
    print_table,
    time_process,
)

SIZES = (1, 10, 100, 1000, 10_000, 10**5, 10**6)
MAX_CALL_SECONDS = 2.0
ALL_JOBS = JOBS | EXPERIMENT_JOBS | SINGLE_RATE_JOBS
EXAMPLES = Path(__file__).parents[2] / "examples"
FILE_IMPORTS = "import pandas, scipy.special"
COMMANDS = {
    "rate 36/60": "from scipy.stats import beta; print(beta(37, 25).interval(0.95))",
    f"rate {EXAMPLES}/signups.csv --outcome signed_up --by page": (
        f"import pandas; from scipy.stats import beta; g = pandas.read_csv('{EXAMPLES}/signups.csv')"
        ".groupby('page').signed_up.size(); print(beta(g, g).interval(0.95))"
    ),
    "prior --between 2% 6%": "import scipy.stats, scipy.optimize",
    "compare 120/1000 141/1000": (
        "from bayesian_testing.experiments import BinaryDataTest; test = BinaryDataTest(); "
        "[test.add_variant_data_agg(str(s), 1000, s) for s in (120, 141)]; print(test.evaluate())"
    ),
    "plan --rates 0.182,0.19": "import scipy.stats",
    "rank 1/2 40/100 90/300 12/80 3/50": "import scipy.stats, scipy.optimize",
    "churn 1000 640 480 395 338": "import scipy.special, scipy.optimize",
    "compare 30/200 18/200 --odds-ratio --nnt": "import scipy.stats",
    f"compare {EXAMPLES}/sites.csv --arm drug --successes cured --trials patients --strata site": (
        FILE_IMPORTS
    ),
    f"compare {EXAMPLES}/checkout.csv --arm page --frequency users --outcome ordered --guardrail crashed": (
        FILE_IMPORTS
    ),
    f"rate {EXAMPLES}/task_samples.csv --successes passed --trials samples --pass-at 1,5,20": FILE_IMPORTS,
    f"rate {EXAMPLES}/weekly.csv --successes bought --trials visitors --over week": FILE_IMPORTS,
    "plan 16/23 --final-trials 40 --null-rate 60%": "import scipy.stats",
    "plan --final-trials 36 --null-rate 20% --target-rate 40%": "import scipy.special",
    "plan --reliability 99% --failures 1": "import scipy.special",
}
# A command's row is named by its subcommand, as in "betabayes compare".
COMMAND_ROWS = {line: f"betabayes {line.split()[0]}" for line in COMMANDS}
ROW_NAMES = frozenset([*CASES, *STATISTICS, *ALL_JOBS, *COMMAND_ROWS.values()])


def select_rows(table, row_names):
    return [(name, value) for name, value in table.items() if name in row_names]


def time_short_call(call):
    """Return the minimum time per call, repeating short calls to exceed the timer resolution."""
    times = []
    for repeats in (1, 1, None, None, None):
        repeats = repeats or int(min(300, 1 + 0.002 / times[-1]))
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        times.append((time.perf_counter() - start) / repeats)
        if len(times) > 1 and times[-1] > 0.05:
            break
    return min(times)


def bind_inputs(function, inputs, shared, size):
    a, b, x = (values[:size] if size > 1 else float(values[0]) for values in inputs)
    return partial(function, 12.5, 30.0, x) if shared else partial(function, a, b, x)


def measure_peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare_times_by_size(bind_betabayes, peer_binders, sizes):
    """Return the minimum ratio, and a table cell for each of SIZES and for the peak bytes per element.

    Each binder maps a size to a call. Sizes that would take over MAX_CALL_SECONDS are skipped.
    """
    ratios = {}
    for size, next_size in zip(sizes, [*sizes[1:], 0], strict=True):
        own_seconds, *peer_seconds = (time_short_call(bind(size)) for bind in (bind_betabayes, *peer_binders))
        ratios[size] = min(peer_seconds) / own_seconds
        expected_seconds = max(own_seconds, *peer_seconds) * next_size / size
        if size >= 100 and expected_seconds > MAX_CALL_SECONDS:
            break
    cells = {size: f"{ratio:.2g}x" if ratio < 10 else f"{ratio:,.0f}x" for size, ratio in ratios.items()}
    size = min(max(ratios), 100_000)
    bytes_per_element = measure_peak_bytes(bind_betabayes(size)) / size
    return min(ratios.values()), [*(cells.get(size, "") for size in SIZES), f"{bytes_per_element:,.0f}"]


def print_sorted_table(title, rows, *labels):
    header = ["", *labels, *(f"{size:,}" for size in SIZES), "peak bytes each"]
    if rows:
        print_table(title, header, [row for _, row in sorted(rows)])


def benchmark_functions(rng, row_names):
    _, a, b, x, _ = next(generate_regimes(max(SIZES), rng))
    elementwise_inputs, rows = (a, b, np.clip(x, 1e-9, 1 - 1e-9)), []
    for shared, inputs in ((False, elementwise_inputs), (True, (a, b, rng.beta(12.5, 30.0, len(x))))):
        for name, implementations in select_rows(CASES if shared else CASES | STATISTICS, row_names):
            own, *peers = (partial(bind_inputs, function, inputs, shared) for function in implementations)
            min_ratio, cells = compare_times_by_size(own, peers, SIZES)
            rows.append((min_ratio, [name, "shared" if shared else "own", *cells]))
    print_sorted_table("Functions on one thread, in the textbook regime", rows, "shapes")


def benchmark_jobs(rng, row_names):
    rows = []
    for name, (unit, min_size, max_size, draw, *implementations) in select_rows(ALL_JOBS, row_names):
        inputs = cache(partial(draw, rng))
        own, *peers = (lambda size, f=f, inputs=inputs: partial(f, *inputs(size)) for f in implementations)
        min_ratio, cells = compare_times_by_size(
            own, peers, [size for size in SIZES if min_size <= size <= max_size]
        )
        rows.append((min_ratio, [name, unit, *cells]))
    print_sorted_table("Whole jobs on one thread", rows, "size in")


def benchmark_cdf_by_regime(rng):
    rows = {}
    for size in SIZES[1:5]:
        for name, a, b, x, _ in generate_regimes(size, rng):
            own = time_short_call(partial(bind_method("cdf"), a, b, x))
            peers = (
                time_short_call(partial(special.betainc, a, b, x)),
                time_short_call(partial(stats.beta.cdf, x, a, b)),
            )
            rows.setdefault(name, []).append(" / ".join(f"{peer / own:.2f}x" for peer in peers))
    title = "Beta(a, b).cdf(x) against the bare scipy.special.betainc / against scipy.stats.beta"
    print_table(
        title, ["", *(f"{size:,}" for size in SIZES[1:5])], [[name, *row] for name, row in rows.items()]
    )


@cache
def time_peer_script(code):
    return time_process(build_python_command(code), 3)


def benchmark_commands(row_names):
    rows = []
    for line, code in COMMANDS.items():
        if COMMAND_ROWS[line] not in row_names:
            continue
        command = [BETABAYES, *line.split()]
        own, peer = time_process(command, 3), time_peer_script(code)
        row = [
            f"`{line.replace(f'{EXAMPLES}/', '')}`",
            *format_comparison(own, peer),
            f"{measure_peak_megabytes(command):.0f} MB",
        ]
        rows.append((peer / own, row))
    title = "Commands, against a one-line script, or against just the imports that a script would need"
    if rows:
        print_table(title, ["", "ours", "peer", "ratio", "peak memory"], [row for _, row in sorted(rows)])


def run_suite(rng, row_names=ROW_NAMES):
    with limit_threads(1), np.errstate(all="ignore"):
        if "cdf" in row_names:
            benchmark_cdf_by_regime(rng)
        benchmark_functions(rng, row_names)
        benchmark_jobs(rng, row_names)
    benchmark_commands(row_names)
