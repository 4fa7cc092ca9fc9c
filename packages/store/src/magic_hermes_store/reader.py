"""Read memories, notes and the historian's state. Loading upstream to ask would migrate."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from ._sqlite import read

_LOCK_WAIT_SECONDS = 2
_NEVER_RUN: Any = (0, "", 0, 0, "", 0)
_MEMORIES = (
    "SELECT id, category, content, updated_at FROM memories"
    " WHERE status IN ('active', 'permanent') AND superseded_by_memory_id IS NULL"
    " AND coalesce(expires_at > 1000 * strftime('%s', 'now'), 1)"
)
_ARCHIVED = (
    "FROM memories WHERE id IN (SELECT value FROM json_each(?))"
    " AND status = 'archived' AND superseded_by_memory_id IS NULL"
)


class StoredFact(NamedTuple):
    """A memory or a note."""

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
    """A store that does not exist yet reads as empty. Any other fault is a `StoreError`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def memories(self, project: str) -> list[StoredFact]:
        """Newest first."""
        newest = "ORDER BY updated_at DESC, id DESC"
        return self._facts(f"{_MEMORIES} AND project_path = ? {newest}", project)

    def memory(self, memory_id: int) -> StoredFact | None:
        """Of any project."""
        return next(iter(self._facts(f"{_MEMORIES} AND id = ?", memory_id)), None)

    def archived(self, memory_ids: Collection[int]) -> list[int]:
        """Those that were withdrawn, rather than merged into another."""
        rows = self._rows(f"SELECT id {_ARCHIVED} ORDER BY id", json.dumps(list(memory_ids)))
        return [memory_id for (memory_id,) in rows]

    def archived_since_written(self, memory_ids: Collection[int]) -> dict[int, str]:
        """Their words, by id. Upstream leaves one archived that is written again."""
        sql = f"SELECT id, content {_ARCHIVED} AND updated_at > last_seen_at"
        return dict(self._rows(sql, json.dumps(list(memory_ids))))

    def open_notes(self, session: str) -> list[StoredFact]:
        return self._facts(
            "SELECT id, '', content, updated_at FROM notes"
            " WHERE session_id = ? AND status != 'dismissed' ORDER BY id",
            session,
        )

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

    def _facts(self, sql: str, parameter: object) -> list[StoredFact]:
        return [
            StoredFact(fact_id, category, content, updated / 1000)
            for fact_id, category, content, updated in self._rows(sql, parameter)
        ]

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        if not self.path.exists():
            return []
        return read(
            self.path, lambda db: db.execute(sql, parameters).fetchall(), _LOCK_WAIT_SECONDS
        )
