"""Describe the stretches of a message's text, each with its author and kind."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple


class Author(str, Enum):
    PERSON = "person"
    ASSISTANT = "assistant"
    TOOL = "tool"
    HOST = "host"
    AGENT = "agent"
    """Another agent: the one that delegated, or one that reports back."""


class Kind(str, Enum):
    WORDS = "words"
    STEER = "steer"
    """A message that a person sent in the middle of a turn."""
    ANSWER = "answer"
    """A person's answer to the `clarify` tool. It is the inside of a JSON string in the result."""
    PASTE = "paste"
    """A mail, a log or code that a person brought, and did not write."""
    QUOTE = "quote"
    """The message replied to, or what others had said in the channel."""
    ATTACHMENT = "attachment"
    INSTRUCTIONS = "instructions"
    """A skill's text, or a folder's AGENTS.md."""
    JOB = "job"
    """The prompt of a scheduled job."""
    BRIEF = "brief"
    REPORT = "report"
    OUTPUT = "output"
    TODO = "todo"
    SUMMARY = "summary"
    NOTE = "note"
    """Anything else that the host adds."""


OWN_KINDS = (Kind.WORDS, Kind.STEER, Kind.ANSWER)


class Span(NamedTuple):
    """A stretch of a message. Its spans are in order and cover its text, even an empty one."""

    start: int
    stop: int
    author: Author
    kind: Kind
    speaker: str = ""
    """The person, as `platform:id`, as `name:Ada` if only that is known, or else empty."""

    @property
    def is_own(self) -> bool:
        """Tell whether these are a person's own words. Nothing else is an instruction."""
        return self.author is Author.PERSON and self.kind in OWN_KINDS

    def of(self, text: str) -> str:
        part = text[self.start : self.stop]
        if self.kind is Kind.ANSWER:
            try:
                return str(json.loads(f'"{part}"'))
            except ValueError:  # an importer's answer need not be JSON
                return part
        return part


class Voice(NamedTuple):
    """The author of a message in the user's role, where the text itself does not name one."""

    speaker: str = ""
    shared: bool = False
    """In a chat among several people, the host puts `[name] ` before each message."""
    author: Author = Author.PERSON
    kind: Kind = Kind.WORDS


USER = Voice()
HOST = Voice(author=Author.HOST, kind=Kind.NOTE)
SCHEDULER = Voice(author=Author.HOST, kind=Kind.JOB)
DELEGATOR = Voice(author=Author.AGENT, kind=Kind.BRIEF)


def own_words(text: str, spans: Iterable[Span]) -> str:
    """Return what a person said in this text, without what they pasted or the host added."""
    return "\n".join(filter(None, (span.of(text).strip() for span in spans if span.is_own)))


def voice_of(spans: Sequence[Span]) -> Voice:
    """Return the voice that gave a message these spans, to attribute another form of it."""
    for span in spans:
        if span.kind in (Kind.JOB, Kind.BRIEF):
            return Voice(author=span.author, kind=span.kind)
        if span.author is Author.PERSON:
            return Voice(span.speaker, shared=bool(span.speaker) and spans[0].kind is Kind.NOTE)
    return Voice(author=spans[0].author, kind=spans[0].kind) if spans else USER


def covering(marked: Iterable[Span], rest: Span) -> Iterator[Span]:
    """Yield the marked spans, which are in order, and fill the gaps between them with `rest`."""
    at = rest.start
    for span in marked:
        if span.start > at:
            yield rest._replace(start=at, stop=span.start)
        yield span
        at = span.stop
    if at < rest.stop:
        yield rest._replace(start=at)
