"""SQLite, DuckDB and a PostgreSQL server of the tests' own, behind one way to ask them."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg
import pytest


@contextmanager
def postgresql():
    """A connection to a new server on a free local port."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed, so the SQL export is not tested on it.")
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to be root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:

        def run(program, *options):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *options]
            subprocess.run(command, check=True, user=user, cwd=folder, timeout=120)

        password = Path(folder, "password")
        password.write_text(os.urandom(16).hex())
        if user:
            shutil.chown(folder, user)
            shutil.chown(password, user)
        login = "--username=tests", "--auth=scram-sha-256", f"--pwfile={password}"
        run("initdb", *login, "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c statement_timeout=30s"
        run("pg_ctl", "start", "--wait", "-o", options, "-l", f"{folder}/log")
        try:
            address = f"host=127.0.0.1 port={port} user=tests dbname=postgres"
            with psycopg.connect(address, password=password.read_text(), autocommit=True) as opened:
                yield opened
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


ENGINES = {
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "duckdb": lambda: duckdb.connect(config={"threads": 1}),
    "postgresql": postgresql,
}
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def evaluate(connection, expression, frame, **declared):
    """The expression on each row. Columns have their natural type, unless one is `declared`."""
    columns = [
        '"{}" {}'.format(name.replace('"', '""'), declared.get(name) or TYPES.get(kind, "TEXT"))
        for name, kind in zip(frame, (dtype.kind for dtype in frame.dtypes), strict=True)
    ]
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = [f"({at}, {', '.join(map(_literal, row))})" for at, row in enumerate(cells)]
    connection.execute("DROP TABLE IF EXISTS scored")
    connection.execute(f"CREATE TABLE scored (place INTEGER, {', '.join(columns)})")
    connection.execute(f"INSERT INTO scored VALUES {', '.join(rows)}")
    found = connection.execute(f"SELECT {expression} FROM scored ORDER BY place").fetchall()
    return [value for (value,) in found]


def _literal(cell):
    return "NULL" if cell is None else "'{}'".format(str(cell).replace("'", "''"))
