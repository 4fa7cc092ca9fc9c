"""What a recap or a brief is made from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from ..journal.facts import Fact
from ..journal.visibility import Visibility
from ..memory.store import MemoryStore


@dataclass(frozen=True)
class Sources:
    visibility: Visibility
    memories: Sequence[MemoryStore]
    open_notes: Callable[[str], list[Fact]]
    """Those of a conversation, oldest first. Each backend keeps them in a place of its own."""
    zone: tzinfo | None = None
    folder: Path | None = None
    """The project's, if there is one and the caller may know what is in it."""

    def active_memories(self) -> list[Fact]:
        """Oldest first."""
        found = {(m.holder, m.id): m for store in self.memories for m in store.active()}
        return sorted(found.values(), key=lambda memory: memory.updated)
