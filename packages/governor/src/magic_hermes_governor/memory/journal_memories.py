"""Keep a scope's memories in the journal, where every change leaves a version."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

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


class Wording(NamedTuple):
    """What a memory is to say."""

    content: str
    category: str
    basis: str = ""

    def given_to(self, memory: Fact) -> Fact:
        return memory._replace(**self._asdict(), active=True)


class JournalMemories:
    """Keeps one scope's memories. A backend that has a store of its own extends this."""

    def __init__(self, journal: Journal, scope: str, edit: Edit | None = None) -> None:
        self._journal, self._edit = journal, edit or Edit()
        self._facts = Facts(journal, "memory", scope)

    def all(self) -> list[Fact]:
        """Return the memories, newest first and with the forgotten ones."""
        return self._facts.all()

    def versions(self) -> dict[int, list[Version]]:
        """Return each memory's versions by its id, oldest first."""
        return read_versions(self._journal, self.all())

    def sync(self) -> None:
        """Take in what has happened without us: forget the memories that have expired."""
        for memory in self.all():
            if memory.active and not memory.is_current:
                self.retire([memory], Edit("expiry"))

    def write(self, wording: Wording) -> Fact:
        """Save a memory. Words that were saved before are that same memory, even if forgotten."""
        with self._journal.transaction():
            return self._rewrite(wording) or self.add(wording, time.time())

    def update(self, memory: Fact, wording: Wording) -> Fact:
        """Reword a memory and make it active."""
        return self.change(wording.given_to(memory), time.time())

    def merge(self, memories: Sequence[Fact], wording: Wording) -> Fact:
        with self._journal.transaction():
            merged = JournalMemories.write(self, wording)
            for memory in memories:
                if memory.id != merged.id:
                    self.change(memory._replace(active=False), time.time(), merged.id)
            return merged

    def retire(self, memories: Sequence[Fact], edit: Edit | None = None) -> None:
        with self._journal.transaction():
            for memory in memories:
                self.change(memory._replace(active=False), time.time(), edit=edit)

    def mark(self, memory: Fact) -> Fact:
        """Store a memory's basis, pin and expiry, which change neither its date nor its history."""
        with self._journal.transaction():
            present = self._facts.get(memory.id)
            marked = present._replace(basis=memory.basis, pinned=memory.pinned, until=memory.until)
            return self._facts.put(marked, present.updated)

    def add(self, wording: Wording, when: float) -> Fact:
        with self._journal.transaction():
            fact = self._facts.add(wording.content, wording.category, when, wording.basis)
            write_versions(self._journal, [next_version([], fact, self._edit)])
            return fact

    def change(
        self, wanted: Fact, when: float, merged_into: int = 0, edit: Edit | None = None
    ) -> Fact:
        """Give a memory a new version, unless it is like that already."""
        with self._journal.transaction():
            present = self._facts.get(wanted.id)
            earlier = read_versions(self._journal, [present])[wanted.id]
            if earlier[-1].describes(wanted._replace(content=storable_fact(wanted.content))):
                return present
            is_revived = wanted.active and not present.active
            until = 0.0 if is_revived and present.until <= time.time() else present.until
            fact = self._facts.put(wanted._replace(pinned=present.pinned, until=until), when)
            latest = next_version(earlier, fact, edit or self._edit)
            write_versions(self._journal, [*earlier, latest._replace(merged_into=merged_into)])
            return fact

    def _rewrite(self, wording: Wording) -> Fact | None:
        """Return the memory that has these words already, brought back if it was forgotten."""
        same = [fact for fact in self.all() if fact.content == storable_fact(wording.content)]
        if not same:
            return None
        memory = max(same, key=lambda fact: fact.active)
        said = wording.given_to(memory)
        if not memory.active:
            return self.update(memory, wording._replace(basis=wording.basis or memory.basis))
        return self.mark(said) if said.is_users else memory


def copy_of_memories(journal: Journal, scopes: Sequence[str], registers: Sequence[str]) -> Journal:
    """Copy memories and `Register`s to a journal in memory, for a caller that may not write.

    A new memory gets the id that it would get in the original.
    """
    listed = "(SELECT value FROM json_each(?))"
    wanted = {
        "facts": (f"holder IN {listed}", scopes),
        "fact_versions": (f"fact IN (SELECT id FROM facts WHERE holder IN {listed})", scopes),
        "state": (f"conversation IN {listed}", registers),
    }
    copy = Journal.in_memory()
    with copy.transaction() as db:
        for table, (condition, keys) in wanted.items():
            sql = f"SELECT * FROM {table} WHERE {condition}"
            for row in journal.query(sql, [json.dumps(keys)]):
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
