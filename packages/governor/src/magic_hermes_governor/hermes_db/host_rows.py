"""The rows of the `messages` table in Hermes' state.db, as the messages that they were."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..journal.database import Journal
from ..journal.sqlite import connect_read_only
from .chats import host_session

_STRUCTURED = "\0json:"
_JSON_COLUMNS = ("tool_calls", "reasoning_details", "codex_reasoning_items", "codex_message_items")
_TEXT_COLUMNS = ("tool_call_id", "tool_name", "finish_reason", "reasoning", "reasoning_content")


def sessions_of(journal: Journal, conversations: Sequence[str]) -> list[str]:
    """The ids under which Hermes stores these."""
    sql = "SELECT id FROM sessions WHERE conversation IN (SELECT value FROM json_each(?))"
    named = [name for (name,) in journal.query(sql, [json.dumps(list(conversations))])]
    return [host_session(name) for name in (*conversations, *named)]


def read_host_rows(home: Path, sessions: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """Of these sessions or of all, oldest first, as far as the file can be read."""
    sql = "SELECT * FROM messages WHERE role IN ('user', 'assistant', 'tool')"
    listed = [] if sessions is None else [json.dumps(list(sessions))]
    if listed:
        sql += " AND session_id IN (SELECT value FROM json_each(?))"
    with suppress(sqlite3.Error), closing(connect_read_only(home / "state.db")) as host:
        host.row_factory = sqlite3.Row
        host.text_factory = lambda raw: raw.decode("utf-8", "replace")
        yield from map(dict, host.execute(f"{sql} ORDER BY id", listed))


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
