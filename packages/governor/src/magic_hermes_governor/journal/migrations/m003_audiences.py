"""Conversations' origins and participants. A shared chat stops belonging to its first speaker."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..audience import ORIGIN, PARTICIPANTS, TERMINAL, Origin, shared_chat
from ..places import UNKNOWN_API_CALLERS, audience_of, host_sessions, place_of
from ..state import DELEGATED_BY


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    db.execute("CREATE INDEX conversations_by_owner ON conversations (owner)")
    rows = {row["id"]: row for row in host_sessions(home)} if home else {}
    hosted: dict[str, Mapping[str, Any]] = {}
    for session, conversation in db.execute("SELECT id, conversation FROM sessions").fetchall():
        if session in rows and not place_of(hosted.get(conversation, {})):
            hosted[conversation] = rows[session]
    parents = dict(
        db.execute(
            "SELECT conversation, json_extract(value, '$') FROM state WHERE name = ?",
            [DELEGATED_BY.key],
        )
    )
    readers: dict[str, str] = {}
    # A task is saved after the conversation that delegated it.
    conversations = db.execute("SELECT id, owner FROM conversations ORDER BY created").fetchall()
    for conversation, owner in conversations:
        origin: Origin
        if parent := parents.get(conversation):
            origin, reader = "delegated", readers.get(parent, owner)
        else:
            row = hosted.get(conversation, {})
            people = _people(db, conversation, owner, row)
            origin, reader = _audience(db, conversation, owner, row, people)
            _set_state(db, conversation, PARTICIPANTS.key, dict.fromkeys(people, ""))
        _set_state(db, conversation, ORIGIN.key, origin)
        readers[conversation] = reader
        if reader != owner:
            _move(db, conversation, owner, reader)
        elif owner:  # a gateway's folder, or a cron job's, was taken for its users' project
            db.execute(
                "UPDATE messages SET scope = ? WHERE conversation = ? AND scope GLOB 'project:*'",
                [f"user:{owner}", conversation],
            )


def _people(
    db: sqlite3.Connection, conversation: str, owner: str, row: Mapping[str, Any]
) -> list[str]:
    """Those who certainly spoke. Each turn was filed in the scope of its speaker."""
    sql = "SELECT DISTINCT scope FROM messages WHERE conversation = ? AND scope GLOB 'user:*'"
    people = {owner, *(scope.removeprefix("user:") for (scope,) in db.execute(sql, [conversation]))}
    if (place := place_of(row)) and place.is_shared:
        people.add(place.person)
    return sorted(people - {TERMINAL})


def _audience(
    db: sqlite3.Connection, conversation: str, owner: str, row: Mapping[str, Any], people: list[str]
) -> tuple[Origin, str]:
    origin, reader = audience_of(row)
    place = place_of(row)
    if reader == UNKNOWN_API_CALLERS or (place and place.is_shared):
        return origin, reader
    if len(people) > 1 or (owner and not place and _names_speakers(db, conversation)):
        fallback = shared_chat(people[0].partition(":")[0], conversation)
        return "shared", place.chat_reader if place else fallback
    if owner:
        return "direct", owner
    if conversation.startswith("cron_"):
        return "cron", TERMINAL
    return ("terminal" if place else origin), TERMINAL


def _names_speakers(db: sqlite3.Connection, conversation: str) -> bool:
    """Hermes puts the sender's name in front of a message only where a session is shared."""
    named = db.execute(
        "SELECT 1 FROM messages JOIN spans ON message = id"
        " WHERE conversation = ? AND speaker GLOB 'name:*' LIMIT 1",
        [conversation],
    )
    return named.fetchone() is not None


def _move(db: sqlite3.Connection, conversation: str, owner: str, reader: str) -> None:
    """What the terminal said before it handed its session to a chat stays in its own scope."""
    is_chat = reader != UNKNOWN_API_CALLERS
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
