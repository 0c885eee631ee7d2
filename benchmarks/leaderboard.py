"""A leaderboard of 100 models on 10,000 items, against the time to read its file, as whole processes."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import BETABAYES, build_python_command, format_duration, print_table, time_process

MODEL_COUNT, ITEM_COUNT = 100, 10_000


def run_suite(rng):
    logits = rng.normal(0, 0.5, (MODEL_COUNT, 1)) + rng.normal(0, 2, ITEM_COUNT)
    outcomes = (rng.logistic(size=logits.shape) < logits).astype(np.int8)
    columns = {f"model-{index}": row for index, row in enumerate(outcomes)}
    wide_frame = pl.DataFrame({"item": [f"task-{index}" for index in range(ITEM_COUNT)], **columns})
    layouts = {
        "a row per model and item": (
            wide_frame.unpivot(index="item", variable_name="model", value_name="correct"),
            ["--arm", "model", "--outcome", "correct"],
            "arm='model', outcome='correct'",
            ["--by", "model", "--outcome", "correct"],
        ),
        "a column per model": (wide_frame, [], "arm_columns='*'", ["--outcome", "model-0"]),
    }
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "results.csv")
        for layout, (frame, options, keywords, rate_options) in layouts.items():
            frame.write_csv(path)
            code = f"import betabayes; betabayes.tally({str(path)!r}, by='item', {keywords})"
            read_seconds = time_process(build_python_command(code), 3)
            seconds = time_process([BETABAYES, "compare", path, "--pair", "item", *options], 3)
            rate_seconds = time_process([BETABAYES, "rate", path, *rate_options], 3)
            ratios = (f"{seconds / other:.2f}" for other in (read_seconds, rate_seconds))
            rows.append([layout, format_duration(seconds), *ratios])
    header = [
        "layout",
        "compare --pair",
        "multiple of reading by item",
        "multiple of rate, which skips items",
    ]
    print_table("Leaderboard", header, rows)
