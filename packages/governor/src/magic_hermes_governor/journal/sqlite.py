"""Open, configure and copy SQLite files, whether ours or the host's."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from ..fail_open import logged

LOCK_WAIT_SECONDS = 2.0
_ROWS_AT_ONCE = 90  # of up to 11 values: old builds take 999
MOUNTS = Path("/proc/self/mounts")
# The log's index is shared memory, which these do not keep alike for all who have the file open.
_REMOTE = re.compile(r"nfs.?|cifs|smb.*|9p|drvfs|virtiofs|vboxsf|ceph|afs|lustre|fuse(\..*)?")


def connect(uri: str, wait: float = LOCK_WAIT_SECONDS) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=wait, isolation_level=None, check_same_thread=False
    )


def connect_read_only(path: Path, wait: float = LOCK_WAIT_SECONDS) -> sqlite3.Connection:
    """Open a file for reading, and leave nothing beside it.

    `mode=ro` would leave a log beside an idle file. A writer that never writes tidies it up.
    """
    path = path.resolve()
    is_idle = not Path(f"{path}-wal").exists()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    mode = "ro" if not is_idle else "rw" if may_write else "ro&immutable=1"
    connection = connect(f"{path.as_uri()}?mode={mode}", wait)
    connection.execute("PRAGMA query_only = 1")
    return connection


def insert_rows(db: sqlite3.Connection, sql: str, rows: Sequence[Sequence[object]]) -> None:
    """Insert rows with few statements. In `sql`, `{}` stands for the rows."""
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
    """Copy one moment of a database into a nameless file, which goes with the connection."""
    copy = connect("file:")
    source.backup(copy)
    return copy


def choose_mode(connection: sqlite3.Connection, path: Path) -> None:
    """Use a write-ahead log, unless it could corrupt the file.

    SQLite changes the mode only while nobody else has the file open, so each opening tries.
    """
    mode = "WAL" if is_safe(path, sqlite3.sqlite_version_info) else "DELETE"
    # It may be in use, or the file system may refuse a log.
    with logged("setting the journal's mode", sqlite3.OperationalError, is_routine=True):
        connection.execute(f"PRAGMA journal_mode = {mode}")
    # Without a log, anything below FULL can corrupt the file when the power fails.
    [(mode,)] = connection.execute("PRAGMA journal_mode")
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")
    connection.execute("PRAGMA checkpoint_fullfsync = 1")  # macOS' fsync stops at the disk's cache


def is_safe(path: Path, version: tuple[int, ...]) -> bool:
    return not _has_reset_bug(version) and not _REMOTE.fullmatch(_file_system(path))


def _has_reset_bug(version: tuple[int, ...]) -> bool:
    """Say whether two processes that checkpoint at once can lose a commit: sqlite.org/wal.html."""
    is_patched = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not is_patched


def _file_system(path: Path) -> str:
    """Return the type of the file system that holds this path, or "" if it is unknown."""
    try:
        mounts = [line.split() for line in MOUNTS.read_text(errors="replace").splitlines()]
    except OSError:
        return ""
    kinds = {Path(folder.replace("\\040", " ")): kind for _, folder, kind, *_ in mounts}
    return next((kinds[folder] for folder in path.resolve().parents if folder in kinds), "")
