"""Read and change memories for tools, commands and the prompt, on either backend."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby

from ..errors import NotFound, ToolError
from ..journal.database import Journal
from ..journal.facts import INSISTED, SAID, Edit, Fact, Version
from ..language.similarity import key_words, resemblance
from ..tokens import text_tokens
from ..viewer import Scope, Viewer
from .guards import HostMemory, MemoryHost, checked_content, refuse_credential, refuse_threat
from .journal_memories import JournalMemories, Wording

PERSONAL = "PERSONAL"
CATEGORIES = ("PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING", PERSONAL)

_SIMILAR = 0.55
_MOST_SIMILAR = 3
_PINNED_TOKENS = 4_000


class MemoryStore:
    """Holds the memories of every scope that a viewer reads. Every save passes its guards."""

    def __init__(
        self,
        viewer: Viewer,
        open_scope: Callable[[Scope], JournalMemories],
        host: MemoryHost | None = None,
        is_shown_by_backend: Callable[[Fact], bool] = lambda memory: False,
    ) -> None:
        self.viewer, self.host = viewer, host or MemoryHost()
        self._is_shown_by_backend = is_shown_by_backend
        self._scopes: dict[str, JournalMemories] = {
            each.key: open_scope(each) for each in viewer.readable
        }

    @cached_property
    def host_entries(self) -> list[HostMemory]:
        """Return Hermes' own memories. Only an owner is sure to be sent those in USER.md."""
        found = self.host.entries()
        return [each for each in found if self.viewer.is_owner or each.file != "USER.md"]

    def all(self) -> list[Fact]:
        """Return the memories, with those that are forgotten, expired or withheld."""
        return [memory for kept in self._scopes.values() for memory in kept.all()]

    def active(self) -> list[Fact]:
        """Return the memories that a model may be given, newest first."""
        found = [m for m in self.all() if m.is_current and not self.threat_in(m)]
        return sorted(found, key=lambda memory: (memory.updated, memory.id), reverse=True)

    def for_prompt(self) -> list[Fact]:
        """Return the active memories that neither the host nor the backend shows, newest first."""
        ours = (memory for memory in self.active() if not self._is_shown_by_backend(memory))
        return [memory for memory in ours if not self.kept_by_host(memory.content)]

    def get(self, memory_id: int) -> Fact:
        for memory in self.all():
            if memory.id == memory_id:
                return memory
        raise NotFound(f"there is no memory {memory_id} here")

    def versions(self) -> dict[int, list[Version]]:
        """Return each memory's versions by its id, oldest first."""
        return {n: each for kept in self._scopes.values() for n, each in kept.versions().items()}

    def sync(self) -> None:
        for kept in self._scopes.values():
            kept.sync()

    def threat_in(self, memory: Fact) -> str:
        """Name what the host's scan finds in a memory that came by another way than a save."""
        return self.host.threat_in(memory.content)

    def similar(self, memory: Fact) -> list[Fact]:
        """Return the other memories that this one may contradict or repeat, closest first."""
        scored = [(resemblance(memory.content, other.content), other) for other in self.active()]
        close = [other for score, other in sorted(scored, reverse=True) if score >= _SIMILAR]
        return [other for other in close if other.id != memory.id][:_MOST_SIMILAR]

    def kept_by_host(self, content: str) -> HostMemory | None:
        return self._host_by_words.get(key_words(content)) if self._host_by_words else None

    def personal_like(self, content: str) -> Fact | None:
        """Return the personal memory that has the same key words, if there is one."""
        personal = (memory for memory in self.active() if memory.category == PERSONAL)
        return next((each for each in personal if resemblance(content, each.content) == 1), None)

    def checked(self, content: str, category: str, basis: str = SAID) -> Wording:
        """Return what would be saved, or raise `ToolError` with the reason why nothing can be."""
        content = checked_content(content)
        if basis != INSISTED:
            refuse_credential(content)
        refuse_threat(self.host, content)
        if self.host.threat_in(basis):  # a page chooses its own address
            basis = "after a tool's output"
        return Wording(content, category, basis)

    def save(self, replaced: Sequence[int], wording: Wording, until: float = 0.0) -> Fact:
        """Write, update or merge, according to how many memories the wording replaces."""
        if len(replaced) > 1:
            saved = self.merge(replaced, *wording)
        else:
            saved = self.update(replaced[0], *wording) if replaced else self.write(*wording)
        return self.mark(saved._replace(until=until)) if until else saved

    def write(self, content: str, category: str, basis: str = SAID) -> Fact:
        wording = self.checked(content, category, basis)
        if entry := self.kept_by_host(wording.content):
            raise ToolError(f"nothing was saved, as Hermes' {entry.file} says that already")
        destination = self._destination(category)
        destination.sync()
        return destination.write(wording)

    def update(self, memory_id: int, content: str, category: str = "", basis: str = SAID) -> Fact:
        """Reword a memory, or bring it back."""
        memory = self.get(memory_id)
        category = category or memory.category
        if _crosses_scopes([memory], category):
            return self.merge([memory_id], content, category, basis)
        wording = self.checked(content, category, basis or inherited_basis([memory]))
        return self._holder_of(memory).update(memory, wording)

    def restore(self, version: Version) -> Fact:
        """Give a memory back a wording that it has had, with what that rested on."""
        memory = self.get(version.fact)
        wording = Wording(version.content, version.category, version.basis)
        return self._holder_of(memory).update(memory, wording)

    def merge(
        self, memory_ids: Sequence[int], content: str, category: str = "", basis: str = SAID
    ) -> Fact:
        """Replace memories with one, which is pinned if any was and lasts as long as any would."""
        parts = [self.get(memory_id) for memory_id in dict.fromkeys(memory_ids)]
        category, basis = category or parts[0].category, basis or inherited_basis(parts)
        holders = [self._holder_of(memory) for memory in parts]
        if not _crosses_scopes(parts, category):
            merged = holders[0].merge(parts, self.checked(content, category, basis))
        elif category != PERSONAL and len({memory.holder for memory in parts}) > 1:
            raise ToolError("those memories belong to different scopes; update one, archive one")
        else:
            merged = self.write(content, category, basis)
            self.retire([memory.id for memory in parts if memory.id != merged.id])
        until = max(m.until for m in parts) if all(m.until for m in parts) else 0.0
        return self.mark(merged._replace(pinned=any(m.pinned for m in parts), until=until))

    def retire(self, memory_ids: Sequence[int]) -> None:
        """Forget these memories, or none of them if one is unknown or may not be changed."""
        memories = sorted(map(self.get, set(memory_ids)), key=lambda memory: memory.holder)
        groups = [list(group) for _, group in groupby(memories, lambda memory: memory.holder)]
        for holder, group in [(self._holder_of(group[0]), group) for group in groups]:
            if active := [memory for memory in group if memory.active]:
                holder.retire(active)

    def mark(self, memory: Fact) -> Fact:
        """Store a memory's pin and expiry."""
        return self._holder_of(memory).mark(memory)

    def has_room_to_pin(self, content: str) -> bool:
        """Say whether the pinned memories, with this one, stay small enough for any prompt."""
        pinned = {content, *(memory.content for memory in self.active() if memory.pinned)}
        return sum(map(text_tokens, pinned)) <= _PINNED_TOKENS

    @cached_property
    def _host_by_words(self) -> dict[frozenset[str], HostMemory]:
        return {words: entry for entry in self.host_entries if (words := key_words(entry.content))}

    def _destination(self, category: str) -> JournalMemories:
        if category != PERSONAL:
            return self._scopes[self.viewer.scope.key]
        if self.viewer.personal is None:
            raise ToolError("nothing was saved: personal memories are kept in a direct chat only")
        return self._scopes[self.viewer.personal.key]

    def _holder_of(self, memory: Fact) -> JournalMemories:
        if not self.viewer.may_write(memory.holder):
            raise ToolError(f"#{memory.id} belongs to {memory.holder}, which this chat only reads")
        return self._scopes[memory.holder]


def journal_store(
    journal: Journal, viewer: Viewer, edit: Edit | None = None, host: MemoryHost | None = None
) -> MemoryStore:
    """Open the memories of the embedded backend."""
    return MemoryStore(viewer, lambda each: JournalMemories(journal, each.key, edit), host)


def _crosses_scopes(memories: Sequence[Fact], category: str) -> bool:
    is_personal = {category == PERSONAL, *(memory.category == PERSONAL for memory in memories)}
    return len(is_personal) > 1 or len({memory.holder for memory in memories}) > 1


def inherited_basis(memories: Sequence[Fact]) -> str:
    """Return the basis of a rewording that has no source. An observation stays one."""
    observed = (memory.basis for memory in memories if memory.is_observation)
    return next(observed, SAID if all(memory.is_users for memory in memories) else "")
