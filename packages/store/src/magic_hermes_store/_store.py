"""Where the store is, which lane it is on, and whether it is sound."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from magic_hermes_bridge import Copy, Unavailable, find_copy, store_path

from ._errors import StoreError
from ._sqlite import definition, read

StrPath = str | os.PathLike[str]

# Upstream leaves the versions from here up to forks, and ignores them when it compares lanes.
_FORK_FLOOR = 10_000


@dataclass(frozen=True)
class Integrity:
    status: Literal["ok", "damaged", "timed_out"]
    problems: tuple[str, ...] = ()


def installed_copy() -> Copy | None:
    try:
        return find_copy()
    except Unavailable:
        return None


def locate_store(path: StrPath | None = None, *, copy: Copy | None = None) -> Path:
    """Return `path`, or else MAGIC_CONTEXT_DB_PATH, or else the store that `copy` opens."""
    if path is None:
        path = os.environ.get("MAGIC_CONTEXT_DB_PATH") or store_path(copy or installed_copy())
    # Unlike Path's method, this leaves a `~name` that is no user as it is.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def store_lane(path: StrPath | None = None) -> int:
    """Return the store's schema version as upstream counts it. An empty database has 0."""
    store = locate_store(path)
    return read(store, lambda connection: lane_of(connection, store))


def lane_of(connection: sqlite3.Connection, path: Path) -> int:
    if definition(connection, "table", "schema_migrations"):
        sql = "SELECT coalesce(max(version), 0) FROM schema_migrations WHERE version < ?"
        lane = connection.execute(sql, (_FORK_FLOOR,)).fetchone()[0]
        if isinstance(lane, int):
            return lane
    elif not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        return 0
    raise StoreError("not_a_store", f"{path} is a SQLite database, but not Magic Context's")


def check_integrity(
    path: StrPath | None = None, *, timeout: float | None = None, full: bool = False
) -> Integrity:
    """Run SQLite's `quick_check`, or with `full` its `integrity_check`, within `timeout`."""
    deadline = None if timeout is None else time.monotonic() + timeout

    def check(connection: sqlite3.Connection) -> Integrity:
        with _interrupted_at(deadline, connection):
            return integrity_of(connection, full=full)

    try:
        result = read(locate_store(path), check, wait=timeout)
    except StoreError as error:
        if error.kind != "damaged" and not _passed(deadline):
            raise
        result = Integrity("damaged", (str(error),))
    # An interrupted check can report the pages that it never reached as faults.
    return Integrity("timed_out") if result.problems and _passed(deadline) else result


def integrity_of(connection: sqlite3.Connection, *, full: bool) -> Integrity:
    rows = connection.execute(f"PRAGMA {'integrity' if full else 'quick'}_check(10)").fetchall()
    if rows == [("ok",)]:
        return Integrity("ok")
    lines = (line for (text,) in rows for line in text.splitlines())
    return Integrity("damaged", tuple(line for line in lines if not line.startswith("***")))


def _passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


@contextmanager
def _interrupted_at(deadline: float | None, connection: sqlite3.Connection) -> Iterator[None]:
    if deadline is None:
        yield
        return
    # Before 3.41 the page walk ignores the handler, and an interrupt that comes early is lost.
    connection.set_progress_handler(lambda: _passed(deadline), 1000)
    timer = threading.Timer(max(deadline - time.monotonic(), 0.05), connection.interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
