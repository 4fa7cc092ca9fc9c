"""Find what each step of a recorded conversation needed to see, from what it went on to do.

This shares no rule with the digest, so that the digest cannot be right by definition.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..message import Message, fields_of, strings_in

_SHORTEST_LINE = 8  # a brace or `else:` is in view wherever one looks
_SHORTEST_COPY = 24  # a shorter line of a new file may well be the same by chance
_OLD_TEXT = ("old_string", "oldText", "oldString")
_CONTEXT_OR_REMOVED = re.compile(r"^(?: |-(?!--))(.*)", re.MULTILINE)
_GUTTER = re.compile(r"^ *\d{1,9}\|", re.MULTILINE)
_TOKEN = re.compile(r"\w[\w.-]{2,200}\w", re.ASCII)
_FILE_NAME = re.compile(r"[\w-]+(?:\.[a-z]{1,4})+")
_UNGUESSABLE = re.compile(r"[a-z][A-Z]|[A-Za-z][_-]\w|^(?=.*\d)(?=.*[a-f])[\da-f]{7,}$")


class Needs(NamedTuple):
    lines: frozenset[str]
    """The lines that an edit replaced, or that a written file copied from a tool's output."""
    names: frozenset[str]
    """The identifiers, file names and hashes in its calls that first came from a tool."""


def needs_by_step(messages: Sequence[Message]) -> dict[int, Needs]:
    """Map each step that has needs to them. A line that nothing had shown is no need."""
    needs = {}
    named: set[str] = set()
    from_tools: set[str] = set()
    shown_lines: set[str] = set()
    earlier: list[str] = []
    for at, message in enumerate(messages):
        arguments = [fields_of(call.arguments) for call in message.calls]
        lines = {
            line
            for line in _replaced_lines(arguments)
            if line in shown_lines or any(line in text for text in reversed(earlier))
        }
        lines |= set(_written_lines(arguments)) & shown_lines
        names = _names("\n".join(strings_in(arguments))) & from_tools
        if lines or names:
            needs[at] = Needs(frozenset(lines), frozenset(names))
        earlier.append(readable(message))
        new = _names(earlier[-1]) - named
        named |= new
        if message.role == "tool":
            from_tools |= new
            shown_lines.update(map(str.strip, _GUTTER.sub("", earlier[-1]).split("\n")))
    return needs


def readable(message: Message) -> str:
    """Return all that a model reads in a message, without JSON's escapes."""
    parts = [message.text, *(call.arguments for call in message.calls)]
    return "\n".join(strings_in([_decoded(part) for part in parts]))


def _names(text: str) -> set[str]:
    names = set()
    for token in set(_TOKEN.findall(text)):
        if _FILE_NAME.fullmatch(token):
            names.add(token)
        else:
            names.update(w for w in token.split(".") if len(w) > 3 and _UNGUESSABLE.search(w))
    return names


def _replaced_lines(arguments: Sequence[dict[str, Any]]) -> Iterator[str]:
    for given in arguments:
        edits = given["edits"] if isinstance(given.get("edits"), list) else []
        lines = _CONTEXT_OR_REMOVED.findall(str(given.get("patch") or ""))
        for edit in (given, *(each for each in edits if isinstance(each, dict))):
            lines += "\n".join(str(edit.get(name) or "") for name in _OLD_TEXT).split("\n")
        yield from (line for line in map(str.strip, lines) if len(line) >= _SHORTEST_LINE)


def _written_lines(arguments: Sequence[dict[str, Any]]) -> Iterator[str]:
    for given in arguments:
        if "path" in given:
            lines = map(str.strip, str(given.get("content") or "").split("\n"))
            yield from (line for line in lines if len(line) >= _SHORTEST_COPY)


def _decoded(text: str) -> Any:
    start = text.find("{", 0, 16)  # Magic Context puts a tag first
    try:
        value, end = json.JSONDecoder().raw_decode(text, max(start, 0))
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, dict):
        return text
    return [value, text[end:]] if text[end:] else value
