import numpy as np
import pandas as pd
import pytest
from cases import approx_relative

import betabayes as bb

COLUMNS = {"name": "product", "successes": "positive", "trials": "reviews"}
OPTIONS = [text for name, column in COLUMNS.items() for text in (f"--{name}", column)]
HEADER = "product,size,positive,reviews\n"


@pytest.fixture
def reviews_path(repository):
    return repository / "examples/reviews.csv"


def test_command_and_frame_match_library(run, reviews_path):
    frame = pd.read_csv(reviews_path)
    covariates = {"log(reviews)": np.log(frame.reviews), "department": frame.department}
    rates = bb.shrink(successes=frame.positive, trials=frame.reviews, covariates=covariates)
    expected = approx_relative(dict(zip(frame["product"], rates.mean(), strict=True)), 1e-9)
    document = run(
        "rank", reviews_path, *OPTIONS, "--json", *(f"--covariate={name}" for name in covariates)
    ).json
    assert {row["name"]: row["mean"] for row in document["rates"]} == expected
    estimates = {term: row["estimate"] for term, row in document["fit"]["coefficients"].items()}
    assert estimates == approx_relative(dict(rates.fit.coefficients), 1e-9)
    ranked = bb.rank_frame(frame, **COLUMNS, covariates=list(covariates))
    assert dict(zip(ranked["name"], ranked["mean"], strict=True)) == expected


def test_trials_dependence_note_names_covariate_option(run, reviews_path):
    assert "--covariate 'log(trials)'" in run("rank", reviews_path, *OPTIONS, "--json").json["notes"][0]
    assert run("rank", reviews_path, *OPTIONS, "--json", "--covariate", "log(trials)").json["notes"] == []
    with pytest.warns(UserWarning, match="more trials have higher rates"):
        bb.rank_frame(reviews_path, **COLUMNS)


def test_exported_file_matches_clean_file(run, csv_file):
    clean = csv_file(HEADER + "a,1.5,3,40\nb,2,19,50\nc,1000.5,9,30\nd,7,30,60\n")
    rows = "d;7;30;60\na;1,5;1;15\nb;2;19;50\na;1,50;2;25\nc;1.000,5;9;30\nTotal;;61;180\n"
    exported = csv_file(HEADER.replace(",", ";") + rows, name="exported.csv")
    expected, actual = (
        run("rank", path, *OPTIONS, "--covariate", "log(size)", "--json").json for path in (clean, exported)
    )
    assert (actual["fit"], actual["rates"]) == (expected["fit"], expected["rates"])


def test_category_covariate_accepts_drop_missing(run, csv_file):
    path = csv_file(HEADER + "a,10,3,40\nb,9,19,50\nc,10,9,30\nd,9,30,60\ne,,1,5\n")
    document = run("rank", path, *OPTIONS, "--covariate", "category(size)", "--drop-missing", "--json").json
    assert (list(document["fit"]["coefficients"]), document["groups"]) == (["intercept", "size=10"], 4)


def test_typed_counts_accept_only_trials_as_covariate(run):
    counts = ("1/10", "30/100", "500/1000", "0/0")
    assert (
        "log(trials)"
        in run("rank", *counts, "--covariate", "log(trials)", "--json").json["fit"]["coefficients"]
    )
    assert "no file was given" in run("rank", *counts, "--covariate", "size").stderr


@pytest.mark.parametrize(
    ("last_row", "covariate", "message"),
    [
        ("c,,9,30", "size", "line 4: column 'size' is empty"),
        ("c,3x,9,30", "size", "line 4: column 'size' holds '3x'"),
        ("c,0,9,30", "log(size)", "positive number"),
        ("a,3,9,30", "size", "varies within 'a'"),
        ("c,3,9,30", "weight", "no column is named 'weight'"),
    ],
)
def test_invalid_covariate_exits_with_error_message(run, csv_file, last_row, covariate, message):
    outcome = run(
        "rank", csv_file(f"{HEADER}a,1,3,40\nb,2,19,50\n{last_row}\n"), *OPTIONS, "--covariate", covariate
    )
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
