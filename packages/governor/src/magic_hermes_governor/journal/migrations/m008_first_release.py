"""Format 8 repairs what the first releases left behind."""

from __future__ import annotations

import os
import re
import sqlite3
import tempfile
from contextlib import suppress
from pathlib import Path

from . import run_script

_REPAIRS = """
DROP TABLE fact_terms;

-- JSON inside JSON was indexed still escaped. These messages keep their old terms until they are
-- indexed anew; see index.py.
DROP TABLE reindexing;
CREATE TABLE reindexing (message INTEGER PRIMARY KEY);
INSERT INTO reindexing (message) SELECT id FROM messages WHERE indexed;

-- The first kept no copy of Magic Context's memories, so the journal may lack some of the store's.
INSERT OR IGNORE INTO state (conversation, name, value)
    SELECT DISTINCT 'magic context in use', json_extract(scope.value, '$'), 'true'
    FROM state scope JOIN state fold USING (conversation)
    WHERE scope.name = 'scope shown' AND fold.name = 'fold:magic-context'
        AND json_valid(scope.value);

-- Its folds had no digest, and it could take a refusal for a tiny window and fold to fit that.
-- The next request folds afresh from the journal.
DELETE FROM state WHERE name GLOB 'fold:*' AND json_valid(value)
    AND json_type(value, '$.fold.digest') IS NULL;
DELETE FROM state WHERE name = 'calibration' AND json_valid(value)
    AND json_extract(value, '$.ceiling');
"""
_COMMON_FOLDERS = (
    "/tmp", "/var/tmp", "/usr", "/opt", "/mnt", "/media", "/", ".", "..",
    "Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures", "Public", "Templates",
    "Videos", "Dropbox", "OneDrive", "OneDrive/Desktop", "OneDrive/Documents",
)  # fmt: skip
_XDG_FOLDER = re.compile(r'^XDG_\w+_DIR="(?:\$HOME/?)?(.*)"', re.MULTILINE)


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _REPAIRS)
    if home:
        stored = db.execute(
            "SELECT DISTINCT scope FROM messages"
            " UNION SELECT holder FROM facts WHERE kind = 'memory'"
        )
        for key in {key for (key,) in stored} & _common_folder_keys(home):
            _move_to_profile(db, key)


def _common_folder_keys(home: Path) -> set[str]:
    """Return the keys of folders such as Downloads, which it took for projects."""
    user = Path.home()
    names = [*_COMMON_FOLDERS, tempfile.gettempdir(), str(home)]
    with suppress(OSError):  # only a Linux desktop has this file
        config = Path(os.environ.get("XDG_CONFIG_HOME") or user / ".config")
        names += _XDG_FOLDER.findall(os.fsdecode((config / "user-dirs.dirs").read_bytes()))
    homes = (user.resolve(), home.resolve())

    def is_in_checkout(folder: Path) -> bool:
        roots = (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git"))
        return next(roots, homes[0]) not in (*homes, Path(folder.anchor))

    folders = ((user / name).resolve() for name in names)
    return {f"project:{folder}" for folder in folders if not is_in_checkout(folder)}


def _move_to_profile(db: sqlite3.Connection, key: str) -> None:
    """Move a scope, or list it for the plugin if Magic Context's store has its memories."""
    sql = "SELECT value FROM state WHERE conversation = 'magic context in use' AND name = ?"
    if db.execute(sql, [key]).fetchone() == ("true",):
        db.execute("INSERT OR IGNORE INTO state VALUES ('scopes to move', ?, '\"profile\"')", [key])
        return
    db.execute("UPDATE facts SET holder = 'profile' WHERE kind = 'memory' AND holder = ?", [key])
    for table in ("messages", "proposals"):
        db.execute(f"UPDATE {table} SET scope = 'profile' WHERE scope = ?", [key])
