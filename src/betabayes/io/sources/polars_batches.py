"""Summarize a stream of Polars frames in bounded memory.

Each frame has the plan's columns, named c0, c1, ... by index, and the row numbers in a column named row.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from betabayes.io.adjacent_sums import AdjacentSums, find_adjacent_sums
from betabayes.io.aggregation import EntryTable, RowCounts, sum_count_columns
from betabayes.io.parsing.cells import Codes, format_cell, is_missing, parse_truth
from betabayes.io.parsing.numbers import parse_count
from betabayes.io.query_plan import QueryPlan
from betabayes.io.sources.polars_annotations import AnnotationIndex, reduce_annotation
from betabayes.io.sources.polars_keys import copy_strings, encode_labels, hash_rows, reduce_key, rehash_rows
from betabayes.io.sources.prefetch import map_in_threads
from betabayes.io.summary import MemorySource, Summary

_MIN_BATCH_ROWS = 50_000
# A run of adjacent rows can extend this far into the neighboring batches.
_CONTEXT_ROWS = 5000
_INTEGER_DTYPES = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)


class _Batch(NamedTuple):
    """`keys` has the reduced key columns other than annotations. Rows with equal `hashes` share an entry."""

    frame: pl.DataFrame
    keys: pl.DataFrame
    hashes: Codes
    counts: RowCounts | None
    runs: AdjacentSums | None


def add_row_numbers(frame: pl.DataFrame, start: int) -> pl.DataFrame:
    return frame.with_columns(pl.int_range(start, start + len(frame), eager=True).alias("row"))


def build_text_frame(plan: QueryPlan, numbered_rows: Sequence[tuple[int, Sequence[str]]]) -> pl.DataFrame:
    columns = [
        pl.Series(f"c{i}", [row[i] for _, row in numbered_rows], pl.String) for i in plan.column_indices
    ]
    return pl.DataFrame([*columns, pl.Series("row", [number for number, _ in numbered_rows], pl.Int64)])


def summarize_frames(plan: QueryPlan, frames: Iterable[pl.DataFrame], row_unit: str) -> Summary:
    table = EntryTable(plan, samples_rows=not plan.options.check_all_rows)
    annotations = {key.column_index: AnnotationIndex() for key in plan.keys if key.kind == "annotation"}
    entry_frames, count_cells = [], {index: list[Any]() for index in plan.count_indices}
    windows = _attach_context(_iterate_batches(plan, frames))
    for batch in map_in_threads(partial(_prepare_batch, plan), windows):
        for index, annotation in annotations.items():
            cells = batch.frame[f"c{index}"]
            rehash_rows(batch.hashes, annotation.add_cells(cells, batch.counts), [cells], seed=index + 1)
        if not len(new_rows := table.add_rows(batch.hashes, batch.frame["row"], batch.counts, batch.runs)):
            continue
        entry_frames.append(_select_keys(plan, batch, new_rows))
        if batch.counts and len(invalid_rows := new_rows[~batch.counts.is_valid[new_rows]]):
            for index, invalid_cells in count_cells.items():
                invalid_cells += batch.frame[f"c{index}"][invalid_rows].to_list()
        if _has_unreadable_outcomes(plan, entry_frames[-1]):
            break
    if not entry_frames:
        return MemorySource(plan.header, [], [], row_unit).summarize_rows(plan)
    statistics, rows = table.collect_statistics(), table.collect_rows()
    del table  # frees the hash table before the labels are encoded
    keys = pl.concat(entry_frames, how="vertical_relaxed")
    return Summary.from_statistics(
        {key: encode_labels(keys[f"k{position}"]) for position, key in enumerate(plan.keys)},
        count_cells,
        statistics,
        row_unit=row_unit,
        rows=rows,
        label_sums={index: annotation.label_sums for index, annotation in annotations.items()},
    )


def _iterate_batches(plan: QueryPlan, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small frames, skip the extra header rows, and fill blank labels if the options ask for it."""
    keys = plan.outline_keys if plan.options.blank_labels == "fill" else ()
    last_labels = dict.fromkeys(f"c{key.column_index}" for key in keys)
    pending, skipped_count = [], plan.extra_header_row_count
    for frame in chain(frames, [None]):
        pending += [] if frame is None else [frame]
        if pending and (frame is None or sum(map(len, pending)) >= _MIN_BATCH_ROWS):
            batch = pl.concat(pending, how="vertical_relaxed").slice(skipped_count)
            pending, skipped_count = [], 0
            for name, last_label in last_labels.items():
                is_present = pl.col(name).cast(pl.String).str.strip_chars().is_in(["", "NaN"]).not_()
                labels = pl.when(is_present).then(name).forward_fill()
                batch = batch.with_columns(labels if last_label is None else labels.fill_null(last_label))
                last_labels[name] = batch[name].last()
            yield from [batch] if len(batch) else []


def _attach_context(frames: Iterator[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    """Yield the last rows of the previous frame, each frame, and the first rows of the next frame."""
    previous = None
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        before = frame.clear() if previous is None else previous.tail(_CONTEXT_ROWS)
        yield [before, frame, frame.clear() if following is None else following.head(_CONTEXT_ROWS)]
        previous = frame


def _prepare_batch(plan: QueryPlan, frames: list[pl.DataFrame]) -> _Batch:
    """Do the work that is independent of other batches. `frames` are a batch between its context rows."""
    before, frame, _ = frames
    keys = pl.DataFrame(
        {
            f"k{position}": reduce_key(plan, key, frame[f"c{key.column_index}"])
            for position, key in enumerate(plan.keys)
            if key.kind != "annotation"
        }
    )
    hashes = hash_rows(keys) if keys.width else np.zeros(len(frame), np.int64)
    if not plan.count_indices:
        return _Batch(frame, keys, hashes, None, None)
    numbers = {
        index: np.concatenate([_parse_counts(plan, part[f"c{index}"]) for part in frames])
        for index in plan.count_indices
    }
    padded_counts, start, stop = sum_count_columns(plan, numbers), len(before), len(before) + len(frame)
    counts = RowCounts(*(values[start:stop] for values in padded_counts))
    runs = find_adjacent_sums(*padded_counts[:2]).select_rows(start, stop)
    hashes += runs.run_lengths
    rehash_rows(hashes, ~counts.is_valid, [frame[f"c{index}"] for index in plan.count_indices])
    return _Batch(frame, keys, hashes, counts, runs)


def _select_keys(plan: QueryPlan, batch: _Batch, rows: Codes) -> pl.DataFrame:
    annotations = [
        reduce_annotation(batch.frame[f"c{key.column_index}"][rows]).alias(f"k{position}")
        for position, key in enumerate(plan.keys)
        if key.kind == "annotation"
    ]
    return copy_strings(pl.DataFrame([*(cells[rows] for cells in batch.keys), *annotations]))


def _has_unreadable_outcomes(plan: QueryPlan, keys: pl.DataFrame) -> bool:
    """Return whether the outcome column is certain to be rejected. It may have millions of values."""
    if not plan.outcome or plan.count_indices or plan.conditions or plan.options.get_values("success"):
        return False
    outcomes = map(format_cell, keys[f"k{plan.keys.index(plan.outcome)}"].unique().head(100))
    return sum(parse_truth(text) is None and not is_missing(text) for text in outcomes) > 50


def _parse_counts(plan: QueryPlan, cells: pl.Series) -> NDArray[Any]:
    """Apply `parse_count` to each cell, in Polars where the cell is a plain number."""
    if cells.dtype in _INTEGER_DTYPES:
        return cells.cast(pl.Int64).to_numpy()  # as floats if there are nulls
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).to_numpy()
    texts = cells.cast(pl.String)
    numbers = texts.cast(pl.Float64 if plan.decimal == "." else pl.Int64, strict=False).cast(pl.Float64)
    if numbers.has_nulls():
        other_texts = texts.filter(numbers.is_null()).drop_nulls().unique()
        other_numbers = pl.Series([parse_count(text, plan.decimal) for text in other_texts], dtype=pl.Float64)
        numbers = numbers.fill_null(texts.replace_strict(other_texts, other_numbers, default=None))
    return numbers.to_numpy()
