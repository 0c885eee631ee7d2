"""The command, run as a subprocess."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


def list_imported_modules(*arguments):
    log = run_python("-X", "importtime", "-m", "betabayes", *arguments).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_typed_counts_import_no_slow_dependency():
    imported = list_imported_modules("rate", "36/60", "0/9", "--hdi", "--above", "0.5")
    assert "numpy" in imported
    assert imported.isdisjoint({"duckdb", "narwhals", "rich", "numba", "llvmlite", "scipy"})


def test_small_file_imports_no_slow_dependency(repository):
    imported = list_imported_modules(
        "rate", repository / "examples/signups.csv", "--outcome", "signed_up", "--by", "page"
    )
    assert "betabayes.io.tally" in imported
    assert imported.isdisjoint({"duckdb", "narwhals", "rich", "numba", "llvmlite", "scipy"})


def test_ascii_terminal_gets_ascii_sparkline():
    report = run_python("-m", "betabayes", "rate", "新=36/60", PYTHONIOENCODING="ascii").stdout
    assert r"\u65b0" in report
    assert "+##" in report


def test_version_option_prints_version(run):
    assert run("--version") == (0, f"betabayes {version('betabayes')}\n", "")


@pytest.mark.parametrize("arguments", [("--help",), ("rate", "-h")])
def test_help_shows_an_example(run, arguments):
    outcome = run(*arguments)
    assert outcome.status == 0
    assert "betabayes rate 36/60" in outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("rate data.csv --outcome a --outcome b", "--outcome"),
        ("rank data.csv --encoding=utf-8 --encoding cp1250", "--encoding"),
        ("compare 1/9 --level 0.9 2/9 --level 0.8", "--level"),
        ("plan --rates 1%,2% --rates 1%,3%", "--rates"),
        ("prior --between 0.1 0.2 --between 0.1 0.3", "--between"),
        ("churn 100 60 40 --horizon 5 --horizon 6", "--horizon"),
    ],
)
def test_repeated_single_valued_option_is_rejected(run, arguments, option):
    status, stdout, stderr = run(*arguments.split())
    assert (status, stdout) == (2, "")
    assert f"{option} was given 2 times" in stderr


def test_repeated_flag_is_accepted(run):
    assert run("rate", "1/9", "--json", "--json") == run("rate", "1/9", "--json")


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("redirection", ["", ">&-", ">&- 2>&-", "2>&1"])
@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        ("rate 197/200 --require-above 0.9 --out out.csv", 0),
        ("rate 150/200 --require-above 0.9 --out out.csv --json", 1),
        ("rate 3/2", 2),
        ("--help", 0),
    ],
)
def test_closed_output_keeps_exit_status_and_files(tmp_path, arguments, expected_status, redirection):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = ["sh", "-c", f'"$0" -m betabayes {arguments} {redirection}', sys.executable]
    with os.fdopen(write_descriptor, "w") as pipe:
        process = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, text=True, cwd=tmp_path, check=False
        )
    assert process.returncode == expected_status
    assert "Traceback" not in process.stderr
    assert "Broken pipe" not in process.stderr
    if "--out" in arguments:
        assert ",200," in (tmp_path / "out.csv").read_text(encoding="utf-8")
