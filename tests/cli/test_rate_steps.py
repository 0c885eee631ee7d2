"""Sequential updates, forecasts and the prior-conflict note of `betabayes rate`."""

import csv

import numpy as np
import pytest
from cases import approx_relative
from scipy import stats

DAILY_CSV = (
    "day,shop,orders,visits\n2024-01-02,a,1,10\n2024-01-01,a,4,10\n2024-01-01,b,2,8\n2024-01-02,a,1,10\n"
)
COLUMN_OPTIONS = ("--successes", "orders", "--trials", "visits", "--over", "day")


def select_fields(records, *names):
    return [tuple(record[name] for name in names) for record in records]


def test_tosses_give_one_posterior_per_step(run):
    document = run("rate", "THHT", "--above", "0.5", "--json").json
    assert select_fields(document["steps"], "step", "alpha", "beta") == [
        ("1", 1, 2),
        ("2", 2, 2),
        ("3", 3, 2),
        ("4", 3, 3),
    ]
    assert document["steps"][0]["prob_above"] == approx_relative(0.25, 1e-14)
    assert select_fields(document["rates"], "name", "successes", "trials") == [("THHT", 2, 4)]


def test_truncated_history_includes_last_step(run):
    report = run("rate", "coin=" + "hHt" * 200, "other=T").stdout
    assert "21 of 601 steps" in report
    assert report.count("Beta(401, 201)") == 2


def test_existing_file_takes_precedence_over_tosses(run, csv_file, monkeypatch):
    monkeypatch.chdir(csv_file("x\n1\n1\n", name="TT").parent)
    assert select_fields(run("rate", "TT", "--outcome", "x", "--json").json["rates"], "successes") == [(2,)]


def test_over_updates_each_group_by_date(run, csv_file, tmp_path):
    output_path = tmp_path / "steps.csv"
    document = run(
        "rate", csv_file(DAILY_CSV), *COLUMN_OPTIONS, "--by", "shop", "--json", "--out", output_path
    ).json
    assert select_fields(document["steps"], "name", "step", "successes", "alpha", "beta") == [
        ("a", "2024-01-01", 4, 5, 7),
        ("a", "2024-01-02", 2, 7, 25),
        ("b", "2024-01-01", 2, 3, 7),
    ]
    assert select_fields(document["rates"], "name", "successes", "trials") == [("a", 6, 30), ("b", 2, 8)]
    assert [row["step"] for row in csv.DictReader(output_path.read_text().splitlines())][1] == "2024-01-02"


def test_forget_discounts_earlier_steps(run, csv_file):
    document = run(
        "rate", csv_file(DAILY_CSV), *COLUMN_OPTIONS, "--by", "shop", "--forget", "25%", "--json"
    ).json
    assert np.array(select_fields(document["rates"], "alpha", "beta")) == approx_relative(
        np.array([(6, 23.5), (3, 7)]), 1e-15
    )


def test_next_matches_beta_binomial(run):
    (rate,) = run("rate", "36/60", "--next", 500, "--level", 0.9, "--json").json["rates"]
    expected = stats.betabinom(500, 37, 25)
    assert (rate["next_trials"], rate["next_low"], rate["next_high"]) == (500, *expected.interval(0.9))
    assert rate["next_mean"] == approx_relative(expected.mean(), 1e-14)
    assert "596,774,194 (" in run("rate", "36/60", "0/0", "--next", 10**9).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("THHT 3/4", "give tosses like THHT, counts or a file"),
        ("HT HT", "is repeated"),
        ("3/4 --forget 0.1", "--forget needs steps"),
        ("THHT --by x", "no file was given"),
    ],
)
def test_rate_rejects_invalid_step_arguments(run, arguments, message):
    result = run("rate", *arguments.split())
    assert result.status == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_note"),
    [
        ("2/5 --prior 1,41", "data. Beta(1, 41) gives 2 or more of 5 a probability of 0.97%."),
        ("a=1/50 b=2/5 --prior 1,41", "data of b. Beta(1, 41) gives 2 or more of 5"),
        ("2/22 --prior 50,50", "gives 2 or fewer of 22"),
        ("0/300 --prior 5,95", "gives 0 of 300"),
        ("400000000/1000000000 --prior 500,500", "gives 400,000,000 or fewer of 1,000,000,000"),
        ("1/5 --prior 1,41", None),
        ("0/100000 --prior 1,41", None),
        ("0/100000", None),
        ("100000/100000 --prior jeffreys", None),
        ("0/0 --prior 300,39700", None),
    ],
)
def test_conflict_note_reports_predictive_tail(run, arguments, expected_note):
    notes = [text for text in run("rate", *arguments.split(), "--json").json["notes"] if "conflicts" in text]
    assert len(notes) == (expected_note is not None)
    assert all(expected_note in text for text in notes)
