"""The memories of one scope, wherever the backend keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ..journal.database import Journal
from ..journal.facts import Fact, Facts

CATEGORIES = ("PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING")
MAX_FACT_CHARS = 8_000


class MemoryStore(Protocol):
    def active(self) -> list[Fact]:
        """Newest first. Looking writes nothing."""

    def get(self, fact_id: int) -> Fact:
        """Raises `NotFound`."""

    def write(self, content: str, category: str) -> Fact: ...

    def update(self, fact_id: int, content: str, category: str) -> Fact: ...

    def merge(self, fact_ids: Sequence[int], content: str, category: str) -> Fact: ...

    def retire(self, fact_ids: Sequence[int]) -> None: ...


class JournalMemories(Facts):
    def __init__(self, journal: Journal, scope: str) -> None:
        super().__init__(journal, "memory", scope)
