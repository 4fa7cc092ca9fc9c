"""Describe what is to be erased, while its text is still known."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterable, Iterator
from typing import Any

from ..journal import oversized
from ..journal.erased import MARK, Eraser, with_marks
from ..journal.patterns import Pattern, lowered, patterns_of
from ..message import Message, strings_in

LEAST_CHARS = 4

_TELLING_PIECE_CHARS = 8
_CUT = re.compile(r"…|\.\.\.")
_LINE_OF_A_KEY = re.compile(r"(?m)^(?=.*[^\W_])[\w+/=-]{24,}$")


class Target:
    """Some texts, and the patterns of others that another machine has erased."""

    def __init__(self, texts: Iterable[str] = (), patterns: Iterable[Pattern] = ()) -> None:
        self.texts = sorted({t for t in texts if len(t) >= LEAST_CHARS and t not in MARK})
        salt = secrets.token_bytes(16)
        known = {p: reduced for t in self.texts for p, reduced in patterns_of(t, salt).items()}
        self.eraser = Eraser([*patterns, *known], known)

    @classmethod
    def of_text(cls, text: str) -> Target:
        """Include each line of a key of several lines, as an excerpt may show only some."""
        return cls([text, *_LINE_OF_A_KEY.findall(text)])

    def occurrences(self, value: Any) -> set[bool]:
        """Search any JSON. True stands for a copy, and False for a part of a longer word."""
        if not self.eraser.patterns:
            return set()
        return set(self.eraser.occurrences("\0".join(strings_in(value))))

    def is_in(self, value: Any) -> bool:
        return True in self.occurrences(value)

    def erased_from_excerpt(self, text: str) -> str:
        """Erase it from a quotation of ours, which may have been cut in the middle of it."""
        text = self.eraser.text(text)
        pieces = list(self._pieces_in(lowered(text)))
        return with_marks(text, pieces) if pieces else text

    def _pieces_in(self, text: str) -> Iterator[tuple[int, int]]:
        spellings = {lowered(s) for each in self.texts for s in (each, " ".join(each.split()))}
        for cut in _CUT.finditer(text):
            start, stop = cut.span()
            for whole in spellings:
                if head := _overlap(text[max(start - len(whole), 0) : start], whole):
                    yield start - head, start
                if tail := _overlap(whole, text[stop : stop + len(whole)]):
                    yield stop, stop + tail


def texts_of(message: Message) -> list[str]:
    """Return each text in a message that might be repeated on its own."""
    content = message.source.get("content")
    parts = content if isinstance(content, list) else []
    said: list[object] = [message.text, oversized.as_host_has_it(message).text]
    said += [part.get("text") if isinstance(part, dict) else part for part in parts]
    said += [message.source.get(name) for name in ("reasoning", "reasoning_content")]
    for call in message.calls:
        try:
            said += strings_in(json.loads(call.arguments))
        except ValueError:
            said.append(call.arguments)
    return [text.strip() for text in said if isinstance(text, str)]


def _overlap(left: str, right: str) -> int:
    """Measure the longest end of one text with which the other begins, if it is telling."""
    start = left.find(seed := right[:_TELLING_PIECE_CHARS])
    while start >= 0 and len(seed) == _TELLING_PIECE_CHARS:
        if right.startswith(left[start:]):
            return len(left) - start
        start = left.find(seed, start + 1)
    return 0
