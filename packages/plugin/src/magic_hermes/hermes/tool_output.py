"""Catch a tool's whole output, before Hermes moves a large one to a temporary file."""

from __future__ import annotations

from typing import Any

from magic_hermes_governor.fail_open import failing_open

from . import sessions

_PREVIEW_CHARS = 1_500  # of anything up to this, the preview is the whole


def on_tool_result(
    session_id: str = "", tool_call_id: str = "", result: Any = None, **_: Any
) -> None:
    if isinstance(result, str) and len(result) > _PREVIEW_CHARS and tool_call_id:
        with failing_open("keeping a tool's output"):
            if session := sessions.writable(sessions.find(session_id)):
                session.conversation.observe_output(tool_call_id, result)
