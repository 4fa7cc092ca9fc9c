"""Keep Hermes' own memory tool from saving a second time what a personal memory holds.

Its files go into the prompt of everyone on the profile, so the copy would also be a leak.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from magic_hermes_governor.fail_open import failing_open

from . import sessions


def on_tool_call(
    tool_name: str = "", args: Any = None, session_id: str = "", **_: Any
) -> dict[str, str] | None:
    if tool_name != "memory" or not isinstance(args, Mapping):
        return None
    with failing_open("comparing a memory with ours"):
        if (session := sessions.find(session_id)) is None:
            return None
        conversation = session.conversation
        journal = conversation.transcript.journal
        store = session.profile.memories(conversation.scope, lambda: journal)
        for operation in args.get("operations") or [args]:
            is_new = operation.get("action") == "add"
            if is_new and (same := store.personal_like(str(operation.get("content") or ""))):
                said = f"ctx_memory has this as #{same.id}, and a fact is kept in one place only."
                return {"action": "block", "message": f"Nothing was changed: {said}"}
    return None
