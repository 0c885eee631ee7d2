"""Time `compare --over` against importing SciPy, and check that time is linear in dates and strata."""

import tempfile
from pathlib import Path

import numpy as np

import betabayes as bb
from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    format_duration,
    print_table,
    time_call,
    time_process,
)

COLUMN_OPTIONS = ["--arm", "arm", "--successes", "s", "--trials", "n", "--over", "day"]
# The number of dates, each arm's daily trials, and further options.
CASES = [
    (365, (10**6, 10**6), []),
    (365, (10**6, 10**6), ["--json"]),
    (365, (10**6, 10**6), ["--looks", "365"]),
    (3, (10, 10**6), ["--looks", "3"]),
    (3, (1000, 1000), ["--looks", "1000"]),
]


def time_command(rng, path, date_count, sizes, options):
    rows = [
        f"{day},{arm},{rng.binomial(size, 0.05)},{size}"
        for day in range(1, date_count + 1)
        for arm, size in zip("ab", sizes, strict=True)
    ]
    path.write_text("\n".join(["day,arm,s,n", *rows]))
    return time_process([BETABAYES, "compare", path, *COLUMN_OPTIONS, *options], 2)


def time_functions(rng, table_count):
    counts = {
        "successes": dict(enumerate(rng.binomial(1000, 0.05, (2, table_count)))),
        "trials": {0: 1000, 1: 1000},
    }
    functions = (bb.monitor_experiment, bb.compare_strata)
    return [format_duration(time_call(lambda f=function: f(**counts).winner, 1)) for function in functions]


def run_suite(rng):
    import_seconds, rows = time_process(build_python_command("import scipy.stats"), 2), []
    with tempfile.TemporaryDirectory() as directory:
        for date_count, sizes, options in CASES:
            seconds = time_command(rng, Path(directory, "days.csv"), date_count, sizes, options)
            case = f"{date_count} dates, arms of {sizes[0]:,} and {sizes[1]:,} {' '.join(options)}"
            rows.append([case.strip(), *format_comparison(seconds, import_seconds)])
    print_table("`compare --over`, as a whole process", ["case", "ours", "import scipy.stats", "ratio"], rows)
    print_table(
        "Time by the number of tables",
        ["dates or strata", "monitor_experiment", "compare_strata"],
        [[f"{count:,}", *time_functions(rng, count)] for count in np.array([100, 1000, 10_000, 100_000])],
    )
