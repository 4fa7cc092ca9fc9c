"""Word the terminal's line for a save or a recall, where Hermes would show `ctx_memor 0.0s`."""

from __future__ import annotations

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


def describe(tool: str, arguments: Any) -> str:
    """Return the line for a call, or nothing if the tool is not about memory."""
    if not isinstance(arguments, Mapping) or tool not in ("ctx_search", *_SUBJECTS):
        return ""
    action = str(arguments.get("action") or ("write" if arguments.get("content") else ""))
    verb = _VERBS.get(tool, {}).get(action, "recall")
    ids = arguments.get("ids") or arguments.get("note_id") or []
    numbers = ", ".join(f"#{n}" for n in (ids if isinstance(ids, list) else [ids]))
    subject = arguments.get("content") or arguments.get("query") or numbers
    text = mask(str(subject or _SUBJECTS.get(tool, "history")))
    return f"{verb:9} {printable(one_line(text, _CHARS))}"
