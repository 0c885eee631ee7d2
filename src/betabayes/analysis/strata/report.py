"""The report of a stratified comparison, and the parts that monitored comparisons share."""

from collections import Counter
from collections.abc import Mapping, Sequence

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.notes import describe_excluded_arms
from betabayes.analysis.comparison.report import build_label_column, build_rate_columns
from betabayes.analysis.priors.description import format_prior
from betabayes.analysis.strata.model import ArmEffect, StratifiedTest
from betabayes.analysis.verdict import describe_verdict_counts, format_names
from betabayes.reporting.contrast_formatting import (
    format_difference,
    format_lift,
    format_margin,
    format_odds_ratio,
)
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_omitted_rows,
    format_exact_rate,
    format_probability,
    format_probability_below,
    format_quantity,
    format_rate,
)
from betabayes.reporting.report import Column, Report, Table, count_shown_rows

MAX_ARM_COLUMNS = 4
MAX_DESCRIBED_ARMS = 12
UNDECIDED = "Verdict: no clear winner yet."
VERDICT_CELLS = frozendict(winner="winner", equivalent="practically equal", undecided="no clear winner yet")
_MAX_NOTED_TESTS = 3


def build_report(tests: Sequence[StratifiedTest], notes: Sequence[str], max_rows: int) -> Report:
    test, criteria = tests[0], tests[0].pooled.criteria
    model = (
        f"Arms are compared within strata. Prior Normal(0, {test.effect_sd:g}) on the log odds ratio, and "
        f"{format_prior(test.pooled.prior)} on each arm's overall rate."
    )
    model_sentences = [*(["Lower is better."] if criteria.lower_is_better else []), model]
    if len(tests) > 1:
        wins = [(t.counts.arms[t.winner], t.counts.name) for t in tests if t.winner is not None]
        return Report(
            title=f"The results of {len(tests):,} stratified tests",
            tables=[_build_test_table(tests, max_rows)],
            sentences=model_sentences,
            notes=notes,
            verdict=[describe_verdict_counts(Counter(t.verdict for t in tests), criteria, wins)],
        )
    sentences = [f"The control is {format_label(test.counts.arms[test.control])}."]
    for arm in sorted(sorted(test.effects, key=lambda arm: arm != test.leader)[:MAX_DESCRIBED_ARMS]):
        sentences += _describe_effect(test, arm)
    strata = format_quantity(len(test.counts.labels), "stratum", "strata")
    return Report(
        title=f"A comparison of {len(test.counts.keys):,} arms in {strata}",
        tables=[_build_stratum_table(test, max_rows), build_totals_table(test.pooled, max_rows)],
        sentences=[*sentences, *model_sentences],
        notes=notes,
        verdict=[_describe_verdict(test)],
    )


def build_totals_table(pooled: CountTable, max_rows: int) -> Table:
    """Return each arm's counts and rate over all strata."""
    rows, counts = list(range(max(1, count_shown_rows(len(pooled.counts), max_rows)))), pooled.counts
    rate_column, interval_column = build_rate_columns(pooled, rows)
    columns = [
        build_label_column("arm", pooled.arm_names[: len(rows)]),
        Column("successes", [format_total(counts.successes[row]) for row in rows]),
        Column("trials", [format_total(counts.trials[row]) for row in rows]),
        rate_column._replace(heading="overall rate"),
        interval_column,
    ]
    return build_truncated_table(columns, len(counts))


def build_truncated_table(columns: Sequence[Column], row_count: int) -> Table:
    """Return a table of the first rows out of `row_count`."""
    omitted_count = row_count - len(columns[0].cells)
    return Table(columns, describe_omitted_rows(omitted_count) if omitted_count else "")


def format_total(count: float) -> str:
    return f"{count:,.15g}"


def format_p_value(p_value: float) -> str:
    return f"p = {p_value:.1g}" if p_value >= 1e-4 else "p < 0.0001"


def merge_notes(notes_by_test: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the notes of a single test, or those of the first few tests under their names."""
    if len(notes_by_test) == 1:
        return list(*notes_by_test.values())
    names = [name for name, notes in notes_by_test.items() if notes]
    notes = [
        f"in {format_label(name)}, {note}"
        for name in names[:_MAX_NOTED_TESTS]
        for note in notes_by_test[name]
    ]
    if remaining := names[_MAX_NOTED_TESTS:]:
        notes.append(f"there are also notes for {format_names(remaining)}; select a test to read them.")
    return notes


def describe_strata_problems(test: StratifiedTest) -> list[str]:
    """Return notes on arms without trials, strata that disagree, and a misleading pooled comparison."""
    notes, arms = describe_excluded_arms(test.pooled), test.counts.arms
    for arm in list(filter(test.is_heterogeneous, test.effects))[:MAX_DESCRIBED_ARMS]:
        p_value = format_p_value(test.effects[arm].heterogeneity_p_value)
        notes.append(
            f"the strata disagree about {format_label(arms[arm])} ({p_value}), so its effect is an average "
            "that may not hold in each."
        )
    return notes


def _build_stratum_table(test: StratifiedTest, max_rows: int) -> Table:
    counts = test.counts
    rows = range(max(1, count_shown_rows(len(counts.labels), max_rows)))
    columns = [build_label_column("stratum", counts.labels[: len(rows)])]
    for arm in sorted(list(dict.fromkeys([test.control, test.leader, *test.effects]))[:MAX_ARM_COLUMNS]):
        pairs = [(counts.successes[row, arm], counts.trials[row, arm]) for row in rows]
        columns += [
            Column(
                format_label(counts.arms[arm]), [f"{format_total(s)}/{format_total(n)}" for s, n in pairs]
            ),
            Column("rate", [format_rate(s / n) if n else "-" for s, n in pairs]),
        ]
    omitted_count = len(counts.labels) - len(rows)
    return Table(columns, f"... and {omitted_count:,} more strata." if omitted_count else "")


def _build_test_table(tests: Sequence[StratifiedTest], max_rows: int) -> Table:
    listed_tests = tests[: max(1, count_shown_rows(len(tests), max_rows))]
    arms = [
        max(test.effects, key=lambda arm: test.effects[arm].sign_probabilities[0]) for test in listed_tests
    ]
    effects = [test.effects[arm] for test, arm in zip(listed_tests, arms, strict=True)]
    columns = [
        build_label_column("test", (test.counts.name for test in listed_tests)),
        build_label_column(
            "best treatment", (t.counts.arms[arm] for t, arm in zip(listed_tests, arms, strict=True))
        ),
        Column("against the control", list(map(_format_effect_cell, effects)), align_right=False),
        build_label_column("leader", (test.counts.arms[test.leader] for test in listed_tests)),
        Column("verdict", [VERDICT_CELLS[test.verdict] for test in listed_tests], align_right=False),
    ]
    return build_truncated_table(columns, len(tests))


def _format_effect_cell(effect: ArmEffect) -> str:
    return format_difference(effect.summaries["difference"]) if effect.has_shared_strata else "-"


def _describe_effect(test: StratifiedTest, arm: int) -> list[str]:
    effect, margin = test.effects[arm], test.pooled.criteria.margin
    name, control = (format_label(test.counts.arms[index]) for index in (arm, test.control))
    if not effect.has_shared_strata:
        return [f"No stratum has trials of both {name} and {control}."]
    summaries = effect.summaries
    sentences = [
        f"{name} against {control}: {_format_effect_cell(effect)}, or {format_lift(summaries['lift'])}.",
        f"  Odds ratio {format_odds_ratio(summaries['odds_ratio'])}. "
        f"Probability that it is better: {format_probability(effect.sign_probabilities[0])}.",
    ]
    if margin is not None:
        better, equivalent, worse = map(format_probability, effect.margin_probabilities[0])
        sentences.append(
            f"  Probability that it is better by more than {format_margin(margin)}: {better}; "
            f"within that: {equivalent}; worse by more: {worse}."
        )
    return sentences


def _describe_verdict(test: StratifiedTest) -> str:
    criteria, leader = test.pooled.criteria, format_label(test.counts.arms[test.leader])
    level, probability = format_exact_rate(criteria.level), max(1.0 - test.leader_tail_probability, 0.0)
    margin = "" if criteria.margin is None else format_margin(criteria.margin)
    bound = "at least " if len(test.effects) > 1 else ""
    text = format_probability(probability)
    best = f"{leader} is best with probability {text if text.startswith('>') else bound + text}"
    if test.undecided_reason == "no_trials":
        return f"{UNDECIDED} A comparison needs two arms with trials in the same stratum."
    if test.verdict == "equivalent":
        within = f"within {margin} of {format_label(test.counts.arms[test.control])}"
        return f"Verdict: practically equal. Each arm is {within} with probability above {level}."
    if test.verdict == "winner":
        sentence = f"Verdict: {best}{f', and clears the margin of {margin}' if margin else ''}."
        if any(map(test.is_heterogeneous, test.effects)):
            sentence += " That is on average, since the strata disagree."
    elif test.undecided_reason == "heterogeneity":
        sentence = (
            f"{UNDECIDED} {leader} leads under a common odds ratio, but the strata disagree, and it is not "
            "shown to lead when they are weighted by their trials."
        )
    elif test.undecided_reason == "margin":
        sentence = f"{UNDECIDED} {best}, but perhaps by less than {margin}."
    elif bound or probability >= criteria.level:
        sentence = f"{UNDECIDED} {leader} leads, but is not shown to be best with probability above {level}."
    else:
        short = f"{format_probability_below(probability, criteria.level)}, short of {level}"
        sentence = f"{UNDECIDED} {leader} leads, and is best with probability {short}."
    if test.winner is None and (noninferior := test.get_decisions().noninferior):
        sentence += f" Non-inferior at a margin of {margin}: {format_names(noninferior)}."
    return sentence
