"""Rewrite stored messages, which only erasure and repair may do.

A message that is rewritten on its own, while the same words stay elsewhere, is *withheld*: it keeps
the fingerprint by which the host's copy is recognised, and is sent in that copy's place.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator

from ..attribution.rules import respan
from ..errors import JournalCorrupt
from ..message import Message
from . import authorship, index, oversized, records
from .database import Journal

_BATCH = 200
_MERGED_PAGES = 400
_RESIDUE = ("erasure", "index")


def bodies(journal: Journal, after: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield every id and body, a few at a time, so that no lock is held for the whole walk."""
    sql = f"SELECT id, body FROM messages WHERE id > ? ORDER BY id LIMIT {_BATCH}"
    while rows := journal.query(sql, [after]):
        yield from rows
        after = rows[-1][0]


def messages_after(journal: Journal, after: int) -> Iterator[tuple[int, Message]]:
    """Yield each readable message whose id is past this one."""
    return ((at, message) for at, body in bodies(journal, after) if (message := readable(body)))


def messages_of(journal: Journal, ids: Iterable[int]) -> Iterator[tuple[int, Message]]:
    """Yield each readable message that has one of these ids."""
    sql = "SELECT id, body FROM messages WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    ids = sorted(ids)
    for start in range(0, len(ids), _BATCH):
        rows = journal.query(sql, [json.dumps(ids[start : start + _BATCH])])
        yield from ((at, message) for at, body in rows if (message := readable(body)))


def readable(body: bytes) -> Message | None:
    try:
        return records.unpack(body)
    except JournalCorrupt:
        return None


def replace(
    journal: Journal, message_id: int, old: Message, new: Message, *, withhold: bool
) -> None:
    """Give a message new content. Unless it is withheld, the host is expected to bring that."""
    with journal.transaction() as db:
        [(ref, indexed)] = db.execute(
            "SELECT ref, indexed FROM messages WHERE id = ?", [message_id]
        )
        if indexed:
            index.remove(db, message_id, old)
            index.add(db, message_id, new)
        body = records.pack(new, exact=True)
        db.execute("UPDATE messages SET body = ? WHERE id = ?", [body, message_id])
        if withhold:
            mark_withheld(db, [ref])
        known_as = records.fingerprint(new), records.content_hash(oversized.as_host_has_it(new))
        db.execute(
            "UPDATE messages SET fingerprint = ?, digest = ?"
            " WHERE id = ? AND id NOT IN (SELECT message FROM withheld)",
            [*known_as, message_id],
        )
        spans = respan(authorship.spans_of(journal, ref), new.role, new.text)
        authorship.write(db, {message_id: spans})


def mark_withheld(db: sqlite3.Connection, refs: Iterable[str]) -> None:
    for ref in refs:
        db.execute("INSERT OR IGNORE INTO withheld SELECT id FROM messages WHERE ref = ?", [ref])
        db.execute("UPDATE messages SET exact = 1 WHERE ref = ?", [ref])  # it is final


def withheld_refs(journal: Journal) -> set[str]:
    sql = "SELECT ref FROM withheld CROSS JOIN messages ON id = message"
    return {ref for (ref,) in journal.query(sql)}


def note_residue(db: sqlite3.Connection) -> None:
    """Record that the index still holds removed words, which only a merge drops."""
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?, '\"waiting\"')", _RESIDUE)


def has_residue(journal: Journal) -> bool:
    return bool(journal.query("SELECT 1 FROM state WHERE conversation = ? AND name = ?", _RESIDUE))


def merge_residue(journal: Journal) -> None:
    """Take one short step of that merge. Any process may take the next."""
    with journal.transaction() as db:
        marker = "conversation = ? AND name = ?"
        sql = f"UPDATE state SET value = '\"merging\"' WHERE {marker} AND value = '\"waiting\"'"
        begins = db.execute(sql, _RESIDUE).rowcount
        before = db.total_changes
        # A negative number starts a merge of the whole index; see sqlite.org/fts5.html.
        pages = -_MERGED_PAGES if begins else _MERGED_PAGES
        db.execute("INSERT INTO passages (passages, rank) VALUES ('merge', ?)", [pages])
        if db.total_changes - before < 2:
            db.execute(f"DELETE FROM state WHERE {marker}", _RESIDUE)
