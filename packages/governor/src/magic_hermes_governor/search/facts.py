"""Match memories and notes. They are few, and may come from any backend, so they have no index."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

from ..journal.facts import Fact
from .postings import Postings
from .query import Query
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


def match_facts(text: str, facts: Sequence[Fact]) -> list[tuple[Fact, float]]:
    """Those that hold any of the text's words, with the share that they hold; largest first."""
    texts = FactTexts(facts)
    terms = [term for term in Query(text).terms(texts.words_starting) if term.kind == "word"]
    held = texts.holding([Postings(term, 1.0, set()) for term in terms])
    shares = [
        (fact, len(each) / len(terms)) for fact, each in zip(facts, held, strict=True) if each
    ]
    return sorted(shares, key=lambda pair: -pair[1])
