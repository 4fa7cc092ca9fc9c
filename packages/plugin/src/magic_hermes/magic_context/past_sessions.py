"""Past conversations, for the Dreamer: the same user's, and only what was said in this scope."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation.backend import ConversationContext
from magic_hermes_governor.journal.transcript import Transcript

from .entries import UpstreamEntries
from .pi_messages import Json
from .session import upstream_project

# Nobody types in a cron job or a delegated child, so their prompts are not the user's words.
_CONVERSATIONS = """
    SELECT coalesce(
        (SELECT json_extract(value, '$.id') FROM state WHERE conversation = c.id
            AND name = 'upstream session' AND json_extract(value, '$.conversation') = c.id),
        c.id
    ), c.id, c.updated
    FROM conversations c
    WHERE c.owner = ? AND c.id IN (SELECT conversation FROM messages WHERE scope = ?)
        AND c.id NOT IN (SELECT conversation FROM state WHERE name = 'delegated by')
        AND c.id NOT GLOB 'cron_*'
"""
# A branch shares its parent's messages, and a line read twice would pass for a user's repeating it.
_SAID_HERE = "SELECT ref FROM messages WHERE conversation = ? AND scope = ? AND role != 'tool'"


def list_sessions(context: ConversationContext) -> list[bridge.SessionInfo]:
    project = upstream_project(context.scope)
    return [
        bridge.SessionInfo(session, project, int(updated * 1000))
        for session, (_, updated) in _conversations(context).items()
    ]


def load_session(context: ConversationContext, session: str) -> Iterator[bridge.Entry]:
    """Every message keeps its place, since upstream counts them. Tool output is not wanted."""
    if not (found := _conversations(context).get(session)):
        return
    journal, conversation = context.transcript.journal, found[0]
    shown = {ref for (ref,) in journal.query(_SAID_HERE, [conversation, context.scope.key])}
    for entry in UpstreamEntries(Transcript(journal, conversation)).current():
        yield entry if entry.id in shown else entry._replace(message=partial(_blank, entry))


def _conversations(context: ConversationContext) -> dict[str, tuple[str, float]]:
    transcript = context.transcript
    rows = transcript.journal.query(_CONVERSATIONS, [transcript.owner, context.scope.key])
    return {session: (conversation, updated) for session, conversation, updated in rows}


def _blank(entry: bridge.Entry) -> Json:
    message = entry.message() if callable(entry.message) else entry.message
    return {**message, "content": []}
