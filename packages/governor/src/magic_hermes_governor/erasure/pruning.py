"""Erase whole conversations, at a cost that depends on their size and not on the journal's."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..journal import index, rewriting, schema
from ..journal.database import Journal
from ..journal.facts import Facts
from ..journal.state import DELEGATED_BY
from .erasure import PAUSE_SECONDS, STEP_SECONDS, Erasure
from .ownership import Ownership, messages_in
from .target import Target

_CHOSEN = "(SELECT value FROM json_each(?))"
_MESSAGES_AT_ONCE = 100
_QUICK_BYTES = 32_000_000  # a file of this size is rewritten in well under a second
# The index gives each conversation that has messages, without a look at the messages themselves.
_GONE = """
WITH RECURSIVE named (id) AS (
    SELECT min(conversation) FROM messages UNION ALL
    SELECT (SELECT min(conversation) FROM messages WHERE conversation > named.id)
    FROM named WHERE id NOT NULL)
SELECT id FROM named WHERE id NOT NULL EXCEPT SELECT id FROM conversations"""


class ConversationSummary(NamedTuple):
    id: str
    updated: float
    messages: int


def summaries(journal: Journal, conversations: Collection[str]) -> list[ConversationSummary]:
    """Describe these conversations, oldest first."""
    rows = journal.query(
        "SELECT id, updated, (SELECT count(*) FROM branches WHERE conversation = c.id)"
        f" FROM conversations c WHERE id IN {_CHOSEN} ORDER BY updated, id",
        [json.dumps(list(conversations))],
    )
    return [ConversationSummary(*row) for row in rows]


def idle_since(journal: Journal, moment: float) -> set[str]:
    sql = "SELECT id FROM conversations WHERE updated < ?"
    return {conversation for (conversation,) in journal.query(sql, [moment])}


def with_delegated(journal: Journal, conversations: Collection[str]) -> set[str]:
    """Return these conversations, and the tasks that they gave out in their own words."""
    sql = "SELECT conversation, json_extract(value, '$') FROM state WHERE name = ?"
    parents, family = journal.query(sql, [DELEGATED_BY.key]), set(conversations)
    while tasks := {task for task, parent in parents if parent in family} - family:
        family |= tasks
    return family


class Pruning(Erasure):
    """Notes and undone messages go too. Memories stay, as does what a remaining fork shares."""

    def __init__(self, journal: Journal, conversations: Collection[str]) -> None:
        super().__init__(journal, Ownership(), Target())
        self.conversations = set(conversations)
        self._notes = [n for name in conversations for n in Facts(journal, "note", name).all()]
        doomed = self._orphans(journal)
        self.refs |= {*doomed.values(), *(note.ref for note in self._notes)}
        self._search(journal, min(doomed, default=0))
        self._plan_values(journal, ["state"])

    def __bool__(self) -> bool:
        return bool(self.refs)

    def apply(self, journal: Journal) -> None:
        """Delete the conversations, and then their messages, which a rerun finds if it must."""
        super().apply(journal)
        remove_orphans(journal)

    def _finish(self, journal: Journal, db: sqlite3.Connection) -> None:
        _delete(db, "fact", [note.id for note in self._notes], "facts")
        _delete(db, "conversation", self.conversations, "conversations")

    def _orphans(self, journal: Journal) -> dict[int, str]:
        """Return the ref of each message that no conversation will have, by its id."""
        rows = journal.query(
            f"SELECT id, ref FROM messages m WHERE id IN {_CHOSEN}"
            " AND conversation NOT IN (SELECT id FROM conversations"
            "  WHERE id = m.conversation AND id NOT IN (SELECT value FROM json_each(?2)))"
            " AND NOT EXISTS (SELECT 1 FROM branches WHERE message = m.id"
            "  AND conversation NOT IN (SELECT value FROM json_each(?2)))",
            [
                json.dumps(list(messages_in(journal, self.conversations))),
                json.dumps(list(self.conversations)),
            ],
        )
        return dict(rows)


def remove_orphans(journal: Journal) -> None:
    """Delete, in short steps, the messages whose conversation is gone and that no fork shares."""
    waiting = sorted(messages_in(journal, [name for (name,) in journal.query(_GONE)]))
    terms_remain = False
    while waiting:
        with journal.transaction() as db:
            deadline = time.monotonic() + STEP_SECONDS
            while waiting and time.monotonic() < deadline:
                terms_remain |= not _remove(db, waiting[-_MESSAGES_AT_ONCE:])
                del waiting[-_MESSAGES_AT_ONCE:]
            if terms_remain and not waiting:
                index.rebuild(db)
        time.sleep(PAUSE_SECONDS if waiting else 0)


def wipe(journal: Journal, *, may_defer: bool = False, rewrites: bool = False) -> bool:
    """Clear the file of what was deleted, and tell whether no log still holds any of it.

    SQLite overwrites a deleted row at once, but the index keeps its words until all of it is
    merged. With `may_defer`, a large index is left to Hermes' background. Rewriting the file locks
    it for long, so that is done only if it is small or largely empty, or if the caller asks.
    """
    [(size, pages, free)] = journal.query(
        "SELECT * FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
    )
    is_quick = size * (pages - free) < _QUICK_BYTES
    pause_at = time.monotonic() + STEP_SECONDS
    while (is_quick or not may_defer) and rewriting.has_residue(journal):
        rewriting.merge_residue(journal)
        if time.monotonic() > pause_at:
            time.sleep(PAUSE_SECONDS)
            pause_at = time.monotonic() + STEP_SECONDS
    if rewrites or is_quick or 2 * free > pages:
        journal.query("VACUUM")
    [(is_busy, _, _)] = journal.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_busy


def _remove(db: sqlite3.Connection, ids: list[int]) -> bool:
    """Delete those that no branch has. Return False if a damaged one's words stay in the index."""
    rows = db.execute(
        f"SELECT id, ref, indexed, body FROM messages WHERE id IN {_CHOSEN}"
        " AND NOT EXISTS (SELECT 1 FROM branches WHERE message = messages.id) ORDER BY id",
        [json.dumps(ids)],
    ).fetchall()
    indexed = {at: rewriting.readable(body) for at, _, is_indexed, body in rows if is_indexed}
    for message_id, message in indexed.items():
        if message:
            index.remove(db, message_id, message)
    if rows:
        _delete(db, "message", [row[0] for row in rows], "messages")
        _delete(db, "ref", [row[1] for row in rows])
        rewriting.note_residue(db)
    return all(indexed.values())


def _delete(db: sqlite3.Connection, column: str, ids: Iterable[object], main: str = "") -> None:
    """Delete from the main table, and from each that belongs to it."""
    places = {table: column for table in schema.tables_with(db, column) if table != "messages"}
    chosen = [json.dumps(list(ids))]
    for table, key in (places | {main: "id"} if main else places).items():
        db.execute(f"DELETE FROM {table} WHERE {key} IN {_CHOSEN}", chosen)
