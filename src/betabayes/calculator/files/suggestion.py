"""The picker's initial selection, from the names and first cells of a table's columns."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from betabayes.calculator.views.compare import MAX_ARMS
from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import is_missing, parse_truth
from betabayes.io.parsing.dates import parse_date
from betabayes.io.parsing.header import normalize_name
from betabayes.io.parsing.numbers import detect_decimal_mark, parse_count
from betabayes.io.preview import TablePreview

# Words in column names, by role. A column that matches none may still be selected by its cells.
_NAME_PATTERNS = frozendict(
    successes=r"conver|success|order|bought|purchas|sign|pass|correct|solved|resolved|outcome|result|positive"
    r"|click|return|retain|retention|case|hit|win|cured|event|churn|admit|^x$|^k$",
    trials=r"trial|visit|user|total|session|impression|sent|attempt|people|patient|population|run|review|^n$",
    size=r"^(trials|attempts|samples|impressions)$",
    failures=r"fail|negative|miss|loss",
    frequency=r"^(users|visitors|count|n|freq(uency)?|people|patients)$",
    arm=r"\b(arm|variant|variation|version|treatment|group|model|condition|bucket|page)\b",
    date=r"\b(date|day|week|month|period|time(stamp)?)\b",
    item=r"\b(item|task|question|problem|prompt|instance|example|case)\b",
    identifier=r"\b(id|index|year|rank|seed|number)\b|^userid$",
)
_MAX_EXAMINED_COLUMNS = 60
_MIN_ITEM_COUNT = 10
_MIN_RANKED_GROUPS = 8


@dataclass(frozen=True)
class _Column:
    name: str
    cells: list[str]

    def has_name(self, role: str) -> bool:
        return re.search(_NAME_PATTERNS[role], normalize_name(self.name)) is not None

    @cached_property
    def values(self) -> set[str]:
        return {cell for cell in self.cells if not is_missing(cell)}

    @cached_property
    def counts(self) -> FloatArray:
        decimal = detect_decimal_mark(self.values) or "."
        return np.array([parse_count(cell, decimal) for cell in self.cells])

    @cached_property
    def is_binary(self) -> bool:
        is_plausible = len(self.values) > 1 or (bool(self.values) and self.has_name("successes"))
        is_truth = [parse_truth(cell) is not None for cell in self.cells if cell in self.values]
        # Counts of 0 and 1 are told apart by their other numbers. The reader reports stray text.
        return is_plausible and sum(is_truth) > 0.7 * len(is_truth) and not (self.counts > 1).any()

    @cached_property
    def is_numeric(self) -> bool:
        return bool(np.sum(self.counts >= 0) > sum(not is_missing(cell) for cell in self.cells) / 2)

    @cached_property
    def is_date(self) -> bool:
        """Integers are valid periods, so they count as dates only under the name of one."""
        if self.is_binary or (self.is_numeric and not self.has_name("date")):
            return False
        date_count = sum(any(parse_date(value, order) for order in ("dmy", "mdy")) for value in self.values)
        return date_count > len(self.values) / 2


def suggest_fields(preview: TablePreview) -> dict[str, str]:
    """Return texts for the picker's fields. A role without a plausible column is omitted."""
    named_cells = list(preview.columns.items())[:_MAX_EXAMINED_COLUMNS]
    columns = [_Column(name, cells) for name, cells in named_cells if any(cells)]
    date = next((column for column in columns if column.is_date), None)
    columns = [column for column in columns if column is not date]
    named_arms = [column for column in columns if column.has_name("arm") and len(column.values) <= MAX_ARMS]
    count_fields = _suggest_counts([column for column in columns if column not in named_arms])
    unused = [column for column in columns if column.name not in count_fields.values()]
    labels = [column for column in unused if not (column.is_numeric or column.is_binary)]
    arms = named_arms or [column for column in labels if 2 <= len(column.values) <= MAX_ARMS]
    arm = min(arms, key=_count_values, default=None)
    group = max(labels, key=_count_values, default=None)
    items = [column for column in unused if column.has_name("item") and len(column.values) >= _MIN_ITEM_COUNT]
    item = items[0] if items else None
    binary_columns = [column for column in columns if column.is_binary]
    has_counts, row_count = count_fields["layout"] == "counts", len(preview.rows)
    group_count = len(group.values) if group else 0
    has_row_per_group = has_counts and not date and group_count in (0, row_count)
    has_column_per_arm = len(binary_columns) > 1 and not _filter_by_name(binary_columns, "successes")

    if arm and date and len(date.values) > 1:
        analysis = "monitor"
    elif arm and item and _is_shared_item(item, arm):
        analysis = "paired"
    elif item and has_column_per_arm and not named_arms:
        analysis, count_fields = "paired", {"layout": "arm_columns"}
    elif has_row_per_group and row_count >= _MIN_RANKED_GROUPS and not named_arms:
        analysis = "rank"
    elif arm:
        analysis = "compare"
    elif group_count > MAX_ARMS and (has_counts or row_count >= 2 * group_count):
        analysis = "rank"
    else:
        analysis = "rate"
    roles = {"arm": arm, "over": date, "by": item, "name": group}
    return {"analysis": analysis, **count_fields} | {
        role: column.name for role, column in roles.items() if column
    }


def _suggest_counts(columns: list[_Column]) -> dict[str, str]:
    numeric = [column for column in columns if column.is_numeric and not column.has_name("identifier")]
    counts = [column for column in numeric if not column.is_binary]
    failures = _filter_by_name(counts, "failures")
    successes = [column for column in _filter_by_name(numeric, "successes") if column not in failures]
    if successes and failures and not _filter_by_name(counts, "trials"):
        return {"layout": "counts", "successes": successes[0].name, "failures": failures[0].name}
    if successes and (sizes := _filter_by_name(counts, "size")):  # the successes may all be 0 or 1
        return {"layout": "counts", "successes": successes[0].name, "trials": sizes[0].name}

    def count_named_roles(pair: tuple[_Column, _Column]) -> int:
        return pair[0].has_name("successes") + pair[1].has_name("trials")

    # Footnotes and totals are in the sample too, so a few rows may break the order.
    pairs = [(x, n) for x, n in permutations(counts, 2) if np.mean(x.counts > n.counts) < 0.3]
    pair = max(pairs, key=count_named_roles, default=None)
    binary = [column for column in columns if column.is_binary]
    categorical = [column for column in columns if not column.is_numeric and len(column.values) <= 3]
    outcomes = _filter_by_name(binary, "successes") or _filter_by_name(categorical, "successes") or binary
    if pair and (not outcomes or (count_named_roles(pair) == 2 and not outcomes[0].has_name("successes"))):
        return {"layout": "counts", "successes": pair[0].name, "trials": pair[1].name}
    candidates = {"outcome": outcomes, "frequency": _filter_by_name(counts, "frequency")}
    return {"layout": "outcomes"} | {role: matches[0].name for role, matches in candidates.items() if matches}


def _filter_by_name(columns: list[_Column], role: str) -> list[_Column]:
    return [column for column in columns if column.has_name(role)]


def _count_values(column: _Column) -> int:
    return len(column.values)


def _is_shared_item(column: _Column, arm: _Column) -> bool:
    """Return whether the values of `column` recur in several arms."""
    return len(set(zip(column.cells, arm.cells, strict=True))) >= 1.5 * len(column.values)
