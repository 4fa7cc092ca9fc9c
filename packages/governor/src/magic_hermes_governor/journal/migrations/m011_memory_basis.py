"""Format 11 records what a memory rests on, whether it is pinned, and when it expires."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
ALTER TABLE facts ADD COLUMN basis TEXT NOT NULL DEFAULT '';
ALTER TABLE facts ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE facts ADD COLUMN until REAL NOT NULL DEFAULT 0;
ALTER TABLE fact_versions ADD COLUMN basis TEXT NOT NULL DEFAULT '';

-- Salvage knows a table's pages by their number of columns, which only a rewritten row has.
UPDATE facts SET basis = '';
UPDATE fact_versions SET basis = '';

-- A wording is the user's if they were the first to save it.
UPDATE fact_versions SET basis = 'user' WHERE (
    SELECT author FROM fact_versions first
    WHERE first.fact = fact_versions.fact AND first.content = fact_versions.content
    ORDER BY number LIMIT 1
) GLOB 'user*';
UPDATE facts SET basis = 'user' WHERE EXISTS (
    SELECT 1 FROM fact_versions v
    WHERE v.fact = facts.id AND v.content = facts.content AND v.basis = 'user'
);
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
