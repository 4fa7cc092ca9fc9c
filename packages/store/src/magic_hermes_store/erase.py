"""Remove what Hermes' sessions left in the store. Another harness's rows are never touched.

Upstream's own clean-up runs only on OpenCode's `session.deleted` and on the Dreamer's timer, so a
Pi host cannot call it. A session's rows are found as upstream's own tests find them: by the column
`session_id`.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ._sqlite import read, writable

_HARNESS = "hermes"
_BY_OUR_COMMANDS = "source_session_id GLOB 'magic-hermes-*'"  # they write no other row
_LISTED = "IN (SELECT value FROM json_each(?1))"
_MEMORY = "(SELECT {} FROM memories WHERE id = t.{})"
_ABOUT_MEMORIES = {"memories": "id", "memory_mutation_log": "target_memory_id"}
_MESSAGE_IDS = {
    "message_history_fts": "message_id",
    "source_contents": "(SELECT message_id FROM tags"
    " WHERE tags.session_id = t.session_id AND tag_number = t.tag_id)",
}
_EMBEDDINGS = {"memories": "memory_id", "compartments": "compartment_id"}
_KEYS = ("id", "_hash", "harness", "project_path", "type", "status", "role", "category", "vector")


class Cell(NamedTuple):
    """One text in a row of ours."""

    text: str
    table: str
    session: str
    message: str = ""
    """The id of the message or the call, if the text is upstream's copy of one."""
    project: str = ""
    """The project, if the text is a memory's."""


CellEdit = Callable[[Cell], str]


def hermes_sessions(store: Path) -> set[str]:
    """List Hermes' sessions by `session_meta`, since other tables file some under `pi`."""
    return read(store, _hermes_sessions)


def _hermes_sessions(db: sqlite3.Connection) -> set[str]:
    tables = _tables(db)
    parts = [
        f"SELECT session_id FROM {table} WHERE harness = '{_HARNESS}'"
        for table, columns in tables.items()
        if {"session_id", "harness"} <= columns
    ]
    if "source_session_id" in tables.get("memories", ()):
        parts.append(f"SELECT source_session_id FROM memories WHERE {_BY_OUR_COMMANDS}")
    ours = {session for sql in parts for (session,) in db.execute(sql) if session}
    if "harness" in tables.get("session_meta", ()):
        sql = "SELECT session_id FROM session_meta WHERE harness != ?"
        ours -= {session for (session,) in db.execute(sql, [_HARNESS])}
    return ours


def delete_sessions(store: Path, sessions: set[str]) -> None:
    """Delete these sessions' rows. Memories and smart notes belong to a project, and stay."""
    with _erasing(store) as db:
        for table, columns in _tables(db).items():
            if "session_id" in columns:
                condition = " AND type = 'session'" if table == "notes" else ""
                sql = f"DELETE FROM {table} WHERE session_id {_LISTED}{condition}"
                db.execute(sql, [json.dumps(list(sessions))])


def count_text(store: Path, sessions: set[str], erase: CellEdit) -> int:
    """Count the rows that `erase` would change in these sessions, and in Hermes' memories."""
    return read(store, lambda db: sum(1 for _ in _changes(db, sessions, erase)))


def replace_text(store: Path, sessions: set[str], erase: CellEdit) -> None:
    with _erasing(store) as db:
        tables = _tables(db)
        for table, rowid, changed in list(_changes(db, sessions, erase)):
            assignments = ", ".join(f'"{column}" = ?' for column in changed)
            db.execute(
                f"UPDATE {table} SET {assignments} WHERE rowid = ?", [*changed.values(), rowid]
            )
            if key := _EMBEDDINGS.get(table):
                for vectors in (
                    t for t in tables if t.endswith("_embeddings") and key in tables[t]
                ):
                    db.execute(f"DELETE FROM {vectors} WHERE {key} = ?", [rowid])
            if table == "memories" and isinstance(content := changed.get("content"), str):
                sql = "UPDATE OR IGNORE memories SET normalized_hash = ? WHERE id = ?"
                db.execute(sql, [_normalized_hash(content), rowid])


def _changes(
    db: sqlite3.Connection, sessions: set[str], erase: CellEdit
) -> Iterator[tuple[str, int, dict[str, str | bytes]]]:
    ours = _hermes_sessions(db)
    for table, columns in _tables(db).items():
        if key := _ABOUT_MEMORIES.get(table):
            session, project = (
                _MEMORY.format(c, key) for c in ("source_session_id", "project_path")
            )
        elif "session_id" in columns:
            session, project = "session_id", "''"
        else:
            continue
        names = [column for column in columns if not column.endswith(_KEYS)]
        about = f"{session}, coalesce({_MESSAGE_IDS.get(table, 'NULL')}, ''), {project}"
        listed = "".join(f', "{name}"' for name in names)
        sql = f"SELECT {_key(db, table)}, {about}{listed} FROM {table} t WHERE {session} {_LISTED}"
        for rowid, *row in db.execute(sql, [json.dumps(list(ours if key else sessions))]):
            cell, values = Cell("", table, *row[:3]), dict(zip(names, row[3:], strict=True))
            erased = {name: _erased(old, cell, erase) for name, old in values.items()}
            if changed := {
                n: new for n, new in erased.items() if new is not None and new != values[n]
            }:
                yield table, rowid, changed


def _key(db: sqlite3.Connection, table: str) -> str:
    """Return the SQL for a row's key. A table without rowids holds no text, and needs none."""
    [(sql,)] = db.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table])
    return "NULL" if "WITHOUT ROWID" in sql.upper() else "rowid"


def _erased(value: object, cell: Cell, erase: CellEdit) -> str | bytes | None:
    if isinstance(value, bytes):  # a rendered summary, unless it is a vector or an image
        with suppress(UnicodeDecodeError):
            return erase(cell._replace(text=value.decode())).encode()
    return erase(cell._replace(text=value)) if isinstance(value, str) else None


@contextmanager
def _erasing(store: Path) -> Iterator[sqlite3.Connection]:
    """Run one transaction, then clear its words from the indexes, free pages and log."""
    with writable(store) as db:
        db.execute("PRAGMA secure_delete = 1")
        db.execute("BEGIN IMMEDIATE")
        yield db
        for name in _indexes(db):
            db.execute(f"INSERT INTO {name} ({name}) VALUES ('optimize')")
        db.execute("COMMIT")
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _tables(db: sqlite3.Connection) -> dict[str, set[str]]:
    """Map each table to its columns. A full-text index counts as one table."""
    names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return {
        name: {column for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", [name])}
        for (name,) in names
        if name.isidentifier()
    }


def _indexes(db: sqlite3.Connection) -> list[str]:
    sql = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5(%'"
    return [name for (name,) in db.execute(sql)]


def _normalized_hash(content: str) -> str:
    """Hash a memory as upstream does to find duplicates. The old hash would reveal its text."""
    normalized = " ".join(content.lower().split())
    return hashlib.md5(normalized.encode(), usedforsecurity=False).hexdigest()
