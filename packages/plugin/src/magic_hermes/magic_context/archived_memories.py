"""Get a forgotten memory, or those of an old scope, out of a running conversation.

To keep the prompt cache, upstream goes on showing an archived memory until it next rebuilds its
memory block. A changed system prompt makes it do that at once, so we add a line to the prompt.
"""

from __future__ import annotations

import re
from contextlib import suppress

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.journal import Slot
from magic_hermes_store import StoreError, StoreReader

from .rendered import INJECTED_MEMORIES

_STATE: Slot[list[int]] = Slot("withdrawn memories", [])
_SHOWN_ID = re.compile(r"^#(\d{1,15})\b", re.MULTILINE)


class ArchivedMemories:
    def __init__(self, context: ConversationContext, store: StoreReader) -> None:
        self._context, self._store = context, store
        self._cause = ""

    def after_scope_change(self) -> None:
        """It goes on in another upstream session, which has a memory block of its own."""
        self._cause = "scope"
        self._context.transcript.set_state(INJECTED_MEMORIES, "")
        self._context.transcript.set_state(_STATE, [])

    def look_for_archived(self) -> None:
        transcript = self._context.transcript
        shown = [int(n) for n in _SHOWN_ID.findall(transcript.state(INJECTED_MEMORIES))]
        with suppress(StoreError):  # the next turn looks again
            archived = self._store.archived(shown) if shown else []
            if archived and archived != transcript.state(_STATE):
                transcript.set_state(_STATE, archived)
                self._cause = "forget"

    def added_to(self, system: str) -> str:
        ids = ", ".join(f"#{n}" for n in self._context.transcript.state(_STATE))
        return f"{system}\n\nWithdrawn from project memory: {ids}." if ids else system

    def take_cause(self) -> str:
        """Why the request that was just sent had to break with the last one, if it did."""
        cause, self._cause = self._cause, ""
        return cause
