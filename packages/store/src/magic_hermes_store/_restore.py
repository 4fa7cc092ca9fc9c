"""Put a backup in the store's place, and keep what was there."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ._backup import backup_name, copy_pages, copy_verified, draft_for, publish
from ._errors import StoreError
from ._holders import find_holders, name_all
from ._sqlite import companions, explained, read, writable
from ._store import store_lane


@dataclass(frozen=True)
class Restoration:
    store: Path
    source: Path
    lane: int
    replaced: Path | None
    """Where the previous store was kept, if there was one."""


def restore(store: Path, source: Path) -> Restoration:
    if store_lane(source) == 0:
        raise StoreError("not_a_store", f"{source} is empty, so there is nothing to restore")
    with explained(store):
        if store.exists() and store.samefile(source):
            raise StoreError("exists", f"{source} is the store itself")
    _require_unheld(store)
    with draft_for(store.resolve()) as draft:
        lane = read(source, lambda connection: copy_verified(connection, source, draft))
        _require_unheld(store)
        return Restoration(store, source, lane, _replace(store, draft))


def _require_unheld(store: Path) -> None:
    if holders := [holder for holder in find_holders(store) if holder.uses_store]:
        raise StoreError("held", f"{store} is in use by {name_all(holders)}; stop them first")


def _replace(store: Path, draft: Path) -> Path | None:
    try:
        return _back_up_and_overwrite(store, draft)
    except StoreError as error:
        if error.kind not in ("missing", "damaged"):
            raise
    _inherit_access(store, draft)
    kept = _set_aside(store)
    publish(draft, store.resolve())
    return kept


def _back_up_and_overwrite(store: Path, draft: Path) -> Path:
    """Back the store up and overwrite it under one lock, so that no write is lost between."""
    with exclusive(store) as connection:
        kept = backup_name(store, "-replaced")
        with draft_for(kept) as kept_draft, explained(store):
            copy_verified(connection, store, kept_draft)
            publish(kept_draft, kept)
        overwrite(connection, draft)
    return kept


@contextmanager
def exclusive(store: Path) -> Iterator[sqlite3.Connection]:
    """Open the store exclusively. The lock also detects holders that we cannot see."""
    try:
        with writable(store) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.executescript("BEGIN EXCLUSIVE; COMMIT")
            yield connection
    except StoreError as error:
        if error.kind == "locked":
            raise StoreError("held", f"{store} is in use by another process") from error
        raise


def overwrite(connection: sqlite3.Connection, source: Path) -> None:
    """Give the store the pages of `source`, in one transaction."""
    # A store in WAL mode cannot take pages of another size.
    (mode,) = connection.execute("PRAGMA journal_mode").fetchone()
    connection.execute("PRAGMA journal_mode = DELETE")
    with closing(sqlite3.connect(source)) as pages:
        pages.execute("PRAGMA journal_mode = DELETE")  # The mode travels with the pages.
        copy_pages(pages, connection)
    connection.execute("PRAGMA locking_mode = NORMAL")  # or the rollback journal stays behind
    connection.execute(f"PRAGMA journal_mode = {mode}")


def _inherit_access(store: Path, draft: Path) -> None:
    """Give the draft the store's access, so that a restore by root locks nobody out."""
    previous = store if store.exists() else store.parent
    if previous.is_file():
        shutil.copymode(previous, draft)
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(draft, previous.stat().st_uid, previous.stat().st_gid)


def _set_aside(store: Path) -> Path | None:
    """Keep the files that SQLite cannot copy. A stale `-wal` would corrupt the new store."""
    kept = backup_name(store, "-damaged")
    pairs = zip([store.resolve(), *companions(store)], [kept, *companions(kept)], strict=True)
    moves = [(old, new) for old, new in pairs if old.exists()]
    for old, new in moves:
        kept.parent.mkdir(mode=0o700, exist_ok=True)
        shutil.move(old, new)
    return moves[0][1] if moves else None
