"""Messages into their tables, any number of them in a few statements.

Python gives up and retakes the interpreter's lock around each statement. With one for each row,
an import could not read while it writes.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from ..attribution.rules import attribute
from ..attribution.spans import Span
from ..message import Message
from . import authorship, index
from .records import Record, unpack
from .sqlite import insert_rows

_UPSERT = (
    "INSERT INTO messages (ref, role, fingerprint, created, conversation, scope,"
    " digest, exact, indexed, body) VALUES {} ON CONFLICT (ref) DO UPDATE SET"
    " digest = excluded.digest, exact = excluded.exact, indexed = excluded.indexed,"
    " body = excluded.body"
)
_BY_REF = "FROM messages WHERE ref IN (SELECT value FROM json_each(?))"


class Prepared(NamedTuple):
    record: Record
    spans: tuple[Span, ...]
    terms: index.Terms | None


def prepare(record: Record, message: Message) -> Prepared:
    """The work that needs no lock on the journal. `message` is what the record's body holds."""
    spans = record.entry.spans or attribute(record.entry.role, message.text)
    return Prepared(record, spans, index.terms_of(message) if record.indexed else None)


def insert(db: sqlite3.Connection, conversation: str, messages: Iterable[Prepared]) -> None:
    """One that is there already gets its new form if it is inexact or revised."""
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
