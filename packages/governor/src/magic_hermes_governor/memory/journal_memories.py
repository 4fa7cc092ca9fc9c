"""Keep a scope's memories in the journal, where every change leaves a version."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..journal.database import Journal
from ..journal.facts import (
    Edit,
    Fact,
    Facts,
    Version,
    next_version,
    read_versions,
    storable_fact,
    write_versions,
)
from ..journal.state import Register
from ..viewer import Viewer
from .store import MemoryStore, ReadHost


class JournalMemories:
    def __init__(self, journal: Journal, scope: str, edit: Edit | None = None) -> None:
        self._journal, self._edit = journal, edit or Edit()
        self._facts = Facts(journal, "memory", scope)

    def all(self) -> list[Fact]:
        return self._facts.all()

    def active(self) -> list[Fact]:
        return self._facts.active()

    def versions(self) -> dict[int, list[Version]]:
        return read_versions(self._journal, self.all())

    def sync(self) -> None:
        """Do nothing, as every change goes through the journal."""

    def write(self, content: str, category: str) -> Fact:
        """Save a memory. Words that were saved before are that same memory, even if forgotten."""
        with self._journal.transaction():
            content = storable_fact(content)
            same = [fact for fact in self.all() if fact.content == content]
            if not same:
                return self.add(content, category, time.time())
            active = next((fact for fact in same if fact.active), None)
            return active or self.update(same[0], content, category)

    def update(self, memory: Fact, content: str, category: str) -> Fact:
        wanted = memory._replace(content=content, category=category, active=True)
        return self.change(wanted, time.time())

    def merge(self, memories: Sequence[Fact], content: str, category: str) -> Fact:
        with self._journal.transaction():
            merged = self.write(content, category)
            for memory in memories:
                if memory.id != merged.id:
                    self.change(memory._replace(active=False), time.time(), merged.id)
            return merged

    def retire(self, memories: Sequence[Fact]) -> None:
        with self._journal.transaction():
            for memory in memories:
                self.change(memory._replace(active=False), time.time())

    def add(self, content: str, category: str, when: float) -> Fact:
        with self._journal.transaction():
            fact = self._facts.add(content, category, when)
            write_versions(self._journal, [next_version([], fact, self._edit)])
            return fact

    def change(self, wanted: Fact, when: float, merged_into: int = 0) -> Fact:
        with self._journal.transaction():
            present = self._facts.get(wanted.id)
            earlier = read_versions(self._journal, [present])[wanted.id]
            if earlier[-1].describes(wanted._replace(content=storable_fact(wanted.content))):
                return present
            fact = self._facts.put(wanted, when)
            latest = next_version(earlier, fact, self._edit)._replace(merged_into=merged_into)
            write_versions(self._journal, [*earlier, latest])
            return fact


def journal_store(
    journal: Journal, viewer: Viewer, edit: Edit | None = None, read_host: ReadHost = list
) -> MemoryStore:
    return MemoryStore(viewer, lambda each: JournalMemories(journal, each.key, edit), read_host)


_ROWS = {
    "facts": "holder = ?1",
    "fact_versions": "fact IN (SELECT id FROM facts WHERE holder = ?1)",
    "state": "conversation = ?1",
}


def copy_of_memories(journal: Journal, scope: str, register: str) -> Journal:
    """Copy a scope's memories and a `Register` to a journal in memory, for a read-only caller.

    A new memory gets the id that it would get in the original.
    """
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


def is_read_only(journal: Journal) -> bool:
    return bool(journal.query("PRAGMA query_only")[0][0])


def mirrored_scopes(journal: Journal) -> Register:
    """Open the record of whether another backend may have changes that a scope here lacks."""
    return Register(journal, "magic context in use")
