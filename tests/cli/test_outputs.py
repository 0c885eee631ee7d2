"""--plot and --report."""

import re
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pytest

COMMANDS_WITH_REPORT = [
    ("rate 36/60 --above 0.5", "93.8%"),
    ("rate THHT --prior jeffreys", "Beta(2.5, 2.5)"),
    ("compare old=120/1000 new=148/1000", "96.7%"),
    ("rank north=1/2 east=40/100 south=90/300 --prior 3,7 --above 25% --fdr 5%", "east"),
    ("churn 1000 640 480 395 338", "Beta("),
]
COMMANDS_WITHOUT_REPORT = [
    ("prior --mode 2.4% --below 6%", "below 6%"),
    ("plan --rates 0.1,0.15 --threshold 0.975", "683"),
]


@pytest.fixture(autouse=True)
def _use_empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def extract_svg_text(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize(("command", "expected"), COMMANDS_WITH_REPORT + COMMANDS_WITHOUT_REPORT)
def test_plot_option_writes_svg(run, tmp_path, command, expected):
    status, stdout, stderr = run(*command.split(), "--plot", "p.svg")
    assert (status, stderr) == (0, "")
    assert stdout.replace("Wrote p.svg.\n", "") == run(*command.split()).stdout
    assert expected in extract_svg_text((tmp_path / "p.svg").read_bytes())


@pytest.mark.parametrize(("command", "expected"), COMMANDS_WITH_REPORT)
def test_html_report_is_self_contained(run, tmp_path, command, expected):
    assert run(*command.split(), "--report", "r.html", "--json").json == run(*command.split(), "--json").json
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert expected in html
    assert "<table>" in html
    assert "<script" not in html
    assert all(url.startswith("data:") for url in re.findall(r'(?:src|href)="([^"]*)', html))


def test_html_report_escapes_labels(run, tmp_path):
    run("compare", "<b>&$x$=1/10", "新=8/10", "--report", "r.html")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>" not in html
    assert "新 against &lt;b&gt;&amp;$x$" in html
    assert "新 against <b>&$x$" in extract_svg_text(b64decode(re.search('base64,([^"]*)', html)[1]))


def test_missing_glyphs_give_one_note(run):
    assert run("rate", "新=1/9", "旧=3/9", "--plot", "p.png").stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "signature"), [("p.PNG", b"\x89PNG"), ("p.svg", b"<?xml"), ("p.pdf", b"%PDF")]
)
def test_plot_file_is_deterministic(run, tmp_path, monkeypatch, name, signature):
    written = []
    for date in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", date)
        run("rate", "36/60", "--plot", name)
        written.append((tmp_path / name).read_bytes())
    assert written[0].startswith(signature)
    assert written[0] == written[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot data.svg", "is the input"),
        ("--report data.svg", "is the input"),
        ("--plot p.gif", ".png or .svg or .pdf"),
        ("--plot p.png --report none/r.html", "no directory"),
    ],
)
def test_invalid_destination_writes_no_file(run, csv_file, tmp_path, options, message):
    data = csv_file("converted\n1\n0\n", name="data.svg")
    status, _, stderr = run("rate", data, "--outcome", "converted", *options.split())
    assert (status, message in stderr) == (2, True)
    assert (list(tmp_path.iterdir()), data.read_text()) == ([data], "converted\n1\n0\n")


def test_saved_fit_without_prior_is_rejected(run, csv_file):
    saved = csv_file(run("churn", 100, 100, 100, "--json").stdout, name="fit.json")
    assert "holds no prior" in run("rate", "1/2", "--prior", saved).stderr


@pytest.mark.parametrize(
    ("options", "absent"),
    [([], {"matplotlib"}), (["--plot", "p.png"], {"numba", "scipy", "matplotlib.pyplot"})],
)
def test_compare_imports_only_required_libraries(options, absent):
    command = [sys.executable, "-X", "importtime", "-m", "betabayes", "compare", "1/9", "3/9", *options]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert absent.isdisjoint(line.rpartition("|")[2].strip() for line in log.splitlines())


def test_html_report_omits_input_directory(run, csv_file, tmp_path):
    run("rate", csv_file("converted\n1\n0\n"), "--outcome", "converted", "--report", "r.html")
    assert "from data.csv." in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["rate", "compare", "rank"])
def test_saved_prior_is_never_overwritten(run, tmp_path, command):
    saved = tmp_path / "prior.json"
    saved.write_text(original_text := run("rate", "--prior", "2,3", "--json").stdout)
    status, _, stderr = run(command, "1/2", "3/9", "--prior", saved, "--out", saved)
    assert (status, saved.read_text()) == (2, original_text)
    assert "never overwritten" in stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "rate daily.csv --successes orders --trials visits",
        "compare daily.csv --successes orders --trials visits --arm page",
        "rank sellers.csv --successes returns --trials orders",
        "churn cohorts.csv --survivors january",
        "prior campaigns.csv --fit open_rate",
    ],
)
def test_json_has_read_field_for_files(run, repository, arguments):
    command, file, *options = arguments.split()
    command_line = (command, repository / "examples" / file, *options)
    (sentence,) = run(*command_line, "--json").json["read"]
    assert sentence.startswith("Read ")
    assert sentence in run(*command_line).stdout


@pytest.mark.parametrize("arguments", ["rate THHT", "rate 1/2", "prior --past 3/10", "churn 100 60 50"])
def test_json_omits_read_field_for_typed_data(run, arguments):
    assert "read" not in run(*arguments.split(), "--json").json
