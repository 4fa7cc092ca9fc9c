"""Format 7 holds lessons that await a person's decision, and which messages were read for them."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
CREATE TABLE proposals (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    scope     TEXT NOT NULL,
    state     TEXT NOT NULL,  -- pending, accepted, rejected or withdrawn
    signature TEXT NOT NULL,  -- a hash that recognises it once the body is erased
    created   REAL NOT NULL,
    body      TEXT NOT NULL   -- JSON, which names the ref of all that it quotes
);
CREATE INDEX proposals_by_scope ON proposals (scope);

CREATE TABLE studied (message INTEGER PRIMARY KEY);
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
