"""What the user said, in order.

Nothing here judges what is a rule: the user's words are few, so all of them are kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..attribution.spans import Kind, Span
from ..journal.audience import PARTICIPANTS
from ..journal.records import MessageEntry
from ..message import fields_of
from ..text import one_line
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .brought import LABELS, quote_brought
from .steps import item_at

_QUESTION_CHARS = 400
_LINE_OVERHEAD = 5  # tokens
_OTHER_REQUESTS = {Kind.JOB: "scheduled job", Kind.BRIEF: "delegating agent"}


class Utterance(NamedTuple):
    """A prompt, a steer or an answer."""

    ordinal: int
    ref: str
    who: str
    text: str
    """The words, with a labelled excerpt in the place of each paste and attachment."""
    question: str = ""
    """The question of the `clarify` form in which this was the answer."""
    is_own: bool = True
    """False for a job's prompt, a delegating agent's brief, and a paste with no word beside it."""

    @property
    def tokens(self) -> int:
        return text_tokens(f"{self.who}{self.text}{self.question}") + _LINE_OVERHEAD


class Utterances:
    """Reads prompts, steers and answers, each once. `shown` masks a paste before it is cut."""

    def __init__(self, transcript: Transcript, shown: Callable[[str], str] = str) -> None:
        self._transcript, self._shown = transcript, shown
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
            speaks = any(map(_is_from_the_asker, entries[at].spans))
            found = _said_in(self._transcript, at + 1, self._shown) if speaks else ()
            self._read.append((entries[at], [said for said in found if said.text]))
        return [said for _, found in self._read[: len(entries)] for said in found]


def _is_request(span: Span) -> bool:
    return span.is_own or span.kind in _OTHER_REQUESTS


def _is_from_the_asker(span: Span) -> bool:
    """A message may be only a paste or an attachment, with no word beside it."""
    return _is_request(span) or span.kind in (Kind.PASTE, Kind.ATTACHMENT)


def _said_in(
    transcript: Transcript, ordinal: int, shown: Callable[[str], str]
) -> Iterator[Utterance]:
    item = item_at(transcript, ordinal)
    text = item.message.text
    for span in sorted(filter(_is_from_the_asker, item.spans), key=_is_request, reverse=True):
        words = span.of(text).strip()
        said = Utterance(ordinal, item.ref, _who(transcript, span), words, is_own=span.is_own)
        if item.message.role == "user":
            words = "\n".join(filter(None, (_part(each, text, shown) for each in item.spans)))
            yield said._replace(text=words)
            return
        if span.kind is Kind.ANSWER:
            said = said._replace(question=_clarification(text, span.start))
        yield said


def _part(span: Span, text: str, shown: Callable[[str], str]) -> str:
    if span.kind in LABELS:
        return quote_brought(span.kind, shown(span.of(text)))
    return span.of(text).strip() if _is_request(span) else ""


def _who(transcript: Transcript, span: Span) -> str:
    if _is_request(span) and not span.is_own:
        return _OTHER_REQUESTS.get(span.kind, "delegating agent")
    people = transcript.state(PARTICIPANTS)
    if span.speaker.startswith("name:") or (span.speaker and len(people) > 1):
        name = people.get(span.speaker) or span.speaker.removeprefix("name:")
        return f"user {one_line(name, 40)}"
    return "user"


def _clarification(result: str, answer_at: int) -> str:
    """Return the question of the answer at this place. A newer Hermes asks several at once."""
    fields = fields_of(result)
    answered = [each for each in fields.get("responses") or () if "user_response" in each]
    if earlier := answered[: result.count('"user_response": ', 0, answer_at)]:
        fields = earlier[-1]
    question, choices = str(fields.get("question") or ""), fields.get("choices_offered")
    if choices and isinstance(choices, list):
        question += f" ({' / '.join(map(str, choices))})"
    return one_line(question, 4 * _QUESTION_CHARS)
