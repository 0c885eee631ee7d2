"""Rows of a text file that can be read in two ways, and the options that resolve them."""

import pytest

import betabayes as bb

pytestmark = pytest.mark.usefixtures("csv_engine")

COUNTS = {"successes": "won", "trials": "played"}
HEADER = "day,won,played,note\n"
ROW = "2026-05-01,1,10,a\n"


@pytest.mark.parametrize("row_count", [2, 30_000])
@pytest.mark.parametrize(
    ("text", "message", "resolutions"),
    [
        (HEADER + ROW, "header is repeated.*table=1", [({"table": 1}, 0), ({"table": "all"}, 10)]),
        ("\n# Phones\n" + HEADER + ROW, "header is repeated", [({"table": 1}, 0)]),
        ("\npage,views,clicks,owner\nHome,9,50,b\n", "header of another table", [({"table": 1}, 0)]),
        ("2026-05-02,0,900\n" + ROW, "3 cells.*pad_rows=True", [({"pad_rows": True}, 910)]),
        ("2026-05-02,0,900\n2026-05-02,1,2,a,b\n", "3 cells", []),
        (
            "#2026-05-02,0,900,a\n" + ROW,
            "starts with #.*comments='skip'",
            [({"comments": "skip"}, 10), ({"comments": "keep"}, 910)],
        ),
        (
            '2026-05-02,2,20,"cheap\n2026-05-03,3,40,b\n2026-05-04,4,80,27"\n',
            "quoted cell spans 3.*quotes='ignore'",
            [({"quotes": "ignore"}, 140), ({"quotes": "parse"}, 20)],
        ),
    ],
)
def test_ambiguous_rows_require_an_option(csv_file, row_count, text, message, resolutions):
    path = csv_file(HEADER + ROW * row_count + text)
    with pytest.raises(ValueError, match=rf"line \d+: .*{message}"):
        bb.tally(path, **COUNTS)
    for options, extra_trials in resolutions:
        assert bb.tally(path, **COUNTS, **options).trials.tolist() == [10 * row_count + extra_trials]


def test_table_option_selects_a_later_table(csv_file, count_groups):
    path = csv_file(f"{HEADER}{ROW}\nPhones\n{HEADER}2026-05-01,3,7,a\n")
    assert count_groups(path, **COUNTS, table=2) == [("all", 3, 7)]
    with pytest.raises(ValueError, match="has 2 tables"):
        bb.tally(path, **COUNTS, table=3)


def test_other_table_is_skipped_with_a_note(csv_file):
    tally = bb.tally(csv_file(f"{HEADER}{ROW}\n# Pages\npage,views\nHome,120\n"), **COUNTS)
    assert (tally.trials.tolist(), tally.notes) == ([10], ("left out the other table, from line 5.",))


def test_repeated_header_is_not_counted_as_a_failure(csv_file, count_groups):
    path = csv_file("arm,status\nA,won\nB,lost\n" * 2)
    assert count_groups(path, outcome="status", success="won", table="all") == [("all", 2, 4)]


def test_hash_labels_are_data(csv_file, count_groups):
    path = csv_file("tag,won,played\n#spring,1,10\nbrand,2,20\n#sale,3,35\n")
    assert count_groups(path, **COUNTS, by="tag")[1] == ("#spring", 1, 10)
    assert count_groups(csv_file("order,won\n#1001,1\n#1002,0\n"), outcome="won") == [("all", 1, 2)]


def test_multiline_cells_may_cross_block_boundaries(csv_file, count_groups):
    path = csv_file("id,answer,won\n" + '7,"first, line\nsecond, line",1\n' * 20_000 + "8,plain,x\n")
    with pytest.raises(ValueError, match="line 40002: column 'won' holds 'x'"):
        bb.tally(path, outcome="won")
    assert count_groups(path, outcome="won", success=1) == [("all", 20_000, 20_001)]


@pytest.mark.parametrize(
    "extra_header",
    [
        ",Response\n",
        'Response ID,Would you order again?\n"{""ImportId"":""_recordId""}","{""ImportId"":""Q4""}"\n',
    ],
)
def test_survey_header_rows_are_skipped(csv_file, extra_header):
    tally = bb.tally(csv_file(f"id,Q4\n{extra_header}1,Yes\n2,No\n"), outcome="Q4", success="Yes")
    assert (tally.successes.tolist(), tally.trials.tolist()) == ([1], [2])
    assert "extra header row" in tally.notes[0]


def test_unknown_second_header_row_requires_header_rows(csv_file, count_groups):
    path, options = (
        csv_file("id,Q4\nRespondent,Order again\n1,Yes\n2,No\n"),
        {"outcome": "Q4", "success": "Yes"},
    )
    with pytest.raises(ValueError, match=r"second header row; give header_rows=2"):
        bb.tally(path, **options)
    assert count_groups(path, **options, header_rows=2) == [("all", 1, 2)]
    assert count_groups(path, **options, header_rows=1) == [("all", 1, 3)]


@pytest.mark.parametrize(
    "rows", ["A,1,50\n#C,0,900\nB,2,60\n", "#2026-01-01,1,50\n#2026-01-02,0,9\n2026-01-03,2,60\n"]
)
def test_commented_rows_are_not_taken_for_labels(csv_file, rows):
    with pytest.raises(ValueError, match="may be commented out"):
        bb.tally(csv_file(f"arm,won,played\n{rows}"), **COUNTS, by="arm")


def test_incomplete_row_after_a_gap_does_not_end_the_table(csv_file, count_groups):
    text = "arm,shop,won,played\na,x,1,5\nb,x,1,7\n\n{}\n"
    path = csv_file(text.format("c,y,,\nd,x,2,9"))
    assert count_groups(path, **COUNTS, missing_as_zero=True) == [("all", 4, 21)]
    for rows, message in [
        ("c,y\nd,x,2,9", "line 5: .*header of another"),
        ("c,,,", "line 5: .*only its first"),
    ]:
        with pytest.raises(ValueError, match=message):
            bb.tally(csv_file(text.format(rows)), **COUNTS)


def test_rank_label_is_data_unless_the_column_holds_numbers(csv_file, count_groups):
    path = csv_file("film,won,played\nUp,1,10\n#1,2,21\nHeat,3,35\n")
    assert count_groups(path, **COUNTS, by="film")[0] == ("#1", 2, 21)
    with pytest.raises(ValueError, match="may be commented out"):
        bb.tally(csv_file("id,won,played\n1,1,10\n#2,2,21\n3,3,35\n"), **COUNTS)


def test_footnotes_may_contain_commas(csv_file):
    tally = bb.tally(csv_file("arm,won,played\nA,1,10\nSource: survey, 2026\nNote: a, b, c, d\n"), **COUNTS)
    assert (tally.trials.tolist(), tally.notes) == ([10], ("left out 2 lines of footnotes.",))


@pytest.mark.usefixtures("csv_engine")
def test_most_rows_may_omit_a_last_column_of_text(csv_file, count_groups):
    text = "won,played,age,note\n1,10,31\n2,21,45,late\n3,35,28\n4,47,52\n"
    assert count_groups(csv_file(text), **COUNTS) == [("all", 10, 113)]
    for shifted_text in (text + "9,60,late\n", text.replace("late", "7")):
        with pytest.raises(ValueError, match="3 cells, but the header has 4"):
            bb.tally(csv_file(shifted_text), **COUNTS)


@pytest.mark.parametrize("units", [",(n),(n),", "text,count,count,%", ",,,%"])
def test_row_of_units_requires_header_rows(csv_file, count_groups, units):
    path = csv_file(f"arm,won,played,rate\n{units}\nA,1,10,10\nB,NA,5,\nC,4,25,16\n")
    with pytest.raises(ValueError, match="second header row; give header_rows=2"):
        bb.tally(path, **COUNTS, missing_as_zero=True)
    assert count_groups(path, **COUNTS, missing_as_zero=True, header_rows=2) == [("all", 5, 40)]


def test_filter_may_exclude_a_first_row_of_text(csv_file, count_groups):
    path = csv_file("model,won\nA,error\nA,1\nB,0\n")
    assert count_groups(path, outcome="won", where="won != error") == [("all", 1, 2)]


def test_stacked_tables_may_differ_in_unused_columns(csv_file, count_groups):
    path = csv_file("channel,won,played\nmail,1,10\n\ndevice,won,played\nphone,3,7\n")
    assert count_groups(path, **COUNTS, table=2) == [("all", 3, 7)]
    assert count_groups(path, **COUNTS, table="all") == [("all", 4, 17)]


def test_reordered_header_is_not_counted_as_a_failure(csv_file, count_groups):
    path, options = (
        csv_file("arm,status\nA,won\nB,lost\nstatus,arm\nwon,A\n"),
        {"outcome": "status", "success": "won"},
    )
    with pytest.raises(ValueError, match=r"line 4: the header is repeated.*table=1 to read only the first$"):
        bb.tally(path, **options)
    with pytest.raises(ValueError, match="differs from the first"):
        bb.tally(path, **options, table="all")
    assert count_groups(path, **options, table=1) == [("all", 1, 2)]


def test_blank_lines_in_one_column_are_missing_values(csv_file, count_groups):
    path = csv_file("attended\nx\n\nx\n\n\nx\n")
    assert count_groups(path, outcome="attended", missing_as_zero=True) == [("all", 3, 6)]


def test_table_borders_are_skipped(csv_file, count_groups):
    border = "+-----+--------+\n"
    path = csv_file(f"{border}| won | played |\n{border}|   1 |     10 |\n{border}1 row in set\n")
    assert count_groups(path, **COUNTS) == [("all", 1, 10)]


@pytest.mark.parametrize("unit", ["-", "(id)"])
def test_unit_in_the_first_column_requires_header_rows(csv_file, count_groups, unit):
    path = csv_file(f"visitor,won\n{unit},\n1001,yes\n1002,no\n")
    with pytest.raises(ValueError, match="second header row; give header_rows=2"):
        bb.tally(path, outcome="won", missing_as_zero=True)
    assert count_groups(path, outcome="won", header_rows=2) == [("all", 1, 2)]
