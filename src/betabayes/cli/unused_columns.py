"""Checks of the columns that a command sums over: for running totals by date, and for confounding."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import click

from betabayes.cli.inputs import find_input_files
from betabayes.core.counts import Counts
from betabayes.io.options import ReadOptions
from betabayes.reporting.escaping import format_label
lazy from betabayes.analysis.running_totals import check_daily_counts
lazy from betabayes.io.sources.files import read_column_names
lazy from betabayes.io.tally import tally_files

# Each examined column is one more read, so in larger files only a name can make a column a candidate.
SMALL_FILE_BYTES = 10**6
_MAX_SNAPSHOT_FILE_BYTES = 2 * 10**7
_MAX_EXAMINED_COLUMNS = 8
_DATE_NAME = re.compile(r"date|(^|[^a-z])(day|week|month|period|look|snapshot|time(stamp)?|d[st])($|[^a-z])")
_ISO_DATE = re.compile(r"[0-9]{4}-")
_CUMULATIVE_CHOICE = "add {}--cumulative if they are, or else --no-cumulative"

cumulative_option = click.option(
    "--cumulative/--no-cumulative",
    default=None,
    help="With --over: whether the counts are running totals. Needed only if they look like it.",
)


class ColumnCounts(NamedTuple):
    """The counts split by `column`, whose labels are `counts.dates` or, if that is None, `counts.names`."""

    column: str
    counts: Counts

    @property
    def argument(self) -> str:
        return shlex.quote(format_label(self.column))


def resolve_cumulative(
    arguments: Sequence[str], options: ReadOptions, counts: Counts, cumulative: bool | None
) -> bool:
    """Return whether `counts` are running totals. Raise `ValueError` if they may be, and no option is set."""
    if cumulative and counts.dates is None:
        raise ValueError("--cumulative needs the date of each snapshot; give a file and --over DATE_COLUMN")
    has_row_per_trial = bool(options.outcome or options.outcome_columns) and not options.frequency
    if cumulative is not None or has_row_per_trial:
        return bool(cumulative)
    if counts.dates is not None:
        check_daily_counts(counts, _CUMULATIVE_CHOICE.format(""))
    elif options.name is None and 0 < measure_input_bytes(arguments) <= _MAX_SNAPSHOT_FILE_BYTES:
        for split in split_by_unused_columns(arguments, options, include_labels=False):
            check_daily_counts(split.counts, _CUMULATIVE_CHOICE.format(f"--over {split.argument} "))
    return False


def measure_input_bytes(arguments: Sequence[str]) -> int:
    """Return the size of the input files, or 0 if they cannot be read again, as with a pipe."""
    paths = find_input_files(arguments)
    return sum(path.stat().st_size for path in paths) if all(path.is_file() for path in paths) else 0


def split_by_unused_columns(
    arguments: Sequence[str], options: ReadOptions, *, include_labels: bool
) -> Iterator[ColumnCounts]:
    """Yield the counts by each column of dates that `options` do not name, and by other labels on request."""
    if not (byte_count := measure_input_bytes(arguments)):
        return
    paths, names = find_input_files(arguments), []
    with suppress(ValueError):
        names = read_column_names(paths[0], sheet=options.sheet, encoding=options.encoding)
    arm_options = options.split_arms().values()
    used_names = {name.casefold() for arm in arm_options for name in (*arm.count_columns, *arm.label_columns)}
    has_date_name = {name: bool(_DATE_NAME.search(name.casefold())) for name in names}
    candidates = [
        name
        for name in names
        if name.casefold() not in used_names and (has_date_name[name] or byte_count <= SMALL_FILE_BYTES)
    ]
    for name in sorted(candidates, key=lambda name: not has_date_name[name])[:_MAX_EXAMINED_COLUMNS]:
        counts = _try_tally(arguments, options, over=name)
        # Small integers are valid periods, so without a date-like name only calendar dates are accepted.
        if not (counts and counts.dates and (has_date_name[name] or _ISO_DATE.match(counts.dates[0]))):
            counts = _try_tally(arguments, options, by=name) if include_labels else None
        if counts:
            yield ColumnCounts(name, counts)


def _try_tally(arguments: Sequence[str], options: ReadOptions, **labels: Any) -> Counts | None:
    try:
        return tally_files(find_input_files(arguments), replace(options, **labels)).counts
    except ValueError:  # The column does not hold valid dates or labels.
        return None
