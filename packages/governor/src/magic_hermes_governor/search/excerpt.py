"""The lines of a message that show why it was found."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from ..journal import index
from ..message import Message
from .expand import page_showing
from .postings import Postings
from .query import forms, words

_LINES_SHOWN = 4
_LINE_CHARS = 500
_LEAST_WEIGHT = 0.01
_FOR_A_STEM = 0.7


class Excerpts:
    def __init__(self, postings: Sequence[Postings]) -> None:
        self._wanted = [
            (_plain(form), _stem(_plain(form)), posting.weight + _LEAST_WEIGHT)
            for posting in postings
            if posting.term.phrase
            for form in forms(posting.term.phrase)
        ]

    def of(self, message: Message, passage: int) -> tuple[str, int]:
        """The best lines of that passage, and the page of the expansion that has them."""
        text = "".join(index.passages(message)[passage : passage + 1])
        lines = [line for line in text.split("\n") if line.strip()]
        if not lines:
            return "", 1
        weights = [self._weight(line) for line in lines] if len(lines) > 1 else [0.0]
        ranked = sorted(range(len(lines)), key=lambda at: -weights[at])[:_LINES_SHOWN]
        shown = sorted(at for at in ranked if 2 * weights[at] >= weights[ranked[0]])
        text = "\n".join(self._around_match(lines[at]) for at in shown)
        return text, page_showing(message, lines[ranked[0]])

    def _weight(self, line: str) -> float:
        shown = _plain(words(line))
        found = ((phrase, weight) for phrase, stem, weight in self._wanted if stem in shown)
        return sum(weight * (1 if phrase in shown else _FOR_A_STEM) for phrase, weight in found)

    def _around_match(self, line: str) -> str:
        if len(line) <= _LINE_CHARS:
            return line
        # Score the middle of each window, so that the match has text on both sides.
        third = _LINE_CHARS // 3
        middle = max(range(0, len(line), 40), key=lambda at: self._weight(line[at : at + third]))
        start = max(middle - third, 0)
        end = start + _LINE_CHARS
        return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"


def _stem(phrase: str) -> str:
    """Without its ending, as the index has it."""
    last = phrase.rpartition(" ")[2]
    return phrase[: len(phrase) - min(max(len(last) - 4, 0), 3)]


def _plain(text: str) -> str:
    """Without accents, as the index has it."""
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")
