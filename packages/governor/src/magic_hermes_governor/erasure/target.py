"""What is to be erased, while its text is still known."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..journal import erased, oversized
from ..message import Message

LEAST_CHARS = 4

_TELLING_ARGUMENT_CHARS = 40  # a shorter one is mostly a path or an option, which other calls need
_TELLING_PIECE_CHARS = 8
_CUT = re.compile(r"…|\.\.\.")
_LINE_OF_A_KEY = re.compile(r"(?m)^[\w+/=-]{24,}$")


@dataclass
class Target:
    """What is to go."""

    texts: list[str]
    images: list[str] = field(default_factory=list)
    ref: str = ""
    """Set if it is a whole message or fact, of which any quotation must go too."""

    def __post_init__(self) -> None:
        self.texts = [text for text in self.texts if len(text) >= LEAST_CHARS]
        spellings = {spelling for text in self.texts for spelling in erased.spellings(text)}
        self.spellings = sorted({erased.folded(spelling) for spelling in spellings})
        patterns = [
            *map(erased.Pattern.of, self.spellings),
            *map(erased.Pattern.alone, self.images),
        ]
        self.eraser = erased.Eraser(patterns)

    @classmethod
    def of_text(cls, text: str) -> Target:
        """A key of several lines is also shown line by line, numbered or indented."""
        return cls(list({text, *_LINE_OF_A_KEY.findall(text)}))

    @classmethod
    def of_message(cls, message: Message, ref: str) -> Target:
        return cls(_texts(message), [erased.image_data(url) for url in message.images if url], ref)

    def is_in(self, value: Any) -> bool:
        """Much quicker than the eraser, which has only hashes to go by."""
        return any(
            erased.image_data(text) in self.images or self._is_in(erased.folded(text))
            for text in erased.strings_in(value)
        )

    def erased_from(self, text: str) -> str:
        return self.eraser.text(text) if self.is_in(text) else text

    def pieces_in(self, text: str) -> Iterator[str]:
        """What an excerpt that was cut in the middle of it has kept, with the mark of the cut."""
        if self.ref:  # its excerpts are withdrawn whole
            return
        text = erased.folded(text)
        for cut in _CUT.finditer(text):
            for whole in self.spellings:
                before = text[max(cut.start() - len(whole), 0) : cut.start()]
                after = text[cut.end() : cut.end() + len(whole)]
                if head := _longest_overlap(before, whole):
                    yield head + cut[0]
                if tail := _longest_overlap(whole, after):
                    yield cut[0] + tail

    def _is_in(self, text: str) -> bool:
        return any(spelling in text for spelling in self.spellings)


def _texts(message: Message) -> list[str]:
    content = message.source.get("content")
    parts = content if isinstance(content, list) else [message.text]
    said = [part.get("text") if isinstance(part, dict) else part for part in parts]
    said += [message.source.get(name) for name in ("reasoning", "reasoning_content")]
    said.append(oversized.as_host_has_it(message).text)
    said += [text for text in _arguments(message) if len(text) >= _TELLING_ARGUMENT_CHARS]
    texts = (text.strip() for text in said if isinstance(text, str))
    return [text for text in texts if text not in erased.MARK]


def _arguments(message: Message) -> Iterable[str]:
    for call in message.calls:
        try:
            yield from erased.strings_in(json.loads(call.arguments))
        except ValueError:
            yield call.arguments


def _longest_overlap(left: str, right: str) -> str:
    """The longest end of the one with which the other begins, if it is long enough to tell."""
    start = left.find(seed := right[:_TELLING_PIECE_CHARS])
    while start >= 0 and len(seed) == _TELLING_PIECE_CHARS:
        if right.startswith(left[start:]):
            return left[start:]
        start = left.find(seed, start + 1)
    return ""
