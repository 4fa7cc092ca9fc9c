"""Messages as the model that draws lessons is shown them: masked, short, and by their author."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..activity.steps import Step
from ..attribution.spans import Author, Kind, Span
from ..journal.messages import Messages, StoredMessage
from ..message import Item, Message, ToolCall, strings_in
from ..search.outdated import Outdated
from ..text import storable

USER, ASSISTANT, CALL, FAILED_CALL = "user", "assistant", "call", "failed call"
OUTPUT, OUTSIDE = "output", "outside"

_CHARS = {USER: 4_000, ASSISTANT: 1_500, CALL: 400, FAILED_CALL: 400, OUTPUT: 300, OUTSIDE: 500}
_READ_CHARS = 20_000
_BROUGHT = (Kind.PASTE, Kind.QUOTE, Kind.ATTACHMENT, Kind.REPORT)
_FETCHING_TOOL = re.compile(r"web|browser|mcp|delegate|search(?!_files)|vision")
_ADDRESS = re.compile(r"https?://(?!localhost\b|127\.0\.0\.1\b)")
_RECALLING_TOOLS = ("ctx_", "session_search")


class Turn(NamedTuple):
    """A prompt, and all that followed it until the next."""

    conversation: str
    first: int
    last: int


class Excerpt(NamedTuple):
    ref: str
    voice: str
    text: str
    created: float
    turn: Turn
    speaker: str = ""
    """Which person, in a shared chat."""
    follows_outside: bool = False
    """Whether its turn had brought in a paste or a web page by then, which it may only repeat."""


class Excerpts:
    def __init__(self, messages: Messages) -> None:
        self._messages, self._outdated = messages, Outdated(messages)

    def of(self, turn: Turn) -> list[Excerpt]:
        """Without what states a memory that was since forgotten or corrected."""
        scope = self._messages.viewer.scope.key
        stored = [each for each in self._messages.between(*turn) if each.scope == scope]
        results = {m.unmasked.call_id: m.unmasked for m in stored if m.role == "tool"}
        calls = {call.id: call for m in stored for call in m.unmasked.calls}
        found, follows_outside = [], False
        for each in stored:
            message = each.unmasked
            parts = [*self._prose(each, calls.get(message.call_id))]
            parts += [_call(call, results.get(call.id)) for call in message.calls if _is_work(call)]
            for voice, text, speaker in parts:
                shown = " ".join(storable(each.masked(text[:_READ_CHARS])).split())
                if shown and not (voice in (USER, ASSISTANT) and self._outdated.by(each, shown)):
                    about = (each.created, turn, speaker, follows_outside)
                    found.append(Excerpt(each.ref, voice, _cut(shown, voice), *about))
                follows_outside = follows_outside or voice == OUTSIDE
        return found

    def _prose(
        self, message: StoredMessage, call: ToolCall | None
    ) -> Iterator[tuple[str, str, str]]:
        is_shared = self._messages.viewer.is_shared
        for span in message.spans:
            if voice := _voice(span, call):
                text = span.of(message.unmasked.text)
                plain = _plain(text) if span.author is Author.TOOL else text
                yield voice, plain, span.speaker if is_shared else ""


def _voice(span: Span, call: ToolCall | None) -> str:
    """Empty for what the host adds, and for what only repeats other conversations."""
    if span.is_own:
        return USER
    if span.author is Author.ASSISTANT:
        return ASSISTANT
    if span.kind in _BROUGHT:
        return OUTSIDE
    if span.author is not Author.TOOL or (call and not _is_work(call)):
        return ""
    is_fetched = not call or _FETCHING_TOOL.search(call.name) or _ADDRESS.search(call.arguments)
    return OUTSIDE if is_fetched else OUTPUT


def _is_work(call: ToolCall) -> bool:
    return not call.name.startswith(_RECALLING_TOOLS)


def _call(call: ToolCall, result: Message | None) -> tuple[str, str, str]:
    worked = result and not Step(call, {}, Item(result), _fields(result.text)).failed
    return CALL if worked else FAILED_CALL, f"{call.name}: {_plain(call.arguments)}", ""


def _plain(text: str) -> str:
    """A model quotes what JSON says, not how JSON spells it."""
    fields = _fields(text)
    return " ".join(strings_in(fields)) if fields else text


def _fields(text: str) -> dict[str, Any]:
    """The host may append a note to a result's object."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.JSONDecoder().raw_decode(text)[0], dict):
            return value
    return {}


def _cut(text: str, voice: str) -> str:
    half = _CHARS[voice] // 2
    return text if len(text) <= 2 * half else f"{text[:half]} … {text[-half:]}"
