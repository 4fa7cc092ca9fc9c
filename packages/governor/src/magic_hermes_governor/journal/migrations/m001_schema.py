"""Format 1: conversations, messages, state, facts and their indexes."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from ..sqlite import run_script


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, (Path(__file__).parents[1] / "schema.sql").read_text(encoding="utf-8"))
