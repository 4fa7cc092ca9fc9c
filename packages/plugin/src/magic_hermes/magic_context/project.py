"""A read-only look at the shared store. Loading upstream to ask it would migrate the store."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from magic_hermes_governor.journal.facts import Fact, Kind
from magic_hermes_governor.journal.records import Entry
from magic_hermes_governor.memory.scope import Scope
from magic_hermes_store._sqlite import read

_LOCK_WAIT_SECONDS = 2
_GIT_SECONDS = 10
_TOOL_RUN = "synth-user-"  # a run of tool results is one message to upstream, named after the first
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


class Historian(NamedTuple):
    summaries: int
    summarised_through: str
    """Upstream's id for the last message under a summary."""
    running: bool
    failures: int
    last_error: str
    last_failure: float

    def covers(self, entries: Sequence[Entry]) -> int:
        """How many of these messages are under a summary."""
        ref = self.summarised_through.removeprefix(_TOOL_RUN)
        count = next((n for n, entry in enumerate(entries, 1) if entry.ref == ref), 0)
        if count and ref != self.summarised_through:
            count += len(list(takewhile(lambda entry: entry.role == "tool", entries[count:])))
        return count


class StoreReader:
    """A store that does not exist yet reads as empty. Any other fault is a `StoreError`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def memories(self, project: str) -> list[Fact]:
        """Newest first."""
        newest = "ORDER BY updated_at DESC, id DESC"
        return self._facts("memory", f"{_MEMORIES} AND project_path = ? {newest}", project)

    def memory(self, memory_id: int) -> Fact | None:
        """Of any project."""
        return next(iter(self._facts("memory", f"{_MEMORIES} AND id = ?", memory_id)), None)

    def archived(self, memory_ids: Collection[int]) -> list[int]:
        """Those that were withdrawn, rather than merged into another."""
        rows = self._rows(f"SELECT id {_ARCHIVED} ORDER BY id", json.dumps(list(memory_ids)))
        return [memory_id for (memory_id,) in rows]

    def archived_since_written(self, memory_ids: Collection[int]) -> dict[int, str]:
        """Their words, by id. Upstream leaves one archived that is written again."""
        sql = f"SELECT id, content {_ARCHIVED} AND updated_at > last_seen_at"
        return dict(self._rows(sql, json.dumps(list(memory_ids))))

    def open_notes(self, session: str) -> list[Fact]:
        return self._facts(
            "note",
            "SELECT id, '', content, updated_at FROM notes"
            " WHERE session_id = ? AND status != 'dismissed' ORDER BY id",
            session,
        )

    def historian(self, session: str) -> Historian:
        rows = self._rows(
            "SELECT (SELECT count(*) FROM compartments WHERE session_id = ?1),"
            " (SELECT end_message_id FROM compartments WHERE session_id = ?1"
            " ORDER BY sequence DESC LIMIT 1), compartment_in_progress, historian_failure_count,"
            " historian_last_error, historian_last_failure_at"
            " FROM session_meta WHERE session_id = ?1",
            session,
        )
        summaries, through, running, failures, error, at = next(iter(rows), _NEVER_RUN)
        return Historian(
            summaries, through or "", bool(running), failures or 0, error or "", (at or 0) / 1000
        )

    def _facts(self, kind: Kind, sql: str, parameter: object) -> list[Fact]:
        return [
            Fact(fact_id, kind, category, content, True, updated / 1000)
            for fact_id, category, content, updated in self._rows(sql, parameter)
        ]

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        if not self.path.exists():
            return []
        return read(
            self.path, lambda db: db.execute(sql, parameters).fetchall(), _LOCK_WAIT_SECONDS
        )


def project_identity(scope: Scope) -> str:
    """What upstream calls the folder that `upstream_project` gives it. Nothing is created."""
    directory = scope.directory
    checkout = next((d for d in (directory, *directory.parents) if (d / ".git").exists()), None)
    if directory == scope.placeholder_directory or checkout == Path.home().resolve():
        return _by_path(scope.placeholder_directory.resolve())
    with suppress(OSError, subprocess.SubprocessError):
        roots = subprocess.run(
            ["git", "rev-list", "--max-parents=0", "HEAD"],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        ).stdout.split()
        if roots:
            return f"git:{min(roots).decode()}"
    return _by_path(directory)


def _by_path(directory: Path) -> str:
    return f"dir:{hashlib.md5(os.fsencode(directory), usedforsecurity=False).hexdigest()[:12]}"
