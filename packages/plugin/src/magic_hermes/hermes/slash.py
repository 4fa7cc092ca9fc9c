"""Slash commands. Hermes gives a handler only its arguments, so we must find the caller."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.errors import describe
from magic_hermes_governor.fail_open import failing_open

from . import internals, sessions

if TYPE_CHECKING:
    from magic_hermes_governor.conversation import Conversation

    from .session import AgentSession

COMMANDS = {
    "ctx-status": "Show how full the context is, and what has been folded",
    "ctx-why": "Show what the last request was given, and why",
    "ctx-handoff": "Write a brief that a new conversation can start from",
    "ctx-flush": "Apply waiting reductions with the next request",
    "ctx-wrapup": "Summarise all but the latest messages now (Magic Context)",
    "ctx-recomp": "Rebuild the summaries from the raw history (Magic Context)",
    "ctx-dream": "Run the Dreamer, or one of its tasks, now (Magic Context)",
}

_NO_CONVERSATION = "magic-hermes has no conversation here yet. Send a message first."

_gateway_key: ContextVar[str] = ContextVar("magic_hermes_gateway_key", default="")
_gateway: dict[str, Any] = {}
_plugin: dict[str, Any] = {}


def register(ctx: Any) -> None:
    ctx.register_hook("pre_gateway_dispatch", on_gateway_message)
    if not internals.is_one_shot():  # the first command makes Hermes import its terminal library
        _plugin.update(ctx=ctx, offered=set())
        offer(COMMANDS)


def offer(commands: Mapping[str, str]) -> None:
    """Which commands a copy of Magic Context has is known only once an agent is built."""
    for name, description in commands.items():
        if _plugin and name not in _plugin["offered"]:
            _plugin["offered"].add(name)
            _plugin["ctx"].register_command(name, partial(handle, name), description=description)


def on_gateway_message(
    event: Any = None, gateway: Any = None, session_store: Any = None, **_: Any
) -> None:
    """On 0.19 this is the only sight of who is asking: the session variables are another user's."""
    _gateway["sessions"] = session_store
    _gateway_key.set("")
    with failing_open("identifying a gateway user"):
        _gateway_key.set(gateway._session_key_for_source(event.source))


def handle(name: str, arguments: str = "", **_: Any) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _run(name, arguments)
    return asyncio.to_thread(_run, name, arguments)  # a command may take minutes


def _run(name: str, arguments: str) -> str:
    if (session := _callers_session()) is None:
        return _NO_CONVERSATION
    try:
        if name == "ctx-why":
            return session.conversation.explain()
        if name == "ctx-handoff":
            return _handoff(session.conversation, arguments, session.profile.home)
        return _backend_command(session.conversation, name, arguments)
    except Exception as error:  # noqa: BLE001  (the gateway would swallow it)
        return f"/{name} failed: {describe(error)}"


def _handoff(conversation: Conversation, goal: str, home: Path) -> str:
    from magic_hermes_governor.conversation import save_handoff

    if not conversation.transcript.entries:
        return _NO_CONVERSATION
    brief = conversation.handoff(goal)
    try:
        return f"{brief}\nSaved as {save_handoff(brief, home / 'magic-hermes' / 'handoffs')}"
    except OSError as error:
        return f"{brief}\nIt could not be saved as a file: {error.strerror}"


def _backend_command(conversation: Conversation, name: str, arguments: str) -> str:
    status = conversation.status() if name == "ctx-status" else ""
    output = conversation.run_command(name, arguments)
    # Only the terminal can be handed a message. Elsewhere the user is shown it, to send.
    unsent = [p for p in output.prompts if _gateway or not _plugin["ctx"].inject_message(p)]
    return "\n\n".join(filter(None, [status, output.text, *unsent]))


def _callers_session() -> AgentSession | None:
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
