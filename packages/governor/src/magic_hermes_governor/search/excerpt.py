"""The lines of a message that show why it was found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from ..journal import index
from .postings import Postings
from .terms import stemmed

_LINES_SHOWN = 4
_LINE_CHARS = 500
_WHOLE_CHARS = 280
_LEAST_WEIGHT = 0.01
_MASKED_AROUND = 8_000  # more than the longest private key


def passage_of(text: str, number: int) -> tuple[int, int]:
    """Where it starts and ends."""
    return next(islice(index.passage_bounds(text), number, None), (0, 0))


def excerpt(
    text: str,
    bounds: tuple[int, int],
    postings: Sequence[Postings],
    shown: Callable[[str], str],
    *,
    is_one_statement: bool = False,
) -> tuple[str, str]:
    """The best lines of this part of the text, as `shown` allows them; and the very best one."""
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
    """The masked text, less the lines at either end that are unchanged and outside the part."""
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
