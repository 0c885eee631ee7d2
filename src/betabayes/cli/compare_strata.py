"""`compare --over` and `compare --strata`, and the check of a pooled comparison for a split that varies."""

import re
from typing import Any

import click

from betabayes.analysis.comparison.result import Comparison
from betabayes.analysis.comparison.sample_ratio import UNCHECKED_SPLIT
from betabayes.analysis.planning.validation import MAX_LOOKS
from betabayes.analysis.protocol import ArmDecisions, ComparisonResult
from betabayes.cli import options
from betabayes.cli.compare_request import CompareRequest
from betabayes.cli.inputs import find_input_files
from betabayes.cli.unused_columns import (
    SMALL_FILE_BYTES,
    ColumnCounts,
    cumulative_option,
    measure_input_bytes,
    resolve_cumulative,
    split_by_unused_columns,
)
from betabayes.core.counts import Counts
lazy from betabayes.analysis.comparison.design_effects import has_unmatched_overdispersion
lazy from betabayes.analysis.monitoring.monitor import monitor_experiment
lazy from betabayes.analysis.monitoring.split import has_varying_split
lazy from betabayes.analysis.strata.compare import compare_strata

# In a file with a row per trial, any other date may depend on the arm, as that of a last visit does.
_ASSIGNMENT_DATE = re.compile(
    r"(date|day|week|month|period|d[st]|time(stamp)?)$|assign|expos|enrol|start|first|visit.?date",
    re.IGNORECASE,
)
_MEASUREMENT = re.compile(r"[-+0-9.,e]*|true|false|yes|no", re.IGNORECASE)

strata_options = [
    options.over_option,
    click.option(
        "--looks",
        type=click.IntRange(1, MAX_LOOKS),
        metavar="N",
        help="With --over: the number of looks planned in all. Without it, you may look indefinitely.",
    ),
    cumulative_option,
    click.option(
        "--strata",
        metavar="COLUMN",
        multiple=True,
        help="Column of days, sites or studies within which the arms are compared. May be repeated.",
    ),
    click.option(
        "--effect-sd",
        type=float,
        metavar="SD",
        help="With --strata or --over: the usual size of an effect, as the sd of the log odds ratio.",
    ),
]


def run_monitored(request: CompareRequest) -> ComparisonResult:
    looks = request.options["looks"]
    if looks is not None and request.criteria.margin is not None:
        raise ValueError("the bounds of --looks have no margin; drop --margin or --looks")
    counts = request.read_counts()
    return monitor_experiment(
        counts,
        cumulative=check_cumulative(request, counts),
        planned_looks=looks,
        split=request.split,
        **_get_keywords(request),
    )


def run_stratified(request: CompareRequest) -> ComparisonResult:
    if not find_input_files(request.arguments):
        raise ValueError("--strata names a column, but no file was given; add a file or drop --strata")
    counts = request.read_counts(by=request.options["strata"], group_noun="stratum")
    check_cumulative(request, counts)
    return compare_strata(counts, **_get_keywords(request))


def check_cumulative(request: CompareRequest, counts: Counts) -> bool:
    return resolve_cumulative(request.arguments, request.read_options, counts, request.options["cumulative"])


def adjust_for_confounding(request: CompareRequest, pooled: Comparison, counts: Counts) -> ComparisonResult:
    """Return `pooled`, or the comparison within dates if the split varies by date and the decisions differ.

    Any other column gets only a note, since stratifying by a consequence of the treatment is a bias too.
    """
    byte_count = measure_input_bytes(request.arguments)
    if not byte_count or request.split == UNCHECKED_SPLIT:
        return pooled
    # The totals' own decisions, before any test of overdispersion
    decisions = _list_decisions(getattr(pooled.table, "pooled_table", pooled.table).get_decisions())
    if byte_count > SMALL_FILE_BYTES and not any(map(any, decisions)):
        return pooled
    include_labels = byte_count <= SMALL_FILE_BYTES and not request.read_options.by
    for split in split_by_unused_columns(
        request.arguments, request.read_options, include_labels=include_labels
    ):
        if _is_measurement(request, split) or not has_varying_split(split.counts):
            continue
        has_verdict = any(test.winner or test.noninferior for test in pooled.get_decisions())
        if not has_verdict and has_unmatched_overdispersion(counts):
            break  # A comparison within strata also assumes independent trials, so it must not add a verdict.
        stratified = compare_strata(split.counts, **_get_keywords(request))
        has_other_decisions = _list_decisions(stratified.get_decisions()) != decisions
        note_prefix = f"the split between the arms varies with {split.argument}"
        if not _is_assignment_date(request, split):
            if has_other_decisions:
                request.notes.append(
                    f"{note_prefix}, and comparing within its values changes the verdict. Unless the arm "
                    f"affects that column, use --strata {split.argument}."
                )
        elif has_other_decisions:
            request.notes.append(
                f"{note_prefix}, which makes the totals misleading, so the arms are compared within each "
                f"date. --split {UNCHECKED_SPLIT} compares the totals."
            )
            return stratified
        else:
            request.notes.append(
                f"{note_prefix}, which can bias the totals; --strata {split.argument} allows for it."
            )
    return pooled


def _list_decisions(decisions: list[ArmDecisions]) -> list[tuple[object, ...]]:
    return [(test.winner, set(test.noninferior), set(test.harmed)) for test in decisions]


def _is_measurement(request: CompareRequest, split: ColumnCounts) -> bool:
    """Return whether a column of a file with a row per trial appears to be another outcome."""
    is_candidate = request.read_options.outcome is not None and split.counts.dates is None
    return is_candidate and all(map(_MEASUREMENT.fullmatch, set(split.counts.names)))


def _is_assignment_date(request: CompareRequest, split: ColumnCounts) -> bool:
    has_counts = request.read_options.outcome is None
    return split.counts.dates is not None and bool(has_counts or _ASSIGNMENT_DATE.match(split.column))


def _get_keywords(request: CompareRequest) -> dict[str, Any]:
    criteria, effect_sd = request.criteria, request.options["effect_sd"]
    return {
        "control": criteria.control,
        "lower_is_better": criteria.lower_is_better,
        "level": criteria.level,
        "margin": criteria.margin,
        "prior": request.prior,
        **({} if effect_sd is None else {"effect_sd": effect_sd}),
    }
