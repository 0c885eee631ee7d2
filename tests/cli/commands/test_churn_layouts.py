"""Retention tables as they are exported, in files and in data frames."""

import io

import pandas as pd
import polars as pl
import pytest
from cases import approx_relative

import betabayes as bb

COHORTS = [[1000, 700, 560, 480], [950, 660, 540], [900, 640], [820]]
ROWS = "2026-01,1000,700,560,480\n2026-02,950,660,540,\n2026-03,900,640,,\n2026-04,820,,,\n"
TRIANGLES = [
    "cohort,m0,m1,m2,m3\n" + ROWS,
    ",0,1,2,3\n" + ROWS,
    "signup,Month 1,Month 2,Month 3,Month 4\n" + ROWS,
    "cohort,cohort size,1,2,3\n" + ROWS,
    "cohort,started,first renewal,second renewal,third renewal\n" + ROWS,
    "cohort,m0,m1,m2,m3\n" + ROWS + "Total,3670,2000,1100,480\n",
    "cohort,m0,m1,m2,m3\n" + ROWS + "Average,917.5,666.7,550,480\n",
    "cohort,m0,m1,m2,m3\n" + ROWS + "Everyone,3670,2000,1100,480\n",
    "year,size,y1,y2,y3,y4\n2021,1000,1000,700,560,480\n2022,950,950,660,540,\n2023,900,900,640,,\n",
    "cohort,m0,m1,m2,m3\nA,1000,700,560,480\nB,950,660,540,0\nC,900,640,0,0\nD,820,0,0,0\n",
    "cohort,m0,m1,m2,m3\nD,820,0,0,0\nC,900,640,0,0\nB,950,660,540,0\nA,1000,700,560,480\n",
    "cohort,jan,feb,mar,apr\njan,1000,700,560,480\nfeb,,950,660,540\nmar,,,900,640\napr,,,,820\n",
    "year,2021,2022,2023,2024\n2021,1000,700,560,480\n2022,,950,660,540\n2023,,,900,640\n",
]
DAYS, USERS = [0, 1, 7, 14, 30], [1000, 420, 210, 160, 110]


def fit_shapes(**arguments):
    prior = bb.fit_churn(**arguments).prior
    return approx_relative({"alpha": prior.alpha, "beta": prior.beta}, 1e-9)


@pytest.mark.parametrize("text", TRIANGLES)
def test_cohort_rows_match_listed_cohorts(run, csv_file, text):
    expected = fit_shapes(survivors=COHORTS)
    assert run("churn", csv_file(text), "--cohort-rows", "--json").json["prior"] == expected
    for frame in (pd.read_csv(io.StringIO(text)), pd.read_csv(io.StringIO(text), index_col=0)):
        assert fit_shapes(survivors=frame, cohort_rows=True).expected == expected


@pytest.mark.parametrize("text", TRIANGLES)
def test_cohort_rows_without_option_are_rejected(run, csv_file, text):
    outcome = run("churn", csv_file(text), "--survivors", text.split(",")[1])
    assert outcome.status == 2
    assert "--cohort-rows" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("day,users\n0,1000\n1,420\n7,210\n14,160\n30,110\n", "--survivors users --period day"),
        (
            "age,users\nDay 30,110\nDay 14,160\nDay 7,210\nDay 1,420\nDay 0,1000\n",
            "--survivors users --period age",
        ),
        ("d,users\n0,100%\n1,42%\n7,21%\n14,16%\n30,11%\n", "--survivors users --period d --percent"),
        ("d,users\n0,1.0\n1,0.42\n7,0.21\n14,0.16\n30,0.11\n", "--survivors users --period d --percent"),
        ("cohort,installs,D1,D7,D14,D30\nmay,1000,420,210,160,110\n", "--cohort-rows"),
        ("cohort,installs,D1,D7,D14,D30\nmay,9,42%,21%,16%,11%\n", "--cohort-rows --percent"),
        ("cohort,D1,D7,D14,D30\nmay,0.42,0.21,0.16,0.11\n", "--cohort-rows --percent"),
        (
            "installs,spend,D1,D7,D14,D30\n1000,9,420,210,160,110\n",
            "--cohort-rows"
            + "".join(f" --survivors {name}" for name in ("installs", "D1", "D7", "D14", "D30")),
        ),
    ],
)
def test_uneven_periods_match_library(run, csv_file, text, options):
    document = run("churn", csv_file(text), *options.split(), "--json").json
    assert document["prior"] == fit_shapes(survivors=USERS, periods=DAYS)


def test_typed_survivors_accept_periods(run):
    document = run("churn", *USERS, "--period", "0,1,7,14,30", "--json").json
    assert document["prior"] == fit_shapes(survivors=USERS, periods=DAYS)


@pytest.mark.parametrize(
    "text",
    [
        "month,c\n202311,100\n202312,60\n202401,45\n",
        "date,c\n2026-01-31,100\n2026-02-28,60\n2026-03-31,45\n",
        "day,c\n0,100\n30,60\n60,45\n",
        "period,c,left so far\n0,100,0\n1,60,40\n2,45,55\n",
        "age,c,week 1,week 2\n0,100,9,8\n1,60,7,6\n2,45,5,4\n",
        "cohort,age,c\nmay,0,100\nmay,1,60\nmay,2,45\n",
    ],
)
def test_evenly_spaced_rows_need_no_option(run, csv_file, text):
    document = run("churn", csv_file(text), "--survivors", "c", "--json").json
    assert document["prior"] == fit_shapes(survivors=[100, 60, 45])


@pytest.mark.parametrize(
    ("text", "options", "phrases"),
    [
        ("day,n\n0,9\n1,5\n7,3\n", "--survivors n", ["0, 1, 7", "--period day"]),
        ("date,n\n2026-01-01,9\n2026-01-02,5\n2026-01-08,3\n", "--survivors n", ["line 4", "1 to 6 days"]),
        ("plan,month,n\na,0,9\na,1,7\nb,0,6\nb,1,4\n", "--survivors n", ["line 4", "restart", "--where"]),
        ("n,age\n9,D0\n5,D1\n3,D7\n", "--survivors n", ["--period age"]),
        ("m,n\n0,100%\n1,71%\n", "--survivors n", ["line 2", "'n'", "--percent"]),
        ("m,n\n0,1\n1,0.71\n", "--survivors n", ["line 3", "'n'", "--percent"]),
        ("m,n\n0,9\n1,5\n2,6\n", "--survivors n", ["line 4", "'n'", "must not increase"]),
        ("m,n\n0,9\n1,\n2,6\n", "--survivors n", ["line 3", "is empty"]),
        ("m,n\n7,6\n0,9\n1,5\n", "--survivors n --period m", ["line 2", "must not increase"]),
        ("m,n\n1,9\n7,5\n", "--survivors n --period m", ["line 2", "'m'", "start at 0"]),
        ("m,n\n0,9\n1,5\n0,8\n", "--survivors n --period m", ["line 4", "--where"]),
        ("m,n\n0,9\n1.5,5\n", "--survivors n --period m", ["line 3", "integer"]),
        ("cohort,m0,m1,m2\na,9,5,3\nb,9,5,6\n", "--cohort-rows", ["line 3", "'m2'", "must not increase"]),
        ("cohort,m0,m1,m2\na,9,5,3\nb,,5,4\n", "--cohort-rows", ["line 3", "'m0'", "is empty"]),
        ("cohort,d1,d7,d30\na,9,5,3\n", "--cohort-rows", ["headings must start at 0"]),
        ("cohort,n\na,9\n", "--cohort-rows", ["two columns"]),
        ("t,c\n5,yes\n0,no\n", "--lifetimes t --churned c", ["data.csv: line 3", "'t'", "at least 1"]),
        ("t,c\n5,1\n3,2\n", "--lifetimes t --churned c", ["line 3", "'c'", "0 or 1"]),
        ("t,c\n5,1\n,0\n", "--lifetimes t --churned c", ["line 3", "'t' is empty"]),
        ("t,c\n5,1\n", "--lifetimes t", ["require each other"]),
        ("t,c\n5,1\n", "--lifetimes t --churned c --percent", ["cannot be combined with"]),
        ("t,c\n5,1\n", "--cohort-rows --period t", ["cannot be combined with"]),
    ],
)
def test_invalid_table_error_names_cause(run, csv_file, text, options, phrases):
    outcome = run("churn", csv_file(text, name="data.csv"), *options.split())
    assert outcome.status == 2
    assert [phrase for phrase in phrases if phrase not in outcome.stderr] == []


def test_library_reads_text_percentages_and_polars_rows():
    expected = fit_shapes(survivors=[100, 71, 58, 50])
    assert fit_shapes(survivors=pd.Series(["100%", "71%", "58%", "50%"]), percent=True).expected == expected
    frame = pl.read_csv(io.StringIO(TRIANGLES[0]))
    assert fit_shapes(survivors=frame, cohort_rows=True).expected == fit_shapes(survivors=COHORTS)


@pytest.mark.parametrize(
    ("survivors", "message"),
    [
        (pd.Series(USERS, pd.Index(DAYS, name="day")), "pass it as periods"),
        ({"m0": [1000, 950], "m1": [700, 660]}, "cohort_rows=True"),
        (["100%", "71%"], "percent=True"),
    ],
)
def test_library_rejects_ambiguous_survivors(survivors, message):
    with pytest.raises(ValueError, match=message):
        bb.fit_churn(survivors=survivors)


def test_small_cohorts_may_reach_zero():
    cohorts = [[9, 5, 3], [8, 2, 0], [3, 0, 0]]
    frame = pd.DataFrame(cohorts, columns=["m0", "m1", "m2"])
    assert fit_shapes(survivors=frame, cohort_rows=True).expected == fit_shapes(survivors=cohorts)
