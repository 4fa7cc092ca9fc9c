"""Who typed a slash command. Hermes gives a handler only its arguments."""

from __future__ import annotations

import os
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from . import internals, sessions

if TYPE_CHECKING:
    from .session import AgentSession

_source: ContextVar[Any] = ContextVar("magic_hermes_gateway_source", default=None)
_gateway: dict[str, Any] = {}


def register(ctx: Any) -> None:
    ctx.register_hook("pre_gateway_dispatch", on_gateway_message)


def on_gateway_message(event: Any = None, session_store: Any = None, **_: Any) -> None:
    """On 0.19 this is the only sight of who is asking: the session variables are another user's."""
    _gateway["sessions"] = session_store
    _source.set(getattr(event, "source", None))


def in_gateway() -> bool:
    return bool(_gateway)


def session() -> AgentSession | None:
    """The caller's. Hermes builds an agent only for a message, so there may be none to find."""
    if store := _gateway.get("sessions"):
        return _gateway_session(store)
    if typed_in := internals.typing_session():
        session_id, folder = typed_in
        found = sessions.find(session_id)
        if found and not folder:
            return found
        return _without_agent(session_id, folder=folder)
    named = sessions.find(internals.session_variable("HERMES_SESSION_ID"))
    if named and not named.is_background:
        return named
    # Building a child agent or a review overwrites that variable.
    return sessions.newest(lambda session: not session.is_background and not session.gateway_key)


def _gateway_session(store: Any) -> AgentSession | None:
    """Never an agent's own: in a shared chat, that knows only who spoke last."""
    if (source := _source.get()) is not None:
        return _without_agent(store.get_or_create_session(source).session_id, source=source)
    # Newer gateways bind the key for the handler. One left in the environment is anyone's.
    key = internals.session_variable("HERMES_SESSION_KEY")
    if key and key != os.environ.get("HERMES_SESSION_KEY"):
        return sessions.find(store.peek_session_id(key) or "")
    return None


def _without_agent(session_id: str, *, source: Any = None, folder: str = "") -> AgentSession:
    from .session import AgentSession

    session = AgentSession()
    session.stand_in(session_id, sessions.find(session_id), source=source, folder=folder)
    return session
