"""The report of a paired comparison: the arms or the leaderboard, the discordant items, and the verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betabayes.analysis.comparison.report import (
    build_label_column,
    build_rate_columns,
    describe_contrast,
    format_optional,
)
from betabayes.analysis.comparison.table import Statistics, select_row
from betabayes.analysis.paired.items import MatchedItems
from betabayes.analysis.paired.table import PairedTable
from betabayes.analysis.verdict import DecisionSummary, describe_no_winner, describe_verdict, format_names
from betabayes.core.validation import Values
from betabayes.distributions.arms import is_control_name
from betabayes.reporting.contrast_formatting import format_difference, format_margin, format_points
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_omitted_rows,
    format_count,
    format_exact_rate,
    format_probability,
    format_probability_below,
    format_quantity,
)
from betabayes.reporting.report import Column, Report, Table, count_shown_rows

_MAX_LISTED_ARMS = 5


class Leaderboard(NamedTuple):
    """The `rows` in rank order, and each row's statistics against the row `baseline`, which is the `role`."""

    rows: list[int]
    baseline: int
    role: str
    difference: Statistics
    prob_better: Values


def build_leaderboard(table: PairedTable, max_count: int) -> Leaderboard:
    """Select the best `max_count` rows. The baseline is the leader unless a control is specified."""
    criteria, control = table.criteria, table.control_row
    rows = np.argsort(table.ranks, kind="stable").tolist()[:max_count]
    if criteria.control is None and criteria.margin is None and not is_control_name(table.arm_names[control]):
        return Leaderboard(rows, table.leader_row, "leader", table.leader_difference, table.prob_beats_leader)
    rows = rows if control in rows else [*rows[:-1], control]
    return Leaderboard(rows, control, "control", table.difference, table.prob_beats_control)


def build_report(table: PairedTable, notes: Sequence[str], max_rows: int) -> Report:
    arm_count, item_count_text = len(table.arm_names), format_quantity(table.items.item_count, "item")
    if arm_count == 2:
        report_table, sentences = _build_pair_table(table), _describe_pair(table)
    else:
        leaderboard = build_leaderboard(table, max(1, count_shown_rows(arm_count, max_rows)))
        report_table, sentences = (
            _build_leaderboard_table(table, leaderboard),
            _describe_columns(table, leaderboard),
        )
    if table.criteria.lower_is_better:
        sentences.append("Lower is better.")
    if not table.items.is_binary:
        sentences.append("Each rate is the mean over items, which have equal weight whatever their samples.")
    sentences.append(f"Paired on {item_count_text}. Prior Beta(1, 1) on each arm.")
    return Report(
        title=f"A paired comparison of {arm_count:,} arms on {item_count_text}",
        tables=[report_table],
        sentences=sentences,
        notes=notes,
        verdict=[" ".join(describe_paired_verdict(table))],
    )


def _build_arm_columns(table: PairedTable, rows: list[int], count_names: Sequence[str]) -> list[Column]:
    return [
        build_label_column("arm", (table.arm_names[row] for row in rows)),
        *(Column(name, list(map(format_count, table.summary[name][rows].tolist()))) for name in count_names),
        *build_rate_columns(table, rows),
    ]


def _build_pair_table(table: PairedTable) -> Table:
    return Table(
        [
            *_build_arm_columns(table, [0, 1], ("successes", "trials")),
            Column("P(best)", format_optional(format_probability, table.prob_best)),
            Column("expected loss", format_optional(format_points, table.expected_loss), align_right=False),
        ]
    )


def _describe_pair(table: PairedTable) -> list[str]:
    row, control = 1 - table.control_row, format_label(table.get_control_name(0))
    arm, counts = format_label(table.arm_names[row]), table.items.count_discordant(table.control_row)
    higher, lower, equal, both, neither = (format_count(values[row].item()) for values in counts.values())
    if table.items.is_binary:
        concordant = f"Both succeed on {both}, and neither on {neither}."
        discordant = f"Discordant items: only {arm} succeeds on {higher}, and only {control} on {lower}."
    else:
        concordant = f"The rates are equal on {equal}."
        discordant = f"Discordant items: {arm} has the higher rate on {higher}, and {control} on {lower}."
    return [f"{discordant} {concordant}", f"The control is {control}.", *describe_contrast(table, row)]


def _build_leaderboard_table(table: PairedTable, leaderboard: Leaderboard) -> Table:
    rows, baseline = leaderboard.rows, leaderboard.baseline
    counts = table.items.count_discordant(baseline)
    discordant = [f"+{counts['items_higher'][row]:,} -{counts['items_lower'][row]:,}" for row in rows]
    differences = [
        "-" if row == baseline else format_difference(select_row(leaderboard.difference, row)) for row in rows
    ]
    discordant[rows.index(baseline)] = "-"
    columns = [
        Column("rank", list(map(format_count, table.ranks[rows].tolist()))),
        *_build_arm_columns(table, rows, ()),
        Column("discordant", discordant),
        Column(f"against the {leaderboard.role}", differences, align_right=False),
        Column("P(better)", format_optional(format_probability, leaderboard.prob_better[rows])),
    ]
    if table.criteria.margin is not None:
        headings = ("better", "within", "worse")
        for heading, values in zip(headings, table.margin_probabilities.values(), strict=True):
            columns.append(Column(heading, format_optional(format_probability, values[rows])))
    omitted_count = len(table.arm_names) - len(rows)
    return Table(columns, describe_omitted_rows(omitted_count) if omitted_count else "")


def _describe_columns(table: PairedTable, leaderboard: Leaderboard) -> list[str]:
    role, margin = leaderboard.role, table.criteria.margin
    sentences = [
        f"Each arm is compared with the {role}, {format_label(table.arm_names[leaderboard.baseline])}.",
        f"Discordant counts the items on which the arm is above (+) and below (-) the {role}.",
    ]
    if margin is not None:
        sentences.append(
            f"The last columns are the probabilities that it is better by more than {format_margin(margin)}, "
            "within that, and worse by more."
        )
    return sentences


def describe_paired_verdict(table: PairedTable) -> list[str]:
    decision = table.summarize_decision(0)._replace(is_tied=not table.is_eligible.any())
    if table.depends_on_unmatched:
        winner = table.matched_table.winners[0]
        claim = "The arms are practically equal" if winner is None else f"{format_label(winner)} wins"
        return [describe_no_winner(decision, table.criteria), _describe_overturned_claim(claim)]
    sentences = _describe_decision(table, decision)
    if table.checks_unmatched:
        rows = np.flatnonzero(table.matched_table.is_noninferior & ~table.is_noninferior).tolist()
        if names := [table.arm_names[row] for row in rows]:
            verb = "is" if len(names) == 1 else "are"
            sentences.append(_describe_overturned_claim(f"{format_names(names)} {verb} non-inferior"))
    return sentences


def _describe_overturned_claim(claim: str) -> str:
    return f"{claim} on the matched items, but the missing outcomes could overturn that."


def _describe_decision(table: PairedTable, decision: DecisionSummary) -> list[str]:
    if len(table.arm_names) == 2 or decision.verdict == "equivalent" or not table.items.item_count:
        return describe_verdict(decision, table.criteria)
    leader, level, margin = format_label(decision.leader), table.criteria.level, table.criteria.margin
    best_claim = f"{leader} is best with probability {_format_lower_bound(1.0 - table.leader_tail)}"
    if decision.verdict == "winner":
        return [
            f"Verdict: {best_claim}{f', and clears the margin of {format_margin(margin)}' if margin else ''}."
        ]
    runner_up_row = int(np.nanargmax(table.prob_beats_leader))
    if margin is not None and decision.undecided_reason == "margin":
        reason = f"{best_claim}, but perhaps by less than {format_margin(margin)}."
    elif decision.is_tied:
        reason = "The leading arms are tied."
    else:
        probability = 1.0 - table.prob_beats_leader[runner_up_row]
        probability_text = format_probability_below(probability, level) if probability < level else None
        runner_up = format_label(table.arm_names[runner_up_row])
        reason = (
            f"{leader} leads, and beats its closest rival, {runner_up}, with "
            f"probability {probability_text or format_probability(probability)}; "
            f"a win needs {format_exact_rate(level)} against all arms together."
        )
    return [describe_no_winner(decision, table.criteria), reason]


def _format_lower_bound(probability: float) -> str:
    probability_text = format_probability(probability)
    return probability_text if probability_text.startswith(">") else f"at least {probability_text}"


def describe_unmatched_items(items: MatchedItems, is_imputed: bool) -> list[str]:
    """Return a note that counts the unmatched items, and names the arms with most missing outcomes."""
    item_count, examples, missing_counts, _ = items.unmatched
    if not item_count:
        return []
    rows = sorted(np.flatnonzero(missing_counts).tolist(), key=lambda row: -missing_counts[row])
    arms = [
        f"{format_label(str(items.arms[row]))} lacks {missing_counts[row]:,}"
        for row in rows[:_MAX_LISTED_ARMS]
    ]
    if len(rows) > _MAX_LISTED_ARMS:
        arms.append(f"and {format_quantity(len(rows) - _MAX_LISTED_ARMS, 'more arm')}")
    labels = ", ".join([*map(format_label, examples), *["..."] * (item_count > len(examples))])
    return [
        f"{'counted missing outcomes as 0 in' if is_imputed else 'left out'} "
        f"{format_quantity(item_count, 'unmatched item')} of {item_count + items.item_count:,} "
        f"({labels}): {', '.join(arms)}."
    ]
