"""Hermes' terminal stores a resumed session a second time if it is left before anyone speaks.

The next resume brings both copies. The last is the one that `/undo` and later turns act on.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..message import Message


class Repeats(NamedTuple):
    """How often the list opens in vain. Stored, since a request does not show the evidence."""

    opening: Sequence[str] = ()
    """The fingerprints of its first two messages."""
    times: int = 0

    def stale(self, keys: list[str]) -> range:
        """The messages before the last copy."""
        places = places_of(self.opening, keys) if self.times else []
        return range(places[0], places[: self.times + 1][-1]) if places else range(0)


def repeats_in(messages: Sequence[Message], keys: list[str], known: Repeats) -> Repeats:
    """A true repeat of the first exchange has a later time, and a copy has the same."""
    places = places_of(keys[:2], keys)
    if len(places) < 2:
        return Repeats()
    stamps = [_timestamp(messages[at]) for at in places]
    times = max(n for n, stamp in enumerate(stamps) if not n or (stamp and stamp == stamps[0]))
    if list(known.opening) == keys[:2]:
        times = max(times, min(known.times, len(places) - 1))
    return Repeats(keys[:2], times) if times else Repeats()


def places_of(opening: Sequence[str], keys: list[str]) -> list[int]:
    if len(opening) < 2:
        return []
    first, second = opening
    return [at for at, key in enumerate(keys[:-1]) if key == first and keys[at + 1] == second]


def _timestamp(message: Message) -> object:
    return message.source.get("timestamp") if isinstance(message.source, Mapping) else None
