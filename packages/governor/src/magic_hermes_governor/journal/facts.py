"""Keep memories and notes, and every wording that a memory has had."""

from __future__ import annotations

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..errors import NotFound
from ..secrets.redaction import mask
from ..text import storable
from .database import Journal

Kind = Literal["memory", "note"]

_COLUMNS = "id, kind, category, content, active, updated, holder, basis, pinned, until"

SAID = "user"
"""The basis of a memory that a person typed, or that a model made from their words."""
INSISTED = "user, insisting"
"""The basis of one that a person saved although it holds a credential."""
SAID_BY = "user: "
"""Followed by a name, the basis of one that a person saved in a folder that the user accepted."""


class Fact(NamedTuple):
    id: int
    kind: Kind
    category: str
    content: str
    active: bool
    updated: float
    holder: str = ""
    """A memory's scope, or a note's conversation."""
    basis: str = ""
    """What it rests on: one of the bases above, an observation's source, or nothing we know."""
    pinned: bool = False
    until: float = 0.0
    """When it expires, or 0 if it does not."""

    @property
    def is_users(self) -> bool:
        return self.basis in (SAID, INSISTED) or bool(self.said_by)

    @property
    def said_by(self) -> str:
        """Name the person whose word it is, if it came from another machine."""
        return self.basis.removeprefix(SAID_BY) if self.basis.startswith(SAID_BY) else ""

    @property
    def is_observation(self) -> bool:
        return bool(self.basis) and not self.is_users

    @property
    def is_current(self) -> bool:
        """Say whether it is neither retired nor past its expiry."""
        return self.active and not 0 < self.until <= time.time()

    @property
    def shown(self) -> str:
        """Return the text as a model may have it. Only the user's insisting lifts the masking."""
        return self.content if self.basis == INSISTED else mask(self.content)

    @property
    def ref(self) -> str:
        """Name this very wording, so that a citation never expands to a later one."""
        return f"{self.kind}{self.id}-{hashlib.sha256(self.content.encode()).hexdigest()[:4]}"


class Facts:
    """Keeps one scope's memories, or one conversation's notes. Writes are not deferred."""

    def __init__(self, journal: Journal, kind: Kind, holder: str) -> None:
        self._journal = journal
        self._kind = kind
        self._holder = holder

    def all(self) -> list[Fact]:
        """Return the facts, newest first and with the retired ones."""
        return self._select("ORDER BY updated DESC, id DESC")

    def active(self) -> list[Fact]:
        found = self._select("AND active ORDER BY updated DESC, id DESC")
        return [fact for fact in found if fact.is_current]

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

    def add(self, content: str, category: str, when: float, basis: str = "") -> Fact:
        content = storable_fact(content)
        with self._journal.transaction() as db:
            fact_id = db.execute(
                "INSERT INTO facts (kind, holder, category, content, active, created, updated,"
                " basis) VALUES (?1, ?2, ?3, ?4, 1, ?5, ?5, ?6)",
                [self._kind, self._holder, category, content, when, basis],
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
        content, marks = storable_fact(fact.content), (fact.basis, fact.pinned, fact.until)
        with self._journal.transaction() as db:
            db.execute(
                "UPDATE facts SET category = ?, content = ?, active = ?, updated = ?, basis = ?,"
                " pinned = ?, until = ? WHERE id = ?",
                [fact.category, content, fact.active, when, *marks, self.get(fact.id).id],
            )
            return self.get(fact.id)

    def _select(self, clause: str, *parameters: object) -> list[Fact]:
        rows = self._journal.query(
            f"SELECT {_COLUMNS} FROM facts WHERE kind = ? AND holder = ? {clause}",
            [self._kind, self._holder, *parameters],
        )
        return [Fact(*row)._replace(active=bool(row[4]), pinned=bool(row[8])) for row in rows]


def storable_fact(content: str) -> str:
    return storable(content.strip())


_VERSION_COLUMNS = (
    "fact, number, category, content, active, created, author, made_in, source, merged_into, basis"
)


class Edit(NamedTuple):
    """Says who is changing memories."""

    author: str = ""
    """Empty when that is not known."""
    conversation: str = ""
    source: str = ""
    """The ref of the message that opened the turn."""


class Version(NamedTuple):
    fact: int
    number: int
    category: str
    content: str
    active: bool
    created: float
    author: str = ""
    made_in: str = ""
    source: str = ""
    merged_into: int = 0
    basis: str = ""

    def describes(self, fact: Fact) -> bool:
        return (self.category, self.content, self.active) == fact[2:5]


def next_version(earlier: Sequence[Version], fact: Fact, edit: Edit) -> Version:
    state = (fact.category, fact.content, fact.active, fact.updated)
    return Version(fact.id, len(earlier) + 1, *state, *edit, basis=fact.basis)


def complete_versions(stored: Sequence[Version], fact: Fact) -> list[Version]:
    """Add a version for any change that left none, as an import does."""
    versions = list(stored)
    if not versions and not fact.active:
        versions.append(next_version([], fact._replace(active=True), Edit()))
    if not versions or not versions[-1].describes(fact):
        versions.append(next_version(versions, fact, Edit()))
    return versions


def read_versions(journal: Journal, facts: Sequence[Fact]) -> dict[int, list[Version]]:
    """Return the versions of these memories by id, oldest first."""
    stored = defaultdict(list)
    for row in journal.query(
        f"SELECT {_VERSION_COLUMNS} FROM fact_versions"
        " WHERE fact IN (SELECT value FROM json_each(?)) ORDER BY fact, number",
        [json.dumps([fact.id for fact in facts])],
    ):
        stored[row[0]].append(Version(*row)._replace(active=bool(row[4])))
    return {fact.id: complete_versions(stored[fact.id], fact) for fact in facts}


def revised_memories(journal: Journal, scopes: Sequence[str]) -> dict[int, float]:
    """Return when each memory last changed, for those that were ever reworded or forgotten."""
    return dict(
        journal.query(
            "SELECT id, updated FROM facts WHERE kind = 'memory'"
            " AND holder IN (SELECT value FROM json_each(?)) AND (NOT active"
            " OR EXISTS (SELECT 1 FROM fact_versions WHERE fact = id AND number = 2))",
            [json.dumps(scopes)],
        )
    )


def is_source_of_a_memory(journal: Journal, ref: str) -> bool:
    """Say whether an active memory got its present words from this message."""
    return bool(
        journal.query(
            "SELECT 1 FROM fact_versions v JOIN facts f ON f.id = v.fact"
            " WHERE v.source = ? AND f.active AND f.content = v.content LIMIT 1",
            [ref],
        )
    )


def write_versions(journal: Journal, versions: Sequence[Version]) -> None:
    """Store versions, and leave those that are stored already as they are."""
    marks = ", ".join("?" * len(Version._fields))
    with journal.transaction() as db:
        db.executemany(
            f"INSERT OR IGNORE INTO fact_versions ({_VERSION_COLUMNS}) VALUES ({marks})", versions
        )
