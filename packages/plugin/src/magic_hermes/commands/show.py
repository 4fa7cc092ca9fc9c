"""`show`: print a conversation, or the exchange around one message, for a person to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from textwrap import indent
from typing import Any

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import (
    IS_REQUEST,
    Messages,
    StoredMessage,
    conversations_holding,
    find_conversation,
    only_match,
    refs_starting_with,
)
from magic_hermes_governor.recap import chosen_conversation
from magic_hermes_governor.search import full_text
from magic_hermes_governor.text import one_line

from .caller import Caller
from .command import USER, CommandSpec, Option, Options, Result, Text, counted, read_count

_MESSAGES_IN_CHAT = 20
_NEIGHBOURS = 6  # on each side of the named message, in a long turn
_TOOL_CHARS = 100
_TEXT_CHARS_IN_CHAT = 1_500
_ROLES = {"user": "User", "assistant": "Assistant", "tool": "Tool", "system": "System"}


def _show(caller: Caller, options: Options) -> Result:
    typed = options.what.strip(" []")
    messages = _reader(caller, typed, sees_all=not (caller.chat or options.user))
    if not typed:
        conversation = caller.chat_id or chosen_conversation(messages)
    else:
        conversation = messages.find_conversation(typed) or ""
    if conversation:
        named, limit = None, options.limit or (_MESSAGES_IN_CHAT if caller.chat else -1)
        shown = messages.of_conversation(conversation, limit)[::-1]
    elif named := messages.get(messages.full_ref(typed)):
        shown = _exchange(messages, named)
    else:
        raise NotFound(f"there is no session or message {typed!r:.80}")
    page = _Page(caller.profile.search.zone, named, options.full, is_short=bool(caller.chat))
    return Result([*map(_as_json, shown)], page.lines(shown))


SHOW = CommandSpec(
    _show,
    [
        Text(
            "what",
            "a conversation, or a message's ref (default: the latest conversation here)",
            "SESSION|REF",
            default="",
        ),
        Option("--limit", "only a conversation's last N messages", "N", read_count),
        Option("--full", "with all that tools were given and returned"),
        USER,
    ],
    is_paged=True,
)


def _reader(caller: Caller, typed: str, *, sees_all: bool) -> Messages:
    """Return what the caller may read. Whoever has the shell can read the whole journal anyway."""
    journal, viewer = caller.journal, replace(caller.viewer, exact=not caller.chat)
    if not typed:
        return Messages(journal, viewer)
    if not sees_all:
        return Messages(journal, viewer.everywhere())
    if (holder := find_conversation(journal, typed)) is None:
        ref = only_match(typed, refs_starting_with(journal, typed)) or ""
        holder = next(iter(conversations_holding(journal, ref)), "")
    return Messages(journal, replace(viewer, conversation=holder, extent="conversation"))


def _exchange(messages: Messages, named: StoredMessage) -> list[StoredMessage]:
    """Return the message with its turn's request and closing reply, and the steps nearest to it."""
    request = next(iter(messages.before(named, IS_REQUEST)), None)
    following = next(iter(messages.after(named, IS_REQUEST)), None)
    first = max(named.ordinal - _NEIGHBOURS, request.ordinal if request else 1)
    last = named.ordinal + _NEIGHBOURS
    if following:
        last = min(last, following.ordinal - 1)
    near = messages.between(named.conversation, first, last)
    found = filter(None, [request, *near, messages.reply_to(named)])
    return sorted({each.ordinal: each for each in found}.values(), key=lambda each: each.ordinal)


class _Page:
    """Words messages in full and tools' work in a line each. The named message is always whole."""

    def __init__(
        self, zone: tzinfo | None, named: StoredMessage | None, is_full: bool, *, is_short: bool
    ) -> None:
        self._zone, self._named, self._is_full, self._is_short = zone, named, is_full, is_short

    def lines(self, shown: Sequence[StoredMessage]) -> Iterator[str]:
        if not shown:
            yield "Nothing has been said here yet."
            return
        yield f"{shown[0].conversation} · {shown[-1].scope}"
        day, ordinal = None, 0
        for message in shown:
            if skipped := message.ordinal - ordinal - 1:
                yield from ("", f"({counted(skipped, 'message')} not shown)")
            when = datetime.fromtimestamp(message.created, self._zone)
            if when.date() != day:
                yield from ("", f"{when:%A %Y-%m-%d}")
            day, ordinal = when.date(), message.ordinal
            yield from self._message(message, when)

    def _message(self, message: StoredMessage, when: datetime) -> Iterator[str]:
        is_named = self._named is not None and message.ref == self._named.ref
        heading = f"{_ROLES[message.role]}, {when:%H:%M} [{message.ref}]"
        if is_named or self._is_full:
            yield from ("", f"{'> ' * is_named}{heading}", indent(_whole(message), "  "))
            return
        text = message.masked(message.unmasked.text).strip()
        if message.role == "tool":
            yield f"    ← {one_line(text, _TOOL_CHARS)} [{message.ref}]"
            return
        if self._is_short and len(text) > _TEXT_CHARS_IN_CHAT:
            text = f"{text[:_TEXT_CHARS_IN_CHAT]}…"
        if text := "\n".join([text, *["[an image]"] * len(message.unmasked.images)]).strip():
            yield from ("", heading, indent(text, "  "))
        for call in message.unmasked.calls:
            yield f"    → {call.name} {one_line(message.masked(call.arguments), _TOOL_CHARS)}"


def _whole(message: StoredMessage) -> str:
    return message.masked(full_text(message.unmasked))


def _as_json(message: StoredMessage) -> dict[str, Any]:
    return {
        "session": message.conversation,
        "ordinal": message.ordinal,
        "role": message.role,
        "time": timestamp(message.created),
        "text": _whole(message),
        "ref": message.ref,
    }
