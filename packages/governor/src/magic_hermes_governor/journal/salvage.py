"""Read all that a damaged journal still holds, into a sound one."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import catalog
from .database import APPLICATION_ID, Journal, home_of, translated
from .sqlite import connect
from .upgrade import SCHEMA_VERSION, upgrade

_MAGIC = b"SQLite format 3\0"
_HEADER = slice(0, 100)
_APPLICATION = slice(68, 72)
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError, OverflowError)
_REMADE = ("generation", "vectors", "embedded", "vector_model", "reindexing")
_MOST_ROWS_LOST_AT_ONCE = 200_000


def is_journal(path: Path) -> bool:
    """Also for a damaged one. Do not ask of a file that this process has open."""
    with path.open("rb") as file:
        stamp = file.read(_HEADER.stop)[_APPLICATION]
    return stamp == APPLICATION_ID.to_bytes(4, "big") or ".db.corrupt-" in path.name


@contextmanager
def salvaged(path: Path, folder: Path | None = None) -> Iterator[Journal]:
    """A temporary journal in today's format, with an empty index. The file is only read."""
    with ExitStack() as stack:
        with translated(path):
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix=".salvage-", dir=folder)))
            for suffix in ("", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    # Closed last, since that drops the locks which this process has on the file.
                    part = stack.enter_context(Path(f"{path}{suffix}").open("rb"))
                    with (scratch / f"damaged{suffix}").open("wb") as copy:
                        shutil.copyfileobj(part, copy)
            _rebuild(scratch / "damaged", scratch / "journal.db", home_of(path))
        yield stack.enter_context(closing(Journal.open(scratch / "journal.db")))


def _rebuild(damaged: Path, sound: Path, home: Path) -> None:
    _renew_header(damaged)
    sound.touch(mode=0o600)
    with closing(connect(damaged.as_uri())) as source, closing(connect(sound.as_uri())) as db:
        source.text_factory = lambda raw: raw.decode("utf-8", "replace")
        source.execute("PRAGMA writable_schema = 1")  # then one bad entry does not stop the others
        version = _version(source)
        db.execute("BEGIN")
        with db:
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            upgrade(db, 0, None, until=version)
            _renew_schema(source, db)
            for table, columns in catalog.tables(db).items():
                if table not in _REMADE:
                    _copy(source, db, table, columns)
            _keep_counters(source, db)
            _drop_undecodable(db)
            upgrade(db, version, home)


def _renew_header(damaged: Path) -> None:
    """Its fixed fields, which are the same in every journal."""
    damaged.touch()
    with damaged.open("r+b") as file:
        header = bytearray(file.read(_HEADER.stop).ljust(_HEADER.stop, b"\0"))
        header[:24] = _MAGIC + (4096).to_bytes(2, "big") + bytes([1, 1, 0, 64, 32, 32])
        header[28:40] = bytes(12)  # the size is then the file's, and no page is free
        header[44:60] = (4).to_bytes(4, "big") + bytes(8) + (1).to_bytes(4, "big")
        header[64:68] = bytes(4)
        file.seek(0)
        file.write(header)


def _version(source: sqlite3.Connection) -> int:
    with suppress(*_UNREADABLE):
        [(version,)] = source.execute("PRAGMA user_version")
        if 0 < version <= SCHEMA_VERSION:
            return int(version)
    return SCHEMA_VERSION


def _renew_schema(source: sqlite3.Connection, db: sqlite3.Connection) -> None:
    """A table whose definition is damaged has all its rows yet."""
    known = db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql NOT NULL")
    for row in known.fetchall():
        with suppress(*_UNREADABLE):
            source.execute(
                "UPDATE sqlite_master SET type = ?1, name = ?2, tbl_name = ?3, sql = ?4"
                " WHERE name = ?2 OR sql = ?4",
                row,
            )
    with suppress(*_UNREADABLE):
        source.execute("PRAGMA writable_schema = RESET")
    source.execute("PRAGMA writable_schema = 1")


def _copy(
    source: sqlite3.Connection, db: sqlite3.Connection, table: str, columns: list[str]
) -> None:
    names = ", ".join(columns)
    insert = f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"
    [(sql,)] = db.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table])
    if "WITHOUT ROWID" in sql:
        indexes = db.execute("SELECT name FROM pragma_index_list(?) WHERE origin = 'c'", [table])
        rows = _by_key(source, table, columns, [name for (name,) in indexes])
    else:
        rows = _by_rowid(source, table, names)
    for row in rows:
        with suppress(sqlite3.IntegrityError):  # an id that is no number
            db.execute(insert, row)


def _by_rowid(source: sqlite3.Connection, table: str, names: str) -> Iterator[Any]:
    """Past a bad page, try each following rowid until one leads to a good page."""
    sql = f"SELECT rowid, {names} FROM {table} NOT INDEXED WHERE rowid"
    at = misses = 0
    while misses < _MOST_ROWS_LOST_AT_ONCE:
        try:
            for rowid, *row in source.execute(f"{sql} > ? ORDER BY rowid", [at]):
                yield row
                # A damaged rowid must not make us skip, or repeat, the rows after it.
                at, misses = (
                    (rowid, 0) if at < rowid < at + _MOST_ROWS_LOST_AT_ONCE else (at, misses)
                )
            return
        except _UNREADABLE as error:
            if "no such" in str(error) or "not a database" in str(error):
                return
        at, misses = at + 1, misses + 1
        yield from (row[1:] for row in _readable(source, f"{sql} = ?", at))


def _by_key(
    source: sqlite3.Connection, table: str, columns: list[str], indexes: list[str]
) -> Iterator[Any]:
    """From both ends, and through each index, which holds the key's columns a second time."""
    select = f"SELECT {', '.join(columns)} FROM {table}"
    for order in ("ASC", "DESC"):
        yield from _readable(source, f"{select} ORDER BY 1 {order}, 2 {order}")
    for name in indexes:
        yield from _readable(source, f"{select} INDEXED BY {name}")


def _readable(source: sqlite3.Connection, sql: str, *parameters: object) -> Iterator[Any]:
    with suppress(*_UNREADABLE):
        yield from source.execute(sql, parameters)


def _keep_counters(source: sqlite3.Connection, db: sqlite3.Connection) -> None:
    """So that no id of a lost row is given out again."""
    counted = list(_readable(source, "SELECT name, seq FROM sqlite_sequence"))
    counted += db.execute("SELECT 'messages', max(message) FROM branches").fetchall()
    for table, last in counted:
        if isinstance(last, int) and last < 2**32:
            db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", [last, table])


def _drop_undecodable(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM state WHERE NOT json_valid(value)")
    db.execute("DELETE FROM events WHERE NOT json_valid(body)")
    db.execute(  # an ordinal far beyond the others would read as a gap of that size
        "DELETE FROM branches WHERE typeof(message) != 'integer'"
        " OR ordinal NOT BETWEEN 1 AND 2 * (SELECT count(*) FROM branches)"
    )
