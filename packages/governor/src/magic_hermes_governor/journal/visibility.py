"""The one rule of who may read what in the journal."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cached_property

from ..secrets.redaction import mask, mask_values
from ..viewer import TERMINAL, Viewer
from ..viewer.keys import CHAT_GLOB
from .audience import PARTICIPANTS
from .database import Journal
from .disclosures import disclosed

_LISTED = "(SELECT value FROM json_each(?))"
_THEIRS = f"SELECT id FROM conversations WHERE owner IN {_LISTED}"
_JOINED = (
    "SELECT c.id FROM conversations c"
    f" CROSS JOIN state s ON s.conversation = c.id AND s.name = '{PARTICIPANTS.key}'"
    f" CROSS JOIN json_each(s.value) p WHERE c.owner GLOB '{CHAT_GLOB}' AND p.key IN {_LISTED}"
)


@dataclass(frozen=True)
class Visibility:
    """A caller sees its own conversation, and of the others that were not deleted:

    - those with the same reader, as far as they took place in this scope;
    - from a direct chat, the shared chats in which that person spoke.
    """

    journal: Journal
    viewer: Viewer

    def everywhere(self) -> Visibility:
        """The same reader's conversations in every scope."""
        return replace(self, viewer=self.viewer.everywhere())

    def condition(self) -> tuple[str, list[object]]:
        """SQL over `messages m` and `branches b`, with its parameters."""
        if self.viewer.extent == "conversation":
            return "b.conversation = ?", [self.viewer.conversation]
        readers = json.dumps(self.viewer.readers)
        return (
            f"(b.conversation = ? OR ((? OR m.scope = ?) AND b.conversation IN ({_THEIRS})"
            f" OR ? AND m.scope GLOB '{CHAT_GLOB}' AND b.conversation IN ({_JOINED}))"
            " AND b.conversation NOT IN (SELECT conversation FROM hosted WHERE deleted))",
            [
                self.viewer.conversation,
                self._spans_scopes,
                self.viewer.scope.key,
                readers,
                self._sees_chats,
                readers,
            ],
        )

    def scopes_condition(self) -> tuple[str, list[object]]:
        """SQL over `messages m` that an index can answer. What is visible elsewhere meets it."""
        if self.viewer.extent == "conversation":
            return "0", []
        if self._spans_scopes:
            return "1", []
        if self._sees_chats:
            return f"(m.scope = ? OR m.scope GLOB '{CHAT_GLOB}')", [self.viewer.scope.key]
        return "m.scope = ?", [self.viewer.scope.key]

    def shown(self, text: str, conversation: str | None = None) -> str:
        """Text from that conversation, or a memory, as the caller may have it.

        Pass the whole text and cut it afterwards: half a key is not recognisable.
        """
        if self.viewer.exact or conversation == self.viewer.conversation:
            return text
        if conversation is None:
            return mask_values(mask(text), set().union(*self._disclosed.values()))
        return mask_values(mask(text), self._disclosed.get(conversation, ()))

    @cached_property
    def _disclosed(self) -> dict[str, set[str]]:
        return disclosed(self.journal, *self.condition())

    @property
    def _sees_chats(self) -> bool:
        return self.viewer.extent == "everywhere" or self.viewer.reader != TERMINAL

    @property
    def _spans_scopes(self) -> bool:
        # A private conversation can move to a shared chat, and its earlier part stays private.
        return self.viewer.extent == "everywhere" and not self.viewer.is_shared
