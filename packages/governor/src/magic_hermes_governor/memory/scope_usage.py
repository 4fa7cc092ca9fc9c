"""Count what the journal holds in each scope, and move it to another."""

from __future__ import annotations

from typing import NamedTuple

from ..journal.database import Journal

SHARED_FOLDERS = "shared folders"
"""The `Register` that has each synced scope's folder."""


class ScopeUsage(NamedTuple):
    conversations: int = 0
    messages: int = 0
    updated: float = 0.0


def stored_scopes(journal: Journal) -> set[str]:
    rows = journal.query(
        "SELECT DISTINCT scope FROM messages UNION SELECT holder FROM facts WHERE kind = 'memory'"
    )
    return {key for (key,) in rows if key}


def scope_usage(journal: Journal) -> dict[str, ScopeUsage]:
    rows = journal.query(
        "SELECT scope, count(DISTINCT b.conversation), count(DISTINCT m.id), max(created)"
        " FROM messages m JOIN branches b ON b.message = m.id GROUP BY scope"
    )
    return {key: ScopeUsage(*usage) for key, *usage in rows}


def move_scope(journal: Journal, source: str, target: str, *, with_history: bool) -> None:
    with journal.transaction() as db:
        db.execute(
            "UPDATE facts SET holder = ? WHERE kind = 'memory' AND holder = ?", [target, source]
        )
        db.execute("UPDATE proposals SET scope = ? WHERE scope = ?", [target, source])
        db.execute(
            "UPDATE OR IGNORE state SET name = ? WHERE conversation = ? AND name = ?",
            [target, SHARED_FOLDERS, source],
        )
        if with_history:
            db.execute("UPDATE messages SET scope = ? WHERE scope = ?", [target, source])
