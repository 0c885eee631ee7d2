"""Time the aggregation of files and data frames to rates, against pandas."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import betabayes as bb
from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    format_duration,
    measure_peak_megabytes,
    print_table,
    time_call,
)

ROW_COUNT = 10_000_000
TITLE_ROWS = b'Experiment report\n"March 1, 2026 - March 31, 2026"\n\n User , ARM ,Rounds,Won,Orders,Visits\n'
# The options of each table layout, and the equivalent aggregation in pandas.
LAYOUTS = {
    "outcomes": ({"outcome": "won"}, "['won'].agg(['sum', 'size'])"),
    "counts": ({"successes": "orders", "trials": "visits"}, "[['orders', 'visits']].sum()"),
}
# The number of rows, the number of groups, and the dtype of the labels.
FRAME_CASES = [
    *((1_000_000, 3, dtype) for dtype in ("str", "object", "category", "int64")),
    *((1_000_000, 200_000, dtype) for dtype in ("str", "int64")),
    (ROW_COUNT, 3, "category"),
]


def run_suite(rng):
    with tempfile.TemporaryDirectory() as directory:
        path, frame = Path(directory, "visits.csv"), _generate_frame(rng)
        frame.write_csv(path)
        _time_processes(path)
        _time_scaling(path)
        _time_frames(frame, rng)
        _time_rejections(path)


def _generate_frame(rng):
    return pl.DataFrame(
        {
            "user": np.arange(ROW_COUNT),
            "arm": pl.Series(["control", "short_form", "long_form_with_video"]).gather(
                rng.integers(3, size=ROW_COUNT)
            ),
            "rounds": rng.integers(100, size=ROW_COUNT),
            "won": rng.binomial(1, 0.2, ROW_COUNT),
            "orders": rng.integers(6, size=ROW_COUNT),
            "visits": rng.integers(5, 305, ROW_COUNT),
        }
    )


def _build_command(path, layout="outcomes"):
    options = [f"--{name}={column}" for name, column in LAYOUTS[layout][0].items()]
    return [BETABAYES, "rate", str(path), *options, "--by=arm"]


def _measure_process(command, repeat_count):
    """Return the minimum wall time of `repeat_count` runs, and the peak memory."""
    times, peaks = [], []
    for _ in range(repeat_count):
        start = time.perf_counter()
        peaks.append(measure_peak_megabytes(command))
        times.append(time.perf_counter() - start)
    return min(times), f"{max(peaks):.0f} MB"


def _time_processes(path):
    small_path = path.with_name("small.csv")
    with path.open() as file:
        small_path.write_text("".join(file.readlines(5000)))
    rows = []
    for label, csv_path, layout in [
        ("10 million outcomes", path, "outcomes"),
        ("10 million rows of counts", path, "counts"),
        ("a 5 kB file", small_path, "outcomes"),
    ]:
        code = f"import pandas; print(pandas.read_csv('{csv_path}').groupby('arm'){LAYOUTS[layout][1]})"
        commands = _build_command(csv_path, layout), build_python_command(code)
        times, peaks = zip(*(_measure_process(command, 3) for command in commands), strict=True)
        rows.append([label, *format_comparison(*times), *peaks])
    header = ["CSV file", "betabayes", "pandas", "ratio", "betabayes peak", "pandas peak"]
    print_table("betabayes rate, as a process. Targets: 1.5x pandas, under 500 MB.", header, rows)


def _time_scaling(path):
    """Time the same rows below title rows, and repeated ten times."""
    body, rows = path.read_bytes().partition(b"\n")[2], []
    for label, layout, repeat_count in [
        ("10 million outcomes", "outcomes", 1),
        ("100 million rows of counts", "counts", 10),
    ]:
        with path.open("wb") as file:
            file.writelines([TITLE_ROWS, *[body] * repeat_count])
        duration, peak = _measure_process(_build_command(path, layout), 1)
        rows.append([label, format_duration(duration), peak])
    print_table(
        "Below title rows. Targets: no slow path, and no more memory.", ["CSV file", "time", "peak"], rows
    )


def _time_frames(frame, rng):
    aggregations = {
        "outcomes": lambda data: data.groupby("arm")["won"].agg(["sum", "size"]),
        "counts": lambda data: data.groupby("arm")[["orders", "visits"]].sum(),
    }
    rows = []
    for row_count, group_count, dtype in FRAME_CASES:
        data = frame.head(row_count).to_pandas()
        labels = data["user"].sample(frac=1, random_state=rng, ignore_index=True) % group_count
        data["arm"] = (labels if dtype == "int64" else "group " + labels.astype("str")).astype(dtype)
        for layout, aggregate in aggregations.items():
            calls = partial(bb.rates, data, by="arm", **LAYOUTS[layout][0]), partial(aggregate, data)
            times = format_comparison(*(time_call(call, 2) for call in calls))
            rows.append([f"{row_count:,} {layout}", f"{group_count:,} {dtype}", *times])
    header = ["rows", "labels", "betabayes", "pandas", "ratio"]
    print_table(
        "bb.rates on a pandas frame, beside groupby, which validates nothing. Target: 1x.", header, rows
    )


def _time_rejections(path):
    rows = []
    for label, text in [
        ("a line of 200 MB", "arm,won\n" + "x" * 200_000_000),
        ("100,000 columns", "arm,won" + ",x" * 100_000),
    ]:
        path.write_text(text)
        run_command = partial(subprocess.run, _build_command(path), capture_output=True)
        assert run_command().returncode == 2
        rows.append([label, format_duration(time_call(run_command, 1))])
    print_table("Rejecting input that exceeds a limit, as a process.", ["input", "time"], rows)
