"""Keep Hermes' own `memory` and `session_search` from passing private words on.

Both are one for the whole profile: its memory files go into everyone's prompt, and its search finds
everyone's sessions.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.fail_open import failing_open

from . import sessions

if TYPE_CHECKING:
    from .session import AgentSession


def on_tool_call(
    tool_name: str = "", args: Any = None, session_id: str = "", **_: Any
) -> dict[str, str] | None:
    if tool_name not in ("memory", "session_search") or not isinstance(args, Mapping):
        return None
    with failing_open("checking a call of Hermes' own tools"):
        if session := sessions.find(session_id):
            is_search = tool_name == "session_search"
            if reason := _against_search(session) if is_search else _against_saving(session, args):
                return {"action": "block", "message": reason}
    return None


def _against_search(session: AgentSession) -> str:
    if session.conversation.viewer.is_shared or session.profile.serves_several_people():
        return "This would read other people's private chats. Search with ctx_search."
    return ""


def _against_saving(session: AgentSession, args: Mapping[str, Any]) -> str:
    viewer, journal = session.conversation.viewer, session.conversation.journal
    writes = [each for each in args.get("operations") or [args] if each.get("action") != "remove"]
    if args.get("target") == "user" and session.withholds_user_profile:  # even an error quotes it
        return "Nothing was changed: that profile is the owner's. Save this with ctx_memory."
    if writes and not viewer.is_owner and session.profile.serves_several_people():
        return "Nothing was changed: other people would be shown this. Save it with ctx_memory."
    store = session.profile.memories(viewer, lambda: journal)
    for write in writes:
        is_new = write.get("action") == "add"
        if is_new and (same := store.personal_like(str(write.get("content") or ""))):
            kept = f"ctx_memory has this as #{same.id}, and a fact is kept in one place only."
            return f"Nothing was changed: {kept}"
    return ""
