"""Block a tool call in which the model wrote one of our marks, so that none reaches a file."""

from __future__ import annotations

import json
from typing import Any

from magic_hermes_governor.attribution import hermes
from magic_hermes_governor.fail_open import failing_open

from . import internals, sessions

_HARMLESS = ("read_file", "search_files", "session_search", "web_search", "clarify", "todo")


def on_tool_call(
    tool_name: str = "", args: Any = None, session_id: str = "", task_id: str = "", **_: Any
) -> dict[str, str] | None:
    """Block the call, unless the user or the file that it changes already had that text."""
    with failing_open("checking a call for our marks"):
        name, arguments = hermes.called_tool(tool_name, json.dumps(args))
        if name.startswith("ctx_") or name in _HARMLESS:
            return None
        if session := sessions.find(session_id):
            from magic_hermes_governor.activity.steps import paths_in
            from magic_hermes_governor.conversation import imitated, marks_in, refusal_of

            given = json.loads(arguments)
            if marks := marks_in(given):
                files = [internals.file_text(path, task_id) for path in paths_in(given)]
                known = "\n".join([session.prompt, *files])
                marks = {mark: advice for mark, advice in marks.items() if mark not in known}
            if marks := marks and imitated(marks, session.conversation.snapshot()):
                return {"action": "block", "message": refusal_of(marks)}
    return None
