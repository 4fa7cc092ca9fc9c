"""The lines of a message that show why it was found."""

from __future__ import annotations

from ..journal import index
from ..message import Message
from .expand import page_showing
from .query import Query

_LINES_SHOWN = 4
_LINE_CHARS = 500


def excerpt(message: Message, passage: int, query: Query) -> tuple[str, int]:
    """The best lines of that passage, and the page of the expansion that has them."""
    text = "".join(index.passages(message)[passage : passage + 1])
    lines = [line for line in text.split("\n") if line.strip()]
    if not lines:
        return "", 1
    weights = [query.weight_in(line) for line in lines] if len(lines) > 1 else [0]
    ranked = sorted(range(len(lines)), key=lambda at: -weights[at])[:_LINES_SHOWN]
    shown = sorted(at for at in ranked if 2 * weights[at] >= weights[ranked[0]])
    text = "\n".join(_around_match(lines[at], query) for at in shown)
    return text, page_showing(message, lines[ranked[0]])


def _around_match(line: str, query: Query) -> str:
    if len(line) <= _LINE_CHARS:
        return line
    # Score the middle of each window, so that the match has text on both sides.
    third = _LINE_CHARS // 3
    middle = max(range(0, len(line), 40), key=lambda at: query.weight_in(line[at : at + third]))
    start = max(middle - third, 0)
    end = start + _LINE_CHARS
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
