import io

import numpy as np
import polars as pl
import pytest

import betabayes as bb
from betabayes.io.sources import local_frames

COUNTS = {"successes": "won", "trials": "played"}
CLEAN_TEXT = "arm,won,played\nA,3,10\nB,4,20\n"
STORES = "region,store,won,played\nNorth,a,1,10\nNorth,b,2,20\n{}\nSouth,c,3,30\nSouth,d,4,45\n{}\n{}\n"


@pytest.fixture(params=["file", "frame"])
def source(request, csv_file, monkeypatch):
    """Return a function that converts CSV text to a file, or to a frame that Polars summarizes."""
    monkeypatch.setattr(local_frames, "_SAMPLE_ROW_COUNT", 2)
    return (
        csv_file
        if request.param == "file"
        else lambda text: pl.read_csv(io.StringIO(text.replace("\n\n", "\n")))
    )


@pytest.mark.parametrize("by", ["arm", None])
@pytest.mark.parametrize(
    "rows",
    [
        "Total,7,30",
        "GRAND TOTAL,7,30",
        "Total: account,90,800",
        ",7,30",
        "All campaigns,7,30",
        "Gesamt,7,30",
        "NULL,7,30",
        "Combined,7,30",
        "総計,7,30",
        "Total,7,30\nAverage,3.5,15",
        "Total,7,30\nTotal,7,30",
        "Totals,7,30\n,7,30",
    ],
)
def test_total_is_excluded_and_reported(source, rows, by):
    tally = bb.tally(source(f"{CLEAN_TEXT}{rows}\n"), **COUNTS, by=by)
    assert (tally.rows, tally.successes.sum(), tally.trials.sum()) == (2, 7, 30)
    assert tally.notes[0].startswith(f"left out {len(rows.splitlines())} row")


@pytest.mark.parametrize("by", [None, "region", "store", ["region", "store"]])
@pytest.mark.parametrize(
    "labels",
    [
        ("North,Total", "South,Total", "Total,"),
        ("North total,", "South total,", "Grand total,"),
        ("North,", "South,", ","),
        (",Subtotal", ",Subtotal", ",Total"),
        (",", ",", ","),
        ("North,All", "South,All", "All,All"),
        ("North,Subtotal", "South,Subtotal", None),
    ],
)
def test_subtotals_are_excluded(source, labels, by):
    rows = (
        f"{label},{sums}" if label else ""
        for label, sums in zip(labels, ("3,30", "7,75", "10,105"), strict=True)
    )
    tally = bb.tally(source(STORES.format(*rows)), **COUNTS, by=by)
    assert (tally.rows, tally.successes.sum(), tally.trials.sum()) == (4, 10, 105)


def test_lone_subtotal_is_matched_to_adjacent_rows(source):
    assert (
        bb.tally(source(STORES.format("North,Subtotal,3,30", "", "").strip()), **COUNTS).trials.sum() == 105
    )


@pytest.mark.parametrize("by", ["arm", None])
@pytest.mark.parametrize(
    ("rows", "ambiguous_trials"),
    [
        ("A,3,10\nB,4,20\nTotal,1,5", 5),
        ("A,3,10\nB,4,20\nAll,2,25", 25),
        ("A,3,10\nB,4,20\nGrand total,9,31", 31),
        ("A,3,10\nB,4,20\n,70,300", 300),
        ("NULL,6,29\nA,3,10\nB,4,20", 29),
        ("World,61,903\nA,10,200\nB,20,301\nC,31,402", 903),
        ("A,10,200\nEurope,61,903\nB,20,301\nC,31,402", 903),
        ("D,9,77\nA,10,200\nB,20,301\nC,31,402\nEurope,61,903\nE,5,90", 903),
        ("X,61,903\nA,10,200\nB,20,301\nC,31,402\nY,30,450\nD,12,205\nE,18,245", 903 + 450),
        ("D,9,77\n,30,501\nA,10,200\nB,20,301\nE,5,900", 501),
    ],
)
def test_possible_total_requires_the_totals_option(source, rows, ambiguous_trials, by):
    data, all_trials = (
        source(f"arm,won,played\n{rows}\n"),
        sum(int(row.split(",")[2]) for row in rows.split("\n")),
    )
    with pytest.raises(ValueError, match=r"may be a total.*totals='drop'.*totals='keep'"):
        bb.tally(data, **COUNTS, by=by)
    assert bb.tally(data, **COUNTS, by=by, totals="keep").trials.sum() == all_trials
    tally = bb.tally(data, **COUNTS, by=by, totals="drop")
    assert tally.trials.sum() == all_trials - ambiguous_trials
    assert "of totals" in tally.notes[0]


def test_label_whose_rows_total_the_other_labels_is_rejected(source):
    rows = "A,1,11\nA,2,23\nB,3,35\nB,4,47\nC,5,59\nC,6,61\nWorld,9,105\nWorld,12,131\n"
    with pytest.raises(ValueError, match="'World' equals the sum of the other rows"):
        bb.tally(source(f"arm,won,played\n{rows}"), **COUNTS, by="arm")


@pytest.mark.parametrize(
    "draw_trials",
    [
        lambda rng, size: rng.integers(1, 12, size),
        lambda rng, size: np.ceil(rng.lognormal(4, 1.5, size)).astype(int),
        lambda rng, size: rng.choice([10, 20, 50, 100, 200], size),
    ],
    ids=["small", "lognormal", "round"],
)
@pytest.mark.parametrize("size", [8, 60, 1000])
def test_coincidences_reject_at_most_two_percent_of_tables(draw_trials, size):
    rng, table_count, rejection_count = np.random.default_rng(3), 100, 0
    for _ in range(table_count):
        trials = draw_trials(rng, size)
        try:
            bb.tally({"won": rng.binomial(trials, 0.2), "played": trials}, **COUNTS)
        except ValueError:
            rejection_count += 1
    assert rejection_count <= 0.02 * table_count


@pytest.mark.parametrize("row", ["Total Care,9,50", "Colgate Total,1,5", ",1,5", "Total Recall,70,900"])
def test_group_with_a_similar_label_is_counted(source, row):
    assert bb.tally(source(f"{CLEAN_TEXT}{row}\n"), **COUNTS, by="arm").rows == 3


def test_group_included_in_a_total_is_counted(source):
    for rows in ("Total,1,5\nGrand total,8,35", "Total Care,1,5\nTotal,8,35", ",1,5\nTotal,8,35"):
        assert bb.tally(source(f"{CLEAN_TEXT}{rows}\n"), **COUNTS, by="arm").trials.sum() == 35


@pytest.mark.parametrize("total", ["", "Total,9,30\n"])
def test_grade_named_average_is_counted_with_a_note(source, total):
    text = f"arm,won,played\nPoor,2,10\nAverage,3,10\nGood,4,10\n{total}"
    tally = bb.tally(source(text), **COUNTS, by="arm")
    assert tally.names == ("Average", "Good", "Poor")
    assert "looks like a total or an average" in tally.notes[-1]


def test_largest_group_included_in_a_total_is_counted(source):
    assert (
        bb.tally(source(f"{CLEAN_TEXT}Colgate Total,9,90\nTotal,16,120\n"), **COUNTS, by="arm").trials.sum()
        == 120
    )


def test_components_of_a_report_total_are_excluded(source):
    assert (
        bb.tally(source(f"{CLEAN_TEXT}Total: search,1,5\nTotal: account,9,90\n"), **COUNTS).trials.sum() == 30
    )


def test_group_named_total_requires_totals_keep(source):
    text = "day,brand,won,played\n1,Total,9,90\n1,Shell,1,10\n2,Total,1,10\n2,Shell,9,95\n"
    with pytest.raises(ValueError, match="may be a total"):
        bb.tally(source(text), **COUNTS, by="brand", over="day")
    assert bb.tally(source(text), **COUNTS, by="brand", over="day", totals="keep").rows == 4


def test_total_of_frequencies_is_excluded(source, count_groups):
    text = "result,n\nwon,3\nlost,4\nTotal,7\n"
    assert count_groups(source(text), outcome="result", success="won", frequency="n") == [("all", 3, 7)]


def test_blank_text_cells_are_not_totals(source):
    rng = np.random.default_rng(7)
    for _ in range(30):
        size = rng.integers(12, 40)
        cells = (rng.choice(["", "x", "y"], size), rng.choice(["", "A", "B"], size), rng.integers(0, 2, size))
        text = "remark,arm,won,played\n" + "".join(
            f"{a},{b},{won},1\n" for a, b, won in zip(*cells, strict=True)
        )
        assert bb.tally(source(text), **COUNTS, by="arm").rows == size


@pytest.mark.usefixtures("csv_engine")
@pytest.mark.parametrize("sizes", [(1500, 3, 1500), (1500, 3)])
@pytest.mark.parametrize("subtotals_last", [False, True])
def test_small_subtotal_beyond_the_sample_is_excluded(csv_file, sizes, subtotals_last):
    rows = [f"r{region},shop,1,10\n" * size for region, size in enumerate(sizes)]
    subtotals = [f"r{region},Subtotal,{size},{10 * size}\n" for region, size in enumerate(sizes)]
    parts = rows + subtotals if subtotals_last else map(str.__add__, rows, subtotals, strict=False)
    tally = bb.tally(csv_file("region,store,won,played\n" + "".join(parts)), **COUNTS, by="region")
    assert tally.successes.tolist() == list(sizes)


@pytest.mark.parametrize("where", ["played >= 20", "store != a"])
@pytest.mark.parametrize(
    "labels", [("North,", "South,", ","), ("North,Both", "South,Both", "All shops,Both")]
)
def test_totals_are_matched_against_filtered_rows(source, count_groups, labels, where):
    rows = map("{},{}".format, labels, ("3,30", "7,75", "10,105"), strict=False)
    result = count_groups(source(STORES.format(*rows)), **COUNTS, by="region", where=where)
    assert result == [("North", 2, 20), ("South", 7, 75)]


def test_subtotals_are_matched_against_rows_with_missing_counts(source, count_groups):
    text = STORES.format("North,,2,30", "South,,7,75", "").replace("a,1", "a,")
    result = count_groups(source(text.strip()), **COUNTS, by="region", drop_missing=True)
    assert result == [("North", 2, 20), ("South", 7, 75)]


@pytest.mark.parametrize(("where", "trials"), [("store = All", 114), ("played > 50", 75)])
def test_filter_can_select_subtotals(source, where, trials):
    text = STORES.format("North,All,3,30", "South,All,7,75", "West,All,1,9")
    assert bb.tally(source(text), **COUNTS, by="region", where=where).trials.sum() == trials


def test_compact_pivot_table_is_rejected(source):
    text = "labels,won,played\nNorth,3,30\na,1,10\nb,2,20\nSouth,7,75\nc,3,30\nd,4,45\nGrand Total,10,105\n"
    with pytest.raises(ValueError, match=r"a multiple of 'Grand Total'.* so some are subtotals"):
        bb.tally(source(text), **COUNTS)


@pytest.mark.parametrize("by", ["arm", None])
@pytest.mark.parametrize("rows", ["A,5,10\nB,5,10\nC,0,0\nD,0,0", "A,1,10\nB,2,10\nZ,0,0\nC,3,20"])
def test_rows_without_trials_are_not_evidence_of_a_total(source, rows, by):
    assert bb.tally(source(f"arm,won,played\n{rows}\n"), **COUNTS, by=by).rows == 4


def test_row_that_totals_its_group_is_rejected(source, count_groups):
    rows = "A,1,11,203\nA,2,12,204\nB,1,22,317\nB,2,23,319\nC,1,33,211\nC,2,34,215\n"
    data = source(f"country,year,won,played\n{rows}X,1,66,731\nY,2,69,738\n")
    with pytest.raises(ValueError, match=r"66 successes in 731 trials equals .* other rows of '1'"):
        bb.tally(data, **COUNTS, by="year")
    assert count_groups(data, **COUNTS, by="year", totals="drop") == [("1", 66, 731), ("2", 69, 738)]


def test_coincidence_in_one_of_many_groups_is_counted():
    rng = np.random.default_rng(5)
    trials = rng.integers(1, 12, 2000)
    data = {"arm": np.arange(2000) % 500, "won": rng.binomial(trials, 0.2), "played": trials}
    assert bb.tally(data, **COUNTS, by="arm").trials.sum() == trials.sum()
