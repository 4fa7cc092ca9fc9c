"""How many tokens each part of a digest may take."""

from __future__ import annotations

from typing import NamedTuple

from .budget import Limits

_OF_TARGET = {"words": 0.28, "replies": 0.08, "instructions": 0.3, "work": 0.05}
_TARGET_RANGE = (12_000, 100_000)  # a tiny target must not cost the user's words
_NAMES_TOKENS = 4_000


class Shares(NamedTuple):
    words: int
    replies: int
    instructions: int
    work: int
    names: int

    @classmethod
    def within(cls, limits: Limits, room: int) -> Shares:
        """Divide the room. Where there is little, the names give way first."""
        least, most = _TARGET_RANGE
        target = min(limits.target, most)
        base = min(max(target, least), limits.limit // 2)
        needed = base * sum(_OF_TARGET.values())
        scale = min(max(room / max(needed, 1), 0.5), 1)
        spare = max(room - needed / 2, 0)
        parts = {part: int(base * share * scale) for part, share in _OF_TARGET.items()}
        return cls(**parts, names=int(min(_NAMES_TOKENS, spare)))
