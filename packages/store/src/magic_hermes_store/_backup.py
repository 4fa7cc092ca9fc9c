"""Verified copies of a store, made with SQLite's backup API so that it can stay in use."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ._errors import StoreError
from ._sqlite import companions, explained, read, require_file
from ._store import StrPath, integrity_of, lane_of, locate_store

_SQLITE_BUSY, _SQLITE_LOCKED = 5, 6


@dataclass(frozen=True)
class Backup:
    path: Path
    lane: int
    size_bytes: int


def backup(path: StrPath | None = None, destination: StrPath | None = None) -> Backup:
    """Copy the store to a new private file that has passed `integrity_check`.

    `destination` is a file that does not exist yet, or a folder. By default it is `backups/`
    beside the store.
    """
    store = locate_store(path)
    with explained(store):
        require_file(store)
        target = _target(store, destination)
    with draft_for(target) as draft:
        lane = read(store, lambda source: copy_verified(source, store, draft))
        return Backup(publish(draft, target), lane, target.stat().st_size)


def backup_name(store: Path, label: str = "", folder: Path | None = None) -> Path:
    stamp = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
    return (folder or store.parent / "backups") / f"{store.stem}-{stamp}{label}.db"


@contextmanager
def draft_for(target: Path) -> Iterator[Path]:
    """Yield a private, empty file beside `target`, and remove it unless it was published."""
    with explained(target):
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(".partial", ".", target.parent)
        os.close(descriptor)
        draft = Path(name)
        try:
            yield draft
        finally:
            for leftover in (*companions(draft), draft):
                leftover.unlink(missing_ok=True)


def publish(draft: Path, target: Path) -> Path:
    _require_free(target)
    return draft.rename(target)


def copy_verified(source: sqlite3.Connection, path: Path, draft: Path) -> int:
    """Fill `draft` from `source`, which is open on `path`, and return the copy's lane."""
    lane = lane_of(source, path)
    with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        copy_pages(source, copy)
        # Out of WAL mode, a backup is one file, and reading it leaves no others.
        copy.execute("PRAGMA journal_mode = DELETE")
        if problems := integrity_of(copy, full=True).problems:
            raise StoreError("damaged", f"{path} is corrupt ({problems[0]})")
    return lane


def copy_pages(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    def give_up_when_locked(status: int, _remaining: int, _total: int) -> None:
        # Left to itself, Python retries for ever.
        if status in (_SQLITE_BUSY, _SQLITE_LOCKED):
            raise sqlite3.OperationalError("database is locked")

    # One step is one snapshot. Smaller steps would start again at every concurrent write.
    source.backup(target, pages=-1, progress=give_up_when_locked)


def _target(store: Path, destination: StrPath | None) -> Path:
    if destination is None:
        return backup_name(store)
    target = locate_store(destination)
    if target.is_dir() or os.fspath(destination).endswith(("/", os.sep)):
        return backup_name(store, folder=target)
    if target.resolve() in companions(store):
        raise StoreError("exists", f"{target} is a name that SQLite uses for the store itself")
    _require_free(target)
    return target


def _require_free(target: Path) -> None:
    if os.path.lexists(target):
        raise StoreError("exists", f"{target} already exists, and is never overwritten")
