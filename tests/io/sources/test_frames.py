"""Every kind of source gives the same counts and the same errors."""

import datetime
import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import betabayes as bb
from betabayes.io.parsing.cells import format_cell
from betabayes.io.sources import local_frames, remote

pytestmark = [
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
]

FRAME_SOURCES = [
    "pandas",
    "polars",
    "lazy",
    "arrow",
    "duckdb",
    *(pytest.param(name, marks=pytest.mark.full) for name in ("dask", "spark")),
]
OTHER_SOURCES = [
    "dict",
    "csv",
    "parquet",
    "jsonl",
    "sqlite",
    "duckdb_query",
    pytest.param("postgres", marks=pytest.mark.full),
]
QUOTED_NAME = 'it\'s "n.1" 5%'

_rng = np.random.default_rng(11)
SIZE = 400
VISITS = {
    "store": _rng.choice(np.array(["007", "7", " 7", "10", "NA", "é", None]), SIZE).tolist(),
    "arm": _rng.integers(1, 3, SIZE).tolist(),
    "when": [
        datetime.datetime(2026, 3, 1) + datetime.timedelta(hours=int(hour))
        for hour in _rng.integers(0, 72, SIZE)
    ],
    "bought": (_rng.random(SIZE) < 0.3).tolist(),
    "won": _rng.integers(0, 9, SIZE).tolist(),
    QUOTED_NAME: _rng.integers(9, 99, SIZE).tolist(),
}
REPORT = {
    "status": ["on", "on", "on", "Total: account"],
    "campaign": ["b", "a", "a", None],
    "won": [1.5, 2.0, 3.0, 6.5],
    "played": [10, 20, 30, 60],
}


@pytest.fixture
def source(request, tmp_path, monkeypatch):
    """Return a function that stores columns in the source, and returns the arguments of `tally`."""
    kind, path = request.param, tmp_path / "data"
    # Without these limits, a table this small would be read as Python rows.
    monkeypatch.setattr(remote, "SMALL_TABLE_ROW_COUNT", 0)
    monkeypatch.setattr(remote, "_MAX_FETCHED_ROW_COUNT", 0)
    monkeypatch.setattr(local_frames, "_SAMPLE_ROW_COUNT", 2)

    def load_table(connection, columns, mark):
        types = {
            str: "TEXT",
            int: "INTEGER",
            float: "FLOAT8",
            bool: "BOOLEAN",
            datetime.datetime: "TIMESTAMP",
        }
        fields = ", ".join(
            f'"{name.replace(chr(34), chr(34) * 2)}" {types[type(next(c for c in cells if c is not None))]}'
            for name, cells in columns.items()
        )
        rows = [
            [str(cell) if isinstance(cell, datetime.date) else cell for cell in row]
            for row in zip(*columns.values(), strict=True)
        ]
        cursor = connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS visits")
        cursor.execute(f"CREATE TABLE visits ({fields})")
        cursor.executemany(f"INSERT INTO visits VALUES ({', '.join([mark] * len(columns))})", rows)
        return connection, "SELECT * FROM visits -- all of them"

    def create_source(columns):
        if kind in ("csv", "parquet", "jsonl"):
            getattr(pl.DataFrame(columns), f"write_{kind.replace('jsonl', 'ndjson')}")(path)
            return (path,)
        if kind == "postgres":
            return load_table(request.getfixturevalue("postgres"), columns, "%s")
        if kind == "sqlite":
            request.addfinalizer((connection := sqlite3.connect(":memory:")).close)
            return load_table(connection, columns, "?")
        if kind == "duckdb_query":
            (connection := duckdb.connect()).from_arrow(pa.table(columns)).create("visits")
            return connection, "SELECT * FROM visits;"
        if kind == "dask":
            import dask.dataframe

            request.getfixturevalue("dask_client")
            return (dask.dataframe.from_pandas(pd.DataFrame(columns), npartitions=3),)
        if kind == "spark":
            return (request.getfixturevalue("spark").createDataFrame(pa.table(columns)),)
        if kind == "duckdb":
            return (duckdb.connect().from_arrow(pa.table(columns)),)
        return (
            {
                "dict": dict,
                "pandas": pd.DataFrame,
                "polars": pl.DataFrame,
                "lazy": pl.LazyFrame,
                "arrow": pa.table,
            }[kind](columns),
        )

    return create_source


def select_sources(kinds):
    return pytest.mark.parametrize("source", kinds, indirect=True)


def collect_columns(frame):
    return nw.from_native(frame).lazy().collect().to_dict(as_series=False)


@select_sources(FRAME_SOURCES + OTHER_SOURCES)
def test_sources_give_the_same_counts(source):
    data = source(VISITS)
    rows = [dict(zip(VISITS, row, strict=True)) for row in zip(*VISITS.values(), strict=True)]
    for options, counts in [
        ({"outcome": "bought"}, lambda row: (row["bought"], 1)),
        ({"successes": "won", "trials": QUOTED_NAME}, lambda row: (row["won"], row[QUOTED_NAME])),
        (
            {"successes": "won", "failures": QUOTED_NAME},
            lambda row: (row["won"], row["won"] + row[QUOTED_NAME]),
        ),
        ({"outcome": "bought", "frequency": "won"}, lambda row: (row["bought"] * row["won"], row["won"])),
    ]:
        successes, trials = Counter(), Counter()
        for row in filter(lambda row: row["won"] >= 2, rows):
            key = (row["store"] or "").strip(), str(row["when"].date()), str(row["arm"])
            successes[key] += counts(row)[0]
            trials[key] += counts(row)[1]
        tally = bb.tally(*data, **options, by="store", arm="arm", over="when", where="won >= 2")
        keys = list(zip(tally.names, tally.dates, tally.arms, strict=True))
        assert list(dict.fromkeys(tally.names)) == ["007", "7", "10", "", "NA", "é"]
        assert dict(zip(keys, tally.successes.tolist(), strict=True)) == dict(successes)
        assert dict(zip(keys, tally.trials.tolist(), strict=True)) == dict(trials)


@select_sources(FRAME_SOURCES + OTHER_SOURCES)
def test_sources_exclude_the_same_totals(source, count_groups):
    assert count_groups(*source(REPORT), successes="won", trials="played", by="campaign") == [
        ("a", 5, 50),
        ("b", 1.5, 10),
    ]


@select_sources(FRAME_SOURCES + OTHER_SOURCES)
@pytest.mark.parametrize("labels", [[2025, 2026, None], [None, "a", "b"]])
def test_rollup_total_is_excluded(source, count_groups, labels):
    counts = np.roll([[1, 2, 3], [10, 20, 30]], labels.index(None) + 1, axis=1).tolist()
    data = source({"year": labels, "won": counts[0], "played": counts[1]})
    assert count_groups(*data, successes="won", trials="played") == [("all", 3, 30)]


@pytest.mark.parametrize("labels", [["a", "b"], [2025, 2026]])
@pytest.mark.parametrize("location", ["index", "named index", "column"])
def test_pandas_total_row_is_excluded(count_groups, labels, location):
    frame = pd.DataFrame({"won": [1, 2], "played": [10, 20]}, index=labels)
    frame.loc["Total"] = frame.sum()
    frame = {"index": frame, "named index": frame.rename_axis("year"), "column": frame.reset_index()}[
        location
    ]
    assert count_groups(frame, successes="won", trials="played") == [("all", 3, 30)]


@select_sources(FRAME_SOURCES + OTHER_SOURCES)
def test_sources_raise_the_same_errors(source, count_groups):
    data = source(
        {
            "arm": ["A", "A", "B"],
            "won": [1, None, 0],
            "played": [2, 2, 2],
            "many": [1, 1, 3],
            "text": ["1", "2", "2.00"],
        }
    )
    for options, message in [
        ({"outcome": "won"}, "column 'won' is empty"),
        ({"successes": "won", "trials": "played"}, "column 'won' is empty"),
        ({"successes": "many", "trials": "played"}, "3 successes in column 'many' exceed 2 trials"),
        ({"outcome": "lost"}, "the columns are 'arm', 'won', 'played'"),
    ]:
        with pytest.raises(ValueError, match=message):
            bb.tally(*data, **options, by="arm")
    assert count_groups(*data, successes="won", trials="text", drop_missing=True) == [("all", 1, 3)]


@select_sources(FRAME_SOURCES)
def test_rates_returns_the_input_frame_type_and_group_dtypes(source):
    (frame,) = source(VISITS)
    before = collect_columns(frame)
    result = bb.rates(frame, outcome="bought", by=["store", "arm"], prior=bb.Beta(2, 3), level=0.9, above=0.3)
    assert type(result) is type(frame)
    assert str(collect_columns(frame)) == str(before)
    tally = bb.tally(VISITS, outcome="bought", by=["store", "arm"])
    posterior = stats.beta(2 + tally.successes, 3 + tally.trials - tally.successes)
    numbers = dict(zip(("alpha", "beta"), posterior.args, strict=True))
    numbers |= {
        "mean": posterior.mean(),
        "sd": posterior.std(),
        "low": posterior.ppf(0.05),
        "high": posterior.ppf(0.95),
        "prob_above": posterior.sf(0.3),
    }
    columns = collect_columns(result)
    assert columns.pop("arm") == list(map(int, tally.group_labels["arm"]))
    assert [format_cell(store) for store in columns.pop("store")] == list(tally.group_labels["store"])
    schemas = [nw.from_native(native_frame).collect_schema() for native_frame in (frame, result)]
    assert [schemas[0][name] for name in ("store", "arm")] == [schemas[1][name] for name in ("store", "arm")]
    assert columns == tally.to_dict() | {
        name: pytest.approx(list(cells), rel=1e-12) for name, cells in numbers.items()
    }


@select_sources(FRAME_SOURCES)
def test_rates_warns_of_totals_and_validates_eagerly(source):
    (frame,) = source(REPORT)
    with pytest.warns(UserWarning, match=r"1 row of totals|fractional"):
        result = bb.rates(frame, successes="won", trials="played")
    assert [collect_columns(result)[name] for name in ("name", "successes", "trials")] == [
        ["all"],
        [6.5],
        [60],
    ]
    with pytest.raises(ValueError, match=r"exceed|whole"):
        bb.rates(frame, successes="played", trials="won", by="campaign")


@select_sources(FRAME_SOURCES + OTHER_SOURCES)
def test_rates_rejects_a_series_of_totals(source):
    columns = {
        "country": ["A", "B", "World", "C", "C", "World", "A", "B"],
        "year": [1, 1, 2, 1, 2, 1, 2, 2],
        "won": [11, 22, 69, 33, 34, 66, 12, 23],
        "played": [203, 317, 738, 211, 215, 731, 204, 319],
    }
    with pytest.raises(ValueError, match=r"'World'.* may be a total"):
        bb.rates(*source(columns), successes="won", trials="played", by="year")


@select_sources(FRAME_SOURCES[-2:])
def test_distributed_rates_collects_no_groups(source, monkeypatch):
    size = 3000
    (frame,) = source(
        {"id": [f"g{index:04}" for index in range(size)], "won": list(range(size)), "n": [size] * size}
    )
    collected, collect = [], nw.LazyFrame.collect
    with monkeypatch.context() as patch:
        patch.setattr(nw.LazyFrame, "collect", lambda self: collected.append(collect(self)) or collected[-1])
        result = bb.rates(frame, successes="won", trials="n", by="id")
    assert [len(part) for part in collected] == [1]
    assert collect_columns(result)["mean"] == pytest.approx([(won + 1) / (size + 2) for won in range(size)])


@select_sources(FRAME_SOURCES)
def test_compare_frame_and_rank_frame_return_the_input_frame_type(source):
    (frame,) = source(
        {"shop": ["x", "x", "y", "y"], "arm": ["A", "B"] * 2, "won": [0, 1, 40, 90], "n": [1, 1, 100, 300]}
    )
    compared = bb.compare_frame(frame, successes="won", trials="n", by="shop", arm="arm", control="B")
    ranked = bb.rank_frame(frame, successes="won", trials="n", by=["shop", "arm"], prior=bb.Beta(2, 6))
    assert type(compared) is type(ranked) is type(frame)
    compared, ranked = collect_columns(compared), collect_columns(ranked)
    assert (compared["test"], compared["arm"], compared["control"]) == (
        list("xxyy"),
        list("ABAB"),
        list("BBBB"),
    )
    # P(Beta(2, 1) > Beta(1, 2)) is the integral of 2x (2x - x^2).
    assert compared["prob_best"][:2] == pytest.approx([1 / 6, 5 / 6])
    assert ranked["name"] == ["y / A", "x / B", "y / B", "x / A"]
    assert ranked["mean"] == pytest.approx([42 / 108, 3 / 9, 92 / 308, 2 / 9])


def test_database_groups_the_rows():
    with closing(sqlite3.connect(":memory:")) as connection:
        fetched = []
        connection.row_factory = lambda cursor, row: fetched.append(row) or row
        query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        query += "SELECT i % 2 AS arm, i AS won, 2 * i AS played FROM n"
        tally = bb.tally(connection, query, [1000], successes="won", trials="played", by="arm")
    assert (tally.successes.tolist(), len(fetched)) == ([250_500, 250_000], 3)


def test_pandas_extension_dtypes_are_read(count_groups):
    frame = pd.DataFrame(
        {
            0: pd.Categorical(["a", "b", "a", None], categories=["b", "a", "unused"]),
            "won": pd.array([True, False, None, True], dtype="boolean"),
            "n": pd.array([1, 2, 3, None], dtype="Int8"),
            "mixed": ["yes", 0, True, 1.0],
        },
        index=[5, 5, 1, 0],
    )
    assert count_groups(frame, outcome="won", by=0, drop_missing=True) == [
        ("", 1, 1),
        ("a", 1, 1),
        ("b", 0, 1),
    ]
    assert count_groups(frame, outcome="mixed", frequency="n", drop_missing=True) == [("all", 4, 6)]
    assert count_groups(frame, successes="won", trials="n", drop_missing=True) == [("all", 1, 3)]
    assert count_groups(frame.set_index("mixed"), outcome="mixed") == [("all", 3, 4)]
    with pytest.raises(ValueError, match="row 2: column 'won' is empty"):
        bb.tally(frame, outcome="won")


@pytest.mark.parametrize(
    "data", [42, [1, 0], {"a": [1], "b": [1, 0]}, pl.DataFrame({"a": [[1]]}), pl.DataFrame({"a": []})]
)
def test_unsupported_data_is_rejected(data):
    with pytest.raises(ValueError, match=r"data must|must hold columns|holds (a )?list|no rows"):
        bb.tally(data, outcome="a")


def test_datetime64_values_are_dates():
    columns = {"day": np.array(["2026-03-01T10:00"], "M8[ns]"), "won": np.array([True])}
    assert bb.tally(columns, outcome="won", over="day").dates == ("2026-03-01",)


def test_tally_renders_text_and_escaped_html():
    tally = bb.tally({"arm": ["<b>"], "won": [1]}, outcome="won", by="arm")
    assert repr(tally) == "group  successes  trials\n<b>            1       1\n\nRead 1 row in 1 group."
    assert "&lt;b&gt;" in tally._repr_html_()


@pytest.mark.parametrize("repeat_count", [1, 50])
def test_rates_can_be_merged_on_the_group_columns(repeat_count):
    columns = {
        "name": pd.Categorical(["b", "a", "b"], categories=["b", "a"]),
        "day": pd.to_datetime(["2026-03-01 00:00", "2026-03-02 10:00", "2026-03-01 00:00"]),
        "size": pd.array([1, None, 1], dtype="Int8"),
        "won": [1, 0, 1],
    }
    frame = pd.concat([pd.DataFrame(columns)] * repeat_count)
    result = bb.rates(frame, outcome="won", by=["name", "day", "size"])
    merged = frame.merge(result, left_on=["name", "day", "size"], right_on=["name_group", "day", "size"])
    assert merged["successes"].tolist() == [2 * repeat_count, 0, 2 * repeat_count] * repeat_count
    assert result.dtypes[["name_group", "day", "size"]].tolist() == frame.dtypes[:3].tolist()


def test_list_in_an_unused_pandas_column_is_ignored():
    frame = pd.DataFrame({"won": 1, "played": 3, "error": [None] * 499 + [["timeout"]]})
    assert bb.tally(frame, successes="won", trials="played").trials.tolist() == [1500]
    with pytest.raises(ValueError, match="'error' holds lists"):
        bb.tally(frame, successes="won", trials="played", by="error")
