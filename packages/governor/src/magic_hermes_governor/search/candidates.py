"""Gather the messages worth ranking: those with the best passages, and their neighbours."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..attribution.spans import own_words
from ..journal import index
from ..journal.audience import origin_sql
from ..journal.authorship import OWN_SPAN
from ..journal.index import PASSAGE_BITS
from ..journal.messages import COLUMNS, StoredMessage
from .meaning import Comparison, Meaning
from .postings import UNATTENDED, Postings, SearchRange
from .query import Query, named_in, stemmed, without_names

_ORIGIN = origin_sql("b.conversation")
_IS_TURN = "(m.role != 'tool' AND m.fingerprint NOT LIKE 'call:%')"
SPOKEN = (
    f"({_IS_TURN} OR EXISTS (SELECT 1 FROM spans WHERE spans.message = m.id"
    f" AND stop > start AND (author = 'assistant' OR {OWN_SPAN})))"
)
"""A prompt, a reply, or words that came with a tool's call or result."""
ATTENDED = f"{_ORIGIN} NOT IN {UNATTENDED}"
_COLUMNS = f"{COLUMNS}, m.id, {_IS_TURN}, {SPOKEN}, {_ORIGIN}"
_LONGEST_TURN = 200  # in messages
LEAST_SIMILARITY = 0.25
_OF_ANY_KIND = 30
_SPOKEN = 70
_BY_MEANING = 40
_ROUGHLY_NEAR = 300
_LENDERS = 25
_NEAR = 2
_PASSAGES_LENT = 3
_READ_CHARS = 2_400
TermIndexes = frozenset[int]
"""Terms, as indexes of the postings."""


class Candidate(NamedTuple):
    message: StoredMessage
    id: int
    is_turn: bool
    """A prompt, or the reply that ends a turn."""
    is_spoken: bool
    origin: str
    passage: int = 0

    @property
    def rowid(self) -> int:
        return self.id << PASSAGE_BITS | self.passage

    @property
    def is_unattended(self) -> bool:
        return self.origin in UNATTENDED


class Neighbours(NamedTuple):
    """Lists the prompts and replies on each side of a message, nearest first."""

    before: list[Candidate]
    after: list[Candidate]


def best_passages(postings: Sequence[Postings], least: float = 0) -> list[int]:
    """Return the passages with at least this weight, best first and then newest first."""
    scores: dict[int, float] = {}
    for posting in sorted(postings, key=lambda posting: -len(posting.passages)):
        weight = posting.weight
        raised = {rowid: scores[rowid] + weight for rowid in scores.keys() & posting.passages}
        scores.update(dict.fromkeys(posting.passages, weight) | raised)
    enough = [rowid for rowid, score in scores.items() if score >= least] if least else scores
    return sorted(sorted(enough, reverse=True), key=scores.__getitem__, reverse=True)


def in_reach(
    reach: SearchRange, passages: Sequence[int], count: int, only: str = "1"
) -> list[Candidate]:
    """Return the first visible messages of these passages, each once. `only` is further SQL."""
    visible, parameters = reach.condition()
    found: dict[int, Candidate] = {}
    start, size = 0, count + count // 2
    while len(found) < count and start < len(passages):
        rows = reach.journal.query(
            f"SELECT {_COLUMNS}, found.value % {1 << PASSAGE_BITS} FROM json_each(?) found"
            f" CROSS JOIN messages m ON m.id = found.value >> {PASSAGE_BITS}"
            f" CROSS JOIN branches b ON b.message = m.id WHERE {only} AND {visible}"
            " ORDER BY found.key, b.conversation != ?",
            [
                json.dumps(passages[start : start + size]),
                *parameters,
                reach.messages.viewer.conversation,
            ],
        )
        for candidate in (_candidate(reach, row) for row in rows):
            if candidate.message.ref not in reach.skip:
                found.setdefault(candidate.id, candidate)
        start, size = start + size, 2 * size
    return list(found.values())[:count]


def latest(reach: SearchRange, limit: int) -> list[Candidate]:
    """Return the newest prompts and replies, with those of unattended runs after all others."""
    visible, parameters = reach.condition()
    found: dict[int, Candidate] = {}
    for only in (ATTENDED, f"NOT {ATTENDED}"):
        rows = reach.journal.query(
            f"SELECT {_COLUMNS} FROM messages m CROSS JOIN branches b ON b.message = m.id"
            f" WHERE m.indexed AND {_IS_TURN} AND {visible} AND {only}"
            " ORDER BY m.created DESC, m.id DESC LIMIT ?",
            [*parameters, 2 * (limit - len(found)) + len(reach.skip) if len(found) < limit else 0],
        )
        found |= {row[6]: _candidate(reach, row) for row in rows if row[0] not in reach.skip}
    return list(found.values())[:limit]


def neighbours(
    reach: SearchRange, around: Sequence[Candidate], count: int
) -> dict[int, Neighbours]:
    """Return the neighbours of each candidate, by its id."""
    visible, parameters = reach.condition()
    found = {candidate.id: Neighbours([], []) for candidate in around}
    places = json.dumps(
        [[c.id, c.message.conversation, c.message.ordinal] for c in around], ensure_ascii=False
    )
    chat, ordinal = "json_extract(at.value, '$[1]')", "json_extract(at.value, '$[2]')"
    sides = (
        (f"BETWEEN {ordinal} - {_LONGEST_TURN} AND {ordinal} - 1", "DESC"),
        (f"BETWEEN {ordinal} + 1 AND {ordinal} + {_LONGEST_TURN}", "ASC"),
    )
    for side, (near, order) in enumerate(sides):
        rows = reach.journal.query(
            f"SELECT json_extract(at.value, '$[0]'), {_COLUMNS} FROM json_each(?) at"
            f" CROSS JOIN branches b ON b.conversation = {chat} AND b.ordinal IN ("
            "  SELECT b.ordinal FROM branches b CROSS JOIN messages m ON m.id = b.message"
            f"  WHERE b.conversation = {chat} AND b.ordinal {near} AND m.indexed AND {_IS_TURN}"
            f"  AND {visible} ORDER BY b.ordinal {order} LIMIT {count})"
            f" CROSS JOIN messages m ON m.id = b.message ORDER BY b.ordinal {order}",
            [places, *parameters],
        )
        for of, *row in rows:
            found[of][side].append(_candidate(reach, row))
    return found


def _candidate(reach: SearchRange, row: Sequence[Any]) -> Candidate:
    return Candidate(reach.messages.from_row(row[:6]), *row[6:])


class CandidatePool:
    """Holds the candidates of one search, with all that ranking needs to know about them."""

    def __init__(
        self,
        reach: SearchRange,
        query: Query,
        postings: Sequence[Postings],
        meaning: Meaning | None,
        limit: int,
    ) -> None:
        self.query, self.postings, self._reach = query, postings, reach
        self._held: dict[int, TermIndexes] = {}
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
        self.neighbours = neighbours(reach, list(found.values()), _NEAR)
        if len(query.phrases) > 1:
            found |= self._beside(lenders, found)

        self.candidates = [c for c in found.values() if not c.is_spoken or c.message.is_readable]
        around = {n.id for each in self.neighbours.values() for side in each for n in side}
        self.nearness = comparison.of_messages(around | found.keys()) if comparison else {}
        self.said = {c.id: self._said(c) for c in self.candidates}
        """Empty for tool traffic."""

    def held(self, candidate: Candidate) -> TermIndexes:
        """Return the terms in a candidate's best passage, and in a turn's first few passages."""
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
        """Return the lenders' neighbours, as an answer seldom repeats its question's words."""
        sides: list[Neighbours] = [self.neighbours[lender.id] for lender in lenders]
        near = (n for before, after in sides for n in (*before, *after))
        new = {n.id: n for n in near if n.id not in known and n.message.ref not in self._reach.skip}
        self.neighbours |= neighbours(self._reach, list(new.values()), _NEAR)
        return new

    def _said(self, candidate: Candidate) -> str:
        """Return a candidate's spoken text, or "" if it was its tool traffic that matched."""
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
    reach: SearchRange, comparison: Comparison, count: int, least_similarity: float
) -> list[Candidate]:
    """Return the messages that are nearest in meaning, nearest first."""
    rough = comparison.roughly_nearest(reach.listed, _ROUGHLY_NEAR)
    nearness = comparison.of_messages(rough)
    ids = sorted(nearness, key=lambda message: (-nearness[message].similarity, -message))
    passages = [
        each << PASSAGE_BITS for each in ids if nearness[each].similarity >= least_similarity
    ]
    return in_reach(reach, passages, count)
