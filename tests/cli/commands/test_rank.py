import csv
import subprocess
import sys

import numpy as np
import pytest
from cases import approx_relative

import betabayes as bb
from betabayes.core.arrays import iterate_chunks


@pytest.fixture
def seller_arguments(repository):
    columns = ("--name", "seller", "--successes", "returns", "--trials", "orders")
    return ("rank", repository / "examples/sellers.csv", *columns)


def test_json_matches_library_in_rank_order(run, seller_arguments):
    document = run(*seller_arguments, "--json", "--above", "10%", "--fdr", "0.1", "--level", "0.9").json
    actual = {field: [row[field] for row in document["rates"]] for field in document["rates"][0]}
    rates = bb.shrink(successes=actual["successes"], trials=actual["trials"])
    assert (document["method"], document["status"]) == ("hierarchical", "ok")
    assert document["prior"] == approx_relative({"alpha": rates.prior.alpha, "beta": rates.prior.beta}, 1e-9)
    assert actual["rank"] == list(range(1, 25))
    assert actual["mean"] == sorted(actual["mean"], reverse=True)
    np.testing.assert_allclose(
        [actual[field] for field in ("mean", "sd", "low", "high", "prob_above")],
        [rates.mean(), rates.std(), *rates.interval(0.9), rates.prob(above=0.1)],
        1e-6,
    )
    assert actual["selected"] == rates.select(above=0.1, fdr=0.1).tolist()


def test_json_is_independent_of_chunk_size(run, seller_arguments, monkeypatch):
    expected = run(*seller_arguments, "--json", "--method", "fixed").json
    monkeypatch.setattr(
        "betabayes.analysis.shrinkage.ranking.iterate_chunks", lambda *size: iterate_chunks(*size, 5)
    )
    assert run(*seller_arguments, "--json", "--method", "fixed").json == expected


def test_top_and_bottom_limit_json_but_not_output_file(run, seller_arguments, tmp_path):
    output_path = tmp_path / "ranks.csv"
    rows = run(*seller_arguments, "--top", 2, "--bottom", 1, "--json", "--out", output_path).json["rates"]
    assert [row["rank"] for row in rows] == [1, 2, 24]
    saved = list(csv.DictReader(output_path.read_text(encoding="utf-8").splitlines()))
    assert (len(saved), saved[-1]["name"]) == (24, rows[-1]["name"])
    assert len(run(*seller_arguments, "--top", 20, "--bottom", 900, "--json").json["rates"]) == 24


def test_saved_prior_is_accepted(run, seller_arguments, tmp_path):
    saved = tmp_path / "prior.json"
    saved.write_text(run(*seller_arguments, "--json", "--method", "fixed").stdout, encoding="utf-8")
    fixed, given = (
        run(*seller_arguments, "--json", *options).json
        for options in (("--method", "fixed"), ("--prior", saved))
    )
    assert (given["status"], given["rates"]) == ("given", fixed["rates"])
    assert run("rate", "3/10", "--prior", saved, "--json").json["prior"] == fixed["prior"]


@pytest.mark.parametrize(
    ("counts", "phrase"),
    [
        ("103/5210 89/5363", "no more than chance"),
        ("0/5 0/9", "No group has a success"),
        ("5/5 9/9", "No group has a failure"),
        ("3/12 0/0", "Only one group"),
        ("1/1 0/1", "one trial in each"),
        ("4/4 0/9", "all successes or all failures"),
    ],
)
def test_degenerate_fit_is_reported_and_saves_new_group(run, tmp_path, counts, phrase):
    assert phrase in run("rank", *counts.split()).stdout
    outcome, saved = run("rank", *counts.split(), "--json"), tmp_path / "prior.json"
    assert outcome.json["prior"] == {"alpha": None, "beta": None}
    assert phrase in outcome.json["notes"][0]
    saved.write_text(outcome.stdout, encoding="utf-8")
    median = run("prior", "--prior", saved, "--json").json["median"]
    assert median == pytest.approx(outcome.json["new_group"]["median"], abs=0.005)


def test_fit_min_trials_limits_fitted_groups(run, seller_arguments):
    document = run(*seller_arguments, "--fit-min-trials", 100, "--json").json
    assert document["fit"]["groups"] == sum(row["trials"] >= 100 for row in document["rates"]) < 24


def test_labels_escape_control_characters(run):
    report = run("rank", "\x1b[2J=90/100", "b=5/100", "--above", "50%", "--fdr", "5%").stdout
    assert "\x1b" not in report
    assert report.count(r"\x1b[2J") == 3  # the table, the headline and the selection


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--fdr", "5%"), "--fdr requires --above"),
        (("--per", 1000, "--above", 8), "like 8/1000"),
        (("--above", "1/0"), "--above must be a rate"),
        (("--top", 0), "--top"),
        (("--fit-min-trials", 10**6), "no group has 1,000,000 trials"),
        (("--prior", "2,2", "--method", "hierarchical"), "held fixed"),
        (("--prior", "haldane"), "needs a proper prior"),
    ],
)
def test_invalid_input_exits_with_error_message(run, seller_arguments, arguments, message):
    outcome = run(*seller_arguments, *arguments)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_small_inputs_import_neither_numba_nor_scipy(seller_arguments):
    for arguments in (seller_arguments, ("churn", 1000, 640, 480, "--discount", "1%")):
        command = [sys.executable, "-X", "importtime", "-m", "betabayes", *map(str, arguments)]
        import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
        assert "numpy" in imported
        assert imported.isdisjoint({"numba", "scipy"})


def test_interval_near_zero_and_one_prints_as_bounds(run):
    assert (
        "A new group's median rate is 50.0% (0% to >99.9999%)."
        in run("rank", "1/2", "--hyperprior", "gelman").stdout
    )
