"""Find damage in a journal, and mend it at the cost of no more than the rows that it touched."""

from __future__ import annotations

import math
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..errors import JournalCorrupt, JournalError
from ..fail_open import logged
from ..journal import rewriting, schema
from ..journal.database import Journal, checked_version, home_of, set_aside, translated
from ..journal.sqlite import connect, connect_read_only
from .restoring import Restored, restore
from .salvage import nonsense, salvaged


class Examination(NamedTuple):
    structure: str = ""
    """What is wrong with the file itself."""
    messages: int = 0
    """How many cannot be decoded."""
    is_complete: bool = True
    """False if time ran out."""

    @property
    def problem(self) -> str:
        return self.structure or (f"unreadable messages: {self.messages}" if self.messages else "")


class Repair(NamedTuple):
    messages: Restored
    kept: Path | None = None
    """The damaged file, if a new one had to take its place."""

    def __str__(self) -> str:
        kept = f". The damaged file is kept as {self.kept}" if self.kept else ""
        return f"the journal was damaged and has been repaired ({self.messages}){kept}"


def examine(path: Path, seconds: float | None = None, *, full: bool = True) -> Examination:
    """Look for damage, writing nothing. Messages are decoded, as SQLite checks only the pages."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    try:
        with translated(path), closing(connect_read_only(path)) as db:
            if not checked_version(db, path):
                return Examination()
            db.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
            [(verdict,)] = db.execute(f"PRAGMA {'integrity' if full else 'quick'}_check(1)")
            if verdict != "ok":
                raise JournalCorrupt(verdict.splitlines()[-1])
            _check_values(db)
            stored = rewriting.bodies(Journal(db, path))
            return Examination(messages=sum(not rewriting.readable(b) for _, b in stored))
    except JournalError as error:
        if time.monotonic() > deadline:  # an interrupted check takes unread pages for faults
            return Examination(is_complete=False)
        if isinstance(error, JournalCorrupt):
            return Examination(structure=str(error).removeprefix(f"{path}: "))
        raise


def repair_file(path: Path, *, redact: bool, anew: bool = False) -> Repair:
    """Repair a journal: in place if only messages are damaged, else (or with `anew`) in a copy."""
    with translated(path):
        inode = path.stat().st_ino
    if not anew and examine(path).messages:
        with (
            logged("repairing in place", JournalCorrupt),
            closing(Journal.open(path)) as journal,
            journal.rewrite(),
        ):
            return Repair(restore(journal, home_of(path), redact=redact))
    with translated(path), closing(connect(f"{path.absolute().as_uri()}?mode=rw")) as holder:
        _keep_writers_out(holder)
        with salvaged(path, path.parent) as sound:
            with sound.transaction():
                restored = restore(sound, home_of(path), redact=redact)
            sound.close()
            if path.stat().st_ino != inode or sound.path is None:
                return Repair(Restored())  # another process was quicker
            kept = set_aside(path)
            sound.path.replace(path)
    return Repair(restored, kept)


def _check_values(db: sqlite3.Connection) -> None:
    for table, columns in schema.tables(db).items():
        if table == "messages":
            columns.remove("body")
        for _ in db.execute(f"SELECT {', '.join(columns)} FROM {table}"):
            pass  # reading a text checks its encoding
    for table, condition in nonsense(db).items():
        if db.execute(f"SELECT 1 FROM {table} WHERE {condition}").fetchone():
            raise JournalCorrupt(f"a row of the table {table} makes no sense")
    if db.execute(
        "SELECT 1 FROM branches WHERE message NOT IN (SELECT id FROM messages)"
    ).fetchone():
        raise JournalCorrupt("a message is missing")


def _keep_writers_out(holder: sqlite3.Connection) -> None:
    """What they wrote meanwhile would not reach the new file."""
    try:
        holder.execute("BEGIN IMMEDIATE")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if "locked" in str(error):  # on any other error, they cannot begin either
            raise
