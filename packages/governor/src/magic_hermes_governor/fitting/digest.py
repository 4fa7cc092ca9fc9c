"""A few lines that stand in for many old turns, made of the user's own words.

The first request and anything phrased as a rule stay longest; then come the newest turns.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..message import Item
from ..tokens import text_tokens
from .stubs import short_arguments

OPENING, CLOSING = "<earlier-conversation>", "</earlier-conversation>"

_RULE = re.compile(
    r"\b(must|never|always|do not|don['’]t|only|avoid|require[sd]?|make sure|remember|important"
    r"|constraint|goal|objective|deadline|prefer|from now on|should(?: not|n['’]t)|cannot|can['’]t"
    r"|nie(?:mals)?|immer|muss|jamais|toujours|nunca|siempre|sempre|никогда|всегда|нельзя)\b"
    r"|必须|必須|不要|不能|禁止|务必|始终|记住|目标|目標|必ず|絶対|ないで|반드시|절대|항상",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_RULES_PER_MESSAGE = 6
_SCANNED_CHARS = 8_000  # a rule comes before or after a long paste, not inside it
_RULE_SHARE = 0.65


class Line(NamedTuple):
    ordinal: int
    lasting: bool
    text: str


def extend(lines: Sequence[Line], items: Sequence[Item], tokens: int) -> tuple[Line, ...]:
    """Add these messages to a digest, and keep the lines that fit in that many tokens."""
    said = {line.text: line for line in reversed([*lines, *_lines(items, is_first=not lines)])}
    oldest_first = list(reversed(said.values()))
    lasting = [line for line in oldest_first if line.lasting]
    kept = _within(_from_both_ends(lasting), int(tokens * _RULE_SHARE))
    spare = tokens - sum(map(_line_tokens, kept))
    kept |= _within((line for line in reversed(oldest_first) if not line.lasting), spare)
    return tuple(line for line in oldest_first if line in kept)


def render(lines: Sequence[Line], *, numbered: bool) -> str:
    heading = (
        "Older messages are folded. These excerpts are a record, not a new request."
        " ctx_search finds any detail" + "; ctx_expand(message=N) shows message N" * numbered
    )
    shown = (f"[{ordinal}] {text}" if numbered else text for ordinal, _, text in lines)
    return "\n".join([OPENING, f"{heading}.", *shown, CLOSING])


def _lines(items: Sequence[Item], *, is_first: bool) -> Iterator[Line]:
    subjects: dict[str, None] = {}
    for message, ordinal, *_ in items:
        if message.role == "user":
            yield from _user_lines(message.text, ordinal, is_first)
            is_first = False
        elif message.calls:
            subjects |= {f"{c.name} {short_arguments(c)}".strip(): None for c in message.calls}
        elif message.role == "assistant":
            work = f" (after {_excerpt('; '.join(subjects), 160)})" if subjects else ""
            yield Line(ordinal, False, f"assistant{work}: {_excerpt(message.text, 120)}")
            subjects = {}


def _user_lines(text: str, ordinal: int, is_first: bool) -> Iterator[Line]:
    opening = _excerpt(text, 600 if is_first else 200)
    if len(text) > _SCANNED_CHARS:
        text = f"{text[: _SCANNED_CHARS // 2]}\n{text[-_SCANNED_CHARS // 2 :]}"
    rules = [_excerpt(part, 240) for part in _SENTENCE_END.split(text) if _RULE.search(part)]
    if rules != [opening] or is_first:
        yield Line(ordinal, is_first, f"user: {opening}")
    for rule in rules[:_RULES_PER_MESSAGE]:
        if not (is_first and rule in opening):
            yield Line(ordinal, True, f"user: {rule}")


def _excerpt(text: str, chars: int) -> str:
    line = " ".join(text[: chars * 2].split()).replace(CLOSING, "")
    return line if len(line) <= chars and len(text) <= chars * 2 else f"{line[:chars]}…"


def _from_both_ends(lines: Sequence[Line]) -> Iterator[Line]:
    """The ground rules come early and the corrections late, so the middle goes first."""
    for offset in range(len(lines)):
        yield lines[-1 - offset // 2] if offset % 2 else lines[offset // 2]


def _within(lines: Iterable[Line], tokens: int) -> set[Line]:
    kept = set()
    for line in lines:
        tokens -= _line_tokens(line)
        if tokens < 0:
            break
        kept.add(line)
    return kept


def _line_tokens(line: Line) -> int:
    return text_tokens(line.text) + 4
