"""Hermes' terminal stores a resumed session a second time if it is left before anyone speaks.

The next resume brings both copies. The last is the one that `/undo` and later turns act on.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..message import Message


class Repeats(NamedTuple):
    """Where a list's last copy begins. Stored, since a request does not show the evidence."""

    prompt: str = ""
    """The fingerprint of its first message."""
    times: int = 0
    """How often that comes before the last copy."""

    def stale(self, keys: Sequence[str]) -> range:
        """The messages before the last copy."""
        places = [at for at, key in enumerate(keys) if key == self.prompt] if self.times else []
        return range(places[0], places[: self.times + 1][-1]) if places else range(0)


def repeats_in(messages: Sequence[Message], keys: list[str], known: Repeats) -> Repeats:
    """A true repeat of the first exchange has a later time, and a copy has the same."""
    places = _openings(keys, keys)
    if len(places) < 2:
        return Repeats()
    began = _timestamp(messages[0])
    start = max((at for at in places if began and _timestamp(messages[at]) == began), default=0)
    if known.prompt == keys[0]:
        stop = known.stale(keys).stop
        start = max(start, *(at for at in places if at <= stop))
    return _before(keys, start)


def repeats_in_branch(keys: list[str], parents: list[str]) -> Repeats:
    """A branch gets new timestamps, but each true repeat in it is in its parent too."""
    places, held = _openings(keys, keys), len(_openings(keys, parents)) or 1
    return _before(keys, places[-held]) if len(places) > held else Repeats()


def _before(keys: list[str], start: int) -> Repeats:
    return Repeats(keys[0], keys[:start].count(keys[0])) if start else Repeats()


def _openings(keys: list[str], within: list[str]) -> list[int]:
    """Where the list's first two messages are."""
    if len(keys) < 2:
        return []
    first, second = keys[:2]
    return [at for at, key in enumerate(within[:-1]) if key == first and within[at + 1] == second]


def _timestamp(message: Message) -> object:
    return message.source.get("timestamp") if isinstance(message.source, Mapping) else None
