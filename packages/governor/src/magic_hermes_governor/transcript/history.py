"""A conversation as the host would send it, with each message's place in the journal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..attribution.rules import respan
from ..journal.records import MessageEntry, names_a_call
from ..message import Item, Message
from .alignment import NEW, SUPERSEDED


@dataclass(frozen=True)
class History:
    entries: Sequence[MessageEntry]
    sent: Sequence[Message]
    matches: Sequence[int]
    released: int
    """How many leading entries the host has let go of. The journal supplies those."""
    read: Callable[[MessageEntry], Message]
    lacks_calls: bool = False
    """The host strips a call whose id it has seen, as in the second copy of a list."""

    def items(self, after: int = 0) -> list[Item]:
        """Return the messages past that ordinal, after any that the host puts ahead of all."""
        lead = next((i for i, match in enumerate(self.matches) if match != NEW), 0)
        items = [Item(message) for message in self.sent[:lead]]
        items += map(self._supplied, range(after, self.released))
        position = max(after, self.released)
        for index in range(max(lead, self.index_after(after)), len(self.sent)):
            match = self.matches[index]
            if match >= 0:
                if self.lacks_calls:
                    missed = range(position, match)
                    calls = (k for k in missed if names_a_call(self.entries[k].fingerprint))
                    items += map(self._supplied, calls)
                position = match + 1
                items.append(_item(self.sent[index], position, self.entries[match]))
            elif match != SUPERSEDED and not self._is_stripped(index):
                items.append(Item(self.sent[index], max(position, 1)))
        return items

    def index_after(self, ordinal: int) -> int:
        """Return the index at which the host's list passes that ordinal."""
        first_later = None
        for index in range(len(self.matches) - 1, -1, -1):
            if self.matches[index] >= ordinal:
                first_later = index
            elif self.matches[index] >= 0:
                return index + 1 if first_later is None else first_later
        return first_later or 0

    def _supplied(self, index: int) -> Item:
        entry = self.entries[index]
        return _item(self.read(entry)._replace(source=None), index + 1, entry)

    def _is_stripped(self, index: int) -> bool:
        message = self.sent[index]
        return self.lacks_calls and message.role == "assistant" and not message.calls


def _item(message: Message, position: int, entry: MessageEntry) -> Item:
    return Item(message, position, entry.ref, respan(entry.spans, message.role, message.text))
