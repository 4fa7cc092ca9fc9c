"""Slash commands. Hermes gives a handler only its arguments, so we must find the caller."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import internals, sessions
from .fail_open import describe, failing_open

if TYPE_CHECKING:
    from magic_hermes_governor.conversation.conversation import Conversation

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
    if (seat := _callers_seat()) is None:
        return _NO_CONVERSATION
    try:
        if name in ("ctx-why", "ctx-handoff"):
            return seat.using(partial(_look_back, name, arguments, seat.profile.home))
        return seat.using(partial(_answer, name, arguments))
    except Exception as error:  # noqa: BLE001  (the gateway would swallow it)
        return f"/{name} failed: {describe(error)}"


def _look_back(name: str, arguments: str, home: Path, conversation: Conversation) -> str:
    from magic_hermes_governor.conversation import explain, handoff

    if name == "ctx-why":
        return explain.explain(conversation)
    if not conversation.transcript.entries:
        return _NO_CONVERSATION
    conversation.save(urgent=True)  # so that its refs expand
    brief = handoff.brief(conversation.transcript, conversation.backend.open_notes(), arguments)
    try:
        return f"{brief}\nSaved as {handoff.save(brief, home / 'magic-hermes' / 'handoffs')}"
    except OSError as error:
        return f"{brief}\nIt could not be saved as a file: {error.strerror}"


def _answer(name: str, arguments: str, conversation: Conversation) -> str:
    from magic_hermes_governor.conversation.status import describe_status, status_of

    parts = []
    if name == "ctx-status":
        conversation.save(urgent=True)  # takes in what background work has logged
        parts.append(describe_status(status_of(conversation.transcript, conversation.backend_name)))
    output = conversation.backend.run_command(name, arguments)
    parts.append(output.text)
    # Only the terminal can be handed a message. Elsewhere the user is shown it, to send.
    parts += [p for p in output.prompts if _gateway or not _plugin["ctx"].inject_message(p)]
    conversation.save(urgent=True)
    return "\n\n".join(filter(None, parts))


def _callers_seat() -> AgentSession | None:
    if store := _gateway.get("sessions"):
        key = _gateway_key.get() or _bound_gateway_key()
        return sessions.for_session(store.peek_session_id(key) or "") if key else None
    named = sessions.for_session(internals.session_variable("HERMES_SESSION_ID"))
    if named and not named.is_background:
        return named
    # Building a child agent or a review overwrites that variable.
    return sessions.newest(lambda seat: not seat.is_background and not seat.gateway_key)


def _bound_gateway_key() -> str:
    """Newer gateways bind the key for the handler. One left in the environment is anyone's."""
    key = internals.session_variable("HERMES_SESSION_KEY")
    return "" if key == os.environ.get("HERMES_SESSION_KEY") else key
