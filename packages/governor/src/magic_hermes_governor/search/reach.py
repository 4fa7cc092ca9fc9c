"""The messages that one search may find: those visible to its caller, in its period."""

from __future__ import annotations

import json
from collections.abc import Collection
from copy import copy
from functools import cached_property
from typing import NamedTuple

from ..journal.audience import origin_sql
from ..journal.index import PASSAGE_BITS, VARIANTS_BIT
from ..journal.messages import Messages
from ..language.periods import ALL_TIME, Period

UNATTENDED = ("cron", "delegated")
_FEW_MESSAGES = 10_000


class IdRange(NamedTuple):
    first: int
    last: int


class Reach:
    """`condition` decides. The other fields narrow the work, and may take in more."""

    def __init__(self, messages: Messages, period: Period, skip: Collection[str]) -> None:
        self.messages, self.journal = messages, messages.journal
        self.period, self.skip = period, skip
        self.listed = self._few_messages()
        """Their ids, or None when there are too many to list."""
        if self.listed is None:
            self.ids = self._id_range()
            [(self.passages,)] = self.journal.query("SELECT count(*) FROM passages_docsize")
        else:
            self.ids = IdRange(min(self.listed, default=0), max(self.listed, default=0))
            [(self.passages,)] = self.journal.query(
                "SELECT count(*) FROM json_each(?) CROSS JOIN passages_docsize d"
                f" ON d.id >= value << {PASSAGE_BITS}"
                f" AND d.id < (value << {PASSAGE_BITS}) + {VARIANTS_BIT}",
                [json.dumps(sorted(self.listed))],
            )

    @cached_property
    def unattended(self) -> frozenset[int]:
        """The ids of messages of scheduled and delegated runs; if they are many, of the latest."""
        [(listed,)] = self.journal.query(
            "SELECT json_group_array(message) FROM (SELECT b.message FROM ("
            f"  SELECT id FROM conversations WHERE {origin_sql('id')} IN {UNATTENDED}"
            f"  ORDER BY updated DESC LIMIT {_FEW_MESSAGES}"
            f") c CROSS JOIN branches b ON b.conversation = c.id LIMIT {_FEW_MESSAGES})"
        )
        return frozenset(json.loads(listed))

    def since(self, moment: float) -> Reach:
        later = copy(self)
        later.period = self.period.within(Period(moment))
        return later

    def condition(self) -> tuple[str, list[object]]:
        """SQL over `messages m` and `branches b`, with its parameters."""
        visible, parameters = self.messages.condition()
        in_period, bounds = self._in_period()
        return f"{in_period} AND {visible}", [*bounds, *parameters]

    def _in_period(self) -> tuple[str, list[object]]:
        if self.period == ALL_TIME:
            return "1", []
        return "m.created >= ? AND m.created < ?", [*self.period]

    def _few_messages(self) -> frozenset[int] | None:
        in_scopes, scopes = self.messages.scopes_condition()
        in_period, bounds = self._in_period()
        # With a period, its index is the one to use: a scope's would have every row read.
        index = "" if self.period == ALL_TIME else "INDEXED BY messages_by_time"
        own = "" if self.period == ALL_TIME else "CROSS JOIN messages m ON m.id = b.message"
        listing = (
            f"SELECT m.id FROM messages m {index} WHERE {in_scopes} AND {in_period} UNION ALL"
            f" SELECT b.message FROM branches b {own} WHERE b.conversation = ? AND {in_period}"
        )
        parameters = [*scopes, *bounds, self.messages.viewer.conversation, *bounds]
        if self.journal.query(f"{listing} LIMIT 1 OFFSET {_FEW_MESSAGES}", parameters):
            return None
        [(listed,)] = self.journal.query(
            f"SELECT json_group_array(id) FROM ({listing})", parameters
        )
        return frozenset(json.loads(listed))

    def _id_range(self) -> IdRange:
        if self.period == ALL_TIME:
            return IdRange(0, self.journal.query("SELECT max(id) FROM messages")[0][0])
        in_period, bounds = self._in_period()
        sql = f"SELECT min(id), max(id) FROM messages m WHERE {in_period}"
        return IdRange(*self.journal.query(sql, bounds)[0])
