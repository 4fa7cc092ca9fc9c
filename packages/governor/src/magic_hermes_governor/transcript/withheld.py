"""Put the journal's form of an erased message in the place of the copy that the host brings."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import combinations

from ..journal.records import MessageEntry, fingerprint
from ..message import Message

_JOINT = "\n\n"
_MOST_PARAGRAPHS = 50


class Withheld:
    """The messages of one branch that were erased on their own; see journal/rewriting.py."""

    def __init__(
        self,
        entries: Sequence[MessageEntry],
        refs: Collection[str],
        read: Callable[[MessageEntry], Message],
    ) -> None:
        self._entries, self._read = entries, read
        self._places = {at for at, entry in enumerate(entries if refs else ()) if entry.ref in refs}

    def keys(
        self, brought: Sequence[Message], admitted: Sequence[Message], keys: list[str]
    ) -> list[str]:
        """Return the fingerprints to align by. A later erasure of a word must not hide a match."""
        if not self._places:
            return keys
        ours, keys = {self._entries[at].fingerprint for at in self._places}, list(keys)
        for at, (original, erased) in enumerate(zip(brought, admitted, strict=True)):
            if original.text != erased.text and (key := fingerprint(original)) in ours:
                keys[at] = key
        return keys

    def out_of_joined(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Replace them inside the prompts that the host joined, as no reply lay between them."""
        roles = [entry.role for entry in self._entries] if self._places else []
        joinable = {
            self._entries[at].fingerprint: self._entries[at]
            for at in self._places
            if roles[at] == "user"
            and "user" in (*roles[max(at - 1, 0) : at], *roles[at + 1 : at + 2])
        }
        if not joinable:
            return messages
        known = {entry.fingerprint for entry in self._entries}
        return [
            self._separated(each, joinable)
            if each.role == "user" and _JOINT in each.text and fingerprint(each) not in known
            else each
            for each in messages
        ]

    def in_place(self, messages: Sequence[Message], matches: Sequence[int]) -> Sequence[Message]:
        """Replace each of the host's messages that is matched with one of them."""
        if not self._places:
            return messages
        return [
            self._stored(message, match) if match in self._places else message
            for message, match in zip(messages, matches, strict=True)
        ]

    def _stored(self, brought: Message, at: int) -> Message:
        stored = self._read(self._entries[at])
        if brought.role == "user" and brought.source is None and stored.text in brought.text:
            return brought  # `out_of_joined` has been at it
        # The ids are the host's, which may have adapted them to a provider.
        arguments = (call.arguments for call in stored.calls)
        calls = tuple(call._replace(arguments=next(arguments, "{}")) for call in brought.calls)
        return Message(brought.role, stored.text, calls, brought.call_id, stored.images)

    def _separated(self, joined: Message, joinable: dict[str, MessageEntry]) -> Message:
        paragraphs = joined.text.split(_JOINT)
        count = len(paragraphs)
        for start, stop in combinations(range(count + 1), 2):
            if count <= _MOST_PARAGRAPHS or start == 0 or stop == count:
                part = Message("user", _JOINT.join(paragraphs[start:stop]))
                if entry := joinable.get(fingerprint(part)):
                    paragraphs[start:stop] = [self._read(entry).text]
                    rest = {key: other for key, other in joinable.items() if other is not entry}
                    return self._separated(Message("user", _JOINT.join(paragraphs)), rest)
        return joined
