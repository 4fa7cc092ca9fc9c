"""Who typed a slash command. Hermes gives a handler only its arguments."""

from __future__ import annotations

import os
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.fail_open import failing_open

from . import internals, sessions

if TYPE_CHECKING:
    from .session import AgentSession

_gateway_key: ContextVar[str] = ContextVar("magic_hermes_gateway_key", default="")
_gateway: dict[str, Any] = {}


def register(ctx: Any) -> None:
    ctx.register_hook("pre_gateway_dispatch", on_gateway_message)


def on_gateway_message(
    event: Any = None, gateway: Any = None, session_store: Any = None, **_: Any
) -> None:
    """On 0.19 this is the only sight of who is asking: the session variables are another user's."""
    _gateway["sessions"] = session_store
    _gateway_key.set("")
    with failing_open("identifying a gateway user"):
        _gateway_key.set(gateway._session_key_for_source(event.source))


def in_gateway() -> bool:
    return bool(_gateway)


def session() -> AgentSession | None:
    if store := _gateway.get("sessions"):
        key = _gateway_key.get() or _bound_gateway_key()
        return sessions.find(store.peek_session_id(key) or "") if key else None
    named = sessions.find(internals.session_variable("HERMES_SESSION_ID"))
    if named and not named.is_background:
        return named
    # Building a child agent or a review overwrites that variable.
    return sessions.newest(lambda session: not session.is_background and not session.gateway_key)


def _bound_gateway_key() -> str:
    """Newer gateways bind the key for the handler. One left in the environment is anyone's."""
    key = internals.session_variable("HERMES_SESSION_KEY")
    return "" if key == os.environ.get("HERMES_SESSION_KEY") else key
