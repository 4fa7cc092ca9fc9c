"""Read Hermes' state.db. It is never written, and Hermes may be using it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InvalidImport
from ..fail_open import logger
from ..journal.database import Journal
from ..journal.records import fingerprint
from ..journal.sqlite import connect_read_only
from ..message import Message, from_chat
from ..transcript.stand_in import find_stand_in
from .chats import host_session
from .duplicates import MessageRow, is_summary

SessionRow = dict[str, Any]

_LOCK_WAIT_SECONDS = 5.0
_BRIEF_WAIT_SECONDS = 0.2
_ROWS_AT_ONCE = 1_000
_ROLES = ("user", "assistant", "tool")
_STRUCTURED = "\0json:"
_JSON_COLUMNS = ("tool_calls", "reasoning_details", "codex_reasoning_items", "codex_message_items")
_TEXT_COLUMNS = ("tool_call_id", "tool_name", "finish_reason", "reasoning", "reasoning_content")


class HostSessions(NamedTuple):
    sessions: Collection[str]
    high_water: int
    """How many messages Hermes has ever stored. If that falls, its store was lost or restored."""


class StateDb:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._db.row_factory = sqlite3.Row
        self._db.text_factory = lambda raw: raw.decode("utf-8", "replace")

    def store(self) -> HostSessions:
        sessions = {row[0] for row in self._db.execute("SELECT id FROM sessions")}
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'"
        return HostSessions(sessions, self._db.execute(sql).fetchone()[0] or 0)

    def sessions(self, **wanted: str) -> dict[str, SessionRow]:
        """Return the sessions with these values in these columns, by id and oldest first.

        Releases differ in their columns.
        """
        condition = " AND ".join(f"{column} = :{column}" for column in wanted) or "1"
        sql = f"SELECT * FROM sessions WHERE {condition} ORDER BY started_at, rowid"
        return {
            row["id"]: dict(row) | {"system_prompt": None} for row in self._db.execute(sql, wanted)
        }

    def raw_rows(self, sessions: Sequence[str] | None) -> Iterator[dict[str, Any]]:
        """Read a few at a time, since without a log a reader keeps Hermes from writing."""
        wanted, listed = f"role IN {_ROLES}", []
        if sessions is not None:
            wanted += " AND session_id IN (SELECT value FROM json_each(?))"
            listed.append(json.dumps(list(sessions)))
        sql = f"SELECT * FROM messages WHERE id > ? AND {wanted} ORDER BY id LIMIT {_ROWS_AT_ONCE}"
        after = -1
        while rows := self._db.execute(sql, [after, *listed]).fetchall():
            after = rows[-1]["id"]
            yield from map(dict, rows)

    def rows(self, lineage: list[SessionRow]) -> list[MessageRow]:
        sql = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
        return [
            _as_row(row, message, is_latest=session is lineage[-1])
            for session in lineage
            for row, message in _spoken(map(dict, self._db.execute(sql, [session["id"]])))
        ]

    def message(self, row: MessageRow) -> Message | None:
        """Read a row's message, or return None if Hermes has deleted it meanwhile."""
        found = self._db.execute("SELECT * FROM messages WHERE id = ?", [row.id]).fetchone()
        return from_chat(as_chat(dict(found))) if found else None


@contextmanager
def open_state_db(path: Path, wait: float = _LOCK_WAIT_SECONDS) -> Iterator[StateDb]:
    if not path.is_file():
        raise InvalidImport("there is no such file, so Hermes has stored no conversation yet")
    try:
        with closing(connect_read_only(path, wait)) as connection:
            yield StateDb(connection)
    except (sqlite3.Error, OSError) as error:
        raise InvalidImport(f"it cannot be read as Hermes' database: {error}") from error


def read_session_ids(home: Path) -> HostSessions | None:
    """Return which sessions Hermes has, or None if it cannot say. No file is left behind."""
    with _if_readable(), open_state_db(home / "state.db", _BRIEF_WAIT_SECONDS) as db:
        return db.store()
    return None


def host_sessions(home: Path, **wanted: str) -> list[SessionRow]:
    """Return Hermes' sessions that have these values in these columns, if the file can be read."""
    with _if_readable(), open_state_db(home / "state.db") as db:
        return list(db.sessions(**wanted).values())
    return []


@contextmanager
def _if_readable() -> Iterator[None]:
    try:
        yield
    except InvalidImport as error:
        logger.debug("Hermes' state.db was passed over: %s", error)


def lineages(sessions: dict[str, SessionRow]) -> list[list[SessionRow]]:
    """Group sessions into conversations, since a compaction may continue one under a new id."""
    found: list[list[SessionRow]] = []
    ending_in: dict[str, list[SessionRow]] = {}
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


def is_branch(session: SessionRow) -> bool:
    return '"_branched_from"' in str(session.get("model_config"))


def _spoken(rows: Iterable[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Message]]:
    """Yield each row with its message, except for the reply that follows a summary of ours."""
    before = Message("system")
    for row in rows:
        if row["role"] in _ROLES:
            message = from_chat(as_chat(row))
            if not find_stand_in([before, message]):
                yield row, message
            before = message


def _as_row(row: dict[str, Any], message: Message, is_latest: bool) -> MessageRow:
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
        return MessageRow(*said, "compacted" if row.get("compacted") else "withdrawn")
    return MessageRow(*said, "current" if is_latest else "compacted")


def sessions_of(journal: Journal, conversations: Sequence[str]) -> list[str]:
    """Return the ids under which Hermes stores these conversations."""
    sql = "SELECT id FROM sessions WHERE conversation IN (SELECT value FROM json_each(?))"
    named = [name for (name,) in journal.query(sql, [json.dumps(list(conversations))])]
    return [host_session(name) for name in (*conversations, *named)]


def read_host_rows(home: Path, sessions: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """Yield the messages of these sessions, or of all, oldest first, as far as they can be read."""
    with _if_readable(), open_state_db(home / "state.db") as db:
        yield from db.raw_rows(sessions)


def as_chat(row: Mapping[str, Any]) -> dict[str, Any]:
    content = row["content"]
    if isinstance(content, bytes):
        content = content.decode("utf-8", "replace")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = _decoded(content.removeprefix(_STRUCTURED)) or content
    lists = {name: _decoded(row.get(name)) for name in _JSON_COLUMNS}
    extras = {name: value for name, value in lists.items() if isinstance(value, list)}
    extras |= {
        name: row[name] for name in (*_TEXT_COLUMNS, "timestamp", "display_kind") if row.get(name)
    }
    return {"role": row["role"], "content": content, **extras}


def _decoded(text: object) -> Any:
    """Decode a JSON column. A damaged one gives None, because Hermes too reads past it."""
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
