"""Format 6 records what was erased, in a form that recognises it without holding it."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
-- See erased.py.
CREATE TABLE erased (
    reader   TEXT NOT NULL,     -- whose conversations; '' for everybody's
    anchor   INTEGER NOT NULL,  -- one character of the text
    position INTEGER NOT NULL,  -- of that character
    length   INTEGER NOT NULL,
    salt     BLOB NOT NULL,
    head     BLOB NOT NULL,     -- the hash of the text's beginning
    whole    BLOB NOT NULL
);

-- Raised when stored text is rewritten, so that running processes drop their copies of it.
CREATE TABLE generation (number INTEGER NOT NULL);
INSERT INTO generation (number) VALUES (0);
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
