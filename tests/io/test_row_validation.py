import datetime
import pickle
import sqlite3
from contextlib import closing
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import betabayes as bb

COUNTS = {"successes": "won", "trials": "played"}


def test_missing_as_zero_keeps_the_trials():
    tally = bb.tally({"won": [4, None, "--"], "played": [40, 500, 460]}, **COUNTS, missing_as_zero=True)
    assert (tally.successes.tolist(), tally.trials.tolist()) == ([4], [1000])
    assert tally.notes == ("counted 2 missing values of 'won' as zero.",)


def test_missing_as_zero_reads_tick_columns(count_groups):
    data = {"id": [1, 2, 3], "done": ["x", "", "✓"]}
    assert count_groups(data, outcome="done", missing_as_zero=True) == [("all", 2, 3)]


def test_drop_invalid_reports_excluded_rows():
    tally = bb.tally({"won": [5, 7], "played": [4, 20]}, **COUNTS, drop_invalid=True)
    assert (tally.trials.tolist(), tally.left_out) == ([20], ("1 row with more successes than trials",))


@pytest.mark.parametrize(
    ("outcomes", "success", "expected"),
    [
        (["F", "N", "N"], "F", 1),
        (["T", "F", "N"], "F", 1),
        (["no", "false", "pending"], "no", 1),
        (["yes", "Y", "no"], "yes", 2),
        ([True, False, True], 1, 2),
        (["3.1", "3.10", "3.0"], "3.1", 1),
    ],
)
def test_success_does_not_merge_distinct_values(outcomes, success, expected):
    assert bb.tally({"grade": outcomes}, outcome="grade", success=success).successes.tolist() == [expected]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("version = 3.10", "b"),
        ("version = 3.1", "a"),
        ("version != 3.1", "bcd"),
        ("version in 3.10, 4", "bd"),
        ("version not in (3.1, 3.9)", "bd"),
        ("id IN a,C", "ac"),
        ("\"built in store\" in 'x,y', z", "ab"),
        ("price = 2.50", "a"),
    ],
)
def test_filter_distinguishes_spellings(where, expected):
    data = {
        "id": list("abcd"),
        "version": ["3.1", "3.10", "3.9", "4.0"],
        "price": [2.5, 1, 1, 1],
        "won": [1] * 4,
    }
    data["built in store"] = ["x,y", "z", "x", "y"]
    assert "".join(bb.tally(data, outcome="won", by="id", where=where).names) == expected


def test_absent_version_matches_no_row():
    with pytest.raises(ValueError, match="no rows are left"):
        bb.tally({"version": ["3.1", "3.9"], "won": [1, 0]}, outcome="won", where="version = 3.10")


def test_labels_written_once_require_blank_labels(count_groups):
    data = {"region": ["North", None, None, "South", None], "won": [1] * 5, "played": [10, 21, 43, 87, 175]}
    with pytest.raises(ValueError, match=r"row 1: column 'region' is empty.*blank_labels='fill'"):
        bb.tally(data, **COUNTS, by="region")
    assert count_groups(data, **COUNTS, by="region", blank_labels="fill") == [
        ("North", 3, 74),
        ("South", 2, 262),
    ]
    assert count_groups(data, **COUNTS, by="region", blank_labels="keep")[0] == ("", 3, 239)


@pytest.mark.parametrize("repeat_count", [1, 600])
def test_zoned_timestamps_fall_on_their_utc_day_in_every_source(tmp_path, repeat_count):
    zone = ZoneInfo("America/Los_Angeles")
    times = [datetime.datetime(2026, 3, 31, hour, 30, tzinfo=zone) for hour in (10, 23)] * repeat_count
    frame = pl.DataFrame({"time": times, "won": [0, 1] * repeat_count})
    frame.write_parquet(tmp_path / "data.parquet")
    frame.to_pandas().to_csv(tmp_path / "data.csv", index=False)
    with duckdb.connect() as connection, closing(sqlite3.connect(":memory:")) as sqlite:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        connection.register("data", frame.to_arrow())
        frame.to_pandas().to_sql("data", sqlite)
        sources = [frame, frame.to_pandas(), frame.to_arrow(), connection.table("data"), *tmp_path.iterdir()]
        queries = [(database, "SELECT * FROM data") for database in (connection, sqlite)]
        for arguments in [*zip(sources), *queries]:
            tally = bb.tally(*arguments, outcome="won", over="time")
            assert (tally.dates, tally.successes.tolist()) == (
                ("2026-03-31", "2026-04-01"),
                [0, repeat_count],
            )


@pytest.mark.parametrize("repeat_count", [1, 600])
@pytest.mark.parametrize("where", ["score = 0.1", "score <= 0.1", "score in 0.1,7"])
def test_float32_filter_selects_the_same_rows_in_every_source(where, repeat_count):
    columns = {"score": np.tile(np.float32([0.1, 0.3]), repeat_count), "won": np.tile([1, 0], repeat_count)}
    frame = pd.DataFrame(columns)
    with duckdb.connect() as connection:
        connection.register("data", frame)
        sources = [
            columns,
            frame,
            frame.astype({"score": "Float32"}),
            pl.DataFrame(columns),
            connection.table("data"),
        ]
        for arguments in [*zip(sources), (connection, "FROM data")]:
            assert bb.tally(*arguments, outcome="won", where=where).trials.tolist() == [repeat_count]


def test_error_spells_options_for_each_front_end(run, csv_file):
    path = csv_file("won,played\n5,4\n")
    with pytest.raises(ValueError, match=r"with drop_invalid=True$") as error_info:
        bb.tally(path, **COUNTS)
    assert str(pickle.loads(pickle.dumps(error_info.value))) == str(error_info.value)
    assert run("rate", path, "--successes=won", "--trials=played").stderr.endswith("with --drop-invalid\n")


def test_public_files_give_their_published_counts(public_data, count_groups):
    assert count_groups(public_data / "telco_churn.csv", outcome="Churn", by="Contract") == [
        ("Month-to-month", 1655, 3875),
        ("One year", 166, 1473),
        ("Two year", 48, 1695),
    ]
    steak = {
        "outcome": "How do you like your steak prepared?",
        "success": "Medium rare",
        "drop_missing": True,
    }
    assert count_groups(public_data / "surveymonkey_steak.csv", **steak) == [("all", 166, 432)]
    arm_columns = ["haloperidol=resp.h/resp.h+fail.h", "placebo=resp.p/resp.p+fail.p"]
    tally = bb.tally(public_data / "joy2006_wide.txt", arm_columns=arm_columns)
    assert (tally.successes.tolist(), tally.trials.tolist()) == ([199, 75], [446, 372])
    revman = {"successes": "Events 1", "trials": "Total 1", "where": "Outcome Number = 1"}
    with pytest.raises(ValueError, match=r"line 3: .*may be a total"):
        bb.tally(public_data / "revman_fleiss1993.csv", **revman)
    assert count_groups(public_data / "revman_fleiss1993.csv", **revman, totals="drop") == [
        ("all", 2128, 14186)
    ]


@pytest.mark.parametrize("regions", [["N", "", "S", "W", ""], ["N", "", "S", "", "N"]])
def test_partial_and_nested_outlines_require_blank_labels(regions):
    data = {"year": [2025, None, None, None, 2026], "region": regions, "won": [1] * 5}
    with pytest.raises(ValueError, match="blank_labels"):
        bb.tally(data, outcome="won", by="region")


def test_unused_column_may_hold_arrays(count_groups):
    frame = pd.DataFrame({"embedding": list(np.ones((200, 3))), "won": 1, "played": 5})
    assert count_groups(frame, **COUNTS) == [("all", 200, 1000)]


def test_header_row_in_a_frame_is_rejected_without_groups():
    with pytest.raises(ValueError, match=r"row 1: .*repeats the header"):
        bb.tally(
            {"arm": ["A", "arm", "B"], "status": ["won", "status", "won"]}, outcome="status", success="won"
        )


@pytest.mark.parametrize(
    ("labels", "where"),
    [
        (["2026-01-01", "2026-01-02", "2026-01-03"], "period >= 2026-01-02"),
        (["2024", "2025", "2026"], "period > 2024"),
    ],
)
def test_total_label_fails_a_date_or_number_filter(count_groups, labels, where):
    data = {"period": [*labels, "Total"], "won": [1, 2, 4, 7], "played": [10, 25, 31, 66]}
    assert count_groups(data, successes="won", trials="played", where=where) == [("all", 6, 56)]


@pytest.mark.usefixtures("csv_engine")
@pytest.mark.parametrize(
    ("template", "where"),
    [("202{}", "period = 2023"), ("202{}", "period > 2022"), ("2026-01-0{}", "period >= 2026-01-03")],
)
def test_filter_on_labels_written_once_requires_blank_labels(csv_file, count_groups, template, where):
    path = csv_file("period,won\n" + "".join(f"{template.format(index)},1\n,0\n" for index in (1, 2, 3)))
    with pytest.raises(ValueError, match=r"line 3: .*blank_labels='fill'"):
        bb.tally(path, outcome="won", where=where)
    assert count_groups(path, outcome="won", where=where, blank_labels="fill") == [("all", 1, 2)]


def test_inequality_is_rejected_where_versions_and_numbers_disagree(csv_engine, csv_file):
    path = csv_file("app version,price,won\n3.8,3.8,0\n3.9,3.9,1\n3.10,3.10,1\n4.0,4.0,1\n")
    with pytest.raises(ValueError, match=r"line 4: .*'3\.10'.* another for a version"):
        bb.tally(path, outcome="won", where="app version >= 3.9")
    assert bb.tally(path, outcome="won", where="app version < 4.0").rows == 3
    assert bb.tally(path, outcome="won", where="price >= 3.9").rows == 2
