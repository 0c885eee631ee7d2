"""Above 8,192 groups, labels are stored in an array, with the same results."""

import json
import pickle
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import betabayes as bb
from betabayes.core.labels import LABEL_CHUNK_SIZE, Labels, argsort_labels
from betabayes.io import writers

COUNTS = {"successes": "won", "trials": "played"}
SIZE = LABEL_CHUNK_SIZE + 100
UNUSUAL_LABELS = [
    " g7 ",
    "G8",
    "",
    "007",
    "7",
    "-1.5",
    "Total Care",
    "東京",
    "=1+1",
    "a label too long to fit in its cell",
]


@pytest.fixture
def table():
    rng = np.random.default_rng(5)
    names = rng.permutation([*(f"g{index}" for index in range(SIZE)), *UNUSUAL_LABELS, "g1", "g2"])
    played = rng.integers(1, 30, len(names))
    shop = rng.choice(["x", "y / z"], len(names))
    return pl.DataFrame({"name": names, "shop": shop, "won": rng.binomial(played, 0.3), "played": played})


@pytest.mark.parametrize("by", ["name", ["name", "shop"], ["shop", "name"]])
@pytest.mark.parametrize("where", [None, "played > 1"])
def test_label_array_matches_label_strings(table, csv_file, force_streaming, by, where):
    expected = table.filter(pl.col("played") > (1 if where else 0))
    path = csv_file(f"{table.write_csv()}Total,,{expected['won'].sum()},{expected['played'].sum()}\n")
    small = bb.tally(path, **COUNTS, by=by, where=where)
    force_streaming()
    large = bb.tally(path, **COUNTS, by=by, where=where)
    assert large.trials.sum() == expected["played"].sum()
    assert large.names == tuple(small.names)
    assert large.to_dict() == small.to_dict()
    assert large.notes[1:] == small.notes[1:]


def test_integer_labels_merge_across_parquet_files(table, tmp_path):
    table = table.with_columns(id=pl.int_range(len(table), 0, -1))
    for name in "ab":
        table.write_parquet(tmp_path / name)
    for files, copies in ((tmp_path / "a", 1), (tmp_path / "[ab]", 2)):
        tally = bb.tally(files, **COUNTS, by="id")
        assert isinstance(tally.names, Labels)
        assert tally.names == tuple(map(str, range(1, len(table) + 1)))
        assert tally.trials.tolist() == (copies * table["played"]).to_list()[::-1]


@pytest.mark.parametrize("name", ["", "g5"])
def test_invalid_cell_among_many_groups_reports_its_line(table, csv_file, force_streaming, name):
    force_streaming()
    with pytest.raises(ValueError, match=f"line {len(table) + 2}: column 'won' holds 'x'"):
        bb.tally(csv_file(f"{table.write_csv()}{name},x,x,3\n"), **COUNTS, by="name")


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_row_groups_keep_their_numbers_in_output_files(
    run, table, csv_file, force_streaming, monkeypatch, suffix
):
    force_streaming()
    monkeypatch.setattr(writers, "_BLOCK_ROWS", 3000)
    path = csv_file(table.select("won", "played").write_csv())
    out = path.with_name(f"out.{suffix}")
    result = run("rank", path, "--successes=won", "--trials=played", "--prior=2,3", "--out", out, "--json")
    written = getattr(pl, f"read_{suffix}")(out).with_columns(pl.col("name").cast(str))
    assert written.to_dicts() == json.loads(result.stdout)["rates"]
    rows = table[written["name"].cast(int) - 1]
    np.testing.assert_allclose(written["mean"], (rows["won"] + 2) / (rows["played"] + 5), rtol=1e-14)
    assert written["mean"].is_sorted(descending=True)


def test_labels_behave_as_a_tuple():
    texts = ("b", "", "é", "a label too long to fit in its cell")
    labels = pickle.loads(pickle.dumps(Labels.from_strings(texts)))
    assert texts == labels != texts[::-1]
    assert (labels[-1], labels[1:3], labels.index("é"), "b" in labels) == (texts[-1], texts[1:3], 2, True)
    assert (hash(labels), np.array(labels).tolist()) == (hash(texts), list(texts))
    assert labels.select(np.array([2, 0, 1])).select(np.array([1])) == ("b",)


@pytest.mark.parametrize("kind", [list, Labels.from_strings])
def test_numeric_labels_sort_exactly_and_before_text(kind):
    numbers = ["-2", "1e-05", ".5", "007", "7", "7.0", "10", "9" * 20, "1" + "0" * 20, "1" + "0" * 400]
    assert numbers == sorted(numbers, key=Decimal)
    expected = [*numbers, "", "1a", "B", "a", "\N{ARABIC-INDIC DIGIT THREE}"]
    labels = kind(np.random.default_rng(1).permutation(expected).tolist())
    assert [labels[index] for index in argsort_labels(labels)] == expected
