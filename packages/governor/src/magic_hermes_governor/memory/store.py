"""Read and change memories for tools, commands and the prompt, on either backend."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Protocol

from ..errors import NotFound, ToolError
from ..journal.facts import Fact, Version, storable_fact
from ..language.similarity import key_words, resemblance
from ..viewer import Scope, Viewer

PERSONAL = "PERSONAL"
CATEGORIES = ("PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING", PERSONAL)
MAX_FACT_CHARS = 8_000

_SIMILAR = 0.55
_MOST_SIMILAR = 3


class ScopeMemories(Protocol):
    """Keeps one scope's memories for a backend."""

    def all(self) -> list[Fact]:
        """Return the memories, with the forgotten ones."""

    def active(self) -> list[Fact]: ...

    def versions(self) -> dict[int, list[Version]]:
        """Return each memory's versions by its id, oldest first."""

    def sync(self) -> None:
        """Note in the journal what others have changed."""

    def write(self, content: str, category: str) -> Fact: ...

    def update(self, memory: Fact, content: str, category: str) -> Fact:
        """Reword a memory and make it active. Its id may change."""

    def merge(self, memories: Sequence[Fact], content: str, category: str) -> Fact: ...

    def retire(self, memories: Sequence[Fact]) -> None: ...


class HostMemory(NamedTuple):
    """An entry of a memory file that the host itself puts into every prompt."""

    file: str
    content: str


ReadHost = Callable[[], list[HostMemory]]


class MemoryStore:
    """Holds the memories of every scope that a viewer reads. An id is unique among them."""

    def __init__(
        self,
        viewer: Viewer,
        open_scope: Callable[[Scope], ScopeMemories],
        read_host: ReadHost = list,
        shown_by_backend: str = "",
    ) -> None:
        """`shown_by_backend` is a scope whose memories the backend puts into requests itself."""
        self.viewer, self._read_host, self._shown_by_backend = viewer, read_host, shown_by_backend
        self._scopes: dict[str, ScopeMemories] = {
            each.key: open_scope(each) for each in viewer.readable
        }

    @cached_property
    def host(self) -> list[HostMemory]:
        """Return Hermes' own memories. Only an owner is sure to be sent those in USER.md."""
        found = self._read_host()
        return [each for each in found if self.viewer.is_owner or each.file != "USER.md"]

    def active(self, *, without: str = "") -> list[Fact]:
        """Return the active memories, newest first. `without` is a scope to leave unread."""
        found = [m for key, kept in self._scopes.items() if key != without for m in kept.active()]
        return sorted(found, key=lambda memory: (memory.updated, memory.id), reverse=True)

    def for_prompt(self) -> list[Fact]:
        """Return the active memories that neither the host nor the backend shows, newest first."""
        ours = self.active(without=self._shown_by_backend)
        return [memory for memory in ours if not self.kept_by_host(memory.content)]

    def all(self) -> list[Fact]:
        """Return the memories, with the forgotten ones."""
        return [memory for kept in self._scopes.values() for memory in kept.all()]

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

    def write(self, content: str, category: str) -> Fact:
        content = checked_content(content)
        if entry := self.kept_by_host(content):
            raise ToolError(f"nothing was saved, as Hermes' {entry.file} says that already")
        return self._destination(category).write(content, category)

    def update(self, memory_id: int, content: str, category: str = "") -> Fact:
        """Reword a memory, or bring it back."""
        memory = self.get(memory_id)
        category = category or memory.category
        if _crosses_scopes([memory], category):
            return self.merge([memory_id], content, category)
        return self._holder_of(memory).update(memory, checked_content(content), category)

    def merge(self, memory_ids: Sequence[int], content: str, category: str = "") -> Fact:
        memories = [self.get(memory_id) for memory_id in dict.fromkeys(memory_ids)]
        category = category or memories[0].category
        holders = [self._holder_of(memory) for memory in memories]
        if not _crosses_scopes(memories, category):
            return holders[0].merge(memories, checked_content(content), category)
        if category != PERSONAL and len({memory.holder for memory in memories}) > 1:
            raise ToolError("those memories belong to different scopes; update one, archive one")
        merged = self.write(content, category)
        self.retire([memory.id for memory in memories if memory.id != merged.id])
        return merged

    def retire(self, memory_ids: Sequence[int]) -> None:
        """Forget these memories, or none of them if one is unknown or may not be changed."""
        memories = sorted(map(self.get, set(memory_ids)), key=lambda memory: memory.holder)
        groups = [list(group) for _, group in groupby(memories, lambda memory: memory.holder)]
        for holder, group in [(self._holder_of(group[0]), group) for group in groups]:
            if active := [memory for memory in group if memory.active]:
                holder.retire(active)

    @cached_property
    def _host_by_words(self) -> dict[frozenset[str], HostMemory]:
        return {words: entry for entry in self.host if (words := key_words(entry.content))}

    def _destination(self, category: str) -> ScopeMemories:
        if category != PERSONAL:
            return self._scopes[self.viewer.scope.key]
        if self.viewer.personal is None:
            raise ToolError("nothing was saved: personal memories are kept in a direct chat only")
        return self._scopes[self.viewer.personal.key]

    def _holder_of(self, memory: Fact) -> ScopeMemories:
        if not self.viewer.may_write(memory.holder):
            raise ToolError(f"#{memory.id} belongs to {memory.holder}, which this chat only reads")
        return self._scopes[memory.holder]


def _crosses_scopes(memories: Sequence[Fact], category: str) -> bool:
    is_personal = {category == PERSONAL, *(memory.category == PERSONAL for memory in memories)}
    return len(is_personal) > 1 or len({memory.holder for memory in memories}) > 1


def checked_content(content: str) -> str:
    """Return the text as it will be saved, or raise `ToolError` if it cannot be."""
    if not content.strip():
        raise ToolError("there is nothing to remember: the text is empty")
    if len(content.strip()) > MAX_FACT_CHARS:
        raise ToolError(f"a memory holds at most {MAX_FACT_CHARS:,} characters; split it")
    return storable_fact(content)
