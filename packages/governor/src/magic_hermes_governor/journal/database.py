"""The journal's SQLite file: opening, versioning, transactions, and setting a damaged one aside."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..errors import JournalCorrupt, JournalError, JournalTooNew
from .sqlite import LOCK_WAIT_SECONDS, connect, connect_read_only, snapshot
from .upgrade import SCHEMA_VERSION, upgrade

_APPLICATION_ID = 0x4D48_4A4C  # "MHJL"
_DAMAGE = ("malformed", "not a database", "corrupt")


class Journal:
    """One connection, shared by every thread of the process."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None) -> None:
        self.path = path
        self._connection = connection
        self._lock = threading.RLock()

    @classmethod
    def open(cls, path: Path) -> Journal:
        """Open the journal, creating it if there is none."""
        with _translated(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                # Only then: closing any descriptor of a file drops the process's locks on it.
                os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
            with closing(connect_read_only(path)) as probe:
                version = _checked_version(probe, path)
            journal = cls(connect(path.absolute().as_uri(), LOCK_WAIT_SECONDS), path)
            journal._prepare(version)
        return journal

    @classmethod
    def read_only(cls, path: Path) -> Journal:
        """Open the journal for a look. A missing one reads as empty, an old one as upgraded."""
        if not path.exists():
            return cls.in_memory()
        with _translated(path):
            connection = connect_read_only(path)
            version = _checked_version(connection, path)
            if version == SCHEMA_VERSION:
                return cls(connection, path)
            with closing(connection):
                if not version:
                    return cls.in_memory()
                return cls(_upgraded_copy(connection, version, path), path)

    @classmethod
    def in_memory(cls) -> Journal:
        journal = cls(connect("file::memory:"), None)
        journal._prepare(version=0)
        return journal

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, _translated(self.path):
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. An inner transaction joins the outer one."""
        with self._lock, _translated(self.path):
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                self._check_format()
                yield self._connection

    def freeze(self) -> None:
        """From now on, read one moment of a journal that others may be writing."""
        self.query("BEGIN")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _prepare(self, version: int) -> None:
        self._connection.execute("PRAGMA synchronous = NORMAL")
        if version == SCHEMA_VERSION:
            return
        self._switch_to_wal()
        db = self._connection
        db.execute("BEGIN IMMEDIATE")
        with db:
            version = _checked_version(db, self.path)  # another process may have been quicker
            if self.path and 0 < version < SCHEMA_VERSION:
                snapshot(self.path, backup_folder(self.path.absolute()) / f"format-{version}.db")
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            upgrade(db, version, _home(self.path or Path()))

    def _check_format(self) -> None:
        [(version,)] = self._connection.execute("PRAGMA user_version")
        if version != SCHEMA_VERSION:
            raise JournalTooNew(
                f"another release of magic-hermes has changed {self.path} to format {version};"
                " restart Hermes, which still has what was said since"
            )

    def _switch_to_wal(self) -> None:
        # SQLite does not wait for the lock here, and several processes may start at once.
        deadline = time.monotonic() + 2 * LOCK_WAIT_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def set_aside(path: Path) -> Path:
    """Rename a damaged journal, with its write-ahead log, so that a new one can take its place."""
    kept = path.with_name(f"{path.name}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    with _translated(path):
        for suffix in ("-wal", "-shm", ""):
            if (part := Path(f"{path}{suffix}")).exists():
                part.rename(f"{kept}{suffix}")
    return kept


def backup_folder(path: Path) -> Path:
    return path.with_name("backups")


def _upgraded_copy(old: sqlite3.Connection, version: int, path: Path) -> sqlite3.Connection:
    copy = connect("file:")  # a private file without a name, which goes with the connection
    old.backup(copy)
    copy.execute("BEGIN")
    with copy:
        upgrade(copy, version, _home(path))
    copy.execute("PRAGMA query_only = 1")
    return copy


def _home(path: Path) -> Path:
    return path.absolute().parent.parent


def _checked_version(connection: sqlite3.Connection, path: Path | None) -> int:
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > SCHEMA_VERSION:
        raise JournalTooNew(
            f"{path} has format {version} and this release reads up to {SCHEMA_VERSION};"
            " upgrade magic-hermes"
        )
    if tables and application != _APPLICATION_ID:
        raise JournalCorrupt(f"{path} is a database, but not a journal")
    return int(version)


@contextmanager
def _translated(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        damaged = isinstance(error, sqlite3.Error) and any(sign in str(error) for sign in _DAMAGE)
        raise (JournalCorrupt if damaged else JournalError)(f"{path}: {error}") from error
