"""What the store says about the historian's health."""

import re
import sqlite3
import time
from dataclasses import dataclass

from ._sqlite import definition, read
from ._store import StrPath, locate_store

DAY = 24 * 60 * 60

# Upstream keeps a provider's error as it came, and providers echo credentials.
_SECRET = re.compile(
    r"(?<=://)[^\s/]+(?=@)|(?<=Bearer )\S+|(?:(?<=key=)|(?<=token=))[^\s&]+|\bsk-[\w*-]{8,}",
    re.IGNORECASE,
)
_FAILURES = """
    SELECT session_id, harness, historian_failure_count, historian_last_error,
           historian_last_failure_at
    FROM session_meta
    WHERE historian_failure_count > 0 AND coalesce(historian_last_failure_at, 0) >= ?
    ORDER BY historian_last_failure_at DESC
"""
_PARTIAL_SUCCESSES = """
    SELECT count(*) FROM historian_runs
    WHERE status = 'success' AND created_at >= ? AND unprocessed_from <= chunk_end_ordinal
"""


@dataclass(frozen=True)
class HistorianFailure:
    """A session whose last `count` historian runs really failed. A success clears it."""

    session_id: str
    harness: str
    count: int
    last_error: str
    last_failure_at: int | None
    """Milliseconds since the epoch."""


def historian_failures(
    path: StrPath | None = None, *, within: float | None = None
) -> list[HistorianFailure]:
    """List the failing sessions, newest first, optionally only of the last `within` seconds.

    They come from `session_meta`, where the guard cannot relabel them.
    """
    since = 0 if within is None else milliseconds_ago(within)

    def query(connection: sqlite3.Connection) -> list[HistorianFailure]:
        if not definition(connection, "table", "session_meta"):
            return []
        return [
            HistorianFailure(session, harness, count, _summary(error), at)
            for session, harness, count, error, at in connection.execute(_FAILURES, (since,))
        ]

    return read(locate_store(path), query)


def partial_successes(path: StrPath | None = None, *, within: float = DAY) -> int:
    """Count the runs of the last `within` seconds that summarised only part of their chunk."""
    since = (milliseconds_ago(within),)
    return int(
        read(locate_store(path), lambda c: c.execute(_PARTIAL_SUCCESSES, since).fetchone()[0])
    )


def milliseconds_ago(seconds: float) -> int:
    return int((time.time() - seconds) * 1000)


def _summary(error: str | None) -> str:
    return _SECRET.sub("***", " ".join(str(error or "").split()))[:200]
