"""Our conversations' copies on Magic Context's side: the shared store, its backups and files."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.erasure import Erasure, FactErasure, TextErasure
from magic_hermes_governor.viewer import Scope, ScopeKey
from magic_hermes_store import StoreError, erase, locate_store

from .backup import snapshot_path
from .entries import TOOL_RUN
from .identity import possible_conversations, project_identity
from .memory_writer import REVIVAL_MARK

Conversations = Collection[str] | None
"""None stands for all of Hermes'."""
ScopeOf = Callable[[str], Scope]

_PART = re.compile(r":p\d+$")


class UpstreamCopies:
    def __init__(self, warn: Callable[[str], None], scope_of: ScopeOf) -> None:
        self._warn, self._scope_of = warn, scope_of

    @cached_property
    def stores(self) -> dict[Path, set[str]]:
        """The shared store and the copies of it that we made, each with Hermes' sessions in it."""
        store, found = locate_store(), {}
        backups = sorted(store.parent.glob(f"backups/{store.stem}-*.db"))
        for path in filter(Path.is_file, (store, *backups, snapshot_path())):
            try:
                found[path] = erase.hermes_sessions(path)
            except StoreError as error:
                if error.kind == "locked":  # that passes, and then the command can be run again
                    raise
                self._warn(f"nothing can be erased from this file: {error}")
        return found

    def files(self, conversations: Conversations) -> list[Path]:
        """The sidecar's: what upstream added to each session, and the logs."""
        root = bridge.data_root()
        if conversations is None:
            return sorted([*root.glob("sessions/*"), *root.glob("logs/*")])
        sessions = {name for _, names in self._sessions(conversations) for name in names}
        return _additions(sessions | set(conversations))

    def delete(self, conversations: Collection[str], others: set[str]) -> None:
        """`others` are those that stay: one's name may look like that of a rewind."""
        for path in set(self.files(conversations)) - set(_additions(others)):
            path.unlink(missing_ok=True)
        for store, sessions in self._sessions(conversations):
            if sessions - others:
                erase.delete_sessions(store, sessions - others)

    def count(self, erasure: Erasure) -> dict[Path, int]:
        """Count the rows of each store that an erasure changes."""
        edit, chosen = _CellEditor(erasure, self._scope_of), self._sessions(reached_by(erasure))
        counts = {store: erase.count_text(store, sessions, edit) for store, sessions in chosen}
        return {store: count for store, count in counts.items() if count}

    def apply(self, erasure: Erasure) -> None:
        edit = _CellEditor(erasure, self._scope_of)
        for store, sessions in self._sessions(reached_by(erasure)):
            if erase.count_text(store, sessions, edit):
                erase.replace_text(store, sessions, edit)

    def _sessions(self, conversations: Conversations) -> Iterator[tuple[Path, set[str]]]:
        named = set(conversations or ())
        for store, sessions in self.stores.items():
            theirs = {name for name in sessions if named.intersection(possible_conversations(name))}
            yield store, sessions if conversations is None else theirs


def reached_by(erasure: Erasure) -> Conversations:
    """Return the conversations in whose rows and files an erasure may change something."""
    if not isinstance(erasure, (TextErasure, FactErasure)):
        return erasure.touched
    theirs = erasure.ownership.conversations
    return None if theirs is None else theirs | erasure.touched


class _CellEditor:
    """Gives each text of the store the form that an erasure gave it in the journal."""

    def __init__(self, erasure: Erasure, scope_of: ScopeOf) -> None:
        self._erasure, self._is_text = erasure, isinstance(erasure, TextErasure)
        project = cache(lambda key: project_identity(scope_of(key)))
        self._wordings = {
            (project(holder), old): new
            for (holder, old), new in erasure.wordings.items()
            if ScopeKey(holder).kind
        }
        self._projects = {
            project(key) for key in erasure.ownership.scopes if ScopeKey(key).is_private
        }

    def __call__(self, cell: erase.Cell) -> str:
        erasure, names = self._erasure, possible_conversations(cell.session)
        is_theirs = self._is_text and any(map(erasure.ownership.owns, names))
        if cell.project:
            if new := self._wordings.get((cell.project, cell.text.rstrip(REVIVAL_MARK))):
                return new
            is_reached = is_theirs or (self._is_text and cell.project in self._projects)
        elif cell.message:
            message = _PART.sub("", cell.message).removeprefix(TOOL_RUN)
            if message in erasure.withheld_texts:
                return erasure.withheld_texts[message]
            is_reached = is_theirs
        elif isinstance(erasure, FactErasure):
            is_reached = cell.table == "session_meta"  # which has the memories as last shown
        else:
            is_reached = any(map(erasure.reaches, names))
        return erasure.target.erased_from_excerpt(cell.text) if is_reached else cell.text


def _additions(sessions: set[str]) -> list[Path]:
    names = {hashlib.sha256(session.encode()).hexdigest() for session in sessions}
    files = bridge.data_root().glob("sessions/*")
    return sorted(path for path in files if path.name.partition(".")[0] in names)
