"""Named JSON values that make a conversation's next request extend its last, across restarts."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..errors import JournalCorrupt
from .database import Journal

T = TypeVar("T")

_QUOTING_SLOTS = frozenset({"additions", "fold", "injected memories"})
"""The keys of the slots that repeat messages, and whose values can be made again.

What such a slot takes from another conversation sits in one line, list or object with that
message's ref, so that erasing can find it.
"""


@dataclass(frozen=True)
class Slot(Generic[T]):
    """A value in a conversation's state, declared by the module that writes it.

    The key is stored, so it never changes. List it in `_QUOTING_SLOTS` if the value quotes.
    """

    key: str
    default: T


DELEGATED_BY: Slot[str | None] = Slot("delegated by", None)


def quotes_messages(key: str) -> bool:
    """Say whether a slot repeats messages. The keys `name:anything` count as one slot."""
    return key.partition(":")[0] in _QUOTING_SLOTS


def decoded(value: str) -> Any:
    try:
        return json.loads(value)
    except (ValueError, TypeError) as error:
        raise JournalCorrupt("a stored value cannot be decoded") from error


def read_state(journal: Journal, conversation: str, slot: Slot[T]) -> T:
    sql = "SELECT value FROM state WHERE conversation = ? AND name = ?"
    rows = journal.query(sql, [conversation, slot.key])
    value: T = decoded(rows[0][0]) if rows else slot.default
    return value


class Register:
    """Stores values that belong to no one conversation. Writes are not deferred."""

    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._name = journal, name

    def read(self) -> dict[str, Any]:
        sql = "SELECT name, value FROM state WHERE conversation = ?"
        return {key: decoded(value) for key, value in self._journal.query(sql, [self._name])}

    def write(self, key: str, value: object) -> None:
        with self._journal.transaction() as db:
            db.execute(
                "INSERT OR REPLACE INTO state (conversation, name, value) VALUES (?, ?, ?)",
                [self._name, key, json.dumps(value)],
            )
