"""Keep a scope's memories in the shared store, and take them over when it is left."""

from __future__ import annotations

from collections.abc import Sequence

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Edit, Fact, Journal, Kind, Version
from magic_hermes_governor.memory import (
    MemoryStore,
    ReadHost,
    is_read_only,
    mirrored_scopes,
)
from magic_hermes_governor.viewer import Scope, Viewer
from magic_hermes_store import StoredFact, StoredMemory, StoreError, StoreReader

from .identity import project_identity
from .memory_mirror import Mirror
from .memory_writer import REVIVAL_MARK, CallUpstream, MemoryWriter, passing_session


def store_of(runtime: bridge.Runtime) -> StoreReader:
    return StoreReader(bridge.store_path(runtime.copy))


def as_fact(kind: Kind, stored: StoredFact | StoredMemory) -> Fact:
    content = stored.content.rstrip(REVIVAL_MARK)
    return Fact(stored.id, kind, stored.category, content, True, stored.updated)


class MagicContextMemories:
    def __init__(
        self,
        journal: Journal,
        scope: Scope,
        edit: Edit,
        store: StoreReader,
        project: str,
        upstream: CallUpstream,
    ) -> None:
        self._journal, self._scope, self._edit = journal, scope, edit
        self._mirror = Mirror(journal, scope, store, project)
        self._writer = MemoryWriter(upstream, store, project)

    def all(self) -> list[Fact]:
        return self._mirror.memories()

    def active(self) -> list[Fact]:
        return [memory for memory in self.all() if memory.active]

    def versions(self) -> dict[int, list[Version]]:
        return self._mirror.versions()

    def sync(self) -> None:
        with logged("mirroring memories", JournalError):  # the store has it all for next time
            if not (in_use := mirrored_scopes(self._journal)).read().get(self._scope.key):
                in_use.write(self._scope.key, True)
            self._mirror.pull()

    def write(self, content: str, category: str) -> Fact:
        self.sync()
        if same := [memory for memory in self.all() if memory.content == content]:
            active = next((memory for memory in same if memory.active), None)
            return active or self.update(same[-1], content, category)
        return self._recorded(self._writer.write(content, category))

    def update(self, memory: Fact, content: str, category: str) -> Fact:
        self.sync()
        if memory.active and category == memory.category:
            self._writer.update(memory.id, content)
            return self._recorded(memory.id)
        # Upstream neither revives a memory nor changes its category.
        new_id = self._writer.write(content, category)
        if memory.active:
            self._writer.archive([memory.id])
        with logged("mirroring a changed memory", JournalError):
            self._mirror.relink(memory.id, new_id)
        return self._recorded(new_id, memory.id)

    def merge(self, memories: Sequence[Fact], content: str, category: str) -> Fact:
        self.sync()
        ids = [memory.id for memory in memories]
        return self._recorded(self._writer.merge(ids, content, category), *ids)

    def retire(self, memories: Sequence[Fact]) -> None:
        self.sync()
        self._writer.archive(ids := [memory.id for memory in memories])
        self._recorded(*ids)

    def _recorded(self, *ids: int) -> Fact:
        """Note who changed these, and return the first."""
        with logged("mirroring a changed memory", JournalError):
            self._mirror.pull(self._edit, ids)
        return next(memory for memory in self.all() if memory.id == ids[0])


def magic_context_store(
    runtime: bridge.Runtime, journal: Journal, viewer: Viewer, edit: Edit, read_host: ReadHost
) -> MemoryStore:
    """Open the memories for a caller that has no upstream session."""

    def open_scope(each: Scope) -> MagicContextMemories:
        upstream, project = passing_session(runtime, each), project_identity(each)
        return MagicContextMemories(journal, each, edit, store_of(runtime), project, upstream)

    return MemoryStore(viewer, open_scope, read_host)


def take_over(journal: Journal, scope: Scope) -> Journal:
    """Read the shared store one last time, for a scope that leaves Magic Context.

    Returns the journal that has its memories, which is a copy if the given one is read-only.
    """
    store = StoreReader(bridge.store_path())
    if not store.path.exists():
        return journal
    mirror = Mirror(journal, scope, store, project_identity(scope))
    with logged("taking memories over from Magic Context", JournalError, StoreError):
        if is_read_only(journal):
            return mirror.pulled_copy()
        mirror.pull()
        mirrored_scopes(journal).write(scope.key, False)
    return journal
