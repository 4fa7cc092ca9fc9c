"""Derive what the messages of an older journal lack, by today's rules and in today's format."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator

from ..attribution.rules import attribute
from ..attribution.spans import DELEGATOR, SCHEDULER, Span, Voice
from ..errors import JournalCorrupt
from ..fail_open import logger
from ..message import Message
from . import index
from .records import unpack

_VOICES = """
SELECT DISTINCT m.conversation, coalesce(owner, ''),
    (SELECT json_extract(value, '$') FROM state WHERE conversation = c.id AND name = 'origin'),
    (SELECT value FROM state WHERE conversation = c.id AND name = 'participants')
FROM messages m LEFT JOIN conversations c ON c.id = m.conversation
"""


def add_spans(db: sqlite3.Connection) -> None:
    """Record who said each part of every message."""
    for conversation, owner, origin, participants in db.execute(_VOICES).fetchall():
        if origin == "delegated":
            voice = DELEGATOR
        elif origin == "cron" or conversation.startswith("cron_"):
            voice = SCHEDULER
        elif origin == "shared":
            voice = Voice(next(iter(json.loads(participants or "{}")), ""), shared=True)
        else:
            voice = Voice(owner)
        db.executemany(
            "INSERT INTO spans (message, start, stop, author, kind, speaker)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            [
                (message_id, s.start, s.stop, s.author.value, s.kind.value, s.speaker)
                for message_id, spans in _attributed(db, conversation, voice)
                for s in spans
            ],
        )


def reindex(db: sqlite3.Connection, seconds: float) -> None:
    """Give messages today's terms for about this long, newest first.

    Until its turn comes, a message is found by the words that it was found by before.
    """
    deadline = time.monotonic() + seconds
    while (newest := db.execute("SELECT max(message) FROM reindexing").fetchone()[0]) is not None:
        for _, message in _messages(db, "id = ? AND indexed", newest):
            index.refresh(db, newest, message)
        db.execute("DELETE FROM reindexing WHERE message = ?", [newest])
        if time.monotonic() > deadline:
            return


def _attributed(
    db: sqlite3.Connection, conversation: str, voice: Voice
) -> Iterator[tuple[int, tuple[Span, ...]]]:
    tools: dict[str, str] = {}
    for message_id, message in _messages(db, "conversation = ? ORDER BY id", conversation):
        tools.update((call.id, call.name) for call in message.calls)
        if message.role == "user" and voice.shared:
            # A name in the message says who spoke. Without one, it is whoever spoke last.
            named = attribute("user", message.text, Voice(shared=True))
            if name := next((span.speaker for span in named if span.speaker), ""):
                voice = Voice(name, shared=True)
        tool = tools.get(message.call_id, "")
        yield message_id, attribute(message.role, message.text, voice, tool)


def _messages(
    db: sqlite3.Connection, condition: str, *parameters: object
) -> Iterator[tuple[int, Message]]:
    sql = f"SELECT id, body FROM messages WHERE {condition}"
    for message_id, body in db.execute(sql, parameters):
        try:
            yield message_id, unpack(body)
        except JournalCorrupt:
            logger.warning("magic-hermes: message %d is damaged, and was passed over", message_id)
