"""The report of monitored tests: a row per look or per test, the latest effects and the verdict."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from betabayes.analysis.comparison.report import build_label_column, format_optional
from betabayes.analysis.monitoring.decision import MonitoredTest
from betabayes.analysis.priors.description import format_prior
from betabayes.analysis.strata.model import SUMMARY_FIELDS
from betabayes.analysis.strata.report import (
    MAX_ARM_COLUMNS,
    MAX_DESCRIBED_ARMS,
    VERDICT_CELLS,
    build_totals_table,
    build_truncated_table,
    format_total,
)
from betabayes.analysis.verdict import describe_wins, format_names
from betabayes.core.validation import FloatArray
from betabayes.reporting.contrast_formatting import (
    format_difference,
    format_lift,
    format_margin,
    format_odds_ratio,
)
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_count, format_e_value, format_exact_rate, format_quantity
from betabayes.reporting.report import Column, Report, Table, count_shown_rows


def build_report(tests: Sequence[MonitoredTest], notes: Sequence[str], max_rows: int) -> Report:
    test = tests[0]
    if len(tests) > 1:
        return Report(
            title=f"The results of {len(tests):,} tests over time",
            tables=[_build_test_table(tests, max_rows)],
            sentences=_describe_model(test, is_single=False),
            notes=notes,
            verdict=[_describe_verdict_counts(tests)],
        )
    sentences = [f"The control is {format_label(test.counts.arms[test.control])}."]
    for treatment in sorted(rank_treatments(test)[:MAX_DESCRIBED_ARMS]):
        sentences += _describe_effect(test, treatment)
    return Report(
        title=f"A comparison of {len(test.counts.keys):,} arms over time",
        tables=[_build_look_table(test, max_rows), build_totals_table(test.pooled, max_rows)],
        sentences=[*sentences, *_describe_model(test, is_single=True)],
        notes=notes,
        verdict=[" ".join(_describe_verdict(test))],
    )


def rank_treatments(test: MonitoredTest) -> list[int]:
    """Return the treatments from best to worst by their latest estimates, with any winner first."""
    history = test.history
    estimates = history.sequence.estimate[:, -1] * (1.0 if history.criteria.lower_is_better else -1.0)
    return sorted(np.argsort(estimates).tolist(), key=lambda row: history.treatments[row] != test.winner)


def _get_treatment_label(test: MonitoredTest, treatment: int) -> str:
    return format_label(test.counts.arms[test.history.treatments[treatment]])


def _format_pair(test: MonitoredTest, treatment: int) -> str:
    return f"{_get_treatment_label(test, treatment)} against {format_label(test.counts.arms[test.control])}"


def _summarize_interval(interval: FloatArray) -> dict[str, float]:
    return dict(zip(SUMMARY_FIELDS, interval.tolist(), strict=True))


def _format_difference_cell(interval: FloatArray) -> str:
    return "-" if math.isnan(interval[1]) else format_difference(_summarize_interval(interval))


def _build_look_table(test: MonitoredTest, max_rows: int) -> Table:
    history, counts = test.history, test.counts
    looks = list(range(history.look_count)[-max_rows:])
    columns = [
        build_label_column("up to", (counts.labels[look] for look in looks)),
        Column("trials", list(map(format_total, counts.trials[looks].sum(1)))),
    ]
    treatments = sorted(rank_treatments(test)[: MAX_ARM_COLUMNS - 1])
    for treatment in treatments:
        name, is_only = _get_treatment_label(test, treatment), len(treatments) == 1
        if is_only or not test.planned:
            cells = list(map(_format_difference_cell, history.intervals["difference"][:, treatment, looks].T))
            columns.append(Column(_format_pair(test, treatment), cells, align_right=False))
        if planned := test.planned:
            z_scores = planned.z_scores[treatment, looks]
            bounds = np.where(z_scores < 0, *(x[treatment, looks] for x in planned[2:]))
            columns += [
                Column(heading, format_optional("{:+.2f}".format, values))
                for heading, values in (("z" if is_only else f"z of {name}", z_scores), ("bound", bounds))
            ]
        elif is_only:
            columns.append(Column("e-value", list(map(format_e_value, history.e_values[treatment, looks]))))
    captions = [f"These are the last {format_count(max_rows)} looks."] * (history.look_count > max_rows)
    if len(treatments) < len(history.treatments):
        captions.append(f"The {len(treatments)} best of {len(history.treatments):,} treatments are shown.")
    return Table(columns, " ".join(captions))


def _build_test_table(tests: Sequence[MonitoredTest], max_rows: int) -> Table:
    rows = []
    for test in tests[: max(1, count_shown_rows(len(tests), max_rows))]:
        treatment, (verdict, winner, look) = rank_treatments(test)[0], test.decision
        cell = VERDICT_CELLS[verdict] if winner is None else f"{format_label(test.counts.arms[winner])} wins"
        if look is not None:
            cell += f" at {format_label(test.counts.labels[look])}"
        rows.append(
            [
                format_label(test.counts.name),
                format_count(test.history.look_count),
                format_total(test.counts.trials[-1].sum()),
                _format_pair(test, treatment),
                _format_difference_cell(test.history.intervals["difference"][:, treatment, -1]),
                cell + (", contradicted since" if test.contradicted_treatments else ""),
            ]
        )
    headings = ("test", "looks", "trials", "comparison", "difference", "verdict")
    columns = [
        Column(heading, cells, align_right=heading in ("looks", "trials"))
        for heading, cells in zip(headings, zip(*rows, strict=True), strict=True)
    ]
    return build_truncated_table(columns, len(tests))


def _describe_effect(test: MonitoredTest, treatment: int) -> list[str]:
    intervals = {scale: values[:, treatment, -1] for scale, values in test.history.intervals.items()}
    pair = _format_pair(test, treatment)
    if math.isnan(intervals["difference"][1]):
        if not test.history.has_shared_trials[treatment]:
            return [f"{pair}: the data do not compare them."]
        bounds = format_difference(_summarize_interval(np.nan_to_num(intervals["difference"])))
        return [f"{pair}: {bounds}. No date has both successes and failures, so there is no odds ratio."]
    lift, odds_ratio = (_summarize_interval(intervals[scale]) for scale in ("lift", "odds_ratio"))
    return [
        f"{pair}: {_format_difference_cell(intervals['difference'])}, or {format_lift(lift)}; "
        f"odds ratio {format_odds_ratio(odds_ratio)}."
    ]


def _describe_model(test: MonitoredTest, is_single: bool) -> list[str]:
    history, criteria = test.history, test.history.criteria
    error_rate = format_exact_rate(round(1 - criteria.level, 12))
    unit = "within each date" if history.has_snapshot is None else "in cumulative snapshots"
    sentences = [
        f"Arms are compared {unit}. The effects have {format_exact_rate(criteria.level)} confidence "
        "sequences, which hold however often you look."
    ]
    if test.planned_looks is not None:
        sentences.append(
            f"With {format_quantity(test.planned_looks, 'planned look')}, a win takes a z-score beyond its "
            f"bound: then equal arms give a false winner at most {error_rate} of the time."
        )
    elif is_single and criteria.margin is None:
        sentences.append(
            f"A win takes an e-value above {1 / history.error_rates[-1]:,.6g}, which is when the interval "
            f"excludes 0: then equal arms give a false winner at most {error_rate} of the time."
        )
    if is_single and (treatment_count := len(history.treatments)) > 1:
        sentences.append(
            f"The error rate is shared equally among the {treatment_count} comparisons with the control."
        )
    if is_single and history.look_count > (test.planned_looks or math.inf):
        sentences.append(f"There are {history.look_count:,} looks; those past the plan cannot name a winner.")
    if criteria.lower_is_better:
        sentences.append("Lower is better.")
    priors = [f"Normal(0, {history.effect_sd:g}) on the log odds ratio"] if history.effect_sd else []
    priors += [f"{format_prior(test.pooled.prior)} on each arm's overall rate"] * is_single
    return sentences + [f"Prior {', and '.join(priors)}."] * bool(priors)


def _describe_verdict(test: MonitoredTest) -> list[str]:
    (_, winner, look), arms, planned_looks = test.decision, test.counts.arms, test.planned_looks
    margin = format_margin(margin) if (margin := test.history.criteria.margin) else ""
    noninferior = [f"Non-inferior at a margin of {margin}: {format_names(test.noninferior_arms)}."]
    if look is None:
        look_count = test.history.look_count
        if planned_looks and look_count >= planned_looks:
            return [f"Verdict: no clear winner in the {format_quantity(planned_looks, 'planned look')}."]
        progress = f"{look_count:,} of " * bool(planned_looks) + format_quantity(
            planned_looks or look_count, "look"
        )
        return [
            f"Verdict: no clear winner yet, after {progress}.",
            *noninferior * bool(test.noninferior_arms),
        ]
    position = f"look {look + 1}{f' of {planned_looks}' if planned_looks else ''}"
    position += f" ({format_label(test.counts.labels[look])})" * (test.counts.labels[look] != str(look + 1))
    control = format_label(arms[test.control])
    if winner is None:
        past_claim = f"the arms were within {margin} of {control}"
        current_claim = (
            f"practically equal. Each arm was shown to be within {margin} of {control} at {position}."
        )
    else:
        comparator = (
            control if winner != test.control else _get_treatment_label(test, 0) if len(arms) == 2 else ""
        )
        claim = (comparator or "every other arm") + (f" by more than {margin}" if margin else "")
        past_claim = f"{format_label(arms[winner])} beat {claim}"
        current_claim = f"{format_label(arms[winner])} beats {claim}. It passed the threshold at {position}."
    if test.contradicted_treatments:
        treatment = test.contradicted_treatments[0]
        later = _format_difference_cell(test.history.compute_later_intervals(treatment, look)["difference"])
        return [
            f"Verdict: {past_claim} at {position}, but later data contradict that decision.",
            f"On the later dates alone, {_format_pair(test, treatment)} is {later}.",
        ]
    if test.unresolved_arms:
        names = format_names(test.unresolved_arms)
        return [
            f"Verdict: {past_claim} at {position}, before {names} started.",
            f"That is not yet shown for {names}.",
        ]
    if test.superior_arms:
        names = format_names(test.superior_arms)
        return [
            f"Verdict: {past_claim} at {position}, but the latest intervals show a larger effect for {names}."
        ]
    others = [arm for arm in test.beating_arms if winner not in (None, arms.index(arm))]
    caveat = f"{control} also loses to {format_names(others)}; treatments are not tested against each other."
    return [f"Verdict: {current_claim}", *[caveat] * bool(others)]


def _describe_verdict_counts(tests: Sequence[MonitoredTest]) -> str:
    counts, total = Counter(test.verdict for test in tests), format_quantity(len(tests), "test")
    wins = [(test.counts.arms[test.winner], test.counts.name) for test in tests if test.winner is not None]
    summary = f"in {len(wins):,} of {total}, one arm wins" if wins else f"none of the {total} has a winner"
    sentences = [f"Verdict: {summary}.", *describe_wins(wins)]
    if counts["equivalent"]:
        sentences.append(f"In {counts['equivalent']:,}, the arms are practically equal.")
    if contradicted := [test.counts.name for test in tests if test.contradicted_treatments]:
        sentences.append(f"Later data contradict the decision in {format_names(contradicted)}.")
    if unresolved := [test.counts.name for test in tests if test.unresolved_arms]:
        sentences.append(f"In {format_names(unresolved)}, it is not shown for an arm that started later.")
    if surpassed := [test.counts.name for test in tests if test.superior_arms]:
        sentences.append(f"In {format_names(surpassed)}, another arm has since shown a larger effect.")
    return " ".join(sentences)
