"""The messages from which lessons may be drawn, and the `studied` table of those that were read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..errors import JournalCorrupt
from ..journal.audience import origin_sql
from ..journal.database import Journal
from ..journal.records import unpack
from ..journal.visibility import Visibility
from ..message import Message


class Candidate(NamedTuple):
    conversation: str
    ordinal: int
    message: int
    role: str
    is_read: bool


def candidates(visibility: Visibility) -> list[Candidate]:
    """Of this scope alone and where a person took part; the latest conversation first."""
    visible, parameters = visibility.condition()
    rows = visibility.journal.query(
        "SELECT b.conversation, ordinal, m.id, role, m.id IN (SELECT message FROM studied)"
        " FROM conversations c CROSS JOIN branches b ON b.conversation = c.id"
        " CROSS JOIN messages m ON m.id = b.message"
        " WHERE c.owner IN (SELECT value FROM json_each(?)) AND m.scope = ?"
        f" AND {origin_sql('c.id')} NOT IN ('cron', 'delegated') AND {visible}"
        " ORDER BY c.updated DESC, c.id, ordinal",
        [json.dumps(visibility.viewer.readers), visibility.viewer.scope.key, *parameters],
    )
    return list(map(Candidate._make, rows))


def messages_between(
    visibility: Visibility, conversation: str, first: int, last: int
) -> Iterator[tuple[str, int, float, Message]]:
    """Each with its ref, ordinal and time. A damaged one is left out."""
    visible, parameters = visibility.condition()
    for ref, ordinal, created, body in visibility.journal.query(
        "SELECT ref, ordinal, created, body FROM branches b CROSS JOIN messages m"
        " ON id = message WHERE b.conversation = ? AND ordinal BETWEEN ? AND ?"
        f" AND m.scope = ? AND {visible} ORDER BY ordinal",
        [conversation, first, last, visibility.viewer.scope.key, *parameters],
    ):
        with suppress(JournalCorrupt):
            yield ref, ordinal, created, unpack(body)


def mark(journal: Journal, messages: Iterable[int]) -> None:
    with journal.transaction() as db:
        rows = [[message] for message in messages]
        db.executemany("INSERT OR IGNORE INTO studied (message) VALUES (?)", rows)
