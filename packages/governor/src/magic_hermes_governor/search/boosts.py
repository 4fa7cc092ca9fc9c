"""Signs, apart from the words it shares with a query, that a message is the one that is wanted."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from ..journal import index
from ..message import Message
from . import english
from .query import Query, words

_BY_THE_FIRST_NAMED = 1.8
_BY_ANOTHER_NAMED = 1.5
_TELLS_WHEN_IF_ASKED = 1.4
_IS_SPECIFIC = 1.15
_IS_ABOUT_THE_LISTENER = 0.9
_READ_CHARS = 600
# As in "Ann: hello", "[8 May, 13:56] Ann: hello", "Ann (8 May): hello" or "[Ann] hello".
_LABEL = re.compile(
    r"(?:[\[(][^\])\n]{1,60}[\])]:? )?([^\W\d]+(?: [^\W\d]+)?)(?: \([^)\n]{1,60}\))?: "
    r"|\[([^\]\n]{1,40})\]:? "
)
_SPECIFIC = re.compile(r"[a-z] ['\"]?[A-Z][a-z]|[\d\"]")  # a name, a number or a quotation
_GREETING = re.compile(r"\W*\w+ \w+[!,]")


class Boosts:
    def __init__(self, query: Query, messages: Iterable[Message]) -> None:
        self._asks_when = query.asks_when
        speakers = {word for message in messages for word in _speaker_and_text(message)[0]}
        self._named = [w for w in query.words if w in speakers and w not in english.FILLER]

    def factor(self, message: Message) -> float:
        """A factor near 1 for the score of something that was said."""
        speaker, text = _speaker_and_text(message)
        lower, factor = text.lower(), 1.0
        if any(word in self._named for word in speaker):
            factor *= _BY_THE_FIRST_NAMED if self._named[0] in speaker else _BY_ANOTHER_NAMED
        if self._asks_when and english.TELLS_WHEN.search(lower):
            factor *= _TELLS_WHEN_IF_ASKED
        if _SPECIFIC.search(text, greeting.end() if (greeting := _GREETING.match(text)) else 0):
            factor *= _IS_SPECIFIC
        if len(english.OF_THE_OTHER.findall(lower)) > len(english.OF_ONESELF.findall(lower)):
            factor *= _IS_ABOUT_THE_LISTENER
        return factor


def asks(message: Message) -> bool:
    return any(mark in message.text[-_READ_CHARS:] for mark in "?？؟")


def _speaker_and_text(message: Message) -> tuple[list[str], str]:
    return _labelled(index.speaker(message), message.text[:_READ_CHARS])


@lru_cache(maxsize=512)
def _labelled(name: str, text: str) -> tuple[list[str], str]:
    if label := _LABEL.match(text):
        name, text = name or label[1] or label[2], text[label.end() :]
    return words(name).split(), text
