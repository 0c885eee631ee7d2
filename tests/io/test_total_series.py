"""A label whose rows total the other labels' rows is found in any column of text, in every source."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import betabayes as bb
from betabayes.io.parsing.cells import CategoricalColumn
from betabayes.io.sources import local_frames, polars_batches, remote
from betabayes.io.total_series import find_total_series

COUNTS = {"successes": "won", "trials": "played"}
COUNT_COLUMNS = ["won", "played"]


def generate_table(rng, country_count=5, year_count=30):
    labels = {
        "country": [f"country {index}" for index in range(country_count)],
        "sex": ["female", "male"],
        "arm": ["old", "new"],
        "year": range(1990, 1990 + year_count),
    }
    table = pd.MultiIndex.from_product(labels.values(), names=list(labels)).to_frame(index=False)
    trials = rng.integers(200, 900, len(table))
    return table.assign(won=rng.binomial(trials, 0.2), played=trials)


def append_series(table, column, label, parts=None):
    """Append the sums over `parts`, which by default is `table`, with `label` in `column`."""
    keys = [name for name in table if name not in (column, *COUNT_COLUMNS)]
    totals = (table if parts is None else parts).groupby(keys, as_index=False)[COUNT_COLUMNS].sum()
    return pd.concat([table, totals.assign(**{column: label})], ignore_index=True)


@pytest.fixture(params=["csv", "streamed csv", "polars", "sqlite", "duckdb"])
def open_source(request, tmp_path, monkeypatch, force_streaming):
    """Return a function that converts a pandas frame to arguments of `tally`. Engines group their rows."""
    monkeypatch.setattr(remote, "_MAX_FETCHED_ROW_COUNT", 0)
    monkeypatch.setattr(local_frames, "_BATCH_ROW_COUNT", 200)
    monkeypatch.setattr(polars_batches, "_MIN_BATCH_ROWS", 200)
    if request.param == "streamed csv":
        force_streaming()

    def convert_table(table):
        match request.param:
            case "polars":
                return (pl.from_pandas(table),)
            case "sqlite":
                table.to_sql("data", sqlite_connection, index=False)
                return sqlite_connection, "SELECT * FROM data"
            case "duckdb":
                return (duckdb_connection.from_df(table),)
        table.to_csv(tmp_path / "data.csv", index=False)
        return (tmp_path / "data.csv",)

    with closing(sqlite3.connect(":memory:")) as sqlite_connection, duckdb.connect() as duckdb_connection:
        yield convert_table


@pytest.mark.parametrize(
    ("series", "options"),
    [
        ({"country": "World"}, {}),
        ({"country": "World"}, {"arm": "arm", "where": "year >= 2000"}),
        ({"sex": "persons"}, {"arm": "arm"}),
        ({"sex": "persons", "country": "World"}, {"by": "year"}),
    ],
)
def test_series_stops_the_read_or_is_dropped(open_source, series, options):
    rng = np.random.default_rng(1)
    table = clean_table = generate_table(rng)
    for column, label in series.items():
        table = append_series(table, column, label)
    source = open_source(table.sample(frac=1, random_state=rng))
    with pytest.raises(ValueError, match=rf"'({'|'.join(series.values())})'.* may be a total"):
        bb.tally(*source, **COUNTS, **options)
    expected = bb.tally(clean_table, **COUNTS, **options).to_dict()
    assert bb.tally(*source, **COUNTS, **options, totals="drop").to_dict() == expected
    assert bb.tally(*source, **COUNTS, totals="keep").trials.sum() == table["played"].sum()


def test_series_beside_a_grand_total_stops_the_read(open_source):
    table = append_series(generate_table(np.random.default_rng(2)), "country", "World")
    table.loc[len(table)] = ["Total", None, None, None, *table[COUNT_COLUMNS].sum()]
    with pytest.raises(ValueError, match=r"'World'.* may be a total"):
        bb.tally(*open_source(table), **COUNTS)


def test_series_with_subtotals_is_rejected(open_source):
    clean_table = generate_table(np.random.default_rng(3))
    is_northern = clean_table["country"] < "country 2"
    table = clean_table
    for label, parts in {"North": is_northern, "South": ~is_northern, "World": slice(None)}.items():
        table = append_series(table, "country", label, clean_table[parts])
    with pytest.raises(ValueError, match=r"a multiple of 'World'.* so some are subtotals"):
        bb.tally(*open_source(table), **COUNTS, totals="drop")


def test_table_without_series_is_counted(open_source):
    table = generate_table(np.random.default_rng(4))
    table[COUNT_COLUMNS] *= 2  # even sums pass the first test
    assert bb.tally(*open_source(table), **COUNTS).trials.tolist() == [table["played"].sum()]


@pytest.mark.parametrize("unit_trials", [5, 50, 500])
@pytest.mark.parametrize("allocation", [(2, 1, 1), (3, 1, 1, 1, 1, 1, 1)])
def test_designed_allocation_is_rarely_taken_for_a_series(allocation, unit_trials):
    rng, match_count = np.random.default_rng(5), 0
    trials, row_counts = 4 * unit_trials * np.array(allocation), np.full(len(allocation), 4)
    arms = CategoricalColumn.from_cells(range(len(allocation)))
    for _ in range(2000):
        sums = np.array([rng.binomial(trials, 0.3), trials, row_counts], float)
        match_count += find_total_series(arms, sums, trials > 0)[1] > 0
    assert match_count / 2000 < 0.0125  # the claimed 1%, plus one standard error


@pytest.mark.parametrize("by", [None, "@file"])
def test_file_that_totals_the_others_is_not_counted(csv_file, by):
    rows = {
        "a": "30,310",
        "b": "41,295",
        "c": "37,322",
        "total": "108,927",
        "company": "108,927",
        "d": "9,927",
    }
    paths = {name: csv_file(f"won,played\n{row}\n", name=f"{name}.csv") for name, row in rows.items()}

    def tally_with(name, **options):
        return bb.tally([paths[key] for key in (name, *"abc")], **COUNTS, by=by, **options)

    assert tally_with("total").trials.sum() == tally_with("company", totals="drop").trials.sum() == 927
    assert tally_with("total").notes == ("left out 'total', which totals the other tables.",)
    assert tally_with("d").trials.sum() == tally_with("company", totals="keep").trials.sum() == 2 * 927
    with pytest.raises(ValueError, match="'company' equals the sum of the other tables"):
        tally_with("company")
