"""The verdicts of the Compare view, and the effects and durations of the Plan view."""

import numpy as np
import pytest

import betabayes as bb


@pytest.mark.parametrize(("lower_is_better", "expected"), [([], "83.3%"), ("yes", "16.7%")])
def test_probability_of_beating_control_matches_closed_form(request_view, lower_is_better, expected):
    response = request_view("compare", successes=[0, 1], trials=[1, 1], lower_is_better=lower_is_better)
    columns = {heading: cells for heading, cells, _ in response["tables"][0]["columns"]}
    assert columns["P(beats control)"] == ["-", expected]


@pytest.mark.parametrize(
    ("overrides", "state", "text"),
    [
        ({}, "winner", "B wins"),
        ({"successes": [120, 125]}, "undecided", "Undecided"),
        ({"successes": [120, 125], "margin": "5pt"}, "equivalent", "Practically equal"),
        ({"margin": "3pt"}, "equivalent", "Non-inferior"),
        ({"trials": [2000, 1000]}, "warning", "B wins; see the notes"),
        ({"trials": [2000, 1000], "split": "2,1"}, "winner", "B wins"),
    ],
)
def test_badge_shows_state_of_verdict(request_view, run_snippets, overrides, state, text):
    response = request_view("compare", **overrides)
    assert response["badge"] == {"state": state, "text": text}
    _, script_output, report, _ = run_snippets(response)
    assert response["headline"] in script_output
    assert response["headline"] in report
    assert ("Note:" in report) == (state == "warning")


@pytest.mark.parametrize(
    ("target", "rate"), [("+5%", 0.105), ("+150%", 0.25), ("-30%", 0.07), ("+2pt", 0.12), ("5%", 0.05)]
)
def test_signed_target_is_a_change(request_view, target, rate):
    response = request_view("plan", target=target)
    assert response["statistics"]["trials an arm"] == f"{bb.plan(rates=(0.1, rate)).trials_per_arm:,}"


def test_false_winner_rate_matches_enumeration(request_view):
    statistics = request_view("plan", baseline="20%", target="60%")["statistics"]
    size = int(statistics["trials an arm"])
    first, second = np.indices((size + 1, size + 1))
    result = bb.compare([bb.Beta(1 + counts, 1 + size - counts) for counts in (first, second)])
    pmf = np.polynomial.polynomial.polypow([0.8, 0.2], size)
    assert statistics["false-winner rate"] == f"{np.outer(pmf, pmf)[result.verdict == 'winner'].sum():.1%}"


@pytest.mark.parametrize(
    ("completed", "headline"),
    [
        (1024, "You need 2,000 more trials an arm, or 8 more days, after the 1,024 trials an arm so far."),
        (3024, "No more trials are needed: the 3,024 trials an arm so far already give this power."),
    ],
)
def test_plan_subtracts_completed_trials(request_view, completed, headline):
    assert request_view("plan", completed=completed)["headline"] == headline
