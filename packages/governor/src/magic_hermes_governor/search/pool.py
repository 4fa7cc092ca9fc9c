"""Gather the candidates of one search, with all that ranking needs to know about them."""

from __future__ import annotations

from collections.abc import Sequence

from ..attribution.spans import own_words
from ..journal import index
from ..journal.index import PASSAGE_BITS
from . import candidates
from .candidates import ATTENDED, SPOKEN, Candidate, Neighbours, best_passages, in_reach
from .meaning import Comparison, Meaning
from .postings import Postings
from .query import Query
from .reach import Reach
from .speakers import named_in, without_names
from .terms import stemmed

LEAST_SIMILARITY = 0.25
_OF_ANY_KIND = 30
_SPOKEN = 70
_BY_MEANING = 40
_ROUGHLY_NEAR = 300
_LENDERS = 25
_NEAR = 2
_PASSAGES_LENT = 3
_READ_CHARS = 2_400

Held = frozenset[int]
"""Terms, as indexes of the postings."""


class Pool:
    def __init__(
        self,
        reach: Reach,
        query: Query,
        postings: Sequence[Postings],
        meaning: Meaning | None,
        limit: int,
    ) -> None:
        self.query, self.postings, self._reach = query, postings, reach
        self._held: dict[int, Held] = {}
        journal, passages = reach.journal, best_passages(postings)
        # What people said has places of its own, or tool output and scheduled runs would take all.
        spoken = in_reach(reach, passages, _SPOKEN, f"{SPOKEN} AND {ATTENDED}")
        found = {c.id: c for c in in_reach(reach, passages, max(_OF_ANY_KIND, limit))}
        found |= {c.id: c for c in spoken}
        self.named = named_in(query, (c.message.unmasked for c in found.values() if c.is_spoken))
        """The speakers that the query asks about."""

        asked = without_names(query.text, self.named)
        self.comparison = comparison = meaning.compare(journal, query, asked) if meaning else None
        near = nearest(reach, comparison, _BY_MEANING, LEAST_SIMILARITY) if comparison else []
        lenders = [*(spoken or list(found.values()))[:_LENDERS], *near[: _LENDERS // 2]]
        found = {c.id: c for c in near} | found
        self.neighbours = candidates.neighbours(reach, list(found.values()), _NEAR)
        if len(query.phrases) > 1:
            found |= self._beside(lenders, found)

        self.candidates = [c for c in found.values() if not c.is_spoken or c.message.is_readable]
        around = {n.id for each in self.neighbours.values() for side in each for n in side}
        self.nearness = comparison.of_messages(around | found.keys()) if comparison else {}
        self.said = {c.id: self._said(c) for c in self.candidates}
        """Empty for tool traffic."""

    def held(self, candidate: Candidate) -> Held:
        """The terms in its best passage. A prompt or a reply also counts its first few."""
        if (held := self._held.get(candidate.id)) is None:
            rowids, first = {candidate.rowid}, candidate.id << PASSAGE_BITS
            if candidate.is_turn:
                rowids.update(range(first, first + _PASSAGES_LENT))
            lists = enumerate(self.postings)
            held = frozenset([at for at, each in lists if not each.passages.isdisjoint(rowids)])
            self._held[candidate.id] = held
        return held

    def _beside(
        self, lenders: list[Candidate], known: dict[int, Candidate]
    ) -> dict[int, Candidate]:
        """An answer seldom repeats its question's words."""
        sides: list[Neighbours] = [self.neighbours[lender.id] for lender in lenders]
        near = (n for before, after in sides for n in (*before, *after))
        new = {n.id: n for n in near if n.id not in known and n.message.ref not in self._reach.skip}
        self.neighbours |= candidates.neighbours(self._reach, list(new.values()), _NEAR)
        return new

    def _said(self, candidate: Candidate) -> str:
        """What came with a tool's call or result counts if it, and not the traffic, was matched."""
        if not candidate.is_spoken:
            return ""
        message = candidate.message.unmasked
        if candidate.is_turn:
            return index.said(message)[:_READ_CHARS]
        if message.role == "tool":
            said = own_words(message.text, candidate.message.spans)
        else:
            said = index.said(message)
        if not (said := said[:_READ_CHARS].strip()):
            return ""
        text, held = stemmed(said), self.held(candidate)
        in_words = frozenset(at for at in held if self.postings[at].term.is_in(text))
        weights = [sum(self.postings[at].weight for at in each) for each in (in_words, held)]
        is_literal = any(self.postings[at].term.kind == "whole" for at in held - in_words)
        if is_literal or (held and weights[0] < weights[1] / 3):
            return ""
        self._held[candidate.id] = in_words
        return said


def nearest(
    reach: Reach, comparison: Comparison, count: int, least_similarity: float
) -> list[Candidate]:
    """Nearest first."""
    rough = comparison.roughly_nearest(reach.listed, _ROUGHLY_NEAR)
    nearness = comparison.of_messages(rough)
    ids = sorted(nearness, key=lambda message: (-nearness[message].similarity, -message))
    passages = [
        each << PASSAGE_BITS for each in ids if nearness[each].similarity >= least_similarity
    ]
    return in_reach(reach, passages, count)
