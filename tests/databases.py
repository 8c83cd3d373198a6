"""Real databases to run SQL on. `.ci/postgres pytest` starts the one that needs a server."""

import os
import sqlite3
from contextlib import closing, contextmanager

import polars as pl
import pytest

ENGINES = ["duckdb", "sqlite", "postgres"]
_TYPES = {
    pl.String: "TEXT",
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "BIGINT",
    pl.Int32: "INTEGER",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
    pl.Decimal: "NUMERIC(18, 2)",
}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def connect(engine):
    if engine == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif engine == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("COTERIE_POSTGRES"):
        connection = pytest.importorskip("psycopg").connect(address)
    else:
        pytest.skip("COTERIE_POSTGRES names no server")
    with closing(connection):
        yield connection


def run_query(engine, cells, query, table="rows"):
    """The query's result on a table that holds these cells, each column in its own type."""
    columns = [f"{quote(n)} {_TYPES[dtype.base_type()]}" for n, dtype in cells.schema.items()]
    with connect(engine) as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE {quote(table)} ({', '.join(columns)})")
        if engine == "duckdb":
            cursor.register("given", cells.rename(lambda name: f"c{cells.columns.index(name)}"))
            cursor.execute(f"INSERT INTO {quote(table)} SELECT * FROM given")
        elif engine == "postgres":
            with cursor.copy(f"COPY {quote(table)} FROM STDIN") as copy:
                for row in cells.iter_rows():
                    copy.write_row(row)
        else:
            plain = cells.cast(dict.fromkeys([pl.Date, pl.Datetime, pl.Decimal], pl.String))
            marks = ", ".join("?" * cells.width)
            cursor.executemany(f"INSERT INTO {quote(table)} VALUES ({marks})", plain.rows())
        cursor.execute(query)
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    return names, rows
