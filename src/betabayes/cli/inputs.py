"""A command's data, from typed counts or files. The readers load on first use, to keep start-up short."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from betabayes.cli.terminal import show_progress_bar
from betabayes.cli.typed_counts import matches_counts_syntax, parse_counts
from betabayes.core.counts import Counts
from betabayes.core.errors import Option, OptionError, format_flag
from betabayes.io.options import ReadOptions
from betabayes.io.report import describe_tally_size, format_read_notes
from betabayes.reporting.escaping import escape_control_characters
from betabayes.reporting.formatting import format_quantity
lazy from betabayes.io.columns import FileColumns, read_columns
lazy from betabayes.io.sources.files import expand_patterns, get_display_name
lazy from betabayes.io.tally import tally_files


class InputCounts(NamedTuple):
    """The counts, `messages` on what was read, and `notes` on what was left out or assumed."""

    counts: Counts
    messages: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def find_input_files(arguments: Sequence[str]) -> list[Path]:
    """Return the files that `arguments` name, with patterns expanded, or none if they are typed counts."""
    patterns = [argument for argument in arguments if not matches_counts_syntax(argument)]
    if not patterns:
        return []
    try:
        paths = expand_patterns(patterns)
    except ValueError as error:
        raise ValueError(f"{error}; give the path of a file of data, or counts like 36/60") from None
    if len(patterns) < len(arguments):
        raise ValueError(f"give files or typed counts, not {' and '.join(map(repr, arguments))}")
    return paths


def read_input_counts(
    arguments: Sequence[str], options: ReadOptions, group_noun: str = "test"
) -> InputCounts:
    if not (paths := find_input_files(arguments)):
        for name, value in options.column_selections.items():
            raise OptionError(
                Option(name, value),
                " names a column, but no file was given; add a file or drop ",
                Option(name),
            )
        return InputCounts(parse_counts(arguments))
    with show_progress_bar() as progress:
        tally = tally_files(paths, options, progress)
    message = (
        f"Read {describe_tally_size(tally.counts, tally.rows, group_noun)} from {_describe_files(paths)}."
    )
    return InputCounts(tally.counts, (message,), format_read_notes(tally.left_out, tally.notes, format_flag))


def read_input_columns(
    arguments: Sequence[str], names: Sequence[str], options: ReadOptions, *, all_columns: bool = False
) -> tuple[FileColumns, tuple[str, ...], tuple[str, ...]]:
    """Return the columns that `read_columns` reads, and messages and notes as in `InputCounts`."""
    if not (paths := find_input_files(arguments)):
        raise ValueError(
            f"{names[0]!r} names a column, but no file was given" if names else "no file was given"
        )
    with show_progress_bar() as progress:
        columns = read_columns(paths, names, options, progress, all_columns=all_columns)
    message = f"Read {format_quantity(columns.row_count, 'row')} from {_describe_files(paths)}."
    return columns, (message,), format_read_notes(columns.left_out, columns.notes, format_flag)


def _describe_files(paths: Sequence[Path]) -> str:
    if len(paths) > 1:
        return format_quantity(len(paths), "file")
    return escape_control_characters(get_display_name(paths[0]))
