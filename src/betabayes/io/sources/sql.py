"""The result of a query, grouped by the database. No cell, filter text or column name enters the SQL."""

import datetime
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.io.parsing.cells import format_cell
from betabayes.io.parsing.header import Header, validate_column_count
from betabayes.io.query_plan import ABOVE_THRESHOLD, BELOW_THRESHOLD, ORDINARY_TEXT, Key, QueryPlan
from betabayes.io.sources.connections import DatabaseQuery
from betabayes.io.sources.mapping import open_rows, widen_float32
from betabayes.io.sources.remote import RemoteSource
from betabayes.io.summary import MemorySource
from betabayes.io.total_labels import TOTAL_SUBSTRINGS, TOTAL_WORDS

_TABLE = "betabayes_source"
_ISO_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T]")
_FLOAT32_TYPE_CODES = ("700", "FLOAT")  # in PostgreSQL and DuckDB


class SqlSource(RemoteSource):
    """Columns are renamed c0, c1, ..., since a name may be repeated or contain a driver's placeholder."""

    def __init__(self, query: DatabaseQuery) -> None:
        names = query.fetch_column_names()
        validate_column_count(len(names))
        self._query, self.notes = query, []
        self._prefix = f"WITH {_TABLE}({', '.join(f'c{index}' for index in range(len(names)))}) AS ("
        description, sample = query.execute(self._prefix, f") SELECT * FROM {_TABLE} LIMIT 1")
        self._float32_indices = {
            i for i, column in enumerate(description) if str(column[1]) in _FLOAT32_TYPE_CODES
        }
        # DB-API has no portable column types, so the first row's values stand in for them.
        self._first_row = sample[0] if sample else [None] * len(names)
        self.header = Header.from_sample(names, sample)

    def fetch_rows(self) -> MemorySource:
        columns = self._fetch_columns(f"SELECT * FROM {_TABLE}", range(len(self.header.names)))
        return open_rows(self.header.names, zip(*columns, strict=True), 1)

    def fetch_entries(self, plan: QueryPlan, limit: int | None = None) -> Sequence[Sequence[Any]]:
        keys = {f"k{position}": self._reduce_key(key) for position, key in enumerate(plan.keys)}
        source, groups, outputs = _TABLE, list(keys), [*keys, "COUNT(*) AS row_count"]
        if plan.count_indices:
            successes, trials = (
                " + ".join(f"n{index}" for index in indices) or "0"
                for indices in (plan.success_indices, plan.trial_indices)
            )
            tests = [f"n{index} >= 0" for index in plan.count_indices]
            validity = " AND ".join([*tests, f"{successes} <= {trials}", f"{trials} = ROUND({trials})"])
            numbers = ", ".join(f"{self._cast_count(index)} AS n{index}" for index in plan.count_indices)
            source = f"(SELECT {_TABLE}.*, {numbers} FROM {_TABLE}) AS numbers"
            validity = f"CASE WHEN {validity} THEN 1 ELSE 0 END"
            source = f"(SELECT numbers.*, {validity} AS validity FROM {source}) AS tested"
            cells = {
                f"raw{index}": f"CASE WHEN validity = 0 THEN c{index} END" for index in plan.count_indices
            }
            counts = {
                "successes": f"CASE WHEN validity = 1 THEN {successes} END",
                "trials": f"CASE WHEN validity = 1 THEN {trials} END",
            }
            groups += [*cells, "is_valid"]
            outputs += [
                *cells,
                *(f"{how}({name}) AS {how}_{name}" for how in ("SUM", "MAX") for name in counts),
            ]
            keys |= cells | counts | {"is_valid": "validity"}
        rows = f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in keys.items())} FROM {source}"
        indices = [*(key.column_index for key in plan.keys), *[-1] * (len(outputs) - len(plan.keys))]
        sql = f"SELECT {', '.join(outputs)} FROM ({rows}) AS keyed GROUP BY {', '.join(groups)}"
        return self._fetch_columns(sql if limit is None else f"{sql} LIMIT {limit}", indices)

    def _fetch_columns(self, sql: str, source_indices: Sequence[int]) -> list[Sequence[Any]]:
        """Run `sql`. `source_indices` has the table column behind each result column, or -1."""
        rows = self._query.execute(self._prefix, f") {sql}").rows
        columns = list(zip(*rows, strict=True)) or [()] * len(source_indices)
        return [
            list(map(widen_float32, cells)) if index in self._float32_indices else cells
            for index, cells in zip(source_indices, columns, strict=True)
        ]

    def _reduce_key(self, key: Key) -> str:
        cell, value = f"c{key.column_index}", self._first_row[key.column_index]
        text = f"CAST({cell} AS VARCHAR(200))"
        if key.kind == "annotation":
            # LIKE would need a percent sign, which some drivers take for a placeholder.
            lower = f"LOWER({text})"
            tests = [
                f"REPLACE({lower}, '{part}', '') <> {lower}" for part in TOTAL_SUBSTRINGS if part.isascii()
            ]
            tests += [f"{cell} IS NULL", f"TRIM({lower}) IN ('{"', '".join(TOTAL_WORDS)}')"]
            return f"CASE WHEN {' OR '.join(tests)} THEN {text} ELSE '{ORDINARY_TEXT}' END"
        if key.kind == "day" and isinstance(value, datetime.datetime):
            utc_cell = f"{cell} AT TIME ZONE 'UTC'" if value.tzinfo else cell
            return f"SUBSTR(CAST({utc_cell} AS VARCHAR(200)), 1, 10)"
        if key.kind == "day" and isinstance(value, str) and _ISO_TIMESTAMP.match(value):
            time = f"SUBSTR({cell}, 11)"
            is_unzoned = f"SUBSTR({cell}, 8, 1) = '-' AND REPLACE(REPLACE({time}, '+', ''), '-', '') = {time}"
            return f"CASE WHEN {is_unzoned} THEN SUBSTR({cell}, 1, 10) ELSE {cell} END"
        if key.kind == "comparison" and (number := self._select_number(key.column_index)):
            is_float32 = key.column_index in self._float32_indices
            threshold = f"{key.float32_threshold:.17e}" if is_float32 else repr(key.threshold)
            return (
                f"CASE WHEN {number} < {threshold} THEN '{BELOW_THRESHOLD}' "
                f"WHEN {number} = {threshold} THEN '{format_cell(key.threshold)}' "
                f"WHEN {number} < 1e308 THEN '{ABOVE_THRESHOLD}' ELSE {text} END"
            )
        return cell

    def _select_number(self, index: int) -> str | None:
        """Return an expression for a numeric column, or None for any other."""
        value_type = type(self._first_row[index])
        if value_type is float and self._query.uses_duckdb:
            # DuckDB folds comparisons by Parquet's statistics, which omit NaN.
            return f"CASE WHEN NOT isnan(c{index}) THEN c{index} END"
        return f"c{index}" if value_type in (int, float, Decimal) else None

    def _cast_count(self, index: int) -> str:
        """Return the count as float64, since arithmetic in the column's own type may round or overflow."""
        if (number := self._select_number(index)) is None:
            return "CAST(NULL AS DOUBLE PRECISION)"
        # SQLite allows text in a numeric column. It fails the comparison, but would be cast to 0.
        return f"CASE WHEN {number} < 1e{MAX_COUNT_DIGITS} THEN CAST({number} AS DOUBLE PRECISION) END"
