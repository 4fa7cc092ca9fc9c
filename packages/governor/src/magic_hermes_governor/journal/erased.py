"""Recognise erased text when the host brings it again, without keeping the text.

Of each spelling we keep its length, salted hashes, and one character at which to try them.
Case is ignored.
"""

from __future__ import annotations

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, Final, NamedTuple
from unicodedata import normalize

from ..message import Message, is_image_part
from .database import Journal

MARK = "[erased]"

_HEAD_CHARS = 32
_RECENT = 64
_NORMAL_FORMS: Final = ("NFC", "NFD")
_FORM = itemgetter(1, 2, 4, 5)  # a message's text, calls, images and length of reasoning
_COMMONEST_FIRST = ' etaoinsrhldcu\n.,0mfp1gw2yb"_-/:3456789vkxjqz'
# What holds a message together. No user wrote it, and a request is invalid without it.
_STRUCTURE = {"role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "name"}
_STRUCTURE |= {"tool_name", "model", "tools", "toolConfig", "signature", "encrypted_content"}


class Pattern(NamedTuple):
    anchor: int
    position: int
    length: int
    salt: bytes
    head: bytes
    whole: bytes

    @classmethod
    def of(cls, text: str) -> Pattern:
        text, salt = folded(text), secrets.token_bytes(16)
        head = text[:_HEAD_CHARS]
        rarest = max(head, key=lambda char: _COMMONEST_FIRST.find(char) % 100)
        return cls(
            ord(rarest), head.index(rarest), len(text), salt, _hash(head, salt), _hash(text, salt)
        )

    @classmethod
    def alone(cls, text: str) -> Pattern:
        """Matches only a string that has nothing else in it, and costs nothing to try."""
        return cls.of(text)._replace(anchor=0, position=-1)

    def is_all_of(self, text: str) -> bool:
        return len(text) == self.length and _hash(folded(text), self.salt) == self.whole

    def starts(self, text: str) -> Iterator[int]:
        """Where it is in this text, which is folded already."""
        if self.position < 0:
            yield from [0] if self.is_all_of(text) else []
            return
        anchor, head = chr(self.anchor), min(self.length, _HEAD_CHARS)
        end = max(len(text) - self.length + self.position + 1, 0)
        at = text.find(anchor, self.position, end)
        while at >= 0:
            start = at - self.position
            found = _hash(text[start : start + head], self.salt) == self.head
            if found := found and self.is_all_of(text[start : start + self.length]):
                yield start
            at = text.find(anchor, at + (self.length if found else 1), end)


class Eraser:
    """Puts `MARK` in the place of erased text. What holds none comes back as the same object."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self.patterns = tuple(sorted(patterns, key=lambda pattern: -pattern.length))
        self._clean: set[object] = set()
        self._changed = lru_cache(maxsize=8_192)(self._replaced)

    def text(self, text: str) -> str:
        return (self._changed(text) if self.patterns else None) or text

    def messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The host brings its whole list with each request, so most of it is known to be clean."""
        if not self.patterns:
            return messages
        forms = list(map(_FORM, messages))
        result, known, clean = list(messages), self._clean, set(forms)
        recent = len(messages) - _RECENT  # one may say what an old one said, for other reasons
        for at in [at for at, form in enumerate(forms) if at >= recent or form not in known]:
            result[at] = self.message(messages[at])
            if result[at].source is not messages[at].source or result[at] != messages[at]:
                clean.discard(forms[at])
        self._clean = clean
        return result

    def message(self, message: Message) -> Message:
        source = self.value(message.source)
        lost_image = source is not message.source and bool(message.images)
        return message._replace(
            text=self.text(message.text),
            calls=tuple(c._replace(arguments=self._arguments(c.arguments)) for c in message.calls),
            images=tuple(
                url for url in message.images if not (lost_image and self._is_erased(url))
            ),
            source=source,
        )

    def value(self, value: Any) -> Any:
        """A message, a whole request or any other JSON."""
        if not self.patterns:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            fields = {key: self._field(key, inner) for key, inner in value.items()}
            return value if all(fields[key] is inner for key, inner in value.items()) else fields
        if isinstance(value, (list, tuple)):
            parts = [self._part(part) for part in value]
            if any(new is not old for new, old in zip(parts, value, strict=True)):
                return [new for new, old in zip(parts, value, strict=True) if new or not old]
        return value

    def _field(self, key: str, value: Any) -> Any:
        if key == "arguments" and isinstance(value, str):
            return self._arguments(value)
        if key == "input" and isinstance(value, Mapping):  # a call's arguments: any key is text
            erased = self._arguments(written := json.dumps(value, default=str))
            return value if erased is written else json.loads(erased)
        return value if key in _STRUCTURE else self.value(value)

    def _part(self, part: Any) -> Any:
        """None for one that cannot be edited: an image, or reasoning under a signature."""
        if is_image_part(part):
            return None if any(map(self._is_erased, strings_in(part))) else part
        erased = self.value(part)
        is_signed = isinstance(part, Mapping) and part.keys() & {"signature", "reasoningContent"}
        return None if is_signed and erased is not part else erased

    def _arguments(self, arguments: str) -> str:
        if (erased := self.text(arguments)) is not arguments:
            try:
                json.loads(erased)
            except ValueError:  # the text was a number, or reached over a quotation mark
                return json.dumps({"arguments": erased}, ensure_ascii=False)
        return erased

    def _is_erased(self, image: str) -> bool:
        data = image_data(image)
        return any(pattern.is_all_of(data) for pattern in self.patterns)

    def _replaced(self, original: str) -> str | None:
        text, lower = original, folded(original)
        for pattern in self.patterns:
            if starts := list(pattern.starts(lower)):
                ends = [0, *(start + pattern.length for start in starts)]
                text = MARK.join(text[a:b] for a, b in zip(ends, [*starts, None], strict=True))
                lower = folded(text)
        return None if text is original else text


def eraser_for(journal: Journal, reader: str) -> Eraser:
    """For the conversations that this person or chat reads."""
    sql = f"SELECT {', '.join(Pattern._fields)} FROM erased WHERE reader IN ('', ?)"
    return Eraser(Pattern(*row) for row in journal.query(sql, [reader]))


def keep(db: sqlite3.Connection, reader: str, patterns: Iterable[Pattern]) -> None:
    db.executemany(
        f"INSERT INTO erased (reader, {', '.join(Pattern._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(reader, *pattern) for pattern in patterns],
    )


def spellings(text: str) -> set[str]:
    """As typed or saved anywhere, on one line, and inside JSON, which may itself be in JSON."""
    found = {text, " ".join(text.split()), text.replace("\n", "\r\n")}
    found |= {normalize(form, s) for s in found for form in _NORMAL_FORMS}
    for _ in range(2):
        found |= {json.dumps(s, ensure_ascii=only)[1:-1] for s in found for only in (True, False)}
    return found


def folded(text: str) -> str:
    """In lower case, with each character in its place."""
    return text.lower() if text.isascii() else text.replace("İ", "i").lower().replace("ς", "σ")


def image_data(url: str) -> str:
    """What every wire format keeps of an image."""
    return url.rpartition(";base64,")[2]


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(inner)


def _hash(text: str, salt: bytes) -> bytes:
    return hashlib.blake2s(salt + text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
