"""Give the messages of an older journal their other spellings, a little at a time.

Until its turn comes, a message is found by the words that it was found by before.
"""

from __future__ import annotations

import sqlite3
import time
from contextlib import suppress

from ..errors import JournalCorrupt
from ..journal import index
from ..journal.database import Journal
from ..journal.records import unpack


def waiting(journal: Journal) -> int:
    """How many messages are still to do."""
    sql = "SELECT count(*) FROM messages WHERE id <= (SELECT up_to FROM reindexing)"
    return int(journal.query(sql)[0][0])


def advance(db: sqlite3.Connection, seconds: float) -> bool:
    """Newest first, inside the caller's transaction. Says whether any are left."""
    deadline = time.monotonic() + seconds
    rows = db.execute(
        "SELECT id, body FROM messages WHERE id <= (SELECT up_to FROM reindexing) AND indexed"
        " ORDER BY id DESC"
    )
    for message_id, body in rows:
        with suppress(JournalCorrupt):
            index.add_variants(db, message_id, unpack(body))
        if time.monotonic() > deadline:
            rows.close()
            db.execute("UPDATE reindexing SET up_to = ?", [message_id - 1])
            return True
    db.execute("DELETE FROM reindexing")
    return False
