"""What a search gives back: text that the caller may have, with who said it, where and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..attribution.spans import Span
from ..journal import index
from ..journal.authorship import spans_of
from ..journal.visibility import Visibility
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

    @property
    def found_by(self) -> str:
        ways = [f"words: {', '.join(self.words)}"] if self.words else []
        return "; ".join([*ways, "meaning"] if self.by_meaning else ways) or "its place"


def is_miss(hits: Sequence[Hit]) -> bool:
    """A word in common is not what was looked for."""
    return all(hit.relevance < _GOOD_MATCH for hit in hits)


def describe(
    visibility: Visibility,
    found: Candidate,
    message: Message,
    postings: Sequence[Postings],
    options: SearchOptions,
    bounds: tuple[int, int] | None = None,
) -> Hit | None:
    """It shows the candidate's passage, unless `bounds` name another part of its text."""
    text = index.searched_text(message)
    shown = partial(visibility.shown, conversation=found.conversation)
    spans = () if message.role == "assistant" else spans_of(visibility.journal, found.ref)
    is_typed = message.role == "user" and all(span.is_own for span in spans)
    bounds = bounds or passage_of(text, found.passage)
    lines, best = excerpt(text, bounds, postings, shown, is_one_statement=is_typed)
    if not lines:
        return None
    return Hit(
        "message",
        lines,
        found.ref,
        found.conversation,
        found.ordinal,
        message.role,
        page_showing(message, best),
        created=found.created,
        day=day_of(found.created, options.zone),
        label=_label(found, message, spans, best),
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
