"""Get a forgotten memory, or those of an old scope, out of a running conversation.

To keep the prompt cache, upstream goes on showing an archived memory until it next rebuilds its
memory block. A changed system prompt makes it do that at once, so we add a line to the prompt.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from magic_hermes_governor.fitting.governor import Fitted
from magic_hermes_governor.fitting.planner import size
from magic_hermes_governor.fitting.receipt import Receipt
from magic_hermes_governor.message import Item
from magic_hermes_store import StoreError

from ..protocol import Binding
from .look import StoreLook

_STATE = "withdrawn memories"
_INJECTED = "injected memories"
_SHOWN_ID = re.compile(r"^#(\d{1,15})\b", re.MULTILINE)


class Withdrawals:
    def __init__(self, binding: Binding, store: StoreLook) -> None:
        self._binding, self._store = binding, store
        self._cause = ""
        self._sent: Sequence[Item] = ()

    def after_scope_change(self) -> None:
        """The link goes on in another upstream session, which has a memory block of its own."""
        self._cause = "scope"
        self._binding.transcript.set_state(_INJECTED, "")
        self._binding.transcript.set_state(_STATE, [])

    def look_for_archived(self) -> None:
        transcript = self._binding.transcript
        shown = [int(n) for n in _SHOWN_ID.findall(transcript.state(_INJECTED, ""))]
        with suppress(StoreError):  # the next turn looks again
            archived = self._store.archived(shown) if shown else []
            if archived and archived != transcript.state(_STATE):
                transcript.set_state(_STATE, archived)
                self._cause = "forget"

    def added_to(self, system: str) -> str:
        ids = ", ".join(f"#{n}" for n in self._binding.transcript.state(_STATE, []))
        return f"{system}\n\nWithdrawn from project memory: {ids}." if ids else system

    def account_for(self, sent: Fitted) -> None:
        """A request that we made break with the last one gets a receipt, like any other fold."""
        if self._cause:
            last = max((item.position for item in self._sent), default=-1)
            before = [*self._sent, *(item for item in sent.items if item.position > last)]
            fixed, ratio = sent.estimate - size(sent.items), sent.tokens / max(sent.estimate, 1)
            receipt = Receipt.comparing(self._cause, before, sent.items, fixed, ratio)
            self._binding.log("fold", asdict(receipt))
        self._cause, self._sent = "", sent.items
