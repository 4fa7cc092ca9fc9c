"""Import what Hermes has stored, and follow what it has added or undone since."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InvalidImport
from ..hermes_db import deletions, off_record
from ..hermes_db.duplicates import MessageRow, without_copies
from ..hermes_db.reader import HostSessions, SessionRow, StateDb, is_branch, lineages
from . import archive as archives
from .archive import Archive, ArchivedMessage, Reiterable
from .importer import Importer
from .messages import read_time
from .placement import Placement, Placer

EARLIER = "~earlier"
"""Ends the id under which the compacted past of a conversation that is in use is kept."""


def import_database(
    importer: Importer, db: StateDb, only: str | None, place: Placer, home: Path, is_ours: bool
) -> None:
    """Import state.db a batch at a time, so that a running Hermes never waits long."""
    sessions, store = db.sessions(), db.store() if is_ours else HostSessions((), 0)
    if only is not None and only not in sessions:
        raise InvalidImport(f"Hermes has no session {only!r}; see `hermes sessions list`")
    chosen = [each for each in lineages(sessions) if only in (None, *(s["id"] for s in each))]
    for done, lineage in enumerate(chosen, 1):
        if any(off_record.covers(home, session["id"]) for session in lineage):
            importer.result.off_record += 1
        elif rows := without_copies(db.rows(lineage)):
            stored = _HermesConversation(db, lineage, _placed(lineage[0], sessions, place))
            for name in _import(importer, stored, rows):
                deletions.track(importer.journal, name, lineage[-1]["id"], store)
        importer.progress(done, len(chosen))


class _HermesConversation:
    """One conversation of state.db."""

    def __init__(self, db: StateDb, lineage: Sequence[SessionRow], placed: Placement) -> None:
        self._db, self._lineage, self._placed = db, lineage, placed
        self.first = lineage[0]

    def archive(self, rows: Sequence[MessageRow]) -> Archive:
        scope, owner, origin, speakers = self._placed
        started = read_time(self.first.get("started_at")) or time.time()

        def said() -> Iterator[ArchivedMessage]:
            for row in rows:
                if message := self._db.message(row):
                    yield ArchivedMessage(message, read_time(row.stamp) or started, scope)

        return Archive(
            self.first["id"],
            Reiterable(said),
            owner,
            [session["id"] for session in self._lineage[1:]],
            origin=origin,
            participants=dict.fromkeys(speakers, ""),
            delegated_by=self.first.get("parent_session_id") if origin == "delegated" else None,
        )


def _import(
    importer: Importer, stored: _HermesConversation, rows: Sequence[MessageRow]
) -> list[str]:
    """Import one conversation, and return the ids of those that stand for it in the journal."""
    journal, archive = importer.journal, importer.as_known(stored.archive(rows))
    if archives.has_run(journal, archive.id):
        # Requests and summaries cite its ordinals, so nothing can be put ahead of them.
        known = {each.fingerprint for each in archives.held(journal, archive.id)}
        past = [row for row in rows if row.state != "current" and row.fingerprint not in known]
        if not past:
            importer.result.unchanged += 1
            return [archive.id]
        earlier = replace(stored.archive(past), id=archive.id + EARLIER, sessions=[])
        importer.write(earlier, archives.overlap(journal, earlier).shared)
        return [archive.id, earlier.id]
    found = archives.overlap(journal, archive)
    if found.journal_has_more and not found.shared:  # a file took its id
        importer.result.unchanged += 1
        return []
    if not found.shared and is_branch(stored.first):
        archive = importer.forked_from(stored.first.get("parent_session_id") or "", archive)
    importer.write(archive, found.shared)
    return [archive.id]


def _placed(session: SessionRow, sessions: dict[str, SessionRow], place: Placer) -> Placement:
    """Placer a session. A delegated task or a branch goes with its parent, if it names no place."""
    is_delegated = session["source"] == "subagent"
    for _ in sessions:  # bounded, should parents form a ring
        parent = sessions.get(session.get("parent_session_id") or "")
        is_placed = session["source"] != "subagent" and (session.get("cwd") or session["user_id"])
        if parent is None or is_placed:
            break
        session = parent
    return place(session)._replace(origin="delegated") if is_delegated else place(session)
