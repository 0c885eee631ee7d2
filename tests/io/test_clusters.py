"""The clusters and the rows of counts that a tally keeps."""

import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import betabayes as bb
from betabayes.io import row_sample
from betabayes.io.sources import polars_batches

COLUMNS = {"successes": "s", "trials": "n"}


def list_clusters(tally):
    clusters = tally.counts.clusters
    keys = zip(clusters.groups.tolist(), clusters.successes.tolist(), clusters.trials.tolist(), strict=True)
    return {
        (tally.names[g], s, n): count for (g, s, n), count in zip(keys, clusters.frequencies, strict=True)
    }


def generate_table(row_count):
    rng = np.random.default_rng(0)
    trials = rng.integers(20, 30, row_count)
    return {
        "group": rng.choice(["a", "b", "c"], row_count).tolist(),
        "s": rng.binomial(trials, rng.beta(2, 2, row_count)).tolist(),
        "n": trials.tolist(),
    }


@pytest.mark.parametrize("check_all_rows", [False, True])
@pytest.mark.parametrize("source", ["dict", "frame", "file"])
def test_rows_of_counts_follow_groups_and_filters(source, check_all_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(polars_batches, "_MIN_BATCH_ROWS", 1000)
    table = generate_table(60_000)
    pl.DataFrame(table).write_csv(path := tmp_path / "rows.csv")
    data = {"dict": table, "frame": pl.DataFrame(table), "file": path}[source]
    actual = list_clusters(
        bb.tally(data, by="group", where="group != b", check_all_rows=check_all_rows, **COLUMNS)
    )
    assert actual == Counter(row for row in zip(*table.values(), strict=True) if row[0] != "b")


@pytest.mark.parametrize("label", ["Total", "w4"])
def test_totals_are_not_rows(csv_file, label):
    path = csv_file(f'week,s,n\nw1,13,107\nw2,29,"1,211"\nw3,13,107\nw5,,50\n{label},55,1475\n')
    tally = bb.tally(path, missing_as_zero=True, totals="drop", **COLUMNS)
    assert list_clusters(tally) == {("all", 13, 107): 2, ("all", 29, 1211): 1, ("all", 0, 50): 1}


def test_clusters_are_summed_across_rows_and_files(csv_file):
    paths = [
        csv_file(f"user,site,ok\n{rows}", name=f"{i}.csv")
        for i, rows in enumerate(["x,a,1\ny,a,0\nx,b,1\n", "x,a,0\n"])
    ]
    tally = bb.tally(paths, outcome="ok", by="site", cluster="user")
    assert list_clusters(tally) == {("a", 1, 2): 1, ("a", 0, 1): 1, ("b", 1, 1): 1}


def test_blank_cluster_is_rejected_or_dropped(csv_file):
    path = csv_file("user,ok\nx,1\nx,0\n,1\n")
    with pytest.raises(ValueError, match="'user' is empty"):
        bb.tally(path, outcome="ok", cluster="user")
    assert list_clusters(bb.tally(path, outcome="ok", cluster="user", drop_missing=True)) == {
        ("all", 1, 2): 1
    }


def test_large_table_is_sampled_unless_all_rows_are_requested(monkeypatch):
    monkeypatch.setattr(row_sample, "MAX_SAMPLE_SIZE", 5000)
    frame = pl.DataFrame(generate_table(60_000))
    sampled = bb.tally(frame, **COLUMNS)
    assert sampled.counts.clusters.cluster_count == pytest.approx(5000, abs=10)
    assert "a sample" in bb.estimate_rates(sampled).notes[-1]
    with pytest.raises(ValueError, match="check_all_rows"):
        bb.estimate_rates(sampled, require_above=0.4)
    assert bb.tally(frame, check_all_rows=True, **COLUMNS).counts.clusters.cluster_count == 60_000


def test_database_rows_are_fetched_on_request():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (g TEXT, s INT, n INT)")
        connection.executemany(
            "INSERT INTO t VALUES (?, ?, ?)", zip(*generate_table(900).values(), strict=True)
        )
        grouped, fetched = (
            bb.tally(connection, "SELECT * FROM t", check_all_rows=flag, **COLUMNS) for flag in (False, True)
        )
    with pytest.raises(ValueError, match="check_all_rows"):
        bb.estimate_rates(grouped, require_above=0.4)
    assert bb.estimate_rates(fetched).overdispersion.is_overdispersed.all()


@pytest.mark.parametrize(("last_label", "cluster_count"), [("7", 20_000), ("007", 20_001), ("x", 20_001)])
def test_numeric_cluster_labels_keep_their_spelling(csv_file, last_label, cluster_count):
    path = csv_file("user,s,n\n" + "".join(f"{i},{i % 3},5\n" for i in range(20_000)) + f"{last_label},1,2\n")
    assert bb.tally(path, cluster="user", **COLUMNS).counts.clusters.cluster_count == cluster_count
