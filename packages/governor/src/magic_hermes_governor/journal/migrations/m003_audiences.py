"""Format 3 records origins and participants. A shared chat stops belonging to its first speaker."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

_UNKNOWN_API_CALLERS = "api:unknown"
_PRIVATE_CHAT_TYPES = ("", "dm", "direct", "private", "webhook")
_UNATTENDED = {"cron": "cron", "subagent": "delegated"}
_COLUMNS = ("id", "source", "user_id", "chat_id", "chat_type", "session_key")
# Hermes puts `[name] ` before a message only in a shared session, and after its own notes.
_NAMED = re.compile(r"(?:\A|\][\n ]+)\[(?!Voice input|(?:\w{3} )?\d{4}-\d\d-)[^\n\]]{1,240}\] ")


class _HostSession(NamedTuple):
    source: str = ""
    chat: str = ""
    """The reader that stands for its chat. It is empty outside a gateway."""
    person: str = ""
    is_shared: bool = False


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    db.execute("CREATE INDEX conversations_by_owner ON conversations (owner)")
    sessions = _host_sessions(home / "state.db") if home else {}
    hosted: dict[str, _HostSession] = {}
    for session, conversation in db.execute("SELECT id, conversation FROM sessions").fetchall():
        if session in sessions and not hosted.get(conversation, _HostSession()).chat:
            hosted[conversation] = sessions[session]
    sql = "SELECT conversation, json_extract(value, '$') FROM state WHERE name = 'delegated by'"
    parents = dict(db.execute(sql))
    readers: dict[str, str] = {}
    # A task is saved after the conversation that delegated it.
    conversations = db.execute("SELECT id, owner FROM conversations ORDER BY created").fetchall()
    for conversation, owner in conversations:
        if parent := parents.get(conversation):
            origin, reader = "delegated", readers.get(parent, owner)
        else:
            session = hosted.get(conversation, _HostSession())
            people = _people(db, conversation, owner, session)
            origin, reader = _audience(db, conversation, owner, session, people)
            _set_state(db, conversation, "participants", dict.fromkeys(people, ""))
        _set_state(db, conversation, "origin", origin)
        readers[conversation] = reader
        if reader != owner:
            _move(db, conversation, owner, reader)
        elif owner:  # a gateway's folder, or a cron job's, was taken for its users' project
            db.execute(
                "UPDATE messages SET scope = ? WHERE conversation = ? AND scope GLOB 'project:*'",
                [f"user:{owner}", conversation],
            )


def _host_sessions(path: Path) -> dict[str, _HostSession]:
    """Read Hermes' sessions without leaving a file behind. An unreadable store has none."""
    path = path.resolve()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    mode = "ro" if Path(f"{path}-wal").exists() else "rw" if may_write else "ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)) as host:
            known = {column for _, column, *_ in host.execute("PRAGMA table_info(sessions)")}
            columns = ", ".join(column if column in known else "NULL" for column in _COLUMNS)
            rows = host.execute(f"SELECT {columns} FROM sessions").fetchall()
    except sqlite3.Error:
        return {}
    return {row[0]: _host_session(*(str(value or "") for value in row)) for row in rows}


def _host_session(
    session: str, source: str, user: str, chat: str, chat_type: str, key: str
) -> _HostSession:
    if source == "api_server":
        return _HostSession(source, "chat:api:", _UNKNOWN_API_CALLERS)
    if not source or not (user or key):
        return _HostSession(source)
    # Older rows have only the key: agent:PROFILE:PLATFORM:TYPE:CHAT...
    keyed_type, keyed_chat = [*key.split(":")[3:5], "", ""][:2]
    chat = chat or keyed_chat or session
    is_slack_group = source == "slack" and chat.startswith(("C", "G"))
    return _HostSession(
        source,
        f"chat:{source}:{chat}",
        f"{source}:{user}" if user and not user.startswith("system:") else "",
        is_slack_group or (chat_type or keyed_type) not in _PRIVATE_CHAT_TYPES,
    )


def _people(
    db: sqlite3.Connection, conversation: str, owner: str, session: _HostSession
) -> list[str]:
    """List who certainly spoke, the owner first. Each turn was filed in its speaker's scope."""
    sql = "SELECT DISTINCT scope FROM messages WHERE conversation = ? AND scope GLOB 'user:*'"
    people = {owner, *(scope.removeprefix("user:") for (scope,) in db.execute(sql, [conversation]))}
    if session.is_shared:
        people.add(session.person)
    return sorted(people - {""}, key=lambda person: (person != owner, person))


def _audience(
    db: sqlite3.Connection, conversation: str, owner: str, session: _HostSession, people: list[str]
) -> tuple[str, str]:
    """Return the conversation's origin and its reader."""
    if session.person == _UNKNOWN_API_CALLERS:
        return "direct", _UNKNOWN_API_CALLERS
    if session.is_shared:
        return "shared", session.chat
    if len(people) > 1 or (owner and not session.chat and _names_speakers(db, conversation)):
        return "shared", session.chat or f"chat:{people[0].partition(':')[0]}:{conversation}"
    if owner:
        return "direct", owner
    if conversation.startswith("cron_"):
        return "cron", ""
    return ("terminal" if session.chat else _UNATTENDED.get(session.source, "terminal")), ""


def _names_speakers(db: sqlite3.Connection, conversation: str) -> bool:
    sql = "SELECT body FROM messages WHERE conversation = ? AND role = 'user'"
    return any(_NAMED.search(_text_of(body)) for (body,) in db.execute(sql, [conversation]))


def _text_of(body: bytes) -> str:
    """Return a message's first text, or nothing if the message is damaged."""
    try:
        content = json.loads(zlib.decompress(body).decode("utf-8", "surrogatepass"))["content"]
        return content if isinstance(content, str) else str(content[0]["text"])
    except (zlib.error, ValueError, LookupError, TypeError):
        return ""


def _move(db: sqlite3.Connection, conversation: str, owner: str, reader: str) -> None:
    """Give it to its reader. What the terminal said before a handoff keeps its own scope."""
    is_chat = reader != _UNKNOWN_API_CALLERS
    db.execute("UPDATE conversations SET owner = ? WHERE id = ?", [reader, conversation])
    db.execute(
        "UPDATE messages SET scope = ? WHERE conversation = ? AND (? OR scope GLOB 'user:*')",
        [reader if is_chat else f"user:{reader}", conversation, bool(owner) or not is_chat],
    )


def _set_state(db: sqlite3.Connection, conversation: str, name: str, value: object) -> None:
    if value:
        db.execute(
            "INSERT OR REPLACE INTO state (conversation, name, value) VALUES (?, ?, ?)",
            [conversation, name, json.dumps(value)],
        )
