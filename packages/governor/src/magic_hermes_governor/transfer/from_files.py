"""Find the conversations in a file: ours, Hermes' exports and saves, or OpenAI-style messages."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import IO, Any

from ..errors import InvalidImport
from ..message import Message
from . import export_format
from .archive import Archive, ArchivedMessage
from .documents import Document, Spool, documents
from .export_format import Erasures, Memories, confined
from .messages import read_message, read_time, written_at
from .placement import Placer

MAX_ID_CHARS = 200
_MIXED = "the file mixes single messages with whole conversations"


@dataclass
class Contents:
    conversations: list[Archive] = field(default_factory=list)
    memories: list[Memories] = field(default_factory=list)
    erasures: Erasures = field(default_factory=list)
    off_record: int = 0

    @property
    def messages(self) -> int:
        return sum(len(each.said) for each in self.conversations if isinstance(each.said, Spool))


def read_contents(
    file: IO[bytes],
    session: str | None,
    place: Placer,
    spool: IO[bytes],
    is_off_record: Callable[[str], bool] = lambda session: False,
) -> Contents:
    """Read a file, and give each conversation an id. `session` names one, or picks one."""
    contents = read_unnamed(file, place, spool)
    found = contents.conversations
    # An export of ours, whose messages have refs, holds only what was on the record.
    kept = [a for a in found if not is_off_record(a.id) or any(said.ref for said in a.said)]
    if found and not kept:
        raise InvalidImport("that conversation was taken off the record")
    return _named(replace(contents, conversations=kept, off_record=len(found) - len(kept)), session)


def read_unnamed(file: IO[bytes], place: Placer, spool: IO[bytes]) -> Contents:
    """Check and read a whole file before any of it is imported. Its messages wait in `spool`."""
    contents, found = Contents(), documents(file, spool)
    for where, value in found:
        if _is_header(value):
            continue
        if not _is_whole(value) and not contents.conversations:
            singles = _single_messages(chain([Document(where, value)], found))
            contents.conversations.append(_archive({}, singles, place, spool))
            break
        with _at(where):
            if not _is_whole(value):
                read_message(value)
                raise InvalidImport(_MIXED)
            if export_format.is_ours(value) and "memories" in value:
                contents.memories.append(export_format.read_memories(value))
            elif export_format.is_ours(value) and "erasures" in value:
                contents.erasures += export_format.read_erasures(value)
            else:
                contents.conversations.append(_conversation(value, place, spool))
    if not (contents.memories or contents.messages or contents.erasures):
        raise InvalidImport("it holds no messages")
    return contents


def _is_whole(value: Any) -> bool:
    if not isinstance(value, dict) or "role" in value:
        return False
    return "messages" in value or value.get("format") == export_format.FORMAT


def _single_messages(found: Iterable[Document]) -> Iterator[Message]:
    for where, value in found:
        with _at(where):
            if _is_whole(value):
                raise InvalidImport(_MIXED)
            message = None if _is_header(value) else read_message(value)
        if message:
            yield message


def _conversation(value: dict[str, Any], place: Placer, spool: IO[bytes]) -> Archive:
    if not isinstance(value.get("messages"), (list, Spool)):
        raise InvalidImport('"messages" must be a list')
    numbered = (Document(f"message {n}", raw) for n, raw in enumerate(value["messages"], 1))
    if export_format.is_ours(value):
        return export_format.read_conversation(value, _single_messages(numbered), spool)
    return _archive(value, _single_messages(numbered), place, spool)


def _archive(
    about: Mapping[str, Any], messages: Iterator[Message], place: Placer, spool: IO[bytes]
) -> Archive:
    placed = place(about)
    first_stamp = read_time(about.get("started_at") or about.get("session_start"))

    def dated() -> Iterator[ArchivedMessage]:
        stamp = first_stamp
        for message in messages:
            stamp = written_at(message.source) or stamp
            yield ArchivedMessage(message, stamp or 0, placed.scope)

    said = Spool(spool, dated())
    if any(not each.created for each in islice(said, 1)):  # those ahead of the first that has one
        start = next((each.created for each in said if each.created), time.time())
        said = Spool(spool, (each._replace(created=each.created or start) for each in said))
    name = about.get("session_id") or about.get("id")
    name = str(name) if isinstance(name, (str, int)) else ""
    people = dict.fromkeys(placed.speakers, "")
    return Archive(name, said, placed.owner, origin=placed.origin, participants=people)


def _is_header(value: Any) -> bool:
    """Tell whether this is the first line of a gateway's transcript."""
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
    if session is None:
        return contents
    chosen = found[0]
    source = next((each for each in contents.conversations if each.said is chosen.said), chosen)
    return Contents(found, [], confined(contents.erasures, source, chosen.id))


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
