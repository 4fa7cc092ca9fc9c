"""What the user said, in order, with the questions and plans that give it its meaning.

Nothing here judges what is a rule: the user's words are few, so all of them are kept.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..attribution.spans import Kind, Span
from ..journal.audience import PARTICIPANTS
from ..journal.records import MessageEntry
from ..message import Item, fields_of
from ..text import one_line
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .lists import has_steps
from .steps import item_at

SHORT_REPLY_CHARS = 200
_QUESTION_CHARS = 400
_LINE_OVERHEAD = 5  # tokens
ASKS = re.compile("[?\uff1f\u061f]")
_OTHER_REQUESTS = {Kind.JOB: "scheduled job", Kind.BRIEF: "delegating agent"}
_BROUGHT = {Kind.PASTE: "pasted text", Kind.QUOTE: "quoted text", Kind.ATTACHMENT: "attachment"}


class Utterance(NamedTuple):
    ordinal: int
    ref: str
    who: str
    text: str
    """With a short note in the place of each paste."""
    question: str = ""
    """The assistant's, which this answers."""
    is_own: bool = True
    """False for a job's prompt, and for the brief of the agent that delegated."""
    follows_list: bool = False
    """Whether the message before it lists steps, and so may be a plan."""

    @property
    def tokens(self) -> int:
        return text_tokens(f"{self.who}{self.text}{self.question}") + _LINE_OVERHEAD


class Utterances:
    """Reads each message once, however often it is asked."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._read: list[tuple[MessageEntry, list[Utterance]]] = []
        self._people = transcript.state(PARTICIPANTS)

    def through(self, ordinal: int | None = None) -> list[Utterance]:
        entries = self._transcript.entries[:ordinal]
        pairs = enumerate(zip(self._read, entries, strict=False))
        same = next((at for at, (read, entry) in pairs if read[0] != entry), len(self._read))
        if self._people != (people := self._transcript.state(PARTICIPANTS)):
            self._people, same = people, 0
        del self._read[same:]
        for at in range(same, len(entries)):
            speaks = any(map(_is_request, entries[at].spans))
            found = _said_in(self._transcript, item_at(self._transcript, at + 1)) if speaks else ()
            self._read.append((entries[at], [said for said in found if said.text]))
        return [said for _, found in self._read[: len(entries)] for said in found]


def words_of(transcript: Transcript, through: int | None = None) -> list[Utterance]:
    """Prompts, steers and answers, in order. The first is the first request."""
    return Utterances(transcript).through(through)


def _is_request(span: Span) -> bool:
    return span.is_own or span.kind in _OTHER_REQUESTS


def _said_in(transcript: Transcript, item: Item) -> Iterator[Utterance]:
    text, ordinal = item.message.text, item.position
    follows_reply = ordinal > 1 and transcript.entries[ordinal - 2].role == "assistant"
    reply = transcript.message(ordinal - 1).text if follows_reply else ""
    for span in filter(_is_request, item.spans):
        words = span.of(text).strip()
        said = Utterance(ordinal, item.ref, _who(transcript, span), words, is_own=span.is_own)
        if item.message.role == "user":
            words = "\n".join(filter(None, (_part(each, text) for each in item.spans)))
            question = _closing_question(reply) if len(words) <= SHORT_REPLY_CHARS else ""
            yield said._replace(text=words, question=question, follows_list=has_steps(reply))
            return
        if span.kind is Kind.ANSWER:
            said = said._replace(question=_clarification(text), follows_list=has_steps(reply))
        yield said


def _part(span: Span, text: str) -> str:
    if span.kind in _BROUGHT:
        return f"({_BROUGHT[span.kind]} left out, {span.stop - span.start:,} characters)"
    return span.of(text).strip() if _is_request(span) else ""


def _who(transcript: Transcript, span: Span) -> str:
    if not span.is_own:
        return _OTHER_REQUESTS.get(span.kind, "delegating agent")
    people = transcript.state(PARTICIPANTS)
    if span.speaker.startswith("name:") or (span.speaker and len(people) > 1):
        name = people.get(span.speaker) or span.speaker.removeprefix("name:")
        return f"user {one_line(name, 40)}"
    return "user"


def _closing_question(reply: str) -> str:
    """A short answer, such as yes, means nothing alone."""
    closing = reply.strip().rpartition("\n\n")[2]
    return " ".join(closing.split())[-_QUESTION_CHARS:] if ASKS.search(closing) else ""


def _clarification(result: str) -> str:
    fields = fields_of(result)
    question, choices = str(fields.get("question") or ""), fields.get("choices_offered")
    if choices and isinstance(choices, list):
        question += f" ({' / '.join(map(str, choices))})"
    return one_line(question, 4 * _QUESTION_CHARS)
