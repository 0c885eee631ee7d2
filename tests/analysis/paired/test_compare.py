"""`compare_paired`: its forms of input, its decisions, and its outputs."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats

import betabayes as bb

OLD, NEW = [1] * 40 + [1] * 5 + [0] * 18 + [0] * 37, [1] * 40 + [0] * 5 + [1] * 18 + [0] * 37
PAIR = {"old": OLD, "new": NEW}
PROB_NEW_BETTER = stats.beta(5.5, 18.5).cdf(0.5)


@pytest.mark.parametrize(
    "arguments",
    [
        {"outcomes": PAIR},
        {"outcomes": {"old": np.array(OLD, bool), "new": iter(NEW)}},
        {"outcomes": pd.DataFrame(PAIR)},
        {"outcomes": pl.DataFrame(PAIR)},
        {"outcomes": {"old": dict(enumerate(OLD)), "new": dict(reversed(list(enumerate(NEW))))}},
        {"outcomes": {"old": np.repeat(np.c_[OLD], 3, 1), "new": [[x] * (1 + x) for x in NEW]}},
        {"successes": PAIR, "trials": 1},
        {"successes": {"old": OLD, "new": np.multiply(NEW, 4)}, "trials": {"new": [4] * 100, "old": 1}},
    ],
)
def test_forms_of_input_agree(arguments):
    result = bb.compare_paired(**arguments)
    assert result.prob_better == {"new": pytest.approx(PROB_NEW_BETTER, abs=1e-13)}
    assert (result.winner, result.discordant["new"], result.item_count) == ("new", (18, 5), 100)
    assert result.to_columns()["high"] == pytest.approx(stats.beta([46, 59], [56, 43]).ppf(0.975), abs=1e-11)


def test_tally_is_joined_on_its_groups():
    rows = {"item": [*range(100), *range(100)], "arm": [0] * 100 + [1] * 100, "ok": OLD + NEW}
    result = bb.compare_paired(bb.tally(rows, by="item", arm="arm", outcome="ok"), control=1)
    assert result.prob_better == {"0": pytest.approx(1 - PROB_NEW_BETTER)}


def test_unmatched_items_are_left_out_and_reported():
    outcomes = {
        "old": dict(enumerate(OLD)) | {"x": 1, "y": 1},
        "new": dict(enumerate(NEW)) | {"z": 1, "x": []},
    }
    result = bb.compare_paired(outcomes)
    assert result.prob_better["new"] == pytest.approx(PROB_NEW_BETTER)
    assert result.unmatched_count == 3
    assert result.notes == ("left out 3 unmatched items of 103 (x, y, z): new lacks 2, old lacks 1.",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcomes": {"A": [1, 0], "B": [1]}}, "'A' has 2 and 'B' has 1"),
        ({"outcomes": {"A": [1, 0], "B": [1, 0.5]}}, r"arm 'B'.*0 or 1, not 0.5 \(at index 1\)"),
        ({"outcomes": {"A": [1, np.nan], "B": [1, 0]}}, "arm 'A'.*not nan"),
        ({"outcomes": {"A": [1, None], "B": [1, 0]}}, "arm 'A'"),
        ({"outcomes": {"A": ["1", "0"], "B": [1, 0]}}, "arm 'A'"),
        ({"outcomes": {"A": np.ma.array([1, 0], mask=[0, 1]), "B": [1, 0]}}, "not nan"),
        ({"outcomes": {"A": np.ones((1, 1, 1)), "B": [1]}}, "items, samples"),
        ({"outcomes": {"A": [1, 0]}}, "only 'A'"),
        ({"outcomes": [[1, 0], [1, 1]]}, "must map each arm's name"),
        ({"outcomes": {"A": {"x": 1}, "B": [1]}}, "a mapping by item in every arm"),
        ({"outcomes": {"A": {"x": 1}, "B": {"y": 1}}}, "no item has an outcome in every arm"),
        ({"outcomes": {"A": pd.Series([1, 0]), "B": pd.Series([1, 0], [1, 0])}}, "labels"),
        ({"outcomes": pd.DataFrame([[1, 0, 1]], columns=list("AAB"))}, "'A' is repeated"),
        ({"outcomes": PAIR, "control": "other"}, "no arm named 'other'"),
        ({"successes": PAIR}, "both successes and trials"),
        ({"successes": PAIR, "trials": {"old": 1}}, "the arms of successes"),
        ({"successes": {"A": [3], "B": [1]}, "trials": 2}, "arm 'A': successes cannot exceed trials"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.compare_paired(**arguments)


@pytest.mark.parametrize(
    ("outcomes", "options", "expected"),
    [
        (PAIR, {"lower_is_better": True}, ("winner", "old", None)),
        (PAIR, {"level": 0.999}, ("undecided", None, "probability")),
        (PAIR, {"margin": "2pt"}, ("winner", "new", None)),
        (PAIR, {"margin": "10pt"}, ("undecided", None, "margin")),
        ({"A": OLD, "B": OLD}, {"margin": "5%"}, ("equivalent", None, None)),
        ({"A": OLD, "B": OLD}, {}, ("undecided", None, "probability")),
        ({"A": [], "B": []}, {}, ("undecided", None, "no_trials")),
        ({"A": [], "B": [], "C": []}, {}, ("undecided", None, "no_trials")),
        ({1: OLD, 2: NEW, 3: OLD}, {}, ("winner", 2, None)),
        ({1: OLD, 2: NEW, 3: NEW}, {}, ("undecided", None, "probability")),
    ],
)
def test_verdicts(outcomes, options, expected):
    result = bb.compare_paired(outcomes, **options)
    assert (result.verdict, result.winner, result.undecided_reason) == expected
    names_no_winner = any(text in repr(result) for text in ("no clear winner yet", "No arm wins yet"))
    assert names_no_winner == (expected[0] == "undecided")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == expected[0]
    assert pickle.loads(pickle.dumps(result)).winner == expected[1]


def test_lower_is_better_mirrors_probabilities_and_losses():
    lower = bb.compare_paired(PAIR, lower_is_better=True)
    mirrored = bb.compare_paired({name: 1 - np.array(values) for name, values in PAIR.items()})
    for name in ("prob_better", "prob_best", "expected_loss"):
        assert getattr(lower, name) == pytest.approx(getattr(mirrored, name))


def test_leader_must_beat_all_arms_together():
    # Each rival beats the leader with probability 0.32%, so 15 of them total less than 5% and 16 more.
    rival_limit = int(0.05 / (1 - PROB_NEW_BETTER))
    for rival_count, expected_winner in ((rival_limit, "new"), (rival_limit + 1, None)):
        record = bb.compare_paired({"new": NEW} | dict.fromkeys(range(rival_count), OLD)).to_dict()
        assert record["winner"] == expected_winner
        assert record["leader_min_prob_best"] == pytest.approx(1 - rival_count * (1 - PROB_NEW_BETTER))


def test_leaderboard_rows_equal_comparisons_of_two_arms():
    rng = np.random.default_rng(1)
    samples = {name: rng.random((40, size)) < 0.1 * size for name, size in {"a": 3, "b": 6, "c": 1}.items()}
    _, _, row = bb.compare_paired(samples).to_dict()["arms"]
    against_control, against_leader = (
        bb.compare_paired({name: samples[name] for name in pair}) for pair in ("ac", "bc")
    )
    assert row["lift"] == pytest.approx(against_control.lift("c").summary(0.95))
    assert row["prob_beats_leader"] == pytest.approx(against_leader.prob_better["c"])
    assert row["leader_difference_low"] == pytest.approx(against_leader.difference("c").ppf(0.025))


@pytest.mark.parametrize(
    ("first_name", "options", "baseline"),
    [("a", {}, "leader, b"), ("a", {"control": "c"}, "control, c"), ("baseline", {}, "control, baseline")],
)
def test_leaderboard_baseline(first_name, options, baseline):
    result = bb.compare_paired({first_name: OLD, "b": NEW, "c": [0] * 100}, **options)
    assert result.to_report().tables[0].columns[1].cells == ["b", first_name, "c"]
    assert f"compared with the {baseline}." in repr(result)
    assert bb.plot(result, Figure().add_subplot(), kind="lift").get_title("left") == f"Against the {baseline}"


def test_truncated_leaderboard_keeps_control():
    outcomes = {index: np.arange(80) < index for index in range(70)}
    [table] = bb.compare_paired(outcomes, control=0).to_report().tables
    assert table.columns[1].cells == [*map(str, range(69, 50, -1)), "0"]


def test_plot_of_two_arms_has_discordant_counts():
    ax = bb.plot(bb.compare_paired(PAIR), Figure().add_subplot())
    assert ax.get_title("left") == "new against old: higher on 18 items, lower on 5"


def test_coverage_and_winner_rate_of_equal_arms_with_repeated_samples():
    rng, covered, winners = np.random.default_rng(2), [], []
    for _ in range(150):
        rates = rng.beta(0.5, 0.5, 100)
        result = bb.compare_paired(successes={arm: rng.binomial(10, rates) for arm in "AB"}, trials=10)
        covered.append(0.025 < result.prob_better["B"] < 0.975)
        winners.append(result.verdict == "winner")
    assert np.mean(covered) >= 0.93
    assert np.mean(winners) <= 0.10


def test_leaderboard_verdict_names_noninferior_arms():
    result = bb.compare_paired({"old": OLD, "same": OLD, "worse": [0] * 100}, margin="3pt")
    assert result.is_noninferior == {"same": True, "worse": False}
    assert result.prob_noninferior["same"] == pytest.approx(result.difference("same").sf(-0.03))
    assert "Verdict: same is non-inferior to old" in repr(result)


def append_unmatched(old, new, flip=False):
    """Return PAIR by item label, followed by the outcomes `old` and `new` on items that the other lacks."""
    extra_outcomes = {"old": old, "new": new}
    return {
        arm: {f"{prefix}{index}": x ^ flip for prefix, values in parts for index, x in enumerate(values)}
        for arm in PAIR
        for parts in [(("item", PAIR[arm]), (arm, extra_outcomes[arm]))]
    }


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "worst_case_losses"),
    [([1] * 4, [], 9), ([1] * 5, [], 10), ([0] * 50, [1] * 50, 5), ([1] * 2, [0] * 3, 10)],
)
def test_winner_must_hold_for_any_missing_outcomes(old, new, worst_case_losses, lower_is_better):
    outcomes = append_unmatched(old, new, lower_is_better)
    result = bb.compare_paired(outcomes, lower_is_better=lower_is_better)
    is_robust = stats.beta(worst_case_losses + 0.5, 18.5).cdf(0.5) > 0.95
    assert (result.winner, result.undecided_reason) == (
        ("new", None) if is_robust else (None, "unmatched_items")
    )
    assert result.prob_better["new"] == pytest.approx(PROB_NEW_BETTER)
    assert bb.check_requirements(result, win="new").is_met == is_robust
    assert bb.compare_paired(outcomes, lower_is_better=lower_is_better, unmatched="drop").winner == "new"


@pytest.mark.parametrize(("missing_count", "is_robust"), [(1, True), (60, False)])
def test_margin_decisions_must_hold_for_any_missing_outcomes(missing_count, is_robust):
    result = bb.compare_paired(append_unmatched([1] * missing_count, []), margin="25pt")
    assert (result.is_noninferior["new"], result.verdict == "equivalent") == (is_robust, is_robust)
    assert ("could overturn" in str(result)) != is_robust


def test_missing_outcomes_can_count_as_zero():
    result = bb.compare_paired(append_unmatched([1] * 30 + [0] * 7, [1]), unmatched="zero")
    assert (result.discordant["new"], result.item_count, result.winner) == ((19, 35), 138, "old")
