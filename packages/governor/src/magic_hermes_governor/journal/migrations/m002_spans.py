"""Who said each part of each message. Old ones are read for it, with what state.db knows."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ...attribution.rules import attribute
from ...attribution.spans import DELEGATOR, SCHEDULER, Span, Voice
from ...errors import JournalCorrupt
from ...message import Message
from .. import authorship
from ..records import unpack
from ..sqlite import connect_read_only, run_script

_SCHEMA = """
CREATE TABLE spans (
    message INTEGER NOT NULL,
    start   INTEGER NOT NULL,  -- in characters of the message's text
    stop    INTEGER NOT NULL,
    author  TEXT NOT NULL,
    kind    TEXT NOT NULL,
    speaker TEXT NOT NULL,
    PRIMARY KEY (message, start)
) WITHOUT ROWID;
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
    sessions = _host_sessions(home)
    conversations = db.execute(
        "SELECT DISTINCT conversation, coalesce(owner, ''), EXISTS (SELECT 1 FROM state"
        "  WHERE state.conversation = messages.conversation AND name = 'delegated by')"
        " FROM messages LEFT JOIN conversations ON conversations.id = conversation"
    ).fetchall()
    for conversation, owner, is_delegated in conversations:
        source, chat_type = sessions.get(conversation, ("", ""))
        if is_delegated or source == "subagent":
            voice = DELEGATOR
        elif source == "cron" or conversation.startswith("cron_"):
            voice = SCHEDULER
        else:
            voice = Voice(owner, shared=bool(owner) and chat_type != "dm")
        _attribute_all(db, conversation, voice)


def _attribute_all(db: sqlite3.Connection, conversation: str, voice: Voice) -> None:
    tools: dict[str, str] = {}
    sql = "SELECT id FROM messages WHERE conversation = ? ORDER BY id"
    for (message_id,) in db.execute(sql, [conversation]).fetchall():
        (body,) = db.execute("SELECT body FROM messages WHERE id = ?", [message_id]).fetchone()
        with suppress(JournalCorrupt):
            message = unpack(body)
            tools.update((call.id, call.name) for call in message.calls)
            if message.role == "user" and voice.shared:
                spans, voice = _of_named_speaker(message, voice)
            else:
                spans = attribute(message.role, message.text, voice, tools.get(message.call_id, ""))
            authorship.write(db, {message_id: spans})


def _of_named_speaker(message: Message, last: Voice) -> tuple[tuple[Span, ...], Voice]:
    """A shared chat's owner was only the first to speak. A name in the message says who did."""
    named = attribute("user", message.text, Voice(shared=True))
    if name := next((span.speaker for span in named if span.speaker), ""):
        return named, Voice(name, shared=True)
    return attribute("user", message.text, last), last


def _host_sessions(home: Path | None) -> dict[str, tuple[str, str]]:
    if home is None:
        return {}
    try:
        with closing(connect_read_only(home / "state.db")) as host:
            rows = host.execute("SELECT id, source, chat_type FROM sessions")
            return {session: (source, chat_type) for session, source, chat_type in rows}
    except sqlite3.Error:
        return {}
