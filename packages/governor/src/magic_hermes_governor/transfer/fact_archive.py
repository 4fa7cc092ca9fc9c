"""Memories and notes, into the journal and out of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..journal.database import Journal
from ..journal.erased import eraser_for
from ..journal.facts import Facts, Kind
from ..journal.versions import Version, read_versions, write_versions
from ..secrets.redaction import mask


class ArchivedFact(NamedTuple):
    id: int
    category: str
    content: str
    active: bool
    created: float
    updated: float
    versions: Sequence[Version] = ()


def scopes_with_memories(journal: Journal) -> list[str]:
    sql = "SELECT DISTINCT holder FROM facts WHERE kind = 'memory' ORDER BY holder"
    return [row[0] for row in journal.query(sql)]


def read_facts(journal: Journal, kind: Kind, holder: str) -> list[ArchivedFact]:
    """Retired ones too: a memory that was forgotten keeps its sources from being hinted."""
    rows = journal.query(
        "SELECT id, category, content, active, created, updated FROM facts"
        " WHERE kind = ? AND holder = ? ORDER BY id",
        [kind, holder],
    )
    versions = (
        read_versions(journal, Facts(journal, kind, holder).all()) if kind == "memory" else {}
    )
    return [
        ArchivedFact(*row)._replace(active=bool(row[3]), versions=versions.get(row[0], ()))
        for row in rows
    ]


def write_facts(journal: Journal, kind: Kind, holder: str, facts: Sequence[ArchivedFact]) -> int:
    """Add those not written here before, so what was forgotten stays so. Ids are kept if free."""
    eraser, ids = eraser_for(journal, ""), dict[int, int]()
    with journal.transaction() as db:
        sql = "SELECT id, created, content FROM facts WHERE kind = ? AND holder = ?"
        known = db.execute(sql, [kind, holder]).fetchall()
        origins, wordings = {row[:2] for row in known}, {row[2] for row in known}
        for fact in facts:
            content = mask(eraser.text(fact.content))
            if (fact.id, fact.created) in origins or content in wordings:
                continue
            is_taken = db.execute("SELECT 1 FROM facts WHERE id = ?", [fact.id]).fetchone()
            added = db.execute(
                "INSERT INTO facts (id, kind, holder, category, content, active, created, updated)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [None if is_taken else fact.id, kind, holder, fact.category, content, *fact[3:6]],
            )
            ids[fact.id] = added.lastrowid or 0
        versions = [
            version._replace(
                fact=ids[fact.id],
                content=mask(eraser.text(version.content)),
                merged_into=ids.get(version.merged_into, 0),
            )
            for fact in facts
            if fact.id in ids
            for version in fact.versions
        ]
        write_versions(journal, versions)
    return sum(fact.active for fact in facts if fact.id in ids)
