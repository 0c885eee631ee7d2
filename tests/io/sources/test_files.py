import datetime
import gzip
import json
import os
import subprocess
import sys
from functools import partial

import openpyxl
import polars as pl
import pytest

import betabayes as bb
from betabayes.io.sources import csv

COUNTS = {"successes": "won", "trials": "played", "by": "arm"}
RECORDS = [{"arm": "007", "won": 3, "played": 10}, {"arm": "B", "won": 4.125, "played": 20}]
EXPECTED = [("007", 3, 10), ("B", 4.125, 20)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
ROWS = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]


@pytest.fixture
def workbook(tmp_path):
    def save_workbook(*, merged=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
        book.save(tmp_path / "upload")
        return tmp_path / "upload"

    return save_workbook


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(RECORDS, indent=2).encode(),
    ],
    ids=["plain", "marked", "utf-16", "gzip", "array"],
)
def test_json_variants_give_the_same_counts(tmp_path, count_groups, content):
    (tmp_path / "data").write_bytes(content)
    assert count_groups(tmp_path / "data", **COUNTS) == EXPECTED


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"arm": "C", "played": 2}', "record 3: column 'won' is empty"), ('{"arm": ', "cannot be read")],
)
def test_invalid_json_record_is_rejected(csv_file, line, message):
    with pytest.raises(ValueError, match=message):
        bb.tally(csv_file(LINES + line), **COUNTS)


def test_parquet_ignores_directory_partitions_and_reports_rows(tmp_path, count_groups):
    directory = tmp_path / "won=9"
    directory.mkdir()
    pl.DataFrame(RECORDS).write_parquet(directory / "data")
    assert count_groups(directory / "data", **COUNTS) == EXPECTED
    with pytest.raises(ValueError, match=r"row 2: column 'won' holds '4\.125'; trials must be whole"):
        bb.tally(directory / "data", successes="played", trials="won", where="played > 10")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1 cut", "[Pp]arquet"),
        (b"PK\x03\x04 cut", "is not a workbook"),
        (gzip.compress(b"a,b\n" * 9, mtime=0)[:-9], "cut short"),
    ],
)
def test_corrupt_file_is_rejected(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        bb.tally(tmp_path / "data", **COUNTS)


def test_default_sheet_is_the_first_with_the_columns(workbook, count_groups):
    path = workbook(About=[["Read me"]], March=ROWS, April=[ROWS[0], ["C", 1, 2]])
    assert count_groups(path, **COUNTS) == EXPECTED
    assert bb.tally(path, **COUNTS).notes[0].startswith("read the sheet 'March' and not 'About', 'April'")
    assert (
        count_groups(path, **COUNTS, sheet="april") == count_groups(path, **COUNTS, sheet=3) == [("C", 1, 2)]
    )
    with pytest.raises(ValueError, match="the sheets are 'About', 'March', 'April'"):
        bb.tally(path, **COUNTS, sheet="May")


def test_sheet_skips_margin_title_and_footnote(workbook, count_groups):
    rows = [[], ["Title"], ROWS[0], ["A", 1, 2], [None, 3, 4], [7, 0, "1,000"], [], ["Source: a survey"]]
    path = workbook(Data=[[None, *row] for row in rows], merged="B4:B5")
    assert count_groups(path, **COUNTS, decimal=".") == [("7", 0, 1000), ("A", 4, 6)]


@pytest.mark.parametrize("merged", ["A2:A3", "A2:B3"])
def test_merged_numeric_label_applies_to_each_row(workbook, count_groups, merged):
    rows = [["arm", None, "won", "played"], [2025, None, 1, 10], [None, None, 2, 20], [2026, None, 1, 5]]
    path = workbook(Data=rows, merged=merged)
    assert count_groups(path, **COUNTS) == [("2025", 3, 30), ("2026", 1, 5)]
    assert count_groups(path, successes="won", trials="played", where="arm = 2025") == [("all", 3, 30)]


@pytest.mark.parametrize("count", [10, "10"])
def test_merged_count_is_not_added_twice(workbook, count):
    with pytest.raises(ValueError, match="row 3: column 'played' is empty"):
        bb.tally(workbook(Data=[ROWS[0], ["A", 1, count], ["B", 2]], merged="C2:C3"), **COUNTS)


def test_parquet_timestamps_ignore_the_local_time_zone(tmp_path):
    late = datetime.datetime(2026, 3, 1, 23, tzinfo=datetime.UTC)
    pl.DataFrame({"day": [late], "won": [1]}).write_parquet(tmp_path / "data")
    command = [sys.executable, "-m", "betabayes", "rate", tmp_path / "data", "--outcome=won", "--over=day"]
    assert "2026-03-01" in subprocess.check_output(command, env=os.environ | {"TZ": "Asia/Tokyo"}).decode()


def test_sheet_reads_dates_and_booleans(workbook):
    noon = datetime.datetime(2026, 3, 1, 12)
    path = workbook(Data=[["day", "won"], [noon, True], [noon.date(), 0], [noon, None]])
    with pytest.raises(ValueError, match="row 4: column 'won' is empty"):
        bb.tally(path, outcome="won", over="day")
    tally = bb.tally(path, outcome="won", over="day", drop_missing=True)
    assert (tally.dates, tally.successes.tolist(), tally.trials.tolist()) == (("2026-03-01",), [1], [2])


def test_each_file_has_its_own_header_and_totals(csv_file, tmp_path, count_groups):
    first = csv_file("arm,won,played\nA,1,2\nB,3,4\nTotal,4,6\n", name="1.csv")
    csv_file("Title\nplayed;arm;won\n10;A;5\n", name="2.csv")
    expected = [("A", 6, 12), ("B", 3, 4)]
    assert (
        count_groups(tmp_path / "*.csv", **COUNTS)
        == count_groups([first, tmp_path / "?.csv"], **COUNTS)
        == expected
    )


def test_url_is_treated_as_a_missing_file():
    with pytest.raises(ValueError, match="there is no file"):
        bb.tally("https://data.invalid/rates.csv", **COUNTS)


def test_title_rows_do_not_disable_block_parsing(csv_file, count_groups, monkeypatch):
    parsed_lines, decode_lines = [], csv._decode_lines
    monkeypatch.setattr(
        csv, "_decode_lines", lambda *arguments: parsed_lines.append(arguments[1]) or decode_lines(*arguments)
    )
    text = 'Report\r\n"March, 2026"\r\n\r\n Arm , WON ,played\r\n' + '新商品,1,"1,000"\r\n' * 50_000
    assert count_groups(csv_file(text + 'Total,"50,000","50,000,000"\r\n'), **COUNTS) == [
        ("新商品", 50_000, 50_000_000)
    ]
    assert [line for line in parsed_lines if 1 < line < 40_000] == []


def test_large_file_total_is_found_in_an_unused_column(csv_file, count_groups):
    rows = "".join(f"{number},A,1,2\n" for number in range(60_000))
    assert count_groups(csv_file(f"id,arm,won,played\n{rows}Total,A,60000,120000\n"), **COUNTS) == [
        ("A", 60_000, 120_000)
    ]


@pytest.mark.parametrize("compress", [bytes, partial(gzip.compress, compresslevel=1)])
@pytest.mark.parametrize(("after", "line"), [("A,1,2\n", "line 800002"), ("\n\n", "line 800002")])
def test_overlong_line_in_a_large_file_is_rejected(tmp_path, compress, after, line):
    text = "arm,won,played\n" + "A,1,2\n" * 800_000 + "x" * 17_000_000 + ",1,2\n" + after
    (tmp_path / "data").write_bytes(compress(text.encode()))
    with pytest.raises(ValueError, match=f"{line} is longer than the limit"):
        bb.tally(tmp_path / "data", **COUNTS)


def test_invalid_outcome_in_a_large_file_reports_its_line(csv_file):
    path = csv_file("id,won\n" + "".join(f"{number},1\n" for number in range(99_999)) + "7,maybe\n")
    with pytest.raises(ValueError, match="line 4: column 'id' holds '2'"):
        bb.tally(path, outcome="id")
    with pytest.raises(ValueError, match="line 100001: column 'won' holds 'maybe'"):
        bb.tally(path, outcome="won")


def test_encoding_is_detected_after_the_first_block(csv_file, count_groups):
    path = csv_file("arm,won\n" + ("A" * 99 + ",1\n") * 6000 + "é,0\n", encoding="cp1252")
    assert count_groups(path, outcome="won", by="arm")[1] == ("é", 0, 1)


def test_public_files_load_without_notes(public_data):
    for name, options, groups, trials in [
        ("carModel", {"outcome": "getCard", "by": "carModel"}, 4, 1000),
        ("cookie_cats", {"outcome": "retention_7", "by": "version"}, 2, 90_189),
        ("rat-tumors", {"successes": "y", "trials": "K"}, 1, 1739),
        ("surgical-mortality", {"successes": "y", "trials": "K"}, 1, 2814),
        (
            "ucb_admissions",
            {"outcome": "Admit", "success": "Admitted", "frequency": "Freq", "by": ["Dept", "Gender"]},
            12,
            4526,
        ),
        ("upworthy_sesame", {"successes": "clicks", "trials": "impressions", "by": "headline"}, 4, 12_237),
        (
            "upworthy_google_analytics_countries",
            {"successes": "New Users", "trials": "Sessions", "by": "Country"},
            205,
            1_769_078_630,
        ),
        (
            "upworthy_tests",
            {"successes": "clicks", "trials": "impressions", "by": "test_id", "arm": "arm"},
            22_666,
            None,
        ),
        ("KidneyCancerClean", {"successes": "dc+dc.2", "trials": "pop+pop.2", "by": "Location"}, 3109, None),
        (
            "lahman_career_2015",
            {"successes": "H", "trials": "AB", "by": "playerID", "where": ["games_pitched = 0", "AB > 500"]},
            4102,
            None,
        ),
    ]:
        tally = bb.tally(public_data / f"{name}.csv", **options)
        assert (len(tally.names), tally.notes) == (groups, ())
        assert trials in (None, tally.trials.sum())


@pytest.mark.usefixtures("csv_engine")
def test_nested_json_field_is_a_column(csv_file, count_groups):
    lines = [
        '{"arm": "a", "grade": {"correct": true}}',
        '{"arm": "a", "grade": {"correct": 0}}',
        '{"grade": "x"}',
    ]
    path = csv_file("\n".join(lines))
    assert count_groups(path, outcome="grade.correct", drop_missing=True) == [("all", 1, 2)]


def test_nested_parquet_field_is_a_column(tmp_path, count_groups):
    pl.DataFrame({"grade": [{"correct": True}, {"correct": False}] * 60}).write_parquet(tmp_path / "data")
    assert count_groups(tmp_path / "data", outcome="grade.correct") == [("all", 60, 120)]


def test_json_field_may_first_appear_late(csv_file, count_groups):
    path = csv_file('{"ok": true}\n' * 60_000 + '{"ok": false, "meta": {"Error_Code": "timeout"}}\n')
    assert count_groups(path, outcome="ok", by="meta.error code") == [("", 60_000, 60_000), ("timeout", 0, 1)]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_records_are_found_under_a_key(csv_file, count_groups, indent):
    document = {"run": 7, "tags": [{"name": "x"}], "data": {"results": RECORDS}}
    assert count_groups(csv_file(json.dumps(document, indent=indent)), **COUNTS) == EXPECTED
    path = csv_file(json.dumps(document | {"retries": RECORDS[:1]}, indent=indent))
    with pytest.raises(ValueError, match=r"'data\.results', 'retries' all hold records"):
        bb.tally(path, **COUNTS)
    assert count_groups(path, **COUNTS, table="retries") == EXPECTED[:1]


def test_file_and_sheet_names_are_columns(csv_file, workbook, count_groups):
    counts = {"successes": "won", "trials": "played"}
    paths = [
        csv_file(f"won,played\n{won},9\n", name=f"{name}.csv") for won, name in enumerate(["old", "new"])
    ]
    tally = bb.tally(paths, **counts, arm="@file")
    assert (tally.arms, tally.successes.tolist()) == (("new", "old"), [1, 0])
    path = workbook(About=[["Read me"]], March=ROWS, April=[ROWS[0], ["C", 1, 2]])
    assert count_groups(path, **counts, by="@sheet") == [("April", 1, 2), ("March", 7.125, 30)]
    with pytest.raises(ValueError, match="@sheet needs a workbook"):
        bb.tally(paths, **counts, by="@sheet")


def test_arm_columns_accept_a_mapping():
    data = {"study": ["x", "y"], "a": [1, 2], "n/a": [10, 20], "b": [3, 4], "nb": [30, 40]}
    tally = bb.tally(data, arm_columns={"A": ("a", "n/a"), "B": ("b", "nb")}, by="study")
    assert tally.to_dict() == {
        "name": list("xxyy"),
        "arm": list("ABAB"),
        "successes": [1, 3, 2, 4],
        "trials": [10, 30, 20, 40],
    }
    assert tally.rows == 2


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A"])
@pytest.mark.parametrize(
    "options", [{"successes": "won", "trials": "played"}, {"outcome": "won", "success": 1}]
)
def test_error_cell_is_not_a_blank(workbook, error, options):
    with pytest.raises(ValueError, match=f"row 3: column 'won' holds '{error}'"):
        bb.tally(workbook(Data=[ROWS[0], ["A", 1, 2], ["B", error, 5]]), **options, missing_as_zero=True)


def test_hidden_rows_are_reported(tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(tmp_path / "data.xlsx")
    assert "counted 1 hidden row, starting with row 3." in bb.tally(tmp_path / "data.xlsx", **COUNTS).notes


def test_formula_without_a_stored_result_is_not_zero(tmp_path, count_groups):
    workbook, path = openpyxl.Workbook(), tmp_path / "formulas.xlsx"
    for row in (["won", "played", "lost"], [1, 10, "=B2-A2"], [2, 25, "=B3-A3"]):
        workbook.active.append([None, *row])
    workbook.save(path)
    assert count_groups(path, successes="won", trials="played") == [("all", 3, 35)]
    with pytest.raises(ValueError, match="row 2: column 'lost' holds a formula without a stored result"):
        bb.tally(path, successes="won", failures="lost", missing_as_zero=True)
