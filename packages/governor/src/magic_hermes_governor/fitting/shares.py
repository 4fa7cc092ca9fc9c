"""How many tokens each part of a digest may take."""

from __future__ import annotations

from typing import NamedTuple

from .budget import Limits

_OF_TARGET = {"words": 0.28, "replies": 0.08, "instructions": 0.3, "work": 0.05}
_TARGET_RANGE = (12_000, 100_000)  # a tiny target must not cost the user's words
_NAMES, _STEPS_FOR_NAMES = 0.08, 25
_FILES, _STEPS_FOR_FILES = 0.5, 230
_LEAST_WORDS = 0.4
_LEAST_FILES = 0.07


class Shares(NamedTuple):
    words: int
    some_words: int
    """For a choice of them, once they cannot all stay."""
    replies: int
    instructions: int
    work: int
    names: int
    files: int

    @classmethod
    def within(cls, limits: Limits, room: int, step_tokens: float) -> Shares:
        """With little room, files and names give way first.

        Each fold has the provider read the digest again at the full price. So what can be
        spared gets less where steps are large and folds come often.
        """
        least, most = _TARGET_RANGE
        target = min(limits.target, most)
        base = min(max(target, least), limits.limit // 2)
        needed = base * sum(_OF_TARGET.values())
        scale = min(max(room / max(needed, 1), 0.5), 1)
        spare = max(room - needed / 2, 0)
        steps = target / max(step_tokens, 1)
        rarity = min(steps / _STEPS_FOR_NAMES, 1) ** 2
        names = min(target * _NAMES * rarity, spare)
        files = target * max(_FILES * min(steps / _STEPS_FOR_FILES, 1), _LEAST_FILES)
        parts = {part: int(base * share * scale) for part, share in _OF_TARGET.items()}
        return cls(
            **parts,
            some_words=int(parts["words"] * max(rarity, _LEAST_WORDS)),
            names=int(names),
            files=int(min(files, spare - names)),
        )
