"""Which turns are new since the last run, and the next portion of them for the model."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ..journal.audience import origin_sql
from ..journal.database import Journal
from ..journal.messages import Messages
from ..language.similarity import resemblance
from ..tokens import text_tokens
from .excerpts import ASSISTANT, CALL, FAILED_CALL, USER, Excerpt, Excerpts, Turn

_LABEL_TOKENS = 14
_EARLIER_TURNS = 200
_MOST_PRECEDENTS = 3
_SAME_PROCEDURE = 0.5
_RANK = {USER: 0, ASSISTANT: 1, CALL: 2}


class ReadingPiece(NamedTuple):
    turn: Turn
    unread: list[int]
    """The ids of its messages that no run has read."""
    has_calls: bool


@dataclass
class Portion:
    excerpts: list[Excerpt] = field(default_factory=list)
    """In the order in which they were said, within each conversation."""
    pieces: list[ReadingPiece] = field(default_factory=list)
    precedents: list[Excerpt] = field(default_factory=list)
    """Other turns that ran much the same commands."""

    @property
    def messages(self) -> list[int]:
        return [message for piece in self.pieces for message in piece.unread]


class Reading:
    """The newest come first, so that a correction is read no later than what it corrects."""

    def __init__(self, messages: Messages) -> None:
        self._messages, self._excerpts = messages, Excerpts(messages)
        self._pieces = list(_pieces(messages))
        self._unread = [piece for piece in self._pieces if piece.unread]

    @property
    def unread(self) -> int:
        return sum(len(piece.unread) for piece in self._unread)

    def next(self, tokens: int) -> Portion:
        """At least one turn, which is thinned out if it is too long."""
        portion, left = Portion(), tokens
        for piece in self._unread:
            excerpts = self._excerpts.of(piece.turn)
            if portion.excerpts and size(excerpts) > left:
                break
            excerpts = _within(excerpts, left)
            portion.excerpts[:0] = excerpts
            portion.pieces.append(piece)
            left -= size(excerpts)
        return portion

    def precedents(self, portion: Portion, tokens: int) -> list[Excerpt]:
        """A procedure's first success may have been read weeks ago."""
        turns = {piece.turn for piece in portion.pieces}
        if not (ours := procedures(portion.excerpts)):
            return []
        scored = [
            (max(resemblance(theirs, each) for each in ours), excerpts)
            for turn, excerpts in self._worked.items()
            if turn not in turns
            for theirs in procedures(excerpts)
        ]
        scored.sort(key=lambda each: -each[0])
        alike = [found for score, found in scored[:_MOST_PRECEDENTS] if score >= _SAME_PROCEDURE]
        return [each for found in alike for each in _within(found, tokens // len(alike))]

    def mark_read(self, portion: Portion) -> None:
        mark(self._messages.journal, portion.messages)
        del self._unread[: len(portion.pieces)]

    @cached_property
    def _worked(self) -> dict[Turn, list[Excerpt]]:
        turns = [piece.turn for piece in self._pieces if piece.has_calls][:_EARLIER_TURNS]
        wanted = (USER, CALL, FAILED_CALL)
        return {turn: [e for e in self._excerpts.of(turn) if e.voice in wanted] for turn in turns}


def size(excerpts: Iterable[Excerpt]) -> int:
    return sum(text_tokens(excerpt.text) + _LABEL_TOKENS for excerpt in excerpts)


def procedures(excerpts: Sequence[Excerpt]) -> list[str]:
    """For each turn that has any, the calls that worked."""
    calls = (excerpt for excerpt in excerpts if excerpt.voice == CALL)
    turns = groupby(calls, lambda excerpt: excerpt.turn)
    return [" ".join(call.text.partition(": ")[2] for call in each) for _, each in turns]


def _within(excerpts: list[Excerpt], tokens: int) -> list[Excerpt]:
    """Outputs go first, then calls, each from the start of the turn; a person's words go last."""
    kept = set()
    for at in sorted(range(len(excerpts)), key=lambda at: (_RANK.get(excerpts[at].voice, 3), -at)):
        if (needed := size([excerpts[at]])) <= tokens:
            kept.add(at)
            tokens -= needed
    return [excerpt for at, excerpt in enumerate(excerpts) if at in kept]


def _pieces(messages: Messages) -> Iterator[ReadingPiece]:
    seen: set[int] = set()  # a fork shares its start with another conversation
    for conversation, rows in groupby(candidates(messages), lambda row: row.conversation):
        turns: list[list[CandidateLesson]] = []
        for row in (row for row in rows if row.message not in seen):
            if not turns or row.role == "user":
                turns.append([])
            turns[-1].append(row)
            seen.add(row.message)
        for turn in reversed(turns):
            yield ReadingPiece(
                Turn(conversation, turn[0].ordinal, turn[-1].ordinal),
                [row.message for row in turn if not row.is_read],
                any(row.role == "tool" for row in turn),
            )


class CandidateLesson(NamedTuple):
    conversation: str
    ordinal: int
    message: int
    role: str
    is_read: bool


def candidates(messages: Messages) -> list[CandidateLesson]:
    """Of this scope alone and where a person took part; the latest conversation first."""
    visible, parameters = messages.condition()
    rows = messages.journal.query(
        "SELECT b.conversation, ordinal, m.id, role, m.id IN (SELECT message FROM studied)"
        " FROM conversations c CROSS JOIN branches b ON b.conversation = c.id"
        " CROSS JOIN messages m ON m.id = b.message"
        " WHERE c.owner IN (SELECT value FROM json_each(?)) AND m.scope = ?"
        f" AND {origin_sql('c.id')} NOT IN ('cron', 'delegated') AND {visible}"
        " ORDER BY c.updated DESC, c.id, ordinal",
        [json.dumps(messages.viewer.readers), messages.viewer.scope.key, *parameters],
    )
    return list(map(CandidateLesson._make, rows))


def mark(journal: Journal, messages: Iterable[int]) -> None:
    with journal.transaction() as db:
        rows = [[message] for message in messages]
        db.executemany("INSERT OR IGNORE INTO studied (message) VALUES (?)", rows)
