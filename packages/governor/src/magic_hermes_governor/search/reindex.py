"""Give the messages of an older journal their other spellings, a little at a time.

Until its turn comes, a message is found by the words that it was found by before.
"""

from __future__ import annotations

from ..journal.database import Journal


def waiting(journal: Journal) -> int:
    """How many messages are still to do."""
    sql = "SELECT count(*) FROM messages WHERE id <= (SELECT up_to FROM reindexing)"
    return int(journal.query(sql)[0][0])
