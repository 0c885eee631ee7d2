"""The report of a comparison: a table, supporting sentences and the verdict."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.posteriors import PosteriorTable
from betabayes.analysis.comparison.table import VERDICTS, ArmTable, select_row
from betabayes.analysis.priors.description import format_prior
from betabayes.analysis.verdict import describe_verdict, describe_verdict_counts, format_verdict_cell
from betabayes.reporting.contrast_formatting import (
    format_difference,
    format_lift,
    format_margin,
    format_points,
)
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_omitted_rows,
    format_beta,
    format_count,
    format_exact_rate,
    format_interval,
    format_probability,
    format_quantity,
    format_rate,
)
from betabayes.reporting.report import Column, Report, Table, count_shown_rows
lazy from betabayes.analysis.comparison.effects import describe_effects

_MAX_CONTRASTS, _TRUNCATED_CONTRASTS = 12, 3
_MULTIPLICITY_TEST_COUNT = 10  # From this many tests on, at least one false winner is expected.


def build_report(table: ArmTable, notes: Sequence[str], max_rows: int, effects: Sequence[str] = ()) -> Report:
    if not table.shape:
        title = f"A comparison of {len(table.arm_names):,} arms"
        rows = _select_shown_rows(table, max_rows)
        main_table, sentences = _build_arm_table(table, rows), _describe_contrasts(table, rows)
        verdict = " ".join(describe_verdict(table.summarize_decision(0), table.criteria))
    else:
        title = f"The results of {table.test_count:,} tests"
        main_table = (
            _build_test_table(table, max_rows) if isinstance(table, CountTable) else _build_win_table(table)
        )
        sentences = _describe_tests(table)
        verdict = _describe_verdicts(table)
    if effects:
        sentences += describe_effects(table, effects, max_rows)
    if table.criteria.lower_is_better:
        sentences.append("Lower is better.")
    if isinstance(table, CountTable):
        sentences += table.describe_model() or [f"{_describe_priors(table)} The arms are independent."]
    return Report(title=title, tables=[main_table], sentences=sentences, notes=notes, verdict=[verdict])


def _describe_priors(table: CountTable) -> str:
    phrases = [f"{format_prior(prior)} on {format_label(arm)}" for arm, prior in table.arm_priors.items()]
    if not phrases or not table.arm_priors.keys() >= set(table.arm_names):
        phrases.append(f"{format_prior(table.prior)} on each {'other ' * bool(phrases)}arm")
    return f"Prior {'; '.join(phrases)}."


def _describe_verdicts(table: ArmTable) -> str:
    """Return the verdict of several tests."""
    test_counts = np.bincount(table.verdict_indices, minlength=len(VERDICTS)).tolist()
    verdict_counts = Counter(dict(zip(VERDICTS, test_counts, strict=True)))
    verdict = describe_verdict_counts(verdict_counts, table.criteria, _list_wins(table))
    if table.criteria.margin is None:
        return verdict
    noninferior_count = np.count_nonzero(np.bincount(table.test_indices[table.is_noninferior]))
    scope = f"{format_count(int(noninferior_count))} of {format_quantity(table.test_count, 'test')}"
    return f"{verdict} An arm is non-inferior to the control in {scope}." if noninferior_count else verdict


def format_optional(format_value: Callable[[float], str], values: Iterable[float]) -> list[str]:
    """Format `values`, with "-" for NaN, which marks an arm that is not compared."""
    return ["-" if math.isnan(value) else format_value(float(value)) for value in values]


def build_label_column(heading: str, labels: Iterable[str]) -> Column:
    return Column(heading, list(map(format_label, labels)), align_right=False)


def build_trials_column(table: CountTable, tests: Sequence[int]) -> Column:
    return Column(
        "trials", [format_count(table.counts.trials[table.get_rows(test)].sum().item()) for test in tests]
    )


def build_leader_columns(table: ArmTable, tests: Sequence[int]) -> list[Column]:
    rows = table.leader_rows[tests]
    leaders = ("-" if math.isnan(table.prob_best[row]) else table.arm_names[row] for row in rows)
    return [
        build_label_column("leader", leaders),
        Column("P(best)", format_optional(format_probability, table.prob_best[rows])),
    ]


def build_difference_column(table: ArmTable, tests: Sequence[int], arm: str, control: str) -> Column:
    """Return the difference in each of `tests`, whose only treatment is `arm`."""
    cells = []
    for test in tests:
        rows = [row for row in table.get_rows(test) if table.is_treatment[row]]
        cells.append(format_difference(select_row(table.difference, rows[0])) if rows else "-")
    return Column(f"{format_label(arm)} against {format_label(control)}", cells, align_right=False)


def _select_shown_rows(table: ArmTable, max_rows: int) -> list[int]:
    """Return all rows in order or, above `max_rows`, the control and those with the highest P(best)."""
    rows = list(table.get_rows(0))
    if len(rows) > max_rows:
        prob_best = np.nan_to_num(table.prob_best)
        rows.sort(key=lambda row: (row != table.control_rows[0], -prob_best[row]))
    return rows[: max(1, count_shown_rows(len(rows), max_rows))]


def build_rate_columns(table: ArmTable, rows: list[int]) -> list[Column]:
    """Return the posterior mean and the interval of each of `rows`."""
    means, lows, highs = (table.summary[name][rows].tolist() for name in ("mean", "low", "high"))
    rates = [format_rate(mean, high - low) for mean, low, high in zip(means, lows, highs, strict=True)]
    interval_heading = f"{format_exact_rate(table.criteria.level)} interval"
    return [
        Column("rate", rates),
        Column(interval_heading, list(map(format_interval, lows, highs, strict=True)), align_right=False),
    ]


def _build_arm_table(table: ArmTable, rows: list[int]) -> Table:
    summary = {name: values[rows].tolist() for name, values in table.summary.items()}
    if isinstance(table, CountTable):
        input_columns = [
            Column(name, list(map(format_count, summary[name]))) for name in ("successes", "trials")
        ]
        input_columns += table.build_input_columns(rows)
    else:
        shapes = zip(summary["alpha"], summary["beta"], strict=True)
        # A tabulated posterior has a name, and a mixture has none.
        names = [getattr(table.get_posterior(row), "name", "mixture").lower() for row in rows]
        cells = [
            name if math.isnan(a) else format_beta(a, b) for name, (a, b) in zip(names, shapes, strict=True)
        ]
        input_columns = [Column("posterior", cells, align_right=False)]
    return Table(
        [
            build_label_column("arm", (table.arm_names[row] for row in rows)),
            *input_columns,
            *build_rate_columns(table, rows),
            Column("P(best)", format_optional(format_probability, table.prob_best[rows])),
            Column(
                "expected loss", format_optional(format_points, table.expected_loss[rows]), align_right=False
            ),
        ]
    )


def describe_contrast(table: ArmTable, row: int) -> list[str]:
    """Return the difference, lift and margin probabilities of `row` against the control."""
    difference, lift = select_row(table.difference, row), select_row(table.lift, row)
    pair = f"{format_label(table.arm_names[row])} against {format_label(table.get_control_name(0))}"
    sentences = [f"{pair}: {format_difference(difference)}, or {format_lift(lift)}."]
    if (margin := table.criteria.margin) is not None:
        better, equivalent, worse = map(
            format_probability, select_row(table.margin_probabilities, row).values()
        )
        sentences.append(
            f"  Probability that it is better by more than {format_margin(margin)}: {better}; "
            f"within that: {equivalent}; worse by more: {worse}."
        )
    return sentences


def _describe_contrasts(table: ArmTable, shown_rows: list[int]) -> list[str]:
    rows = [row for row in shown_rows if table.is_treatment[row]]
    if len(rows) > _MAX_CONTRASTS:
        rows = sorted(rows, key=lambda row: -table.prob_best[row])[:_TRUNCATED_CONTRASTS]
    sentences = [f"The control is {format_label(table.get_control_name(0))}."]
    for row in rows:
        sentences += describe_contrast(table, row)
    if 0 < len(rows) < len(table.arm_names) - 1:
        sentences.append(f"--out FILE.csv or --json gives all {format_count(len(table.arm_names))} arms.")
    return sentences


def _build_test_table(table: CountTable, max_rows: int) -> Table:
    """Return a row per test. Intervals are computed for the shown tests only."""
    shown_count = max(1, count_shown_rows(table.test_count, max_rows))
    omitted_count, tests = table.test_count - shown_count, range(shown_count)
    shown_table = table.select_tests(0, shown_count) if omitted_count else table
    columns = [build_label_column("test", shown_table.test_names)]
    if table.control is None:
        columns.append(build_label_column("control", map(shown_table.get_control_name, tests)))
    pairs = {
        (shown_table.arm_names[row], shown_table.get_control_name(shown_table.test_indices[row]))
        for row in shown_table.treatment_rows
    }
    if len(pairs) == 1:
        columns += [
            build_trials_column(shown_table, tests),
            build_difference_column(shown_table, tests, *pairs.pop()),
        ]
    else:
        arm_counts = Column("arms", list(map(format_count, shown_table.arm_counts.tolist())))
        columns += [arm_counts, build_trials_column(shown_table, tests)]
    losses = format_optional(format_points, shown_table.expected_loss[shown_table.leader_rows])
    verdicts = [format_verdict_cell(shown_table.summarize_decision(test)) for test in tests]
    columns += [
        *build_leader_columns(shown_table, tests),
        Column("leader's expected loss", losses, align_right=False),
        Column("verdict", verdicts, align_right=False),
    ]
    return Table(columns, describe_omitted_rows(omitted_count) if omitted_count else "")


def _build_win_table(table: ArmTable) -> Table:
    """Return a row per arm, with the number of tests that it leads and wins."""
    assert isinstance(table, PosteriorTable)
    names, leaders = list(map(str, table.source.arms)), table.leader_rows - table.start_rows
    masks = {
        "leads": ~np.isnan(table.prob_best[table.leader_rows]),
        "wins": table.verdict_indices == VERDICTS.index("winner"),
    }
    columns = [build_label_column("arm", names)]
    for heading, mask in masks.items():
        test_counts = np.bincount(leaders[mask], minlength=len(names))
        columns.append(Column(heading, list(map(format_count, test_counts.tolist()))))
    return Table(columns, f"Of {format_quantity(table.test_count, 'test')}.")


def _list_wins(table: ArmTable) -> list[tuple[str, str]]:
    """Return (winner, test name) pairs. Array-valued arms have unnamed tests, and a table of wins instead."""
    if not isinstance(table, CountTable):
        return []
    pairs = zip(table.winners, table.test_names, strict=True)
    return [(winner, name) for winner, name in pairs if winner is not None]


def _describe_tests(table: ArmTable) -> list[str]:
    sentences, criteria = [], table.criteria
    if isinstance(table, CountTable) and table.control is not None:
        sentences.append(f"The control is {format_label(table.control)}.")
    if (
        table.test_count >= _MULTIPLICITY_TEST_COUNT
        and criteria.margin is None
        and VERDICTS.index("winner") in table.verdict_indices
    ):
        false_winner_rate = format_rate(2 * (1 - criteria.level))
        sentences.append(
            f"Some winners may be false: two identical arms give one in about {false_winner_rate} of tests."
        )
    return sentences
