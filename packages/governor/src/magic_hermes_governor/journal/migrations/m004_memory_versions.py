"""Format 4 keeps a memory's versions. One that has none yet reads as its own first."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
CREATE TABLE fact_versions (
    fact        INTEGER NOT NULL,
    number      INTEGER NOT NULL,  -- from 1
    category    TEXT NOT NULL,
    content     TEXT NOT NULL,
    active      INTEGER NOT NULL,
    created     REAL NOT NULL,
    author      TEXT NOT NULL,
    made_in     TEXT NOT NULL,     -- the conversation, which the version outlives
    source      TEXT NOT NULL,     -- the ref of the message that opened that turn
    merged_into INTEGER NOT NULL,
    PRIMARY KEY (fact, number)
);
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
