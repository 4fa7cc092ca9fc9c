"""Who spoke, where a chat among several people says so."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ..journal import index
from ..language import english
from ..language.words import words
from ..message import Message
from .query import Query

# As in "Ann: hello", "[8 May, 13:56] Ann: hello", "Ann (8 May): hello" or "[Ann] hello".
_LABEL = re.compile(
    r"(?:[\[(][^\])\n]{1,60}[\])]:? )?([^\W\d]+(?: [^\W\d]+)?)(?: \([^)\n]{1,60}\))?: "
    r"|\[([^\]\n]{1,40})\]:? "
)
_LEAST_MESSAGES = 2  # with a label in the text; once, it is "Note: " or "Error: "


def speaker_of(message: Message) -> list[str]:
    """The words of the name."""
    name = index.speaker(message)
    if not name and message.role != "tool" and (label := _LABEL.match(message.text)):
        name = label[1] or label[2]
    return words(name).split() if name else []


def without_label(text: str) -> str:
    return text[label.end() :] if (label := _LABEL.match(text)) else text


def named_in(query: Query, messages: Iterable[Message]) -> list[str]:
    """The words of the query that name the speaker of one of these, in the query's order."""
    spoken = [word for message in messages for word in speaker_of(message)]
    names = [word for word in dict.fromkeys(query.words) if word not in english.FILLER]
    return [word for word in names if spoken.count(word) >= _LEAST_MESSAGES]


def without_names(text: str, names: Collection[str]) -> str:
    """People do not say their own name, so to a model it points at what others said to them."""
    if not names:
        return text
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b(?:['’]s)?", re.IGNORECASE)
    return " ".join(named.sub("", text).split()) or text
