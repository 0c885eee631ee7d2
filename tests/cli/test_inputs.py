import gzip
import io
import sys
import threading

import pytest

import betabayes as bb
from betabayes.cli import terminal

COUNT_COLUMNS = ("--successes", "won", "--trials", "played", "--by", "arm")


@pytest.mark.parametrize("columns", [(), ("--successes", "won"), ("--outcome", "won", "--trials", "played")])
def test_file_requires_a_complete_column_selection(run, csv_file, columns):
    assert (
        "either --outcome for a row per trial" in run("rate", csv_file("won,played\n1,1\n"), *columns).stderr
    )


def test_failed_run_changes_no_file(run, csv_file, tmp_path):
    valid_path, invalid_path = (
        csv_file("arm,won,played\nA,1,2\n"),
        csv_file("arm,won,played\nA,3,2\n", name="invalid.csv"),
    )
    original_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, out in [
        (valid_path, valid_path),
        (invalid_path, valid_path),
        (invalid_path, tmp_path / "new.csv"),
    ]:
        assert run("rate", source, *COUNT_COLUMNS, "--out", out).status == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_contents


def test_missing_column_selection_lists_the_columns(run, csv_file):
    assert "the columns are 'won', 'played'" in run("rate", csv_file("Title\nwon,played\n1,1\n")).stderr


def test_dash_reads_standard_input(run, monkeypatch):
    piped = gzip.compress(b"arm,won,played\nA,1,2\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert "Read 1 row in 1 group from standard input." in run("rate", "-", *COUNT_COLUMNS).stdout


def test_glob_reads_several_files_and_protects_each(run, csv_file, tmp_path):
    files = [csv_file("arm,won,played\nA,1,2\n", name=f"{month}.csv") for month in ("may", "june")]
    assert "Read 2 rows in 1 group from 2 files." in run("rate", tmp_path / "*.csv", *COUNT_COLUMNS).stdout
    assert "never overwritten" in run("rate", tmp_path / "*.csv", *COUNT_COLUMNS, "--out", files[1]).stderr


def test_repeated_options_report_excluded_rows(run, csv_file):
    path = csv_file("a,b,result,n\nx,1,won,3\nx,1,lost,4\nx,1,,5\nx,2,won,1\ny,1,won,9\n")
    options = "--by a --by b --outcome result --success won --frequency n --drop-missing"
    document = run("rate", path, *options.split(), "--where", "a=x", "--where", "b<2", "--json").json
    assert [(rate["name"], rate["successes"], rate["trials"]) for rate in document["rates"]] == [
        ("x / 1", 3, 7)
    ]
    assert (
        document["notes"][0]
        == "left out 1 row failing a = x and 1 row failing b < 2 and 1 row with no 'result'."
    )


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_output_file_can_be_read_back(run, csv_file, tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    run("rate", csv_file("arm,won,played\n007,1.5,2\né,3,4\n"), *COUNT_COLUMNS, "--out", out)
    assert bb.tally(out, successes="successes", trials="trials", by="name").to_dict() == {
        "name": ["007", "é"],
        "successes": [1.5, 3],
        "trials": [2, 4],
    }


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, on_terminal):
    stream, is_drawn = io.StringIO(), threading.Event()
    stream.isatty, write = lambda: on_terminal, stream.write
    stream.write = lambda text: (write(text), "40%" in text and is_drawn.set())[0]
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.show_progress_bar() as progress:
        progress.name = "[big].csv"
        progress.fraction = 0.4
        is_drawn.wait(30 if on_terminal else 0.2)
    assert ("Reading [big].csv" in stream.getvalue() and "40%" in stream.getvalue()) == on_terminal
