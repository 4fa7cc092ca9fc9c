"""Block a tool call that would pass private words on, or write one of our marks to a file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.attribution import hermes
from magic_hermes_governor.fail_open import failing_open

from . import internals, sessions

if TYPE_CHECKING:
    from .session import AgentSession


_HARMLESS = ("read_file", "search_files", "session_search", "web_search", "clarify", "todo")


def guard_marks(
    tool_name: str = "", args: Any = None, session_id: str = "", task_id: str = "", **_: Any
) -> dict[str, str] | None:
    """Block the call, unless the user or the file that it changes already had that text."""
    with failing_open("checking a call for our marks"):
        name, arguments = hermes.called_tool(tool_name, json.dumps(args))
        if name.startswith("ctx_") or name in _HARMLESS:
            return None
        if session := sessions.find(session_id):
            from magic_hermes_governor.activity import paths_in
            from magic_hermes_governor.conversation import imitated, marks_in, refusal_of

            given = json.loads(arguments)
            if marks := marks_in(given):
                files = [internals.file_text(path, task_id) for path in paths_in(given)]
                known = "\n".join([session.prompt, *files])
                marks = {mark: advice for mark, advice in marks.items() if mark not in known}
            if marks := marks and imitated(marks, session.conversation.snapshot()):
                return {"action": "block", "message": refusal_of(marks)}
    return None


def guard_privacy(
    tool_name: str = "", args: Any = None, session_id: str = "", **_: Any
) -> dict[str, str] | None:
    """Guard Hermes' memory, its skills and its search, each of which serves the whole profile."""
    # In a turn, a skill is written because the user asked. A review writes what it has learnt.
    is_lesson = tool_name == "skill_manage" and internals.is_background_review()
    if not (is_lesson or tool_name in ("memory", "session_search")) or not isinstance(
        args, Mapping
    ):
        return None
    with failing_open("checking a call of Hermes' own tools"):
        if session := sessions.find(session_id):
            if tool_name == "session_search":
                reason = _against_search(session)
            elif session.conversation.is_off_record:
                reason = "Nothing was changed: the user took this conversation off the record."
            else:
                reason = "" if is_lesson else _against_saving(session, args)
            if reason:
                return {"action": "block", "message": reason}
    return None


def _against_search(session: AgentSession) -> str:
    speaker = session.speaker.id if session.speaker else ""  # unknown to us if off the record
    if session.conversation.viewer.is_shared or session.profile.serves_several_people(speaker):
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
