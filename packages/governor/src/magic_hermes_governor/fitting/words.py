"""What the user said, in order, with the questions and plans that give it its meaning.

Nothing here judges what is a rule: the user's words are few, so all of them are kept.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..attribution.spans import Kind, Span
from ..journal.audience import PARTICIPANTS
from ..journal.transcript import Transcript
from ..message import Item
from ..text import one_line
from ..tokens import text_tokens
from .steps import fields_of, item_at

SHORT_REPLY_CHARS = 200
_QUESTION_CHARS = 400
_LINE_OVERHEAD = 5  # tokens
ASKS = re.compile("[?\uff1f\u061f]")
_OTHER_REQUESTS = {Kind.JOB: "scheduled job", Kind.BRIEF: "delegating agent"}
_BROUGHT = {Kind.PASTE: "pasted text", Kind.QUOTE: "quoted text", Kind.ATTACHMENT: "attachment"}


class Said(NamedTuple):
    ordinal: int
    ref: str
    who: str
    text: str
    """With a short note in the place of each paste."""
    question: str = ""
    """The assistant's, which this answers."""
    is_own: bool = True
    """False for a job's prompt, and for the brief of the agent that delegated."""

    @property
    def tokens(self) -> int:
        return text_tokens(f"{self.who}{self.text}{self.question}") + _LINE_OVERHEAD


def words_of(transcript: Transcript, after: int = 0, through: int | None = None) -> list[Said]:
    """Prompts, steers and answers between these ordinals. The first is the first request."""
    return [
        said
        for ordinal, entry in enumerate(transcript.entries[after:through], after + 1)
        if any(span.is_own or span.kind in _OTHER_REQUESTS for span in entry.spans)
        for said in _said_in(transcript, item_at(transcript, ordinal))
        if said.text
    ]


def reply_before(transcript: Transcript, ordinal: int) -> Item | None:
    """The assistant's closing words of the turn before this prompt."""
    if ordinal > 1 and transcript.entries[ordinal - 2].role == "assistant":
        return item_at(transcript, ordinal - 1)
    return None


def _said_in(transcript: Transcript, item: Item) -> Iterator[Said]:
    text, ordinal = item.message.text, item.position
    speaking = [span for span in item.spans if span.is_own or span.kind in _OTHER_REQUESTS]
    if item.message.role == "user":
        first = speaking[0]
        words = "\n".join(filter(None, (_part(span, text) for span in item.spans)))
        question = _question_before(transcript, ordinal) if len(words) <= SHORT_REPLY_CHARS else ""
        yield Said(ordinal, item.ref, _who(transcript, first), words, question, first.is_own)
        return
    for span in speaking:
        question = _clarification(text) if span.kind is Kind.ANSWER else ""
        who = _who(transcript, span)
        yield Said(ordinal, item.ref, who, span.of(text).strip(), question, span.is_own)


def _part(span: Span, text: str) -> str:
    if span.kind in _BROUGHT:
        return f"({_BROUGHT[span.kind]} left out, {span.stop - span.start:,} characters)"
    return span.of(text).strip() if span.is_own or span.kind in _OTHER_REQUESTS else ""


def _who(transcript: Transcript, span: Span) -> str:
    if not span.is_own:
        return _OTHER_REQUESTS.get(span.kind, "delegating agent")
    people = transcript.state(PARTICIPANTS)
    if span.speaker.startswith("name:") or (span.speaker and len(people) > 1):
        name = people.get(span.speaker) or span.speaker.removeprefix("name:")
        return f"user {one_line(name, 40)}"
    return "user"


def _question_before(transcript: Transcript, ordinal: int) -> str:
    """A short answer, such as yes, means nothing alone."""
    reply = reply_before(transcript, ordinal)
    closing = reply.message.text.strip().rpartition("\n\n")[2] if reply else ""
    return " ".join(closing.split())[-_QUESTION_CHARS:] if ASKS.search(closing) else ""


def _clarification(result: str) -> str:
    fields = fields_of(result)
    question, choices = str(fields.get("question") or ""), fields.get("choices_offered")
    if choices and isinstance(choices, list):
        question += f" ({' / '.join(map(str, choices))})"
    return one_line(question, 4 * _QUESTION_CHARS)
