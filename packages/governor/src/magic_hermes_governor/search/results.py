"""The one search: of messages, notes and memories, for tools, commands and hints."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from ..journal import index
from ..journal.facts import Fact
from ..journal.visibility import Visibility
from ..message import Message
from . import candidates
from .candidates import Candidate
from .facts import FactTexts, searched_facts
from .hit import Hit, describe, is_miss
from .meaning import PIECE_CHARS, Comparison
from .options import SearchOptions
from .period import ALL_TIME, Period, day_of, period_in
from .pool import Pool
from .postings import Postings, read_postings, read_related, relevance
from .query import MAX_CHARS, Query
from .ranking import rank
from .reach import Reach
from .terms import stemmed
from .unasked import hint_query, strength, strong_matches

SOURCES = ("memory", "note", "message")

_WORDS_ONLY = SearchOptions()
_CLOSE_IN_MEANING = 0.35


def search(
    visibility: Visibility,
    text: str,
    *,
    limit: int = 10,
    sources: Collection[str] = SOURCES,
    skip: Collection[str] = (),
    memories: Sequence[Fact] | None = None,
    options: SearchOptions = _WORDS_ONLY,
    period: Period = ALL_TIME,
    unasked: bool = False,
    bar: float | None = None,
) -> list[Hit]:
    """Best first; what someone chose to write down comes ahead of what was merely said.

    `memories` are the journal's unless given. A period without words lists its latest messages.
    For a search that is `unasked`, there are only hits that are worth volunteering.
    A `bar` makes it a quick search for spoken messages of that strength; `unasked` implies 1.
    """
    if limit < 1:
        return []
    facts = [fact for fact in searched_facts(visibility, sources, memories) if fact.ref not in skip]
    if unasked and bar is None:
        bar = 1.0

    def run(query: Query, within: Period) -> _Search:
        reach = Reach(visibility, within, skip)
        timely = [fact for fact in facts if within.holds(fact.updated)]
        return _Search(reach, query, timely, "message" in sources, options, bar)

    query = hint_query(text) if unasked else Query(text)
    if not query.phrases and (unasked or period == ALL_TIME):
        return []
    if not (dated := period_in(query.text[:MAX_CHARS], options.zone)):
        return run(query, period).hits(limit)
    named, rest = dated[0], query.reworded(dated[1])
    hits = run(rest, named.within(period)).hits(limit)
    if bar is not None:
        # "I need the staging port today" is not about today, and "What did we do today?" is.
        return hits or (run(rest, period).hits(limit) if len(rest.phrases) > 1 else [])
    if len(rest.phrases) <= 1:
        hits += run(Query(""), named.within(period)).hits(limit)
    elif is_miss(hits):  # the date may be misremembered, or beside the point
        hits = [hit for hit in run(rest, period).hits(limit) if not is_miss([hit])] + hits
    if len({hit.ref for hit in hits}) < limit:
        hits += run(rest if rest.phrases else query, period).hits(limit)
    return _each_once(hits)[:limit]


def _each_once(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.ref, hit)
    return list(first.values())


class _Search:
    def __init__(
        self,
        reach: Reach,
        query: Query,
        facts: Sequence[Fact],
        with_messages: bool,
        options: SearchOptions,
        bar: float | None,
    ) -> None:
        self._reach, self._query, self._facts = reach, query, FactTexts(facts)
        self._with_messages, self._options, self._bar = with_messages, options, bar
        self._postings = read_postings(reach, query, self._facts.words_starting)
        if bar is None:
            self._postings += read_related(reach, self._postings)

    def hits(self, limit: int) -> list[Hit]:
        if self._bar is not None and not self._query.phrases:
            return []
        messages = list(islice(filter(None, self._messages(limit)), limit))
        room_for_facts = max(limit - len(messages), limit // 3, 1)
        return [*islice(self._fact_hits(), room_for_facts), *messages][:limit]

    @cached_property
    def _comparison(self) -> Comparison | None:
        meaning = self._options.meaning if self._query.phrases else None
        query = self._query
        return meaning.compare(self._reach.journal, query, query.text) if meaning else None

    def _fact_hits(self) -> Iterator[Hit]:
        facts, postings, visibility = self._facts.facts, self._postings, self._reach.visibility
        similarities: Sequence[float | None] = [None] * len(facts)
        if facts and self._comparison:
            similarities = self._comparison.of_facts([fact.content for fact in facts])
        found = []
        for fact, held, near in zip(
            facts, self._facts.holding(postings), similarities, strict=True
        ):
            is_close = near is not None and near >= _CLOSE_IN_MEANING
            if self._bar is not None and strength(held, postings, near) < self._bar:
                continue
            if held or is_close or not self._query.phrases:
                found.append((sum(p.weight for p in held) + 2 * (near or 0), fact, held, is_close))
        for _, fact, held, is_close in sorted(found, key=lambda each: -each[0]):
            session = visibility.conversation if fact.kind == "note" else ""
            text = visibility.shown(fact.content, session or None)
            day = day_of(fact.updated, self._options.zone)
            hit = Hit(fact.kind, text, fact.ref, session, created=fact.updated, day=day)
            yield self._explained(replace(hit, label=fact.kind), held, is_close)

    def _messages(self, limit: int) -> Iterator[Hit | None]:
        reach = self._reach
        if not self._with_messages:
            return
        if not self._query.phrases:
            for found in candidates.latest(reach, limit):
                for message in candidates.read(reach.journal, [found.id]).values():
                    yield describe(reach.visibility, found, message, (), self._options)
        elif self._bar is not None:
            for found, held in strong_matches(reach, self._postings, self._comparison, self._bar):
                near = self._comparison.of_messages([found.id]) if self._comparison else {}
                for message in candidates.read(reach.journal, [found.id]).values():
                    if found.is_turn or self._is_said(message, held):
                        yield self._message_hit(found, message, held, near.get(found.id))
        else:
            pool = Pool(reach, self._query, self._postings, self._options.meaning, limit)
            for found, _, terms in rank(pool, reach.visibility.conversation):
                message = pool.messages[found.id]
                yield self._message_hit(found, message, terms, pool.nearness.get(found.id))

    def _is_said(self, message: Message, held: Sequence[Postings]) -> bool:
        """Not in the arguments of the call that it came with."""
        text = stemmed(index.said(message)[:MAX_CHARS])
        return all(posting.term.is_in(text) for posting in held)

    def _message_hit(
        self,
        found: Candidate,
        message: Message,
        held: Sequence[Postings],
        near: tuple[float, int] | None,
    ) -> Hit | None:
        is_close = near is not None and near[0] >= _CLOSE_IN_MEANING
        shows_meaning = near is not None and relevance(held, self._postings) < near[0]
        bounds = (near[1], near[1] + PIECE_CHARS) if near and shows_meaning else None
        visibility, postings = self._reach.visibility, () if bounds else self._postings
        hit = describe(visibility, found, message, postings, self._options, bounds)
        return hit and self._explained(hit, held, is_close or (shows_meaning and not held))

    def _explained(self, hit: Hit, held: Sequence[Postings], by_meaning: bool) -> Hit:
        words = dict.fromkeys(
            p.term.phrase for p in held if p.term.kind in ("word", "part", "related")
        )
        share = relevance(held, self._postings)
        return replace(hit, relevance=share, words=tuple(words), by_meaning=by_meaning)
