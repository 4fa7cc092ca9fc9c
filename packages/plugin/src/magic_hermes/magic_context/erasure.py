"""Our conversations' copies on Magic Context's side: the shared store, its backups and files."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_store import StoreError, erase, locate_store

from .backup import snapshot_path
from .identity import possible_conversations

Conversations = Collection[str] | None
"""None stands for all of Hermes'."""


class UpstreamCopies:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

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

    def count_text(
        self, conversations: Conversations, edit: Callable[[str], str]
    ) -> dict[Path, int]:
        """How many rows of each store hold it."""
        chosen = self._sessions(conversations)
        counts = {store: erase.count_text(store, sessions, edit) for store, sessions in chosen}
        return {store: count for store, count in counts.items() if count}

    def replace_text(self, conversations: Conversations, edit: Callable[[str], str]) -> None:
        for store, sessions in self._sessions(conversations):
            if erase.count_text(store, sessions, edit):
                erase.replace_text(store, sessions, edit)

    def _sessions(self, conversations: Conversations) -> Iterator[tuple[Path, set[str]]]:
        named = set(conversations or ())
        for store, sessions in self.stores.items():
            theirs = {name for name in sessions if named.intersection(possible_conversations(name))}
            yield store, sessions if conversations is None else theirs


def _additions(sessions: set[str]) -> list[Path]:
    names = {hashlib.sha256(session.encode()).hexdigest() for session in sessions}
    files = bridge.data_root().glob("sessions/*")
    return sorted(path for path in files if path.name.partition(".")[0] in names)
