"""The options that select a table's columns and resolve its ambiguities. docs/data.md describes each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from betabayes.core.errors import Option, OptionError

# The value of `name` that makes each row a group, named by its row number, unless `by` is given.
EACH_ROW = "\0each row"
FILE_COLUMN, SHEET_COLUMN = "@file", "@sheet"
ROW_COLUMN = "\0row"  # a label that is each row's number

ColumnNames = str | Sequence[str] | None
ArmColumns = ColumnNames | Mapping[str, Sequence[ColumnNames]]

_COUNT_OPTIONS = ("outcome", "frequency", "successes", "trials", "failures")
_LABEL_OPTIONS = ("by", "name", "arm", "over", "cluster")
_COVARIATE_TRANSFORM = re.compile(r"(log|category)\((.+)\)")
_CHOICES = frozendict(
    decimal=(".", ","),
    date_order=("dmy", "mdy", "ymd"),
    totals=("keep", "drop"),
    blank_labels=("fill", "keep"),
    comments=("skip", "keep"),
    quotes=("parse", "ignore"),
)


class ColumnOptions(TypedDict, total=False):
    """The fields of `ReadOptions`, as keywords of the public functions."""

    outcome: str | None
    success: Any
    frequency: str | None
    successes: ColumnNames
    trials: ColumnNames
    failures: ColumnNames
    arm_columns: ArmColumns
    by: ColumnNames
    name: str | None
    arm: str | None
    over: str | None
    cluster: str | None
    check_all_rows: bool
    where: ColumnNames
    missing_as_zero: bool
    drop_missing: bool
    drop_invalid: bool
    totals: Literal["keep", "drop"] | None
    blank_labels: Literal["fill", "keep"] | None
    sheet: str | int | Sequence[str | int] | None
    table: str | int | None
    header_rows: int | None
    pad_rows: bool
    comments: Literal["skip", "keep"] | None
    quotes: Literal["parse", "ignore"] | None
    encoding: str | None
    decimal: str | None
    date_order: str | None
    year: str | int | None


@dataclass(frozen=True)
class ReadOptions:
    """The options of one read. Where an option is None, an ambiguous table raises `OptionError`."""

    outcome: str | None = None
    success: Any = None
    frequency: str | None = None
    successes: ColumnNames = None
    trials: ColumnNames = None
    failures: ColumnNames = None
    arm_columns: ArmColumns = None
    by: ColumnNames = None
    name: str | None = None
    arm: str | None = None
    over: str | None = None
    cluster: str | None = None
    covariates: ColumnNames = None
    check_all_rows: bool = False
    keep_rows: bool = True  # False if the caller does not test for overdispersion
    where: ColumnNames = None
    missing_as_zero: bool = False
    drop_missing: bool = False
    drop_invalid: bool = False
    totals: Literal["keep", "drop"] | None = None
    blank_labels: Literal["fill", "keep"] | None = None
    sheet: str | int | Sequence[str | int] | None = None
    table: str | int | None = None
    header_rows: int | None = None
    pad_rows: bool = False
    comments: Literal["skip", "keep"] | None = None
    quotes: Literal["parse", "ignore"] | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    year: str | int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise OptionError(Option(name), f" must be {' or '.join(map(repr, choices))}, not {value!r}")
        if self.header_rows is not None and not (type(self.header_rows) is int and self.header_rows > 0):
            raise OptionError(Option("header_rows"), f" must be a positive integer, not {self.header_rows!r}")
        if self.year is not None and self.over is None:
            raise OptionError(Option("year"), " completes the dates of ", Option("over"), "; give both")
        for name in ("over", "name") if self.cluster is not None else ():
            if getattr(self, name) is not None:
                raise OptionError(Option("cluster"), " cannot be combined with ", Option(name))
        for name in (*_COUNT_OPTIONS, "success", "arm") if self.arm_columns else ():
            if self.get_values(name) and not (name == "success" and self.outcome_columns):
                raise OptionError(Option("arm_columns"), " cannot be combined with ", Option(name))

    def get_values(self, name: str) -> tuple[str, ...]:
        """Return the values of the option `name` as text."""
        return tuple(str(value) for value in to_tuple(getattr(self, name)) if value != EACH_ROW)

    @property
    def column_selections(self) -> dict[str, str]:
        """The value of each given option that refers to a column."""
        names = (*_COUNT_OPTIONS, "success", "arm_columns", *_LABEL_OPTIONS, "where")
        return {name: ", ".join(self.get_values(name)) for name in names if self.get_values(name)}

    @property
    def count_columns(self) -> list[str]:
        return [column for name in _COUNT_OPTIONS for column in self.get_values(name)]

    @property
    def label_columns(self) -> list[str]:
        return [column for name in _LABEL_OPTIONS for column in self.get_values(name)]

    @property
    def has_count_columns(self) -> bool:
        """Whether the options name either an outcome, or successes with trials or failures."""
        given = {name for name in (*_COUNT_OPTIONS, "success") if self.get_values(name)}
        has_counts = given in ({"successes", "trials"}, {"successes", "failures"})
        return has_counts or given - {"success", "frequency"} == {"outcome"} or bool(self.arm_columns)

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The names and patterns of `arm_columns`, if they select columns of outcomes and not of counts."""
        values = () if isinstance(self.arm_columns, Mapping) else self.get_values("arm_columns")
        return () if any("=" in value for value in values) else values

    def parse_covariates(self) -> list[tuple[str, str | None, str | None]]:
        """Return each covariate's name, its transform or None, and its column or None for the trials."""
        covariates = []
        for text in self.get_values("covariates"):
            match = _COVARIATE_TRANSFORM.fullmatch(text)
            transform, column = (match[1], match[2].strip()) if match else (None, text)
            is_trials = column == "trials" or (column,) == self.get_values("trials")
            covariates.append(
                (column if transform == "category" else text, transform, None if is_trials else column)
            )
        if len({name for name, _, _ in covariates}) < len(covariates):
            raise ValueError(f"the covariates must be distinct, not {self.covariates!r}")
        return covariates

    def split_arms(self) -> dict[str | None, ReadOptions]:
        """Return the options that read each arm's columns of counts, or `{None: self}` if there are none."""
        if not self.arm_columns or self.outcome_columns:
            return {None: self}
        if isinstance(self.arm_columns, Mapping):
            arms = [(str(arm), to_tuple(columns)) for arm, columns in self.arm_columns.items()]
        else:
            arms = list(map(_parse_arm_columns, self.get_values("arm_columns")))
        if len(dict(arms)) < len(arms) or not all(arm and len(pair) == 2 and all(pair) for arm, pair in arms):
            raise OptionError(
                Option("arm_columns"),
                " must give each arm a distinct name and two columns, as NAME=SUCCESSES/TRIALS, "
                f"not {self.arm_columns!r}",
            )
        return {
            arm: replace(self, arm_columns=None, successes=successes, trials=trials)
            for arm, (successes, trials) in arms
        }


def _parse_arm_columns(text: str) -> tuple[str, tuple[str, ...]]:
    """Split NAME=SUCCESSES/TRIALS. Double quotes protect a slash in the first column's name."""
    arm, _, columns = text.partition("=")
    successes, _, trials = columns.partition('"/' if columns.startswith('"') else "/")
    return arm.strip(), (successes.strip(' "'), trials.strip(' "'))


def to_tuple(value: Any) -> tuple[Any, ...]:
    """Convert None, a single value or an iterable of values to a tuple."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
