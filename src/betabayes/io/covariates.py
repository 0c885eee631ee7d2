"""Read covariates: columns that have one value for each group. docs/rank.md describes their syntax."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.core.counts import Counts
from betabayes.core.errors import Message, Option
from betabayes.io.entries import Entries
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import Codes, quote_text
from betabayes.io.parsing.numbers import describe_invalid_count, is_ambiguous_number, parse_number
from betabayes.io.query_plan import CovariateKey

# Floats for a numeric covariate, and strings in an object array for a categorical one.
type CovariateColumns = Mapping[str, NDArray[Any]]

_UNITS = "%$€£ \N{NO-BREAK SPACE}"


def parse_covariates(entries: Entries) -> CovariateColumns:
    """Return the covariates of the kept entries."""
    return {covariate.name: _parse_covariate(entries, covariate) for covariate in entries.plan.covariates}


def _parse_covariate(entries: Entries, covariate: CovariateKey) -> NDArray[Any]:
    _, transform, key = covariate
    column, is_kept = entries.columns[key], entries.is_kept
    decimal = entries.plan.infer_column_decimal(key.column_index, column.select_rows(is_kept).texts)
    numbers = column.map_texts(lambda text: parse_number(text.strip(_UNITS), decimal), np.float64)
    is_text = np.isnan(numbers)
    if transform != "category" and is_text.any():
        is_ambiguous = is_text & column.map_texts(is_ambiguous_number)
        entries.reject_cells(is_ambiguous, key.column_index, column, describe_invalid_count)
    if transform == "category" or (transform is None and is_text[is_kept].all()):
        return column.map_texts(str, object)[is_kept]
    if transform == "log":
        hint = Message("its logarithm needs a positive number; leave out such rows with ", Option("where"))
        entries.reject_key(~(numbers > 0), key, hint)
        return np.log(numbers[is_kept])
    alternative = f"use the covariate 'category({covariate.name})'"
    entries.reject_key(is_text, key, f"other rows have numbers; correct it, or {alternative}")
    return numbers[is_kept]


def merge_covariates(
    parts: Sequence[CovariateColumns], groups: Codes, entries: Codes, names: Sequence[str]
) -> CovariateColumns:
    """Return the groups' covariates. `groups` has each entry's group, and `entries` one entry per group."""
    merged = {}
    for name in parts[0]:
        columns = [part[name] for part in parts if len(part[name])]
        if len({column.dtype for column in columns}) > 1:
            raise ValueError(f"the covariate {name!r} has numbers in one table and text in another")
        values = np.concatenate(columns)
        merged[name] = values[entries]
        for index in np.flatnonzero(values != merged[name][groups])[:1]:
            raise ValueError(
                f"the covariate {name!r} must have one value for each group, but it varies within "
                f"{quote_text(names[groups[index]])}; group by its column too"
            )
    return merged


def collect_covariates(options: ReadOptions, counts: Counts) -> CovariateColumns:
    """Return the covariates of `options` in order, whether they were read or depend on the trials."""
    columns = {}
    for name, transform, column in options.parse_covariates():
        if column is None and transform == "category":
            raise ValueError(f"the trials cannot be a categorical covariate; use 'log({name})'")
        if column is None:  # a group without trials counts as one with 1, whose logarithm is finite
            columns[name] = np.log(np.maximum(counts.trials, 1)) if transform else counts.trials
        elif name in counts.covariates:
            columns[name] = counts.covariates[name]
        else:
            raise ValueError(f"the covariate {name!r} names a column, but no file was given")
    return columns
