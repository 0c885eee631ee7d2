"""The decision rule and the choice of control, through the command, the frames and the library."""

import io
from fractions import Fraction
from itertools import product
from math import comb

import pandas as pd
import pytest
from cases import approx_relative
from matplotlib.figure import Figure

import betabayes as bb

COLUMNS = {"arm": "arm", "successes": "s", "trials": "n"}
OPTIONS = ("--arm", "arm", "--successes", "s", "--trials", "n")
PRIORS = {"uniform": bb.Beta(1, 1), "jeffreys": bb.Beta(0.5, 0.5)}


def build_posteriors(counts, prior=PRIORS["uniform"]):
    return {name: prior.update(successes=s, trials=n) for name, (s, n) in counts.items()}


def compute_exact_probability(first, second):
    """P(first > second) under the uniform prior: a hypergeometric tail (Altham, 1969)."""
    (s, n), (t, m) = first, second
    ordering_count = sum(comb(n + 1, k) * comb(m + 1, s + t + 1 - k) for k in range(s + 1))
    return Fraction(ordering_count, comb(n + m + 2, s + t + 1))


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    ("counts", "lower_is_better", "winner", "reason"),
    [
        ({"a": (50, 10000), "b": (0, 0)}, False, None, "no_trials"),
        ({"a": (50, 10000), "b": (0, 0)}, True, None, "no_trials"),
        ({"a": (0, 0), "b": (0, 0)}, False, None, "no_trials"),
        ({"a": (0, 0), "b": (50, 10000), "c": (90, 10000)}, False, "c", None),
        ({"a": (0, 0), "b": (50, 10000), "c": (90, 10000)}, True, "b", None),
        ({"a": (0, 4), "b": (31, 200000)}, False, None, "observed_rate"),
        ({"a": (4, 4), "b": (199969, 200000)}, True, None, "observed_rate"),
        ({"a": (0, 4), "b": (0, 20000)}, False, None, "observed_rate"),
        ({"a": (1, 4), "b": (31, 20000)}, False, "a", None),
    ],
)
def test_interfaces_agree_on_verdict(run, tmp_path, recwarn, counts, lower_is_better, winner, reason, prior):
    arguments = [f"{name}={s}/{n}" for name, (s, n) in counts.items()]
    arguments += ["--prior", prior, *["--lower-is-better"] * lower_is_better]
    empty_arms = [name for name, (_, n) in counts.items() if not n]
    (test,) = run("compare", *arguments, "--json", "--out", tmp_path / "out.csv").json["tests"]
    result = bb.compare(build_posteriors(counts, PRIORS[prior]), lower_is_better=lower_is_better)
    for record in (test, result.to_dict()):
        assert (record["winner"], record["undecided_reason"]) == (winner, reason)
        assert record["arms_without_trials"] == empty_arms
    assert run("compare", *arguments).stdout.splitlines()[-1] == str(result).splitlines()[-1]

    data = pd.DataFrame([(name, *pair) for name, pair in counts.items()], columns=["arm", "s", "n"])
    frame = bb.compare_frame(data, **COLUMNS, prior=PRIORS[prior], lower_is_better=lower_is_better)
    assert frame["arm"][frame["is_winner"]].tolist() == ([winner] if winner else [])
    assert any("no trials" in str(warning.message) for warning in recwarn) == bool(empty_arms)
    pd.testing.assert_frame_equal(frame, pd.read_csv(tmp_path / "out.csv"), check_dtype=False)


def test_observed_rate_guard_keeps_exact_probability(run):
    (test,) = run("compare", "0/4", "31/20000", "--json").json["tests"]
    assert test["arms"][0]["prob_best"] == approx_relative(
        float(compute_exact_probability((0, 4), (31, 20000))), 1e-10
    )
    assert (test["verdict"], test["winner"]) == ("undecided", None)
    assert run("compare", "0/4", "31/20000", "--margin", "1%", "--json").json["tests"][0]["winner"] is None


def test_arm_without_trials_is_excluded(run, repository):
    options = ("--arm", "Campaign", "--successes", "Clicks", "--trials", "Impr.", "--json")
    document = run("compare", repository / "tests/io/exports/ads_report.csv", *options).json
    (test,) = document["tests"]
    assert (test["winner"], test["arms_without_trials"]) == ("Brand", ["Winter"])
    expected = float(compute_exact_probability((412, 8930), (1187, 31204)))
    assert [arm["prob_best"] for arm in test["arms"]] == approx_relative([expected, 1 - expected], 1e-9)
    assert any(note.endswith("left out of the comparison: Winter.") for note in document["notes"])


def test_informative_prior_includes_arm_without_trials(run):
    (test,) = run("compare", "5/10000", "0/0", "--prior", "20,1980", "--json").json["tests"]
    assert (test["winner"], test["arms_without_trials"]) == ("B", [])


def test_control_without_trials_is_replaced(run):
    document = run(
        "compare", "a=0/0", "b=9/99", "old=5/99", "--control", "a", "--split", "1,1,1", "--json"
    ).json
    assert document["tests"][0]["control"] == "old"
    assert any("replaces a as the control" in note for note in document["notes"])


@pytest.mark.parametrize("level", ["0.8", "0.9", "0.95"])
def test_winners_match_rational_arithmetic(level):
    counts = [(s, n) for n in range(1, 5) for s in range(n + 1)]
    pairs = list(product(counts, counts))
    probabilities = [compute_exact_probability(*pair) for pair in pairs]
    assert Fraction(level) in probabilities
    expected = [
        "a" if p > Fraction(level) else "b" if 1 - p > Fraction(level) else None for p in probabilities
    ]
    rows = [(k, arm, *pair) for k, both in enumerate(pairs) for arm, pair in zip("ab", both, strict=True)]
    frame = bb.compare_frame(
        pd.DataFrame(rows, columns=["key", "arm", "s", "n"]), **COLUMNS, by="key", level=float(level)
    )
    assert frame["is_winner"].tolist() == [winner == arm for winner in expected for arm in "ab"]
    arms = {name: tuple(zip(*(pair[k] for pair in pairs), strict=True)) for k, name in enumerate("ab")}
    assert bb.compare(build_posteriors(arms)).to_dict(float(level))["winner"] == expected


@pytest.mark.parametrize("arguments", ["0/2 1/1", "0/1 2/2", "1/1 0/2 --lower-is-better"])
def test_probability_equal_to_level_does_not_win(run, arguments):
    report = run("compare", *arguments.split(), "--level", 0.9).stdout
    assert "no clear winner yet. B leads with a probability of exactly 90%" in report
    plan = run("plan", *arguments.split(), "--more", 0, "--level", 0.9, "--json").json
    assert plan["prob_undecided"] == 1


@pytest.mark.parametrize(
    ("counts", "bound", "level"), [("1/2", 0.1, 0.972), ("1/1", 0.1, 0.99), ("2/2", 0.3, 0.973)]
)
def test_probability_equal_to_level_meets_requirement(run, counts, bound, level):
    assert run("rate", counts, "--require-above", bound, "--level", level).status == 0


def test_array_comparison_applies_rule_to_each_test():
    counts = {"a": ([0, 0, 9], [0, 4, 99]), "b": ([5, 1, 0], [999, 999, 0]), "c": ([30, 2, 0], [999, 999, 0])}
    result = bb.compare(build_posteriors(counts))
    assert result.to_dict()["winner"] == ["c", None, None]
    assert result.to_dict()["undecided_reason"] == [None, "observed_rate", "no_trials"]
    assert [line.split()[-1] for line in str(result).splitlines()[1:4]] == ["0", "0", "1"]


def test_plans_do_not_count_prior_driven_wins(run):
    for arguments in (["50/10000", "0/0"], ["0/4", "31/20000"]):
        assert run("plan", *arguments, "--more", 0, "--json").json["prob_undecided"] == 1
    informative = run("plan", "0/4", "31/20000", "--more", 0, "--prior", "2,2", "--json").json
    assert informative["prob_win"]["A"] == 1
    # The small arm wins exactly when it has a success.
    rule = bb.decision_rates(rates=(0.001, 0.001), looks=[(4, 20000)], threshold=0.95)
    assert rule.wins_by_look[:, 0] == approx_relative([1 - 0.999**4, 0], 1e-9)


@pytest.mark.parametrize("options", [("--by", "day"), ("--over", "day", "--looks", 2), ()])
@pytest.mark.parametrize(("last_counts", "winner"), [("40,1000", "b"), ("0,0", None), ("0,1", None)])
def test_files_with_empty_arms_give_all_outputs(run, csv_file, tmp_path, options, last_counts, winner):
    rows = ["01,a,5,1000", "01,b,0,0", "01,c,0,0", "02,a,5,1000", f"02,b,{last_counts}", "02,c,0,0"]
    arguments = [csv_file("day,arm,s,n\n" + "".join(f"2026-03-{row}\n" for row in rows)), *OPTIONS, *options]
    page_path = tmp_path / "report.html"
    outcome = run("compare", *arguments, "--json", "--report", page_path, "--out", tmp_path / "out.csv")
    assert outcome.json["tests"][-1]["winner"] == winner
    assert "left out of the comparison" in page_path.read_text(encoding="utf-8")
    assert "nan" not in run("compare", *arguments).stdout


@pytest.mark.parametrize(
    ("counts", "title"),
    [
        ({"a": (50, 10000), "b": (0, 0)}, "needs two arms with trials"),
        ({"a": (0, 4), "b": (31, 20000)}, "a leads only because of the prior"),
        ({"a": (0, 0), "b": (50, 10000), "c": (90, 10000)}, "c is best"),
    ],
)
def test_plot_title_follows_rule(counts, title):
    figure, output = Figure(), io.StringIO()
    bb.plot(bb.compare(build_posteriors(counts)), figure.subplots())
    figure.savefig(output, format="svg")
    assert title in output.getvalue()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        *(
            (["a", name], name)
            for name in ["Control", "baseline", "OLD", "original", "current", "default", "placebo"]
        ),
        (["current", "old", "control"], "control"),
        (["new_page", "old_page"], "old_page"),
        (["control_plus", "placebo"], "placebo"),
        (["a", "gold", "non-control", "new default"], "a"),
    ],
)
def test_default_control_follows_name_precedence(names, expected):
    assert bb.compare({name: bb.Beta(2, 3) for name in names}).control == expected


def test_old_is_control_in_file(run, csv_file):
    report = run("compare", csv_file("arm,s,n\nold,1000,10000\nnew,1500,10000\n"), *OPTIONS).stdout
    assert "The control is old.\nnew against old: +5.00 points" in report
    assert "+50% relative" in report
