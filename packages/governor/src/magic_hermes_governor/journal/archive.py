"""Whole conversations, into the journal and out of it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..message import Message
from ..redaction import mask
from . import index, records, tables
from .database import Journal
from .facts import Kind
from .records import Entry, Record
from .tables import Changes

_BATCH = 1_000


class ArchivedMessage(NamedTuple):
    message: Message
    created: float
    scope: str
    ref: str = ""
    """The ref that it has or had in a journal, so that citations of it keep working."""


class ArchivedFact(NamedTuple):
    """A memory or a note."""

    id: int
    category: str
    content: str
    active: bool
    created: float
    updated: float


@dataclass
class Archive:
    id: str
    said: list[ArchivedMessage]
    owner: str = ""
    sessions: list[str] = field(default_factory=list)
    """Its later ids."""
    notes: list[ArchivedFact] = field(default_factory=list)


class StoredEntry(NamedTuple):
    entry: Entry
    digest: str


def conversations(journal: Journal) -> list[str]:
    return [row[0] for row in journal.query("SELECT id FROM conversations ORDER BY id")]


def scopes_with_memories(journal: Journal) -> list[str]:
    sql = "SELECT DISTINCT holder FROM facts WHERE kind = 'memory' AND active ORDER BY holder"
    return [row[0] for row in journal.query(sql)]


def read(journal: Journal, conversation: str) -> Archive:
    rows = journal.query(
        "SELECT body, created, scope, ref FROM branches b JOIN messages ON id = message"
        " WHERE b.conversation = ? ORDER BY ordinal",
        [conversation],
    )
    owners = journal.query("SELECT owner FROM conversations WHERE id = ?", [conversation])
    sessions = journal.query(
        "SELECT id FROM sessions WHERE conversation = ?1 AND id != ?1 ORDER BY id", [conversation]
    )
    return Archive(
        conversation,
        [ArchivedMessage(records.unpack(body), *rest) for body, *rest in rows],
        owners[0][0] if owners else "",
        [session for (session,) in sessions],
        read_facts(journal, "note", conversation),
    )


def held(journal: Journal, conversation: str) -> list[StoredEntry]:
    rows = journal.query(
        "SELECT ref, role, fingerprint, created, digest FROM branches b"
        " JOIN messages ON id = message WHERE b.conversation = ? ORDER BY ordinal",
        [conversation],
    )
    return [StoredEntry(Entry(*row[:4]), row[4]) for row in rows]


def has_run(journal: Journal, conversation: str) -> bool:
    """Whether requests were made from it. Its ordinals are then in use, and it may be live."""
    return bool(journal.query("SELECT 1 FROM state WHERE conversation = ? LIMIT 1", [conversation]))


def shared_start(ours: Sequence[StoredEntry], said: Sequence[ArchivedMessage]) -> int:
    """How many messages at the start are the same in both."""
    for at, (known, new) in enumerate(zip(ours, said, strict=False)):
        if known.entry.ref != new.ref and known.digest != records.content_hash(new.message):
            return at
    return min(len(ours), len(said))


def write(
    journal: Journal, archive: Archive, kept: Sequence[StoredEntry], redact: bool
) -> Iterator[int]:
    """Make the branch `kept` and the rest of the archive. Yields the size of each batch written.

    The caller holds the transaction.
    """
    entries = [known.entry for known in kept]
    messages = [said.message for said in archive.said]
    revision = tables.revision_of(journal, archive.id)
    for start in range(len(entries), len(messages), _BATCH):
        changes = Changes(branch_from=start, sessions=archive.sessions)
        for at, said in enumerate(archive.said[start : start + _BATCH], start):
            is_searched = said.message.role != "system" and not index.is_own_tool_result(
                messages, at
            )
            record = _record(journal, said, is_searched, redact)
            changes.records[record.entry.ref] = record
            entries.append(record.entry)
        revision = tables.save(journal, archive.id, archive.owner, revision, entries, changes)
        yield len(entries) - start
    times = [entry.created for entry in entries] or [time.time()]
    with journal.transaction() as db:
        # Its age is that of what was said, not of the import.
        sql = "UPDATE conversations SET created = ?, updated = ? WHERE id = ?"
        db.execute(sql, [min(times), max(times), archive.id])


def read_facts(journal: Journal, kind: Kind, holder: str) -> list[ArchivedFact]:
    rows = journal.query(
        "SELECT id, category, content, active, created, updated FROM facts"
        " WHERE kind = ? AND holder = ? AND (active OR kind = 'note') ORDER BY id",
        [kind, holder],
    )
    return [ArchivedFact(*row)._replace(active=bool(row[3])) for row in rows]


def write_facts(journal: Journal, kind: Kind, holder: str, facts: Sequence[ArchivedFact]) -> int:
    """Add those not written here before, so what was forgotten stays so. Ids are kept if free."""
    added = 0
    with journal.transaction() as db:
        sql = "SELECT id, created, content FROM facts WHERE kind = ? AND holder = ?"
        known = db.execute(sql, [kind, holder]).fetchall()
        origins, wordings = {row[:2] for row in known}, {row[2] for row in known}
        for fact in facts:
            content = mask(fact.content)
            if (fact.id, fact.created) in origins or content in wordings:
                continue
            is_taken = db.execute("SELECT 1 FROM facts WHERE id = ?", [fact.id]).fetchone()
            fact_id = db.execute(
                "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [None if is_taken else fact.id, kind, holder, fact.category, content, *fact[3:]],
            ).lastrowid
            sql = "INSERT INTO fact_terms (rowid, terms) VALUES (?, ?)"
            db.execute(sql, [fact_id, index.terms(content)])
            added += 1
    return added


def _record(journal: Journal, said: ArchivedMessage, is_searched: bool, redact: bool) -> Record:
    entry = records.new_entry(said.message)._replace(created=said.created)
    digest = records.content_hash(said.message)
    if said.ref:
        # A ref that names other words here cannot be kept. One that names these is shared.
        taken = journal.query("SELECT digest FROM messages WHERE ref = ?", [said.ref])
        entry = entry._replace(ref=said.ref) if taken in ([], [(digest,)]) else entry
    body = records.pack(said.message, exact=True, redact=redact)
    return Record(entry, said.scope, digest, True, is_searched, body)
