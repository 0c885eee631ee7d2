"""`bb.compare` on a tally, and the options that it shares with the command."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from cases import approx_relative

import betabayes as bb

COLUMNS = {"arm": "arm", "successes": "s", "trials": "n"}
# The tests have different arms, and "z" has an arm without trials.
ROWS = [
    ("x", "a", 10, 200),
    ("x", "b", 40, 200),
    ("y", "a", 20, 200),
    ("y", "b", 21, 200),
    ("y", "c", 22, 600),
    ("z", "a", 5000, 100_000),
    ("z", "b", 5010, 100_000),
    ("z", "c", 0, 0),
]
DATA = pd.DataFrame(ROWS, columns=["key", "arm", "s", "n"])
TALLY = bb.tally(DATA, by="key", **COLUMNS)
POSTERIORS = {"a": bb.Beta(11, 191), "b": bb.Beta(41, 161)}


def test_tally_result_matches_command(run, tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    arguments = ["--by", "key", "--arm", "arm", "--successes", "s", "--trials", "n", "--prior", "jeffreys"]
    arguments += ["--level", "0.9", "--margin", "0.5pt", "--split", "a=1,b=1,c=3", "--json"]
    document = run("compare", tmp_path / "data.csv", *arguments).json
    result = bb.compare(TALLY, prior="jeffreys", level=0.9, margin=0.005, split={"a": 1, "b": 1, "c": 3})
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (record["margin"], record["level"]) == (document["margin"], document["level"])
    # The command skips compilation, and the backends differ in the last bits.
    tables = (
        pd.json_normalize(fields["tests"], "arms", ["control", "verdict"]) for fields in (record, document)
    )
    pd.testing.assert_frame_equal(*tables, rtol=1e-11, atol=0)
    assert list(result.notes) == document["notes"]
    assert result.verdict.tolist() == ["winner", "undecided", "equivalent"]
    assert result.winner.tolist() == ["b", None, None]


def test_values_by_arm_are_nan_where_arm_is_absent():
    result = bb.compare(TALLY)
    assert (result.shape, result.test_names, result.control) == ((3,), ("x", "y", "z"), "a")
    assert np.isnan(result.prob_best["c"]).tolist() == [True, False, True]
    assert np.nansum(list(result.prob_best.values()), 0) == approx_relative([1, 1, 1], 1e-12)
    with pytest.raises(ValueError, match=r"different arms.*get_test"):
        result.lift("b")


def test_get_test_matches_comparison_of_posteriors():
    actual, expected = bb.compare(TALLY).get_test("x"), bb.compare(POSTERIORS)
    assert (actual.shape, actual.verdict, actual.winner) == ((), "winner", "b")
    assert actual.expected_loss == approx_relative(dict(expected.expected_loss), 1e-12)
    assert actual.lift("b").interval() == approx_relative(expected.lift("b").interval(), 1e-12)
    assert pickle.loads(pickle.dumps(actual)).to_dict() == actual.to_dict()
    assert bb.compare(TALLY).get_test("z").to_dict()["arms_without_trials"] == ["c"]


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("margin", ["1%", "0.5pt", 0.03])
def test_margin_verdicts_match_across_interfaces(margin, lower_is_better):
    successes = np.random.default_rng(3).binomial(40_000, np.linspace([0.1, 0.06], [0.1, 0.14], 21))
    rows = [
        (key, arm, s, 40_000) for key, pair in enumerate(successes) for arm, s in zip("ab", pair, strict=True)
    ]
    data, options = (
        pd.DataFrame(rows, columns=DATA.columns),
        {"margin": margin, "lower_is_better": lower_is_better},
    )
    arms = dict(zip("ab", bb.Beta(1, 1).update(successes=successes.T, trials=40_000), strict=True))
    result, frame = bb.compare(arms, **options), bb.compare_frame(data, by="key", **COLUMNS, **options)
    assert set(result.winner) == {"a", "b", None}
    assert result.verdict.tolist() == frame["verdict"][::2].tolist()
    assert result.to_columns()["is_winner"] == frame["is_winner"].tolist()
    assert result.to_dict()["arms"][1]["prob_better"] == approx_relative(
        frame["prob_better"][1::2].tolist(), 1e-12
    )


def test_mixture_arm_has_margin_verdict():
    arms = {0: bb.Mixture([bb.Beta(100, 900), bb.Beta(110, 890)]), 1: bb.Beta(200, 800)}
    assert bb.compare(arms, margin="1pt").winner == 1
    result = bb.compare(arms, margin="20pt")
    assert (result.verdict, result.winner) == ("equivalent", None)
    assert "mixture" in str(result)


def test_report_truncates_tests():
    (table,) = bb.compare(TALLY).to_report(max_rows=2).tables
    assert table.columns[0].cells == ["x"]
    assert "2 more" in table.caption


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        (POSTERIORS, {"prior": bb.Beta(2, 2)}, "only to a tally"),
        (POSTERIORS, {"margin": 5}, "margin must be"),
        (POSTERIORS, {"level": 95}, "level must be"),
        (TALLY, {"prior": 3}, "prior must be"),
        (TALLY, {"split": [1, -1]}, "positive share"),
        (TALLY, {"split": "90,10"}, "positive share"),
        (TALLY, {"split": {"a": 1, "b": 1}}, "no share for the arm 'c'"),
        (bb.tally(DATA, successes="s", trials="n"), {}, "with arm="),
    ],
)
def test_compare_rejects_invalid_options(arms, options, message):
    with pytest.raises(ValueError, match=message):
        bb.compare(arms, **options)
