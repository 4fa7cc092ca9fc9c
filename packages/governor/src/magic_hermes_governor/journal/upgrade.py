"""Find the migrations, and run those that a journal lacks."""

from __future__ import annotations

import importlib
import pkgutil
import sqlite3
from pathlib import Path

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
    db.execute(f"PRAGMA user_version = {until}")
