"""Execute SQL around a caller's query on the caller's connection, and preserve its transaction state."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

_SQL_TOKEN = re.compile(
    r"""(?P<ignored> \s+ | ; | --[^\n]* | /\*.*?\*/ )
    | [eE]'(?:\\.|''|[^'\\])*' | '[^']*' | "[^"]*" | `[^`]*` | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)
    | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
# The values of libpq's PGTransactionStatusType.
_IDLE, _IN_TRANSACTION = 0, 2


class QueryResult(NamedTuple):
    """A DB-API cursor's `description`, and its rows as sequences."""

    description: Sequence[Sequence[Any]]
    rows: Sequence[Sequence[Any]]


def is_connection(value: object) -> bool:
    """Return whether `value` is a DB-API connection, or a SQLAlchemy engine or connection."""
    return hasattr(type(value), "cursor") or _is_instance(value, "sqlalchemy", "Engine", "Connection")


@dataclass(frozen=True)
class DatabaseQuery:
    """A query and its parameters. `statement` is SQL text, or SQLAlchemy's `text()` or `select()`."""

    connection: Any
    statement: Any
    parameters: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.statement, str) and not (
            self.uses_sqlalchemy and _is_instance(self.statement, "sqlalchemy", "Executable")
        ):
            raise ValueError(
                "query must be SQL text, or a SQLAlchemy statement with a SQLAlchemy engine or connection, "
                f"not {type(self.statement).__name__}"
            )

    @property
    def uses_sqlalchemy(self) -> bool:
        return _is_instance(self.connection, "sqlalchemy", "Engine", "Connection")

    @property
    def uses_duckdb(self) -> bool:
        return _is_instance(self.connection, "duckdb", "DuckDBPyConnection")

    def fetch_column_names(self) -> list[str]:
        """Return the query's column names, with duplicates, which SQLite and DuckDB rename in a subquery."""
        if self.uses_duckdb:
            return [name for name, *_ in self.execute("DESCRIBE ", "").rows]
        names = [name for name, *_ in self.execute("SELECT * FROM (", ") AS source LIMIT 0").description]
        originals = (re.sub(r":[0-9]+$", "", name) for name in names)
        return [
            original if original in names else name for name, original in zip(names, originals, strict=True)
        ]

    def execute(self, prefix: str, suffix: str) -> QueryResult:
        """Execute the query between two SQL fragments, which must contain no parameter placeholders."""
        if self.uses_sqlalchemy:
            return self._execute_with_sqlalchemy(prefix, suffix)
        parameters = () if self.parameters is None else (self.parameters,)
        # DuckDB's cursor() opens a new session, without this one's schema, transaction or temporary tables.
        with (
            _restore_postgres_transaction(self.connection),
            nullcontext(self.connection) if self.uses_duckdb else closing(self.connection.cursor()) as cursor,
        ):
            cursor.execute(prefix + _strip_terminator(self.statement) + suffix, *parameters)
            return _read_cursor(cursor)

    def _execute_with_sqlalchemy(self, prefix: str, suffix: str) -> QueryResult:
        from sqlalchemy import event

        # Wrapping the compiled SQL leaves bind parameters and their type conversions to SQLAlchemy.
        def wrap_statement(_: Any, cursor: Any, sql: str, parameters: Any, *context: Any) -> tuple[str, Any]:
            return prefix + _strip_terminator(sql) + suffix, parameters

        # SQLAlchemy reads a list as several parameter sets, and a tuple as one.
        parameters = tuple(self.parameters) if isinstance(self.parameters, list) else self.parameters
        options = {"stream_results": False, "yield_per": None}  # these would buffer rows outside the cursor
        with _open_sqlalchemy_connection(self.connection) as connection:
            if isinstance(self.statement, str):
                execute = connection.exec_driver_sql
                options["no_parameters"] = parameters is None  # then psycopg reads % as a literal
            else:
                execute = connection.execute
            event.listen(connection, "before_cursor_execute", wrap_statement, retval=True)
            try:
                with execute(self.statement, parameters, execution_options=options) as result:
                    return _read_cursor(result.cursor)
            finally:
                event.remove(connection, "before_cursor_execute", wrap_statement)


def _is_instance(value: object, module_name: str, *class_names: str) -> bool:
    """Test `isinstance` without importing the module."""
    module = sys.modules.get(module_name)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in class_names))


def _strip_terminator(sql: str) -> str:
    """Remove trailing semicolons and comments, which are invalid in a subquery."""
    return sql[: max((token.end() for token in _SQL_TOKEN.finditer(sql) if not token["ignored"]), default=0)]


def _read_cursor(cursor: Any) -> QueryResult:
    description, rows = cursor.description, cursor.fetchall()
    if rows and isinstance(rows[0], dict):  # from the connection's row factory
        rows = [tuple(row.values()) for row in rows]
    return QueryResult(description, rows)


@contextmanager
def _open_sqlalchemy_connection(source: Any) -> Iterator[Any]:
    """Yield a connection, and end its transaction unless the caller began it."""
    with (
        source.connect()
        if _is_instance(source, "sqlalchemy", "Engine")
        else nullcontext(source) as connection
    ):
        if connection.in_transaction():
            with _restore_postgres_transaction(connection.connection.driver_connection):
                yield connection
        else:
            with connection.begin() as transaction:
                yield connection
                transaction.rollback()


@contextmanager
def _restore_postgres_transaction(connection: Any) -> Iterator[None]:
    """End a transaction that psycopg begins implicitly, and keep an error from aborting the caller's."""
    status = getattr(getattr(connection, "info", None), "transaction_status", None)

    def execute(sql: str) -> None:
        with closing(connection.cursor()) as cursor:
            cursor.execute(sql)

    if status == _IN_TRANSACTION:
        execute("SAVEPOINT betabayes")
    try:
        yield
    finally:
        if status == _IN_TRANSACTION and not connection.closed:
            execute("ROLLBACK TO SAVEPOINT betabayes")
            execute("RELEASE SAVEPOINT betabayes")
        elif status == _IDLE and not connection.closed:
            connection.rollback()
