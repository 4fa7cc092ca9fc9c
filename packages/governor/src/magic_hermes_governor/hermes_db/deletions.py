"""Keep what was deleted in Hermes out of sight. Hermes has no hook for that, so we look.

A deleted conversation is hidden, and only `prune` erases it: what we infer from another program's
database must not destroy anything.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path

from ..errors import JournalError
from ..fail_open import logged
from ..journal.database import Journal
from ..transcript.transcript import Transcript
from .reader import HostSessions, read_session_ids


def track(journal: Journal, conversation: str, session: str, store: HostSessions) -> None:
    row = (conversation, session, store.high_water, 0)
    known = journal.query("SELECT * FROM hosted WHERE conversation = ?", [conversation])
    if session in store.sessions and known != [row]:
        with journal.transaction() as db:
            db.execute("INSERT OR REPLACE INTO hosted VALUES (?, ?, ?, ?)", row)


def is_hosted(journal: Journal, conversation: str) -> bool:
    return bool(journal.query("SELECT 1 FROM hosted WHERE conversation = ?", [conversation]))


def untrack(journal: Journal, conversation: str) -> None:
    """Keep a conversation from now on, whatever the host deletes."""
    with journal.transaction() as db:
        db.execute("DELETE FROM hosted WHERE conversation = ?", [conversation])


def deleted(journal: Journal, store: HostSessions | None) -> set[str]:
    """Return the deleted conversations. Without a store to ask, give the last known answer."""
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
    """Record which conversations are deleted, so that they are hidden. Write only on a change."""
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


def sync_deletions(home: Path, transcript: Transcript, session: str) -> None:
    """Catch up with Hermes' deletions, around each turn and before each tool call."""
    if store := read_session_ids(home):
        with logged("recording Hermes' deletions", JournalError):  # the save tells the user
            sync(transcript.journal, store)
            if transcript.saved:  # else the journal may be locked, and a turn must not wait twice
                track(transcript.journal, transcript.id, session, store)


def record_deletions(home: Path, journal: Journal) -> None:
    """Record Hermes' deletions, for a command that may write."""
    if store := read_session_ids(home):
        sync(journal, store)


def deleted_in_hermes(home: Path, journal: Journal) -> set[str]:
    return deleted(journal, read_session_ids(home))


def without_deleted(home: Path, journal: Journal) -> Journal:
    """Hide what Hermes has deleted, for a command that only looks and so cannot record it."""
    hide(journal, deleted_in_hermes(home, journal))
    return journal
