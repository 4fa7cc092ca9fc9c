"""Format 10 keeps every checkpoint, under the ref of the last message that it covers."""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from pathlib import Path

_SCOPES = (
    "SELECT count(DISTINCT scope) FROM branches b CROSS JOIN messages ON id = message"
    " WHERE b.conversation = ? AND ordinal <= ?"
)


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    db.execute("CREATE TABLE checkpoints (ref TEXT PRIMARY KEY, body TEXT NOT NULL)")
    slots = db.execute("SELECT conversation, value FROM state WHERE name = 'checkpoint'")
    for conversation, value in slots.fetchall():
        with suppress(ValueError, LookupError, TypeError):  # a damaged one can be written again
            old = json.loads(value)
            notes = [
                ["goal", old["goal"], ""],
                *(["decided", text, ""] for text in old["decisions"]),
                *(["instruction", said[3], said[1]] for said in old["instructions"]),
                *(["open", text, ""] for text in old["open_work"]),
            ]
            [(scopes,)] = db.execute(_SCOPES, [conversation, old["through"]])
            body = json.dumps({"notes": notes, "sources": [], "spans_scopes": scopes > 1})
            db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", [old["anchor"], body])
    db.execute("DELETE FROM state WHERE name IN ('checkpoint', 'checkpoint attempt')")
    db.execute(
        "UPDATE state SET value = json_remove(value, '$.fold.digest.outgrown')"
        " WHERE name GLOB 'fold:*' AND json_valid(value)"
    )
