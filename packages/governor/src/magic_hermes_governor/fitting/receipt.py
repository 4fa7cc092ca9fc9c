"""The record of one fold. It holds sizes, ordinals and hashes, and no text."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from ..message import Item
from ..tokens import message_tokens


@dataclass(frozen=True)
class Replacement:
    ordinal: int
    ref: str
    tokens_before: int
    tokens_after: int
    sha256: str


@dataclass(frozen=True)
class Receipt:
    cause: str
    ordinal: int
    """How long the conversation was."""
    tokens_before: int
    tokens_after: int
    sha256_before: str
    sha256_after: str
    digested: tuple[int, int] | None
    """The first and last ordinal that left the request."""
    shortened: tuple[Replacement, ...]

    @classmethod
    def comparing(
        cls, cause: str, before: Sequence[Item], after: Sequence[Item], fixed: int, ratio: float
    ) -> Receipt:
        def tokens(items: Sequence[Item], base: int = 0) -> int:
            return round((base + sum(message_tokens(item.message) for item in items)) * ratio)

        now = {item.ref: item for item in after}
        journalled = [item for item in before if item.ref]
        gone = [item.position for item in journalled if item.ref not in now]
        shortened = tuple(
            Replacement(old.position, old.ref, tokens([old]), tokens([now[old.ref]]), _hash([old]))
            for old in journalled
            if old.ref in now and now[old.ref] != old
        )
        return cls(
            cause,
            max((item.position for item in before), default=0),
            tokens(before, fixed),
            tokens(after, fixed),
            _hash(before),
            _hash(after),
            (gone[0], gone[-1]) if gone else None,
            shortened,
        )


def _hash(items: Sequence[Item]) -> str:
    sha = hashlib.sha256()
    for message, *_ in items:
        for part in (message.text, *(call.arguments for call in message.calls)):
            sha.update(part.encode("utf-8", "surrogatepass"))
    return sha.hexdigest()
