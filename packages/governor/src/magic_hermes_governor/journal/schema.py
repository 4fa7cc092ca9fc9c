"""Run the migrations that a journal lacks, and list its tables.

The tables are read from the file, so that no list of them can fall behind. A column's name says
what it holds: `conversation`, `message` and `fact` the id of what the row belongs to, `ref` a
message's ref, and `content` words that someone wrote.
"""

from __future__ import annotations

import importlib
import pkgutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from . import backfill

_REINDEX_SECONDS = 0.2  # enough for a small journal; the rest is done in the background
_FOUND = pkgutil.iter_modules([str(Path(__file__).with_name("migrations"))])
MIGRATIONS = sorted((int(found.name[1:4]), found.name) for found in _FOUND)
SCHEMA_VERSION = MIGRATIONS[-1][0]


def upgrade(
    db: sqlite3.Connection, version: int, home: Path | None, until: int = SCHEMA_VERSION
) -> None:
    """Bring a journal of this format up to date, in the caller's transaction."""
    for number, name in MIGRATIONS:
        if version < number <= until:
            migration = importlib.import_module(f".migrations.{name}", __package__)
            migration.migrate(db, home if version else None)
    if version == 1:
        backfill.add_spans(db)
    if version < 8 <= until:
        backfill.reindex(db, _REINDEX_SECONDS)
    db.execute(f"PRAGMA user_version = {until}")


def tables(db: sqlite3.Connection) -> dict[str, list[str]]:
    """Return each table with its columns, apart from full-text indexes and their storage."""
    listed = db.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    internal = ("sqlite_", *(f"{name}_" for name, page in listed if not page))
    return {
        name: [column for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", [name])]
        for name, page in listed
        if page and not name.startswith(internal)
    }


@cache
def of_format(version: int) -> dict[str, list[str]]:
    """Return the tables that a journal of this format has."""
    with closing(sqlite3.connect(":memory:")) as db:
        upgrade(db, 0, None, until=version)
        return tables(db)


def tables_with(db: sqlite3.Connection, column: str) -> list[str]:
    return [table for table, columns in tables(db).items() if column in columns]
