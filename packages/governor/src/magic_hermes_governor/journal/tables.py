"""Load a conversation from its tables, and save its messages, state and events."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..attribution.rules import attribute
from ..attribution.spans import Span
from ..errors import JournalError
from ..message import Message
from . import authorship, index
from .database import Journal
from .records import MessageEntry, Record, unpack
from .sqlite import insert_rows
from .state import decoded

_UPSERT = (
    "INSERT INTO messages (ref, role, fingerprint, created, conversation, scope,"
    " digest, exact, indexed, body) VALUES {} ON CONFLICT (ref) DO UPDATE SET"
    " digest = excluded.digest, exact = excluded.exact, indexed = excluded.indexed,"
    " body = excluded.body"
)
_BY_REF = "FROM messages WHERE ref IN (SELECT value FROM json_each(?))"


class Event(NamedTuple):
    kind: str
    created: float
    body: dict[str, Any]


class StoredTranscript(NamedTuple):
    revision: int
    entries: list[MessageEntry]
    inexact: set[str]
    state: dict[str, Any]


@dataclass
class PendingWrites:
    """Holds what a transcript has changed and the journal has yet to store."""

    records: dict[str, Record] = field(default_factory=dict)
    branch_from: int | None = None
    state: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self != PendingWrites()


def conversation_of(journal: Journal, session: str) -> str | None:
    rows = journal.query("SELECT conversation FROM sessions WHERE id = ?", [session])
    return rows[0][0] if rows else None


def revision_of(journal: Journal, conversation: str) -> int:
    rows = journal.query("SELECT revision FROM conversations WHERE id = ?", [conversation])
    return rows[0][0] if rows else 0


def load(journal: Journal, conversation: str) -> StoredTranscript:
    # The revision is read first: if a writer slips in, it is stale, and the next save repairs all.
    revision = revision_of(journal, conversation)
    rows = journal.query(
        "SELECT ref, role, fingerprint, created, exact, id FROM branches"
        " JOIN messages ON id = message WHERE branches.conversation = ? ORDER BY ordinal",
        [conversation],
    )
    state = journal.query("SELECT name, value FROM state WHERE conversation = ?", [conversation])
    spans = authorship.spans_of_branch(journal, conversation)
    return StoredTranscript(
        revision,
        [MessageEntry._make((*row[:4], spans.get(row[5], ()))) for row in rows],
        {row[0] for row in rows if not row[4]},
        {name: decoded(value) for name, value in state},
    )


def read_message(journal: Journal, ref: str) -> Message:
    rows = journal.query("SELECT body FROM messages WHERE ref = ?", [ref])
    if not rows:
        raise JournalError(f"message {ref} was removed from {journal.path}")
    return unpack(rows[0][0])


def entries_with_digest(journal: Journal, conversation: str, digest: str) -> list[MessageEntry]:
    rows = journal.query(
        "SELECT ref, role, fingerprint, created FROM messages"
        " WHERE conversation = ? AND digest = ? AND exact ORDER BY id",
        [conversation, digest],
    )
    return [MessageEntry._make((*row, authorship.spans_of(journal, row[0]))) for row in rows]


def read_events(journal: Journal, conversation: str, kind: str) -> list[Event]:
    rows = journal.query(
        "SELECT created, body FROM events WHERE conversation = ? AND kind = ? ORDER BY id",
        [conversation, kind],
    )
    return [Event(kind, created, decoded(body)) for created, body in rows]


def save(
    journal: Journal,
    conversation: str,
    owner: str,
    revision: int,
    entries: Sequence[MessageEntry],
    changes: PendingWrites,
) -> int:
    """Write the changes in one transaction, and return the revision that they make."""
    messages = [prepare(each, unpack(each.body)) for each in changes.records.values()]
    with journal.transaction() as db:
        insert(db, conversation, messages)
        stored = revision_of(journal, conversation)
        if changes.branch_from is not None:
            # If another process moved the branch meanwhile, none of its rows can be relied on.
            kept = changes.branch_from * (stored == revision)
            save_branch(db, conversation, kept, entries[kept:])
            revision = stored = stored + 1
        db.execute(
            "INSERT INTO conversations (id, owner, revision, created, updated)"
            " VALUES (?1, ?2, ?3, ?4, ?4)"
            " ON CONFLICT (id) DO UPDATE SET owner = ?2, revision = ?3, updated = ?4",
            [conversation, owner, stored, time.time()],
        )
        db.executemany(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?)",
            [(session, conversation) for session in (conversation, *changes.sessions)],
        )
        db.executemany(
            "INSERT OR REPLACE INTO state VALUES (?, ?, ?)",
            [(conversation, name, json.dumps(value)) for name, value in changes.state.items()],
        )
        db.executemany(
            "INSERT INTO events (conversation, kind, created, body) VALUES (?, ?, ?, ?)",
            [(conversation, kind, at, json.dumps(body)) for kind, at, body in changes.events],
        )
    return revision


def save_branch(
    db: sqlite3.Connection, conversation: str, kept: int, following: Sequence[MessageEntry]
) -> None:
    db.execute("DELETE FROM branches WHERE conversation = ? AND ordinal > ?", [conversation, kept])
    db.execute(
        "INSERT INTO branches SELECT ?, ? + key, messages.id"
        " FROM json_each(?) CROSS JOIN messages ON ref = value",
        [conversation, kept + 1, json.dumps([entry.ref for entry in following])],
    )


class PreparedRecord(NamedTuple):
    record: Record
    spans: tuple[Span, ...]
    terms: index.Terms | None


def prepare(record: Record, message: Message) -> PreparedRecord:
    """Do the work that needs no lock on the journal. `message` is what the record's body holds."""
    spans = record.entry.spans or attribute(record.entry.role, message.text)
    return PreparedRecord(record, spans, index.terms_of(message) if record.indexed else None)


def insert(db: sqlite3.Connection, conversation: str, messages: Iterable[PreparedRecord]) -> None:
    """Store messages. One that is already stored is replaced if it was inexact or is revised.

    It uses few statements, as Python gives up the interpreter's lock around each one. With one for
    each row, an import could not read while it writes.
    """
    new = {each.record.entry.ref: each for each in messages}
    for ref, each in new.items():
        if each.record.revises:
            _reopen(db, ref)
    for (ref,) in db.execute(f"SELECT ref {_BY_REF} AND exact", [json.dumps(list(new))]):
        del new[ref]
    if not new:
        return
    rows = [
        (*r.entry[:4], conversation, r.scope, r.digest, r.exact, r.indexed, r.body)
        for r, _, _ in new.values()
    ]
    insert_rows(db, _UPSERT, rows)
    sql = f"SELECT json_group_array(json_array(id, CAST(created AS INTEGER), ref)) {_BY_REF}"
    [(found,)] = db.execute(sql, [json.dumps(list(new))])
    stored = [(number, created, new[ref]) for number, created, ref in sorted(json.loads(found))]
    authorship.write(db, {number: each.spans for number, _, each in stored})
    index.add_terms(db, [(number, at, each.terms) for number, at, each in stored if each.terms])


def _reopen(db: sqlite3.Connection, ref: str) -> None:
    sql = "SELECT id, body FROM messages WHERE ref = ? AND indexed"
    for message_id, body in db.execute(sql, [ref]).fetchall():
        index.remove(db, message_id, unpack(body))
    db.execute("UPDATE messages SET exact = 0 WHERE ref = ?", [ref])
