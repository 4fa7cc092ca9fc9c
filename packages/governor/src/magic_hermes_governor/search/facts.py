"""Match memories and notes. They are few, and may come from any backend, so they have no index."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

from ..journal.database import Journal
from ..journal.facts import Fact, Facts
from ..journal.messages import Messages
from ..viewer import ScopeKey
from .postings import Postings
from .terms import stemmed

_stemmed = lru_cache(maxsize=4_096)(stemmed)


class FactTexts:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        self._texts = [_stemmed(fact.content) for fact in facts]

    def words_starting(self, prefix: str) -> list[str]:
        rest = (self._words[at] for at in range(bisect_left(self._words, prefix), len(self._words)))
        return list(takewhile(lambda word: word.startswith(prefix), rest))

    def holding(self, postings: Sequence[Postings]) -> list[list[Postings]]:
        """For each fact, the terms that it holds."""
        return [[p for p in postings if p.term.is_in(text)] for text in self._texts]

    @cached_property
    def _words(self) -> list[str]:
        return sorted({word for text in self._texts for word in text.split()})


def searched_facts(
    messages: Messages, sources: Collection[str], memories: Sequence[Fact] | None
) -> list[Fact]:
    journal, found = messages.journal, []
    if "memory" in sources:
        scopes = messages.viewer.readable_keys if memories is None else ()
        found = [*(memories or ()), *_memories_of(journal, scopes)]
        if messages.viewer.extent == "everywhere":
            known = {memory.content for memory in found}
            found += [each for each in memories_elsewhere(messages) if each.content not in known]
    if "note" in sources:
        found += Facts(journal, "note", messages.viewer.conversation).active()
    return found


def memories_elsewhere(messages: Messages) -> list[Fact]:
    """The machine's owner has those of every project. Nobody else has any."""
    if not messages.viewer.is_owner:
        return []
    rows = messages.journal.query("SELECT DISTINCT holder FROM facts WHERE kind = 'memory'")
    others = [
        scope
        for (scope,) in rows
        if scope not in messages.viewer.readable_keys and not ScopeKey(scope).is_private
    ]
    return _memories_of(messages.journal, others)


def _memories_of(journal: Journal, scopes: Iterable[str]) -> list[Fact]:
    return [memory for scope in scopes for memory in Facts(journal, "memory", scope).active()]
