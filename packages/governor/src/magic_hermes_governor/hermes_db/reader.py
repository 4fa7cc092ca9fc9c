"""Read Hermes' state.db. It is never written, and Hermes may be using it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..journal.records import fingerprint
from ..journal.sqlite import connect_read_only
from ..message import Message, from_chat
from ..transcript.stand_in import find_stand_in
from ..transfer.errors import InvalidImport
from ..transfer.host_deletions import HostSessions
from .duplicates import Row, is_summary
from .host_rows import as_chat

Session = dict[str, Any]

_LOCK_WAIT_SECONDS = 5.0
_BRIEF_WAIT_SECONDS = 0.2
_ROLES = ("user", "assistant", "tool")


class StateDb:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._db.row_factory = sqlite3.Row
        self._db.text_factory = lambda raw: raw.decode("utf-8", "replace")

    def store(self) -> HostSessions:
        sessions = {row[0] for row in self._db.execute("SELECT id FROM sessions")}
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'"
        return HostSessions(sessions, self._db.execute(sql).fetchone()[0] or 0)

    def sessions(self) -> dict[str, Session]:
        """Oldest first. Releases differ in their columns."""
        rows = self._db.execute("SELECT * FROM sessions ORDER BY started_at, rowid")
        return {row["id"]: dict(row) | {"system_prompt": None} for row in rows}

    def rows(self, lineage: list[Session]) -> list[Row]:
        sql = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
        return [
            _as_row(row, message, is_latest=session is lineage[-1])
            for session in lineage
            for row, message in _spoken(map(dict, self._db.execute(sql, [session["id"]])))
        ]

    def message(self, row: Row) -> Message | None:
        """None if Hermes has deleted it meanwhile."""
        found = self._db.execute("SELECT * FROM messages WHERE id = ?", [row.id]).fetchone()
        return from_chat(as_chat(dict(found))) if found else None


@contextmanager
def open_state_db(path: Path) -> Iterator[StateDb]:
    if not path.is_file():
        raise InvalidImport("there is no such file, so Hermes has stored no conversation yet")
    try:
        with closing(connect_read_only(path, _LOCK_WAIT_SECONDS)) as connection:
            yield StateDb(connection)
    except sqlite3.Error as error:
        raise InvalidImport(f"it cannot be read as Hermes' database: {error}") from error


def read_session_ids(home: Path) -> HostSessions | None:
    """Which sessions Hermes has, or None if it cannot say. Leaves no file behind."""
    path = home / "state.db"
    try:
        with closing(connect_read_only(path, _BRIEF_WAIT_SECONDS)) as connection:
            return StateDb(connection).store()
    except (sqlite3.Error, OSError):
        return None


def lineages(sessions: dict[str, Session]) -> list[list[Session]]:
    """Sessions grouped into conversations: a compaction may continue one under a new id."""
    found: list[list[Session]] = []
    ending_in: dict[str, list[Session]] = {}
    for session in sessions.values():
        parent = sessions.get(session.get("parent_session_id") or "", {})
        is_own = session["source"] == "subagent" != parent.get("source") or is_branch(session)
        continues = parent.get("end_reason") == "compression" and not is_own
        lineage = ending_in.pop(parent["id"], []) if continues else []
        if not lineage:
            found.append(lineage)
        lineage.append(session)
        ending_in[session["id"]] = lineage
    return found


def is_branch(session: Session) -> bool:
    return '"_branched_from"' in str(session.get("model_config"))


def _spoken(rows: Iterable[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Message]]:
    """Without the reply that follows a summary of ours. The summary is known as Hermes' are."""
    before = Message("system")
    for row in rows:
        if row["role"] in _ROLES:
            message = from_chat(as_chat(row))
            if not find_stand_in([before, message]):
                yield row, message
            before = message


def _as_row(row: dict[str, Any], message: Message, is_latest: bool) -> Row:
    stamp = row["timestamp"] if isinstance(row["timestamp"], (int, float)) else 0
    said = (
        row["id"],
        message.role,
        fingerprint(message),
        is_summary(message),
        stamp,
        row["session_id"],
    )
    if row.get("active") == 0:
        return Row(*said, "compacted" if row.get("compacted") else "withdrawn")
    return Row(*said, "current" if is_latest else "compacted")
