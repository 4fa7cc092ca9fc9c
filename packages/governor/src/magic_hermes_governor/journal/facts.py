"""Memories and notes: what the model or the user chose to write down."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..errors import NotFound
from ..secrets.redaction import mask
from ..text import storable
from .database import Journal

Kind = Literal["memory", "note"]

_COLUMNS = "id, kind, category, content, active, updated, holder"


class Fact(NamedTuple):
    id: int
    kind: Kind
    category: str
    content: str
    active: bool
    updated: float
    holder: str = ""
    """A memory's scope, or a note's conversation."""

    @property
    def ref(self) -> str:
        """Names this wording, so that a citation never expands to a later one."""
        return f"{self.kind}{self.id}-{hashlib.sha256(self.content.encode()).hexdigest()[:4]}"


class Facts:
    """The memories of one scope, or the notes of one conversation. Writes are not deferred."""

    def __init__(self, journal: Journal, kind: Kind, holder: str) -> None:
        self._journal = journal
        self._kind = kind
        self._holder = holder

    def all(self) -> list[Fact]:
        """Newest first, retired ones included."""
        return self._select("ORDER BY updated DESC, id DESC")

    def active(self) -> list[Fact]:
        return self._select("AND active ORDER BY updated DESC, id DESC")

    def get(self, fact_id: int) -> Fact:
        found = self._select("AND id = ?", fact_id) if 0 < fact_id < 2**63 else []
        if not found:
            raise NotFound(f"there is no {self._kind} {fact_id} here")
        return found[0]

    def write(self, content: str, category: str = "") -> Fact:
        """Add a fact, or return the active one that already says this."""
        with self._journal.transaction():
            same = self._select("AND active AND content = ?", storable_fact(content))
            return same[0] if same else self.add(content, category, time.time())

    def add(self, content: str, category: str, when: float) -> Fact:
        content = storable_fact(content)
        with self._journal.transaction() as db:
            fact_id = db.execute(
                "INSERT INTO facts (kind, holder, category, content, active, created, updated)"
                " VALUES (?1, ?2, ?3, ?4, 1, ?5, ?5)",
                [self._kind, self._holder, category, content, when],
            ).lastrowid
            return self.get(fact_id or 0)

    def update(self, fact_id: int, content: str) -> Fact:
        return self.put(self.get(fact_id)._replace(content=content, active=True), time.time())

    def retire(self, fact_ids: Sequence[int]) -> None:
        with self._journal.transaction():
            for fact_id in fact_ids:
                self.put(self.get(fact_id)._replace(active=False), time.time())

    def put(self, fact: Fact, when: float) -> Fact:
        """Overwrite the fact that has this one's id."""
        content = storable_fact(fact.content)
        with self._journal.transaction() as db:
            db.execute(
                "UPDATE facts SET category = ?, content = ?, active = ?, updated = ? WHERE id = ?",
                [fact.category, content, fact.active, when, self.get(fact.id).id],
            )
            return self.get(fact.id)

    def _select(self, clause: str, *parameters: object) -> list[Fact]:
        rows = self._journal.query(
            f"SELECT {_COLUMNS} FROM facts WHERE kind = ? AND holder = ? {clause}",
            [self._kind, self._holder, *parameters],
        )
        return [Fact(*row)._replace(active=bool(row[4])) for row in rows]


def storable_fact(content: str) -> str:
    return storable(mask(content.strip()))
