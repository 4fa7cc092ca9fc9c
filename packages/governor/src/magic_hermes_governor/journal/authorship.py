"""The `spans` table: who said each part of each message."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..attribution.hermes import called_tool, is_flagged_as_hosts
from ..attribution.rules import attribute
from ..attribution.spans import DELEGATOR, HOST, SCHEDULER, Author, Kind, Span, Voice
from ..errors import JournalCorrupt
from ..message import Message
from ..viewer import Origin, Reader, Speaker
from .database import Journal
from .sqlite import insert_rows

OWN_SPAN = "spans.author = 'person' AND spans.kind IN ('words', 'steer', 'answer')"
"""SQL for `Span.is_own`."""

_COLUMNS = "start, stop, author, kind, speaker"
_AUTHORS = {author.value: author for author in Author}
_KINDS = {kind.value: kind for kind in Kind}


def voice_in(origin: Origin, reader: Reader, speaker: Speaker | None = None) -> Voice:
    """Return the voice of whoever writes in the user's role."""
    if origin == "cron":
        return SCHEDULER
    if origin == "delegated":
        return DELEGATOR
    is_shared = reader.kind == "chat"
    sole_reader = "" if is_shared else reader
    return Voice(speaker.id if speaker else sole_reader, is_shared)


def voice_for(message: Message, usual: Voice) -> Voice:
    """Return the voice of one message, which is the host's if the host has flagged it so."""
    return HOST if is_flagged_as_hosts(message.source) else usual


def spans_at(messages: Sequence[Message], at: int, voice: Voice) -> tuple[Span, ...]:
    """Attribute one message of a list, in which a result's call says which tool gave it."""
    message = messages[at]
    return attribute(message.role, message.text, voice_for(message, voice), tool_of(messages, at))


def tool_of(messages: Sequence[Message], at: int) -> str:
    if messages[at].role != "tool":
        return ""
    call_id = messages[at].call_id
    while at > 0 and messages[at].role == "tool":
        at -= 1
    calls = (call for call in messages[at].calls if call.id == call_id)
    return next((called_tool(call.name, call.arguments)[0] for call in calls), "")


def write(db: sqlite3.Connection, by_message: Mapping[int, Iterable[Span]]) -> None:
    sql = "DELETE FROM spans WHERE message IN (SELECT value FROM json_each(?))"
    db.execute(sql, [json.dumps(list(by_message))])
    rows = [
        (message_id, s.start, s.stop, s.author.value, s.kind.value, s.speaker)
        for message_id, spans in by_message.items()
        for s in spans
    ]
    insert_rows(db, f"INSERT INTO spans (message, {_COLUMNS}) VALUES {{}}", rows)


def spans_of(journal: Journal, ref: str) -> tuple[Span, ...]:
    rows = journal.query(
        f"SELECT {_COLUMNS} FROM spans JOIN messages ON id = message WHERE ref = ? ORDER BY start",
        [ref],
    )
    return tuple(_span(*row) for row in rows)


def spans_of_branch(journal: Journal, conversation: str) -> dict[int, tuple[Span, ...]]:
    """Return the spans of a conversation's messages, by message id."""
    rows = journal.query(
        f"SELECT message, {_COLUMNS} FROM branches JOIN spans USING (message)"
        " WHERE conversation = ? ORDER BY ordinal, start",
        [conversation],
    )
    found = defaultdict(list)
    for message_id, *row in rows:
        found[message_id].append(_span(*row))
    return {message_id: tuple(spans) for message_id, spans in found.items()}


def _span(*row: Any) -> Span:
    start, stop, author, kind, speaker = row
    try:
        return Span(start, stop, _AUTHORS[author], _KINDS[kind], speaker)
    except KeyError as error:
        raise JournalCorrupt("a stored span cannot be decoded") from error
