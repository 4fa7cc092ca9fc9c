"""Which conversations the host stores too, and which of those it has deleted since.

A deleted conversation is hidden, and only `prune` erases it: what we infer from another program's
database must not destroy anything.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import NamedTuple

from ..journal.database import Journal


class HostSessions(NamedTuple):
    sessions: Collection[str]
    high_water: int
    """How many messages it has ever stored. If that falls, the store was lost or restored."""


def track(journal: Journal, conversation: str, session: str, store: HostSessions) -> None:
    row = (conversation, session, store.high_water, 0)
    known = journal.query("SELECT * FROM hosted WHERE conversation = ?", [conversation])
    if session in store.sessions and known != [row]:
        with journal.transaction() as db:
            db.execute("INSERT OR REPLACE INTO hosted VALUES (?, ?, ?, ?)", row)


def is_hosted(journal: Journal, conversation: str) -> bool:
    return bool(journal.query("SELECT 1 FROM hosted WHERE conversation = ?", [conversation]))


def untrack(journal: Journal, conversation: str) -> None:
    """From now on it stays, whatever the host deletes."""
    with journal.transaction() as db:
        db.execute("DELETE FROM hosted WHERE conversation = ?", [conversation])


def deleted(journal: Journal, store: HostSessions | None) -> set[str]:
    """Without a store to ask, those that were deleted when we last could."""
    rows = journal.query("SELECT conversation, session, deleted FROM hosted")
    if store is None:
        return {conversation for conversation, _, was_deleted in rows if was_deleted}
    is_the_same = not _was_replaced(journal, store)
    return {
        conversation
        for conversation, session, was_deleted in rows
        if session not in store.sessions and (was_deleted or is_the_same)
    }


def sync(journal: Journal, store: HostSessions) -> None:
    """Record what is deleted, for `Visibility` to leave out. It writes only if that has changed."""
    gone, was_replaced = deleted(journal, store), _was_replaced(journal, store)
    if gone == deleted(journal, None) and not was_replaced:
        return
    with journal.transaction() as db:
        db.execute(
            "UPDATE hosted SET high_water = min(high_water, ?),"
            " deleted = conversation IN (SELECT value FROM json_each(?))",
            [store.high_water, json.dumps(list(gone))],
        )
        kept = db.execute("SELECT session FROM hosted WHERE NOT deleted").fetchall()
        lost = [row for row in kept if row[0] not in store.sessions]  # ours is the only copy now
        db.executemany("DELETE FROM hosted WHERE session = ?", lost)


def hide(journal: Journal, conversations: Collection[str]) -> None:
    """Make a read-only journal read as if it did not hold these. The file is not touched."""
    if not conversations:
        return
    [(listed,)] = journal.query("SELECT quote(?)", [json.dumps(list(conversations))])
    columns = {"conversations": "id", "sessions": "conversation", "branches": "conversation"}
    for table, column in columns.items():
        journal.filter(table, f"{column} NOT IN (SELECT value FROM json_each({listed}))")


def _was_replaced(journal: Journal, store: HostSessions) -> bool:
    return bool(journal.query("SELECT 1 FROM hosted WHERE high_water > ?", [store.high_water]))
