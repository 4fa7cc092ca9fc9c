"""Read memories, notes and the historian's state. Loading upstream to ask would migrate."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ._sqlite import read

_LOCK_WAIT_SECONDS = 2
_NEVER_RUN: Any = (0, "", 0, 0, "", 0)
_ACTIVE = (
    "status IN ('active', 'permanent') AND superseded_by_memory_id IS NULL"
    " AND coalesce(expires_at > 1000 * strftime('%s', 'now'), 1)"
)
_MEMORIES = (
    f"SELECT id, category, content, {_ACTIVE}, created_at / 1000.0, updated_at / 1000.0,"
    " coalesce(source_type, ''), coalesce(source_session_id, ''),"
    " coalesce(superseded_by_memory_id, 0) FROM memories"
)


class StoredMemory(NamedTuple):
    id: int
    category: str
    content: str
    active: bool
    created: float
    updated: float
    source_type: str
    """What first wrote it: `historian`, `dreamer`, `agent` and so on."""
    source_session: str
    superseded_by: int


class StoredFact(NamedTuple):
    """A note."""

    id: int
    category: str
    content: str
    updated: float


class HistorianState(NamedTuple):
    summaries: int
    summarised_through: str
    """Upstream's id for the last message under a summary."""
    running: bool
    failures: int
    last_error: str
    last_failure: float


class StoreReader:
    """Reads the store. One that does not exist reads as empty; other faults raise `StoreError`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def memories(self, project: str) -> list[StoredMemory]:
        """List a project's memories, oldest first, including the archived ones."""
        return self._memories("project_path = ? ORDER BY id", project)

    def memory(self, memory_id: int, *, archived_too: bool = False) -> StoredMemory | None:
        """Return a memory of any project by its id."""
        found = self._memories("id = ?", memory_id)
        return next((memory for memory in found if memory.active or archived_too), None)

    def dream_runs(self, project: str) -> list[tuple[float, float]]:
        """List when each of the project's Dreamer runs began and ended."""
        sql = "SELECT started_at / 1000.0, finished_at / 1000.0 FROM dream_runs"
        return self._rows(f"{sql} WHERE project_path = ?", project)

    def open_notes(self, session: str) -> list[StoredFact]:
        return self._facts(
            "SELECT id, '', content, updated_at FROM notes"
            " WHERE session_id = ? AND status != 'dismissed' ORDER BY id",
            session,
        )

    def notes_until(self, session: str, moment: float) -> list[StoredFact]:
        """List the session's open notes that were written by `moment`, without smart notes."""
        return self._facts(
            "SELECT id, '', content, updated_at FROM notes WHERE session_id = ?"
            " AND type = 'session' AND status = 'active' AND created_at <= ? ORDER BY id",
            session,
            moment * 1000,
        )

    def learnt_since(self, moment: float) -> list[StoredMemory]:
        """List the active memories, of any project, that the historian wrote since `moment`."""
        return self._memories(
            "source_type = 'historian' AND status = 'active' AND created_at / 1000.0 >= ?", moment
        )

    def summaries(self, session: str) -> list[tuple[str, float]]:
        """List each summary's last message id and the time it was written, newest first."""
        return self._rows(
            "SELECT coalesce(end_message_id, ''), created_at / 1000.0 FROM compartments"
            " WHERE session_id = ? ORDER BY sequence DESC",
            session,
        )

    def summary_texts(self, session: str) -> list[tuple[str, str]]:
        """List each summary's last message id and its fullest text, oldest first."""
        return self._rows(
            "SELECT coalesce(end_message_id, ''), title || ': ' || content FROM compartments"
            " WHERE session_id = ? ORDER BY sequence",
            session,
        )

    def last_tagged(self, session: str) -> str | None:
        """Return upstream's id for the latest part of a message that it has read."""
        rows = self._rows(
            "SELECT message_id FROM tags WHERE session_id = ? AND type = 'message'"
            " ORDER BY tag_number DESC LIMIT 1",
            session,
        )
        return str(rows[0][0]) if rows else None

    def historian(self, session: str) -> HistorianState:
        rows = self._rows(
            "SELECT (SELECT count(*) FROM compartments WHERE session_id = ?1),"
            " (SELECT end_message_id FROM compartments WHERE session_id = ?1"
            " ORDER BY sequence DESC LIMIT 1), compartment_in_progress, historian_failure_count,"
            " historian_last_error, historian_last_failure_at"
            " FROM session_meta WHERE session_id = ?1",
            session,
        )
        summaries, through, running, failures, error, at = next(iter(rows), _NEVER_RUN)
        return HistorianState(
            summaries, through or "", bool(running), failures or 0, error or "", (at or 0) / 1000
        )

    def _memories(self, condition: str, parameter: object) -> list[StoredMemory]:
        rows = self._rows(f"{_MEMORIES} WHERE {condition}", parameter)
        return [StoredMemory(*row)._replace(active=bool(row[3])) for row in rows]

    def _facts(self, sql: str, *parameters: object) -> list[StoredFact]:
        return [
            StoredFact(fact_id, category, content, updated / 1000)
            for fact_id, category, content, updated in self._rows(sql, *parameters)
        ]

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        if not self.path.exists():
            return []
        return read(
            self.path, lambda db: db.execute(sql, parameters).fetchall(), _LOCK_WAIT_SECONDS
        )
