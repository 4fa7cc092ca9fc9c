"""Format 2 records who said each part of each message."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
CREATE TABLE spans (
    message INTEGER NOT NULL,
    start   INTEGER NOT NULL,  -- in characters of the message's text
    stop    INTEGER NOT NULL,
    author  TEXT NOT NULL,
    kind    TEXT NOT NULL,
    speaker TEXT NOT NULL,
    PRIMARY KEY (message, start)
) WITHOUT ROWID;
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
