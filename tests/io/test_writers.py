import csv

import numpy as np
import polars as pl
import pytest

from betabayes.io.writers import check_destination, write_table


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("\tx", "'\tx"),
        ("-5", "-5"),
        ('a,"b"\nc', 'a,"b"\nc'),
    ],
)
def test_csv_output_escapes_formulas_and_keeps_precision(tmp_path, label, cell):
    path = tmp_path / "out.csv"
    write_table(path, {"name": [label], "value": [-1 / 3]})
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["name", "value"], [cell, repr(-1 / 3)]]


def test_failed_write_preserves_the_destination(tmp_path):
    class DiskFull:
        def __str__(self):
            raise OSError(28, "No space left on device")

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="No space left"):
        write_table(path, {"name": ["A", DiskFull()]})
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(mode=0o600)
    write_table(path, {"name": ["A"]})
    assert path.stat().st_mode & 0o777 == 0o600


def test_destination_linked_to_an_input_is_rejected(csv_file, tmp_path):
    source = csv_file("x\n1\n")
    link = tmp_path / "link.csv"
    link.symlink_to(source)
    with pytest.raises(ValueError, match="never overwritten"):
        check_destination(link, [source])


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_nan_is_written_as_a_missing_value(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_table(path, {"arm": ("a", "b"), "lift": np.array([np.nan, 0.1])})
    assert getattr(pl, f"read_{suffix}")(path).rows() == [("a", None), ("b", 0.1)]
