"""Find the migrations, and run those that a journal lacks."""

from __future__ import annotations

import importlib
import pkgutil
import sqlite3
from pathlib import Path

from . import backfill

_SPELLING_SECONDS = 0.2  # enough for a small journal; the rest is done in the background
_FOUND = pkgutil.iter_modules([str(Path(__file__).with_name("migrations"))])
MIGRATIONS = sorted((int(found.name[1:4]), found.name) for found in _FOUND)
SCHEMA_VERSION = MIGRATIONS[-1][0]


def upgrade(
    db: sqlite3.Connection, version: int, home: Path | None, until: int = SCHEMA_VERSION
) -> None:
    """Bring a journal of this format up to date, in the caller's transaction."""
    for number, name in MIGRATIONS:
        if version < number <= until:
            migration = importlib.import_module(f".migrations.{name}", __package__)
            migration.migrate(db, home if version else None)
    if version == 1:
        backfill.add_spans(db)
    if version < 5 <= until:
        backfill.add_spellings(db, _SPELLING_SECONDS)
    db.execute(f"PRAGMA user_version = {until}")
