"""The report of a tally, and the messages that describe what was read."""

from collections.abc import Mapping, Sequence

from betabayes.core.counts import Counts
from betabayes.core.errors import OptionFormatter, format_keyword, format_message
from betabayes.core.labels import factorize_labels
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.formatting import format_quantity
from betabayes.reporting.report import Column, Report, Table, count_shown_rows


def build_report(counts: Counts, row_count: int, notes: Sequence[str], max_rows: int) -> Report:
    shown_count = count_shown_rows(len(counts), max_rows)
    labels = {"group": counts.names, "date": counts.dates, "arm": counts.arms}
    totals = {"successes": counts.successes, "trials": counts.trials}
    columns = [
        *(
            Column(name, list(map(format_label, cells[:shown_count])), align_right=False)
            for name, cells in labels.items()
            if cells
        ),
        *(
            Column(name, [f"{count:,.15g}" for count in cells[:shown_count]])
            for name, cells in totals.items()
        ),
    ]
    truncation = f"; the first {shown_count} are shown" if shown_count < len(counts) else ""
    headline = f"Read {describe_tally_size(counts, row_count)}{truncation}."
    return Report(title="Counts", tables=[Table(columns)], headline=[headline], notes=notes)


def describe_tally_size(counts: Counts, row_count: int, group_noun: str = "test") -> str:
    """Return a phrase such as '14 rows in 2 groups' or '14 rows for 2 arms over 7 dates'."""
    rows = format_quantity(row_count, "row")
    group_count = len(factorize_labels(counts.names)[0]) if counts.arms or counts.dates else len(counts)
    dates = f" over {format_quantity(len(set(counts.dates)), 'date')}" if counts.dates else ""
    if not counts.arms:
        return f"{rows} in {format_quantity(group_count, 'group')}{dates}"
    if group_count == 1:
        return f"{rows} for {format_quantity(len(set(counts.arms)), 'arm')}{dates}"
    return (
        f"{rows} for {format_quantity(group_count, group_noun, 'strata' * (group_noun == 'stratum'))}{dates}"
    )


def describe_exclusions(excluded_counts: Mapping[str, int]) -> tuple[str, ...]:
    """Return a phrase such as '3 rows failing arm = A' for each reason."""
    return tuple(f"{format_quantity(count, 'row')} {reason}" for reason, count in excluded_counts.items())


def format_read_notes(
    left_out: Sequence[str], notes: Sequence[str], format_option: OptionFormatter = format_keyword
) -> tuple[str, ...]:
    """Return the notes of a read as safe text, with options spelled by `format_option`."""
    exclusions = [f"left out {' and '.join(left_out)}."] if left_out else []
    return tuple(
        escape_control_characters(format_message(note, format_option)) for note in (*exclusions, *notes)
    )
