"""Read the historian's summaries, so that a checkpoint does not pay for the same text again."""

from __future__ import annotations

import magic_hermes_bridge as bridge
from magic_hermes_governor.checkpoints import Summary
from magic_hermes_governor.journal import Journal

from .entries import TOOL_RUN
from .memories import store_of
from .session import stored_session_id


def summaries_of(runtime: bridge.Runtime, journal: Journal, conversation: str) -> list[Summary]:
    session = stored_session_id(journal, conversation)
    found = store_of(runtime).summary_texts(session) if session else []
    return [Summary(last.removeprefix(TOOL_RUN), text) for last, text in found]
