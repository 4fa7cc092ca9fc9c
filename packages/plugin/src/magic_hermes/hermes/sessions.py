"""Find the session that a hook or middleware call is about: they are given only its id."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from . import internals

if TYPE_CHECKING:
    from .child_agents import ChildEngine
    from .session import AgentSession

children: dict[str, ChildEngine] = {}
"""The engines of our own child agents that are running, by session id."""
child_being_built: ContextVar[ChildEngine | None] = ContextVar("magic_hermes_child", default=None)

_lock = threading.Lock()
_order = count()
_sessions: WeakKeyDictionary[AgentSession, int] = WeakKeyDictionary()


def remember(session: AgentSession) -> None:
    with _lock:
        _sessions[session] = next(_order)


def newest(wanted: Callable[[AgentSession], bool]) -> AgentSession | None:
    with _lock:
        ranked = [(order, session) for session, order in _sessions.items() if wanted(session)]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def find(session_id: str, model: str = "") -> AgentSession | None:
    """Return the live session that best matches this id.

    Several live agents can share an id, and a model switch leaves the old one behind. Two callers
    of the API server can share one too, as it derives ids from their first words.
    """
    if not session_id:
        return None
    key = internals.session_variable("HERMES_SESSION_KEY")
    with _lock:
        ranked = [
            (
                session.is_api_call and session.gateway_key == key,
                session.model.name == model,
                order,
                session,
            )
            for session, order in _sessions.items()
            if session.id == session_id
        ]
    return max(ranked)[-1] if ranked else None


def writable(session: AgentSession | None) -> AgentSession | None:
    """Return the session, or None in a background review, which may only read."""
    return session if session and session.id and not internals.is_background_review() else None
