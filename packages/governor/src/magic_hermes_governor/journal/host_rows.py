"""A row of the `messages` table in Hermes' state.db, as the message that it was."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

_STRUCTURED = "\0json:"
_JSON_COLUMNS = ("tool_calls", "reasoning_details", "codex_reasoning_items", "codex_message_items")
_TEXT_COLUMNS = ("tool_call_id", "tool_name", "finish_reason", "reasoning", "reasoning_content")


def as_chat(row: Mapping[str, Any]) -> dict[str, Any]:
    content = row["content"]
    if isinstance(content, bytes):
        content = content.decode("utf-8", "replace")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = _decoded(content.removeprefix(_STRUCTURED)) or content
    lists = {name: _decoded(row.get(name)) for name in _JSON_COLUMNS}
    extras = {name: value for name, value in lists.items() if isinstance(value, list)}
    extras |= {name: row[name] for name in (*_TEXT_COLUMNS, "timestamp") if row.get(name)}
    return {"role": row["role"], "content": content, **extras}


def _decoded(text: object) -> Any:
    """Hermes itself reads past a damaged column."""
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
