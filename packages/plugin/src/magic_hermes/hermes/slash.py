"""Slash commands: their table, and the one way in which each is run and answered."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from magic_hermes_governor.errors import describe

from . import callers, internals
from .commands import NO_CONVERSATION, Call


class Command(NamedTuple):
    handler: str
    """A module of `commands`, and a function in it from a `Call` to the answer."""
    description: str
    arguments: str = ""


_BACKEND = "backend:run"

COMMANDS = {
    "ctx-status": Command("backend:status", "Show how full the context is, and what was folded"),
    "ctx-why": Command("why:run", "Show what the last request was given, and why"),
    "ctx-recap": Command(
        "recap:recap", "Show what happened lately", "[--since 7d] [--all] [--about NAME]"
    ),
    "ctx-handoff": Command("recap:handoff", "Write a brief for a new conversation", "[goal]"),
    "ctx-continue": Command(
        "recap:continue_", "Go on from the latest work in this project", "[session|--from AGENT]"
    ),
    "remember": Command("memory:remember", "Save a memory; with --me, about you", "[--me] <text>"),
    "ctx-memories": Command(
        "memory:memories", "List the memories", "[--all|--history ID|--changes|--undo ID]"
    ),
    "ctx-forget": Command("memory:forget", "Withdraw a memory", "<number>"),
    "ctx-learn": Command("lessons:learn", "Propose lessons from what is new", "[--max-tokens N]"),
    "ctx-review": Command(
        "lessons:review", "List proposed lessons, or decide on them", "[accept|edit|reject N]"
    ),
    "ctx-search": Command("search:run", "Search memories and conversations", "<words>"),
    "ctx-erase": Command("erase:run", "Erase a text or a message from every copy", "<text|ref>"),
    "ctx-project": Command("project:run", "Work in one of your projects here", "[name|off]"),
    "ctx-flush": Command(_BACKEND, "Apply waiting reductions with the next request"),
    "ctx-wrapup": Command(_BACKEND, "Summarise all but the latest messages now (Magic Context)"),
    "ctx-recomp": Command(_BACKEND, "Rebuild the summaries from the raw history (Magic Context)"),
    "ctx-dream": Command(_BACKEND, "Run the Dreamer, or one of its tasks, now (Magic Context)"),
}

_plugin: dict[str, Any] = {}


def register(ctx: Any) -> None:
    callers.register(ctx)
    if not internals.is_one_shot():  # the first command makes Hermes import its terminal library
        _plugin.update(ctx=ctx, offered=set())
        for name, command in COMMANDS.items():
            _offer(name, command)


def offer(commands: Mapping[str, str]) -> None:
    """Which commands a copy of Magic Context has is known only once an agent is built."""
    for name, description in commands.items():
        _offer(name, Command(_BACKEND, description))


def handle(name: str, arguments: str = "", **_: Any) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _answer(name, arguments)
    return asyncio.to_thread(_answer, name, arguments)  # a command may take minutes


def _offer(name: str, command: Command) -> None:
    if _plugin and name not in _plugin["offered"]:
        _plugin["offered"].add(name)
        _plugin["ctx"].register_command(
            name,
            partial(handle, name),
            description=command.description,
            args_hint=command.arguments,
        )


def _answer(name: str, arguments: str) -> str:
    from magic_hermes_governor.secrets import mask
    from magic_hermes_governor.text import printable, storable

    try:
        answer = _run(name, storable(arguments).strip())
    except Exception as error:  # noqa: BLE001  (the gateway would swallow it)
        answer = f"/{name} failed: {describe(error)}"
    return printable(storable(mask(answer)))


def _run(name: str, arguments: str) -> str:
    if (session := callers.session()) is None:
        return NO_CONVERSATION
    module, _, function = (COMMANDS[name].handler if name in COMMANDS else _BACKEND).partition(":")
    handler = getattr(import_module(f"{__package__}.commands.{module}"), function)
    return str(handler(Call(name, arguments, session, _send)))


def _send(message: str) -> bool:
    """Only the terminal can be handed a message."""
    return not callers.in_gateway() and bool(_plugin["ctx"].inject_message(message))
