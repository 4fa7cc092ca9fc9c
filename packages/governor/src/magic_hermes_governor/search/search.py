"""Search messages, notes and memories. Tools, commands and hints all start here."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ..journal.facts import Fact
from ..journal.messages import Messages
from ..language.periods import ALL_TIME, Period, day_of, period_in
from ..language.similarity import key_words
from ..text import one_line
from .exchange import later_remarks
from .hint_search import hint_query
from .hit import Hit, hit_of, is_miss
from .meaning import SearchOptions
from .outdated import Outdated
from .postings import SearchRange
from .query import Query
from .retrieval import Retriever, memories_elsewhere, searched_facts

SOURCES = ("memory", "note", "message")

_WORDS_ONLY = SearchOptions()
_COUNTED = 30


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
) -> list[Hit]:
    """Return the best hits, each with pointers to what was said afterwards."""
    messages = messages.for_recall
    asked = Search(messages, text, sources=sources, skip=skip, memories=memories, options=options)
    if not (hits := asked.hits(limit, period)) or not text.strip():
        return hits
    given, found = set(skip), {hit.ref for hit in hits}
    # A correction counts although it is past the limit or the period.
    later = asked.later_than(min(hit.created for hit in hits))
    others = [hit for hit in later if hit.ref not in found and not hit.is_unattended]
    others.sort(key=lambda hit: hit.created)
    for at, hit in enumerate(hits):
        pointers = {each.ref: each for each in _afterwards(messages, hit, others, options)}
        hits[at] = replace(hit, later=tuple(p for p in pointers.values() if p.ref not in given))
        given.update(pointers)
    return hits


class Search:
    """Runs one query.

    `memories` default to the journal's. An `unasked` search, made for a hint, is quick and strict.
    """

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
        self._retrievers: dict[tuple[Query, Period], Retriever] = {}

    def hits(self, limit: int, period: Period = ALL_TIME) -> list[Hit]:
        """Return the best hits, with memories and notes ahead of messages.

        A period without words lists its latest messages.
        """
        has_words = bool(self._query.phrases if self._unasked else self._typed.phrases)
        if limit < 1 or (not has_words and (self._unasked or period == ALL_TIME)):
            return []

        def find(query: Query, within: Period) -> list[Hit]:
            return self._retriever(query, within).hits(limit, "message" in self._sources)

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
        return (
            self._retriever(self._query, ALL_TIME).later_than(moment) if self._query.phrases else []
        )

    def _retriever(self, query: Query, period: Period) -> Retriever:
        if (query, period) not in self._retrievers:
            reach = SearchRange(self._messages, period, self._skip)
            facts = [fact for fact in self._facts if period.holds(fact.updated)]
            self._retrievers[query, period] = Retriever(
                reach, query, facts, self._options, self._unasked
            )
        return self._retrievers[query, period]


def _each_once(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[tuple[str, str], Hit] = {}
    for hit in hits:
        first.setdefault((hit.source, hit.ref), hit)
    return list(first.values())


def _afterwards(
    messages: Messages, hit: Hit, others: Sequence[Hit], options: SearchOptions
) -> Iterator[Hit]:
    """Point to what may have corrected a hit: the next remark, and the latest other match."""
    if hit.label == "tool":
        return
    words = key_words(hit.text)
    remarks = islice(later_remarks(messages, hit.message), 1) if hit.message else ()
    later = [o.message for o in others if o.created > hit.created and words & key_words(o.text)]
    for message in [*remarks, *later[-1:]]:
        if message:
            yield hit_of(message, "", options)
    if hit.message and (retired := Outdated(messages).by(hit.message, hit.text)):
        memory = retired.successor
        text = "The memory of this was forgotten: it may no longer hold."
        if memory.active:
            text = f"The memory of this now reads: {one_line(messages.shown(memory.content), 240)}"
        day = day_of(memory.updated, options.zone)
        yield Hit("memory", text, memory.ref, created=memory.updated, day=day, label="memory")


def hits_elsewhere(
    messages: Messages, text: str, options: SearchOptions, period: Period
) -> Counter[str]:
    """Count the good matches that the same reader would find in each other scope."""
    messages = messages.for_recall
    everywhere, memories = messages.everywhere(), memories_elsewhere(messages)
    other_scope = "SELECT 1 FROM messages WHERE scope < ?1 OR scope > ?1 LIMIT 1"
    has_others = memories or messages.journal.query(other_scope, [messages.viewer.scope.key])
    if everywhere == messages or not has_others or not text.strip():
        return Counter()
    by_words = SearchOptions(options.zone)
    hits = Search(everywhere, text, memories=(), options=by_words).hits(_COUNTED, period)
    refs = [hit.ref for hit in hits if not is_miss([hit])]
    visible, parameters = messages.condition()
    rows = messages.journal.query(
        "SELECT scope FROM messages m WHERE ref IN (SELECT value FROM json_each(?))"
        f" AND NOT EXISTS (SELECT 1 FROM branches b WHERE b.message = m.id AND {visible})",
        [json.dumps(refs), *parameters],
    )
    return Counter([*(scope for (scope,) in rows), *(m.holder for m in memories if m.ref in refs)])


def describe_elsewhere(counts: Counter[str]) -> str:
    places = ", ".join(f"{count} in {scope}" for scope, count in counts.most_common(5))
    return f"There are matches in other scopes: {places}. `magic-hermes search --all` shows them."
