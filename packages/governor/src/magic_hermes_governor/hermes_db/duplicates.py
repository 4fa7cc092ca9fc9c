"""Tell what was said from the copies that compaction leaves in state.db.

A compaction retires every row and writes the survivors again: some of the first messages, a
summary, then the latest messages. Nothing marks where one batch of retired rows ends.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from ..message import Message

_SUMMARY_MARKS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:", "[PRIOR CONTEXT ")
_ONE_BATCH_SECONDS = 1e-5  # Hermes stamps the rows of one write a microsecond apart
_PLACES_TRIED = 32


class MessageRow(NamedTuple):
    """A message of state.db, without its content."""

    id: int
    role: str
    fingerprint: str
    is_summary: bool
    stamp: float
    session: str
    state: Literal["current", "compacted", "withdrawn"]
    """Withdrawn by `/undo`; in newer releases also by a compaction that kept a copy of it."""


def without_copies(rows: Sequence[MessageRow]) -> list[MessageRow]:
    """Return the first form of each message, leaving out summaries and what was undone."""
    return _Deduplicator(rows).originals()


def is_summary(message: Message) -> bool:
    """Tell whether this is a compaction's summary, alone or merged into the copy of a message."""
    return message.role != "tool" and message.text.lstrip().startswith(_SUMMARY_MARKS)


class _Deduplicator:
    def __init__(self, rows: Sequence[MessageRow]) -> None:
        self._rows = rows
        self._keys = _keys(rows)
        self._is_rewritten = _rewritten([row.stamp for row in rows])
        self._states = [row.state for row in rows]
        self._before = [None, *accumulate(rows, _unless_withdrawn)]
        self._kept: list[int] = []
        self._places: dict[str, list[int]] = defaultdict(list)

    def originals(self) -> list[MessageRow]:
        at = 0
        while at < len(self._rows):
            if self._begins_a_batch(at) and (end := self._pass_batch(at)) > at:
                at = end
            else:
                self._keep(at)
                at += 1
        kept = (at for at in self._kept if self._states[at] != "withdrawn")
        return [self._rows[at] for at in kept]

    def _keep(self, at: int) -> None:
        self._places[self._keys[at]].append(len(self._kept))
        self._kept.append(at)

    def _begins_a_batch(self, at: int) -> bool:
        before, (row, *after) = self._before[at], self._rows[at : at + 2]
        if before is None or before.state == "current":
            return False
        is_first_current = (before.state, row.state) == ("compacted", "current")
        if is_first_current or row.session != before.session or row.is_summary:
            return True
        if not after or not (after[0].is_summary or self._places.get(self._keys[at + 1])):
            return False
        return self._is_rewritten[at] and bool(self._places.get(self._keys[at]))

    def _pass_batch(self, at: int) -> int:
        """Skip a batch of copies, which keep their originals' order and hold one summary."""
        cursor, limit, had_summary = 0, len(self._kept), False
        while at < len(self._rows):
            if copied := self._longest_copy(at, cursor, limit):
                length, place = copied
                for n, original in enumerate(self._kept[place : place + length]):
                    self._states[original] = self._rows[at + n].state
                at, cursor = at + length, place + length
            elif self._rows[at].is_summary and not had_summary:
                at, had_summary = at + 1, True
            elif not had_summary and cursor < limit and self._is_own_summary(at, cursor, limit):
                self._keep(at)
                at, had_summary = at + 1, True
            else:
                break
        return at

    def _is_own_summary(self, at: int, cursor: int, limit: int) -> bool:
        """Recognise another engine's summary by the copies of the latest messages after it."""
        copied = at + 1 < len(self._rows) and self._longest_copy(at + 1, cursor, limit)
        return bool(copied and sum(copied) == limit)

    def _longest_copy(self, at: int, cursor: int, limit: int) -> tuple[int, int] | None:
        """Return the length of the longest run of copies here, and where its originals start."""
        places = self._places.get(self._keys[at], [])
        places = places[bisect_left(places, cursor) : bisect_left(places, limit)]
        tried = {*places[:1], *places[-_PLACES_TRIED:]}
        return max(((self._run(at, place, limit), place) for place in tried), default=None)

    def _run(self, at: int, place: int, limit: int) -> int:
        length = min(limit - place, len(self._rows) - at)
        for n in range(length):
            is_said_anew = self._is_rewritten[at] and not self._is_rewritten[at + n]
            if is_said_anew or self._keys[at + n] != self._keys[self._kept[place + n]]:
                return n
        return length


def _keys(rows: Sequence[MessageRow]) -> list[str]:
    """Identify each row. A copy with a summary merged into it goes by its original's time."""
    keys, by_time = [], dict[tuple[str, float], str]()
    for row in rows:
        first = by_time.setdefault((row.role, row.stamp), row.fingerprint)
        keys.append(first if row.is_summary else row.fingerprint)
    return keys


def _unless_withdrawn(earlier: MessageRow, row: MessageRow) -> MessageRow:
    return earlier if row.state == "withdrawn" else row


def _rewritten(stamps: Sequence[float]) -> list[bool]:
    """Mark the rows that kept an earlier row's time, or were stamped along with a whole batch."""
    latest = [0.0, *accumulate(stamps, max)]
    close = [False, *(0 <= b - a < _ONE_BATCH_SECONDS for a, b in pairwise(stamps)), False]
    return [stamp <= latest[at] or close[at] or close[at + 1] for at, stamp in enumerate(stamps)]
