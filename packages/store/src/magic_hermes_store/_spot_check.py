"""Look for damage in a time that does not depend on the store's size."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from ._errors import StoreError
from ._sqlite import read
from ._store import Integrity, StrPath, locate_store

_ROWS_PER_TABLE = 16


def spot_check(path: StrPath | None = None) -> Integrity:
    """Read the start of every table and index, and rows spread evenly over each table.

    That finds a truncated file, a lost root page and wide damage, but not every bad page.
    """
    try:
        problems = read(locate_store(path), _problems)
    except StoreError as error:
        if error.kind != "damaged":
            raise
        problems = (str(error),)
    return Integrity("damaged", problems) if problems else Integrity("ok")


def require_sound(store: Path) -> None:
    if problems := spot_check(store).problems:
        fix = "`db restore FILE` puts a backup in its place"
        raise StoreError("damaged", f"{store} is corrupt ({problems[0]}); {fix}")


def _problems(connection: sqlite3.Connection) -> tuple[str, ...]:
    trees = "SELECT name, tbl_name FROM sqlite_master WHERE rootpage > 0"
    problems = []
    for name, table in connection.execute(trees).fetchall():
        try:
            # Not all can be read so: a partial index, or a table without row ids.
            with suppress(sqlite3.OperationalError):
                if name == table:
                    _read_rows(connection, _quoted(table))
                else:
                    by_index = f"{_quoted(table)} INDEXED BY {_quoted(name)}"
                    connection.execute(f"SELECT 1 FROM {by_index} LIMIT 1").fetchall()
        except sqlite3.DatabaseError as error:
            problems.append(f"{name}: {error}")
    return tuple(problems)


def _read_rows(connection: sqlite3.Connection, table: str) -> None:
    rows = f"FROM {table} NOT INDEXED"
    if not connection.execute(f"SELECT 1 {rows} LIMIT 1").fetchall():
        return
    [(first,)] = connection.execute(f"SELECT rowid {rows} ORDER BY rowid LIMIT 1")
    [(last,)] = connection.execute(f"SELECT rowid {rows} ORDER BY rowid DESC LIMIT 1")
    for step in range(_ROWS_PER_TABLE):
        rowid = first + (last - first) * step // _ROWS_PER_TABLE
        connection.execute(f"SELECT * {rows} WHERE rowid >= ? LIMIT 1", (rowid,)).fetchall()


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
