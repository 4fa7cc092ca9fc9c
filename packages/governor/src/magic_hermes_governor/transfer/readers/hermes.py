"""Read Hermes' state.db. It is never written, and Hermes may be using it."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ...journal.host_deletions import HostSessions
from ...message import from_chat
from ..errors import InvalidImport
from .hermes_duplicates import Row

Session = dict[str, Any]

_LOCK_WAIT_SECONDS = 5.0
_GLANCE_WAIT_SECONDS = 0.2
_ROLES = ("user", "assistant", "tool")
_STRUCTURED = "\0json:"
_JSON_COLUMNS = ("tool_calls", "reasoning_details", "codex_reasoning_items", "codex_message_items")
_TEXT_COLUMNS = ("tool_call_id", "tool_name", "finish_reason", "reasoning", "reasoning_content")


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
            _as_row(row, is_latest=session is lineage[-1])
            for session in lineage
            for row in map(dict, self._db.execute(sql, [session["id"]]))
            if row["role"] in _ROLES
        ]


@contextmanager
def open_state_db(path: Path) -> Iterator[StateDb]:
    if not path.is_file():
        raise InvalidImport("there is no such file, so Hermes has stored no conversation yet")
    # A copy in a folder that we cannot write has no room for SQLite's shared memory.
    is_frozen = not os.access(path.parent, os.W_OK) and not _has_log(path)
    try:
        with closing(_connect(path, _LOCK_WAIT_SECONDS, is_frozen)) as connection:
            yield StateDb(connection)
    except sqlite3.Error as error:
        raise InvalidImport(f"it cannot be read as Hermes' database: {error}") from error


def read_session_ids(home: Path) -> HostSessions | None:
    """Which sessions Hermes has, or None if it cannot say. Leaves no file behind."""
    path = home / "state.db"
    try:
        with closing(_connect(path, _GLANCE_WAIT_SECONDS, not _has_log(path))) as connection:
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


def _has_log(path: Path) -> bool:
    return any(Path(f"{path.resolve()}{suffix}").exists() for suffix in ("-wal", "-journal"))


def _connect(path: Path, wait: float, is_frozen: bool) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode=ro" + "&immutable=1" * is_frozen
    return sqlite3.connect(uri, uri=True, timeout=wait)


def _as_row(row: dict[str, Any], is_latest: bool) -> Row:
    stamp = row["timestamp"] if isinstance(row["timestamp"], (int, float)) else 0
    said = (from_chat(_as_chat(row)), stamp, row["session_id"])
    if row.get("active") == 0:
        return Row(*said, "compacted" if row.get("compacted") else "withdrawn")
    return Row(*said, "current" if is_latest else "compacted")


def _as_chat(row: dict[str, Any]) -> dict[str, Any]:
    content = row["content"]
    if isinstance(content, bytes):
        content = content.decode("utf-8", "replace")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = _decoded(content.removeprefix(_STRUCTURED)) or content
    lists = {name: _decoded(row.get(name)) for name in _JSON_COLUMNS}
    extras = {name: value for name, value in lists.items() if isinstance(value, list)}
    extras |= {name: row[name] for name in (*_TEXT_COLUMNS, "timestamp") if row.get(name)}
    return {"role": row["role"], "content": content, **extras}


def _decoded(text: object) -> Any:
    """Hermes itself reads past a damaged column."""
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
