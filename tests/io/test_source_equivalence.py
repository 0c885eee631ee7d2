"""One untidy table gives the same counts, or the same error, in every format and at every size."""

import csv
import gzip
import io
import json
import re
import sqlite3
from contextlib import closing
from itertools import pairwise

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import betabayes as bb
from betabayes.io.sources.text import FIRST_BLOCK_SIZE

NAMES = ["region", "shop", "day", "version", "score", "status", "won", "played"]
FILTERS = [None, None, "score >= 0.1", "version = 3.10", "version = 3.1", "shop in 7,NA", "day >= 2026-04-01"]
DAYS = [
    "2026-03-31",
    "2026-03-31 10:00",
    "2026-03-31T23:30:00-07:00",
    "2026-04-01T00:30:00+02:00",
    "2026-04-02",
]
FAULTS = [
    "none",
    "total",
    "wrong_total",
    "unlabeled_total",
    "subtotal",
    "blank",
    "excess",
    "outline",
    "blank_row",
    "series",
]


def generate_rows(rng, fault):
    """Return rows with `fault`. Some tables are longer than the sample that small sources are read from."""
    rows = []
    for region in ("Nord", "Süd", 'West, "coast"'):
        for _ in range(rng.choice([4, 9, 200], p=[0.4, 0.3, 0.3])):
            trials = int(rng.integers(100, 900))
            labels = [
                rng.choice(["007", "7", " 7", "NA", "b"]),
                rng.choice(DAYS),
                rng.choice(["3.1", "3.10"]),
            ]
            score, status = float(rng.choice([0.05, 0.1, 2.5])), str(rng.choice(["F", "N", "A"]))
            rows.append([region, *map(str, labels), score, status, int(rng.binomial(trials, 0.2)), trials])

    def sum_rows(some_rows, region, shop=None):
        return [region, shop, *some_rows[0][2:6], *(sum(row[index] for row in some_rows) for index in (6, 7))]

    index = int(rng.integers(len(rows)))
    match fault:
        case "total":
            rows.append(sum_rows(rows, "Total"))
        case "wrong_total":
            rows.append(sum_rows(rows[1:], "Total"))
        case "unlabeled_total":
            rows.insert(index, sum_rows(rows, "World", "b"))
        case "subtotal":
            rows.insert(4, sum_rows(rows[:4], "Nord", str(rng.choice(["Subtotal", "b"]))))
        case "series":
            rows += [sum_rows(rows[start::3], "World", "b") for start in range(3)]
        case "blank":
            rows[index][5:7] = None, None
        case "excess":
            rows[index][6] = rows[index][7] + 1
        case "outline":
            for previous, row in reversed(list(pairwise(rows))):
                row[0] = None if row[0] == previous[0] else row[0]
        case "blank_row":
            rows.insert(index, [None] * len(NAMES))
    return rows


def generate_options(rng):
    is_counts = rng.random() < 0.75
    options = {"successes": "won", "trials": "played"} if is_counts else {"outcome": "status", "success": "F"}
    choices = {
        "by": [None, "region", ["region", "shop"]],
        "where": FILTERS,
        "over": [None, None, "day"],
        "totals": [None, None, None, "drop", "keep"],
        "blank_labels": [None, None, "fill"],
        **dict.fromkeys(["missing_as_zero", "drop_missing", "drop_invalid"], (False, False, True)),
    }
    return options | {name: values[rng.integers(len(values))] for name, values in choices.items()}


def format_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def iterate_sources(rows, directory):
    """Yield the name of each source, and its arguments for `tally`."""
    columns = dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))
    padding = "0" * (2 * FIRST_BLOCK_SIZE // len(rows))
    records = [
        {name: cell for name, cell in zip(NAMES, row, strict=True) if cell is not None} for row in rows
    ]
    contents = {
        "small.csv": format_csv([NAMES, *rows]),
        "large.csv": format_csv([[*NAMES, "pad"], *([*row, padding * any(row)] for row in rows)]),
        "small.csv.gz": gzip.compress(format_csv([NAMES, *rows])),
        "small.jsonl": "\n".join(map(json.dumps, records)).encode(),
        "large.jsonl": "\n".join(json.dumps(r | {"pad": padding} if r else r) for r in records).encode(),
    }
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    workbook = openpyxl.Workbook()
    for row in [NAMES, *rows]:
        workbook.active.append(row)
    workbook.save(directory / "data.xlsx")
    pl.DataFrame(columns).cast({"score": pl.Float32}).write_parquet(directory / "data.parquet")
    yield from ((name, (directory / name,)) for name in (*contents, "data.xlsx", "data.parquet"))
    for constructor in (dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table):
        yield constructor.__module__, (constructor(columns),)
    with duckdb.connect() as connection:
        yield "duckdb", (connection.from_arrow(pa.table(columns)),)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE data ({', '.join(NAMES)})")
        connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(NAMES))})", rows)
        yield "sqlite", (connection, "SELECT * FROM data")


def read_result(arguments, options):
    try:
        tally = bb.tally(*arguments, **options)
    except ValueError as error:
        return re.sub(
            r"^.*?((line|row|record) \d+|in [\d,]+ rows?[^:]*|\.\w+(, sheet '\w+')?): (?!line|row|record)",
            "",
            str(error),
        )
    return tally.to_dict(), tally.rows, tally.left_out


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", FAULTS)
def test_all_sources_give_the_same_result(tmp_path, fault, seed):
    rng = np.random.default_rng([seed, FAULTS.index(fault)])
    rows, option_sets = generate_rows(rng, fault), [generate_options(rng) for _ in range(2)]
    results = {
        name: [read_result(arguments, options) for options in option_sets]
        for name, arguments in iterate_sources(rows, tmp_path)
    }
    for name, result in results.items():
        assert result == results["small.csv"], (name, len(rows), option_sets)


@pytest.mark.parametrize("fault", ["none", "total", "blank_row"])
def test_counts_equal_direct_sums(tmp_path, fault):
    rows = generate_rows(np.random.default_rng(1), fault)
    data_rows = [row for row in rows if row[1] and row[3] == "3.10"]
    expected = [[sum(row[index] for row in data_rows)] for index in (6, 7)]
    for name, arguments in iterate_sources(rows, tmp_path):
        tally = bb.tally(*arguments, successes="won", trials="played", where="version = 3.10")
        assert [tally.successes.tolist(), tally.trials.tolist()] == expected, name
