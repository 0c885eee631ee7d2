import csv
from unittest.mock import ANY

import pytest
from cases import approx_relative


def test_json_matches_exact_fit(run):
    document = run(
        "churn", 1000, 500, 400, 340, "--holdout", 1, "--horizon", 4, "--discount", "10%", "--json"
    ).json
    assert document["prior"] == approx_relative({"alpha": 1 / 3, "beta": 1 / 3}, 1e-10)
    assert [row["survival"] for row in document["periods"]] == approx_relative(
        [0.5, 0.4, 0.35, 0.35 * 10 / 11], 1e-10
    )
    assert [row["observed"] for row in document["periods"]] == [*map(pytest.approx, (0.5, 0.4, 0.34)), None]
    assert document["holdout"] == approx_relative({"periods": 1, "largest_error": 0.01}, 1e-8)
    lifetimes = [(row["renewals"], row["infinite"], row["periods"] is None) for row in document["lifetimes"]]
    assert lifetimes == [(None, True, True), (3, True, True), (None, False, False), (3, False, False)]


def test_files_match_command_line_cohorts(run, csv_file):
    expected = run("churn", "4,2,1,1", "3,2", "--json").json | {"read": ANY}
    cohorts = csv_file("period,old,new\n0,4,3\n1,2,2\n2,1,\n3,1,\n")
    assert run("churn", cohorts, "--survivors", "old", "--survivors", "new", "--json").json == expected
    customers = csv_file("paid,left\n1,1\n1,1\n2,1\n4,0\n1,1\n2,0\n2,0\n")
    assert run("churn", customers, "--lifetimes", "paid", "--churned", "left", "--json").json == expected


def test_percentages_have_no_intervals(run, tmp_path):
    output_path = tmp_path / "curve.csv"
    report = run("churn", 100, 50, 40, "--percent", "--out", output_path).stdout
    assert "95% interval" not in report
    rows = list(csv.DictReader(output_path.read_text(encoding="utf-8").splitlines()))
    assert (len(rows), float(rows[2]["survival"]), rows[2]["low"]) == (12, approx_relative(0.35, 1e-10), "")


@pytest.mark.parametrize("counts", ["9 9 9", "9 0", "9 5", "9 5 5", "9 8 5"])
def test_degenerate_fit_gives_strict_json_with_note(run, counts):
    document = run("churn", *counts.split(), "--discount", "5%", "--json").json
    assert document["prior"] == {"alpha": None, "beta": None}
    assert document["notes"][0] in run("churn", *counts.split(), "--horizon", 5000).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("100 63.1 46.8", "--percent"),
        ("1,000 640 480", "thousands separators"),
        ("12,000 9,000", "thousands separators"),
        ("cohorts.csv", "--survivors COLUMN"),
        ("100 60 70", "must not increase"),
        ("100 60 50 --holdout 2", "holdout must leave"),
        ("100 60 50 --discount 1e-9", "discount must be"),
    ],
)
def test_invalid_input_exits_with_error_message(run, arguments, message):
    outcome = run("churn", *arguments.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_percent_signs_require_flag_and_discount_accepts_zero(run):
    assert "add --percent" in run("churn", "100%", "60%", "50%").stderr
    with_percent_signs = run("churn", "100%", "60%", "50%", "--percent", "--discount", 0)
    assert with_percent_signs.stdout == run("churn", 100, 60, 50, "--percent").stdout
    assert "--where filters the rows of a file" in run("churn", 100, 60, 50, "--where", "a=1").stderr
