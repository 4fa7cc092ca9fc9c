"""The journal's tables as the file describes them, so that no list of them can fall behind.

A column's name says what it holds: `conversation`, `message` and `fact` the id of what the row
belongs to, `ref` a message's ref, and `content` words that someone wrote.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from functools import cache

from .upgrade import upgrade


def tables(db: sqlite3.Connection) -> dict[str, list[str]]:
    """Each with its columns. A full-text index and its storage are left out."""
    listed = db.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    internal = ("sqlite_", *(f"{name}_" for name, page in listed if not page))
    return {
        name: [column for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", [name])]
        for name, page in listed
        if page and not name.startswith(internal)
    }


@cache
def of_format(version: int) -> dict[str, list[str]]:
    """The tables that a journal of this format has."""
    with closing(sqlite3.connect(":memory:")) as db:
        upgrade(db, 0, None, until=version)
        return tables(db)


def tables_with(db: sqlite3.Connection, column: str) -> list[str]:
    return [table for table, columns in tables(db).items() if column in columns]
