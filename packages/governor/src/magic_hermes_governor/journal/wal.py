"""Use a write-ahead log only where it cannot corrupt the file."""

from __future__ import annotations

import re
import sqlite3
from contextlib import suppress
from pathlib import Path

MOUNTS = Path("/proc/self/mounts")
# The log's index is shared memory, which these do not keep alike for all who have the file open.
_REMOTE = re.compile(r"nfs.?|cifs|smb.*|9p|drvfs|virtiofs|vboxsf|ceph|afs|lustre|fuse(\..*)?")


def choose_mode(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite changes the mode only while nobody else has the file open, so each opening tries."""
    mode = "WAL" if is_safe(path, sqlite3.sqlite_version_info) else "DELETE"
    with suppress(sqlite3.OperationalError):  # in use, or the file system refuses a log
        connection.execute(f"PRAGMA journal_mode = {mode}")
    # Without a log, anything below FULL can corrupt the file when the power fails.
    [(mode,)] = connection.execute("PRAGMA journal_mode")
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")
    connection.execute("PRAGMA checkpoint_fullfsync = 1")  # macOS' fsync stops at the disk's cache


def is_safe(path: Path, version: tuple[int, ...]) -> bool:
    return not _has_reset_bug(version) and not _REMOTE.fullmatch(_file_system(path))


def _has_reset_bug(version: tuple[int, ...]) -> bool:
    """Two processes that write and checkpoint at once can lose a commit: sqlite.org/wal.html."""
    is_patched = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not is_patched


def _file_system(path: Path) -> str:
    """Empty where the system does not say."""
    try:
        mounts = [line.split() for line in MOUNTS.read_text(errors="replace").splitlines()]
    except OSError:
        return ""
    kinds = {Path(folder.replace("\\040", " ")): kind for _, folder, kind, *_ in mounts}
    return next((kinds[folder] for folder in path.resolve().parents if folder in kinds), "")
