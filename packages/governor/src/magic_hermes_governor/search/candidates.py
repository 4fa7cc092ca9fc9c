"""The messages worth ranking: those with the best passages, and what was said around them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..journal.audience import origin_sql
from ..journal.authorship import OWN_SPAN
from ..journal.index import PASSAGE_BITS
from ..journal.messages import COLUMNS, StoredMessage
from .postings import Postings
from .reach import UNATTENDED, Reach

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
    """Prompts and replies, nearest first. However many tools ran between them, they are next."""

    before: list[Candidate]
    after: list[Candidate]


def best_passages(postings: Sequence[Postings], least: float = 0) -> list[int]:
    """Those that have this much weight; best first, and among equals newest first."""
    scores: dict[int, float] = {}
    for posting in sorted(postings, key=lambda posting: -len(posting.passages)):
        weight = posting.weight
        raised = {rowid: scores[rowid] + weight for rowid in scores.keys() & posting.passages}
        scores.update(dict.fromkeys(posting.passages, weight) | raised)
    enough = [rowid for rowid, score in scores.items() if score >= least] if least else scores
    return sorted(sorted(enough, reverse=True), key=scores.__getitem__, reverse=True)


def in_reach(reach: Reach, passages: Sequence[int], count: int, only: str = "1") -> list[Candidate]:
    """Their first messages in the same order, each once. `only` is a further condition."""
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


def latest(reach: Reach, limit: int) -> list[Candidate]:
    """Prompts and replies, newest first; those of unattended runs after all others."""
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


def neighbours(reach: Reach, around: Sequence[Candidate], count: int) -> dict[int, Neighbours]:
    """By the id of each candidate."""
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


def _candidate(reach: Reach, row: Sequence[Any]) -> Candidate:
    return Candidate(reach.messages.from_row(row[:6]), *row[6:])
