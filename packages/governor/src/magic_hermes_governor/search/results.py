"""The one search: of messages, notes and memories, for tools, commands and hints."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..journal.facts import Fact
from ..journal.messages import Messages
from ..language.periods import ALL_TIME, Period, period_in
from .facts import searched_facts
from .hit import Hit, is_miss
from .lookup import Lookup
from .options import SearchOptions
from .query import Query
from .reach import Reach
from .unasked import hint_query

SOURCES = ("memory", "note", "message")

_WORDS_ONLY = SearchOptions()


def search(
    messages: Messages,
    text: str,
    *,
    limit: int = 10,
    sources: Collection[str] = SOURCES,
    skip: Collection[str] = (),
    memories: Sequence[Fact] | None = None,
    options: SearchOptions = _WORDS_ONLY,
    period: Period = ALL_TIME,
    unasked: bool = False,
) -> list[Hit]:
    """For a caller that needs only the hits."""
    asked = Search(
        messages,
        text,
        sources=sources,
        skip=skip,
        memories=memories,
        options=options,
        unasked=unasked,
    )
    return asked.hits(limit, period)


class Search:
    """`memories` are the journal's unless given. One that is `unasked` is quick and strict."""

    def __init__(
        self,
        messages: Messages,
        text: str,
        *,
        sources: Collection[str] = SOURCES,
        skip: Collection[str] = (),
        memories: Sequence[Fact] | None = None,
        options: SearchOptions = _WORDS_ONLY,
        unasked: bool = False,
    ) -> None:
        self._messages, self._sources, self._skip = messages, sources, skip
        self._options, self._unasked = options, unasked
        self._facts = [f for f in searched_facts(messages, sources, memories) if f.ref not in skip]
        self._typed = hint_query(text) if unasked else Query(text)
        dated = period_in(self._typed.text, options.zone)
        self._named = dated and dated[0]
        self._query = self._typed.reworded(dated[1]) if dated else self._typed
        self._lookups: dict[tuple[Query, Period], Lookup] = {}

    def hits(self, limit: int, period: Period = ALL_TIME) -> list[Hit]:
        """Best first; what someone chose to write down comes ahead of what was merely said.

        A period without words lists its latest messages.
        """
        has_words = bool(self._query.phrases if self._unasked else self._typed.phrases)
        if limit < 1 or (not has_words and (self._unasked or period == ALL_TIME)):
            return []

        def find(query: Query, within: Period) -> list[Hit]:
            return self._lookup(query, within).hits(limit, "message" in self._sources)

        query, named = self._query, self._named
        if named is None:
            return find(query, period)
        hits = find(query, named.within(period))
        if self._unasked:
            # "I need the staging port today" is not about today, and "What did we do today?" is.
            return hits or (find(query, period) if len(query.phrases) > 1 else [])
        if len(query.phrases) == 1:
            hits += find(Query(""), named.within(period))
        elif query.phrases and hits and is_miss(hits):  # the date may be misremembered
            hits = [hit for hit in find(query, period) if not is_miss([hit])] + hits
        if len({hit.ref for hit in hits}) < limit:
            hits += find(query if query.phrases else self._typed, period)
        return _each_once(hits)[:limit]

    def later_than(self, moment: float) -> list[Hit]:
        """Spoken messages with even a few of the words: a correction may have no more."""
        return self._lookup(self._query, ALL_TIME).later_than(moment) if self._query.phrases else []

    def _lookup(self, query: Query, period: Period) -> Lookup:
        if (query, period) not in self._lookups:
            reach = Reach(self._messages, period, self._skip)
            facts = [fact for fact in self._facts if period.holds(fact.updated)]
            self._lookups[query, period] = Lookup(reach, query, facts, self._options, self._unasked)
        return self._lookups[query, period]


def _each_once(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.ref, hit)
    return list(first.values())
