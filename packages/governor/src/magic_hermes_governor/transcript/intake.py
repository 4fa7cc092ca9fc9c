"""Turn a message in the host's list into the record that the journal keeps of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..attribution.hermes import STEER_PREFIX
from ..attribution.rules import attribute, respan
from ..attribution.spans import USER, Kind, Voice
from ..journal import index, oversized, records
from ..journal.authorship import tool_of, voice_for
from ..journal.erased import Eraser
from ..journal.records import MessageEntry, Record
from ..message import Message


@dataclass
class Intake:
    redact: bool = False
    """Mask credentials in what is stored. Fingerprints stay those of the host's own text."""
    voice: Voice = USER
    """Who speaks in this turn."""
    outputs: dict[str, str] = field(default_factory=dict)
    """What tools returned in this turn, by call id, in case the host keeps only a preview."""
    eraser: Eraser = field(default_factory=Eraser)
    has_cut: bool = False
    """Whether the latest list had a message past the limit."""

    def admit(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Return the host's list with oversized texts cut and erased text removed."""
        limited = oversized.within_limit(messages)
        self.has_cut = limited is not messages
        return self.eraser.messages(limited)

    def record(
        self,
        messages: Sequence[Message],
        at: int,
        scope: str,
        entry: MessageEntry | None,
        *,
        exact: bool,
    ) -> Record:
        message = kept = messages[at]
        output = self.outputs.get(message.call_id) if message.role == "tool" else None
        if output and (whole := oversized.with_whole_output(message, output, self.eraser.text)):
            kept, exact = whole, True  # the host's own form would bring nothing but the preview
        body = records.pack(kept, exact=exact, redact=self.redact)
        spans = attribute(kept.role, kept.text, self._voice_at(messages, at), tool_of(messages, at))
        if self.redact:
            spans = respan(spans, kept.role, records.unpack(body).text)
        entry = (entry or records.new_entry(message))._replace(spans=spans)
        indexed = exact and not index.is_own_tool_result(messages, at)
        return Record(entry, scope, records.content_hash(message), exact, indexed, body)

    def steered(
        self, messages: Sequence[Message], at: int, scope: str, entry: MessageEntry, stored: Message
    ) -> Record | None:
        """Return a new record of a stored result if the host has appended steers to it."""
        text, tool = messages[at].text, tool_of(messages, at)
        steers = [s for s in attribute("tool", text, tool=tool) if s.kind is Kind.STEER]
        if not (new := steers[sum(span.kind is Kind.STEER for span in entry.spans) :]):
            return None
        added = "\n\n" + text[text.rfind(STEER_PREFIX, 0, new[0].start) :]
        body = records.pack(oversized.with_addition(stored, added), exact=True, redact=self.redact)
        spans = attribute("tool", records.unpack(body).text, self.voice, tool)
        digest, indexed = (
            records.content_hash(messages[at]),
            not index.is_own_tool_result(messages, at),
        )
        return Record(entry._replace(spans=spans), scope, digest, True, indexed, body, revises=True)

    def is_repeat(self, message: Message, stored: Message) -> bool:
        """Say whether two messages are equal in their spacing too, which fingerprints ignore."""
        kept = records.unpack(records.pack(message, exact=True, redact=self.redact))
        return (kept.text, kept.images) == (stored.text, stored.images)

    def _voice_at(self, messages: Sequence[Message], at: int) -> Voice:
        """Return who spoke there. In a shared chat, an earlier turn's speaker is unknown."""
        later = (messages[k].role for k in range(at + 1, len(messages)))
        is_unknown = self.voice.shared and "user" in later
        return voice_for(
            messages[at], self.voice._replace(speaker="") if is_unknown else self.voice
        )
