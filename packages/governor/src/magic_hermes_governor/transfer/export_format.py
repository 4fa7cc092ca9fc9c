"""Write and read exports: JSON Lines, a line for each conversation, each scope and the erasures.

A conversation's `messages` are as Hermes had them, so any reader of Hermes' exports can read ours.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple, get_args

from ..attribution.spans import Author, Kind, Span
from ..checkpoints import Checkpoint
from ..errors import InvalidImport
from ..journal.database import Journal
from ..journal.erased import MARK, conversation_key, erasure_keys, stored_patterns
from ..journal.facts import Version
from ..journal.patterns import Form, Pattern
from ..journal.refs import MESSAGE_REF
from ..message import Message, strings_in
from ..text import storable
from ..viewer import Origin
from .archive import (
    Archive,
    ArchivedFact,
    ArchivedMessage,
    conversations,
    read,
    read_facts,
    scopes_with_memories,
)
from .documents import Spool, spool_file
from .messages import read_time

FORMAT = "magic-hermes"
VERSION = 1
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_LARGEST_ID = 2**53
_BYTES = ("salt", "head", "whole")

Erasures = list[tuple[str, Pattern]]
"""Patterns, each with the key of those for whom it holds."""


class Memories(NamedTuple):
    scope: str
    facts: list[ArchivedFact]


def export_lines(journal: Journal, conversation: str | None = None) -> Iterator[bytes]:
    """Yield the bytes of an export of everything, or of one conversation without memories."""
    if conversation is not None:
        yield from _single_conversation(journal, conversation)
        return
    journal.freeze()
    for name in conversations(journal):
        yield from _conversation_line(read(journal, name))
    yield from _erasures_line(stored_patterns(journal))
    for scope in scopes_with_memories(journal):
        memories = [_fact(fact) for fact in read_facts(journal, "memory", scope)]
        yield _line(scope=scope, memories=memories)


def _single_conversation(journal: Journal, conversation: str) -> Iterator[bytes]:
    """Read its messages only once, as freezing a journal may copy the whole file."""
    with spool_file() as spool:
        archive = read(journal, conversation)
        archive.said = Spool(spool, archive.said)
        yield from _conversation_line(archive)
        # The hashes let a guess be tested, so they go to nobody who does not need them.
        if any(MARK in text for said in archive.said for text in strings_in(said.message.source)):
            yield from _erasures_line(confined(stored_patterns(journal), archive, archive.id))


def confined(erasures: Erasures, archive: Archive, conversation: str) -> Erasures:
    """Return the erasures that hold in an archive, as erasures for that one conversation."""
    keys = erasure_keys(archive.owner, archive.id)
    return [(conversation_key(conversation), pattern) for key, pattern in erasures if key in keys]


def _erasures_line(erasures: Erasures) -> Iterator[bytes]:
    if erasures:
        yield _line(erasures=[{"reader": key, **_pattern(pattern)} for key, pattern in erasures])


def _pattern(pattern: Pattern) -> dict[str, Any]:
    return pattern._asdict() | {name: getattr(pattern, name).hex() for name in _BYTES}


def read_erasures(line: dict[str, Any]) -> Erasures:
    return [(_text(each, "reader"), _read_pattern(each)) for each in _field(line, "erasures", list)]


def _read_pattern(fields: Any) -> Pattern:
    anchor, position, length = (_field(fields, n, int) for n in ("anchor", "position", "length"))
    is_sound = (
        0 <= anchor <= sys.maxunicode and -1 <= position < length < _LARGEST_ID and length > 0
    )
    with suppress(ValueError):
        salt, head, whole = (bytes.fromhex(_text(fields, name)) for name in _BYTES)
        if is_sound and fields.get("form") in get_args(Form):
            return Pattern(anchor, position, length, salt, head, whole, fields["form"])
    raise InvalidImport('one of the "erasures" is damaged')


def _conversation_line(archive: Archive) -> Iterator[bytes]:
    """Yield a conversation's line in pieces, as it can be larger than memory."""
    about: dict[str, Any] = {"id": archive.id, "sessions": archive.sessions, "owner": archive.owner}
    about |= {"origin": archive.origin, "delegated_by": archive.delegated_by}
    yield _line(**about, participants=archive.participants).removesuffix(b"}\n")
    yield from _list("messages", (said.message.source for said in archive.said))
    yield from _list("records", map(_record, archive.said))
    yield from _list("notes", map(_fact, archive.notes))
    yield b"}\n"


def is_ours(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        return False
    if value.get("version") != VERSION:
        raise InvalidImport(f"it is not in export format {VERSION}; upgrade magic-hermes")
    return True


def read_conversation(
    line: dict[str, Any], messages: Iterable[Message], spool: IO[bytes]
) -> Archive:
    records = _field(line, "records", (list, Spool))
    if len(records) != len(line["messages"]):
        raise InvalidImport('"records" and "messages" differ in length')
    name, owner = _text(line, "id"), _text(line, "owner")
    origin = line.get("origin") or _origin_by_name(name, owner)
    if origin not in get_args(Origin):
        raise InvalidImport(f'"origin" is none of {", ".join(get_args(Origin))}')
    people = _field(line, "participants", dict) if "participants" in line else {}
    return Archive(
        name,
        Spool(spool, map(_read_record, messages, records)),
        owner,
        [_text({"sessions": later}, "sessions") for later in _field(line, "sessions", list)],
        _facts(line, "notes"),
        origin,
        {storable(person): _text(people, person) for person in people},
        _text(line, "delegated_by") if line.get("delegated_by") else None,
    )


def read_memories(line: dict[str, Any]) -> Memories:
    return Memories(_text(line, "scope"), _facts(line, "memories"))


def _line(**fields: Any) -> bytes:
    return _encoded({"format": FORMAT, "version": VERSION, **fields}) + b"\n"


def _list(name: str, items: Iterable[object]) -> Iterator[bytes]:
    yield f', "{name}": ['.encode()
    for at, item in enumerate(items):
        yield b", " + _encoded(item) if at else _encoded(item)
    yield b"]"


def _encoded(value: object) -> bytes:
    text = _LINE_BREAKS.sub(lambda c: f"\\u{ord(c[0]):04x}", json.dumps(value, ensure_ascii=False))
    return text.encode("utf-8", "backslashreplace")  # a lone surrogate becomes its JSON escape


def _record(said: ArchivedMessage) -> dict[str, Any]:
    record = {"ref": said.ref, "scope": said.scope, "created": said.created, "spans": said.spans}
    record |= {"checkpoint": said.checkpoint.to_json()} if said.checkpoint else {}
    return record | ({"withheld": said.known_as} if said.known_as else {})


def _read_record(message: Message, record: Any) -> ArchivedMessage:
    if not MESSAGE_REF.fullmatch(ref := _text(record, "ref")):
        raise InvalidImport('a "ref" is not one of ours')
    try:
        spans = tuple(
            Span(int(start), int(stop), Author(author), Kind(kind), storable(speaker))
            for start, stop, author, kind, speaker in record.get("spans", ())
        )
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise InvalidImport('"spans" must hold [start, stop, author, kind, speaker]') from None
    edges = [0, *(edge for span in spans for edge in span[:2]), len(message.text)]
    is_current = edges == sorted(edges) and edges[::2] == edges[1::2]  # unless it was edited
    created, scope = _time(record, "created"), _text(record, "scope")
    known_as = None
    if "withheld" in record:
        pair = dict(zip(("fingerprint", "digest"), _field(record, "withheld", list), strict=False))
        known_as = _text(pair, "fingerprint"), _text(pair, "digest")
    try:
        checkpoint = Checkpoint.from_json(record["checkpoint"]) if "checkpoint" in record else None
    except (LookupError, TypeError, AttributeError):
        raise InvalidImport('a "checkpoint" must hold "notes" of [kind, text, ref]') from None
    spans = spans if is_current else ()
    return ArchivedMessage(message, created, scope, ref, spans, known_as, checkpoint)


def _origin_by_name(conversation: str, owner: str) -> Origin:
    """Infer a conversation's origin, for an export that does not state it."""
    if conversation.startswith("cron_"):
        return "cron"
    return "direct" if owner else "terminal"


def _facts(line: dict[str, Any], name: str) -> list[ArchivedFact]:
    facts = [
        ArchivedFact(
            _field(fact, "id", int),
            _text(fact, "category"),
            _text(fact, "content"),
            _field(fact, "active", bool),
            _time(fact, "created"),
            _time(fact, "updated"),
            _text({"basis": ""} | fact, "basis"),
            _field({"pinned": False} | fact, "pinned", bool),
            _time(fact, "until") if fact.get("until") else 0.0,
            [_version(each) for each in _field({"versions": []} | fact, "versions", list)],
        )
        for fact in _field(line, name, list)
    ]
    if not all(0 < fact.id < _LARGEST_ID for fact in facts):
        raise InvalidImport(f'an "id" in "{name}" is out of range')
    return facts


def _fact(fact: ArchivedFact) -> dict[str, Any]:
    return fact._asdict() | {"versions": [version._asdict() for version in fact.versions]}


def _version(fields: Any) -> Version:
    numbers = [_field(fields, name, int) for name in ("fact", "number", "merged_into")]
    if not all(0 <= number < _LARGEST_ID for number in numbers):
        raise InvalidImport('a number in "versions" is out of range')
    texts = {n: _text(fields, n) for n in ("category", "content", "author", "made_in", "source")}
    return Version(
        fact=numbers[0],
        number=numbers[1],
        merged_into=numbers[2],
        active=_field(fields, "active", bool),
        created=_time(fields, "created"),
        basis=_text({"basis": ""} | fields, "basis"),
        **texts,
    )


def _field(holder: Any, name: str, kind: type | tuple[type, ...]) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(name), kind):
        raise InvalidImport(f'"{name}" is missing, or is of the wrong type')
    return holder[name]


def _text(holder: Any, name: str) -> str:
    return storable(_field(holder, name, str))


def _time(holder: Any, name: str) -> float:
    if seconds := isinstance(holder, dict) and read_time(holder.get(name)):
        return seconds
    raise InvalidImport(f'"{name}" is missing, or is not a time')
