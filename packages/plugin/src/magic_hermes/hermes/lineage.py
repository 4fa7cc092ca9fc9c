"""The conversations whose messages a new session may start with, as it does after `/branch`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from magic_hermes_governor.conversation import ConversationPool
from magic_hermes_governor.journal import Transcript

from . import internals


def parents(
    pool: ConversationPool, session_db: Any, session: str, earlier: str
) -> Iterator[Transcript]:
    """Nearest first. A branch that was branched before anyone spoke in it holds nothing itself."""
    for name in _ancestors(session_db, session, earlier):
        if transcript := pool.transcript(name):
            yield transcript


def _ancestors(session_db: Any, session: str, earlier: str) -> Iterator[str]:
    seen = {session, ""}
    while (session := internals.parent_session(session_db, session)) not in seen:
        seen.add(session)
        yield session
    if earlier not in seen:
        yield earlier
