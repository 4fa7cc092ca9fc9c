"""The messages that a recap reads, found by SQL so that few have to be decoded."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..attribution.spans import Kind
from ..errors import JournalCorrupt
from ..language.words import index_text
from ..message import Message
from .audience import origin_sql
from .index import PASSAGE_BITS
from .records import unpack
from .visibility import Visibility

Period = tuple[float, float]
"""Its first moment, and the first that is outside it."""

_SPAN = "EXISTS (SELECT 1 FROM spans WHERE spans.message = m.id AND {})"
IS_PROMPT = "m.role = 'user' AND " + _SPAN.format("spans.author = 'person'")
IS_REQUEST = "m.role = 'user' AND " + _SPAN.format(
    "(author = 'person' OR kind IN ('job', 'brief'))"
)
IS_TODO_LIST = "m.role = 'tool' AND " + _SPAN.format("spans.kind = 'todo'")
IS_CALL = "m.fingerprint GLOB 'call:*'"
IS_REPLY = f"m.role = 'assistant' AND NOT {IS_CALL} AND " + _SPAN.format("spans.kind = 'words'")
IS_ATTENDED = f"{origin_sql('b.conversation')} NOT IN ('cron', 'delegated')"

_COLUMNS = "m.ref, b.conversation, b.ordinal, m.role, m.created, m.scope"
_ON_BRANCH = "CROSS JOIN branches b ON b.message = m.id"
_LISTED = "(SELECT value FROM json_each(?))"
_RESULTS = (
    f"SELECT j.key, m.fingerprint, m.body, {_COLUMNS} FROM json_each(?) j CROSS JOIN branches b"
    " ON b.conversation = json_extract(j.value, '$[0]')"
    " AND b.ordinal BETWEEN json_extract(j.value, '$[1]') AND json_extract(j.value, '$[2]')"
    " CROSS JOIN messages m ON m.id = b.message"
)
_NEWEST_FIRST = "m.created DESC, m.id DESC"
_BATCH = 100
_REACH = 2_000  # messages


class Row(NamedTuple):
    ref: str
    conversation: str
    ordinal: int
    role: str
    created: float
    scope: str


Results = dict[str, tuple[Row, Callable[[], Message]]]
"""By fingerprint. Most are never decoded."""


class Rows:
    """Only those that the caller may see. A message that forks share is given once."""

    def __init__(self, visibility: Visibility) -> None:
        self.journal = visibility.journal
        self._visible, self._parameters = visibility.condition()

    def during(self, period: Period, wanted: str = "1", limit: int = -1) -> list[Row]:
        """Newest first. `wanted` is SQL over `messages m` and `branches b`."""
        return self._visible_in(
            f"messages m INDEXED BY messages_by_time {_ON_BRANCH}",
            f"m.created >= ? AND m.created < ? AND {wanted}",
            [*period],
            limit=limit,
        )

    def mentioning(self, name: str, period: Period, limit: int) -> list[Row]:
        """Newest first, without tools' output. The index also matches other forms of a word."""
        phrase = index_text(name).replace('"', " ")
        return self._visible_in(
            f"(SELECT DISTINCT rowid >> {PASSAGE_BITS} AS id FROM passages(?)) p"
            f" CROSS JOIN messages m ON m.id = p.id {_ON_BRANCH}",
            "m.created >= ? AND m.created < ? AND m.role != 'tool'",
            [f'"{phrase}"', *period],
            limit=limit,
        )

    def named(self, refs: Collection[str]) -> list[Row]:
        listed = f"m.ref IN {_LISTED}"
        return self._visible_in(f"messages m {_ON_BRANCH}", listed, [json.dumps(list(refs))])

    def of_conversation(self, conversation: str, limit: int = -1) -> list[Row]:
        """Newest first."""
        return self._visible_in(
            "branches b CROSS JOIN messages m ON m.id = b.message",
            "b.conversation = ?",
            [conversation],
            "b.ordinal DESC",
            limit,
        )

    def before(self, row: Row, wanted: str, limit: int = 1) -> list[Row]:
        """From this one backwards."""
        return self._beside(row, row.ordinal - _REACH, row.ordinal, wanted, f"DESC LIMIT {limit}")

    def reply_to(self, request: Row) -> Row | None:
        """The last that the assistant said before the next request."""
        first, last = request.ordinal + 1, request.ordinal + _REACH
        for following in self._beside(request, first, last, IS_REQUEST, "LIMIT 1"):
            last = following.ordinal
        return next(iter(self._beside(request, first, last, IS_REPLY, "DESC LIMIT 1")), None)

    def unattended_kinds(self, requests: Sequence[Row]) -> dict[str, Kind]:
        """By ref, for those that are a job's prompt or a delegating agent's brief."""
        found = self.journal.query(
            "SELECT ref, kind FROM messages CROSS JOIN spans ON message = id"
            f" WHERE ref IN {_LISTED} AND kind IN ('job', 'brief')",
            [json.dumps([row.ref for row in requests])],
        )
        return {ref: Kind(kind) for ref, kind in found}

    def has_moved(self, row: Row) -> bool:
        """Whether a part of its conversation took place in another scope."""
        sql = (
            "SELECT 1 FROM branches b CROSS JOIN messages m ON m.id = b.message"
            " WHERE b.conversation = ? AND m.scope != ? LIMIT 1"
        )
        return bool(self.journal.query(sql, [row.conversation, row.scope]))

    def count(self, period: Period) -> int:
        """Of everybody's messages, as the index alone answers that."""
        sql = "SELECT count(*) FROM messages WHERE created >= ? AND created < ?"
        return int(self.journal.query(sql, [*period])[0][0])

    def message(self, row: Row) -> Message:
        """Empty if it is damaged, or was removed just now."""
        found = self.journal.query("SELECT body FROM messages WHERE ref = ?", [row.ref])
        return _decoded(found[0][0]) if found else Message("system")

    def with_results(self, calling: Sequence[Row]) -> Iterator[tuple[Row, Message, Results]]:
        """Each of these messages with the results of its calls, in two queries for a batch."""
        for start in range(0, len(calling), _BATCH):
            batch = calling[start : start + _BATCH]
            sql = f"SELECT ref, body FROM messages WHERE ref IN {_LISTED}"
            bodies = dict(self.journal.query(sql, [json.dumps([row.ref for row in batch])]))
            read = [(row, _decoded(bodies[row.ref])) for row in batch if row.ref in bodies]
            places = [[r.conversation, r.ordinal + 1, r.ordinal + len(m.calls)] for r, m in read]
            results: list[Results] = [{} for _ in read]
            for at, fingerprint, body, *row in self.journal.query(_RESULTS, [json.dumps(places)]):
                results[at][fingerprint] = (Row(*row), partial(_decoded, body))
            yield from ((*pair, found) for pair, found in zip(read, results, strict=True))

    def _visible_in(
        self,
        tables: str,
        wanted: str,
        parameters: list[object],
        order: str = _NEWEST_FIRST,
        limit: int = -1,
    ) -> list[Row]:
        """With a limit, it reads on until it has that many: forks make rows that do not count."""
        sql = (
            f"SELECT {_COLUMNS}, b.conversation = m.conversation FROM {tables}"
            f" WHERE {wanted} AND {self._visible} ORDER BY {order} LIMIT ?"
        )
        asked = limit
        while True:
            rows = self.journal.query(sql, [*parameters, *self._parameters, asked])
            found: dict[str, Row] = {}
            for *row, is_first_seen in rows:
                if is_first_seen or row[0] not in found:
                    found[row[0]] = Row(*row)
            if len(rows) != asked or len(found) >= limit:
                return list(found.values())[: None if limit < 0 else limit]
            asked *= 2

    def _beside(self, row: Row, first: int, last: int, wanted: str, order: str) -> list[Row]:
        """Whoever sees a message sees the others of its conversation and scope."""
        rows = self.journal.query(
            f"SELECT {_COLUMNS} FROM branches b CROSS JOIN messages m ON m.id = b.message"
            " WHERE b.conversation = ? AND b.ordinal BETWEEN ? AND ? AND m.scope = ?"
            f" AND {wanted} ORDER BY b.ordinal {order}",
            [row.conversation, first, last, row.scope],
        )
        return [Row(*each) for each in rows]


def _decoded(body: bytes) -> Message:
    try:
        return unpack(body)
    except JournalCorrupt:  # damage costs only the message that it touches
        return Message("system")
