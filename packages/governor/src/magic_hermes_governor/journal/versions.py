"""Every wording that a memory has had, with who gave it, when and where."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .database import Journal
from .facts import Fact

_COLUMNS = "fact, number, category, content, active, created, author, made_in, source, merged_into"


class Edit(NamedTuple):
    """Who is changing memories."""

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

    def describes(self, fact: Fact) -> bool:
        return (self.category, self.content, self.active) == fact[2:5]


def next_version(earlier: Sequence[Version], fact: Fact, edit: Edit) -> Version:
    state = (fact.category, fact.content, fact.active, fact.updated)
    return Version(fact.id, len(earlier) + 1, *state, *edit)


def completed(stored: Sequence[Version], fact: Fact) -> list[Version]:
    """With what was done to the memory by something that keeps no versions, such as an import."""
    versions = list(stored)
    if not versions and not fact.active:
        versions.append(next_version([], fact._replace(active=True), Edit()))
    if not versions or not versions[-1].describes(fact):
        versions.append(next_version(versions, fact, Edit()))
    return versions


def read_versions(journal: Journal, facts: Sequence[Fact]) -> dict[int, list[Version]]:
    """By id, oldest first."""
    stored = defaultdict(list)
    for row in journal.query(
        f"SELECT {_COLUMNS} FROM fact_versions"
        " WHERE fact IN (SELECT value FROM json_each(?)) ORDER BY fact, number",
        [json.dumps([fact.id for fact in facts])],
    ):
        stored[row[0]].append(Version(*row)._replace(active=bool(row[4])))
    return {fact.id: completed(stored[fact.id], fact) for fact in facts}


def revised_memories(journal: Journal, scopes: Sequence[str]) -> dict[int, float]:
    """When each last changed, for those that were reworded or forgotten at some time."""
    return dict(
        journal.query(
            "SELECT id, updated FROM facts WHERE kind = 'memory'"
            " AND holder IN (SELECT value FROM json_each(?)) AND (NOT active"
            " OR EXISTS (SELECT 1 FROM fact_versions WHERE fact = id AND number = 2))",
            [json.dumps(scopes)],
        )
    )


def is_source_of_a_memory(journal: Journal, ref: str) -> bool:
    """Of an active one, in its present words."""
    return bool(
        journal.query(
            "SELECT 1 FROM fact_versions v JOIN facts f ON f.id = v.fact"
            " WHERE v.source = ? AND f.active AND f.content = v.content LIMIT 1",
            [ref],
        )
    )


def write_versions(journal: Journal, versions: Sequence[Version]) -> None:
    """Those that are there already stay as they are."""
    marks = ", ".join("?" * len(Version._fields))
    with journal.transaction() as db:
        db.executemany(
            f"INSERT OR IGNORE INTO fact_versions ({_COLUMNS}) VALUES ({marks})", versions
        )
