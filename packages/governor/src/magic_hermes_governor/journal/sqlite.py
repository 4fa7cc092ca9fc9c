"""SQLite files in general, ours or the host's."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

LOCK_WAIT_SECONDS = 2.0
_ROWS_AT_ONCE = 90  # of up to 11 values: old builds take 999


def connect(uri: str, wait: float = LOCK_WAIT_SECONDS) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=wait, isolation_level=None, check_same_thread=False
    )


def connect_read_only(path: Path, wait: float = LOCK_WAIT_SECONDS) -> sqlite3.Connection:
    """`mode=ro` would leave a log beside an idle file. A writer that never writes tidies it up."""
    path = path.resolve()
    is_idle = not Path(f"{path}-wal").exists()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    mode = "ro" if not is_idle else "rw" if may_write else "ro&immutable=1"
    connection = connect(f"{path.as_uri()}?mode={mode}", wait)
    connection.execute("PRAGMA query_only = 1")
    return connection


def insert_rows(db: sqlite3.Connection, sql: str, rows: Sequence[Sequence[object]]) -> None:
    """Like `executemany`, with many rows to a statement. `{}` stands for them in `sql`."""
    if not rows:
        return
    row, whole = f"({', '.join('?' * len(rows[0]))})", len(rows) - len(rows) % _ROWS_AT_ONCE
    starts = range(0, whole, _ROWS_AT_ONCE)
    groups = (list(chain.from_iterable(rows[at : at + _ROWS_AT_ONCE])) for at in starts)
    if whole:
        db.executemany(sql.format(", ".join([row] * _ROWS_AT_ONCE)), groups)
    db.executemany(sql.format(row), rows[whole:])


def snapshot(source: Path, target: Path) -> None:
    """Copy one moment of a database that others may be writing, into a private file of its own."""
    source, target = source.absolute(), target.absolute()
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        draft.touch(mode=0o600)
        with closing(connect_read_only(source)) as live, closing(connect(draft.as_uri())) as copy:
            live.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def private_copy(source: sqlite3.Connection) -> sqlite3.Connection:
    """One moment of a database, in a file that has no name and goes with the connection."""
    copy = connect("file:")
    source.backup(copy)
    return copy
