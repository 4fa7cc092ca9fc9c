"""Rank messages by the terms that they hold, and by what was said around them.

In a conversation the answer seldom repeats the question's words. So a message that lacks a term
borrows part of its weight from a neighbour that has it.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from ..journal.records import unpack
from ..journal.visibility import Visibility
from ..message import Message
from . import boosts
from .candidates import Candidate, Place, matches, spoken_at
from .postings import Postings
from .query import Query
from .similarity import likeness

ArchivedMessage = dict[Place, Message]
Shares = Sequence[tuple[int, float]]
"""How far away a neighbour is, and the share of its weight that it lends; largest first."""

_MATCHES = 120
_LENDERS = 50
_FINALISTS = 80
_BORROWED: Shares = ((-1, 0.7), (-2, 0.55), (2, 0.4), (1, 0.3))
_BORROWED_BY_A_REPLY: Shares = ((-1, 1.0), *_BORROWED[1:])
_BASE_SCORE = 0.3  # lets the cues tell more where the words tell little
_LEADERS = 4
_FOR_LIKENESS = 2.0
_MOST_LIKENESS = 0.2  # beyond that it is a repeat, and adds nothing
_NONE: frozenset[int] = frozenset()


class Ranked(NamedTuple):
    candidate: Candidate
    score: float
    held: frozenset[int]
    """The terms that it holds itself, as indexes of the postings."""


class Ranking:
    def __init__(self, visibility: Visibility, query: Query, postings: Sequence[Postings]) -> None:
        self._visibility, self._query, self._postings = visibility, query, postings
        self._weight = cache(lambda terms: sum(postings[term].weight for term in terms))
        self._lendable = frozenset(at for at, p in enumerate(postings) if p.term.kind != "date")
        self._candidates: dict[Place, Candidate] = {}
        self._held: dict[Place, frozenset[int]] = {}

    def best(self, limit: int, skip: Collection[str], tool_traffic_only: bool) -> list[Ranked]:
        found = matches(self._visibility, self._postings, skip, tool_traffic_only)
        self._consider(islice(found, max(_MATCHES, limit)))
        if len(self._query.phrases) > 1 and not tool_traffic_only:
            self._consider(self._neighbours(skip))
        rough = (self._ranked(c, _BORROWED_BY_A_REPLY) for c in self._candidates.values())
        finalists = [ranked.candidate for ranked in self._in_order(rough)[: max(_FINALISTS, limit)]]
        said = self._read(finalists)
        best = self._with_likeness(self._in_order(self._with_cues(finalists, said)), said)
        # The first hit always shows the words that were asked for.
        first = next((at for at, ranked in enumerate(best) if ranked.held), 0)
        return (best[first : first + 1] + best[:first] + best[first + 1 :])[:limit]

    def _consider(self, candidates: Iterable[Candidate]) -> None:
        lists = [(at, posting.passages) for at, posting in enumerate(self._postings)]
        for candidate in candidates:
            rowid, place = candidate.rowid, candidate.place()
            held = [at for at, passages in lists if rowid in passages]
            self._candidates[place], self._held[place] = candidate, frozenset(held)

    def _neighbours(self, skip: Collection[str]) -> list[Candidate]:
        known = self._candidates.values()
        lenders = [candidate for candidate in known if candidate.is_spoken][:_LENDERS]
        near = {lender.place(-away) for lender in lenders for away, _ in _BORROWED}
        taken = {*skip, *(candidate.ref for candidate in known)}
        return spoken_at(self._visibility, near - self._candidates.keys(), taken)

    def _with_cues(self, finalists: Sequence[Candidate], said: ArchivedMessage) -> list[Ranked]:
        judge = boosts.Boosts(self._query, said.values())
        ranked = []
        for candidate in finalists:
            message, previous = said.get(candidate.place()), said.get(candidate.place(-1))
            is_reply = message and previous and boosts.asks(previous)
            shares = _BORROWED_BY_A_REPLY if is_reply else _BORROWED
            ranked.append(self._ranked(candidate, shares, judge.factor(message) if message else 1))
        return ranked

    def _with_likeness(self, best: Sequence[Ranked], said: ArchivedMessage) -> list[Ranked]:
        """The leaders keep their places. Of the others, those that resemble them move up."""
        messages = (said.get(ranked.candidate.place()) for ranked in best)
        alike = likeness([message.text if message else "" for message in messages], _LEADERS)
        raised = [
            ranked._replace(score=ranked.score * (1 + _FOR_LIKENESS * min(share, _MOST_LIKENESS)))
            for ranked, share in zip(best, alike, strict=True)
        ]
        return [*best[:_LEADERS], *self._in_order(raised[_LEADERS:])]

    def _read(self, finalists: Sequence[Candidate]) -> ArchivedMessage:
        """Those that were spoken, and the messages just before them."""
        before = filter(None, (self._candidates.get(c.place(-1)) for c in finalists))
        places = {c.id: c.place() for c in (*finalists, *before) if c.is_spoken}
        rows = self._visibility.journal.query(
            "SELECT id, body FROM messages WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(places))],
        )
        return {places[message_id]: unpack(body) for message_id, body in rows}

    def _ranked(self, candidate: Candidate, borrowed: Shares, factor: float = 1) -> Ranked:
        conversation, ordinal = place = candidate.place()
        held = counted = self._held[place]
        score = _BASE_SCORE + self._weight(held)
        for away, share in borrowed:
            if lent := self._held.get((conversation, ordinal + away), _NONE) - counted:
                score += share * self._weight(lent & self._lendable)
                counted |= lent
        return Ranked(candidate, score * factor, held)

    def _in_order(self, ranked: Iterable[Ranked]) -> list[Ranked]:
        ours = self._visibility.conversation
        return sorted(
            ranked,
            key=lambda r: (
                -r.score,
                -len(r.held),
                r.candidate.conversation != ours,
                -r.candidate.id,
            ),
        )
