"""Erase conversations, so that nothing of them is left in the file."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..journal import index, rewriting, schema
from ..journal.database import Journal
from ..journal.facts import Facts
from ..journal.state import DELEGATED_BY
from . import quotations

_CHOSEN = "(SELECT value FROM json_each(?))"


class Summary(NamedTuple):
    id: str
    updated: float
    messages: int


class Removed(NamedTuple):
    refs: set[str]
    quotations: list[str]
    """The texts in which other conversations had been shown them."""


def summaries(journal: Journal) -> list[Summary]:
    """Oldest first."""
    rows = journal.query(
        "SELECT id, updated, (SELECT count(*) FROM branches WHERE conversation = id)"
        " FROM conversations ORDER BY updated, id"
    )
    return [Summary(*row) for row in rows]


def with_delegated(journal: Journal, conversations: Collection[str]) -> set[str]:
    """These, and the tasks that they gave out in their own words."""
    rows = journal.query(
        "WITH RECURSIVE family (id) AS (SELECT value FROM json_each(?) UNION SELECT conversation"
        " FROM state, family WHERE name = ? AND json_extract(value, '$') = family.id)"
        " SELECT id FROM family",
        [json.dumps(list(conversations)), DELEGATED_BY.key],
    )
    return {conversation for (conversation,) in rows}


def erase(journal: Journal, conversations: Collection[str]) -> Removed:
    """Their notes and undone messages go too, and what other conversations were shown of them.

    Memories stay, and so does what a remaining fork shares with them.
    """
    with journal.rewrite() as db:
        notes = [note for name in conversations for note in Facts(journal, "note", name).all()]
        _delete(db, "fact", [note.id for note in notes], "facts")
        _delete(db, "conversation", conversations, "conversations")
        refs = _erase_orphans(db) | {note.ref for note in notes}
        quotations.erase_proposals(db, lambda body: quotations.cites(body, refs))
        quotations.edit_values(db, lambda _, __, value: quotations.without_citing(value, refs))
        quoted = quotations.withdraw_from_messages(journal, refs)
        rewriting.drop_removed_terms(db)
    return Removed(refs, quoted)


def shrink(journal: Journal) -> bool:
    """Give free pages back to the disk. False if a reader holds on to the old ones for now."""
    journal.query("VACUUM")
    [(is_busy, _, _)] = journal.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_busy


def _erase_orphans(db: sqlite3.Connection) -> set[str]:
    orphans = dict(
        db.execute(
            "SELECT id, ref FROM messages WHERE conversation NOT IN (SELECT id FROM conversations)"
            " AND id NOT IN (SELECT message FROM branches) ORDER BY id"
        )
    )
    terms_remain = False
    for message_id in orphans:
        sql = "SELECT body FROM messages WHERE id = ? AND indexed"
        for (body,) in db.execute(sql, [message_id]).fetchall():
            if message := rewriting.readable(body):
                index.remove(db, message_id, message)
            else:
                terms_remain = True
    _delete(db, "message", orphans, "messages")
    _delete(db, "ref", orphans.values())
    if terms_remain:
        index.rebuild(db)
    return set(orphans.values())


def _delete(db: sqlite3.Connection, column: str, ids: Iterable[object], main: str = "") -> None:
    """From the main table, and from each that belongs to it."""
    places = {table: column for table in schema.tables_with(db, column) if table != "messages"}
    chosen = [json.dumps(list(ids))]
    for table, key in (places | {main: "id"} if main else places).items():
        db.execute(f"DELETE FROM {table} WHERE {key} IN {_CHOSEN}", chosen)
