"""Past conversations, for the Dreamer: the same user's, and only what was said in this scope."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.journal import attended_conversations, spoken_refs
from magic_hermes_governor.transcript import Transcript

from .entries import UpstreamEntries
from .pi_messages import Json
from .project import upstream_project
from .session import stored_session_id


def list_sessions(context: ConversationContext) -> list[bridge.SessionInfo]:
    project = upstream_project(context.viewer.learning)
    return [
        bridge.SessionInfo(session, project, int(updated * 1000))
        for session, (_, updated) in _conversations(context).items()
    ]


def load_session(context: ConversationContext, session: str) -> Iterator[bridge.Entry]:
    """Every message keeps its place, since upstream counts them. Tool output is not wanted."""
    if not (found := _conversations(context).get(session)):
        return
    journal, conversation = context.transcript.journal, found[0]
    # A line that a branch shares would be read twice, and pass for the user's repeating it.
    shown = spoken_refs(journal, conversation, context.viewer.scope.key)
    masked = partial(context.visibility.shown, conversation=conversation)
    for entry in UpstreamEntries(Transcript(journal, conversation)).current():
        yield entry._replace(message=partial(_spoken, entry, masked if entry.id in shown else None))


def _conversations(context: ConversationContext) -> dict[str, tuple[str, float]]:
    journal = context.transcript.journal
    return {
        stored_session_id(journal, each.id) or each.id: (each.id, each.updated)
        for each in attended_conversations(
            journal, context.transcript.owner, context.viewer.scope.key
        )
    }


def _spoken(entry: bridge.Entry, masked: Callable[[str], str] | None) -> Json:
    message = entry.message() if callable(entry.message) else entry.message
    texts = [part["text"] for part in message["content"] if part["type"] == "text"]
    parts = [{"type": "text", "text": masked(text)} for text in texts] if masked else []
    return {**message, "content": parts}
