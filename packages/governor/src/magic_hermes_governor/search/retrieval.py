"""Find the hits of one query in one period, among both messages and facts."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice, takewhile

from ..checkpoints import latest_checkpoints
from ..journal.database import Journal
from ..journal.facts import Fact, Facts
from ..journal.messages import Messages
from ..language.periods import day_of
from ..viewer import ScopeKey
from . import candidates
from .candidates import LEAST_SIMILARITY, Candidate, CandidatePool
from .hint_search import Match, beyond_the_view, strength, strong_matches
from .hit import GOOD_MATCH, Hit, describe, hit_of
from .meaning import PIECE_CHARS, Comparison, SearchOptions
from .postings import Postings, SearchRange, read_postings, read_related, relevance
from .query import Query, stemmed
from .ranking import rank

_CLOSE_IN_MEANING = 0.35
_FOR_A_FACTS_MEANING = 3
_CHECKPOINTS_READ, _CHECKPOINT_HITS, _CHECKPOINT_LINES = 40, 2, 5
_LATER_HITS = 10
_LATER_STRENGTH = 0.3
_stemmed = lru_cache(maxsize=4_096)(stemmed)


class Retriever:
    def __init__(
        self,
        reach: SearchRange,
        query: Query,
        facts: Sequence[Fact],
        options: SearchOptions,
        unasked: bool,
    ) -> None:
        self._reach, self._query, self._facts = reach, query, FactTexts(facts)
        self._options, self._unasked = options, unasked
        self._postings = read_postings(reach, query, self._facts.words_starting, unasked)
        if not unasked:
            self._postings += read_related(reach, self._postings)

    def hits(self, limit: int, with_messages: bool) -> list[Hit]:
        said = list(islice(filter(None, self._message_hits(limit)), limit)) if with_messages else []
        if with_messages and not self._unasked:
            said[:0] = self._checkpoint_hits()[: min(_CHECKPOINT_HITS, limit // 2)]
        room_for_facts = max(limit - len(said), limit // 3, 1)
        return [*islice(self._fact_hits(), room_for_facts), *said][:limit]

    def later_than(self, moment: float) -> list[Hit]:
        later = self._reach.since(moment)
        found = self._hits_of(
            strong_matches(later, self._postings, self._comparison, _LATER_STRENGTH)
        )
        return list(islice(filter(None, found), _LATER_HITS))

    @cached_property
    def _comparison(self) -> Comparison | None:
        query, meaning = self._query, self._options.meaning
        if meaning is None or not query.phrases:
            return None
        return meaning.compare(self._reach.journal, query, query.text)

    def _fact_hits(self) -> Iterator[Hit]:
        facts, postings, messages = self._facts.facts, self._postings, self._reach.messages
        nearness: Sequence[float | None] = [None] * len(facts)
        if facts and self._comparison:
            nearness = self._comparison.of_facts([fact.content for fact in facts])
        found = []
        for fact, held, near in zip(facts, self._facts.holding(postings), nearness, strict=True):
            is_close = near is not None and near >= _CLOSE_IN_MEANING
            is_found = held or is_close or not self._query.phrases
            if strength(held, postings, near) >= 1 if self._unasked else is_found:
                score = sum(p.weight for p in held) + _FOR_A_FACTS_MEANING * (near or 0)
                found.append((score, fact, held, is_close))
        for _, fact, held, is_close in sorted(found, key=lambda each: -each[0]):
            session = messages.viewer.conversation if fact.kind == "note" else ""
            text = messages.shown(fact.content, session or None)
            if fact.is_observation:
                text = f"(observation, noted {fact.basis}) {text}"
            day = day_of(fact.updated, self._options.zone)
            hit = Hit(fact.kind, text, fact.ref, session, created=fact.updated, day=day)
            yield self._explained(replace(hit, label=fact.kind), held, is_close)

    def _checkpoint_hits(self) -> list[Hit]:
        """Return the best lines of each checkpoint. A line's label counts, as "Decided" does."""
        reach, postings, hits = self._reach, self._postings, []
        for anchor, checkpoint in latest_checkpoints(
            reach.messages, reach.period, _CHECKPOINTS_READ
        ):
            lines = [str(note) for note in checkpoint.notes if note.kind != "instruction"]
            held = {line: [p for p in postings if p.term.is_in(_stemmed(line))] for line in lines}
            shares = {line: relevance(terms, postings) for line, terms in held.items()}
            best = sorted(lines, key=lambda line: -shares[line])[:_CHECKPOINT_LINES]
            if good := [line for line in best if shares[line] >= GOOD_MATCH]:
                hit = hit_of(anchor, anchor.masked("\n".join(good)), self._options)
                hit = replace(hit, source="checkpoint", label="checkpoint", role="assistant")
                hits.append(self._explained(hit, held[good[0]], by_meaning=False))
        return sorted(hits, key=lambda hit: -hit.relevance)

    def _message_hits(self, limit: int) -> Iterator[Hit | None]:
        reach = self._reach
        if not self._query.phrases:
            for found in candidates.latest(reach, limit):
                yield describe(found, (), self._options)
        elif self._unasked:
            strong = strong_matches(reach, self._postings, self._comparison, 1)
            yield from self._hits_of(beyond_the_view(strong, reach, self._comparison))
        else:
            pool = CandidatePool(reach, self._query, self._postings, self._options.meaning, limit)
            self._comparison = pool.comparison
            for found, _, held in rank(pool, reach.messages.viewer.conversation):
                yield self._message_hit(found, held, pool.nearness.get(found.id))

    def _hits_of(self, matches: Sequence[Match]) -> Iterator[Hit | None]:
        for match in matches:
            hit = describe(match.candidate, match.held, self._options, match.bounds)
            yield hit and self._explained(hit, match.held, match.similarity >= _CLOSE_IN_MEANING)

    def _message_hit(
        self,
        found: Candidate,
        held: Sequence[Postings],
        near: tuple[float, int] | None,
    ) -> Hit | None:
        """Make a hit. It shows the piece nearest in meaning, if that says more than its words."""
        similarity, start = near or (0, 0)
        shows_meaning = relevance(held, self._postings) < similarity
        bounds = (start, start + PIECE_CHARS) if shows_meaning else None
        postings = () if bounds else self._postings
        hit = describe(found, postings, self._options, bounds)
        by_meaning = similarity >= (_CLOSE_IN_MEANING if held else LEAST_SIMILARITY)
        return hit and self._explained(hit, held, by_meaning)

    def _explained(self, hit: Hit, held: Sequence[Postings], by_meaning: bool) -> Hit:
        words = dict.fromkeys(posting.term.phrase for posting in held if posting.term.is_of_a_word)
        share = relevance(held, self._postings)
        return replace(hit, relevance=share, words=tuple(words), by_meaning=by_meaning)


class FactTexts:
    """Matches memories and notes. They are few, and may be any backend's, so they have no index."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        self._texts = [_stemmed(fact.content) for fact in facts]

    def words_starting(self, prefix: str) -> list[str]:
        rest = (self._words[at] for at in range(bisect_left(self._words, prefix), len(self._words)))
        return list(takewhile(lambda word: word.startswith(prefix), rest))

    def holding(self, postings: Sequence[Postings]) -> list[list[Postings]]:
        """Return, for each fact, the terms that it holds."""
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
    """Return the memories of other projects, which only the machine's owner may read."""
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
