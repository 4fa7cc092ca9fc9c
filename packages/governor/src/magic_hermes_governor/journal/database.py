"""The journal's SQLite file: opening, upgrading and transactions."""

from __future__ import annotations

import copy
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..errors import JournalChanged, JournalCorrupt, JournalError, JournalLocked, JournalTooNew
from ..fail_open import logged
from . import schema
from .schema import SCHEMA_VERSION, upgrade
from .sqlite import (
    LOCK_WAIT_SECONDS,
    choose_mode,
    connect,
    connect_read_only,
    private_copy,
    snapshot,
)

APPLICATION_ID = 0x4D48_4A4C  # "MHJL"
_UPGRADE_WAIT_SECONDS = 15
_DAMAGE = ("malformed", "not a database", "corrupt", "decode to UTF-8", "file format", "vtable")

damage_is_repaired = ContextVar("damage_is_repaired", default=False)
"""True while the caller would answer `JournalCorrupt` with a repair, so no row need be skipped."""


class Journal:
    """Wraps one connection, which every thread of the process shares."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None) -> None:
        self.path = path
        self._connection = connection
        self._lock = threading.RLock()
        self._inode: int | None = None
        self._generation = 0
        self._filters: dict[str, str] = {}

    @classmethod
    def open(cls, path: Path) -> Journal:
        """Open the journal, creating it if there is none and upgrading it if it is old."""
        with translated(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                # Only then: closing any descriptor of a file drops the process's locks on it.
                os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
            inode = path.stat().st_ino
            _make_private(path)
            with closing(connect_read_only(path, _UPGRADE_WAIT_SECONDS)) as probe:
                version = checked_version(probe, path)
            connection = connect(path.absolute().as_uri(), LOCK_WAIT_SECONDS)
            try:
                choose_mode(connection, path)
                connection.execute("PRAGMA secure_delete = 1")
                if version < SCHEMA_VERSION:
                    _upgrade(connection, path)
                journal = cls(connection, path)
                journal._inode, journal._generation = inode, journal.stored_generation()
            except BaseException:
                connection.close()
                raise
        return journal

    @classmethod
    def read_only(cls, path: Path) -> Journal:
        """Open the journal for a look. A missing one reads as empty, an old one as upgraded."""
        if not path.exists():
            return cls.in_memory()
        with translated(path), ExitStack() as unused:
            connection = unused.enter_context(closing(connect_read_only(path)))
            version = checked_version(connection, path)
            if version == SCHEMA_VERSION:
                unused.pop_all()
                return cls(connection, path)
            if not version:
                return cls.in_memory()
            upgraded = private_copy(connection)
            upgraded.execute("BEGIN")
            with upgraded:
                upgrade(upgraded, version, home_of(path))
            upgraded.execute("PRAGMA query_only = 1")
            return cls(upgraded, path)

    @classmethod
    def in_memory(cls) -> Journal:
        connection = connect("file::memory:")
        upgrade(connection, 0, None)
        return cls(connection, None)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, translated(self.path):
            self._check_file()
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. An inner transaction joins the outer one."""
        with self._lock, translated(self.path):
            if self._connection.in_transaction:
                yield self._connection
                return
            self._check_file()
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                self._check_writable()
                yield self._connection

    @contextmanager
    def rewrite(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction after which every running process reads its conversations again."""
        with self._lock:
            with self.transaction() as db:
                yield db
                db.execute("UPDATE generation SET number = number + 1")
            self._generation += 1

    def refreshed(self) -> Journal:
        """Return this journal, or a successor if another process has rewritten the file."""
        with self._lock:
            if self._inode is None or (stored := self.stored_generation()) == self._generation:
                return self
            successor = copy.copy(self)
            successor._generation = stored
            return successor

    @property
    def generation(self) -> int:
        """Return the `stored_generation` as this process last saw it."""
        return self._generation

    @property
    def was_replaced(self) -> bool:
        """Say whether the path now names another file, or none."""
        if self.path is None or self._inode is None:
            return False
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def filter(self, table: str, condition: str) -> None:
        """Make a read-only journal read as if the table had no other rows."""
        self._filters[table] = condition
        self.query("PRAGMA query_only = 0")  # it forbids temporary views too
        self.query(f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE {condition}")
        self.query("PRAGMA query_only = 1")

    def freeze(self) -> None:
        """From now on, read one moment of a journal that others may be writing."""
        if self.query("PRAGMA journal_mode") != [("wal",)]:  # then a reader keeps writers out
            with self._lock, translated(self.path), closing(self._connection) as live:
                self._connection = private_copy(live)
            for table, condition in list(self._filters.items()):
                self.filter(table, condition)
        self.query("BEGIN")

    def settle(self) -> None:
        """Empty the log if nobody is in the way, so that a restored file does not replay it."""
        with self._lock, logged("emptying the journal's log", JournalError, is_routine=True):
            _wait_for_locks(self._connection, 0)
            try:
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                _wait_for_locks(self._connection, LOCK_WAIT_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def stored_generation(self) -> int:
        """Return a number that every erasure raises."""
        return int(self.query("SELECT total(number) FROM generation")[0][0])

    def _check_file(self) -> None:
        if self.was_replaced:
            raise JournalChanged(f"{self.path} was replaced by another process; try again")

    def _check_writable(self) -> None:
        [(version,)] = self.query("PRAGMA user_version")
        if version != SCHEMA_VERSION:
            raise JournalTooNew(
                f"another release of magic-hermes has changed {self.path} to format {version};"
                " restart Hermes, which still has what was said since"
            )
        if self._inode is not None and self.stored_generation() != self._generation:
            raise JournalChanged(f"another process has erased from {self.path}; try again")


def home_of(path: Path) -> Path:
    """Return the host's home folder, given the journal's path."""
    return path.absolute().parent.parent


def backup_folder(path: Path) -> Path:
    return path.absolute().with_name("backups")


def set_aside(path: Path) -> Path:
    """Rename a damaged journal, with its log, so that another can take its place."""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}"
    kept = path.with_name(f"{path.name}.corrupt-{stamp}")
    with translated(path):
        for suffix in ("-wal", "-shm", "-journal", ""):
            if (part := Path(f"{path}{suffix}")).exists():
                part.rename(f"{kept}{suffix}")
    return kept


def set_aside_files(path: Path) -> list[Path]:
    kept = path.parent.glob(f"{path.name}.corrupt-*")
    return sorted(each for each in kept if not each.name.endswith(("-wal", "-shm", "-journal")))


@contextmanager
def translated(path: Path | None) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged schema
        raise JournalCorrupt(f"{path}: its schema is damaged") from error
    except (sqlite3.Error, OSError) as error:
        damaged = isinstance(error, sqlite3.Error) and any(sign in str(error) for sign in _DAMAGE)
        cause = str(error).partition(" with text ")[0]  # what follows is the stored text
        sound = JournalLocked if "is locked" in cause else JournalError
        raise (JournalCorrupt if damaged else sound)(f"{path}: {cause}") from error


def _make_private(path: Path) -> None:
    """Take back the access for everyone that `hermes import` gives a restored journal."""
    if (mode := path.stat().st_mode) & 0o077:
        with suppress(OSError):
            path.chmod(mode & 0o700)
            path.parent.chmod(path.parent.stat().st_mode & 0o700)


def _upgrade(db: sqlite3.Connection, path: Path) -> None:
    _wait_for_locks(db, _UPGRADE_WAIT_SECONDS)  # another process may be at it
    db.execute("BEGIN IMMEDIATE")
    with db:
        version = checked_version(db, path)  # another process may have been quicker
        if 0 < version < SCHEMA_VERSION:
            snapshot(path, backup_folder(path) / f"format-{version}.db")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        upgrade(db, version, home_of(path))
    _wait_for_locks(db, LOCK_WAIT_SECONDS)


def _wait_for_locks(db: sqlite3.Connection, seconds: float) -> None:
    db.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")


def checked_version(connection: sqlite3.Connection, path: Path) -> int:
    connection.execute("SAVEPOINT one_moment")  # another process may be upgrading it
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > SCHEMA_VERSION:
        raise JournalTooNew(
            f"{path} has format {version} and this release reads up to {SCHEMA_VERSION};"
            " upgrade magic-hermes"
        )
    if tables and application != APPLICATION_ID:
        raise JournalCorrupt(f"{path} is a database, but not a journal")
    found = schema.tables(connection)
    connection.execute("RELEASE one_moment")
    if any(found.get(table) != columns for table, columns in schema.of_format(version).items()):
        raise JournalCorrupt(f"{path}: its schema is damaged")
    return int(version)
