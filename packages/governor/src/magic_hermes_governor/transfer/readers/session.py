"""Define what a reader of another agent's files returns, and build its messages."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ...attribution.pastes import pasted
from ...attribution.spans import DELEGATOR, USER, Author, Kind, Span, covering
from ...message import Message, ToolCall, from_chat, to_chat

Json = dict[str, Any]
Source = tuple[Author, Kind]

NOTE: Source = (Author.HOST, Kind.NOTE)
SUMMARY: Source = (Author.HOST, Kind.SUMMARY)
ATTACHMENT: Source = (Author.HOST, Kind.ATTACHMENT)
INSTRUCTIONS: Source = (Author.HOST, Kind.INSTRUCTIONS)
OUTPUT: Source = (Author.TOOL, Kind.OUTPUT)
REPORT: Source = (Author.AGENT, Kind.REPORT)
BRIEF: Source = (DELEGATOR.author, DELEGATOR.kind)
WORDS: Source = (USER.author, USER.kind)
STEER: Source = (Author.PERSON, Kind.STEER)
ANSWER: Source = (Author.PERSON, Kind.ANSWER)


class ImportedMessage(NamedTuple):
    message: Message
    created: float | None
    spans: tuple[Span, ...]


@dataclass
class ForeignSession:
    id: str
    folder: str
    started: float
    messages: Callable[[], Iterator[ImportedMessage]]
    updated: float = 0.0
    version: str = ""
    """Changes whenever its source does."""
    delegated_by: str | None = None
    forked_from: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    """Filled as its messages are read."""


class SessionReader(Protocol):
    def detect(self, path: Path, head: bytes) -> bool: ...

    def read(self, path: Path) -> Iterator[ForeignSession]: ...


class Agent(SessionReader, Protocol):
    def home(self) -> Path: ...

    def find(self, home: Path) -> list[Path]: ...


class Marks:
    """The stretches that an agent puts into a message for somebody else, by their patterns."""

    def __init__(self, patterns: Mapping[str, Source]) -> None:
        self._sources = list(patterns.values())
        alternatives = (f"(?P<n{n}>{pattern})" for n, pattern in enumerate(patterns))
        self._pattern = re.compile("|".join(alternatives), re.DOTALL)

    def within(self, text: str) -> Iterator[Span]:
        for found in self._pattern.finditer(text):
            yield Span(*found.span(), *self._sources[int(str(found.lastgroup)[1:])])


def element(*tags: str) -> str:
    """Return a pattern for `<tag>...</tag>`, which runs to the end if it is never closed."""
    return "|".join(rf"<{tag}(?:\s[^>]*)?>.*?(?:</{tag}>|\Z)" for tag in tags)


def prompt(
    text: str, created: float | None, source: Source, marked: Iterable[Span] = ()
) -> Iterator[ImportedMessage]:
    if text.strip():
        spans = covering(marked, Span(0, len(text), *source))
        parted = tuple(part for span in spans for part in _without_pastes(text, span))
        yield ImportedMessage(from_chat({"role": "user", "content": text}), created, parted)


def reply(text: str, calls: Sequence[ToolCall], created: float | None) -> Iterator[ImportedMessage]:
    if text.strip() or calls:
        message = from_chat(to_chat(Message("assistant", text, tuple(calls))))
        yield ImportedMessage(message, created, (Span(0, len(text), Author.ASSISTANT, Kind.WORDS),))


def result(
    call_id: object, text: str, created: float | None, failed: object, marked: Iterable[Span] = ()
) -> ImportedMessage:
    raw: Json = {"role": "tool", "tool_call_id": str(call_id), "content": text}
    if failed:
        raw["is_error"] = True
    whole = Span(0, len(text), *OUTPUT)
    return ImportedMessage(from_chat(raw), created, tuple(covering(marked, whole)) or (whole,))


def call(call_id: object, name: object, arguments: object) -> ToolCall:
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(call_id), str(name), arguments)


def text_of(content: object) -> str:
    """Return the text of a string or of a list of blocks. Pictures are not kept."""
    if isinstance(content, str):
        return content
    texts = (
        block.get("text") or ("[image]" if "image" in str(block.get("type")).lower() else "")
        for block in objects(content)
    )
    return "\n".join(text for text in texts if text and isinstance(text, str))


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def inner(holder: Json, *names: str) -> Json:
    """Return the object down that path of fields, or an empty one."""
    for name in names:
        holder = value if isinstance(value := holder.get(name), dict) else {}
    return holder


def _without_pastes(text: str, span: Span) -> Iterator[Span]:
    if not span.is_own:
        yield span
    elif not span.of(text).strip():  # between two marked stretches
        yield Span(span.start, span.stop, *NOTE)
    else:
        paste, at = span._replace(kind=Kind.PASTE), span.start
        pastes = (paste._replace(start=at + i, stop=at + j) for i, j in pasted(span.of(text)))
        yield from covering(pastes, span)
