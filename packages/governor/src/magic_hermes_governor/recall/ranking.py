"""Rank messages by the terms that they hold, and by what was said around them.

In a conversation the answer seldom repeats the question's words. So a message that lacks a term
borrows part of its weight from a neighbour that has it.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from ..journal.records import unpack
from ..message import Message
from . import cues
from .candidates import Candidate, Place, matches, spoken_at
from .postings import Postings
from .query import Query
from .reach import Reach

_MATCHES = 150
_FINALISTS = 100
_BORROWED = {-2: 0.55, -1: 0.7, 1: 0.3, 2: 0.4}  # by where the neighbour is
_BORROWED_BY_A_REPLY = {**_BORROWED, -1: 1.0}
_BASE_SCORE = 0.3  # lets the cues tell more where the words tell little


class Ranked(NamedTuple):
    candidate: Candidate
    score: float
    held: frozenset[int]
    """The terms that it holds itself, as indexes of the postings."""


class Ranking:
    def __init__(self, reach: Reach, query: Query, postings: Sequence[Postings]) -> None:
        self._reach, self._query, self._postings = reach, query, postings
        self._weights = [posting.weight for posting in postings]
        self._lent = frozenset(at for at, p in enumerate(postings) if p.term.kind != "date")
        self._candidates: dict[Place, Candidate] = {}
        self._held: dict[Place, frozenset[int]] = {}

    def best(self, limit: int, skip: Collection[str], tool_traffic_only: bool) -> list[Ranked]:
        found = matches(self._reach, self._postings, skip, tool_traffic_only)
        self._consider(islice(found, max(_MATCHES, limit)))
        if len(self._query.phrases) > 1 and not tool_traffic_only:
            self._consider(self._neighbours(skip))
        rough = (self._ranked(c, _BORROWED_BY_A_REPLY) for c in self._candidates.values())
        finalists = [ranked.candidate for ranked in self._in_order(rough)[: max(_FINALISTS, limit)]]
        best = self._in_order(self._read_and_ranked(finalists))
        # The first hit always shows the words that were asked for.
        first = next((at for at, ranked in enumerate(best) if ranked.held), 0)
        return (best[first : first + 1] + best[:first] + best[first + 1 :])[:limit]

    def _consider(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            rowid = candidate.rowid
            held = (at for at, posting in enumerate(self._postings) if rowid in posting.passages)
            self._candidates[candidate.place()] = candidate
            self._held[candidate.place()] = frozenset(held)

    def _neighbours(self, skip: Collection[str]) -> list[Candidate]:
        known = self._candidates.values()
        near = {c.place(-away) for c in known if c.is_spoken for away in _BORROWED}
        taken = {*skip, *(candidate.ref for candidate in known)}
        return spoken_at(self._reach, near - self._candidates.keys(), taken)

    def _read_and_ranked(self, finalists: Sequence[Candidate]) -> list[Ranked]:
        before = filter(None, (self._candidates.get(c.place(-1)) for c in finalists))
        said = self._read({c for c in (*finalists, *before) if c.is_spoken})
        judge = cues.Judge(self._query, said.values())
        ranked = []
        for candidate in finalists:
            message, previous = said.get(candidate.place()), said.get(candidate.place(-1))
            is_reply = message and previous and cues.asks(previous)
            shares = _BORROWED_BY_A_REPLY if is_reply else _BORROWED
            ranked.append(self._ranked(candidate, shares, judge.promise(message) if message else 1))
        return ranked

    def _read(self, candidates: Iterable[Candidate]) -> dict[Place, Message]:
        places = {candidate.id: candidate.place() for candidate in candidates}
        rows = self._reach.journal.query(
            "SELECT id, body FROM messages WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(places))],
        )
        return {places[message_id]: unpack(body) for message_id, body in rows}

    def _ranked(
        self, candidate: Candidate, borrowed: dict[int, float], factor: float = 1
    ) -> Ranked:
        held = self._held[candidate.place()]
        shares = dict.fromkeys(held, 1.0)
        for away, share in borrowed.items():
            for term in self._lent.intersection(self._held.get(candidate.place(away), ())):
                shares[term] = max(shares.get(term, 0), share)
        score = sum(self._weights[term] * share for term, share in shares.items())
        return Ranked(candidate, (_BASE_SCORE + score) * factor, held)

    def _in_order(self, ranked: Iterable[Ranked]) -> list[Ranked]:
        ours = self._reach.conversation
        return sorted(
            ranked,
            key=lambda r: (
                -r.score,
                -len(r.held),
                r.candidate.conversation != ours,
                -r.candidate.id,
            ),
        )
