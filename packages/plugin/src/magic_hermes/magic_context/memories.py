"""Keep a scope's memories in the shared store, and take them over when it is left."""

from __future__ import annotations

from collections.abc import Sequence

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import JournalError, ToolError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Edit, Fact, Journal, Kind
from magic_hermes_governor.memory import (
    JournalMemories,
    MemoryHost,
    MemoryStore,
    Wording,
    copy_of_memories,
    is_read_only,
    journal_store,
    mirrored_scopes,
)
from magic_hermes_governor.viewer import Scope, Viewer
from magic_hermes_store import StoredFact, StoredMemory, StoreError, StoreReader

from .identity import project_identity
from .memory_mirror import UNLINKED, Mirror, memories_by_row, wording_of
from .memory_writer import REVIVAL_MARK, MemoryWriter, passing_session


def store_of(runtime: bridge.Runtime) -> StoreReader:
    return StoreReader(bridge.store_path(runtime.copy))


def as_fact(kind: Kind, stored: StoredFact | StoredMemory) -> Fact:
    content = stored.content.rstrip(REVIVAL_MARK)
    return Fact(stored.id, kind, stored.category, content, True, stored.updated)


class MagicContextMemories(JournalMemories):
    """Changes a memory in the shared store first, and reads it from the journal's mirror.

    A memory that is yet to be carried over changes in the journal alone.
    """

    def __init__(
        self,
        journal: Journal,
        scope: Scope,
        edit: Edit,
        writer: MemoryWriter,
        *,
        is_current: bool = False,
    ) -> None:
        super().__init__(journal, scope.key, edit)
        self._key, self._writer, self._is_current = scope.key, writer, is_current
        self._mirror = Mirror(journal, scope, writer.store, writer.project)

    def all(self) -> list[Fact]:
        if not self._is_current:
            self._pull()
        return super().all()

    def sync(self) -> None:
        self._pull()
        with logged("forgetting an expired memory", bridge.BridgeError):  # it is not shown
            super().sync()

    def write(self, wording: Wording) -> Fact:
        known = self._rewrite(wording)
        return known or self._recorded([self._writer.write(*wording[:2])], wording.basis)

    def update(self, memory: Fact, wording: Wording) -> Fact:
        if not (rows := self._rows_of([memory])):
            return super().update(memory, wording)
        if memory.active and wording.category == memory.category:
            self._writer.update(rows[0], wording.content)
            return self._recorded(rows, wording.basis)
        # Upstream neither revives a memory nor changes its category.
        new_row = self._writer.write(*wording[:2])
        if memory.active:
            self._writer.archive(rows)
        links = self._mirror.links.read()
        if all(link.upstream_id != new_row for link in links.values()):
            self._mirror.links.write(memory.id, links[memory.id].moved_to(new_row))
        return self._recorded([new_row, *rows], wording.basis)

    def merge(self, memories: Sequence[Fact], wording: Wording) -> Fact:
        if len(rows := self._rows_of(memories)) < len(memories):
            return super().merge(memories, wording)
        return self._recorded([self._writer.merge(rows, *wording[:2]), *rows], wording.basis)

    def retire(self, memories: Sequence[Fact], edit: Edit | None = None) -> None:
        if rows := self._rows_of(memories):
            self._writer.archive(rows)
            self._mirror.pull(edit or self._edit, rows)
        super().retire(memories, edit)

    def _pull(self) -> None:
        with logged("mirroring memories", JournalError):  # the store has it all for next time
            if not (mirrored := mirrored_scopes(self._journal)).read().get(self._key):
                mirrored.write(self._key, True)
            self._mirror.pull()
        self._is_current = True

    def _rows_of(self, memories: Sequence[Fact]) -> list[int]:
        """Return the store's ids for those of the memories that it has as they are here."""
        links = self._mirror.links.read()
        found = ((memory, links.get(memory.id, UNLINKED)) for memory in memories)
        return [
            link.upstream_id
            for memory, link in found
            if link.upstream_id and link.wording == wording_of(memory)
        ]

    def _recorded(self, rows: Sequence[int], basis: str) -> Fact:
        """Note who changed these rows, and return the first one's memory."""
        try:
            self._mirror.pull(self._edit, rows, basis)
        except JournalError as error:
            raise ToolError(f"Magic Context saved it, but it has no number yet: {error}") from error
        return memories_by_row(self._journal, self._key)[rows[0]]


def magic_context_store(
    runtime: bridge.Runtime, journal: Journal, viewer: Viewer, edit: Edit, host: MemoryHost
) -> MemoryStore:
    """Open the memories for a caller that has no upstream session."""
    store = store_of(runtime)
    if is_read_only(journal):
        return journal_store(
            _looked_at(journal, viewer, viewer.readable, store), viewer, edit, host
        )

    def open_scope(each: Scope) -> MagicContextMemories:
        writer = MemoryWriter(passing_session(runtime, each), store, project_identity(each))
        return MagicContextMemories(journal, each, edit, writer)

    return MemoryStore(viewer, open_scope, host)


def take_over(journal: Journal, viewer: Viewer, scopes: Sequence[Scope]) -> Journal:
    """Read the shared store one last time, for those of a viewer's scopes that leave it.

    Returns the journal that has the memories, which is a copy if the given one is read-only.
    """
    store = StoreReader(bridge.store_path())
    if not store.path.exists():
        return journal
    with logged("taking memories over from Magic Context", JournalError, StoreError):
        if is_read_only(journal):
            return _looked_at(journal, viewer, scopes, store)
        for scope in scopes:
            Mirror(journal, scope, store, project_identity(scope)).pull()
            mirrored_scopes(journal).write(scope.key, False)
    return journal


def _looked_at(
    journal: Journal, viewer: Viewer, scopes: Sequence[Scope], store: StoreReader
) -> Journal:
    """Return a read-only journal as it is, or a copy with the store's news for these scopes."""
    mirrors = [Mirror(journal, scope, store, project_identity(scope)) for scope in scopes]
    if not any(mirror.is_behind() for mirror in mirrors):
        return journal
    copy = copy_of_memories(journal, viewer.readable_keys, [m.links.name for m in mirrors])
    for mirror in mirrors:
        mirror.writing_to(copy).pull()
    return copy
