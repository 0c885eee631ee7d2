import pytest

import betabayes as bb
from betabayes.io.options import EACH_ROW

pytestmark = pytest.mark.usefixtures("csv_engine")

STATUSES = "arm,status\nA,Won\nA,lost\nB,pending\nB,won\n"


def test_count_columns_are_summed(csv_file, count_groups):
    path = csv_file("a,b,lost,a+b\n1,2,3,9\n")
    assert count_groups(path, successes=["a", "b"], failures="lost") == [("all", 3, 6)]
    assert count_groups(path, successes="a + b", failures="lost") == [("all", 3, 6)]
    assert count_groups(path, successes="a+b", failures="lost") == [("all", 9, 12)]
    with pytest.raises(ValueError, match="'a' cannot be counted twice"):
        bb.tally(path, successes="a", trials="a")


def test_success_option_selects_outcomes(csv_file, count_groups):
    path = csv_file(STATUSES)
    assert count_groups(path, outcome="status", success="won", by="arm") == [("A", 1, 2), ("B", 1, 2)]
    assert count_groups(path, outcome="status", success=["won", "pending"]) == [("all", 3, 4)]
    assert bb.tally(path, outcome="status", success="won").notes == (
        "counted as failures: 'lost', 'pending'.",
    )
    with pytest.raises(ValueError, match="never holds the success 'wn'"):
        bb.tally(path, outcome="status", success="wn")


@pytest.mark.parametrize("text", ["churned\nactive\nchurned\n", "id,churned\n1,active\n2,churned\n"])
def test_outcome_may_equal_its_column_name(csv_file, count_groups, text):
    assert count_groups(csv_file(text), outcome="churned", success="active") == [("all", 1, 2)]


def test_group_labels_sort_by_column_and_stay_distinct(csv_file):
    path = csv_file("x,y,won\n10,a,1\n2,b,1\n2,a,1\na / b,c,1\na,b / c,1\n")
    assert bb.tally(path, outcome="won", by=["x", "y"]).names == (
        "2 / a",
        "2 / b",
        "10 / a",
        "a / 'b / c'",
        "'a / b' / c",
    )


def test_row_groups_keep_their_numbers_across_files_and_filters(csv_file, count_groups):
    paths = [csv_file("y,K\n1,5\n1,6\n", name=name) for name in ("1.csv", "2.csv")]
    assert count_groups(paths, successes="y", trials="K", name=EACH_ROW, where="K > 5") == [
        ("2", 1, 6),
        ("4", 1, 6),
    ]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("size >= 2.5", "bc"),
        ("size < 2.5", "a"),
        ("size = 2.5", "b"),
        ("size != 2.5", "acd"),
        ("size > -1", "abc"),
        ("store = 007", "a"),
        ("store = 'x y'", "c"),
        ("Store=X Y", "c"),
        ("store != ''", "abc"),
        ("day >= 2026-03-02", "bcd"),
        (["day <= 2026-03-02", "size > 0"], "b"),
    ],
)
def test_filter_selects_rows(csv_file, where, expected):
    path = csv_file(
        "id,size,store,day,won\na,0,007,2026-03-01 10:00,1\nb,2.50,7,2026-03-02T23:59:59Z,1\n"
        "c,10,x y,2026-03-03,1\nd,,,2026-03-04,1\n"
    )
    tally = bb.tally(path, outcome="won", by="id", where=where)
    assert "".join(tally.names) == expected
    assert sum(int(phrase.split()[0]) for phrase in tally.left_out) == 4 - len(expected)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("arm", "must be one condition"),
        ("arm = A and status = won", "must be one condition"),
        ("arm > B", "needs a number"),
        ("arm > 1", "line 2: column 'arm' holds 'A'; the filter needs a plain number"),
        ("arm = C", "no rows are left after leaving out 4 rows failing arm = C"),
    ],
)
def test_invalid_filter_is_rejected(csv_file, where, message):
    with pytest.raises(ValueError, match=message):
        bb.tally(csv_file(STATUSES), outcome="status", success="won", where=where)


def parse_dates(csv_file, texts, **options):
    path = csv_file("day\twon\n" + "".join(f"{text}\t1\n" for text in texts))
    return bb.tally(path, outcome="won", over="day", **options).dates


@pytest.mark.parametrize(
    "texts",
    [
        ("2026-03-02", "2026-03-14", "2026-03-14 09:30:00+01:00"),
        ("2026/3/2", "20260314"),
        ("3/2/2026", "3/14/2026 9:30 PM"),
        ("02/03/26", "14/03/26"),
        ("2.3.2026", "14.03.2026"),
        ("2-Mar-26", "Saturday, March 14th, 2026", "14 March 2026"),
        ("46083", "46095.5"),
        ("1772409600", "1773446400000"),
    ],
)
def test_common_date_formats_are_parsed(csv_file, texts):
    assert parse_dates(csv_file, texts[::-1]) == ("2026-03-02", "2026-03-14")


def test_ambiguous_date_requires_date_order(csv_file):
    with pytest.raises(
        ValueError, match="line 2: column 'day' holds '02/03/2026'; it could be 2026-03-02 or 2026-02-03"
    ):
        parse_dates(csv_file, ["02/03/2026"])
    assert parse_dates(csv_file, ["02/03/2026"], date_order="mdy") == ("2026-02-03",)


@pytest.mark.parametrize(
    "texts", [["soon"], ["2026-02-30"], ["13/01/2026", "01/13/2026"], ["31/12/25", "12/31/25"]]
)
def test_invalid_date_is_rejected(csv_file, texts):
    with pytest.raises(ValueError, match="write every date the same way"):
        parse_dates(csv_file, texts)


def test_numbered_periods_sort_as_numbers(csv_file):
    assert parse_dates(csv_file, ["10", "9"]) == ("9", "10")


@pytest.mark.parametrize("arm_columns", ["old,new", ["a=old/runs", "b=new/runs"]])
def test_rows_that_arms_share_are_reported_once(arm_columns):
    data = {"item": [1, 2, 3, 4], "old": [1, None, 0, 1], "new": [1, 1, None, 0], "runs": [1, 1, 1, 1]}
    tally = bb.tally(data, arm_columns=arm_columns, drop_missing=True, where="item != 4")
    assert (tally.rows, tally.trials.tolist()) == (3, [2, 2])
    assert tally.left_out == ("1 row failing item != 4", "1 row with no 'old'", "1 row with no 'new'")


def test_unused_column_may_hold_lists(count_groups):
    data = {"errors": [None] * 30 + [["timeout"]], "tags": [{"a"}] * 31, "won": [1] * 31, "played": [3] * 31}
    assert count_groups(data, successes="won", trials="played") == [("all", 31, 93)]
