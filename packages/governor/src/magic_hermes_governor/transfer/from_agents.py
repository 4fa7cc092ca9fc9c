"""Import other agents' sessions. They are only read, and what vanishes there stays here."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..errors import InvalidImport
from ..journal.records import fingerprint
from ..journal.state import Register
from ..message import Message
from ..viewer import Origin
from . import archive as archives
from .archive import Archive, ArchivedMessage, Reiterable, StoredEntry
from .importer import Importer
from .placement import Placer
from .readers import chatgpt, claude_code, codex, opencode, pi
from .readers.session import Agent, ForeignSession, SessionReader

AGENTS: dict[str, Agent] = {"claude": claude_code, "codex": codex, "pi": pi, "opencode": opencode}
_HEAD_BYTES = 1 << 16
_VERSIONS = "imported sessions"


def recognise(path: Path) -> SessionReader | None:
    """Return the reader for this file, if another agent wrote it."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    readers: tuple[SessionReader, ...] = (opencode, chatgpt, pi, codex, claude_code)
    return next((reader for reader in readers if reader.detect(path, head)), None)


def find_sessions(agent: str, only: str | None = None) -> tuple[list[ForeignSession], list[str]]:
    """Return the sessions in an agent's usual place, and the fault of each unreadable file."""
    reader, sessions, unreadable = AGENTS[agent], list[ForeignSession](), []
    for path in reader.find(reader.home()):
        try:
            sessions += (session for session in reader.read(path) if _is_named(session, only))
        except (OSError, InvalidImport) as error:
            unreadable.append(f"{path} is left out: {getattr(error, 'strerror', error)}")
    if not sessions:
        wanted = "are no sessions" if only is None else f"is no session {only!r}"
        raise InvalidImport("; ".join(unreadable) or f"there {wanted} in {reader.home()}")
    return sessions, unreadable


def sessions_in(reader: SessionReader, path: Path, only: str | None) -> Iterator[ForeignSession]:
    sessions = (session for session in reader.read(path) if _is_named(session, only))
    if (first := next(sessions, None)) is None:
        raise InvalidImport("it holds no messages" if only is None else f"it has no {only!r}")
    return chain([first], sessions)


def import_sessions(
    importer: Importer,
    sessions: Iterable[ForeignSession],
    place: Placer,
    *,
    skip_unchanged: bool = False,
) -> None:
    """Import sessions a batch at a time, so that an interrupted run goes on where it was."""
    register = Register(importer.journal, _VERSIONS)
    versions = register.read()
    for session in sessions:
        if skip_unchanged and versions.get(session.id) == session.version:
            importer.result.unchanged += 1
        elif _import(importer, session, place) and session.version:
            register.write(session.id, session.version)
        importer.result.skipped += session.skipped


def _is_named(session: ForeignSession, name: str | None) -> bool:
    """Match a session by the journal's id for it, or by the agent's own."""
    return name in (None, session.id, session.id.partition("-")[2])


def _import(importer: Importer, session: ForeignSession, place: Placer) -> bool:
    """Import one session, and tell whether it has any message."""
    journal, archive = importer.journal, _archive(session, place)
    last = max(archives.held(journal, archive.id), key=lambda known: known.created, default=None)

    if last is None and not archives.has_run(journal, archive.id):
        parent = session.forked_from
        archive = importer.forked_from(parent, archive) if parent else archive
        return importer.write(archive, 0, importer.show_messages)
    found = archives.overlap(journal, archive, _is_same)
    if last is None or archives.has_run(journal, archive.id) or not found.archive_has_more:
        importer.result.unchanged += last is not None
        return last is not None
    if not found.shared:
        archive = _appended(archives.read(journal, archive.id), archive, last.created)
        found = archives.overlap(journal, archive)
    importer.write(archive, found.shared, importer.show_messages)
    return True


def _is_same(known: StoredEntry, said: ArchivedMessage) -> bool:
    if said.message.role == "tool":  # an agent may have blanked the output since
        return known.fingerprint == fingerprint(said.message)
    return archives.is_same(known, said)


def _appended(held: Archive, source: Archive, after: float) -> Archive:
    """Add a source's later messages to those held, for a source that has lost its beginning."""
    later = Reiterable(lambda: chain(held.said, (s for s in source.said if s.created > after)))
    return replace(source, said=later)


def _archive(session: ForeignSession, place: Placer) -> Archive:
    scope = place({"cwd": session.folder}).scope

    def said() -> Iterator[ArchivedMessage]:
        session.skipped.clear()
        stamp = session.started
        for at, (message, created, spans) in enumerate(session.messages()):
            stamp = created or stamp
            yield ArchivedMessage(message, stamp, scope, _ref(message, at, stamp, scope), spans)

    origin: Origin = "delegated" if session.delegated_by else "imported"
    return Archive(session.id, Reiterable(said), origin=origin, delegated_by=session.delegated_by)


def _ref(message: Message, at: int, stamp: float, scope: str) -> str:
    """Derive a ref that is the same in a fork of the session, so that a message is held once.

    Refs of one hour begin alike, so that a batch touches few pages of the index of refs.
    """
    about = f"{at} {stamp} {scope} {message.role} {len(message.calls)} {message.text}"
    name = hashlib.sha256(about.encode("utf-8", "surrogatepass")).hexdigest()
    return f"m{int(stamp // 3600) % 0x1000:03x}{name[:9]}"
