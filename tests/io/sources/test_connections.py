"""Queries see the caller's session, sum exactly, and leave the transaction state unchanged."""

import datetime
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa

import betabayes as bb

COUNTS = {"successes": "s", "trials": "n"}
POSTGRES_DRIVERS = [pytest.param(name, marks=pytest.mark.full) for name in ("psycopg", "postgres_engine")]


def connect_psycopg(postgres, **options):
    import psycopg

    return psycopg.connect(postgres.info.dsn, password=postgres.info.password, **options)


@pytest.fixture(params=["sqlite", "duckdb", "sqlite_engine", *POSTGRES_DRIVERS])
def database(request):
    if request.param == "sqlite_engine":
        engine = sa.create_engine("sqlite://")
    elif request.param == "postgres_engine":
        postgres = request.getfixturevalue("postgres")
        engine = sa.create_engine("postgresql+psycopg://", creator=lambda: connect_psycopg(postgres))
    else:
        if request.param == "psycopg":
            connection = connect_psycopg(request.getfixturevalue("postgres"))
        else:
            connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
        with closing(connection):
            yield connection
        return
    yield engine
    engine.dispose()


def select_databases(*names):
    return pytest.mark.parametrize("database", names, indirect=True)


@pytest.mark.parametrize(
    "ending", ["", ";", " -- it's 5%", "; -- done;", " /* a; */ ;\n/* b */ -- c\n", ";;\n"]
)
def test_trailing_comments_and_semicolons_are_ignored(database, count_groups, ending):
    query = "SELECT 1 AS s, 2 AS n, -- the label's text\n 'a; -- b' AS label" + ending
    assert count_groups(database, query, **COUNTS, by="label") == [("a; -- b", 1, 2)]


def test_duplicate_columns_are_rejected_only_if_used(database, count_groups):
    query = "SELECT 'x' AS id, 'y' AS id, 1 AS s, 2 AS n"
    assert count_groups(database, query, **COUNTS) == [("all", 1, 2)]
    with pytest.raises(ValueError, match="'id'"):
        bb.tally(database, query, **COUNTS, by="id")


def test_smallint_columns_do_not_overflow(database, count_groups):
    query = "SELECT CAST(30000 AS SMALLINT) AS s, CAST(30001 AS SMALLINT) AS f"
    assert count_groups(database, query, successes="s", failures="f") == [("all", 30_000, 60_001)]


def test_real_columns_are_summed_in_float64(database, count_groups):
    query = "SELECT CAST(16777216 AS REAL) AS s, CAST(16777216 AS REAL) AS n"
    query += " UNION ALL SELECT CAST(1 AS REAL), CAST(3 AS REAL)"
    assert count_groups(database, query, **COUNTS) == [("all", 16_777_217, 16_777_219)]


def test_real_column_equals_the_filter_value(database, count_groups):
    query = "SELECT 1 AS s, 2 AS n, CAST(0.1 AS REAL) AS score"
    assert count_groups(database, query, **COUNTS, where="score <= 0.1") == [("all", 1, 2)]


@select_databases("sqlite")
def test_text_in_a_numeric_column_is_rejected(database):
    with pytest.raises(ValueError, match="column 's' holds 'many'"):
        bb.tally(database, "SELECT 1 AS s, 2 AS n UNION ALL SELECT 'many', 2", **COUNTS)


@select_databases("duckdb")
def test_duckdb_query_sees_the_session(database, count_groups):
    database.execute("CREATE TABLE visits AS SELECT 9 AS s, 9 AS n; CREATE SCHEMA live; USE live")
    database.execute("CREATE TABLE visits AS SELECT 1 AS s, 10 AS n")
    database.execute("CREATE TEMP TABLE recent AS SELECT 2 AS s, 20 AS n")
    database.register("frame", pd.DataFrame({"s": [4], "n": [40]}))
    database.execute("BEGIN; INSERT INTO visits VALUES (8, 80)")
    query = "FROM visits UNION ALL FROM recent UNION ALL FROM frame WHERE n > ?"
    assert count_groups(database, query, [0], **COUNTS) == [("all", 15, 150)]
    database.execute("ROLLBACK")
    assert count_groups(database, query, [0], **COUNTS) == [("all", 7, 70)]


@select_databases(*POSTGRES_DRIVERS)
def test_postgres_sums_a_million_real_rows(database, count_groups):
    query = "SELECT 31::real AS s, 1001::real AS n FROM generate_series(1, 1000000)"
    assert count_groups(database, query, **COUNTS) == [("all", 31_000_000, 1_001_000_000)]


@select_databases(*POSTGRES_DRIVERS)
def test_percent_sign_in_a_column_name_with_parameters(database, count_groups):
    query = 'SELECT 1 AS "top 5%%", 2 AS n, $$;--$$ AS note WHERE 1 < %s'
    assert count_groups(database, query, [2], successes="top 5%", trials="n") == [("all", 1, 2)]
    assert count_groups(database, 'SELECT 1 AS "5%", 2 AS n', successes="5%", trials="n") == [("all", 1, 2)]


@pytest.mark.full
@pytest.mark.parametrize("autocommit", [False, True])
def test_psycopg_transaction_state_is_preserved(postgres, count_groups, autocommit):
    import psycopg

    status = psycopg.pq.TransactionStatus
    with connect_psycopg(postgres, autocommit=autocommit, row_factory=psycopg.rows.dict_row) as connection:

        def assert_status_after_queries(query, expected_status):
            assert count_groups(connection, query, **COUNTS) == [("all", 1, 2)]
            assert connection.info.transaction_status == expected_status
            with pytest.raises(psycopg.errors.UndefinedTable):
                bb.tally(connection, "SELECT * FROM absent", **COUNTS)
            assert connection.info.transaction_status == expected_status

        assert_status_after_queries("SELECT 'a' AS id, 'b' AS id, 1 AS s, 2 AS n", status.IDLE)
        with connection.transaction(force_rollback=True):
            connection.execute("CREATE TABLE pending AS SELECT 1 AS s, 2 AS n")
            assert_status_after_queries("SELECT * FROM pending", status.INTRANS)
            assert connection.execute("SELECT n FROM pending").fetchall() == [{"n": 2}]
        assert connection.execute("SELECT to_regclass('pending') AS name").fetchall() == [{"name": None}]


@select_databases("sqlite_engine", POSTGRES_DRIVERS[1])
def test_sqlalchemy_statements_and_transaction_state(database, count_groups):
    columns = sa.Column("s", sa.Integer), sa.Column("n", sa.Integer), sa.Column("day", sa.Date)
    table = sa.Table("pending", sa.MetaData(), *columns, prefixes=["TEMPORARY"])
    day = datetime.date(2026, 3, 1)
    with database.connect() as connection:
        table.create(connection)
        connection.commit()
        connection.execute(table.insert(), [{"s": 1, "n": 2, "day": day}, {"s": 3, "n": 9, "day": day}])
        with pytest.raises(sa.exc.DBAPIError):
            bb.tally(connection, "SELECT * FROM absent", **COUNTS)
        for query, parameters in [
            ("SELECT * FROM pending WHERE n = 2", None),
            (sa.text("SELECT * FROM pending WHERE n = :n; -- one row"), {"n": 2}),
            (sa.select(table).where(table.c.day == day, table.c.n.in_([2, 4])), None),
        ]:
            assert count_groups(connection, query, parameters, **COUNTS) == [("all", 1, 2)]
        assert len(connection.execute(table.select()).all()) == 2
        connection.rollback()
        assert bb.rates(connection, sa.text("SELECT 1 AS s, 2 AS n"), **COUNTS)["mean"].tolist() == [0.5]
        assert not connection.in_transaction()
        assert connection.execute(table.select()).all() == []
