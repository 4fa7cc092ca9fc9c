"""How a message is named, recognised and stored."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
import time
import zlib
from collections.abc import Mapping, Sequence
from itertools import compress, count
from operator import ne
from typing import Any, NamedTuple

from ..attribution.spans import Span
from ..errors import JournalCorrupt
from ..message import Message, Role, from_chat, to_chat
from ..secrets.redaction import redact as redacted
from ..thoughts import reasoning_fields

# What the host changes without the message becoming another: it flattens images on resume,
# trims whitespace, replaces lone surrogates, and we strip tags.
_INCIDENTAL = re.compile(r"\s+|\[screenshot\]|§\d+§|[\ud800-\udfff\ufffd]")
_UNSAFE_IN_CALL_ID = re.compile(r"[^A-Za-z0-9-]")
_INLINE_FILE = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]*")
_HOST_BOOKKEEPING = {"_db_persisted", "_row_id"}
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str)
_YEAR_3000 = 32_503_680_000


class MessageEntry(NamedTuple):
    """Describes a stored message, without its content."""

    ref: str
    role: Role
    fingerprint: str
    created: float
    spans: tuple[Span, ...] = ()
    """Who said what in its stored text."""

    @property
    def has_own_words(self) -> bool:
        return any(span.is_own for span in self.spans)


class Record(NamedTuple):
    """Holds a message on its way into the journal."""

    entry: MessageEntry
    scope: str
    digest: str
    exact: bool
    indexed: bool
    body: bytes
    revises: bool = False
    """It takes the place of the exact form that was stored under its ref."""
    withheld: bool = False
    """It is what an erasure left of the message that the host has; see rewriting.py."""


def new_ref() -> str:
    """Make a random ref, so that a message has its name before the journal can be written."""
    return f"m{secrets.token_hex(6)}"


def new_entry(message: Message) -> MessageEntry:
    stamp = message.source.get("timestamp") if isinstance(message.source, Mapping) else None
    created = stamp if isinstance(stamp, (int, float)) and 0 < stamp < _YEAR_3000 else time.time()
    return MessageEntry(new_ref(), message.role, fingerprint(message), float(created))


def fingerprint(message: Message) -> str:
    """Return a key that is equal for the live, stored, resumed and sent forms of a message."""
    if message.role == "tool":
        return result_fingerprint(message.call_id)
    if message.calls:
        return _call_fingerprint("call", message.calls[0].id)
    return _text_fingerprint(message.role, message.text)


class Fingerprints:
    """Computes the fingerprints of a growing list, and hashes only what is new in it."""

    def __init__(self) -> None:
        self._messages: Sequence[Message] = ()
        self._keys: list[str] = []

    def of(self, messages: Sequence[Message]) -> list[str]:
        same = agreeing(messages, self._messages)
        self._keys = [*self._keys[:same], *map(fingerprint, messages[same:])]
        self._messages = tuple(messages)
        return self._keys


def agreeing(ours: Sequence[object], theirs: Sequence[object]) -> int:
    """Count the items that two lists have in common at their start."""
    return next(compress(count(), map(ne, ours, theirs)), min(len(ours), len(theirs)))


def result_fingerprint(call_id: str) -> str:
    return _call_fingerprint("result", call_id)


def names_a_call(fingerprint: str) -> bool:
    return fingerprint.startswith(("call:", "result:"))


def normalized(text: str) -> str:
    return _INCIDENTAL.sub("", text)


def content_hash(message: Message, known_fingerprint: str = "") -> str:
    key = known_fingerprint or fingerprint(message)
    return _short_hash(key, message.text.strip(), *(call.name for call in message.calls))


def pack(message: Message, *, exact: bool, redact: bool = False) -> bytes:
    is_hosts = exact and message.source is not None
    raw = message.source if is_hosts else to_chat(message) | reasoning_fields(message)
    kept = {key: value for key, value in raw.items() if key not in _HOST_BOOKKEEPING}
    kept = _masked(kept) if redact else kept
    return zlib.compress(_JSON.encode(kept).encode("utf-8", "surrogatepass"), 1)


def unpack(body: bytes) -> Message:
    try:
        raw: dict[str, Any] = json.loads(zlib.decompress(body).decode("utf-8", "surrogatepass"))
    except (zlib.error, ValueError, TypeError) as error:
        raise JournalCorrupt("a stored message cannot be decoded") from error
    return from_chat(raw)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(inner) for inner in value]
    return (
        redacted(value) if isinstance(value, str) and not _INLINE_FILE.fullmatch(value) else value
    )


def _call_fingerprint(kind: str, call_id: str) -> str:
    return f"{kind}:{_UNSAFE_IN_CALL_ID.sub('_', call_id.partition('|')[0].strip())}"


def _text_fingerprint(role: str, text: str) -> str:
    return f"{role}:{_short_hash(normalized(text))}"


def _short_hash(*parts: str) -> str:
    joined = "\0".join(parts).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(joined, digest_size=10).hexdigest()
