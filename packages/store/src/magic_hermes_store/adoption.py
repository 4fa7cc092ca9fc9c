"""Take in a copy of the store that came from elsewhere, without overwriting anyone's memories."""

import shutil
import sqlite3
from pathlib import Path

from ._backup import backup_name
from ._errors import StoreError
from ._restore import restore
from ._sqlite import definition, explained, read


def adopt(store: Path, copy: Path) -> Path:
    """Move `copy` to the store's place if that is empty, or else to the backups. Return where."""
    kept = backup_name(store, "-imported")
    with explained(copy):
        copy.chmod(0o600)
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept.parent.mkdir(mode=0o700, exist_ok=True)
        shutil.move(copy, kept)
    try:
        if store.exists() and read(store, _holds_anything):
            return kept
        restore(store, kept)
    except StoreError:  # it is in use, or one of the two is damaged: `db restore` will say which
        return kept
    kept.unlink()
    return store


def _holds_anything(db: sqlite3.Connection) -> bool:
    tables = [name for name in ("memories", "notes", "tags") if definition(db, "table", name)]
    return any(db.execute(f"SELECT 1 FROM {name}").fetchone() for name in tables)
