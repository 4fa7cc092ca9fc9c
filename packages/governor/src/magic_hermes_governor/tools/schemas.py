"""The five tools. Argument names are Magic Context's, so that a conversation can change backend."""

from __future__ import annotations

from typing import Any

CATEGORIES = ("PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING")
MEMORY_ACTIONS = ("write", "update", "merge", "archive", "get", "list")
NOTE_ACTIONS = ("write", "read", "update", "dismiss")
NOTE_FILTERS = ("active", "dismissed", "all", "pending", "ready")

REF_PROPERTIES: dict[str, Any] = {
    "ref": {"type": "string", "description": "From a folded stub or a search hit."},
    "page": {"type": "number", "description": "Of long content, from 1."},
}

_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}


def _tool(name: str, description: str, /, **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "parameters": parameters}


def _choice(values: tuple[str, ...]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


SCHEMAS = [
    _tool(
        "ctx_search",
        "Search everything said and done here and in earlier conversations, folded or not:"
        " messages, tool output, paths, notes and memories. Use a few distinctive words.",
        query=_TEXT,
        limit=_NUMBER,
        sources={"type": "array", "items": _choice(("message", "memory", "note"))},
    ),
    _tool(
        "ctx_expand",
        "Read folded content again, exactly. Give a ref, or one ordinal as message, or start and"
        " end for a range; a range shortens tool output unless verbose is true.",
        **REF_PROPERTIES,
        message=_NUMBER,
        start=_NUMBER,
        end=_NUMBER,
        verbose={"type": "boolean"},
    ),
    _tool(
        "ctx_reduce",
        "Fold large messages that you are done with; they stay searchable. An empty drop lists"
        " the largest with their ordinals. Drop many at once: each call costs the prompt cache.",
        drop={"type": "string", "description": 'Ordinals and ranges, such as "5,8-12".'},
    ),
    _tool(
        "ctx_note",
        "Notes for later in this conversation. Open notes stay in view when history is folded.",
        action=_choice(NOTE_ACTIONS),
        content=_TEXT,
        note_id=_NUMBER,
        filter=_choice(NOTE_FILTERS),
        limit=_NUMBER,
        offset=_NUMBER,
        surface_condition={"type": "string", "description": "Needs Magic Context; omit it."},
    ),
    _tool(
        "ctx_memory",
        "Facts that later conversations should start with: rules, decisions, constraints, values."
        " One fact each. write needs content and category; the other actions need ids.",
        action=_choice(MEMORY_ACTIONS),
        content=_TEXT,
        category=_choice(CATEGORIES),
        ids={"type": "array", "items": _NUMBER},
        limit=_NUMBER,
        reason=_TEXT,
    ),
]
