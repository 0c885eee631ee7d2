"""Resolve the read options against a header: the keys to group rows by, and the columns to sum."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import EACH_ROW, FILE_COLUMN, ROW_COLUMN, SHEET_COLUMN, ReadOptions
from betabayes.io.parsing.cells import format_name_list
from betabayes.io.parsing.extra_header_rows import count_extra_header_rows
from betabayes.io.parsing.filters import Condition
from betabayes.io.parsing.header import Header, find_column, find_columns, normalize_name
from betabayes.io.parsing.numbers import detect_decimal_mark, infer_decimal_mark

# The value of an "annotation" key for a cell that is neither blank nor like the label of a total.
ORDINARY_TEXT = "?"
# The values of a "comparison" key for numbers below and above its threshold.
BELOW_THRESHOLD, ABOVE_THRESHOLD = "-1e308", "1e308"
_MAX_ANNOTATION_COLUMNS = 4
_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_YEAR_COLUMN = re.compile(r"(iso |calendar |fiscal )?(year|yr|jahr|année|año)")


class Key(NamedTuple):
    """A column to group rows by. To limit the number of groups, a source may reduce its cells by `kind`.

    cell: no reduction. day: without the time of day. comparison: `BELOW_THRESHOLD` or `ABOVE_THRESHOLD`
    for a number other than `threshold`. annotation: `ORDINARY_TEXT` unless the cell may label a total.
    """

    column_index: int
    kind: Literal["cell", "day", "comparison", "annotation"] = "cell"
    threshold: float = 0.0

    @property
    def float32_threshold(self) -> float:
        """`threshold` rounded like a float32 cell, so that a stored 0.1 passes '= 0.1'."""
        return float(np.float32(self.threshold)) if abs(self.threshold) < _MAX_FLOAT32 else self.threshold


# These keys are not columns of the table.
ROW_KEY, FILE_KEY, SHEET_KEY = Key(-1), Key(-2), Key(-3)
_VIRTUAL_KEYS = frozendict({ROW_COLUMN: ROW_KEY, FILE_COLUMN: FILE_KEY, SHEET_COLUMN: SHEET_KEY})


class CovariateKey(NamedTuple):
    """A covariate that is read from a column. `transform` is None, "log" or "category"."""

    name: str
    transform: str | None
    key: Key


@dataclass(frozen=True)
class QueryPlan:
    """A row's successes are the sum of its cells at `success_indices`, and likewise for its trials."""

    header: Header
    options: ReadOptions
    groups: tuple[Key, ...]
    arm: Key | None = None
    over: Key | None = None
    cluster: Key | None = None
    year: Key | None = None
    outcome: Key | None = None
    success_indices: tuple[int, ...] = ()
    trial_indices: tuple[int, ...] = ()
    conditions: tuple[tuple[Key, Condition], ...] = ()
    annotations: tuple[Key, ...] = ()
    covariates: tuple[CovariateKey, ...] = ()
    extra_header_row_count: int = 0

    @property
    def labels(self) -> tuple[Key, ...]:
        return tuple(key for key in (self.cluster, *self.groups, self.over, self.arm) if key)

    @property
    def count_indices(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.success_indices + self.trial_indices))

    @property
    def keys(self) -> tuple[Key, ...]:
        """The keys that a source computes from its columns."""
        keys = (
            *self.labels,
            self.year,
            self.outcome,
            *(key for key, _ in self.conditions),
            *self.annotations,
            *(covariate.key for covariate in self.covariates),
        )
        return tuple(dict.fromkeys(key for key in keys if key and key.column_index >= 0))

    @property
    def column_indices(self) -> list[int]:
        return sorted({*self.count_indices, *(key.column_index for key in self.keys)})

    @property
    def outline_keys(self) -> tuple[Key, ...]:
        """The keys in which a blank cell may repeat the label above it."""
        # A column that is compared by size holds measurements, unless it is the first.
        filters = (
            key
            for key, test in self.conditions
            if all(test.values) and not (test.is_inequality and key.column_index)
        )
        return tuple(dict.fromkeys(key for key in (*self.labels, *filters) if key.column_index >= 0))

    @property
    def keeps_rows(self) -> bool:
        """Whether the summary includes each row's counts, for the test of overdispersion."""
        has_other_unit = self.cluster or self.over or self.options.name is not None
        return self.options.keep_rows and bool(self.success_indices) and not has_other_unit

    @property
    def groups_by_row(self) -> bool:
        return ROW_KEY in self.groups

    def replace_outcome(self, outcome: Key) -> QueryPlan:
        """Return the plan for another column of outcomes. Its filters share the cached decimal mark."""
        plan = replace(self, outcome=outcome, annotations=())
        if self.conditions:
            vars(plan).update(decimal=self.decimal, _unlabeled_texts=self._unlabeled_texts)
        return plan

    def get_column_name(self, key: Key) -> str:
        virtual_names = {ROW_KEY: "row", FILE_KEY: FILE_COLUMN, SHEET_KEY: SHEET_COLUMN}
        return virtual_names.get(key) or self.header.names[key.column_index]

    def format_columns(self, *indices: int) -> str:
        return " + ".join(repr(self.get_column_name(Key(index))) for index in indices)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of the counts, if it is given or the sample determines it."""
        return self.infer_count_decimal({})

    def infer_count_decimal(self, extra_texts: Mapping[int, Sequence[str]]) -> str | None:
        """Return the decimal mark of the counts, from the sample and `extra_texts` by column index."""

        def collect_texts(indices: Iterable[int]) -> list[str]:
            return [
                text
                for index in indices
                for text in {*self.header.get_sample_texts(index), *extra_texts.get(index, ())}
            ]

        trial_texts = collect_texts(set(self.trial_indices) - set(self.success_indices))
        return self.options.decimal or infer_decimal_mark(
            collect_texts(self.success_indices), trial_texts, self._unlabeled_texts, self.header.delimiter
        )

    def infer_column_decimal(self, index: int, texts: Sequence[str] = ()) -> str | None:
        """Return the decimal mark of any column, from the sample and its other `texts`."""
        if index in self.header.number_indices:
            return "."
        return (
            self.decimal
            or detect_decimal_mark([*self.header.get_sample_texts(index), *texts])
            or detect_decimal_mark(self._unlabeled_texts)
            or ("." if self.header.delimiter in (",", None) else None)
        )

    @cached_property
    def _unlabeled_texts(self) -> set[str]:
        """The sample without its labels, since a label such as 1.2 says nothing of the decimal mark."""
        indices = set(range(len(self.header.names))) - {key.column_index for key in self.labels}
        return {text for index in indices for text in self.header.get_sample_texts(index)}


def list_required_names(options: ReadOptions) -> list[str]:
    """Return the column names that a header must have."""
    count_names = [
        name for arm_options in options.split_arms().values() for name in arm_options.count_columns
    ]
    filter_names = [Condition.from_text(text).column for text in options.get_values("where")]
    return [
        name for name in (*count_names, *options.label_columns, *filter_names) if name not in _VIRTUAL_KEYS
    ]


def build_query_plan(header: Header, options: ReadOptions) -> QueryPlan:
    names = header.names
    if not options.has_count_columns:
        outcomes = Option("outcome"), " for a row per trial"
        counts = Option("successes"), " with ", Option("trials"), " or ", Option("failures"), " for counts"
        columns = f"; the columns are {format_name_list(names)}"
        raise OptionError("say where the data are: either ", *outcomes, ", or ", *counts, columns)

    def find_indices(option: str) -> tuple[int, ...]:
        return tuple(index for name in options.get_values(option) for index in _find_indices(names, name))

    def find_key(option: str, kind: Literal["cell", "day"] = "cell") -> Key | None:
        if len(indices := find_indices(option)) > 1:
            selection = format_name_list(options.get_values(option))
            raise OptionError(Option(option), f" must be one column, not {selection}")
        return Key(indices[0], kind if indices[0] >= 0 else "cell") if indices else None

    outcome, arm, over = find_key("outcome"), find_key("arm"), find_key("over", "day")
    cluster = find_key("cluster")
    successes, failures = find_indices("successes"), find_indices("failures")
    trials = successes + failures if failures else find_indices("trials") + find_indices("frequency")
    count_indices = (*(outcome[:1] if outcome else ()), *trials)
    # The trials may be a sum that includes the successes.
    count_indices += () if set(successes) < set(trials) else successes
    if min(count_indices) < 0:
        raise ValueError(f"{FILE_COLUMN} and {SHEET_COLUMN} are labels, and cannot be counted")
    if len(set(count_indices)) < len(count_indices) or len(set(successes)) < len(successes):
        name = names[max(successes + count_indices, key=(successes + count_indices).count)]
        raise ValueError(f"column {name!r} cannot be counted twice; choose from {format_name_list(names)}")
    groups = tuple(map(Key, dict.fromkeys(find_indices("by") + find_indices("name"))))
    used_indices = {*count_indices, *(key.column_index for key in (*groups, arm, over, cluster) if key)}
    # Only a table of counts has totals, whose label may be in any column of text.
    annotation_indices = (
        sorted(header.text_indices - used_indices)[:_MAX_ANNOTATION_COLUMNS] if trials else []
    )
    return QueryPlan(
        header,
        options,
        groups or ((ROW_KEY,) if options.name == EACH_ROW else ()),
        arm=arm,
        over=over,
        cluster=cluster,
        year=_find_year_key(names, options, used_indices) if over else None,
        outcome=outcome,
        success_indices=successes,
        trial_indices=trials,
        conditions=build_conditions(header, options),
        annotations=tuple(Key(index, "annotation") for index in annotation_indices),
        covariates=tuple(
            CovariateKey(name, transform, Key(find_column(names, column)))
            for name, transform, column in options.parse_covariates()
            if column is not None
        ),
        extra_header_row_count=count_extra_header_rows(header, options, outcome and outcome.column_index),
    )


def _find_indices(names: Sequence[str], name: str) -> tuple[int, ...]:
    is_virtual = name in _VIRTUAL_KEYS and name not in names
    return _VIRTUAL_KEYS[name][:1] if is_virtual else find_columns(names, name)


def _find_year_key(names: Sequence[str], options: ReadOptions, used_indices: set[int]) -> Key | None:
    """Return the column that `options.year` names. By default, return an unused column named like a year."""
    if options.year is not None:
        return None if str(options.year).isdigit() else Key(find_column(names, str(options.year)))
    indices = (index for index, name in enumerate(names) if _YEAR_COLUMN.fullmatch(normalize_name(name)))
    return next((Key(index) for index in indices if index not in used_indices), None)


def build_conditions(header: Header, options: ReadOptions) -> tuple[tuple[Key, Condition], ...]:
    conditions = []
    for condition in map(Condition.from_text, options.get_values("where")):
        index = find_column(header.names, condition.column)
        if condition.is_numeric and not condition.compares_versions:
            conditions.append((Key(index, "comparison", condition.numbers[0]), condition))
        else:
            conditions.append((Key(index, "day" if condition.is_date else "cell"), condition))
    return tuple(conditions)
