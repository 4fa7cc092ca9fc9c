"""Find the conversations in a file: ours, Hermes' exports and saves, or OpenAI-style messages."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ..journal.archive import Archive, ArchivedMessage
from ..message import Message
from . import export_format
from .documents import documents
from .errors import InvalidImport
from .export_format import Memories
from .messages import read_message, read_time, written_at
from .placement import Placement

MAX_ID_CHARS = 200

Place = Callable[[Mapping[str, Any]], Placement]


@dataclass
class Contents:
    conversations: list[Archive] = field(default_factory=list)
    memories: list[Memories] = field(default_factory=list)


def read_contents(text: str, session: str | None, place: Place) -> Contents:
    """All of it is checked before any of it is imported."""
    contents, loose = Contents(), []
    for where, value in _items(text):
        with _at(where):
            if export_format.is_ours(value) and "memories" in value:
                contents.memories.append(export_format.read_memories(value))
            elif isinstance(value, dict) and "messages" in value and "role" not in value:
                contents.conversations.append(_conversation(value, place))
            elif not _is_header(value):
                loose.append(read_message(value))
            if loose and contents.conversations:
                raise InvalidImport("the file mixes single messages with whole conversations")
    if loose:
        contents.conversations.append(_archive({}, loose, place))
    if not contents.memories and not any(archive.said for archive in contents.conversations):
        raise InvalidImport("it holds no messages")
    return _named(contents, session)


def _items(text: str) -> Iterator[tuple[str, Any]]:
    for line, value in documents(text):
        if not isinstance(value, list):
            yield f"line {line}", value
            continue
        for number, item in enumerate(value, 1):
            yield f"item {number} of the list at line {line}", item


def _conversation(value: dict[str, Any], place: Place) -> Archive:
    if not isinstance(value["messages"], list):
        raise InvalidImport('"messages" must be a list')
    messages = []
    for number, raw in enumerate(value["messages"], 1):
        with _at(f"message {number}"):
            messages += [] if _is_header(raw) else [read_message(raw)]
    if export_format.is_ours(value):
        return export_format.read_conversation(value, messages)
    return _archive(value, messages, place)


def _archive(about: Mapping[str, Any], messages: list[Message], place: Place) -> Archive:
    scope, owner = place(about)
    stamps = [written_at(message.source) for message in messages]
    started = read_time(about.get("started_at") or about.get("session_start"))
    stamp = next(filter(None, [started, *stamps]), time.time())
    said = []
    for message, own in zip(messages, stamps, strict=True):
        stamp = own or stamp
        said.append(ArchivedMessage(message, stamp, scope))
    name = about.get("session_id") or about.get("id")
    return Archive(str(name) if isinstance(name, (str, int)) else "", said, owner)


def _is_header(value: Any) -> bool:
    """The first line of a gateway's transcript."""
    return isinstance(value, dict) and value.get("role") == "session_meta"


def _named(contents: Contents, session: str | None) -> Contents:
    found = contents.conversations
    if session is not None:
        found = _renamed(found, session)
    names = [archive.id for archive in found]
    for name in (*names, *(later for archive in found for later in archive.sessions)):
        if not name.strip():
            raise InvalidImport("it does not name its conversation; give --session ID")
        if not name.isprintable() or len(name) > MAX_ID_CHARS:
            raise InvalidImport(f"a session id must be printable, and at most {MAX_ID_CHARS} long")
    return Contents(found, contents.memories if session is None else [])


def _renamed(found: list[Archive], session: str) -> list[Archive]:
    if chosen := [archive for archive in found if session in (archive.id, *archive.sessions)]:
        return chosen
    if len(found) == 1:
        return [replace(found[0], id=session, sessions=[])]
    if not found or any(archive.id for archive in found):
        raise InvalidImport(
            f"it holds {len(found)} conversations, and none is {session!r};"
            " leave out --session to import it all"
        )
    return [replace(archive, id=f"{session}-{n}") for n, archive in enumerate(found, 1)]


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidImport as error:
        raise InvalidImport(f"{where}: {error}") from None
