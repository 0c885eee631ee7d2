"""Count the successes and trials of each group in files, a frame or a query."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from betabayes.core.counts import MAX_COUNT_DIGITS, Counts
from betabayes.core.errors import Option, OptionError, add_error_prefix
from betabayes.core.labels import Labels, argsort_labels, invert_permutation, take_labels
from betabayes.core.validation import FloatArray
from betabayes.io.clusters import describe_shared_clusters, merge_rows, sum_clusters
from betabayes.io.covariates import merge_covariates
from betabayes.io.group_names import describe_similar_labels, join_group_labels
from betabayes.io.matched_rows import attach_row_matcher
from betabayes.io.metric import get_metric_name
from betabayes.io.options import FILE_COLUMN, SHEET_COLUMN, ColumnOptions, ReadOptions, to_tuple
from betabayes.io.outcome_columns import summarize_outcome_columns
from betabayes.io.parsing.cells import (
    CategoricalColumn,
    combine_codes,
    factorize_cells,
    format_name_list,
    normalize_value,
)
from betabayes.io.progress import Progress
from betabayes.io.query_plan import FILE_KEY, ROW_KEY, SHEET_KEY, Key, QueryPlan, list_required_names
from betabayes.io.report import describe_exclusions
from betabayes.io.result import Tally
from betabayes.io.row_validation import RowValidator, ValidatedCounts
from betabayes.io.sources.files import PipeCopies, TableOrigin, expand_patterns, get_display_name, read_tables
from betabayes.io.sources.remote import RemoteSource, summarize_source
from betabayes.io.summary import Source, Summary
from betabayes.io.total_tables import remove_total_table
lazy from betabayes.io.sources import connections, dataframe, mapping, sql

# Sources add fractions in different orders, which changes the last digits of a sum.
_SUM_DIGITS = 12


def tally(data: Any, query: Any = None, parameters: Any = None, **options: Unpack[ColumnOptions]) -> Tally:
    """Count successes and trials, for each group if `by` names columns of labels.

    Parameters
    ----------
    data
        A path, a glob pattern or a list of them; a data frame or a dict of columns; or a DB-API connection
        or a SQLAlchemy engine or connection.
    query
        With a connection, the SQL text or SQLAlchemy statement that selects the rows.
    parameters
        The parameters of `query`.
    **options
        The columns: `outcome` for a row per trial, `successes` with `trials` or `failures` for counts, or
        `arm_columns`. docs/data.md describes the others, which filter rows and resolve ambiguities.

    Returns
    -------
    Tally
        The counts, sorted by label, with notes on what was left out or assumed.

    Raises
    ------
    ValueError
        If a cell is missing or invalid, or the table can be read in two ways. The message gives the row, the
        cause, and the keyword that resolves it.

    Examples
    --------
    >>> tally({"page": ["a", "b", "a"], "bought": [1, 0, 0]}, outcome="bought", by="page").to_dict()
    {'name': ['a', 'b'], 'successes': [1, 0], 'trials': [2, 1]}
    """
    read_options = ReadOptions(**options)
    if query is None and is_path(data):
        return tally_files(expand_patterns(to_tuple(data)), read_options)
    if (query is not None) != connections.is_connection(data):
        raise ValueError("a database connection and a query go together: tally(connection, 'SELECT ...')")
    source: Source
    if query is not None:
        source = sql.SqlSource(connections.DatabaseQuery(data, query, parameters))
    else:
        source = mapping.open_mapping(data) if isinstance(data, Mapping) else dataframe.open_frame(data)
    result = _tally_source(source, read_options)
    if isinstance(source, RemoteSource):  # its connection may be closed before the rows are matched
        source = source.fetched_rows or source
    return attach_row_matcher(result, read_options, source.header.names, partial(_tally_source, source))


def _tally_source(source: Source, options: ReadOptions) -> Tally:
    parts = _count_arms(source, options, {})
    return merge_counts(parts, options, [note for part in parts for note in part.notes])


def is_path(data: object) -> bool:
    """Return whether `data` is a path, or a nonempty list or tuple of paths."""
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def tally_files(paths: Sequence[Path], options: ReadOptions, progress: Progress | None = None) -> Tally:
    """Count the rows of `paths`, each of which has its own header and totals."""
    copies = PipeCopies()
    result, names = _tally_tables(paths, options, progress, copies)
    return attach_row_matcher(
        result, options, names, lambda options: _tally_tables(paths, options, None, copies)[0]
    )


def _tally_tables(
    paths: Sequence[Path], options: ReadOptions, progress: Progress | None, copies: PipeCopies
) -> tuple[Tally, list[str]]:
    """Return the tally and the columns of the first table. Several tables also have their virtual columns."""
    stems = [path.name.rsplit(".", 1 + (path.suffix in (".gz", ".bz2", ".xz", ".zst")))[0] for path in paths]
    file_labels = dict(zip(paths, stems if len(set(stems)) == len(paths) else map(str, paths), strict=True))
    row_offset, names, table_labels = 0, list[str](), list[str]()

    def count_table(source: Source, origin: TableOrigin) -> list[ValidatedCounts]:
        nonlocal row_offset
        names.extend([SHEET_COLUMN if origin.sheet else FILE_COLUMN] if names else source.header.names)
        labels = {FILE_KEY: file_labels[origin.path]} | ({SHEET_KEY: origin.sheet} if origin.sheet else {})
        table_labels.append(origin.sheet if origin.sheet and len(paths) == 1 else labels[FILE_KEY])
        parts = _count_arms(source, options, labels, row_offset)
        row_offset += int(parts[0].row_counts.sum()) + parts[0].excluded_counts.total()
        origin.notes.extend(note for part in parts for note in part.notes)
        return parts

    tables, notes = read_tables(paths, options, list_required_names(options), count_table, progress, copies)
    try:
        tables, total_notes = remove_total_table(tables, table_labels, options)
        return merge_counts(list(chain.from_iterable(tables)), options, notes + total_notes), names
    except ValueError as error:
        name = get_display_name(paths[0]) if len(paths) == 1 else "the files"
        raise add_error_prefix(f"{name}: ", error) from error


def _count_arms(
    source: Source, options: ReadOptions, labels: Mapping[Key, str], row_offset: int = 0
) -> list[ValidatedCounts]:
    """Validate a table's counts, separately for each arm of `arm_columns`."""
    if options.outcome_columns:
        summaries, notes = summarize_outcome_columns(source, options)
    else:
        arms, notes = options.split_arms(), []
        summaries = {arm: summarize_source(source, arm_options) for arm, arm_options in arms.items()}
    parts = [_count_arm(arm, *summaries[arm], labels, row_offset) for arm in summaries]
    parts[0].notes.extend(notes)
    return _share_rows(parts) if options.arm_columns else parts


def _share_rows(parts: Sequence[ValidatedCounts]) -> list[ValidatedCounts]:
    """Report the rows that the arms share once. A row that one arm excludes is still read for the others."""
    first, *others = parts
    excluded_row_count = (first.excluded_counts - first.filtered_counts).total()
    return [
        replace(first, read_row_count=first.read_row_count + excluded_row_count),
        *(
            replace(part, read_row_count=0, excluded_counts=part.excluded_counts - part.filtered_counts)
            for part in others
        ),
    ]


def _count_arm(
    arm: str | None, plan: QueryPlan, summary: Summary, labels: Mapping[Key, str], row_offset: int
) -> ValidatedCounts:
    """`arm` is a name from `arm_columns`, and `labels` are the table's file and sheet."""
    for key in set(plan.labels) & {FILE_KEY, SHEET_KEY} - labels.keys():
        raise ValueError(
            f"{FILE_COLUMN} needs a file" if key == FILE_KEY else f"{SHEET_COLUMN} needs a workbook"
        )
    size = len(summary.row_counts)
    columns = {key: CategoricalColumn.from_constant(label, size) for key, label in labels.items()}
    if plan.groups_by_row:
        columns[ROW_KEY] = CategoricalColumn(Labels(np.arange(1, size + 1) + row_offset), np.arange(size))
    counts = RowValidator(plan, summary, columns).validate_entries()
    arm_labels = [] if arm is None else [CategoricalColumn.from_constant(arm, len(counts.trials))]
    return replace(counts, labels=counts.labels + arm_labels)


def merge_counts(parts: Sequence[ValidatedCounts], options: ReadOptions, notes: Sequence[str]) -> Tally:
    """Add the entries that have the same labels."""
    left_out = describe_exclusions(sum((part.excluded_counts for part in parts), Counter[str]()))
    row_counts = np.concatenate([part.row_counts for part in parts])
    if not len(row_counts):
        cause = f"no rows are left after leaving out {' and '.join(left_out)}"
        raise ValueError(cause if left_out else "has a header but no rows of data")
    labels = list(map(_concatenate_labels, zip(*(part.labels for part in parts), strict=True)))
    cluster_codes = labels.pop(0).codes if options.cluster is not None else None
    ranks = [invert_permutation(argsort_labels(label.texts))[label.codes] for label in labels]
    groups = combine_codes(ranks, len(row_counts))
    has_arms = options.arm is not None or bool(options.arm_columns)

    def sum_groups(arrays: Sequence[FloatArray]) -> FloatArray:
        return np.asarray(np.bincount(groups, np.concatenate(arrays)), np.float64)

    trials = np.round(sum_groups([part.trials for part in parts]))
    successes = round_fractional_sums(
        sum_groups([part.successes for part in parts]), sum_groups([row_counts])
    )
    if trials.max() >= 10**MAX_COUNT_DIGITS:
        raise ValueError(
            f"the trials add up to {trials.max():.0f}; a count can have at most {MAX_COUNT_DIGITS} digits"
        )

    outcomes = dict(chain.from_iterable(part.outcomes.items() for part in parts))
    notes = [*notes, *_describe_outcomes(outcomes, options)]
    notes += chain.from_iterable(describe_similar_labels(label.texts) for label in labels)
    if (successes % 1).any():
        remark = "as ad platforms report them" if successes.max() > 1 else "so check that they are not rates"
        notes.append(f"some successes are fractional, {remark}; they are used as they are.")

    clusters = None
    if cluster_codes is not None:
        columns = np.hstack([[part.successes, part.trials] for part in parts])
        clusters = sum_clusters(groups, cluster_codes, *columns)
        notes += describe_shared_clusters(cluster_codes, labels[-1].codes) if has_arms else []
    elif rows := [part.rows for part in parts if part.rows]:
        clusters = merge_rows(rows, [len(part.trials) for part in parts], groups)

    entries = np.empty(len(trials), np.int64)
    entries[groups] = np.arange(len(groups))
    texts = [take_labels(label.texts, label.codes[entries]) for label in labels]
    arms = texts.pop() if has_arms else None
    dates = texts.pop() if options.over is not None else None
    names = join_group_labels(texts, len(trials))
    counts = Counts.from_columns(names, successes=successes, trials=trials, arms=arms, dates=dates)
    covariates = merge_covariates([part.covariates for part in parts], groups, entries, names)
    return Tally(
        replace(counts, covariates=covariates, clusters=clusters, cluster_name=options.cluster),
        rows=sum(part.read_row_count for part in parts),
        left_out=left_out,
        notes=tuple(dict.fromkeys(notes)),
        group_labels=frozendict(zip(parts[0].group_columns, texts, strict=True)),
        source_rows=np.concatenate([part.first_rows for part in parts])[entries],
        metric=get_metric_name(vars(options)),
    )


def round_fractional_sums(sums: FloatArray, row_counts: FloatArray) -> FloatArray:
    """Round off the digits that depend on the order of summation."""
    indices = np.flatnonzero((row_counts > 1) & (sums % 1 > 0))
    sums = sums.copy()
    sums[indices] = [float(f"{value:.{_SUM_DIGITS}g}") for value in sums[indices]]
    return sums


def _concatenate_labels(columns: Sequence[CategoricalColumn]) -> CategoricalColumn:
    if len(columns) == 1:
        return columns[0]
    if all(column.texts is columns[0].texts for column in columns):  # the arms of one table share labels
        return columns[0]._replace(codes=np.concatenate([column.codes for column in columns]))
    # np.unique can crash on an array of strings that is made of sorted runs.
    texts, text_codes = factorize_cells(list(chain.from_iterable(column.texts for column in columns)))
    starts = accumulate((len(column.texts) for column in columns), initial=0)
    codes = np.concatenate([column.codes + start for column, start in zip(columns, starts, strict=False)])
    return CategoricalColumn(Labels.from_strings(texts), text_codes[codes])


def _describe_outcomes(outcomes: Mapping[str, bool], options: ReadOptions) -> list[str]:
    """Report the failures if `success` may be misspelled, or a third outcome may not be a failure."""
    if not (success_values := options.get_values("success")) or not outcomes:
        return []
    texts, has_success = sorted(outcomes), any(outcomes.values())
    failures = list({normalize_value(text): text for text in texts if not outcomes[text]}.values())
    if len(failures) > 1 and not has_success:
        raise OptionError(
            f"column {options.outcome!r} never holds the success {format_name_list(success_values)}; "
            f"it holds {format_name_list(texts, 8)}, so check ",
            Option("success"),
        )
    return (
        [f"counted as failures: {format_name_list(failures, 8)}."]
        if len(failures) > 1 or not has_success
        else []
    )
