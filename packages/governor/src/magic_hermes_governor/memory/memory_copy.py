"""A scope's memories in a journal of their own, on which a look can work without writing."""

from __future__ import annotations

from ..journal.database import Journal
from ..journal.state import Register

_ROWS = {
    "facts": "holder = ?1",
    "fact_versions": "fact IN (SELECT id FROM facts WHERE holder = ?1)",
    "state": "conversation = ?1",
}


def copy_of_memories(journal: Journal, scope: str, register: str) -> Journal:
    """With that `Register`. A new memory gets the id that it would get in the original."""
    copy = Journal.in_memory()
    with copy.transaction() as db:
        for table, condition in _ROWS.items():
            key = register if table == "state" else scope
            for row in journal.query(f"SELECT * FROM {table} WHERE {condition}", [key]):
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        db.execute("DELETE FROM sqlite_sequence WHERE name = 'facts'")
        sequence = journal.query("SELECT name, seq FROM sqlite_sequence WHERE name = 'facts'")
        db.executemany("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", sequence)
    return copy


def is_for_looking(journal: Journal) -> bool:
    return bool(journal.query("PRAGMA query_only")[0][0])


def mirrored_scopes(journal: Journal) -> Register:
    """Open the record of whether another backend may have changes that a scope here lacks."""
    return Register(journal, "magic context in use")
