"""Read and write whole conversations, in batches of messages, and their notes and memories."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Generic, NamedTuple, TypeVar

from .. import checkpoints
from ..attribution.rules import respan
from ..attribution.spans import Author, Span
from ..attribution.spans import Kind as SpanKind
from ..checkpoints import Checkpoint
from ..errors import JournalCorrupt
from ..journal import authorship, index, records, tables
from ..journal.audience import ORIGIN, PARTICIPANTS
from ..journal.database import Journal
from ..journal.erased import eraser_for
from ..journal.facts import Facts, Kind, Version, read_versions, write_versions
from ..journal.records import MessageEntry, Record
from ..journal.rewriting import mark_withheld
from ..journal.state import DELEGATED_BY, read_state
from ..journal.tables import PendingWrites, PreparedRecord
from ..message import Message, from_chat
from ..viewer import Origin, Reader

T = TypeVar("T")

_BATCH_MESSAGES = 1_000
_BATCH_CHARS = 1_500_000
_CACHE_KB = 16_000  # digests are random, so each message touches another page of their index
_PAUSE_SECONDS = 0.03  # between batches, in which a running Hermes can take the lock
_PAGE = 50
_DAMAGED = {"role": "system", "content": "[a damaged message]"}
_RECORD = (
    "created, scope, ref, (SELECT json_group_array(json_array(start, stop, author, kind, speaker))"
    " FROM spans WHERE spans.message = m.id), m.id IN (SELECT message FROM withheld),"
    " fingerprint, digest, m.ref IN (SELECT ref FROM checkpoints)"
)
_IMPORTED_STATE = (ORIGIN.key, PARTICIPANTS.key, DELEGATED_BY.key)


class Reiterable(Generic[T]):
    """An iterable that reads its source afresh each time."""

    def __init__(self, read: Callable[[], Iterator[T]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[T]:
        return self._read()


class ArchivedMessage(NamedTuple):
    message: Message
    created: float
    scope: str
    ref: str = ""
    """The ref that it has or had in a journal, so that citations of it keep working."""
    spans: tuple[Span, ...] = ()
    """Empty if it is to be attributed as Hermes' own messages are."""
    known_as: tuple[str, str] | None = None
    """If it is withheld, the fingerprint and the digest of the form that Hermes has."""
    checkpoint: Checkpoint | None = None
    """The one that covers its conversation through this message."""


class ArchivedFact(NamedTuple):
    id: int
    category: str
    content: str
    active: bool
    created: float
    updated: float
    basis: str = ""
    pinned: bool = False
    until: float = 0.0
    versions: Sequence[Version] = ()


@dataclass
class Archive:
    id: str
    said: Iterable[ArchivedMessage]
    """It can be read more than once."""
    owner: str = ""
    sessions: list[str] = field(default_factory=list)
    """Its later ids."""
    notes: list[ArchivedFact] = field(default_factory=list)
    origin: Origin = "imported"
    participants: dict[str, str] = field(default_factory=dict)
    delegated_by: str | None = None


class StoredEntry(NamedTuple):
    ref: str
    fingerprint: str
    digest: str
    created: float


class Overlap(NamedTuple):
    shared: int
    """How many messages at the start are the same in the journal and in an archive."""
    journal_has_more: bool
    archive_has_more: bool


def conversations(journal: Journal) -> list[str]:
    return [row[0] for row in journal.query("SELECT id FROM conversations ORDER BY id")]


def read(journal: Journal, conversation: str) -> Archive:
    def said() -> Iterator[ArchivedMessage]:
        for row in _rows(journal, conversation, f"body, {_RECORD}"):
            body, created, scope, ref, spans, is_withheld, fingerprint, digest, is_anchor = row
            known_as = (fingerprint, digest) if is_withheld else None
            try:
                checkpoint = checkpoints.read(journal, ref) if is_anchor else None
                yield ArchivedMessage(
                    records.unpack(body), created, scope, ref, _spans(spans), known_as, checkpoint
                )
            except JournalCorrupt:  # it keeps its place, so that ordinals hold
                yield ArchivedMessage(from_chat(_DAMAGED), created, scope, ref)

    owners = journal.query("SELECT owner FROM conversations WHERE id = ?", [conversation])
    sessions = journal.query(
        "SELECT id FROM sessions WHERE conversation = ?1 AND id != ?1 ORDER BY id", [conversation]
    )
    return Archive(
        conversation,
        Reiterable(said),
        owners[0][0] if owners else "",
        [session for (session,) in sessions],
        read_facts(journal, "note", conversation),
        read_state(journal, conversation, ORIGIN),
        read_state(journal, conversation, PARTICIPANTS),
        read_state(journal, conversation, DELEGATED_BY),
    )


def held(journal: Journal, conversation: str) -> Iterator[StoredEntry]:
    rows = _rows(journal, conversation, "ref, fingerprint, digest, created")
    return map(StoredEntry._make, rows)


def has_run(journal: Journal, conversation: str) -> bool:
    """Tell whether requests were made from a conversation, so that its ordinals are in use."""
    sql = "SELECT 1 FROM state WHERE conversation = ? AND name NOT IN (?, ?, ?) LIMIT 1"
    return bool(journal.query(sql, [conversation, *_IMPORTED_STATE]))


def is_same(known: StoredEntry, said: ArchivedMessage) -> bool:
    return known.ref == said.ref or known.digest == records.content_hash(said.message)


def overlap(
    journal: Journal,
    archive: Archive,
    same: Callable[[StoredEntry, ArchivedMessage], bool] = is_same,
) -> Overlap:
    """Compare an archive with the journal, which has its messages without what was erased."""
    shared, eraser = 0, eraser_for(journal, archive.owner, archive.id)
    for known, said in zip_longest(held(journal, archive.id), archive.said):
        if not (known and said) or not (
            same(known, said) or same(known, said._replace(message=eraser.message(said.message)))
        ):
            return Overlap(shared, known is not None, said is not None)
        shared += 1
    return Overlap(shared, False, False)


def write(journal: Journal, archive: Archive, kept: int, redact: bool) -> Iterator[int]:
    """Keep that many messages of the branch, and go on with the archive's from there.

    Each batch is a transaction, and the caller must hold none. Yields the size of each.
    """
    journal.query(f"PRAGMA cache_size = -{_CACHE_KB}")
    covering: dict[int, Checkpoint] = {}
    for batch in _read_ahead(_batches(_records(journal, archive, kept, redact, covering))):
        _append(journal, archive, kept, batch, covering)
        kept += len(batch)
        yield len(batch)


def _rows(journal: Journal, conversation: str, columns: str) -> Iterator[Sequence[Any]]:
    sql = (
        f"SELECT ordinal, {columns} FROM branches b CROSS JOIN messages m ON id = message"
        f" WHERE b.conversation = ? AND ordinal > ? ORDER BY ordinal LIMIT {_PAGE}"
    )
    after = 0
    while rows := journal.query(sql, [conversation, after]):
        after = rows[-1][0]
        yield from (row[1:] for row in rows)


def _spans(stored: str) -> tuple[Span, ...]:
    rows = sorted(json.loads(stored))
    return tuple(
        Span(i, j, Author(author), SpanKind(kind), who) for i, j, author, kind, who in rows
    )


def _records(
    journal: Journal, archive: Archive, kept: int, redact: bool, covering: dict[int, Checkpoint]
) -> Iterator[PreparedRecord]:
    """Yield the new messages, and note their checkpoints in `covering`, by position.

    Once a message has lost something here, no later checkpoint is taken, as it may retell that.
    """
    is_whole = True
    voice = authorship.voice_in(archive.origin, Reader(archive.owner))
    caller, eraser = Message("assistant"), eraser_for(journal, archive.owner, archive.id)
    for at, said in enumerate(archive.said):
        message = said.message
        caller = caller if message.role == "tool" else message
        if at < kept:
            is_whole = is_whole and not eraser.patterns
            continue
        step = (caller, message)
        spans = said.spans or authorship.spans_at(step, 1, voice)
        stored = admitted = eraser.message(message) if eraser.patterns else message
        body = records.pack(stored, exact=True, redact=redact)
        if redact or stored is not message:
            stored = records.unpack(body)
        if redact or stored.text != message.text:
            spans = respan(spans, message.role, stored.text)
        is_whole = is_whole and stored.source == message.source
        if (
            said.checkpoint
            and is_whole
            and eraser.value(notes := said.checkpoint.to_json()) == notes
        ):
            covering[at] = said.checkpoint
        ref = said.ref or records.new_ref()
        key = records.fingerprint(admitted)
        key, digest = said.known_as or (key, records.content_hash(admitted, key))
        entry = MessageEntry(ref, message.role, key, said.created, spans)
        is_searched = message.role != "system" and not index.is_own_tool_result(step, 1)
        record = Record(
            entry, said.scope, digest, True, is_searched, body, withheld=bool(said.known_as)
        )
        yield tables.prepare(record, stored)


def _batches(found: Iterable[PreparedRecord]) -> Iterator[list[PreparedRecord]]:
    batch: list[PreparedRecord] = []
    size = 0
    for each in found:
        batch.append(each)
        size += len(each.record.body) + sum(map(len, each.terms.passages if each.terms else ()))
        if len(batch) == _BATCH_MESSAGES or size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_ahead(batches: Iterator[list[PreparedRecord]]) -> Iterator[list[PreparedRecord]]:
    """Prepare the next batch in a thread while SQLite, which needs no interpreter, writes one."""
    batch = next(batches, None)
    with ThreadPoolExecutor(1) as reader:
        while batch:
            following = reader.submit(next, batches, None)
            yield batch
            resume = time.monotonic() + _PAUSE_SECONDS
            if batch := following.result():
                time.sleep(max(resume - time.monotonic(), 0))


def _with_free_refs(journal: Journal, batch: Sequence[PreparedRecord]) -> Iterator[PreparedRecord]:
    """Give a new ref to each message whose own names other words in this journal."""
    sql = "SELECT ref, digest FROM messages WHERE ref IN (SELECT value FROM json_each(?))"
    taken = dict(journal.query(sql, [json.dumps([each.record.entry.ref for each in batch])]))
    for each in batch:
        record = each.record
        if taken.setdefault(record.entry.ref, record.digest) == record.digest:
            yield each
        else:
            entry = record.entry._replace(ref=records.new_ref())
            yield each._replace(record=record._replace(entry=entry))


def _append(
    journal: Journal,
    archive: Archive,
    kept: int,
    batch: Sequence[PreparedRecord],
    covering: dict[int, Checkpoint],
) -> None:
    name, times = archive.id, [each.record.entry.created for each in batch]
    about = (archive.origin, archive.participants, archive.delegated_by)
    state = {key: value for key, value in zip(_IMPORTED_STATE, about, strict=True) if value}
    with journal.transaction() as db:
        earlier = journal.query("SELECT created, updated FROM conversations WHERE id = ?", [name])
        times += earlier[0] if earlier and kept else ()
        batch = list(_with_free_refs(journal, batch))
        tables.insert(db, name, batch)
        mark_withheld(db, [each.record.entry.ref for each in batch if each.record.withheld])
        for at, each in enumerate(batch, kept):
            if at in covering:
                checkpoints.save(db, each.record.entry.ref, covering[at])
        changes = PendingWrites(state=state, sessions=archive.sessions)
        tables.save(journal, name, archive.owner, 0, (), changes)
        tables.save_branch(db, name, kept, [each.record.entry for each in batch])
        # Its age is that of what was said, not of the import.
        db.execute(
            "UPDATE conversations SET revision = revision + 1, created = ?, updated = ?"
            " WHERE id = ?",
            [min(times), max(times), name],
        )


def scopes_with_memories(journal: Journal) -> list[str]:
    sql = "SELECT DISTINCT holder FROM facts WHERE kind = 'memory' ORDER BY holder"
    return [row[0] for row in journal.query(sql)]


def read_facts(journal: Journal, kind: Kind, holder: str) -> list[ArchivedFact]:
    """Read a holder's facts, including retired ones, which keep their sources from being hinted."""
    rows = journal.query(
        "SELECT id, category, content, active, created, updated, basis, pinned, until"
        " FROM facts"
        " WHERE kind = ? AND holder = ? ORDER BY id",
        [kind, holder],
    )
    versions = (
        read_versions(journal, Facts(journal, kind, holder).all()) if kind == "memory" else {}
    )
    return [
        ArchivedFact(*row)._replace(
            active=bool(row[3]), pinned=bool(row[7]), versions=versions.get(row[0], ())
        )
        for row in rows
    ]


def write_facts(journal: Journal, kind: Kind, holder: str, facts: Sequence[ArchivedFact]) -> int:
    """Add the facts that are new here, so that what was forgotten stays so. Free ids are kept."""
    eraser, ids = eraser_for(journal, ""), dict[int, int]()
    with journal.transaction() as db:
        sql = "SELECT id, created, content FROM facts WHERE kind = ? AND holder = ?"
        known = db.execute(sql, [kind, holder]).fetchall()
        origins, wordings = {row[:2] for row in known}, {row[2] for row in known}
        for fact in facts:
            content = eraser.text(fact.content)
            if (fact.id, fact.created) in origins or content in wordings:
                continue
            stored = fact._replace(content=content, basis=eraser.text(fact.basis))
            is_taken = db.execute("SELECT 1 FROM facts WHERE id = ?", [fact.id]).fetchone()
            added = db.execute(
                "INSERT INTO facts (id, kind, holder, category, content, active, created, updated,"
                " basis, pinned, until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [None if is_taken else fact.id, kind, holder, *stored[1:9]],
            )
            ids[fact.id] = added.lastrowid or 0
        versions = [
            version._replace(
                fact=ids[fact.id],
                content=eraser.text(version.content),
                basis=eraser.text(version.basis),
                merged_into=ids.get(version.merged_into, 0),
            )
            for fact in facts
            if fact.id in ids
            for version in fact.versions
        ]
        write_versions(journal, versions)
    return sum(fact.active for fact in facts if fact.id in ids)
