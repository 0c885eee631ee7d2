import numpy as np
import pandas as pd
import pytest
from cases import approx_relative

import betabayes as bb

COUNTS = ["--successes", "s", "--trials", "n"]
ARMS = ["--arm", "arm", *COUNTS]
RAMP_UP = [(900, 9000, 100, 1000), (50, 1000, 450, 9000)]
WIN, LOSS, TIE = (50, 1000, 110, 1000), (110, 1000, 50, 1000), (50, 1000, 50, 1000)
SNAPSHOTS = np.cumsum([(50, 1000, 62, 1000)] * 4 + [(0, 0, 0, 0)] + [(50, 1000, 45, 1000)] * 3, axis=0)


@pytest.fixture
def write_tables(csv_file):
    def write_file(tables, column="day", label="2026-03-{:02}"):
        rows = [
            f"{label.format(index)},{arm},{successes},{trials}"
            for index, table in enumerate(tables, 1)
            for arm, successes, trials in (("control", *table[:2]), ("new", *table[2:]))
        ]
        return csv_file("\n".join([f"{column},arm,s,n", *rows]))

    return write_file


@pytest.mark.parametrize("options", ["", "--over day", "--over day --looks 2", "--strata day"])
def test_ramp_up_names_no_winner(run, write_tables, tmp_path, options):
    arguments = ["compare", write_tables(RAMP_UP), *ARMS, *options.split()]
    assert run(*arguments, "--json").json["tests"][0]["winner"] is None
    output = run(*arguments, "--report", tmp_path / "page.html", "--out", tmp_path / "out.csv").stdout
    assert "no clear winner" in output
    assert ">99.9999%" not in output + (tmp_path / "page.html").read_text(encoding="utf-8")


def test_plain_comparison_does_not_stratify_by_other_confounders(run, write_tables):
    document = run("compare", write_tables(RAMP_UP, "site", "s{}"), *ARMS, "--json").json
    (test,) = document["tests"]
    assert (test["winner"], test["undecided_reason"]) == (None, "overdispersion")
    assert test["arms"][0]["prob_best"] > 0.999
    assert "use --strata site" in document["notes"][0]
    assert not run("compare", write_tables([WIN, WIN]), *ARMS, "--json").json["notes"]


def test_json_keeps_pooled_fields_and_adds_anytime_fields(run, write_tables):
    path = write_tables([TIE, WIN, WIN])
    (test,) = run("compare", path, *ARMS, "--over", "day", "--json").json["tests"]
    (pooled,) = run("compare", path, *ARMS, "--json").json["tests"]
    assert test["arms"][1]["difference"] == approx_relative(pooled["arms"][1]["difference"], 1e-9)
    assert test["looks"][-1]["arms"][1]["prob_beats_control"] == approx_relative(
        pooled["arms"][1]["prob_best"], 1e-9
    )
    assert [look["arms"][1]["successes"] for look in test["looks"]] == [50, 160, 270]
    assert [look["arms"][1]["e_value"] > 20 for look in test["looks"]] == [False, True, True]
    assert (test["winner"], test["decided_on"], test["threshold"]) == ("new", "2026-03-02", None)


def test_looks_past_plan_decide_nothing(run, write_tables):
    def get_record(looks):
        path = write_tables([TIE, WIN])
        return run("compare", path, *ARMS, "--over", "day", "--looks", looks, "--json").json["tests"][0]

    assert (get_record(1)["winner"], get_record(2)["winner"]) == (None, "new")
    assert 0.975 < get_record(2)["threshold"] < get_record(20)["threshold"] < 1


def test_each_label_is_monitored_separately(run, csv_file, tmp_path):
    rows = "x,1,a,50,1000\nx,1,b,110,1000\ny,1,c,50,1000\ny,1,old,51,1000\ny,2,c,9,1000\ny,2,old,90,1000\n"
    arguments = ["compare", csv_file(f"t,day,arm,s,n\n{rows}"), *ARMS, "--over", "day", "--by", "t"]
    tests = run(*arguments, "--json", "--out", tmp_path / "out.csv", "--plot", tmp_path / "p.svg").json[
        "tests"
    ]
    assert [(test["control"], test["winner"], test["decided_on"]) for test in tests] == [
        ("a", "b", "1"),
        ("old", "old", "2"),
    ]
    assert pd.read_csv(tmp_path / "out.csv")["test"].tolist() == list("xxyyyy")
    assert "b wins in x." in run(*arguments).stdout


@pytest.mark.parametrize("model", ["--over", "--strata"])
@pytest.mark.parametrize(
    ("tables", "gate", "status"),
    [
        ([WIN, WIN], "--require-win new", 0),
        ([TIE, TIE], "--require-win new", 1),
        ([WIN, LOSS, LOSS], "--require-win new", 1),
        ([TIE] * 4, "--require-noninferior --margin 3pt", 0),
        ([TIE], "--require-noninferior --margin 0.5pt", 1),
        ([WIN, LOSS, LOSS, LOSS], "--require-noninferior --margin 1pt", 1),
    ],
)
def test_gates_set_exit_status(run, write_tables, model, tables, gate, status):
    assert run("compare", write_tables(tables), *ARMS, model, "day", *gate.split()).status == status


@pytest.mark.parametrize("model", ["--over", "--strata"])
def test_harmed_guardrail_blocks_win(run, csv_file, tmp_path, model):
    rows = [
        f"{day},{arm},{int(index < rate)},{int(index < rate)}"
        for day in (1, 2)
        for arm, rate in (("control", 20), ("new", 70))
        for index in range(200)
    ]
    path = csv_file("\n".join(["day,arm,bought,crashed", *rows]))
    arguments = ["compare", path, "--arm", "arm", "--outcome", "bought", model, "day", "--require-win", "new"]
    assert run(*arguments).status == 0
    assert run(*arguments, "--guardrail", "crashed", "--report", tmp_path / "page.html").status == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "compare --arm arm",
        "compare --arm arm --over day",
        "compare --arm arm --strata day",
        "rate --by arm",
        "rate --by arm --over day",
    ],
)
def test_running_totals_need_an_explicit_option(run, write_tables, arguments):
    command = [*arguments.split(), write_tables(SNAPSHOTS), *COUNTS]
    status, _, stderr = run(*command)
    assert status == 2
    assert "--cumulative if they are, or else --no-cumulative" in stderr
    assert run(*command, "--no-cumulative").status == 0
    write_tables(SNAPSHOTS[:4])
    assert run(*command).status == 0


def test_cumulative_file_matches_daily_file(run, write_tables):
    def read_results(tables, *options):
        arguments = [write_tables(tables), *COUNTS, "--over", "day", "--json", *options]
        looks = run("compare", *arguments, "--arm", "arm", "--looks", 8).json["tests"][0]["looks"]
        return [look["arms"][1]["z_score"] for look in looks], run("rate", *arguments, "--by", "arm").json[
            "steps"
        ]

    assert read_results(SNAPSHOTS, "--cumulative") == read_results(np.diff(SNAPSHOTS, axis=0, prepend=0))


def test_public_snapshots_are_not_added_up(run, public_data):
    arguments = ["compare", public_data / "asos_cumulative.csv", "--where", "test = e90dd1-1", "--arm", "arm"]
    arguments += ["--successes", "conv", "--trials", "users", "--over", "day", "--json"]
    assert run(*arguments).status == 2
    (test,) = run(*arguments, "--cumulative").json["tests"]
    assert (test["winner"], round(test["arms"][1]["prob_best"], 2)) == (None, 0.66)


def test_rate_gates_use_e_value(run, csv_file, tmp_path):
    path = csv_file("day,s,n\n1,48,50\n2,49,50\n")
    arguments = ["rate", path, *COUNTS, "--over", "day", "--require-above"]
    assert run("rate", path, *COUNTS, "--require-above", 0.9).status == 0
    output = run(*arguments, 0.9, "--json")
    (rate,) = output.json["rates"]
    assert (output.status, rate["meets_requirement"]) == (1, False)
    assert rate["e_value"] == approx_relative(16.68346504808, 1e-10)
    expected = bb.compute_confidence_sequence(successes=97, trials=100)
    assert (rate["anytime_low"], rate["anytime_high"]) == approx_relative(expected, 1e-12)
    assert run(*arguments, 0.88, "--report", tmp_path / "page.html").status == 0
    assert "confidence sequence</th>" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert run(*arguments, 0.88, "--require-below", 0.99).status == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cumulative", "--over DATE_COLUMN"),
        ("--effect-sd 0.1", "--effect-sd needs --over or --strata"),
        ("--over day --strata day", "cannot be combined"),
        ("--over day --looks 3 --margin 1pt", "drop --margin or --looks"),
        ("--strata day --effect-sd -1", "--effect-sd is the sd"),
    ],
)
def test_invalid_options_exit_with_status_2(run, write_tables, options, message):
    status, _, stderr = run("compare", write_tables([WIN, TIE]), *ARMS, *options.split())
    assert status == 2
    assert message in stderr
