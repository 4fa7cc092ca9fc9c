"""The stretches of a message's text, each with its author."""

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
    """Sent in the middle of a turn. The host appends it to a tool's result."""
    ANSWER = "answer"
    """To the `clarify` tool: the inside of a JSON string in its result."""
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
    """A message's spans are in order, and cover its text. An empty text has one, too."""

    start: int
    stop: int
    author: Author
    kind: Kind
    speaker: str = ""
    """Which person: `platform:id`, `name:Ada` if only that is known, or empty if nothing is."""

    @property
    def is_own(self) -> bool:
        """Whether these are a person's own words. Nothing else is an instruction."""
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
    """Who speaks in the user's role, where the text itself does not say."""

    speaker: str = ""
    shared: bool = False
    """In a chat among several people, the host puts `[name] ` before each message."""
    author: Author = Author.PERSON
    kind: Kind = Kind.WORDS


USER = Voice()
SCHEDULER = Voice(author=Author.HOST, kind=Kind.JOB)
DELEGATOR = Voice(author=Author.AGENT, kind=Kind.BRIEF)


def own_words(text: str, spans: Iterable[Span]) -> str:
    """What a person said in this text, without all that they pasted or the host added."""
    return "\n".join(filter(None, (span.of(text).strip() for span in spans if span.is_own)))


def voice_of(spans: Sequence[Span]) -> Voice:
    """The voice under which a message got these spans, to attribute another form of it."""
    for span in spans:
        if span.kind in (Kind.JOB, Kind.BRIEF):
            return Voice(author=span.author, kind=span.kind)
        if span.author is Author.PERSON:
            return Voice(span.speaker, shared=bool(span.speaker) and spans[0].kind is Kind.NOTE)
    return Voice(author=spans[0].author, kind=spans[0].kind) if spans else USER


def covering(marked: Iterable[Span], rest: Span) -> Iterator[Span]:
    """These spans, which are in order, with `rest` in the gaps between them."""
    at = rest.start
    for span in marked:
        if span.start > at:
            yield rest._replace(start=at, stop=span.start)
        yield span
        at = span.stop
    if at < rest.stop:
        yield rest._replace(start=at)
