"""Learn what can be known about the shared store without loading upstream, which would migrate."""

from __future__ import annotations

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ._copies import Copy, store_path
from ._errors import StoreUnusable
from ._files import read_cache, write_object
from ._paths import data_root

# Upstream leaves the versions from 10,000 up to forks.
_LANE = "SELECT max(version) FROM schema_migrations WHERE version < 10000"
_PROBE_SECONDS = 2  # it takes a millisecond, or ten seconds of retries where locks do not work


def current_lane(copy: Copy | None = None) -> int:
    """Return the lane of the store that `copy` opens, or 0 if there is none that can be read."""
    store = store_path(copy).resolve()
    if _wal_problem():
        return 0
    try:
        # Even a read-only connection would leave a log beside a store that nobody has open.
        options = "mode=ro" if Path(f"{store}-wal").exists() else "mode=ro&immutable=1"
        with closing(sqlite3.connect(f"{store.as_uri()}?{options}", uri=True, timeout=0.1)) as db:
            return int(db.execute(_LANE).fetchone()[0] or 0)
    except (sqlite3.Error, OSError):
        return 0  # Upstream meets the same fault when it opens the store, and names it.


def probe_wal(seconds: float | None = None) -> None:
    """Try SQLite's write-ahead log beside the store, and record the result for `find_runtime`.

    Upstream cannot do without it, and some network and container mounts do not support it.
    """
    store, record, seconds = store_path(), _record_path(), seconds or _PROBE_SECONDS
    lock = threading.Lock()
    is_done = False

    def save(problem: str) -> None:
        if problem:
            write_object(record, {"store": str(store), "problem": problem})
        else:
            record.unlink(missing_ok=True)

    def probe() -> None:
        nonlocal is_done
        problem = _try_wal(next(folder for folder in store.parents if folder.is_dir()))
        with lock, suppress(OSError):
            is_done = True
            save(problem)

    thread = threading.Thread(target=probe, name="magic-hermes probe", daemon=True)
    thread.start()
    thread.join(seconds)
    with lock, suppress(OSError):
        if not is_done:  # until the thread knows better
            save(f"it did not answer within {seconds} s")


def require_wal() -> None:
    """Raise `StoreUnusable` if the latest `probe_wal` failed."""
    if problem := _wal_problem():
        raise StoreUnusable(
            f"Magic Context needs SQLite's write-ahead log, which does not work on the file system"
            f" of {store_path().parent} ({problem}).",
            "Set XDG_DATA_HOME to a folder on a local disk.",
        )


def _try_wal(folder: Path) -> str:
    try:
        with (
            TemporaryDirectory(prefix=".magic-hermes-", dir=folder) as scratch,
            closing(sqlite3.connect(Path(scratch, "probe.db"))) as db,
        ):
            db.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; CREATE TABLE t (n)")
    except sqlite3.Error as error:
        return str(error)
    except OSError:
        pass  # The folder cannot be written to at all, which upstream reports at once.
    return ""


def _wal_problem() -> str:
    record = read_cache(_record_path())
    return str(record.get("problem")) if record.get("store") == str(store_path()) else ""


def _record_path() -> Path:
    return data_root() / "cache" / "wal.json"
