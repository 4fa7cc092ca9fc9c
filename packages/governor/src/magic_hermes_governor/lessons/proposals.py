"""Define a proposed lesson, compare it with others, and keep it in the `proposals` table."""

from __future__ import annotations

import hashlib
import json
import re
import time
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from ..journal.database import Journal
from ..journal.state import decoded
from ..language.similarity import is_number, key_words, resemblance

LessonKind = Literal["memory", "conflict", "skill", "change"]
"""A `change` is a model's own call of ctx_memory, which `memory.write_approval` holds back."""

SKILL_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")

_SAME = 0.8
_SAME_FROM_THE_SAME_WORDS = 0.35


class Quotation(NamedTuple):
    ref: str
    voice: str
    """Whose words: `user`, `assistant`, `call`, `memory`, ..."""
    quote: str


@dataclass(frozen=True)
class Proposal:
    kind: LessonKind
    text: str
    """A memory's words, a skill's steps, or why one of two memories wins."""
    evidence: tuple[Quotation, ...] = ()
    category: str = ""
    name: str = ""
    description: str = ""
    """With `name`, a skill's."""
    keeps: str = ""
    """The ref of the memory that wins a conflict."""
    replaces: str = ""
    """The ref of the memory that loses it, or that a new wording corrects."""
    id: int = 0
    basis: str = ""
    until: float = 0.0
    """With `basis`, what the memory is to be given."""

    @classmethod
    def from_stored(cls, stored: StoredProposal) -> Proposal:
        body = stored.body or {}
        evidence = tuple(Quotation(*quoted) for quoted in body["evidence"])
        return cls(**{**body, "evidence": evidence, "id": stored.id})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def refs(self) -> set[str]:
        return {quoted.ref for quoted in self.evidence}

    @property
    def signature(self) -> str:
        if self.kind == "change":
            exactly = json.dumps([self.text, self.category, sorted(self.refs), self.until])
            return hashlib.sha256(exactly.encode()).hexdigest()
        words = {self.keeps, self.replaces} if self.kind == "conflict" else key_words(self.text)
        return hashlib.sha256(" ".join([self.kind, *sorted(words)]).encode()).hexdigest()

    def repeats(self, other: Proposal) -> bool:
        if self.kind != other.kind or self.kind == "conflict":
            return self.signature == other.signature
        if self.kind == "skill":
            return self.name == other.name or is_much_like(self.text, other.text)
        return adds_nothing(self.text, other.text)

    def revives(self, rejected: Proposal) -> bool:
        """Tell whether this repeats a rejected proposal, even in other words or by another name."""
        if self.kind != rejected.kind or self.kind == "conflict":
            return self.repeats(rejected)
        if set(self.evidence) & set(rejected.evidence):
            is_alike = resemblance(self.text, rejected.text) >= _SAME_FROM_THE_SAME_WORDS
            return is_alike or self.repeats(rejected)
        return self.repeats(rejected) or is_much_like(self.text, rejected.text)


def adds_nothing(new: str, known: str) -> bool:
    """Tell whether the new text is known. One other word can make another fact."""
    return key_words(new) <= key_words(known) and is_much_like(new, known)


def is_much_like(one: str, other: str) -> bool:
    differing = key_words(one) ^ key_words(other)
    return resemblance(one, other) >= _SAME and not any(map(is_number, differing))


State = Literal["pending", "accepted", "rejected", "withdrawn"]


class StoredProposal(NamedTuple):
    id: int
    state: State
    signature: str
    created: float
    body: dict[str, Any] | None
    """None once it is erased."""


def read(journal: Journal, scope: str) -> list[StoredProposal]:
    sql = "SELECT id, state, signature, created, body FROM proposals WHERE scope = ? ORDER BY id"
    rows = map(StoredProposal._make, journal.query(sql, [scope]))
    return [row._replace(body=decoded(str(row.body))) for row in rows]


def add(journal: Journal, scope: str, signature: str, body: dict[str, Any]) -> int:
    with journal.transaction() as db:
        added = db.execute(
            "INSERT INTO proposals (scope, state, signature, created, body)"
            " VALUES (?, 'pending', ?, ?, ?)",
            [scope, signature, time.time(), json.dumps(body)],
        )
        return added.lastrowid or 0


def reword(journal: Journal, proposal: int, body: dict[str, Any]) -> None:
    with journal.transaction() as db:
        sql = "UPDATE proposals SET body = ? WHERE id = ? AND state = 'pending'"
        db.execute(sql, [json.dumps(body), proposal])


def decide(journal: Journal, proposal: int, state: State) -> None:
    with journal.transaction() as db:
        db.execute("UPDATE proposals SET state = ? WHERE id = ?", [state, proposal])
