"""The shared store in `hermes backup`, and back from `hermes import`.

Hermes copies a provider's files byte for byte, which tears a database that is in use, and puts
them back over whatever is there. So it is given a snapshot, which exists only while it runs.
"""

from __future__ import annotations

import atexit
from collections.abc import Callable
from pathlib import Path

from magic_hermes_store import StoreError, backup, locate_store
from magic_hermes_store.adoption import adopt


def snapshot_path() -> Path:
    """Return a path under the home folder, since Hermes backs up nothing outside it."""
    return Path.home() / ".local/share/magic-hermes/snapshots/context.db"


def snapshot_store() -> list[Path]:
    adopt_restored_store(print)
    if not (store := locate_store()).is_file():
        return []
    if _is_ours():
        _discard()
    try:
        backup(store, snapshot_path())
    except StoreError as error:  # Hermes would log it and call its archive complete
        print(f"magic-hermes: Magic Context's memories are NOT in this backup: {error}")
        return []
    _receipt().write_text(_identity())
    atexit.register(_discard)
    return [snapshot_path()]


def adopt_restored_store(notify: Callable[[str], None]) -> None:
    """Put in place a store that `hermes import` has brought, before the store is opened."""
    try:
        if not snapshot_path().exists() or _is_ours():
            return
        store = locate_store()
        if (place := adopt(store, snapshot_path())) != store:
            notify(
                f"`hermes import` brought a Magic Context store, and {store} is in use already;"
                f" to replace it, run `magic-hermes db restore {place}`"
            )
    except (StoreError, OSError) as error:
        notify(f"the Magic Context store that `hermes import` brought was not taken in: {error}")


def _receipt() -> Path:
    """Return the file that marks a snapshot as ours. It is not in the archive."""
    return snapshot_path().with_suffix(".made")


def _is_ours() -> bool:
    """Tell whether the snapshot was made here, by a backup that is running or was killed."""
    are_there = snapshot_path().exists() and _receipt().exists()
    return are_there and _receipt().read_text() == _identity()


def _identity() -> str:
    facts = snapshot_path().stat()
    return f"{facts.st_ino} {facts.st_mtime_ns}"


def _discard() -> None:
    snapshot_path().unlink(missing_ok=True)
    _receipt().unlink(missing_ok=True)
