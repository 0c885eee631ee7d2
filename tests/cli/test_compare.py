import csv

import pandas as pd
import pytest
from cases import approx_relative
from scipy import stats

import betabayes as bb

COLUMN_OPTIONS = ["--arm", "arm", "--successes", "s", "--trials", "n"]
# Admitted and applicants, women then men (Bickel, Hammel and O'Connell, 1975).
BERKELEY = {
    "A": (89, 108, 512, 825),
    "B": (17, 25, 353, 560),
    "C": (202, 593, 120, 325),
    "D": (131, 375, 138, 417),
    "E": (94, 393, 53, 191),
    "F": (24, 341, 22, 373),
}


@pytest.fixture
def write_counts(csv_file):
    return lambda lines: csv_file("\n".join(["key,arm,s,n", *(",".join(map(str, line)) for line in lines)]))


def test_typed_arms_report_contrast_and_verdict(run):
    text = run("compare", "old=8502/44700", "new=8279/45489").stdout
    assert "new against old: -0.82 points (-1.33 to -0.31), or -4.3% relative (-6.9% to -1.7%)." in text
    assert "unusual for 50/50 (p = 0.009)" in text
    assert text.splitlines()[-1].startswith("Verdict: old is best with probability 99.922%. Choosing old")


def test_json_matches_library(run):
    (test,) = run("compare", "0/0", "control=5/10", "5/10", "--prior", "2,3", "--json").json["tests"]
    arms = {"A": bb.Beta(2, 3), "control": bb.Beta(7, 8), "B": bb.Beta(7, 8)}
    assert (test["control"], test["winner"]) == ("control", None)
    for actual, expected in zip(test["arms"], bb.compare(arms).to_dict()["arms"], strict=True):
        assert actual["name"] == expected.pop("name")
        for field, value in expected.items():
            # pytest.approx rejects a tolerance for None, which is the estimate of an infinite NNT.
            tolerance = {} if field == "nnt" else {"rel": 1e-12}
            assert actual[field] == (value and pytest.approx(value, **tolerance))


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ("50/1000 52/1000", "no clear winner yet. B leads"),
        ("5/10 5/10", "no clear winner yet. The leading arms are tied"),
        ("0/1000 12/1000 --lower-is-better", "A is best"),
        ("5000/100000 5010/100000 --margin 0.5pt", "practically equal. Each arm is within 0.5 points of A"),
        ("5000/100000 5300/100000 --margin 0.003", "B is best with probability 99.88%, but perhaps by less"),
        ("5000/100000 5300/100000 --margin 1%", "clears the margin of 1% relative"),
        ("5000/100000 5300/100000 --margin 1% --lower-is-better", "A is best with probability 99.88%, and"),
    ],
)
def test_report_ends_with_verdict(run, arguments, verdict):
    text = run("compare", *arguments.split()).stdout
    assert verdict in text.splitlines()[-1]
    assert "significan" not in text


def test_sample_ratio_mismatch_adds_note(run):
    def get_notes(*arguments):
        return " ".join(run("compare", *arguments, "--json").json["notes"])

    assert "unusual for 50/50" in get_notes("90/9000", "10/1000")
    for split in ("90,10", "9/1", "B=10,A=90", "any"):
        assert "split" not in get_notes("90/9000", "10/1000", "--split", split)
    p = stats.chisquare([1000, 1000, 1140]).pvalue
    assert f"unusual for equal shares (p = {p:.1g})" in get_notes("9/1000", "9/1000", "9/1140")


def test_prior_sensitivity_adds_note(run):
    text = run("compare", "3/10", "8/10", "--prior", "50,50").stdout
    assert "the verdict depends on the prior. With Beta(1, 1) (uniform), B would win." in text
    assert "the prior conflicts with the data" in run("compare", "2/5", "0/5", "--prior", "1,41").stdout


def test_berkeley_data_adds_simpson_note(run, write_counts):
    def generate_rows(divisor):
        for key, (women, women_applicants, men, men_applicants) in BERKELEY.items():
            yield from [(key, "women", women // divisor, women_applicants), (key, "men", men, men_applicants)]

    document = run(
        "compare", write_counts(generate_rows(1)), *COLUMN_OPTIONS, "--by", "key", "--split", "any", "--json"
    ).json
    assert document["tests"][2]["arms"][1]["prob_best"] == approx_relative(0.1911924022599, 1e-10)
    (note,) = document["notes"]
    assert "Pooled, women is 14 points lower than men" in note
    assert "higher in 4 of 6" in note
    assert (
        "Simpson" not in run("compare", write_counts(generate_rows(3)), *COLUMN_OPTIONS, "--by", "key").stdout
    )


def test_out_writes_tests_with_different_arm_counts(run, write_counts, tmp_path):
    path = write_counts(
        [("x", "a", 1, 9), ("x", "b", 8, 9), ("y", "a", 3, 9), ("y", "b", 4, 9), ("y", "c", 5, 9)]
    )
    text = run("compare", path, *COLUMN_OPTIONS, "--by", "key", "--out", tmp_path / "out.csv").stdout
    assert "in 1 of 2 tests" in text
    with (tmp_path / "out.csv").open(newline="") as file:
        written = list(csv.DictReader(file))
    expected = bb.compare([bb.Beta(4, 7), bb.Beta(5, 6), bb.Beta(6, 5)])
    assert float(written[4]["lift_low"]) == approx_relative(expected.lift("C").ppf(0.025), 1e-12)
    assert [row["lift_low"] == "" for row in written] == [True, False, True, False, False]


def test_plan_json_matches_library(run):
    plan = run("plan", "--baseline", "10%", "--lift", "50%", "--daily-trials", 100, "--json").json
    assert plan["trials_per_arm"] == bb.plan(rates=(0.1, 0.15)).trials_per_arm
    by_days = run("plan", "--baseline", 0.1, "--days", 14, "--daily-trials", 100, "--json").json
    assert by_days["rates"] == list(bb.plan(baseline=0.1, trials_per_arm=700).rates)
    sequential_plan = run(
        "plan", "--baseline", 0.19, "--trials", 500, "--looks", 2, "--threshold", 0.95, "--json"
    ).json
    assert sequential_plan["stopped_by_look"] == approx_relative([0.09891558565997, 0.1589115035764], 1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare 3/10", "only 'A'"),
        ("compare a=3/10 a=4/10", "'a' is repeated"),
        ("compare 3/10 4/10 --control C", "no arm named 'C'"),
        ("compare 3/10 4/10 --margin 5", "0.5pt"),
        ("compare 3/10 4/10 --split 1,2,3", "3 shares for the 2 arms"),
        ("compare 3/10 4/10 --split 100,0", "positive share"),
        ("compare 3/10 4/10 --looks 5", "--over"),
        ("plan --baseline 0.1", "--trials"),
        ("plan --baseline 0.1 --lift 0.1", "percent sign"),
        ("plan --width 0.1 --power 0.9", "--power cannot be combined with --width"),
        ("plan 3/10 4/10", "--more"),
        ("plan --rates 0.1,0.2 --prior haldane", "proper prior"),
    ],
)
def test_invalid_arguments_exit_with_status_2(run, arguments, message):
    status, stdout, stderr = run(*arguments.split())
    assert (status, stdout) == (2, "")
    assert message in stderr


def test_plan_level_sets_threshold(run):
    for arguments in (["--rates", "0,5%"], ["3/10", "5/10", "--more", 50]):
        by_level = run("plan", *arguments, "--level", "99%", "--json").json
        assert by_level == run("plan", *arguments, "--threshold", "99%", "--json").json | {"level": 0.99}


def test_plan_width_accepts_points(run):
    assert run("plan", "--width", "2pt").stdout == run("plan", "--width", "0.02").stdout


def test_many_tests_write_verdicts_and_report_multiplicity(run, csv_file, tmp_path):
    rows = "".join(f"{test},a,10,100\n{test},b,{30 if test == 0 else 11},100\n" for test in range(10))
    columns, out = ("--by", "t", "--arm", "arm", "--successes", "s", "--trials", "n"), tmp_path / "out.csv"
    report = run("compare", csv_file(f"t,arm,s,n\n{rows}"), *columns, "--out", out).stdout
    assert "two identical arms give one in about 10.0% of tests" in report
    written = pd.read_csv(out)
    assert written["verdict"].tolist() == ["winner"] * 2 + ["undecided"] * 18
    assert written["is_winner"].tolist() == [False, True] + [False] * 18


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan --baseline 60% --lift 100%", "takes 0.6 to 1.2"),
        ("plan 1/9 2/9 3/9 --more 5", "for two arms, not 3"),
        ("plan --rates 4%,5% --prior haldane", "a plan needs a proper prior"),
    ],
)
def test_plan_errors_quote_arguments(run, arguments, message):
    assert message in run(*arguments.split()).stderr


@pytest.mark.parametrize(
    ("arguments", "has_note"),
    [("10/10000 0/0", True), ("0/10000 0/0 --lower-is-better", True), ("10/10000 90/10000", False)],
)
def test_prior_driven_win_under_informative_prior_is_noted(run, arguments, has_note):
    document = run("compare", *arguments.split(), "--split", "any", "--prior", "2,2", "--json").json
    assert document["tests"][0]["verdict"] == "winner"
    assert any("the verdict depends on the prior" in note for note in document["notes"]) == has_note


@pytest.mark.parametrize("arms", [["control", "late"], ["control", "early", "late"]])
@pytest.mark.parametrize("first_trials", [0, 1])
def test_sequential_rule_rejects_prior_driven_winner(run, csv_file, arms, first_trials):
    rows = [
        f"2026-03-0{day},{arm},{f'0,{first_trials}' if (day, arm) == (1, 'late') else '10,10000'}\n"
        for day in (1, 2, 3)
        for arm in arms
    ]
    columns = ("--arm", "arm", "--successes", "s", "--trials", "n", "--over", "day", "--looks", 3, "--json")
    (test,) = run("compare", csv_file("".join(["day,arm,s,n\n", *rows])), *columns).json["tests"]
    probability = test["looks"][0]["arms"][-1]["prob_beats_control"]
    assert probability > 0.997 if first_trials else probability is None
    assert test["winner"] is None
    assert first_trials or test["threshold"] < 0.997  # A look without trials spends no error rate.
