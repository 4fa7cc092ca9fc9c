"""One run at a time in a scope, so that nothing is paid for twice."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..errors import ToolError
from ..journal.database import Journal


@contextmanager
def one_run(journal: Journal, scope: str, wait: float) -> Iterator[None]:
    """SQLite's lock on an empty file works on every system, and ends with its process."""
    if journal.path is None:
        raise ToolError("the journal cannot be opened; `magic-hermes doctor` says why")
    name = hashlib.sha256(scope.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    path = journal.path.with_name("locks") / f"learn-{name}"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not path.exists():  # closing a file drops the locks that this process has on it
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise ToolError(f"another run is learning in {scope}; try again later") from error
        yield
