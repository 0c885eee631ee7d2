import io
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from scipy import stats

import betabayes as bb
from benchmarks.overdispersed_comparisons import simulate_false_winners, simulate_withdrawn_verdicts

COLUMNS = {"arm": "arm", "successes": "s", "trials": "n"}
FLAGS = ["--arm", "arm", "--successes", "s", "--trials", "n"]
# B leads by 3 points: 3.3 binomial standard errors, and far less than the variation between rows.
SUCCESSES = np.array([100, 400, 150, 350, 200, 300, 120, 380, 250, 250])
SHARED = {"arm": ["A"] * 10 + ["B"] * 10, "s": [*SUCCESSES, *(SUCCESSES + 18)], "n": [600] * 20}
DAYS = {"day": [f"2026-03-{day:02}" for day in range(1, 11)] * 2}
USERS = {"user": [f"u{index}" for index in range(20)]}


def compare_rows(data, by=None, **options):
    return bb.compare(bb.tally(data, by=by, **COLUMNS), **options)


def write_csv(directory, data, name="rows.csv"):
    pl.DataFrame(data).write_csv(directory / name)
    return str(directory / name)


def test_unmatched_rows_withdraw_the_winner_and_keep_the_pooled_statistics():
    result, pooled = compare_rows(SHARED | USERS), compare_rows(SHARED | USERS, pooled=True)
    assert (pooled.winner, pooled.notes) == ("B", ())
    assert (result.winner, result.undecided_reason) == (None, "overdispersion")
    assert result.to_dict()["arms"] == pooled.to_dict()["arms"]
    assert result.to_dict().keys() - pooled.to_dict().keys() == {"variance_ratio", "adjusted_probability"}
    assert all(option in result.notes[0] for option in ("--cluster", "--strata", "--over", "--pooled"))


@pytest.mark.parametrize("labels", [USERS, {"day": [*range(10), *range(1, 10), 0]}])
def test_adjusted_probability_is_close_to_that_of_a_t_test(labels):
    data = SHARED | {"s": [*SUCCESSES, *(SUCCESSES + 90)]} | labels
    if "day" in labels:
        expected = stats.ttest_rel(np.roll(SUCCESSES + 90, 1), SUCCESSES, alternative="greater")
    else:
        expected = stats.ttest_ind(SUCCESSES + 90, SUCCESSES, alternative="greater")
    assert compare_rows(data).to_dict()["adjusted_probability"] == pytest.approx(
        1 - expected.pvalue, abs=0.02
    )


def test_variance_ratio_is_pearsons():
    expected = stats.chi2_contingency([SUCCESSES, 600 - SUCCESSES]).statistic / 9
    assert compare_rows(SHARED).to_dict()["variance_ratio"] == pytest.approx(expected)


def test_large_effect_still_wins():
    result = compare_rows(SHARED | {"s": [*SUCCESSES, *(SUCCESSES + 190)]})
    assert result.winner == "B"
    assert "times the variance" in result.notes[0]


def test_equivalence_and_noninferiority_must_hold_too():
    data = SHARED | {"s": [*SUCCESSES, *SUCCESSES]}
    pooled, result = (compare_rows(data, margin="3pt", pooled=pooled) for pooled in (True, False))
    assert (pooled.verdict, pooled.is_noninferior["B"]) == ("equivalent", True)
    assert (result.verdict, result.is_noninferior["B"]) == ("undecided", False)
    assert not bb.check_requirements(result, noninferior=True)


def test_verdict_at_another_level_is_checked():
    result = compare_rows(SHARED, level=0.99999)
    assert result.undecided_reason == "probability"
    assert result.to_dict(level=0.95)["undecided_reason"] == "overdispersion"


@pytest.mark.parametrize(
    "labels",
    [
        DAYS,
        USERS | DAYS,
        {"week": [1, 2, 3, 4, 5] * 4, "device": (["phone"] * 5 + ["desktop"] * 5) * 2, "revenue": range(20)},
    ],
)
def test_shared_variation_leaves_the_output_unchanged(labels):
    data = SHARED | {name: list(values) for name, values in labels.items()}
    assert compare_rows(data).winner == "B"
    assert str(compare_rows(data)) == str(compare_rows(data, pooled=True))


def test_constant_lift_in_unlike_segments_is_shared_variation():
    data = {"device": list("pdpd"), "arm": list("AABB"), "s": [2000, 40000, 2200, 44000], "n": [100_000] * 4}
    assert (compare_rows(data).winner, compare_rows(data).notes) == ("B", ())


def test_arm_that_lacks_a_day_is_still_matched():
    data = {name: values[:-1] for name, values in (SHARED | DAYS).items()}
    assert compare_rows(data).winner == "B"


@pytest.mark.parametrize(("lift", "expected"), [(0, None), (60, "B")])
def test_varying_split_needs_a_difference_within_labels(lift, expected):
    successes = [900, 100, 100 + lift, 1800 + 9 * lift]
    data = {"site": list("xyxy"), "arm": list("AABB"), "s": successes, "n": [9000, 500, 1000, 9000]}
    assert compare_rows(data).winner == expected
    assert compare_rows(data, split="any").winner == "B"


@pytest.mark.parametrize("by", [None, "test"])
def test_side_by_side_columns_are_matched_by_row(by, tmp_path):
    data = {"test": ["t"] * 10, "a": SUCCESSES, "b": SUCCESSES + 18, "n": [600] * 10}
    for values, expected in ((data, "B"), (data | {"b": SUCCESSES[::-1] + 18}, None)):
        for source in (values, write_csv(tmp_path, values)):
            assert bb.compare(bb.tally(source, by=by, arm_columns=["A=a/n", "B=b/n"])).winner == expected


def test_each_test_is_matched_separately():
    data = {name: values * 3 for name, values in SHARED.items()}
    data["test"] = ["days"] * 20 + ["users"] * 20 + ["weeks"] * 20
    data["label"] = DAYS["day"] + USERS["user"] + DAYS["day"]
    result = compare_rows(data, by="test")
    assert result.winner.tolist() == ["B", None, "B"]
    assert [result.get_test(name).winner for name in result.test_names] == ["B", None, "B"]
    assert "in 1 of 3 tests" in result.notes[0]


def test_arm_without_trials_is_ignored():
    data = SHARED | DAYS
    data = {name: [*data[name], value] for name, value in {"arm": "C", "s": 0, "n": 0, "day": "x"}.items()}
    assert compare_rows(data).winner == "B"
    assert compare_rows(data | {"day": list(range(21))}).undecided_reason == "overdispersion"


def test_matching_works_after_pickling_or_closing_the_connection(tmp_path):
    counts = bb.tally(write_csv(tmp_path, SHARED | DAYS), **COLUMNS)
    assert bb.compare(pickle.loads(pickle.dumps(counts))).winner == "B"
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (arm TEXT, s INTEGER, n INTEGER, day TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", pl.DataFrame(SHARED | DAYS).rows())
        counts = bb.tally(connection, "SELECT * FROM t", **COLUMNS)
    assert bb.compare(counts).winner == "B"


def test_changed_file_is_not_used_for_matching(tmp_path):
    counts = bb.tally(write_csv(tmp_path, SHARED | USERS), **COLUMNS)
    write_csv(tmp_path, SHARED | {"user": DAYS["day"], "n": [700] * 20})
    assert bb.compare(counts).winner is None


def test_compare_frame_warns_and_withdraws_the_winner():
    with pytest.warns(UserWarning, match="vary more than binomial"):
        assert bb.compare_frame(SHARED, **COLUMNS)["is_winner"] == [False, False]
    assert bb.compare_frame(SHARED, pooled=True, **COLUMNS)["is_winner"] == [False, True]
    assert bb.compare_frame(SHARED | DAYS, **COLUMNS)["is_winner"] == [False, True]


def test_judge_correction_fits_only_unshared_variation():
    judge = {"sensitivity": bb.Beta(99_000, 1000), "specificity": bb.Beta(99_000, 1000)}
    assert compare_rows(SHARED | DAYS, **judge).winner == "B"
    assert compare_rows(SHARED | USERS, **judge).winner is None


def test_command_gate_fails_unless_pooled(run, tmp_path):
    arguments = ["compare", write_csv(tmp_path, SHARED | USERS), *FLAGS, "--require-win", "B"]
    assert run(*arguments).status == 1
    assert run(*arguments, "--pooled").status == 0
    assert run(*arguments, "--pooled", "--cluster", "user").status == 2


def test_command_matches_rows_of_a_pipe_and_of_daily_files(run, tmp_path, monkeypatch):
    frame = pl.DataFrame(SHARED | DAYS)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.write_csv().encode())))
    assert run("compare", "-", *FLAGS, "--json").json["tests"][0]["winner"] == "B"
    paths = [write_csv(tmp_path, rows.drop("day"), f"{day}.csv") for (day,), rows in frame.group_by("day")]
    assert run("compare", *paths, *FLAGS, "--json").json["tests"][0]["winner"] == "B"


def test_command_does_not_stratify_clustered_rows_into_a_verdict(run, tmp_path):
    """The totals are equal, and the dates divide each arm's users unevenly."""
    dates = [f"2026-03-0{day}" for day in "21212121222111111111"]
    path = write_csv(tmp_path, SHARED | {"s": [*SUCCESSES, *SUCCESSES], "day": dates})
    assert run("compare", path, *FLAGS, "--json", "--pooled").json["tests"][0]["winner"] is not None
    assert run("compare", path, *FLAGS, "--json").json["tests"][0]["winner"] is None


@pytest.mark.parametrize(("sizes", "row_count"), [("30 each", 10), ("heavy-tailed", 50)])
def test_error_rates_by_simulation(sizes, row_count):
    rng = np.random.default_rng(1)
    unmatched, matched, pooled = map(np.mean, simulate_false_winners(rng, sizes, row_count, 500))
    assert 0.04 < unmatched < 0.13
    assert 0.04 < matched < 0.13
    assert pooled > 0.45
    for day_sd in (0, 0.5):
        assert simulate_withdrawn_verdicts(rng, sizes, row_count, day_sd, 500).mean() < 0.02  # 1% + 2 SE
