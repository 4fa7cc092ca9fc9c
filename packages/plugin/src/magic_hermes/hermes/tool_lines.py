"""One plain line for a save or a recall, where Hermes would show `ctx_memor 0.0s`.

Hermes has no way for a plugin to label a tool, so we wrap the function that writes the line.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import one_line, printable

_CHARS = 72
_VERBS = {
    "ctx_memory": {"write": "remember", "update": "revise", "merge": "merge", "archive": "forget"},
    "ctx_note": {"write": "note", "update": "note", "dismiss": "dismiss"},
}
_SUBJECTS = {"ctx_memory": "memories", "ctx_note": "notes", "ctx_expand": "earlier messages"}


def install() -> None:
    display: Any = sys.modules.get("agent.display")
    theirs = getattr(display, "_get_cute_tool_message", None)
    if theirs is None or theirs.__module__ == __name__:
        return

    def line(name: str, arguments: Any, duration: float, result: Any = None, **more: Any) -> Any:
        if not (said := isinstance(arguments, Mapping) and describe(name, arguments)):
            return theirs(name, arguments, duration, result=result, **more)
        _, failure = display._detect_tool_failure(name, result)
        return f"{display.get_skin_tool_prefix()} 🧠 {said}  {duration:.1f}s{failure}"

    display._get_cute_tool_message = line


def describe(tool: str, arguments: Mapping[str, Any]) -> str:
    """Empty for a tool that is not about memory."""
    if tool != "ctx_search" and tool not in _SUBJECTS:
        return ""
    action = str(arguments.get("action") or ("write" if arguments.get("content") else ""))
    verb = _VERBS.get(tool, {}).get(action, "recall")
    ids = arguments.get("ids") or arguments.get("note_id") or []
    numbers = ", ".join(f"#{n}" for n in (ids if isinstance(ids, list) else [ids]))
    subject = arguments.get("content") or arguments.get("query") or numbers
    text = mask(str(subject or _SUBJECTS.get(tool, "history")))
    return f"{verb:9} {printable(one_line(text, _CHARS))}"
