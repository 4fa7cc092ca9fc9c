"""Erase conversations, so that nothing of them is left in the file."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from . import index
from .database import Journal
from .records import unpack

_CHOSEN = "(SELECT value FROM json_each(?1))"
_OWNED_BY = {
    "branches": "conversation",
    "conversations": "id",
    "sessions": "conversation",
    "state": "conversation",
    "events": "conversation",
    "hosted": "conversation",
}


class Summary(NamedTuple):
    id: str
    updated: float
    messages: int


def summaries(journal: Journal) -> list[Summary]:
    """Oldest first."""
    rows = journal.query(
        "SELECT id, updated, (SELECT count(*) FROM branches WHERE conversation = id)"
        " FROM conversations ORDER BY updated, id"
    )
    return [Summary(*row) for row in rows]


def erase(journal: Journal, conversations: Collection[str]) -> None:
    """Their notes and undone messages go too. What a remaining fork shares with them stays."""
    chosen = [json.dumps(list(conversations))]
    with journal.transaction() as db:
        for table, column in _OWNED_BY.items():
            db.execute(f"DELETE FROM {table} WHERE {column} IN {_CHOSEN}", chosen)
        notes = f"FROM facts WHERE kind = 'note' AND holder IN {_CHOSEN}"
        db.execute(f"DELETE FROM fact_terms WHERE rowid IN (SELECT id {notes})", chosen)
        db.execute(f"DELETE {notes}", chosen)
        _erase_orphans(db)
        for table in ("passages", "fact_terms"):  # until then, FTS5 keeps a deleted row's words
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def shrink(journal: Journal) -> bool:
    """Give free pages back to the disk. False if a reader holds on to the old ones for now."""
    journal.query("VACUUM")
    [(is_busy, _, _)] = journal.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_busy


def _erase_orphans(db: sqlite3.Connection) -> None:
    orphans = db.execute(
        "SELECT id FROM messages WHERE conversation NOT IN (SELECT id FROM conversations)"
        " AND id NOT IN (SELECT message FROM branches) ORDER BY id"
    ).fetchall()
    for (message_id,) in orphans:
        sql = "SELECT body FROM messages WHERE id = ? AND indexed"
        for (body,) in db.execute(sql, [message_id]).fetchall():
            index.remove(db, message_id, unpack(body))
    db.executemany("DELETE FROM messages WHERE id = ?", orphans)
