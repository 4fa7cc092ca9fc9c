"""Put back, from Hermes' own store, the messages that damage took from the journal."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ..attribution.spans import Author, Kind, Span
from ..hermes_db import chats, off_record, places
from ..hermes_db.reader import as_chat, host_sessions, read_host_rows, sessions_of
from ..journal import authorship, erased, index, records, rewriting
from ..journal.database import Journal
from ..message import from_chat
from ..transcript.intake import Intake

LOST = "[This message was lost to damage in the journal.]"

_DROP_IF_NAMELESS = """DELETE FROM messages WHERE id = ? AND substr(fingerprint, 1, 5)
    NOT IN ('user:', 'assis', 'syste', 'call:', 'resul')"""
_WITHHELD = "SELECT id FROM withheld CROSS JOIN messages ON id = message"
_SCOPE = """coalesce(
    (SELECT scope FROM messages WHERE conversation = ?1 ORDER BY abs(id - ?2), id DESC LIMIT 1),
    (SELECT json_extract(value, '$') FROM state WHERE conversation = ?1 AND name = 'scope shown'),
    '')"""


class Restored(NamedTuple):
    restored: int = 0
    lost: int = 0

    def __str__(self) -> str:
        return f"messages restored from Hermes: {self.restored}; lost: {self.lost}"


class _BranchRow(NamedTuple):
    """An ordinal of a branch. What the damage took of it is None."""

    ordinal: int
    message: int | None = None
    fingerprint: str | None = None


def restore(journal: Journal, home: Path, *, redact: bool) -> Restored:
    """Restore lost messages, and rebuild the index, since a damaged row's terms are unknown."""
    with journal.transaction() as db:
        damaged = {at for at, body in rewriting.bodies(journal) if not rewriting.readable(body)}
        # Where the rest of its row is damaged too, only its place says which message it was.
        damaged -= {at for at in damaged if db.execute(_DROP_IF_NAMELESS, [at]).rowcount}
        unharmed = {at for (at,) in db.execute(_WITHHELD)} - damaged
        _restore_conversations(db, home)
        counts: Counter[str] = Counter()
        for conversation, reader in db.execute("SELECT id, owner FROM conversations").fetchall():
            branch = _branch(db, conversation)
            sql = "SELECT id FROM messages WHERE conversation = ? ORDER BY id"
            own = [at for (at,) in db.execute(sql, [conversation])]
            broken = damaged & {*own, *(place.message for place in branch)}
            if broken or (own and not branch) or any(not place.fingerprint for place in branch):
                source = _HermesCopy(journal, home, conversation, reader, redact)
                counts.update(source.restore_body(db, message_id) for message_id in broken)
                counts.update(source.fill(db, branch or source.whole_branch(db, own)))
                damaged -= broken
        _erase_again(db, unharmed)
        index.rebuild(db)
    return Restored(counts["restored"], counts["lost"])


class _HermesCopy:
    """What Hermes has of one conversation."""

    def __init__(
        self, journal: Journal, home: Path, conversation: str, reader: str, redact: bool
    ) -> None:
        self._conversation = conversation
        self._is_off_record = off_record.is_marked(home, conversation)
        self._intake = Intake(redact, eraser=erased.eraser_for(journal, reader, conversation))
        rows = list(read_host_rows(home, sessions_of(journal, [conversation])))
        self._all = self._intake.admit([from_chat(as_chat(row)) for row in rows])
        self._keys = [records.fingerprint(message) for message in self._all]
        self._by_digest = {records.content_hash(m): at for at, m in enumerate(self._all)}
        # Without the undone ones. A compaction only marks those that it took out of the list.
        self._held = [at for at, r in enumerate(rows) if r.get("active") != 0 or r.get("compacted")]

    def restore_body(self, db: sqlite3.Connection, message_id: int) -> str:
        sql = "SELECT role, fingerprint, digest FROM messages WHERE id = ?"
        [(role, fingerprint, digest)] = db.execute(sql, [message_id])
        at = self._by_digest.get(digest)
        if at is None and self._keys.count(fingerprint) == 1:
            at = self._keys.index(fingerprint)
        record = self._record(at, role, str(fingerprint))
        db.execute(
            "UPDATE messages SET body = ?, exact = ?, indexed = ? WHERE id = ?",
            [record.body, record.exact, record.indexed, message_id],
        )
        _attribute(db, message_id, record)
        return "lost" if at is None else "restored"

    def whole_branch(self, db: sqlite3.Connection, own: Sequence[int]) -> list[_BranchRow]:
        """Rebuild a lost branch from Hermes, or else from all that was said, undone or not."""
        if self._all and not self._is_off_record:
            return [_BranchRow(n) for n in range(1, len(self._held) + 1)]
        db.executemany(
            "INSERT INTO branches (conversation, ordinal, message) VALUES (?, ?, ?)",
            [(self._conversation, *place) for place in enumerate(own, 1)],
        )
        return []

    def fill(self, db: sqlite3.Connection, branch: Sequence[_BranchRow]) -> list[str]:
        """Fill each run of missing messages with what Hermes has between the same neighbours."""
        outcomes = []
        for is_missing, group in groupby(branch, lambda place: place.fingerprint is None):
            if is_missing:
                run = list(group)
                before = branch[run[0].ordinal - 2].fingerprint if run[0].ordinal > 1 else None
                after = branch[run[-1].ordinal].fingerprint if run[-1] != branch[-1] else None
                for place, at in zip(run, self._between(before, len(run), after), strict=True):
                    self._insert(db, place, self._record(at))
                    outcomes.append("lost" if at is None else "restored")
        return outcomes

    def _between(self, before: str | None, count: int, after: str | None) -> Sequence[int | None]:
        keys = [None, *(self._keys[at] for at in self._held), None]
        for start in range(len(keys) - count - 1):
            if keys[start] == before and after in (None, keys[start + count + 1]):
                return self._held[start : start + count]
        return [None] * count

    def _record(
        self, at: int | None, role: str = "assistant", known_as: str = ""
    ) -> records.Record:
        """Build a record. One for a lost message is inexact, so the host's list may replace it."""
        if at is not None:
            return self._intake.record(self._all, at, "", None, exact=True)
        raw = {"role": role, "content": LOST, "tool_call_id": known_as.partition("result:")[2]}
        record = self._intake.record([from_chat(raw)], 0, "", None, exact=False)
        spans = (Span(0, len(LOST), Author.HOST, Kind.NOTE),)
        return record._replace(entry=record.entry._replace(spans=spans))

    def _insert(self, db: sqlite3.Connection, place: _BranchRow, record: records.Record) -> None:
        message_id = place.message
        if message_id is None:  # then it is the branch's row that was lost, and not the message
            [(message_id,)] = db.execute(
                "SELECT min(id) FROM messages WHERE conversation = ?1 AND digest = ?2"
                " AND id NOT IN (SELECT message FROM branches WHERE conversation = ?1)",
                [self._conversation, record.digest],
            )
        added = db.execute(
            "INSERT OR IGNORE INTO messages (conversation, id, ref, role, fingerprint, created,"
            " digest, exact, indexed, body, scope)"
            f" VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, {_SCOPE})",
            [self._conversation, message_id, *record.entry[:4], *record[2:6]],
        )
        message_id = message_id or added.lastrowid or 0
        db.execute(
            "INSERT OR REPLACE INTO branches (conversation, ordinal, message) VALUES (?, ?, ?)",
            [self._conversation, place.ordinal, message_id],
        )
        _attribute(db, message_id, record)


def _erase_again(db: sqlite3.Connection, unharmed: set[int]) -> None:
    """Blank each erased message that was restored, since Hermes still has its words."""
    for at in {at for (at,) in db.execute(_WITHHELD)} - unharmed:
        [(body,)] = db.execute("SELECT body FROM messages WHERE id = ?", [at])
        blank = erased.blanked(records.unpack(body))
        sql = "UPDATE messages SET body = ?, exact = 1 WHERE id = ?"
        db.execute(sql, [records.pack(blank, exact=True), at])
        authorship.write(db, {at: [Span(0, len(blank.text), Author.HOST, Kind.NOTE)]})


def _attribute(db: sqlite3.Connection, message_id: int, record: records.Record) -> None:
    """Write a message's spans unless they survived: those know who spoke, and Hermes does not."""
    known = db.execute("SELECT 1 FROM spans WHERE message = ?", [message_id]).fetchone()
    if not (known and record.exact):
        authorship.write(db, {message_id: record.entry.spans})


def _branch(db: sqlite3.Connection, conversation: str) -> list[_BranchRow]:
    rows = db.execute(
        "SELECT ordinal, message, fingerprint FROM branches b LEFT JOIN messages ON id = message"
        " WHERE b.conversation = ? ORDER BY ordinal",
        [conversation],
    )
    known = {row[0]: _BranchRow(*row) for row in rows}
    return [known.get(n, _BranchRow(n)) for n in range(1, max(known, default=0) + 1)]


def _restore_conversations(db: sqlite3.Connection, home: Path) -> None:
    """Recreate lost rows of conversations. One with no known reader is hidden until resumed."""
    for (name,) in db.execute(
        "SELECT DISTINCT conversation FROM branches EXCEPT SELECT id FROM conversations"
    ).fetchall():
        hosted = host_sessions(home, id=chats.host_session(name))
        origin, reader = places.audience_of(hosted[0]) if hosted else ("", "")
        db.execute(
            "INSERT INTO conversations (id, owner, revision, created, updated)"
            " SELECT ?1, ?2, 1, coalesce(min(created), 0), coalesce(max(created), 0)"
            " FROM messages WHERE conversation = ?1",
            [name, reader if origin in ("terminal", "direct", "shared") else f"unknown:{name}"],
        )
    db.execute("INSERT OR IGNORE INTO sessions (id, conversation) SELECT id, id FROM conversations")
