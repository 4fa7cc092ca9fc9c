"""Describe what a search found: the lines that match, with who said them, where and when."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ..attribution.spans import Span
from ..journal import index
from ..journal.messages import StoredMessage
from ..language.periods import day_of
from ..message import Message
from .candidates import Candidate
from .expand import page_showing
from .meaning import SearchOptions
from .postings import UNATTENDED, Postings
from .query import stemmed

GOOD_MATCH = 0.6
_LINES_SHOWN = 4
_LINE_CHARS = 500
_WHOLE_CHARS = 280
_LEAST_WEIGHT = 0.01
_MASKED_AROUND = 8_000  # more than the longest private key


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
    """Pointers, without text, to what may have corrected it; and what became of its memory."""
    message: StoredMessage | None = None
    """None for a memory or a note."""

    @property
    def is_unattended(self) -> bool:
        return self.label in UNATTENDED

    @property
    def found_by(self) -> str:
        ways = [f"words: {', '.join(self.words)}"] if self.words else []
        return "; ".join([*ways, "meaning"] if self.by_meaning else ways) or "its place"


def is_miss(hits: Sequence[Hit]) -> bool:
    """Say whether no hit holds enough of the query to be what was looked for."""
    return all(hit.relevance < GOOD_MATCH for hit in hits)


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


def passage_of(text: str, number: int) -> tuple[int, int]:
    """Return where the passage with this number starts and ends."""
    return next(islice(index.passage_bounds(text), number, None), (0, 0))


def excerpt(
    text: str,
    bounds: tuple[int, int],
    postings: Sequence[Postings],
    shown: Callable[[str], str],
    *,
    is_one_statement: bool = False,
) -> tuple[str, str]:
    """Return the best lines within the bounds, masked by `shown`, and the very best of them."""
    start, end = bounds
    # A secret may begin before the passage, and half of one is not recognisable.
    around = text[max(start - _MASKED_AROUND, 0) : end + _MASKED_AROUND]
    masked = shown(around)
    part = text[start:end] if masked == around else _counterpart(around, masked, text[start:end])
    lines = [line for line in part.split("\n") if line.strip()]
    if not lines:
        return "", ""
    weights = [_weight(line, postings) for line in lines] if len(lines) > 1 else [0.0]
    ranked = sorted(range(len(lines)), key=lambda at: -weights[at])[:_LINES_SHOWN]
    chosen = sorted(at for at in ranked if 2 * weights[at] >= weights[ranked[0]])
    if is_one_statement and len(part) <= _WHOLE_CHARS:  # one line alone may say the opposite
        chosen = list(range(len(lines)))
    return "\n".join(_around_match(lines[at], postings) for at in chosen), lines[ranked[0]]


def _counterpart(original: str, masked: str, part: str) -> str:
    """Return the masked text without the unchanged lines before and after the part."""
    before, _, after = original.partition(part)
    lines = masked.split("\n")
    for line in before.split("\n")[:-1]:
        if len(lines) == 1 or lines[0] != line:
            break
        del lines[0]
    for line in reversed(after.split("\n")[1:]):
        if len(lines) == 1 or lines[-1] != line:
            break
        del lines[-1]
    return "\n".join(lines)


def _weight(line: str, postings: Sequence[Postings]) -> float:
    held = stemmed(line)
    return sum(p.weight + _LEAST_WEIGHT for p in postings if p.term.is_in(held))


def _around_match(line: str, postings: Sequence[Postings]) -> str:
    if len(line) <= _LINE_CHARS:
        return line
    # Score the middle of each window, so that the match has text on both sides.
    third = _LINE_CHARS // 3
    middle = max(range(0, len(line), 40), key=lambda at: _weight(line[at : at + third], postings))
    start = max(middle - third, 0)
    end = start + _LINE_CHARS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def hit_lines(hit: Hit) -> Iterator[str]:
    """Yield the lines that show a hit to a person."""
    place = f"{hit.label}, message {hit.ordinal} of {hit.session}" if hit.ordinal else hit.source
    yield f"{hit.ref}  {place}, {hit.day}"
    yield from (f"    {line}" for line in hit.text.split("\n"))
    yield from (f"    {line}" for line in later_lines(hit))


def later_lines(hit: Hit) -> list[str]:
    """Return the lines that point to what may have corrected a hit."""
    pointers = [f"{each.ref} ({each.day})" for each in hit.later if not each.text]
    notices = [f"[{each.text}]" for each in hit.later if each.text]
    return [f"[said later: {', '.join(pointers)}]", *notices] if pointers else notices
