"""Open a store safely: never create one, never leave a file behind, and say what went wrong.

Only SQLite may open the file. Closing any other descriptor on it would drop the POSIX locks of
every connection in this process.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from ._errors import Kind, StoreError

T = TypeVar("T")

BUSY_TIMEOUT = 5.0

# Python 3.10 has no error codes, but these texts have been stable for decades.
_CAUSES: list[tuple[str, Kind, str]] = [
    ("locked", "locked", "is locked by another process"),
    ("readonly", "read_only", "is read-only"),
    ("not a database", "damaged", "is not a SQLite database"),
    ("malformed", "damaged", "is corrupt"),
    ("no such", "not_a_store", "lacks part of Magic Context's schema"),
    ("unable to open", "io", "cannot be opened; check its permissions and its folder's"),
]


def companions(path: Path) -> list[Path]:
    """List the files that SQLite keeps beside a database."""
    return [Path(f"{path.resolve()}-{suffix}") for suffix in ("wal", "shm", "journal")]


def read(path: Path, query: Callable[[sqlite3.Connection], T], wait: float | None = None) -> T:
    """Run `query` on one snapshot of the store. It may be run twice.

    Even `mode=ro` creates `-wal` and `-shm` files, and cannot remove them again. So a store that
    nobody has open is read as immutable, and the answer counts if nobody came meanwhile.
    """
    with explained(path):
        require_file(path)
        if idle := _idle_state(path):
            try:
                answer = _query(path, "mode=ro&immutable=1", query, wait)
                if _idle_state(path) == idle:
                    return answer
            except (sqlite3.DatabaseError, StoreError):
                if _idle_state(path) == idle:
                    raise
        return _query(path, "mode=ro", query, wait)


@contextmanager
def writable(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the store in autocommit mode. A transaction that is left open is rolled back."""
    with explained(path):
        require_file(path)
        with closing(_connect(path, "mode=rw", None)) as connection:
            # Triggers that 0.33 wrote call this. Its answer here leaves their guard in force.
            connection.create_function("mc_privileged_writer", 0, lambda: 0)
            yield connection


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        causes = ((kind, says) for text, kind, says in _CAUSES if text in str(error))
        kind, says = next(causes, ("io", "could not be used"))
        raise StoreError(kind, f"{path} {says} (SQLite: {error})") from error
    except OSError as error:
        raise StoreError("io", f"{error.filename or path}: {error.strerror}") from error


def require_file(path: Path) -> None:
    if not path.exists():
        raise StoreError("missing", f"there is no store at {path}")
    if not path.is_file():
        raise StoreError("not_a_store", f"{path} is not a file; name the context.db itself")


def definition(connection: sqlite3.Connection, kind: str, name: str) -> str | None:
    """Return the SQL that created a table or trigger, if it exists."""
    sql = "SELECT sql FROM sqlite_master WHERE type = ? AND name = ? COLLATE NOCASE"
    row = connection.execute(sql, (kind, name)).fetchone()
    return str(row[0]) if row else None


def _idle_state(path: Path) -> tuple[int, ...] | None:
    if any(companion.exists() for companion in companions(path)):
        return None
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _query(
    path: Path, options: str, query: Callable[[sqlite3.Connection], T], wait: float | None
) -> T:
    with closing(_connect(path, options, wait)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM sqlite_master")
        return query(connection)


def _connect(path: Path, options: str, wait: float | None) -> sqlite3.Connection:
    timeout = BUSY_TIMEOUT if wait is None else min(wait, BUSY_TIMEOUT)
    uri = f"{path.resolve().as_uri()}?{options}"
    connection = sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection
