"""The journal's formats. The module `mNNN_name` makes format NNN from the one before it.

Each has `migrate(db, home)`, which runs inside a transaction and must not end it. `home` is the
host's home, or None if the journal is new and so has nothing to look up there.

A migration imports nothing from outside this folder, so that no later change can alter it.
What has to be derived by today's rules is left to `backfill.py`.
"""

from __future__ import annotations

import sqlite3


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Run several statements. `executescript` would commit the open transaction first."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
