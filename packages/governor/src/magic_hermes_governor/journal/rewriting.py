"""The only changes that a stored message ever undergoes: erasure and repair."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from ..attribution.rules import respan
from ..errors import JournalCorrupt
from ..message import Message
from . import authorship, index, oversized, records
from .database import Journal

_BATCH = 200


def bodies(
    journal: Journal, condition: str = "1", *parameters: object
) -> Iterator[tuple[int, bytes]]:
    """Ids and bodies, a few at a time: neither memory nor a lock is held for the whole walk."""
    sql = f"SELECT id, body FROM messages WHERE ({condition}) AND id > ? ORDER BY id LIMIT {_BATCH}"
    last = 0
    while rows := journal.query(sql, [*parameters, last]):
        yield from rows
        last = rows[-1][0]


def readable(body: bytes) -> Message | None:
    try:
        return records.unpack(body)
    except JournalCorrupt:
        return None


def replace(journal: Journal, message_id: int, old: Message, new: Message) -> None:
    """It keeps its ref and place, and is known from now on as the host's message in this form."""
    with journal.transaction() as db:
        [(ref, indexed)] = db.execute(
            "SELECT ref, indexed FROM messages WHERE id = ?", [message_id]
        )
        if indexed:
            index.remove(db, message_id, old)
            index.add(db, message_id, new)
        db.execute(
            "UPDATE messages SET body = ?, fingerprint = ?, digest = ? WHERE id = ?",
            [
                records.pack(new, exact=True),
                records.fingerprint(new),
                records.content_hash(oversized.as_host_has_it(new)),
                message_id,
            ],
        )
        spans = respan(authorship.spans_of(journal, ref), new.role, new.text)
        authorship.write(db, {message_id: spans})


def drop_removed_terms(db: sqlite3.Connection) -> None:
    """Until it is merged, an index keeps the words of a row that was removed."""
    db.execute("INSERT INTO passages (passages) VALUES ('optimize')")
