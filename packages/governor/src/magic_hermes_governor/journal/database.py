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

SCHEMA_VERSION = 1
LOCK_WAIT_SECONDS = 2.0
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
            with closing(_connect_read_only(path)) as probe:
                version = _checked_version(probe, path)
            journal = cls(_connect(path.absolute().as_uri()), path)
            journal._prepare(version)
        return journal

    @classmethod
    def read_only(cls, path: Path) -> Journal:
        """Open the journal for a look. A missing one reads as empty, and is not created."""
        if not path.exists():
            return cls.in_memory()
        with _translated(path):
            connection = _connect_read_only(path)
            return cls(connection, path) if _checked_version(connection, path) else cls.in_memory()

    @classmethod
    def in_memory(cls) -> Journal:
        journal = cls(_connect("file::memory:"), None)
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
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        with self.transaction() as connection:
            if _checked_version(connection, self.path):
                return  # another process was quicker
            for statement in schema.split(";\n"):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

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


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )


def _connect_read_only(path: Path) -> sqlite3.Connection:
    """`mode=ro` would leave a log beside an idle file. A writer that never writes tidies it up."""
    is_idle = not Path(f"{path}-wal").exists()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    mode = "ro" if not is_idle else "rw" if may_write else "ro&immutable=1"
    connection = _connect(f"{path.absolute().as_uri()}?mode={mode}")
    connection.execute("PRAGMA query_only = 1")
    return connection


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
