import bz2
import gzip
import lzma
from compression import zstd
from pathlib import Path

import pytest

import betabayes as bb
from betabayes.io.sources.files import read_column_names

pytestmark = pytest.mark.usefixtures("csv_engine")

EXPORTS = Path(__file__).parent.with_name("exports")
OUTCOMES = {"outcome": "won", "by": "arm"}
COUNTS = {"successes": "won", "trials": "played", "by": "arm"}
HEADER = "arm,won,played\n"
CLEAN_TEXT = HEADER + "Grün,3,10\nB,4,20\n"
EXPECTED = [("B", 4, 20), ("Grün", 3, 10)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_encodings_and_compressions_give_the_same_counts(tmp_path, count_groups, encoding, compress):
    (tmp_path / "data").write_bytes(compress(CLEAN_TEXT.encode(encoding)))
    assert count_groups(tmp_path / "data", **COUNTS) == EXPECTED


@pytest.mark.parametrize("label", ["€", "™", "ÄÖÜ", "1\N{NO-BREAK SPACE}200", "charset=cp1252 µ"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rare_characters_are_decoded(csv_file, count_groups, label, encoding):
    assert count_groups(csv_file(f"arm;won\n{label};1\n", encoding=encoding), **OUTCOMES) == [(label, 1, 1)]


@pytest.mark.parametrize("shift", range(3))
def test_first_block_may_end_inside_a_character(csv_file, count_groups, shift):
    label = "東京" * 50
    assert count_groups(csv_file("\n" * shift + "arm,won\n" + f"{label},1\n" * 2000), **OUTCOMES) == [
        (label, 2000, 2000)
    ]


@pytest.mark.parametrize("rows", [1, 1500])
@pytest.mark.parametrize("invalid_text", ["A\0,1\n", "A,1\0\n", "\0\nA,1\n", "\0" * 64])
def test_nul_byte_is_rejected_with_its_line(csv_file, rows, invalid_text):
    with pytest.raises(ValueError, match=rf"line {rows + 2}\b.*(NUL|x00)"):
        bb.tally(csv_file("arm,won\n" + "A,0\n" * rows + invalid_text), **OUTCOMES)


def test_encoding_option_overrides_detection(csv_file, count_groups):
    path = csv_file("arm,won\nŁódź,1\n", encoding="cp1250")
    assert count_groups(path, **OUTCOMES, encoding="cp1250") == [("Łódź", 1, 1)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_TEXT.rstrip(),
        CLEAN_TEXT.replace("\n", "\r\n"),
        CLEAN_TEXT.replace("\n", "\r"),
        CLEAN_TEXT.replace("\n", "\r\r\n"),
        CLEAN_TEXT.replace("\n", "\r\n", 1),
        *(CLEAN_TEXT.replace(",", separator) for separator in (";", "\t", "|", " , ", " ")),
        "sep=;\n" + CLEAN_TEXT.replace(",", ";"),
        CLEAN_TEXT.replace("0\n", "0,\n"),
        CLEAN_TEXT.replace("\n", ",,\n"),
        CLEAN_TEXT + "\n,,\n , , \n",
        CLEAN_TEXT + "# the end\n",
        CLEAN_TEXT + "Exported by hand\n",
        CLEAN_TEXT + HEADER,
        CLEAN_TEXT + "\nPages\npage,views\nHome,5\n",
        CLEAN_TEXT + "\npage,views\nHome,5\n",
        CLEAN_TEXT + "\n# Pages\npage,views,clicks\nHome,9,5\n",
        '"arm","won","played"\n"r1","Grün",3,10\n"r2","B",4,20\n',
        CLEAN_TEXT + "\x1a",
        CLEAN_TEXT + "\t,\t,\t\n",
        CLEAN_TEXT + "\nSource: our survey,,\n",
        CLEAN_TEXT.replace("B,", "# a note,,\nB,"),
        CLEAN_TEXT.replace("B,", "# by Ann, Bo, Cy, and Di\nB,"),
        CLEAN_TEXT.replace(HEADER, HEADER + ",7,30,Grand total\n"),
        " arm | won | played\n-----+-----+---\n Grün | 3 | 10\n B | 4 | 20\n(2 rows)\n",
        "| arm | won | played |\n|:---|---:|---:|\n| Grün | 3 | 10 |\n| B | 4 | 20 |\n",
        "\n\n" + CLEAN_TEXT,
        "\r\nReport\r\n\r\n" + CLEAN_TEXT.replace("\n", "\r\n"),
        'Report,,\n"two\nlines"\n,,\nPeriod,March\n' + CLEAN_TEXT,
        "# arm, won, played: the columns\n" + CLEAN_TEXT,
        '"Spring" sale\n' + CLEAN_TEXT,
        '"two\nlines"\r\n' + CLEAN_TEXT.replace("\n", "\r\n"),
        CLEAN_TEXT.replace("B", '  "B"'),
        'A 5" title\n' + CLEAN_TEXT,
        "# " + CLEAN_TEXT,
        f"```csv\n{CLEAN_TEXT}```\n",
        "arm won played\n3 Grün 3 10\n7 B 4 20\n",
        '"ARM"," Won ","played"\n"Grün","3.00","10.0"\n"B","4","2e+01"\n',
        HEADER + "Grün,1,4\nB,4,20\n Grün ,2,6\n",
    ],
)
def test_common_layouts_give_the_same_counts(csv_file, count_groups, text):
    assert count_groups(csv_file(text), **COUNTS) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "successes", "trials"),
    [
        ('A,"1,200","12,000"', 1200, 12000),
        ('A,"1,200.50","1,234,567"', 1200.5, 1234567),
        ('A,5,"12,34,567"', 5, 1234567),
        ("A,2.125,4000", 2.125, 4000),
        ('A,"2,5",10', 2.5, 10),
        ("A;1.012;12.350", 1012, 12350),
        ("A;3;2.000\nA;4;980", 7, 2980),
        ("A;1.200,5;2.000", 1200.5, 2000),
        ("A;15,00;1 200", 15, 1200),
        ("A;1'200;12\N{NARROW NO-BREAK SPACE}000", 1200, 12000),
        ("A,0.1,1\nA,0.2,1", 0.3, 2),
    ],
)
def test_thousands_separators_are_parsed(csv_file, count_groups, rows, successes, trials):
    assert count_groups(csv_file(f"{HEADER.replace(',', rows[1])}{rows}\n"), **COUNTS) == [
        ("A", successes, trials)
    ]


@pytest.mark.parametrize(("decimal", "counts"), [(".", (1, 2)), (",", (1000, 2000))])
def test_ambiguous_number_requires_decimal(csv_file, count_groups, decimal, counts):
    path = csv_file("arm;won;played\nA;1.000;2.000\n")
    with pytest.raises(ValueError, match=r"line 2: column 'won' holds '1\.000'; that could be 1000 or 1;"):
        bb.tally(path, **COUNTS)
    assert count_groups(path, **COUNTS, decimal=decimal) == [("A", *counts)]


def test_fractional_successes_are_reported(csv_file):
    assert "fractional" in bb.tally(csv_file(CLEAN_TEXT + "C,2.5,9\n"), **COUNTS).notes[0]


def test_truth_values_are_parsed(csv_file, count_groups):
    words = ["1", "1.0", "TRUE", "t", " Yes ", "y", "0", "0.00", "False", "F", "no", "N", "n"]
    assert count_groups(csv_file("arm,won\n" + "".join(f"A,{word}\n" for word in words)), **OUTCOMES) == [
        ("A", 6, 13)
    ]


def test_labels_keep_their_text_and_sort_numerically(csv_file, count_groups):
    labels = ["-1", "2", "2.400", "007", "7", "10", "", "#1 fan", "NA", "NULL", "b"]
    path = csv_file("arm,won\n" + "".join(f"{label},1\n" for label in reversed(labels)))
    assert [name for name, _, _ in count_groups(path, **OUTCOMES)] == labels


def test_names_are_not_interpreted_as_sql_or_globs(csv_file, count_groups):
    csv_file("x,y\nother,1\n", name="it's1.csv")
    path = csv_file('"a"" FROM x; --",y\'\nA,1\n', name="it's[1].csv")
    assert count_groups(path, outcome="y'", by='a" FROM x; --') == [("A", 1, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (
            "Report\narm,wins,played\nA,1,2\n",
            "no column is named 'won'; the columns are 'arm', 'wins', 'played'",
        ),
        ("arm,won,won,played\nA,1,2,3\n", "2 columns are named 'won'"),
        (CLEAN_TEXT + "C,10,8\n", "line 4: 10 successes in column 'won' exceed 8 trials"),
        ("Title\n\n" + CLEAN_TEXT + '\n"two\nlines",1,2\nC,-1,8\n', "line 9: column 'won' holds '-1'"),
        (CLEAN_TEXT + '"two\nlines",x,2\n', "line 4: column 'won' holds 'x'"),
        (CLEAN_TEXT + "C,,8\n", "line 4: column 'won' is empty"),
        (CLEAN_TEXT + "#sale,,\n", "line 4: column 'won' is empty"),
        (CLEAN_TEXT + "C\0,1,2\n", "line 4 holds a NUL byte"),
        (CLEAN_TEXT + "Spring sale,,\n", "line 4: column 'won' is empty"),
        (CLEAN_TEXT + "C,1\n", "line 4: 2 cells, but the header has 3"),
        (CLEAN_TEXT + "C,1,8.5\n", "holds '8.5'; trials must be whole"),
        (CLEAN_TEXT + "C,3.1%,8\n", "holds '3.1%'; that is a percentage"),
        (CLEAN_TEXT + "C,1,inf\n", "holds 'inf'"),
        (CLEAN_TEXT + "C,1,0x10\n", "holds '0x10'"),
        (CLEAN_TEXT + "C,1,2.000\n", "could be 2000 or 2"),
        (CLEAN_TEXT + 'C,"1,200",800\n', "1200 successes in column 'won' exceed 800"),
        ("arm;won;played\nC;2.400;96\n", "could be 2400 or 2.4"),
        ("arm;won;played;version\nA;1;10;1.3\nB;2;2.000;2.3\n", "could be 2000 or 2"),
        (CLEAN_TEXT + "C,1,1,200\n", "line 4: 4 cells, but the header has 3"),
        (CLEAN_TEXT + '"C,1,2\nD,1,2\n', "line 4: a quote is not closed"),
        (CLEAN_TEXT + 'C,1,"2\nD,1,2\n', "line 4: a quote is not closed"),
        (CLEAN_TEXT + 'C,1,"2', "line 4: a quote is not closed"),
        (CLEAN_TEXT + '"C,1,2\nD,1,2\n5" nails,1,2\n', "line 4: a quote is not closed"),
        (CLEAN_TEXT + '"C,1,2\nD,1,2\n"E, F",1,2\n', "line 4: a quote is not closed"),
        (CLEAN_TEXT + "C,1," + "9" * 20, "at most 15 digits"),
        (CLEAN_TEXT + ("C,1," + "9" * 15 + "\n") * 2, "at most 15 digits"),
        pytest.param(CLEAN_TEXT + "x" * 1_000_001, "line 4 is longer than the limit", id="long line"),
        pytest.param("x," * 10_001, "more than 10,000 columns", id="wide"),
        ("\0\1\2\3" * 9, "is not text"),
    ],
)
def test_invalid_text_is_rejected_with_its_line(csv_file, text, message):
    with pytest.raises(ValueError, match=message):
        bb.tally(csv_file(text), **COUNTS)


@pytest.mark.parametrize("row", ["3,A,", "3,A,NA", "3,,", "3,A,.", "3,A,.a"])
def test_missing_outcome_requires_an_option(csv_file, row):
    path = csv_file(f"id,arm,won\n1,A,1\n2,A,0\n{row}\n,,\n")
    with pytest.raises(
        ValueError, match=r"line \d: column 'won' .*missing_as_zero=True.*drop_missing=True.*trials too"
    ):
        bb.tally(path, **OUTCOMES)
    tally = bb.tally(path, **OUTCOMES, drop_missing=True)
    assert (tally.rows, tally.trials.tolist(), tally.left_out) == (2, [2], ("1 row with no 'won'",))


@pytest.mark.parametrize("row", ["\nSource: our survey,,\n", "# a note,,\nA,0,0\n"])
def test_footnotes_beyond_the_sample_are_skipped(csv_file, count_groups, row):
    assert count_groups(csv_file(HEADER + "A,1,2\n" * 1500 + row), **COUNTS) == [("A", 1500, 3000)]


@pytest.mark.parametrize("by", ["arm", None])
@pytest.mark.parametrize(
    "row", ["2.400;3000", "1;2.5", "-1;2", "3;2", "nan;2", "1;nan", "1;inf", "1;", "0x1;2"]
)
def test_invalid_count_beyond_the_sample_is_rejected(csv_file, row, by):
    plain = "A;1;20\n" * 1500
    with pytest.raises(ValueError, match="line 1502: "):
        bb.tally(csv_file(f"arm;won;played\n{plain}A;{row}\n{plain}"), **COUNTS | {"by": by})


def test_stray_quotes_beyond_the_sample_are_rejected(csv_file):
    plain = "A\tfine\t1\n" * 1500
    path = csv_file(f'arm\treview\twon\n{plain}A\t"Great\t1\n{plain}A\ta 5" stream\t0\n')
    with pytest.raises(ValueError, match="line 1502: a quote is not closed"):
        bb.tally(path, **OUTCOMES)


@pytest.mark.parametrize("rows", [1, 1500])
@pytest.mark.parametrize("counts", ["1,200,3000", "2,5,10", "1,3,000"])
@pytest.mark.parametrize(("headings", "empty"), [(",note", ","), (",", ","), (",note,owner", ",,")])
def test_unquoted_delimiter_before_blank_columns_is_rejected(csv_file, rows, counts, headings, empty):
    text = f"arm,won,played{headings}\n" + f"A,1,20{empty}\n" * rows + f"B,{counts}{empty}\n"
    with pytest.raises(ValueError, match=rf"line {rows + 2}: \d cells, but the header has"):
        bb.tally(csv_file(text), **COUNTS)


@pytest.mark.parametrize("extra", ["", ","])
def test_blank_last_column_is_ignored(csv_file, count_groups, extra):
    text = f"arm,won,played,note\nGrün,3,10,{extra}\n,,,\nB,1,5,\n\nB,3,15,late\n,7,30,\n"
    assert count_groups(csv_file(text), **COUNTS) == EXPECTED


def test_single_column_skips_blank_lines(csv_file, count_groups):
    assert count_groups(csv_file("won\n1\n\n0\n"), outcome="won") == [("all", 1, 2)]
    with pytest.raises(ValueError, match="column 'won' is empty"):
        bb.tally(csv_file('won\n1\n""\n0\n'), outcome="won")


@pytest.mark.parametrize("similar_label", ["GRÜN", "Grün.", "Grün\u200b", "Gru\u0308n", "\uff27rün"])
def test_similar_labels_stay_distinct_with_a_note(csv_file, similar_label):
    tally = bb.tally(csv_file(f"{CLEAN_TEXT}{similar_label},1,2\n"), **COUNTS)
    assert len(tally.names) == 3
    assert "are separate groups" in tally.notes[0]


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("german_excel.csv", ["Variante", "Besucher", "Käufe", "Quote"]),
        ("ads_report.csv", ["Status", "Campaign", "Impr.", "Clicks", "Click rate", "Conversions"]),
        ("comments_first.csv", ["ward", "infected", "patients"]),
        ("titled_sheet.xlsx", ["Version", "Sent", "Clicked"]),
    ],
)
def test_read_column_names_skips_titles(name, names):
    assert read_column_names(EXPORTS / name) == names
