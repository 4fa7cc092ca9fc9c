"""Store the vectors of what was said. All are one model's, and each goes with its message."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..journal.database import Journal

_TO_EMBED = "FROM messages m WHERE m.indexed AND m.role != 'tool'"
_LISTED = "(SELECT value FROM json_each(?))"


class Piece(NamedTuple):
    start: int
    signs: bytes
    vector: bytes


def generation(journal: Journal, model: str) -> int | None:
    """Return a number that changes when the vectors start again, or None if they are another's."""
    rows = journal.query("SELECT generation FROM vector_model WHERE name = ?", [model])
    return rows[0][0] if rows else None


def has_model(journal: Journal) -> bool:
    return bool(journal.query("SELECT 1 FROM vector_model"))


def adopt(journal: Journal, model: str) -> None:
    """Drop the vectors of any other model."""
    if generation(journal, model) is not None:
        return
    with journal.transaction() as db:
        if generation(journal, model) is None:  # another process may have been quicker
            for table in ("vectors", "embedded", "vector_model"):
                db.execute(f"DELETE FROM {table}")
            sql = "INSERT INTO vector_model (name, generation) VALUES (?, ?)"
            db.execute(sql, [model, secrets.randbits(62)])


def progress(journal: Journal, model: str) -> tuple[int, int]:
    """Count the messages that this model has read, and all that there are for it."""
    [(done,)] = journal.query("SELECT count(*) FROM embedded")
    if generation(journal, model) is None:
        return 0, len(_findable(journal, "1"))
    return done, done + len(waiting(journal))


def waiting(journal: Journal) -> list[int]:
    """Return the ids of the messages without vectors, newest first."""
    return _findable(journal, "m.id NOT IN (SELECT message FROM embedded)")


def bodies(journal: Journal, ids: Sequence[int]) -> dict[int, bytes]:
    """Return the bodies of those of these messages that are still waiting."""
    rows = journal.query(
        f"SELECT id, body FROM messages WHERE id IN {_LISTED}"
        " AND id NOT IN (SELECT message FROM embedded)",
        [json.dumps(ids)],
    )
    return dict(rows)


def save(journal: Journal, model: str, made: Iterable[tuple[int, bytes, Sequence[Piece]]]) -> bool:
    """Save each message's pieces, given its id and body. Return False if the model has changed."""
    with journal.transaction() as db:
        if generation(journal, model) is None:
            return False
        for message_id, body, pieces in made:
            # While the model read it, it may have been erased, or embedded by another process.
            is_new = db.execute(
                "INSERT OR IGNORE INTO embedded (message)"
                " SELECT id FROM messages WHERE id = ? AND body = ?",
                [message_id, body],
            ).rowcount
            db.executemany(
                "INSERT INTO vectors (message, start, signs, vector) VALUES (?, ?, ?, ?)",
                [(message_id, *piece) for piece in pieces] if is_new else [],
            )
    return True


def signs_after(journal: Journal, last_id: int, limit: int) -> list[tuple[int, int, bytes]]:
    """Return the id, message and signs of the vectors after this one."""
    sql = "SELECT id, message, signs FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
    return journal.query(sql, [last_id, limit])


def of_messages(journal: Journal, ids: Iterable[int]) -> list[tuple[int, int, bytes]]:
    """Return the message, start and vector of each piece of these messages."""
    sql = f"SELECT message, start, vector FROM vectors WHERE message IN {_LISTED}"
    return journal.query(sql, [json.dumps(list(ids))])


def _findable(journal: Journal, condition: str) -> list[int]:
    """Return the ids of messages that a search could find, as no model need see the others."""
    rows = journal.query(
        f"SELECT m.id {_TO_EMBED} AND {condition} AND EXISTS (SELECT 1 FROM branches b"
        "  WHERE b.message = m.id"
        "  AND b.conversation NOT IN (SELECT conversation FROM hosted WHERE deleted))"
        " ORDER BY m.id DESC"
    )
    return [message_id for (message_id,) in rows]
