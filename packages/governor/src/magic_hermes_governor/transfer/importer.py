"""Put conversations into the journal without doubling any, or disturbing one that is in use."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from ..journal import archive as archives
from ..journal import host_deletions
from ..journal.archive import Archive, ArchivedMessage, StoredEntry
from ..journal.database import Journal
from ..journal.host_deletions import HostSessions
from ..journal.records import fingerprint
from ..journal.tables import conversation_of
from .errors import InvalidImport
from .files import Contents, Place
from .messages import read_time
from .readers.hermes import Session, StateDb, is_branch, lineages
from .readers.hermes_duplicates import Row, is_summary, without_copies

EARLIER = "~earlier"
"""Ends the id under which the compacted past of a conversation that is in use is kept."""


@dataclass
class ImportResult:
    sessions: list[str] = field(default_factory=list)
    """The conversations that gained messages."""
    messages: int = 0
    memories: int = 0
    unchanged: int = 0


class Importer:
    def __init__(
        self, journal: Journal, redact: bool, progress: Callable[[int, int], None]
    ) -> None:
        self.result = ImportResult()
        self._journal, self._redact, self._progress = journal, redact, progress

    def import_file(self, contents: Contents, deleted: Collection[str]) -> None:
        """All or nothing. `deleted` are the conversations that were deleted in Hermes."""
        total = sum(len(archive.said) for archive in contents.conversations)
        with self._journal.transaction():
            for archive in contents.conversations:
                self._import_saved(archive, lambda: self._progress(self.result.messages, total))
                if archive.id in deleted:
                    host_deletions.untrack(
                        self._journal, archive.id
                    )  # it was brought back on purpose
            for scope, facts in contents.memories:
                self.result.memories += archives.write_facts(self._journal, "memory", scope, facts)

    def import_database(self, db: StateDb, only: str | None, place: Place, is_ours: bool) -> None:
        """A conversation at a time, so that a running Hermes never waits long for the journal."""
        sessions, store = db.sessions(), db.store() if is_ours else HostSessions((), 0)
        if only is not None and only not in sessions:
            raise InvalidImport(f"Hermes has no session {only!r}; see `hermes sessions list`")
        chosen = [each for each in lineages(sessions) if only in (None, *(s["id"] for s in each))]
        for done, lineage in enumerate(chosen, 1):
            rows = without_copies(db.rows(lineage))
            archive = _stored_archive(lineage, rows, sessions, place)
            with self._journal.transaction():
                for name in self._import_stored(archive, rows, lineage[0]) if rows else ():
                    host_deletions.track(self._journal, name, lineage[-1]["id"], store)
            self._progress(done, len(chosen))

    def _import_saved(self, archive: Archive, on_batch: Callable[[], None]) -> None:
        archive, held = self._as_known(archive)
        shared = archives.shared_start(held, archive.said)
        if shared == len(held) and not archives.has_run(self._journal, archive.id):
            self._write(archive, held, on_batch)
        elif shared == len(archive.said) or self._is_part_of(held, archive):
            self.result.unchanged += 1
        else:
            raise InvalidImport(
                f"the journal's session {archive.id!r} differs from it at message {shared + 1};"
                " give another --session, or prune that one first"
            )
        if archive.said:
            archives.write_facts(self._journal, "note", archive.id, archive.notes)

    def _is_part_of(self, held: Sequence[StoredEntry], archive: Archive) -> bool:
        """Hermes exports only the rows that it has not compacted away."""
        keys = iter(known.entry.fingerprint for known in held)
        is_hermes = archives.has_run(self._journal, archive.id) or host_deletions.is_hosted(
            self._journal, archive.id
        )
        said = (s.message for s in archive.said if not is_summary(s.message))
        return is_hermes and all(fingerprint(message) in keys for message in said)

    def _import_stored(self, archive: Archive, rows: Sequence[Row], first: Session) -> list[str]:
        """Returns the conversations that now stand for it."""
        archive, held = self._as_known(archive)
        if archives.has_run(self._journal, archive.id):
            # Requests and summaries cite its ordinals, so nothing can be put ahead of them.
            known = {each.entry.fingerprint for each in held}
            retired = [
                s for s, row in zip(archive.said, rows, strict=True) if row.state != "current"
            ]
            past = [said for said in retired if fingerprint(said.message) not in known]
            earlier, held = self._as_known(Archive(archive.id + EARLIER, past, archive.owner))
            self._write(earlier, held[: archives.shared_start(held, past)])
            return [archive.id, *[earlier.id] * bool(past)]
        shared = archives.shared_start(held, archive.said)
        if held and not shared:  # a file took its id
            self.result.unchanged += 1
            return []
        if not held and is_branch(first):
            held = self._as_known(Archive(first.get("parent_session_id") or "", []))[1]
            refs = [known.entry.ref for known in held[: archives.shared_start(held, archive.said)]]
            archive.said[: len(refs)] = map(_with_ref, archive.said, refs)
        self._write(archive, held[:shared])
        return [archive.id]

    def _as_known(self, archive: Archive) -> tuple[Archive, list[StoredEntry]]:
        names = [archive.id, *archive.sessions]
        known = [conversation_of(self._journal, name) for name in names]
        conversation = next(filter(None, reversed(known)), archive.id)
        unclaimed = [name for name, owner in zip(names, known, strict=True) if owner is None]
        archive = replace(archive, id=conversation, sessions=unclaimed)
        return archive, archives.held(self._journal, conversation)

    def _write(
        self,
        archive: Archive,
        kept: Sequence[StoredEntry],
        on_batch: Callable[[], None] = lambda: None,
    ) -> None:
        if len(kept) == len(archive.said):
            self.result.unchanged += 1
            return
        self.result.sessions.append(archive.id)
        for count in archives.write(self._journal, archive, kept, self._redact):
            self.result.messages += count
            on_batch()


def _stored_archive(
    lineage: list[Session], rows: Sequence[Row], sessions: dict[str, Session], place: Place
) -> Archive:
    scope, owner = place(_with_inherited(lineage[0], sessions))
    started = read_time(lineage[0].get("started_at")) or time.time()
    said = [ArchivedMessage(row.message, read_time(row.stamp) or started, scope) for row in rows]
    return Archive(lineage[0]["id"], said, owner, [session["id"] for session in lineage[1:]])


def _with_inherited(session: Session, sessions: dict[str, Session]) -> Session:
    """A delegated task or a branch belongs where its parent does, unless it says otherwise."""
    for _ in sessions:  # bounded, should parents form a ring
        parent = sessions.get(session.get("parent_session_id") or "")
        is_placed = session["source"] != "subagent" and (session.get("cwd") or session["user_id"])
        if parent is None or is_placed:
            break
        session = parent
    return session


def _with_ref(said: ArchivedMessage, ref: str) -> ArchivedMessage:
    return said._replace(ref=ref)
