"""What a search gives back: text that the caller may have, with who said it, where and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..attribution.spans import Span
from ..journal import index
from ..journal.messages import StoredMessage
from ..language.periods import day_of
from ..message import Message
from .candidates import Candidate
from .excerpt import excerpt, passage_of
from .expand import page_showing
from .options import SearchOptions
from .postings import Postings

_GOOD_MATCH = 0.6


@dataclass(frozen=True)
class Hit:
    source: str
    text: str
    ref: str
    session: str = ""
    ordinal: int = 0
    role: str = ""
    page: int = 1
    """The page of the ref's expansion on which the match is."""
    relevance: float = 0.0
    """From 0 to 1: how much of the query it holds itself, rare words counting most."""
    created: float = 0.0
    day: str = ""
    """In the user's zone."""
    label: str = ""
    """The role, unless that would mislead: "cron", "delegated", or a span's kind like "paste"."""
    words: tuple[str, ...] = ()
    """Those of the query that it holds."""
    by_meaning: bool = False
    later: tuple[Hit, ...] = ()
    """What was said about it afterwards."""
    message: StoredMessage | None = None
    """None for a memory or a note."""

    @property
    def found_by(self) -> str:
        ways = [f"words: {', '.join(self.words)}"] if self.words else []
        return "; ".join([*ways, "meaning"] if self.by_meaning else ways) or "its place"


def is_miss(hits: Sequence[Hit]) -> bool:
    """A word in common is not what was looked for."""
    return all(hit.relevance < _GOOD_MATCH for hit in hits)


def describe(
    found: Candidate,
    postings: Sequence[Postings],
    options: SearchOptions,
    bounds: tuple[int, int] | None = None,
) -> Hit | None:
    """Make a hit that shows the candidate's passage, or the part of its text within `bounds`."""
    stored, message = found.message, found.message.unmasked
    text = index.searched_text(message)
    spans = () if message.role == "assistant" else stored.spans
    is_typed = message.role == "user" and all(span.is_own for span in spans)
    bounds = bounds or passage_of(text, found.passage)
    lines, best = excerpt(text, bounds, postings, stored.masked, is_one_statement=is_typed)
    if not lines:
        return None
    label, page = _label(found, message, spans, best), page_showing(message, best)
    return replace(hit_of(stored, lines, options), label=label, page=page)


def hit_of(message: StoredMessage, text: str, options: SearchOptions) -> Hit:
    """Make a hit that shows this text of the message."""
    place = (message.ref, message.conversation, message.ordinal, message.role)
    day = day_of(message.created, options.zone)
    return Hit(
        "message",
        text,
        *place,
        created=message.created,
        day=day,
        label=message.role,
        message=message,
    )


def _label(found: Candidate, message: Message, spans: Sequence[Span], line: str) -> str:
    if found.is_unattended:
        return found.origin
    # A line may run over several spans, as "[Ann] hello" does. Masking may have changed its end.
    at = message.text.find(line[:40])
    holding = [s for s in spans if at < 0 or (s.start < at + len(line) and at < s.stop)]
    if message.role == "tool":
        is_theirs = any(s.is_own and line.strip() in s.of(message.text) for s in spans)
        return "user" if is_theirs else "tool"
    if not holding or any(span.is_own for span in holding):
        return message.role
    return max(holding, key=lambda span: span.stop - span.start).kind.value
