"""Format 1 holds conversations, messages, state, facts and their indexes."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
