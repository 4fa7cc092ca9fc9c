"""Leave erased text out of all that the host brings again."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from ..message import Message, from_chat, is_image_part, strings_in, to_chat
from .database import Journal
from .patterns import Pattern, matches

MARK = "[erased]"
EVERYONE = ""
"""In place of the reader for whom a text is erased."""

_COLUMNS = ", ".join(Pattern._fields)
_RECENT = 64
_FORM = itemgetter(1, 2, 4, 5)  # a message's text, calls, images and length of reasoning
# What holds a message together. No user wrote it, and a request is invalid without it.
_STRUCTURE = {"role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "name"}
_STRUCTURE |= {"tool_name", "model", "tools", "toolConfig", "signature", "encrypted_content"}


class Eraser:
    """Puts `MARK` in the place of erased text. What holds none comes back as the same object."""

    def __init__(
        self, patterns: Iterable[Pattern] = (), known: Mapping[Pattern, str] | None = None
    ) -> None:
        """`known` has the reduced text of each pattern whose text is still at hand."""
        self.patterns, self._known = tuple(patterns), known or {}
        self._clean: set[object] = set()
        self._changed = lru_cache(maxsize=8_192)(self._replaced)

    def text(self, text: str) -> str:
        return (self._changed(text) if self.patterns else None) or text

    def occurrences(self, text: str) -> Iterator[bool]:
        """Yield, for each match, whether it is erased. One inside a longer word is not."""
        return (counts for _, counts in matches(text, self.patterns, self._known))

    def messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Erase from the host's whole list, most of which the last request showed to be clean."""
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
        """Erase from a message, a whole request or any other JSON."""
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
        """Erase from a part. Return None if it cannot be edited: an image, or signed reasoning."""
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
        data = image.rpartition(";base64,")[2]  # which every wire format keeps
        return any(pattern.position < 0 and pattern.is_all_of(data) for pattern in self.patterns)

    def _replaced(self, text: str) -> str | None:
        found = [each for each, counts in matches(text, self.patterns, self._known) if counts]
        return with_marks(text, found) if found else None


def with_marks(text: str, stretches: Iterable[tuple[int, int]]) -> str:
    """Put one `MARK` in the place of each stretch, or of each run of overlapping ones."""
    parts, at = [], 0
    for start, stop in sorted(stretches):
        if start >= at:
            parts += [text[at:start], MARK]
        at = max(at, stop)
    return "".join([*parts, text[at:]])


def blanked(message: Message) -> Message:
    """Return a message with nothing left but its place: its role, its time and its calls' ids."""
    calls = tuple(
        call._replace(arguments=json.dumps({"arguments": MARK})) for call in message.calls
    )
    text = MARK if message.text or not calls else ""
    kept = {key: message.source[key] for key in ("timestamp", "tool_name") if key in message.source}
    return from_chat(to_chat(Message(message.role, text, calls, message.call_id)) | kept)


def reader_key(reader: str) -> str:
    """Return the name under which an erasure is stored that holds for this reader alone."""
    return reader or "terminal"


def conversation_key(conversation: str) -> str:
    """Return the name under which an erasure is stored that holds in one conversation alone."""
    return f"conversation {conversation}"


def erasure_keys(reader: str, conversation: str) -> tuple[str, ...]:
    """Return the names of all the erasures that hold in this reader's conversation."""
    return EVERYONE, reader_key(reader), conversation_key(conversation)


def eraser_for(journal: Journal, reader: str, conversation: str = "") -> Eraser:
    """Return the eraser of all that was erased for this reader, or in this conversation."""
    keys = erasure_keys(reader, conversation)
    return Eraser(pattern for key, pattern in stored_patterns(journal) if key in keys)


def stored_patterns(journal: Journal) -> list[tuple[str, Pattern]]:
    """Return every pattern, with the key of those for whom it holds."""
    rows = journal.query(f"SELECT reader, {_COLUMNS} FROM erased ORDER BY rowid")
    return [(key, Pattern(*row)) for key, *row in rows]


def keep(db: sqlite3.Connection, key: str, patterns: Iterable[Pattern]) -> None:
    sql = f"INSERT INTO erased (reader, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.executemany(sql, [(key, *pattern) for pattern in patterns])
