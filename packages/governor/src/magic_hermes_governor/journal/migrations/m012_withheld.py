"""Format 12 lets one message be erased while the same words stay elsewhere."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
-- See patterns.py.
ALTER TABLE erased ADD COLUMN form TEXT NOT NULL DEFAULT 'literal';
UPDATE erased SET form = form;  -- for salvage, as in format 11

-- See rewriting.py.
CREATE TABLE withheld (message INTEGER PRIMARY KEY);

-- The results of our own tools, which may quote what is being erased.
CREATE INDEX messages_that_quote ON messages (id) WHERE role = 'tool' AND NOT indexed;
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
