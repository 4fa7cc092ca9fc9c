"""The conversations whose messages a new session may start with, as it does after `/branch`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from magic_hermes_governor.conversation import ConversationPool
from magic_hermes_governor.transcript import Parent

from . import internals


def parents(
    pool: ConversationPool, session_db: Any, session: str, earlier: str
) -> Iterator[Parent]:
    """Nearest first. A branch that was branched before anyone spoke in it holds nothing itself."""
    for name, branched_at in _ancestors(session_db, session, earlier):
        if transcript := pool.transcript(name):
            yield Parent(transcript, branched_at)


def _ancestors(session_db: Any, session: str, earlier: str) -> Iterator[tuple[str, float]]:
    seen = {session, ""}
    while True:
        session, branched_at = internals.parent_session(session_db, session)
        if session in seen:
            break
        seen.add(session)
        yield session, branched_at or math.inf
    if earlier not in seen:
        yield earlier, math.inf
