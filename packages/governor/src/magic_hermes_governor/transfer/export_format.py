"""What `export` writes: JSON Lines, with a conversation or the memories of a scope on each.

A conversation's `messages` are as Hermes had them, so any reader of Hermes' exports can read ours.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..journal.archive import Archive, ArchivedFact, ArchivedMessage
from ..message import Message
from .errors import InvalidImport
from .messages import read_time

FORMAT = "magic-hermes"
VERSION = 1
_REF = re.compile(r"m[0-9a-f]{12}")
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_LARGEST_ID = 2**53


class Memories(NamedTuple):
    scope: str
    facts: list[ArchivedFact]


def conversation_line(archive: Archive) -> bytes:
    return _line(
        id=archive.id,
        sessions=archive.sessions,
        owner=archive.owner,
        messages=[said.message.source for said in archive.said],
        records=[{"ref": s.ref, "scope": s.scope, "created": s.created} for s in archive.said],
        notes=[note._asdict() for note in archive.notes],
    )


def memories_line(memories: Memories) -> bytes:
    return _line(scope=memories.scope, memories=[fact._asdict() for fact in memories.facts])


def is_ours(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        return False
    if value.get("version") != VERSION:
        raise InvalidImport(f"it is not in export format {VERSION}; upgrade magic-hermes")
    return True


def read_conversation(line: dict[str, Any], messages: Sequence[Message]) -> Archive:
    records = _field(line, "records", list)
    if len(records) != len(messages):
        raise InvalidImport('"records" and "messages" differ in length')
    said = [
        ArchivedMessage(
            message, _time(record, "created"), _text(record, "scope"), _text(record, "ref")
        )
        for message, record in zip(messages, records, strict=True)
    ]
    if not all(_REF.fullmatch(each.ref) for each in said):
        raise InvalidImport('a "ref" is not one of ours')
    sessions = [_text({"sessions": name}, "sessions") for name in _field(line, "sessions", list)]
    return Archive(_text(line, "id"), said, _text(line, "owner"), sessions, _facts(line, "notes"))


def read_memories(line: dict[str, Any]) -> Memories:
    return Memories(_text(line, "scope"), _facts(line, "memories"))


def _line(**fields: Any) -> bytes:
    text = json.dumps({"format": FORMAT, "version": VERSION, **fields}, ensure_ascii=False)
    # A lone surrogate comes out as its JSON escape.
    return f"{text.translate(_LINE_BREAKS)}\n".encode("utf-8", "backslashreplace")


def _facts(line: dict[str, Any], name: str) -> list[ArchivedFact]:
    facts = [
        ArchivedFact(
            _field(fact, "id", int),
            _text(fact, "category"),
            _text(fact, "content"),
            _field(fact, "active", bool),
            _time(fact, "created"),
            _time(fact, "updated"),
        )
        for fact in _field(line, name, list)
    ]
    if not all(0 < fact.id < _LARGEST_ID for fact in facts):
        raise InvalidImport(f'an "id" in "{name}" is out of range')
    return facts


def _field(holder: Any, name: str, kind: type) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(name), kind):
        raise InvalidImport(f'"{name}" is missing, or is not of type {kind.__name__}')
    return holder[name]


def _text(holder: Any, name: str) -> str:
    return str(_field(holder, name, str)).encode("utf-8", "replace").decode()


def _time(holder: Any, name: str) -> float:
    if seconds := isinstance(holder, dict) and read_time(holder.get(name)):
        return seconds
    raise InvalidImport(f'"{name}" is missing, or is not a time')
