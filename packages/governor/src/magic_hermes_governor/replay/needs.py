"""What each step of a recorded conversation needed to see, judged by what it went on to do."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..fitting.names import names_in
from ..message import Message, strings_in

_SHORTEST_LINE = 8  # a brace or `else:` is in view wherever one looks
_CONTEXT_OR_REMOVED = re.compile(r"^[ -](.*)", re.MULTILINE)


def needs_by_step(messages: Sequence[Message]) -> dict[int, set[str]]:
    """By the index of each step that has any.

    They are the lines that its edit replaces, and the names in its calls that first came from a
    tool's output. A line that nothing had shown, as after an outside change, is no need.
    """
    needs = {}
    from_tools: set[str] = set()
    named: set[str] = set()
    earlier: list[str] = []
    for at, message in enumerate(messages):
        text = readable(message)
        if message.calls:
            arguments = [_decoded(call.arguments) for call in message.calls]
            wanted = names_in("\n".join(strings_in(arguments))) & from_tools
            wanted |= {
                line
                for line in _replaced_lines(arguments)
                if any(line in shown for shown in reversed(earlier))
            }
            if wanted:
                needs[at] = wanted
        new = names_in(text) - named
        named |= new
        if message.role == "tool":
            from_tools |= new
        earlier.append(text)
    return needs


def readable(message: Message) -> str:
    """All that a model reads in a message, without JSON's escapes."""
    parts = [message.text, *(call.arguments for call in message.calls)]
    return "\n".join(strings_in([_decoded(part) for part in parts]))


def _replaced_lines(arguments: Iterable[Any]) -> Iterator[str]:
    for given in arguments:
        if isinstance(given, dict):
            lines = str(given.get("old_string") or "").splitlines()
            lines += _CONTEXT_OR_REMOVED.findall(str(given.get("patch") or ""))
            yield from (line for line in map(str.strip, lines) if len(line) >= _SHORTEST_LINE)


def _decoded(text: str) -> Any:
    start = text.find("{", 0, 16)  # Magic Context puts a tag first
    try:
        value, end = json.JSONDecoder().raw_decode(text, max(start, 0))
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, dict):
        return text
    return [value, text[end:]] if text[end:] else value
