"""Gates, guardrails, several outcomes and priors per arm on the command line, and the report's context."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).parents[2] / "examples" / "checkout.csv"
ORDERS = ("compare", CHECKOUT, "--arm", "page", "--frequency", "users", "--outcome", "ordered")


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        ("old=850/1000 new=870/1000 --margin 3pt --require-noninferior", 0),
        ("old=850/1000 new=870/1000 --margin 0.1pt --require-noninferior", 1),
        ("old=850/1000 new=870/1000 bad=800/1000 --margin 3pt --require-noninferior", 1),
        ("old=850/1000 new=870/1000 --margin 3pt --require-noninferior --require-win new", 1),
        ("old=850/1000 new=900/1000 --require-win new", 0),
        ("old=850/1000 new=900/1000 --require-win old", 1),
        ("old=850/1000 new=900/1000 --require-win old --lower-is-better", 0),
        ("old=31/20000 new=0/4 --require-win new", 1),
    ],
)
def test_gate_sets_exit_status(run, arguments, expected_status):
    status, stdout, stderr = run("compare", *arguments.split(), "--json")
    assert (status, json.loads(stdout)["meets_requirement"]) == (expected_status, not expected_status)
    assert ("Requirement not met" in stderr) == bool(expected_status)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--require-noninferior", "like --margin 3pt"),
        ("--require-win C", "'C' is not an arm"),
        ("--guardrail crashed", "need a file"),
        ("--guardrail-margin 1pt", "needs a guardrail"),
        ("--prior A=1,2 --prior A=2,1", "2 times for the arm 'A'"),
        ("--prior C=1,2", "no arm named 'C'"),
        ("--prior A=1,2 --over day", "cannot be combined with --prior ARM=PRIOR"),
        ("--nnt --pair item", "cannot be combined with --nnt"),
        ("--title Test", "add --report"),
    ],
)
def test_invalid_options_are_rejected(run, arguments, expected):
    status, _, stderr = run("compare", "1/2", "3/4", *arguments.split())
    assert status == 2
    assert expected in stderr


@pytest.mark.parametrize(
    ("options", "expected_status"),
    [
        ("--outcome returned", 0),
        ("--guardrail returned", 0),
        ("--guardrail returned:lower", 1),
        ("--guardrail crashed", 1),
        ("--guardrail crashed:higher", 0),
        ("--guardrail crashed --guardrail-margin 5pt", 0),
    ],
)
def test_guardrail_applies_direction_and_margin(run, options, expected_status):
    assert run(*ORDERS, *options.split(), "--require-win", "new")[0] == expected_status


def test_guardrail_on_counts_blocks_each_test_separately(run, tmp_path):
    rows = ["site,arm,orders,crash_free,visits", "x,old,100,990,1000", "x,new,160,900,1000"]
    path, out = tmp_path / "sites.csv", tmp_path / "out.csv"
    path.write_text("\n".join([*rows, "y,old,100,990,1000", "y,new,160,991,1000"]))
    options = "--arm arm --by site --successes orders --trials visits --guardrail crash_free"
    _, stdout, _ = run("compare", path, *options.split(), "--out", out, "--plot", tmp_path / "plot.svg")
    assert "new wins in y. A guardrail blocks the win in x." in stdout
    table = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))
    assert {(row["test"], row["arm"]) for row in table if row["is_winner"] == "True"} == {("y", "new")}
    assert "nan" not in out.read_text()


def test_each_outcome_matches_single_outcome_run(run):
    metrics = json.loads(run(*ORDERS, "--outcome", "returned", "--json")[1])["metrics"]
    single = json.loads(run(*ORDERS[:-1], "returned", "--json")[1])
    assert (metrics[1]["name"], metrics[1]["tests"]) == (single["metric"], single["tests"])


def test_arm_prior_overrides_the_shared_prior(run):
    document = json.loads(
        run("compare", "a=1/2", "b=1/2", "--prior", "a=10,20", "--prior", "2,3", "--json")[1]
    )
    assert [(arm["alpha"], arm["beta"]) for arm in document["tests"][0]["arms"]] == [(11, 21), (3, 4)]
    assert document["arm_priors"]["a"]["prior"] == {"alpha": 10, "beta": 20}


def test_html_report_has_title_metric_and_command_without_directories(run, tmp_path):
    prior, report = tmp_path / "history.json", tmp_path / "report.html"
    prior.write_text('{"format": 1, "prior": {"alpha": 10, "beta": 90}}')
    options = [
        "--prior",
        f"old={prior}",
        f"--report={report}",
        "--title",
        "A <b> test",
        "--odds-ratio",
        "--nnt",
    ]
    assert run(*ORDERS, *options)[0] == 0
    html = report.read_text()
    assert "<h1>A &lt;b&gt; test</h1>" in html
    assert "Metric: ordered." in html
    assert "betabayes compare checkout.csv --arm page" in html
    assert "--prior old=history.json --report=report.html" in html
    assert str(tmp_path) not in html
    assert str(CHECKOUT.parent) not in html


@pytest.mark.parametrize("command", ["rate", "rank"])
def test_other_commands_name_their_metric(run, command):
    options = [CHECKOUT, "--outcome", "ordered", "--frequency", "users", "--by", "page", "--by", "returned"]
    assert "Metric: ordered.\n" in run(command, *options)[1]


@pytest.mark.parametrize("model", ["--over day", "--strata day", "--pair item", "--cluster item"])
def test_gates_and_guardrails_work_on_every_model(run, tmp_path, model):
    rng, path = np.random.default_rng(7), tmp_path / "items.csv"
    rows = [
        f"i{item},2026-03-0{item % 5 + 1},{arm},{rng.binomial(1, rate)},{rng.binomial(1, crash_rate)}"
        for item in range(600)
        for arm, rate, crash_rate in (("old", 0.4, 0.02), ("new", 0.7, 0.2))
    ]
    path.write_text("\n".join(["item,day,arm,passed,crashed", *rows]))
    arguments = ["compare", path, "--arm", "arm", "--outcome", "passed", "--margin", "2pt", *model.split()]
    gates = ["--require-win", "new", "--require-noninferior"]
    assert run(*arguments, *gates)[0] == 0
    status, stdout, _ = run(*arguments, *gates, "--guardrail", "crashed", "--json")
    (test,) = json.loads(stdout)["tests"]
    assert (status, test["winner"], test["blocked_by"]) == (1, None, ["crashed"])
