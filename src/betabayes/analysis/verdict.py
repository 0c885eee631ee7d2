"""The verdict sentences of a decision between arms, independent of the statistical model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import UndecidedReason, Verdict
from betabayes.reporting.contrast_formatting import format_margin, format_points
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    format_count,
    format_exact_rate,
    format_probability,
    format_probability_below,
    format_quantity,
)

_UNDECIDED = "Verdict: no clear winner yet."
_MAX_LISTED_NAMES = 5


class DecisionSummary(NamedTuple):
    """The decision of one test. `prob_best` and `expected_loss` are the leader's, or NaN without trials.

    `noninferior` has the name of each non-inferior arm, and the probability that it is non-inferior.
    """

    verdict: Verdict
    undecided_reason: UndecidedReason | None
    leader: str
    control: str
    prob_best: float
    expected_loss: float
    is_tied: bool
    noninferior: Sequence[tuple[str, float]] = ()


def describe_verdict(decision: DecisionSummary, criteria: DecisionCriteria) -> list[str]:
    """Return the verdict, followed by the leader's expected loss where choosing it is reasonable."""
    reason, prefix = decision.undecided_reason, describe_no_winner(decision, criteria)
    if reason == "no_trials":
        return [f"{_UNDECIDED} A comparison needs two arms with trials."]
    leader, level = format_label(decision.leader), format_exact_rate(criteria.level)
    margin = "" if criteria.margin is None else format_margin(criteria.margin)
    loss_sentence = f"Choosing {leader} has an expected loss of {format_points(decision.expected_loss)}."
    best_clause = f"{leader} is best with probability {format_probability(decision.prob_best)}"
    if decision.verdict == "equivalent":
        margin_clause = f"within {margin} of {format_label(decision.control)}"
        return [f"Verdict: practically equal. Each arm is {margin_clause} with probability above {level}."]
    if decision.verdict == "winner":
        return [
            f"Verdict: {best_clause}{f', and clears the margin of {margin}' if margin else ''}.",
            loss_sentence,
        ]
    if reason == "observed_rate":
        return [f"{prefix} {leader} leads only because of the prior, not by its observed rate."]
    if reason == "overdispersion":
        return [f"{prefix} The pooled result does not hold once the variation between rows is allowed for."]
    if reason == "margin":
        return [f"{prefix} {best_clause}, but perhaps by less than {margin}.", loss_sentence]
    if decision.is_tied:
        return [f"{prefix} The leading arms are tied.", loss_sentence]
    if reason == "threshold_tie":
        return [
            f"{prefix} {leader} leads with a probability of exactly {level}; a win needs more.",
            loss_sentence,
        ]
    probability = format_probability_below(decision.prob_best, criteria.level)
    return [
        f"{prefix} {leader} leads, and is best with probability {probability}, short of {level}.",
        loss_sentence,
    ]


def describe_no_winner(decision: DecisionSummary, criteria: DecisionCriteria) -> str:
    """Return the verdict of a test that has no winner, which names its non-inferior arms if it has any."""
    if not decision.noninferior or criteria.margin is None:
        return _UNDECIDED
    names, probabilities = zip(*decision.noninferior, strict=True)
    verb, bound = ("is", "") if len(names) == 1 else ("are each", "at least ")
    return (
        f"Verdict: {format_names(names)} {verb} non-inferior to {format_label(decision.control)}: at most "
        f"{format_margin(criteria.margin)} worse, with probability {bound}"
        f"{format_probability(min(probabilities))}. No arm wins yet."
    )


def format_verdict_cell(decision: DecisionSummary) -> str:
    """Return the short form of the verdict for a table of tests."""
    if decision.verdict != "undecided":
        return "winner" if decision.verdict == "winner" else "practically equal"
    if decision.noninferior:
        return f"non-inferior: {format_names([name for name, _ in decision.noninferior])}"
    details = {
        "no_trials": " (needs two arms with trials)",
        "observed_rate": " (the lead is the prior's)",
        "overdispersion": " (the rows are overdispersed)",
    }
    return "no clear winner yet" + details.get(decision.undecided_reason or "", "")


def format_names(names: Sequence[str]) -> str:
    """Format 'a', 'a and b' or 'a, b and c', with a count in place of the names beyond the limit."""
    labels = list(map(format_label, names[:_MAX_LISTED_NAMES]))
    if len(names) > _MAX_LISTED_NAMES:
        labels.append(f"{format_count(len(names) - _MAX_LISTED_NAMES)} more")
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))


def describe_wins(wins: Iterable[tuple[str, str]]) -> list[str]:
    """Return a sentence for each arm in the (winner, test name) pairs `wins`, most frequent winner first."""
    tests_by_arm: dict[str, list[str]] = {}
    for winner, test in wins:
        tests_by_arm.setdefault(winner, []).append(test)
    arms = sorted(tests_by_arm, key=lambda arm: -len(tests_by_arm[arm]))
    sentences = [
        f"{format_label(arm)} wins in {format_names(tests_by_arm[arm])}." for arm in arms[:_MAX_LISTED_NAMES]
    ]
    if len(arms) > _MAX_LISTED_NAMES:
        sentences.append(f"--out FILE.csv or --json gives all {format_count(len(arms))} winning arms.")
    return sentences


def describe_verdict_counts(
    verdict_counts: Counter[Verdict], criteria: DecisionCriteria, wins: Iterable[tuple[str, str]] = ()
) -> str:
    """Return the overall verdict of several tests. `wins` has a (winner, test name) pair per won test."""
    margin = "" if criteria.margin is None else f", by the margin of {format_margin(criteria.margin)}"
    tests = format_quantity(verdict_counts.total(), "test")
    condition = f"with probability above {format_exact_rate(criteria.level)}{margin}"
    if winner_count := verdict_counts["winner"]:
        sentences = [f"Verdict: in {format_count(winner_count)} of {tests}, one arm wins {condition}."]
        sentences += describe_wins(wins)
    else:
        sentences = [f"Verdict: in none of the {tests} does one arm win {condition}."]
    if equivalent_count := verdict_counts["equivalent"]:
        sentences.append(f"In {format_count(equivalent_count)}, the arms are practically equal.")
    if undecided_count := verdict_counts["undecided"]:
        sentences.append(f"In {format_count(undecided_count)}, there is no clear winner yet.")
    return " ".join(sentences)
