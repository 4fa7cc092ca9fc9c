"""After a rewind, a new upstream session takes over the summaries that still hold. That alone
would keep what was learnt from the undone turns, and lose notes that are older than they are."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypedDict

import magic_hermes_bridge as bridge
from magic_hermes_governor.transcript import Transcript
from magic_hermes_store import StoreReader

from .entries import TOOL_RUN
from .session_names import possible_conversations

_CallTool = Callable[[str, Mapping[str, Any]], bridge.ToolResult]

# The historian does not write a fact again that is archived in the same words, and the turns that
# remain may well bear this one out.
_WITHDRAWN = " (learnt before an undo)"


class Rewind(TypedDict):
    session: str
    """The upstream session that was left."""
    until: float
    """When the last turn that remains had ended."""


def rewind_of(session: str, transcript: Transcript) -> Rewind:
    replies = (entry.created for entry in reversed(transcript.entries) if entry.role == "assistant")
    return Rewind(session=session, until=next(replies, 0.0))


def keep_notes(rewind: Rewind, session: str, store: StoreReader, call_tool: _CallTool) -> None:
    """`session` has started, and so has the notes that upstream gave it."""
    inherited = {note.content for note in store.open_notes(session)}
    for note in store.notes_until(rewind["session"], rewind["until"]):
        if note.content not in inherited:
            call_tool("ctx_note", {"action": "write", "content": note.content})


def withdraw_memories(
    rewind: Rewind, transcript: Transcript, store: StoreReader, call_tool: _CallTool
) -> None:
    """Those that were written with a summary that no longer holds."""
    since = _first_lost_summary(rewind["session"], {e.ref for e in transcript.entries}, store)
    for memory in store.learnt_since(since) if since else ():
        if transcript.id in possible_conversations(memory.source_session):
            if _WITHDRAWN not in memory.content:
                marked = f"{memory.content}{_WITHDRAWN} #{memory.id}"
                call_tool("ctx_memory", {"action": "update", "ids": [memory.id], "content": marked})
            call_tool("ctx_memory", {"action": "archive", "ids": [memory.id], "reason": "undone"})


def _first_lost_summary(session: str, refs: Collection[str], store: StoreReader) -> float:
    """When it was written. 0 if all still hold."""
    written = 0.0
    for end, created in store.summaries(session):
        if end.removeprefix(TOOL_RUN) in refs:
            break
        written = created
    return written
