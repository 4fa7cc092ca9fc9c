"""Get a forgotten memory out of a running conversation.

To keep the prompt cache, upstream goes on showing an archived memory until it next rebuilds its
memory block. A changed system prompt makes it do that at once, so we add a line to the prompt.
"""

from __future__ import annotations

import re
from contextlib import suppress

from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_store import StoreError

from .look import StoreLook

_STATE = "withdrawn memories"
_SHOWN_ID = re.compile(r"^#(\d{1,15})\b", re.MULTILINE)


def notice_withdrawals(transcript: Transcript, store: StoreLook) -> None:
    """Look for memories in the last request that have been archived since."""
    shown = [int(n) for n in _SHOWN_ID.findall(transcript.state("injected memories", ""))]
    with suppress(StoreError):  # the next turn looks again
        if archived := shown and store.archived(shown):
            transcript.set_state(_STATE, archived)


def with_withdrawals(transcript: Transcript, system: str) -> str:
    ids = ", ".join(f"#{memory_id}" for memory_id in transcript.state(_STATE, []))
    return f"{system}\n\nWithdrawn from project memory: {ids}." if ids else system
