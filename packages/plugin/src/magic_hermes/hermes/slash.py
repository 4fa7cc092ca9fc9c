"""Offer the slash commands to Hermes, and answer them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from magic_hermes_governor.errors import describe

from ..commands.table import IN_CHAT, Listing, chat_help
from . import callers, internals

_plugin: dict[str, Any] = {}


def register(ctx: Any) -> None:
    callers.register(ctx)
    if not internals.is_one_shot():  # the first command makes Hermes import its terminal library
        _plugin.update(ctx=ctx, offered={})
        for entry in IN_CHAT.values():
            _offer(entry)


def offer(commands: Mapping[str, str]) -> None:
    """Which commands a copy of Magic Context has is known only once an agent is built."""
    for name, description in commands.items():
        _offer(Listing("", name, "", description))


def handle(name: str, arguments: str = "", **_: Any) -> Any:
    if name == "ctx-help":  # it needs no conversation
        offered = _plugin.get("offered", {}).values()
        return chat_help([entry for entry in offered if entry.chat not in IN_CHAT])
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _answer(name, arguments)
    return asyncio.to_thread(_answer, name, arguments)  # a command may take minutes


def _offer(entry: Listing) -> None:
    name = entry.chat
    if _plugin and name not in _plugin["offered"]:
        _plugin["offered"][name] = entry
        _plugin["ctx"].register_command(
            name,
            partial(handle, name),
            description=entry.summary,
            args_hint=entry.hint,
        )


def _answer(name: str, arguments: str) -> str:
    from magic_hermes_governor.secrets import mask
    from magic_hermes_governor.text import printable, storable

    from .chat_caller import answer_command

    try:
        answer = answer_command(callers.session(), name, storable(arguments).strip(), _send)
    except Exception as error:  # noqa: BLE001  (the gateway would swallow it)
        answer = f"/{name} failed: {describe(error)}"
    return printable(storable(mask(answer)))


def _send(message: str) -> bool:
    """Only the terminal can be handed a message."""
    return not callers.in_gateway() and bool(_plugin["ctx"].inject_message(message))
