"""The `proposals` table: lessons that a model drew from the journal, and what became of them."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable, Set
from typing import Any, Literal, NamedTuple

from ..erasure.quotations import cites
from .database import Journal
from .state import decoded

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


def erase_citing(db: sqlite3.Connection, refs: Set[str]) -> None:
    """A proposal rewords what it quotes, so no part of it can stay."""
    _erase(db, "", lambda body: cites(body, refs))


def erase_holding(db: sqlite3.Connection, scope: str, holds: Callable[[Any], bool]) -> None:
    """Those of that scope, or with none of every scope."""
    _erase(db, scope, lambda body: holds(decoded(body)))


def _erase(db: sqlite3.Connection, scope: str, is_reached: Callable[[str], bool]) -> None:
    rows = db.execute("SELECT id, body FROM proposals WHERE ? IN ('', scope)", [scope])
    reached = [[proposal] for proposal, body in rows if is_reached(body)]
    db.executemany("DELETE FROM proposals WHERE id = ? AND state != 'rejected'", reached)
    db.executemany("UPDATE proposals SET body = 'null' WHERE id = ?", reached)
